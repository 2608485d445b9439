//! Chooses which loop of a nest to vectorise, and how wide.

use cotangent_runtime as runtime;
use rustc_hash::FxHashSet;

use super::estimate::{Lanes, iteration_cycles};
use super::forwarding::hazards;
use super::splits::splits;
use super::uniformity::{Spread, Uniformity};
use super::{Context, Execution, Preheader, Reason, Split, Surroundings};
use crate::analysis::Product;
use crate::analysis::cost::{LONG, USUAL};
use crate::ir::*;

/// The most iterations that fill no vector of calls.
const UNFILLED: i64 = 7;
/// Beyond so many statements times lanes, compile time would outweigh the gain.
const LARGEST: usize = 12_000;
/// Padding gathers every read, which pays only where calls are much of the work. These are the most
/// statements of a body with no loop inside, and of one with.
const PADDED_SIZES: [usize; 2] = [12, 64];
/// The lanes that a loop's sums may keep in registers.
const SPARE_LANES: usize = 16;

pub struct Vectorisation {
    pub width: usize,
    pub uniformity: Uniformity,
    /// Where the iterations are split, so that the lanes agree on a branch.
    pub splits: Vec<Split>,
    /// What is done before the iterations between two splits.
    pub segment: Preheader,
    /// The places, as operands of their `Accumulate`s, that each lane adds to singly.
    pub hazards: FxHashSet<VarList>,
    /// Whether the last block overlaps the one before it.
    pub overlaps: bool,
    pub padding: Option<Padding>,
    /// Trip counts of inner loops. If one passes `short_limit`, those loops get the lanes.
    pub short_counts: Vec<Var>,
    pub short_limit: i64,
}

/// How iterations that fill no block run side by side all the same.
#[derive(Clone, Copy)]
pub struct Padding {
    pub width: usize,
    /// Fewer are faster singly.
    pub least_iterations: i64,
}

/// Also gives the cycles of an iteration, if inner loops are of usual length, and if they are long.
pub(super) fn choose(cx: &Context, looped: &Loop, around: Surroundings) -> (Execution, [f64; 2]) {
    let scalar = [0, 1].map(|guess| iteration_cycles(cx, looped, None, guess));
    let product = Product::built_by(looped, cx.vars);
    if let Some(product) = product.filter(|_| runtime::Product::is_supported(cx.settings.level)) {
        return (Execution::Product(product.into()), scalar);
    }
    match vectorise(cx, looped, around, scalar) {
        Ok((plan, cycles)) => (Execution::Vector(plan.into()), cycles),
        Err(reason) => (Execution::Scalar(reason), scalar),
    }
}

fn vectorise(
    cx: &Context,
    looped: &Loop,
    around: Surroundings,
    scalar: [f64; 2],
) -> Result<(Vectorisation, [f64; 2]), Reason> {
    let (vars, has_loops) = (cx.vars, looped.has_loops());
    if !cx.settings.vectorise {
        return Err(Reason::TurnedOff);
    }
    if !looped.is_parallel() {
        return Err(Reason::Recurrence);
    }
    // Lanes cannot be passed between functions.
    if has_loops && cx.schedule.pieces.of_region(&looped.body).is_some() {
        return Err(Reason::TooLarge);
    }
    let splits = splits(cx, looped);
    let uniformity = Uniformity::of(cx, looped, &splits)?;
    let mut may_take_lanes = |stmt: &Stmt| {
        let count = (stmt.as_loop().filter(|l| l.is_parallel())).and_then(Loop::count);
        count.is_some_and(|count| vars.literal(count).is_none())
    };
    if around.is_minor && looped.body.any(&mut may_take_lanes) {
        return Err(Reason::Minor);
    }
    let count = looped.count().and_then(|count| vars.int(count));
    let mut width = best_width(looped, &uniformity, vars);
    while count.is_some_and(|count| count < width as i64) {
        width /= 2;
        if width < 2 {
            return Err(Reason::TooFew);
        }
    }
    if looped.body.size() * width > LARGEST {
        return Err(Reason::TooLarge);
    }
    let lanes = Lanes {
        uniformity: &uniformity,
        index: looped.index(),
        width,
    };
    let vector = [0, 1].map(|guess| {
        let each = iteration_cycles(cx, looped, Some(lanes), guess) / width as f64;
        let left_over = count.map_or(0.0, |count| (count % width as i64) as f64 / count as f64);
        each + left_over * (scalar[guess] - each)
    });
    let short_counts = match vector[1] > scalar[1] {
        true => inner_counts(cx, looped),
        false => Vec::new(),
    };
    if !short_counts.is_empty() && !cx.schedule.pieces.fits_twice(&looped.body) {
        return Err(Reason::TooLarge);
    }
    // Calls are dear in an inner loop that fills no vector, whatever holds at usual lengths.
    let mut inner_calls = |stmt: &Stmt| stmt.as_loop().is_some_and(Loop::has_calls);
    let short_limit = if vector[0] < scalar[0] {
        (USUAL * LONG).sqrt() as i64
    } else if !short_counts.is_empty() && looped.body.any(&mut inner_calls) {
        UNFILLED
    } else if has_loops {
        return Err(Reason::InnerIsBetter);
    } else {
        return Err(Reason::Scattered);
    };
    let padding = padding(cx, looped, width).filter(|_| !around.is_minor);
    let has_dear_rest = usually_calls(&looped.body, vars) && padding.is_none();
    let plan = Vectorisation {
        width,
        segment: match splits.is_empty() {
            true => Preheader::default(),
            false => Preheader::of(
                cx,
                looped,
                &splits,
                Some(&Preheader::of(cx, looped, &[], None)),
            ),
        },
        splits,
        uniformity,
        hazards: hazards(cx, looped),
        overlaps: !has_loops && (can_repeat(looped) || has_dear_rest),
        // A second copy of a nest is worth its code only where that runs many times.
        padding: padding.filter(|_| around.is_in_loop || !has_loops),
        short_counts,
        short_limit,
    };
    Ok((plan, [0, 1].map(|guess| vector[guess].min(scalar[guess]))))
}

