//! Store-forwarding hazards: vector additions to memory that would overlap the one before by an odd
//! number of lanes.
//!
//! A load that straddles two stores must wait until both have reached the cache. So the reverse of
//! a stencil or a convolution is faster with an addition for each lane.

use rustc_hash::FxHashSet;

use super::Context;
use crate::ir::*;

/// Additions that are further apart do not meet in the same block or the next.
const NEAR: i64 = 8;

/// Gives the places, as the operands of their `Accumulate`s.
pub(super) fn hazards(cx: &Context, looped: &Loop) -> FxHashSet<VarList> {
    let (mut inner_indices, mut places) = (VarSet::default(), Vec::new());
    looped.body.walk(&mut |stmt| {
        inner_indices.extend(stmt.as_loop().map(Loop::index));
        if let Some((Prim::Accumulate, [row @ .., index, _])) = stmt.prim() {
            places.push((row, *index));
        }
    });
    let offset = |index| cx.affine.offset(index, cx.vars);
    let spots: FxHashSet<_> = places.iter().map(|&(row, at)| (row, offset(at))).collect();
    let is_hazard = |&&(row, index): &&(&[Var], Var)| {
        let linear = cx.affine.in_loop(index, looped.index(), cx.vars);
        let slides = |&(var, times): &(Var, i64)| times % 2 != 0 && inner_indices.contains(&var);
        let ((base, by), mut odd) = (offset(index), (1 - NEAR..NEAR).step_by(2));
        linear.terms.iter().any(slides)
            || odd.any(|gap| spots.contains(&(row, (base, by.wrapping_add(gap)))))
    };
    let hazards = places.iter().filter(is_hazard);
    hazards
        .map(|&(row, index)| [row, &[index]].concat().into())
        .collect()
}
