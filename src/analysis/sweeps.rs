//! Whether a loop is no longer than an array, so that a value for each iteration is little to keep.

use super::Affine;
use crate::ir::*;

/// Whether the loop reads an array, outside any branch, at an index that moves by one.
pub fn sweeps_array(looped: &Loop, vars: &Vars) -> bool {
    let affine = Affine::of_loop(looped, vars);
    let moves = |&index: &Var| affine.moves_by_one(index, looped.index(), vars);
    always_reads(&looped.body, &|indices| indices.iter().any(moves))
}

/// Whether a region reads an array, outside any branch, at indices that pass the test.
pub fn always_reads(region: &Region, test: &impl Fn(&[Var]) -> bool) -> bool {
    region.stmts.iter().any(|stmt| match &stmt.op {
        Op::Prim(Prim::Index, args) => test(&args[1..]),
        Op::Loop(inner) => always_reads(&inner.body, test),
        _ => false,
    })
}
