//! Chooses which loop of a nest to vectorise, and how wide, by a rough count of cycles.

use std::sync::Arc;

use super::Lowering;
use super::variance::{Spread, Variance};
use crate::analysis::Product;
use crate::ir::*;

/// Guesses at an inner loop's count: a usual one, and a long one.
const USUAL: f64 = 16.0;
const LONG: f64 = 256.0;
/// The most trips that fill no vector of calls.
const UNFILLED: i64 = 7;
/// Beyond so many statements times registers, compile time would outweigh the gain.
const LARGEST: usize = 6000;
/// From so many loops on, a nest with less than this share of the work is compiled sparingly.
const MANY_LOOPS: usize = 20;
const MINOR_SHARE: f64 = 0.1;

/// Padding gathers every read, which pays only where calls are much of the work. These are the most
/// statements of a body with no loop inside, and of one with.
const PADDED_SIZES: [usize; 2] = [12, 64];
/// The vector registers that a loop's sums may take.
const SPARE_REGISTERS: usize = 8;

const ARITHMETIC: f64 = 0.5;
const DIVISION: f64 = 4.5;
const CALL: f64 = 30.0;
const WIDE_CALL: f64 = 35.0;
const ALLOCATION: f64 = 20.0;
const PRODUCT_ENTRY: f64 = 100.0;
const PRODUCT_TERM: f64 = 0.15;
/// The latency of one addition, which bounds a trip that depends on the one before.
const CHAIN: f64 = 4.0;
const LOOP_ENTRY: f64 = 4.0;
/// Folding the lanes, and the trips left over.
const VECTOR_ENTRY: f64 = 20.0;

/// How trips that fill no block run side by side all the same.
#[derive(Clone, Copy)]
pub struct Padding {
    pub width: usize,
    /// Fewer are faster singly.
    pub least_trips: i64,
    /// Whether it is worth its code only where the loop runs many times.
    pub only_in_loop: bool,
}

pub struct Plan {
    /// 1 if the loop stays scalar.
    pub width: usize,
    pub variance: Variance,
    /// Whether the last block overlaps the one before it.
    pub overlaps: bool,
    pub padding: Option<Padding>,
    /// Counts of inner loops, beyond `short_limit` of which those loops are better vectorised.
    pub short_counts: Vec<Var>,
    pub short_limit: i64,
    /// The cycles of a trip, if inner loops are of usual length, and if they are long.
    cycles: [f64; 2],
    remark: String,
}

