//! Which arrays are consumed: they may be overwritten in place.
//!
//! An `Update` or `Open` takes over its operand's buffer if nothing else needs it, and otherwise
//! copies it. Moving a read of such an array later, or taping the array, is never wrong, but would
//! turn a write of O(1) into a copy.

use super::Graph;
use crate::ir::*;

pub fn consumed_arrays(region: &Region, vars: &Vars) -> VarSet {
    let (mut aliases, mut views, mut overwritten) =
        (Graph::default(), Graph::default(), Vec::new());
    region.walk(&mut |stmt| match stmt.prim() {
        Some((prim, args)) if prim.consumes() => overwritten.push(args[0]),
        Some((prim, args)) if prim.is_view() && !vars.ty(stmt.results[0]).is_scalar() => {
            views.link(args[0], stmt.results[0]);
        }
        Some(_) => {}
        None => Graph::moves(stmt, |from, to| {
            if !vars.ty(from).is_scalar() {
                aliases.link(from, to);
            }
        }),
    });
    views.downstream(aliases.upstream(overwritten))
}

/// The arrays, from outside or inside, that a statement overwrites or hands on whole.
pub fn consumed(stmt: &Stmt, vars: &Vars) -> VarSet {
    let mut arrays = VarSet::default();
    stmt.walk(&mut |stmt| match stmt.prim() {
        Some((prim, args)) if prim.consumes() => _ = arrays.insert(args[0]),
        _ => Graph::moves(stmt, |from, _| {
            if !vars.ty(from).is_scalar() {
                arrays.insert(from);
            }
        }),
    });
    arrays
}
