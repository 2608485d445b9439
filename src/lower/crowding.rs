//! Finds the vector additions to memory that would overlap the one before by an odd number of lanes.
//!
//! A load that straddles two stores must wait until both have reached the cache. So the reverse of
//! a stencil or a convolution is faster with an addition for each lane.

use rustc_hash::FxHashSet;

use crate::ir::*;

/// Additions that are further apart do not meet in the same block or the next.
const NEAR: i64 = 8;

/// Gives the places, as the operands of their `Accumulate`s.
pub fn crowded_places(looped: &Loop, vars: &Vars) -> FxHashSet<VarList> {
    let (mut offsets, mut places) = (VarMap::default(), Vec::new());
    // The integers that an inner loop moves by one.
    let mut sliding = VarSet::default();
    looped.body.walk(&mut |stmt| {
        sliding.extend(stmt.as_loop().map(Loop::index));
        match stmt.prim() {
            Some((Prim::Binary(op @ (Binary::Add | Binary::Sub)), &[a, b])) => {
                let slides = sliding.contains(&a) || sliding.contains(&b);
                sliding.extend(slides.then_some(stmt.results[0]));
                let by = vars.int(b).filter(|_| *op == Binary::Add);
                offsets.extend(by.map(|by| (stmt.results[0], (a, by))));
            }
            Some((Prim::Accumulate, [row @ .., index, _])) => places.push((row, *index)),
            _ => {}
        }
    });
    let offset = |index: Var| offsets.get(&index).copied().unwrap_or((index, 0));
    let spots: FxHashSet<_> = (places.iter().map(|&(row, at)| (row, offset(at)))).collect();
    let is_crowded = |&&(row, index): &&(&[Var], Var)| {
        let (base, by) = offset(index);
        let mut odd = (1 - NEAR..NEAR).step_by(2);
        sliding.contains(&index)
            || odd.any(|gap| spots.contains(&(row, (base, by.wrapping_add(gap)))))
    };
    let crowded = places.iter().filter(is_crowded);
    crowded
        .map(|&(row, index)| [row, &[index]].concat().into())
        .collect()
}
