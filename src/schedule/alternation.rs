//! The inner sums that add to two parts in turn. In one register of lanes, each addition would
//! otherwise wait for the last.

use crate::ir::*;

/// A body of no more statements is quicker than the addition that follows it.
const BRIEF_SIZE: usize = 5;
/// The processor overlaps a shorter sum with what follows it.
pub const LEAST_ALTERNATING: i64 = 32;

/// Their indices. A sum that lies deeper overlaps with its next run.
pub(super) fn alternating(looped: &Loop, vars: &Vars) -> VarSet {
    let is_sum =
        |output: &Output| matches!(*output, Output::Sum(init) if *vars.ty(init) == Type::F64);
    let is_cheap = |stmt: &Stmt| stmt.prim().is_some_and(|(prim, _)| prim.is_cheap());
    let waits = |inner: &&Loop| {
        inner.count().is_some()
            && !inner.outputs.is_empty()
            && inner.outputs.iter().all(is_sum)
            && inner.body.stmts.len() <= BRIEF_SIZE
            && inner.body.stmts.iter().all(is_cheap)
    };
    let inner = looped.body.stmts.iter().filter_map(Stmt::as_loop);
    inner.filter(waits).map(Loop::index).collect()
}
