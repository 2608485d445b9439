//! How many lanes a vectorised loop gets, and what becomes of the iterations that fill no block.

use super::uniformity::{Spread, Uniformity};
use super::{Context, Reason, Surroundings};
use crate::ir::*;
use crate::lir::Isa;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Remainder {
    Singly,
    /// The last block overlaps the one before it.
    Overlapping,
    /// It runs in masked blocks of this width.
    Masked(usize),
    /// Every block is masked, so that the body is compiled once.
    AllMasked,
    /// It runs in blocks of two, and the last iteration singly.
    Pairs,
}

impl Remainder {
    /// Of the masked blocks of a loop with so many lanes.
    pub fn masked_width(self, width: usize) -> Option<usize> {
        match self {
            Self::Singly | Self::Overlapping | Self::Pairs => None,
            Self::Masked(width) => Some(width),
            Self::AllMasked => Some(width),
        }
    }
}

pub(super) fn choose(
    cx: &Context,
    looped: &Loop,
    uniformity: &Uniformity,
    around: Surroundings,
) -> Result<(usize, Remainder), Reason> {
    let (isa, vars) = (cx.schedule.isa, cx.vars);
    let count = looped.count().and_then(|count| vars.int(count));
    let mut width = isa.lanes()
        * match isa {
            Isa::Portable => portable_registers(looped, uniformity, vars),
            _ if around.is_minor => 1,
            _ => wide_registers(cx, looped, uniformity),
        };
    // Half a block is worth its mask.
    let least = |width: usize| match isa.is_wide(width) && width <= isa.lanes() {
        true => width / 2 + 1,
        false => width,
    };
    while count.is_some_and(|count| count < least(width) as i64) {
        width /= 2;
        if width < 2 {
            return Err(Reason::TooFew);
        }
    }
    let remainder = if !isa.is_wide(width) {
        let overlaps = can_repeat(looped) || usually_calls(&looped.body, vars);
        match overlaps && !looped.has_loops() {
            true => Remainder::Overlapping,
            false => Remainder::Singly,
        }
    } else if width > isa.lanes() {
        Remainder::Masked(isa.lanes())
    } else if isa == Isa::Avx512 || around.is_minor {
        Remainder::AllMasked
    } else {
        // AVX2's masked stores are slow on some processors.
        Remainder::Masked(width)
    };
    Ok((width, remainder))
}

/// The registers for each value. More hide latency and share loop control, until they spill.
fn wide_registers(cx: &Context, looped: &Loop, uniformity: &Uniformity) -> usize {
    // Two casts go with each operation on `f32`s, and such a vector takes half the registers.
    let mut singles = 0;
    let is_single = |result| cx.schedule.singles.operations.contains_key(result);
    (looped.body).walk(&mut |stmt| singles += usize::from(stmt.results.iter().any(is_single)));
    let size = looped.body.size().saturating_sub(5 * singles / 2);
    let available = cx.schedule.isa.registers();
    let is_count_known = looped.count().is_some_and(|n| cx.vars.literal(n).is_some());
    let wanted = if has_gathers(looped, uniformity) {
        1
    } else if looped.has_loops() && size <= 12 && is_count_known {
        4
    } else if looped.has_loops() {
        if size <= 2 * available { 2 } else { 1 }
    } else if usually_calls(&looped.body, cx.vars) {
        if size <= 32 {
            available / 8
        } else if size <= 64 {
            2
        } else {
            1
        }
    } else if size <= 16 {
        4
    } else if size <= available {
        2
    } else {
        1
    };
    wanted.min(fitting_sums(looped, available / 2))
}

fn portable_registers(looped: &Loop, uniformity: &Uniformity, vars: &Vars) -> usize {
    let by_size = |widest_size| match looped.body.size() {
        size if size <= widest_size => 4,
        ..=64 => 2,
        _ => 1,
    };
    if looped.has_loops() {
        by_size(1000)
    } else if usually_calls(&looped.body, vars) {
        by_size(200)
    } else if has_gathers(looped, uniformity) {
        1
    } else {
        by_size(16).min(fitting_sums(looped, 8))
    }
}

/// The most registers for each of the loop's reductions, out of so many.
fn fitting_sums(looped: &Loop, spare: usize) -> usize {
    let reductions = looped.outputs.iter().filter(|o| !o.is_array()).count();
    1 << (spare / reductions.max(1)).max(1).ilog2()
}

fn has_gathers(looped: &Loop, uniformity: &Uniformity) -> bool {
    looped.body.any(&mut |stmt| match stmt.prim() {
        Some((Prim::Index, [_, indices @ ..]) | (Prim::Accumulate, [_, indices @ .., _])) => {
            (indices.iter()).any(|&index| uniformity.spread(index) == Spread::Varying)
        }
        _ => false,
    })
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