impl Lowering<'_> {
    /// How to vectorise a loop, unless it stays scalar or runs inside another's lanes.
    pub fn vector_plan(&mut self, looped: &Loop) -> Option<Arc<Plan>> {
        if self.lanes.is_some() {
            return None;
        }
        let plan = self.plan(looped);
        self.remark(plan.remark.clone());
        (plan.width > 1).then_some(plan)
    }

    pub fn remark(&mut self, text: String) {
        let remark = (self.at, text);
        if self.settings.listings && !self.unit.remarks.contains(&remark) {
            self.unit.remarks.push(remark);
        }
    }

    fn plan(&mut self, looped: &Loop) -> Arc<Plan> {
        if let Some(plan) = self.unit.plans.get(&looped.index()) {
            return plan.clone();
        }
        let scalar = [0, 1].map(|guess| self.trip_cycles(looped, None, guess));
        let plan = self.vector(looped, scalar).unwrap_or_else(|reason| Plan {
            width: 1,
            variance: Variance::default(),
            overlaps: false,
            padding: None,
            short_counts: Vec::new(),
            short_limit: 0,
            cycles: scalar,
            remark: format!("scalar: {reason}"),
        });
        let plan = Arc::new(plan);
        self.unit.plans.insert(looped.index(), plan.clone());
        plan
    }

    fn vector(&mut self, looped: &Loop, scalar: [f64; 2]) -> Result<Plan, &'static str> {
        if !self.settings.vectorise {
            return Err("vectorisation is off");
        }
        let variance = Variance::of(looped, self.vars, self.survey)?;
        let has_loops = looped.body.any(&mut |stmt| stmt.as_loop().is_some());
        let has_calls = calls(&looped.body);
        let size = looped.body.size();
        // Wider hides latency and shares calls and loop control; narrower keeps to the registers.
        let widest_size = if has_loops {
            1000
        } else if has_calls {
            200
        } else {
            32
        };
        let mut width = if size <= widest_size {
            8
        } else if size <= 64 {
            4
        } else {
            2
        };
        if !has_loops && !has_calls {
            let reductions = looped
                .outputs
                .iter()
                .filter(|output| !output.is_array())
                .count();
            let mut gathers = |stmt: &Stmt| match stmt.prim() {
                Some(
                    (Prim::Index, [_, indices @ ..]) | (Prim::Accumulate, [_, indices @ .., _]),
                ) => indices
                    .iter()
                    .any(|&index| variance.spread(index) == Some(Spread::Scattered)),
                _ => false,
            };
            let fitting = (2 * SPARE_REGISTERS / reductions.max(1)).max(2);
            width = if looped.body.any(&mut gathers) {
                2
            } else {
                width.min(1 << fitting.ilog2())
            };
        }
        let count = looped.count().and_then(|count| self.vars.int(count));
        while count.is_some_and(|count| count < width as i64) {
            width /= 2;
            if width < 2 {
                return Err("it has too few trips");
            }
        }
        if size * width > 2 * LARGEST {
            return Err("its body is too large");
        }
        let vector = [0, 1].map(|guess| {
            let each = self.trip_cycles(looped, Some((&variance, width)), guess) / width as f64;
            let left_over = count.map_or(0.0, |count| (count % width as i64) as f64 / count as f64);
            each + left_over * (scalar[guess] - each)
        });
        let mut short_counts = Vec::new();
        if vector[1] > scalar[1] {
            looped
                .body
                .walk(&mut |stmt| short_counts.extend(stmt.as_loop().and_then(Loop::count)));
            short_counts
                .retain(|&count| !variance.is_local(count) && self.vars.literal(count).is_none());
            short_counts.sort();
            short_counts.dedup();
        }
        // Calls are dear in an inner loop that fills no vector, whatever holds at usual lengths.
        let inner_calls = |stmt: &Stmt| stmt.as_loop().is_some_and(|inner| calls(&inner.body));
        let short_limit = if vector[0] < scalar[0] {
            (USUAL * LONG).sqrt() as i64
        } else if !short_counts.is_empty() && looped.body.any(&mut { inner_calls }) {
            UNFILLED
        } else if has_loops {
            return Err("lanes across an inner loop are cheaper");
        } else {
            return Err("its reads and writes are scattered");
        };
        let mut calls_by_lane = |stmt: &Stmt| match stmt.prim() {
            Some((Prim::Unary(Unary::Call(function)), _)) => {
                function.wide(self.unit.level).is_none()
            }
            other => other.is_some_and(|(prim, _)| prim.is_call()),
        };
        let is_minor = self.survey.minor_loops.contains(&looped.index());
        let pads = has_calls
            && !is_minor
            && size <= PADDED_SIZES[usize::from(has_loops)]
            && !looped.body.any(&mut calls_by_lane);
        if is_minor && !short_counts.is_empty() {
            return Err("it does too little of the work to be compiled twice");
        }
        Ok(Plan {
            width,
            overlaps: !has_loops && (has_calls || can_repeat(looped)),
            padding: pads.then(|| Padding {
                width: if has_loops { width.min(4) } else { width },
                least_trips: if has_loops { 3 } else { 4 },
                only_in_loop: has_loops,
            }),
            variance,
            short_counts,
            short_limit,
            cycles: [0, 1].map(|guess| vector[guess].min(scalar[guess])),
            remark: format!("vectorised, {width} lanes"),
        })
    }

    /// The cycles of one trip, or with `lanes` of as many side by side.
    fn trip_cycles(
        &mut self,
        looped: &Loop,
        lanes: Option<(&Variance, usize)>,
        guess: usize,
    ) -> f64 {
        let is_chain = |output: &Output| !output.is_array();
        let floor = if looped.outputs.iter().any(is_chain) {
            CHAIN
        } else {
            1.0
        };
        let outputs: f64 = (looped.outputs.iter().zip(&looped.body.results))
            .map(|(output, &yielded)| match (output, lanes) {
                (Output::Stack(dims), Some((variance, width)))
                    if variance.varies(looped.index()) =>
                {
                    let sizes = dims.iter().map(|&size| self.guess(size, guess));
                    sizes.product::<f64>() * width as f64
                }
                (Output::ArgMax | Output::ArgMin, _) => {
                    5.0 * ARITHMETIC * registers(lanes, yielded)
                }
                _ => ARITHMETIC * registers(lanes, yielded),
            })
            .sum();
        (self.region_cycles(&looped.body, lanes, guess) + outputs + ARITHMETIC).max(floor)
    }

    fn guess(&self, count: Var, guess: usize) -> f64 {
        self.vars
            .int(count)
            .map_or([USUAL, LONG][guess], |count| count as f64)
    }

    fn region_cycles(
        &mut self,
        region: &Region,
        lanes: Option<(&Variance, usize)>,
        guess: usize,
    ) -> f64 {
        let cycles = |stmt: &Stmt| match &stmt.op {
            Op::Prim(prim, args) => self.prim_cycles(prim, args, lanes),
            Op::If(condition, sides) => {
                let both: f64 = sides
                    .iter()
                    .map(|side| self.region_cycles(side, lanes, guess))
                    .sum();
                match lanes.filter(|(variance, _)| variance.varies(*condition)) {
                    Some((_, width)) => both + width as f64,
                    None => both / 2.0 + 2.0,
                }
            }
            Op::Loop(looped)
                if lanes.is_none()
                    && let Some(product) = Product::built_by(looped, self.vars) =>
            {
                let work: f64 = product
                    .counts
                    .iter()
                    .map(|&count| self.guess(count, guess))
                    .product();
                PRODUCT_ENTRY + PRODUCT_TERM * work
            }
            Op::Loop(looped) => {
                let trips = looped
                    .count()
                    .map_or(USUAL, |count| self.guess(count, guess));
                let arrays = looped
                    .outputs
                    .iter()
                    .filter(|output| output.is_array())
                    .count();
                let (entry, trip) = match lanes {
                    Some(_) => (LOOP_ENTRY, self.trip_cycles(looped, lanes, guess)),
                    None => {
                        let plan = self.plan(looped);
                        (
                            if plan.width > 1 {
                                VECTOR_ENTRY
                            } else {
                                LOOP_ENTRY
                            },
                            plan.cycles[guess],
                        )
                    }
                };
                ALLOCATION * arrays as f64 + entry + trips * trip
            }
            _ => unreachable!("not an operation of the core stage"),
        };
        region.stmts.iter().map(cycles).sum()
    }

    fn prim_cycles(&self, prim: &Prim, args: &[Var], lanes: Option<(&Variance, usize)>) -> f64 {
        let registers = args
            .iter()
            .map(|&arg| registers(lanes, arg))
            .fold(1.0, f64::max);
        let varying = lanes.filter(|(variance, _)| args.iter().any(|&arg| variance.varies(arg)));
        let each_lane = varying.map_or(1.0, |(_, width)| width as f64);
        let is_int = args
            .first()
            .is_some_and(|&arg| *self.vars.ty(arg) == Type::I64);
        match (prim, args) {
            (Prim::Unary(Unary::Call(function)), _)
                if varying.is_some() && function.wide(self.unit.level).is_some() =>
            {
                WIDE_CALL
            }
            _ if prim.is_call() || *prim == Prim::Binary(Binary::Powi) => CALL * each_lane,
            (Prim::Binary(Binary::Div | Binary::Rem), _) if is_int => 2.0 * DIVISION * each_lane,
            (Prim::Binary(Binary::Div) | Prim::Unary(Unary::Sqrt), _) => DIVISION * registers,
            (Prim::Index, &[array, ref indices @ ..]) => {
                access_cycles(array, indices, varying, 1.0)
            }
            (Prim::Accumulate, &[array, ref indices @ .., _]) => {
                access_cycles(array, indices, lanes, 2.5)
            }
            (Prim::Check(_) | Prim::Cast(_), _) if is_int => ARITHMETIC * each_lane,
            (Prim::Fill | Prim::Open, _) => ALLOCATION,
            (Prim::Pack, _) => args.len() as f64 * registers,
            _ if varying.is_some_and(|(v, _)| {
                args.iter().all(|&a| v.spread(a) != Some(Spread::Scattered))
            }) =>
            {
                ARITHMETIC
            }
            _ => ARITHMETIC * registers,
        }
    }
}

