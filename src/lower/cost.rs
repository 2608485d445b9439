//! A rough count of the cycles that a loop takes, singly or in lanes.

use super::Lowering;
use super::variance::{Spread, Variance};
use crate::ir::*;

/// Guesses at an inner loop's count: a usual one, and a long one.
pub const USUAL: f64 = 16.0;
pub const LONG: f64 = 256.0;
/// From so many loops on, a nest with less than this share of the work is compiled sparingly.
const MANY_LOOPS: usize = 20;
const MINOR_SHARE: f64 = 0.1;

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

impl Lowering<'_> {
    /// The cycles of one trip, or with `lanes` of as many side by side.
    pub fn trip_cycles(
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
                    && let Some(product) = self.product(looped) =>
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
            Op::External(_) => PRODUCT_ENTRY,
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
