//! How many lanes a vectorised loop gets, and what becomes of the iterations that fill no block.

use super::uniformity::{Spread, Uniformity};
use super::{AtMost, Context, Reason, Surroundings};
use crate::analysis::cost::USUAL;
use crate::analysis::inlined::Inlined;
use crate::ir::*;
use crate::lir::Isa;

/// The most lanes of a loop whose iterations make arrays of any size, since each takes a word a lane.
pub(super) const NARROW: usize = 8;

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

pub(super) fn lanes(
    cx: &Context,
    looped: &Loop,
    uniformity: &Uniformity,
    around: Surroundings,
) -> Result<usize, Reason> {
    let (isa, vars) = (cx.schedule.isa, cx.vars);
    let count = looped.count().and_then(|count| vars.int(count));
    let mut width = isa.lanes()
        * match isa {
            Isa::Portable => portable_registers(looped, uniformity, vars),
            _ if around.is_minor => 1,
            _ => wide_registers(cx, looped, uniformity),
        };
    // Each lane then has an address of its own, which takes a register, and under a mask a test.
    if isa != Isa::Portable && !around.is_minor && folds_rows(cx, looped, uniformity) {
        width = width.min(Isa::Avx512.lanes());
    }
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
    Ok(width)
}

pub(super) fn remainder(
    cx: &Context,
    looped: &Loop,
    uniformity: &Uniformity,
    around: Surroundings,
    width: usize,
) -> Remainder {
    let (isa, vars) = (cx.schedule.isa, cx.vars);
    if !isa.is_wide(width) {
        let overlaps = can_repeat(looped) || usually_calls(&looped.body, vars);
        match overlaps && !looped.has_loops() {
            true => Remainder::Overlapping,
            false => Remainder::Singly,
        }
    } else if width > isa.lanes() {
        Remainder::Masked(isa.lanes())
    } else if around.is_minor || (isa == Isa::Avx512 && !folds_rows(cx, looped, uniformity)) {
        Remainder::AllMasked
    } else {
        // AVX2's masked stores are slow on some processors.
        Remainder::Masked(width)
    }
}

/// Narrows the lanes of a nest to suit the sizes at which it gets them, which the cost estimate
/// has found. `small_arrays` says when an iteration's own arrays are short.
pub(super) fn for_versions(
    cx: &Context,
    looped: &Loop,
    around: Surroundings,
    (width, remainder): (usize, Remainder),
    wins: &AtMost,
    small_arrays: Option<&AtMost>,
) -> (usize, Remainder) {
    let isa = cx.schedule.isa;
    // A nest that runs again and again may be over a few states. Idle lanes would then gather in
    // vain, and the next run would wait for masked stores.
    let has_fixed_count = looped.count().is_some_and(|n| cx.vars.int(n).is_some());
    let may_be_tiny = around.is_in_loop && !has_fixed_count && !wins.always_holds();
    if may_be_tiny && looped.has_calls() && isa.is_wide(width) {
        return (isa.lanes(), Remainder::Pairs);
    }
    let is_masked = matches!(remainder, Remainder::Masked(_));
    let is_bounded = small_arrays.is_some_and(|small| small.always_holds() || is_masked);
    // Short inner loops leave little latency to hide.
    match is_bounded && (wins.always_holds() || wins.limit >= USUAL as i64) {
        true => (width, remainder),
        false if is_masked && isa == Isa::Avx512 => (NARROW, Remainder::AllMasked),
        false => (width.min(NARROW), remainder),
    }
}

/// The registers for each value. More hide latency and share loop control, until they spill.
fn wide_registers(cx: &Context, looped: &Loop, uniformity: &Uniformity) -> usize {
    let (size, available) = (looped.body.size(), cx.schedule.isa.registers());
    let mut innermost = Vec::from_iter((!looped.has_loops()).then_some(looped));
    (looped.body).walk(&mut |stmt| innermost.extend(stmt.as_loop().filter(|l| !l.has_loops())));
    let wanted = |inner: &Loop| match instructions(cx, &inner.body) {
        ..=16 if size <= 200 => 4,
        ..=48 if inner.has_calls() => available / 8,
        count if count <= 8 * available => 2,
        _ => 1,
    };
    let fitting = |inner: &Loop| wanted(inner).min(fitting_sums(inner, available / 2));
    match innermost.into_iter().map(fitting).min() {
        Some(registers) if size <= 400 && !has_gathers(looped, uniformity) => registers,
        // One block's chain from its gathers to its scatters is too long for the next to overlap it.
        Some(registers) if size <= 5 * available && !looped.has_loops() && !looped.has_calls() => {
            registers.min(2)
        }
        _ => 1,
    }
}

/// Whether a cheap recurrence inside it reads elements that lie evenly apart from lane to lane.
fn folds_rows(cx: &Context, looped: &Loop, uniformity: &Uniformity) -> bool {
    let is_affine = |&index: &Var| uniformity.spread(index) == Spread::Affine;
    let mut is_strided = |stmt: &Stmt| match stmt.prim() {
        Some((Prim::Index, [array, leading @ .., last])) if !uniformity.staged.contains(array) => {
            let stride = || cx.affine.in_loop(*last, looped.index(), cx.vars).stride;
            leading.iter().any(is_affine) || (is_affine(last) && stride() != 1)
        }
        _ => false,
    };
    let mut folds = |stmt: &Stmt| {
        (stmt.as_loop())
            .is_some_and(|inner| !inner.is_parallel() && inner.body.any(&mut is_strided))
    };
    looped.body.size() <= 48 && !looped.has_calls() && looped.body.any(&mut folds)
}

fn instructions(cx: &Context, region: &Region) -> usize {
    let (mut count, singles) = (0.0, &cx.schedule.singles.operations);
    region.walk(&mut |stmt| {
        let own = Inlined::of_stmt(stmt, cx.vars).map_or(1.0, Inlined::instructions);
        // An operation on `f32`s takes half the registers, and spares the two casts around it.
        let is_single = stmt.results.iter().any(|var| singles.contains_key(var));
        count += if is_single { own / 2.0 - 2.0 } else { own };
    });
    count as usize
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
        Some(
            (Prim::Index, [array, indices @ ..]) | (Prim::Accumulate, [array, indices @ .., _]),
        ) => {
            uniformity.is_lane_view(*array)
                || (indices.iter()).any(|&index| uniformity.spread(index) == Spread::Varying)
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