/// The indices of the loops whose nests do little of the work of a program with many loops. They
/// get no extra code for few trips, which would take much of the compile time.
pub fn minor_loops(program: &Program) -> VarSet {
    fn work(stmt: &Stmt, vars: &Vars) -> f64 {
        let count = |looped: &Loop| looped.count().and_then(|count| vars.int(count));
        let trips = stmt
            .as_loop()
            .map_or(1.0, |l| count(l).map_or(USUAL, |n| n as f64));
        let inner = stmt
            .op
            .regions()
            .into_iter()
            .flat_map(|region| &region.stmts);
        1.0 + trips * inner.map(|stmt| work(stmt, vars)).sum::<f64>()
    }
    let works: Vec<f64> = (program.body.stmts.iter())
        .map(|stmt| work(stmt, &program.vars))
        .collect();
    let little = MINOR_SHARE * works.iter().sum::<f64>();
    let (mut minor, mut count) = (VarSet::default(), 0);
    for (stmt, work) in program.body.stmts.iter().zip(works) {
        stmt.walk(&mut |stmt| {
            count += usize::from(stmt.as_loop().is_some());
            minor.extend(stmt.as_loop().map(Loop::index).filter(|_| work < little));
        });
    }
    if count < MANY_LOOPS {
        VarSet::default()
    } else {
        minor
    }
}

