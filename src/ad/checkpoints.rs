//! Drops the `recompute`s that would keep more than their tape.

use crate::analysis::consumed_arrays;
use crate::ir::*;

/// A `recompute` keeps the arrays that it reads, which forces a copy of any that is later updated
/// in place. Code without loops has a tape of a few numbers, which is always the smaller.
pub fn dissolve_wasteful(function: &mut Region, vars: &Vars) {
    let consumed = consumed_arrays(function, vars);
    let is_wasteful = |stmt: &Stmt| {
        matches!(stmt.op, Op::Recompute(_))
            && !stmt.any(&mut |inner| inner.as_loop().is_some())
            && stmt.free().iter().any(|var| consumed.contains(var))
    };
    let mut renamer = Renamer::default();
    function.rewrite(&mut |region| {
        for stmt in std::mem::take(&mut region.stmts) {
            match (is_wasteful(&stmt), stmt.op) {
                (true, Op::Recompute(inner)) => {
                    let results: VarList = inner.results.iter().map(|&v| renamer.get(v)).collect();
                    renamer.0.extend(stmt.results.into_iter().zip(results));
                    region.stmts.extend(inner.stmts);
                }
                (_, op) => region.stmts.push(Stmt { op, ..stmt }),
            }
        }
    });
    function.substitute(&mut |var| renamer.get(var));
}
