//! Whether a loop is no longer than an array, so that a value for each trip is little to keep.

use crate::ir::*;

/// Whether the loop reads an array, outside any branch, at an index that moves by one on each trip.
pub fn sweeps_array(looped: &Loop, vars: &Vars) -> bool {
    reads_at(&looped.body, &mut vec![looped.index()], vars)
}

/// `moving` starts with the loop's index.
fn reads_at(region: &Region, moving: &mut Vec<Var>, vars: &Vars) -> bool {
    region.stmts.iter().any(|stmt| {
        let moves = match stmt.prim() {
            Some((Prim::Binary(Binary::Add), &[a, b])) => {
                moving.contains(&a) && vars.int(b).is_some()
            }
            Some((Prim::Binary(Binary::Sub), &[_, b])) => b == moving[0],
            Some((Prim::Index, args)) => return args.iter().any(|arg| moving.contains(arg)),
            _ => false,
        };
        moving.extend(stmt.results.iter().filter(|_| moves));
        (stmt.as_loop()).is_some_and(|inner| reads_at(&inner.body, moving, vars))
    })
}