fn calls(region: &Region) -> bool {
    region.any(&mut |stmt| stmt.prim().is_some_and(|(prim, _)| prim.is_call()))
}

fn registers(lanes: Option<(&Variance, usize)>, var: Var) -> f64 {
    let varying = lanes.filter(|(variance, _)| variance.varies(var));
    varying.map_or(1.0, |(_, width)| width as f64 / 2.0)
}

/// `weight` is the cost of the access in loads.
fn access_cycles(
    array: Var,
    indices: &[Var],
    lanes: Option<(&Variance, usize)>,
    weight: f64,
) -> f64 {
    let Some((variance, width)) = lanes else {
        return weight * ARITHMETIC;
    };
    let spreads: Vec<_> = indices
        .iter()
        .map(|&index| variance.spread(index))
        .collect();
    let (last, leading) = spreads.split_last().expect("an index");
    let is_straight =
        leading.iter().all(Option::is_none) && matches!(last, None | Some(Spread::Consecutive));
    let per_lane = if is_straight || variance.staged.contains(&array) {
        weight * ARITHMETIC / 2.0
    } else if spreads.contains(&Some(Spread::Scattered)) {
        weight * ARITHMETIC + 1.5
    } else {
        weight * ARITHMETIC + 0.5
    };
    per_lane * width as f64
}

fn can_repeat(looped: &Loop) -> bool {
    let mut adds = |stmt: &Stmt| matches!(stmt.prim(), Some((Prim::Accumulate, _)));
    !looped
        .outputs
        .iter()
        .any(|output| matches!(output, Output::Sum(_)))
        && !looped.body.any(&mut adds)
}
