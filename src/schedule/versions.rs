//! The sizes that choose, at run time, between versions of a vectorised loop.

use super::estimate::Cycles;
use super::{Context, Execution};
use crate::analysis::cost::{LONG, SHORT, USUAL};
use crate::ir::*;

/// A condition: none of these sizes passes the limit. They are known before the loop starts.
#[derive(Default)]
pub struct AtMost {
    pub sizes: Vec<Var>,
    pub limit: i64,
}

impl AtMost {
    pub fn always_holds(&self) -> bool {
        self.sizes.is_empty()
    }
}

/// When lanes across the loop are cheaper than its inner loops' own. `None` if they seldom are.
pub(super) fn wins(cx: &Context, looped: &Loop, vector: Cycles, scalar: Cycles) -> Option<AtMost> {
    let losses = [0, 1, 2].map(|guess| (vector[guess] / scalar[guess]).ln());
    let last_win = losses.iter().rposition(|&loss| loss < 0.0)?;
    let Some(next_loss) = losses.get(last_win + 1) else {
        return Some(AtMost::default());
    };
    // The two cost the same somewhere between two guesses.
    let [from, to] = [0, 1].map(|k| [SHORT, USUAL, LONG][last_win + k]);
    let share = losses[last_win] / (losses[last_win] - next_loss);
    let condition = AtMost {
        sizes: inner_counts(cx, looped),
        limit: (from * (to / from).powf(share)).ceil() as i64,
    };
    (from >= USUAL || !condition.always_holds()).then_some(condition)
}

/// The trip counts that decide whether inner loops get the lanes instead, if they are known at run
/// time before this loop starts. Innermost loops decide, if they can have lanes.
fn inner_counts(cx: &Context, looped: &Loop) -> Vec<Var> {
    let mut inner = Vec::new();
    (looped.body).walk(&mut |stmt| inner.extend(stmt.as_loop()));
    let decides = |inner: &&Loop| {
        !inner.has_loops() && matches!(cx.schedule.of_loop(inner).execution, Execution::Vector(_))
    };
    let is_known = |inner: &Loop| {
        inner
            .count()
            .is_some_and(|n| cx.affine.is_outside(n, looped.index()))
    };
    if inner.iter().all(|inner| is_known(inner)) && inner.iter().any(decides) {
        inner.retain(decides);
    }
    let mut counts: Vec<Var> = inner.into_iter().filter_map(Loop::count).collect();
    counts.retain(|&n| cx.affine.is_outside(n, looped.index()) && cx.vars.literal(n).is_none());
    counts.sort();
    counts.dedup();
    counts
}

/// When an iteration's own arrays are short. `None` if that is not known before the loop starts.
pub(super) fn small_arrays(cx: &Context, looped: &Loop) -> Option<AtMost> {
    let (mut sizes, mut is_known) = (Vec::new(), true);
    looped.body.walk(&mut |stmt| match &stmt.op {
        Op::Loop(inner) if inner.outputs.iter().any(Output::is_array) => {
            is_known &= inner.count().is_some();
            sizes.extend(inner.count());
            sizes.extend(inner.outputs.iter().flat_map(Output::row_dims));
        }
        Op::Prim(Prim::Fill, args) => sizes.extend(&args[1..]),
        _ => {}
    });
    let limit = LONG as i64;
    sizes.retain(|&size| cx.vars.int(size).is_none_or(|size| size > limit));
    sizes.sort();
    sizes.dedup();
    let is_early = |&size: &Var| cx.affine.is_outside(size, looped.index());
    (is_known && sizes.iter().all(is_early)).then_some(AtMost { sizes, limit })
}
