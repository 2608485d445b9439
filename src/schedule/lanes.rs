//! Chooses which loop of a nest to vectorise.

use rustc_hash::FxHashSet;

use super::alternation::alternating;
use super::estimate::{Cycles, Lanes, iteration_cycles};
use super::forwarding::hazards;
use super::grouping::{Grouping, grouping};
use super::pairs::Pairs;
use super::splits::splits;
use super::uniformity::Uniformity;
use super::versions::{self, AtMost};
use super::width::{self, Remainder};
use super::{Context, Execution, Preheader, Reason, Split, Surroundings};
use crate::analysis::Product;
use crate::ir::*;

/// Beyond so many statements times registers, compile time would outweigh the gain.
const LARGEST: usize = 6000;

pub struct Vectorisation {
    pub width: usize,
    pub uniformity: Uniformity,
    /// Where the iterations are split, so that the lanes agree on a branch.
    pub splits: Vec<Split>,
    /// After a split, blocks start at a multiple of this, so that their stores are aligned.
    pub alignment: i64,
    /// What is done before the iterations between two splits.
    pub segment: Preheader,
    /// The places, as operands of their `Accumulate`s, that each lane adds to singly.
    pub hazards: FxHashSet<VarList>,
    pub pairs: Pairs,
    /// The indices of the inner sums that have two parts, where a block is one register.
    pub alternating: VarSet,
    pub remainder: Remainder,
    pub grouping: Option<Grouping>,
    /// Fewer iterations than this run singly.
    pub least_iterations: i64,
    /// Whether scattered words are read by one instruction, which is shorter but no faster.
    pub gathers: bool,
    /// Unless this holds of the inner loops' trip counts, those loops get the lanes.
    pub wins: AtMost,
    /// Unless this holds, every block is one of the narrow ones for the remainder. An iteration's own
    /// arrays take a word for each lane.
    pub whole_blocks: AtMost,
}

/// Also gives the cycles of an iteration.
pub(super) fn choose(cx: &Context, looped: &Loop, around: Surroundings) -> (Execution, Cycles) {
    let scalar = [0, 1, 2].map(|guess| iteration_cycles(cx, looped, None, guess));
    let product = Product::built_by(looped, cx.vars);
    if let Some(product) = product.filter(|_| cx.settings.has_gemm()) {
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
    scalar: Cycles,
) -> Result<(Vectorisation, Cycles), Reason> {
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
    // A loop with lanes of its own idles in its last block only, and reads its row with no gathers.
    let has_lanes = |index| !matches!(cx.schedule.loops[index].execution, Execution::Scalar(_));
    let (ragged, is_greedy) = (&uniformity.ragged, cx.settings.greedy_lanes);
    if !ragged.is_empty() && ragged.keys().all(has_lanes) && !is_greedy {
        return Err(Reason::InnerIsBetter);
    }
    let count = looped.count().and_then(|count| vars.int(count));
    let width = width::lanes(cx, looped, &uniformity, around)?;
    let is_one_block = count.is_some_and(|count| count <= width as i64);
    let grouping = grouping(cx, looped, &uniformity).filter(|_| splits.is_empty() && !is_one_block);
    let remainder = match grouping {
        Some(_) => Remainder::AllMasked,
        None => width::remainder(cx, looped, &uniformity, around, width),
    };
    if looped.body.size() * width.div_ceil(cx.schedule.isa.lanes()) > LARGEST {
        return Err(Reason::TooLarge);
    }
    let lanes = Lanes {
        uniformity: &uniformity,
        index: looped.index(),
        width,
    };
    let vector = [0, 1, 2].map(|guess| {
        if is_greedy {
            return 0.0;
        }
        let each = iteration_cycles(cx, looped, Some(lanes), guess) / width as f64;
        count.map_or(each, |count| match remainder.masked_width(width) {
            Some(block) => {
                each * (count as u64).next_multiple_of(block as u64) as f64 / count as f64
            }
            None => each + (count % width as i64) as f64 / count as f64 * (scalar[guess] - each),
        })
    });
    let loses = if has_loops {
        Reason::InnerIsBetter
    } else {
        Reason::Scattered
    };
    let wins = versions::wins(cx, looped, vector, scalar).ok_or(loses)?;
    if !wins.always_holds() && !cx.schedule.pieces.fits_twice(&looped.body) {
        return Err(Reason::TooLarge);
    }
    let small_arrays = versions::small_arrays(cx, looped);
    let (width, remainder) = width::for_versions(
        cx,
        looped,
        around,
        (width, remainder),
        &wins,
        small_arrays.as_ref(),
    );
    let whole_blocks = small_arrays
        .filter(|_| width > width::NARROW)
        .unwrap_or_default();
    let least_iterations = match remainder.masked_width(width) {
        None if remainder == Remainder::Pairs => 2,
        None => width as i64,
        // Where there is scalar code anyway, it takes what would leave most lanes idle.
        Some(block) if !wins.always_holds() => block as i64 / 4 + 1,
        Some(_) => 1,
    };
    let plan = Vectorisation {
        width,
        // A line's worth of iterations then runs singly, so they must be cheap.
        alignment: match has_loops || looped.has_calls() {
            true => 2,
            false => cx.schedule.isa.lanes().min(width) as i64,
        },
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
        pairs: match cx.schedule.isa.is_wide(width) {
            true => Pairs::of(cx, looped, &uniformity),
            false => Pairs::default(),
        },
        uniformity,
        hazards: match cx.schedule.isa.is_wide(width) {
            true => FxHashSet::default(),
            false => hazards(cx, looped),
        },
        alternating: alternating(looped, vars),
        remainder,
        grouping,
        least_iterations,
        gathers: around.is_minor,
        wins,
        whole_blocks,
    };
    Ok((
        plan,
        [0, 1, 2].map(|guess| vector[guess].min(scalar[guess])),
    ))
}