/// The trip counts of the inner loops that are known at run time, before this loop starts.
fn inner_counts(cx: &Context, looped: &Loop) -> Vec<Var> {
    let mut counts = Vec::new();
    (looped.body).walk(&mut |stmt| counts.extend(stmt.as_loop().and_then(Loop::count)));
    counts.retain(|&n| cx.affine.is_outside(n, looped.index()) && cx.vars.literal(n).is_none());
    counts.sort();
    counts.dedup();
    counts
}

fn padding(cx: &Context, looped: &Loop, width: usize) -> Option<Padding> {
    let mut calls_by_lane = |stmt: &Stmt| match stmt.prim() {
        Some((Prim::Unary(Unary::Call(function)), _)) => function.wide(cx.settings.level).is_none(),
        other => other.is_some_and(|(prim, _)| prim.is_call()),
    };
    let has_loops = looped.has_loops();
    let pays = looped.has_calls()
        && looped.body.size() <= PADDED_SIZES[usize::from(has_loops)]
        && !looped.body.any(&mut calls_by_lane);
    pays.then(|| Padding {
        width: if has_loops { width.min(4) } else { width },
        least_iterations: if has_loops { 3 } else { 4 },
    })
}

/// Wider hides latency and shares calls and loop control; narrower keeps to the registers.
fn best_width(looped: &Loop, uniformity: &Uniformity, vars: &Vars) -> usize {
    let by_size = |widest_size| match looped.body.size() {
        size if size <= widest_size => 8,
        ..=64 => 4,
        _ => 2,
    };
    let mut gathers = |stmt: &Stmt| match stmt.prim() {
        Some((Prim::Index, [_, indices @ ..]) | (Prim::Accumulate, [_, indices @ .., _])) => {
            (indices.iter()).any(|&index| uniformity.spread(index) == Spread::Varying)
        }
        _ => false,
    };
    if looped.has_loops() {
        by_size(1000)
    } else if usually_calls(&looped.body, vars) {
        by_size(200)
    } else if looped.body.any(&mut gathers) {
        2
    } else {
        let reductions = looped.outputs.iter().filter(|o| !o.is_array()).count();
        let fitting = (SPARE_LANES / reductions.max(1)).max(2);
        by_size(16).min(1 << fitting.ilog2())
    }
}

/// Whether running an iteration twice does no harm.
fn can_repeat(looped: &Loop) -> bool {
    let mut adds = |stmt: &Stmt| matches!(stmt.prim(), Some((Prim::Accumulate, _)));
    let sums = looped.outputs.iter().any(|o| matches!(o, Output::Sum(_)));
    !sums && !looped.body.any(&mut adds)
}

/// Whether a region makes a call on its usual path. Where one side of a branch only hands on values
/// that are computed already, the other is taken to be a correction that is seldom needed.
fn usually_calls(region: &Region, vars: &Vars) -> bool {
    let hands_on = |side: &Region| {
        let is_computed = |&var: &Var| vars.literal(var).is_none();
        side.stmts.is_empty() && !side.results.is_empty() && side.results.iter().all(is_computed)
    };
    region.stmts.iter().any(|stmt| match &stmt.op {
        Op::Prim(prim, _) => prim.is_call(),
        Op::If(_, sides) if sides.iter().any(hands_on) => false,
        op => op.regions().iter().any(|inner| usually_calls(inner, vars)),
    })
}
