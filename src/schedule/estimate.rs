//! Applies the cost model to a loop, run singly or in lanes.

use super::uniformity::{Spread, Uniformity};
use super::{Context, Execution};
use crate::analysis::cost::{self, Work, *};
use crate::analysis::inlined::Inlined;
use crate::ir::*;

/// From so many loops on, a nest with less than this share of the work is compiled sparingly.
const MANY_LOOPS: usize = 20;
const MINOR_SHARE: f64 = 0.1;

/// How much longer the longest lane of a ragged loop is taken to run than the mean.
const IMBALANCE: f64 = 1.25;

/// The lanes across the loop with this index.
#[derive(Clone, Copy)]
pub struct Lanes<'a> {
    pub uniformity: &'a Uniformity,
    pub index: Var,
    pub width: usize,
}

impl Lanes<'_> {
    /// How many a vector takes.
    fn registers(self, cx: &Context) -> f64 {
        self.width.div_ceil(cx.schedule.isa.lanes()) as f64
    }
}

/// The cycles of an iteration if inner loops are short, if they are of usual length, and if long.
pub type Cycles = [f64; 3];

/// The cycles of one iteration, or with `lanes` of as many side by side. `guess` is an index into
/// [`Cycles`].
pub(super) fn iteration_cycles(
    cx: &Context,
    looped: &Loop,
    lanes: Option<Lanes>,
    guess: usize,
) -> f64 {
    let is_chain = looped.outputs.iter().any(|output| !output.is_array());
    let output_cycles = |(output, &yielded): (&Output, &Var)| match (output, lanes) {
        (Output::Stack(dims), Some(lanes)) if lanes.index == looped.index() => {
            let sizes = dims.iter().map(|&size| length(cx, size, guess));
            sizes.product::<f64>() * lanes.width as f64
        }
        (Output::ArgMax | Output::ArgMin, _) => 5.0 * ARITHMETIC * registers(cx, lanes, yielded),
        _ => ARITHMETIC * registers(cx, lanes, yielded),
    };
    let outputs = looped.outputs.iter().zip(&looped.body.results);
    let outputs: f64 = outputs.map(output_cycles).sum();
    let cycles = region_cycles(cx, &looped.body, lanes, guess) + outputs + ARITHMETIC;
    cycles.max(if is_chain { CHAIN } else { 1.0 })
}

fn length(cx: &Context, count: Var, guess: usize) -> f64 {
    (cx.vars.int(count)).map_or([SHORT, USUAL, LONG][guess], |count| count as f64)
}

fn region_cycles(cx: &Context, region: &Region, lanes: Option<Lanes>, guess: usize) -> f64 {
    let cycles = |stmt: &Stmt| match &stmt.op {
        Op::Prim(prim, args) => prim_cycles(cx, prim, args, lanes),
        Op::If(condition, sides) => {
            let sides = sides
                .iter()
                .map(|side| region_cycles(cx, side, lanes, guess));
            match lanes.filter(|lanes| lanes.uniformity.varies(*condition)) {
                Some(lanes) => sides.sum::<f64>() + 2.0 * lanes.registers(cx),
                None => sides.sum::<f64>() / 2.0 + BRANCH,
            }
        }
        Op::Loop(looped) => loop_cycles(cx, looped, lanes, guess),
        Op::External(_) => KERNEL_ENTRY,
        _ => unreachable!("not an operation of the core stage"),
    };
    region.stmts.iter().map(cycles).sum()
}

fn loop_cycles(cx: &Context, looped: &Loop, lanes: Option<Lanes>, guess: usize) -> f64 {
    let own = cx.schedule.of_loop(looped);
    let (entry, iteration) = match (lanes, &own.execution) {
        (Some(across), _) if across.uniformity.ragged.contains_key(&looped.index()) => {
            let masks = (2 + looped.outputs.len()) as f64 * ARITHMETIC * across.registers(cx);
            let each = iteration_cycles(cx, looped, lanes, guess) + masks;
            (VECTOR_ENTRY, IMBALANCE * each)
        }
        (Some(_), _) => (LOOP_ENTRY, iteration_cycles(cx, looped, lanes, guess)),
        (None, Execution::Product(product)) => {
            let counts = product.counts.iter().map(|&count| length(cx, count, guess));
            return KERNEL_ENTRY + PRODUCT_TERM * counts.product::<f64>();
        }
        (None, Execution::Vector(plan)) => {
            // A known count's idle lanes are part of its cycles already.
            let count = looped.count().filter(|&n| cx.vars.literal(n).is_none());
            let count = count.map_or(f64::INFINITY, |count| length(cx, count, guess));
            let block = plan
                .remainder
                .masked_width(plan.width)
                .unwrap_or(plan.width);
            (
                VECTOR_ENTRY,
                own.cycles[guess] * (block as f64 / count).max(1.0),
            )
        }
        (None, Execution::Scalar(_)) => (LOOP_ENTRY, own.cycles[guess]),
    };
    let count = looped
        .count()
        .map_or(USUAL, |count| length(cx, count, guess));
    let arrays = looped.outputs.iter().filter(|output| output.is_array());
    ALLOCATION * arrays.count() as f64 + entry + count * iteration
}

fn prim_cycles(cx: &Context, prim: &Prim, args: &[Var], lanes: Option<Lanes>) -> f64 {
    let once = cost::cycles(prim, args, cx.vars);
    let Some(lanes) = lanes else {
        return once;
    };
    let spreads = || args.iter().map(|&arg| lanes.uniformity.spread(arg));
    let (width, is_uniform) = (
        lanes.width as f64,
        !args.iter().any(|&arg| lanes.uniformity.differs(arg)),
    );
    let is_int = (args.first()).is_some_and(|&arg| cx.vars.ty(arg).is(Scalar::I64));
    match (prim, args) {
        (Prim::Accumulate, &[array, ref indices @ .., _]) => {
            access_cycles(cx, array, indices, lanes, once)
        }
        _ if is_uniform => once,
        (Prim::Index, &[array, ref indices @ ..]) => access_cycles(cx, array, indices, lanes, once),
        _ if let Some(function) = Inlined::of(prim, args, cx.vars) => {
            function.instructions() * ARITHMETIC * lanes.registers(cx)
        }
        (Prim::Fill | Prim::Open, _) => once,
        // No vector instruction does these.
        _ if once == CALL => once * width,
        (Prim::Binary(Binary::Div | Binary::Rem), _) if is_int => once * width,
        (Prim::Check(_) | Prim::Cast(_), _) if is_int && !cx.schedule.isa.is_wide(lanes.width) => {
            once * width
        }
        _ if once == ARITHMETIC && spreads().all(|s| s != Spread::Varying) => once,
        _ => once * lanes.registers(cx),
    }
}

fn registers(cx: &Context, lanes: Option<Lanes>, var: Var) -> f64 {
    let varying = lanes.filter(|lanes| lanes.uniformity.varies(var));
    varying.map_or(1.0, |lanes| lanes.registers(cx))
}

/// `once` is the cost of the access in one lane.
fn access_cycles(cx: &Context, array: Var, indices: &[Var], lanes: Lanes, once: f64) -> f64 {
    let Lanes { uniformity, .. } = lanes;
    let (&last, leading) = indices.split_last().expect("an index");
    let is_consecutive = || {
        let linear = cx.affine.in_loop(last, lanes.index, cx.vars);
        linear.stride == 1 && !linear.terms.iter().any(|term| uniformity.varies(term.0))
    };
    let is_straight = !uniformity.is_lane_view(array)
        && !leading.iter().any(|&index| uniformity.varies(index))
        && (!uniformity.varies(last) || is_consecutive());
    if is_straight || uniformity.staged.contains(&array) {
        return once * lanes.registers(cx);
    }
    let per_lane = if indices
        .iter()
        .any(|&i| uniformity.spread(i) == Spread::Varying)
    {
        once + 3.0 * ARITHMETIC
    } else {
        once + ARITHMETIC
    };
    per_lane * lanes.width as f64
}

/// For each statement of a program with many loops, whether it does little of the work. Its loops
/// get no extra code for few iterations, which would take much of the compile time.
pub fn minor_nests(Program { vars, body }: &Program) -> Vec<bool> {
    let mut loops = 0;
    body.walk(&mut |stmt| loops += usize::from(stmt.as_loop().is_some()));
    if loops < MANY_LOOPS {
        return vec![false; body.stmts.len()];
    }
    let work = |stmt| Work::of(std::slice::from_ref(stmt), &|_| false, vars).constant();
    let works: Vec<f64> = (body.stmts.iter())
        .map(|stmt| work(stmt).unwrap_or(0) as f64)
        .collect();
    let little = MINOR_SHARE * works.iter().sum::<f64>();
    works.into_iter().map(|work| work < little).collect()
}
