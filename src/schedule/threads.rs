//! Chooses the loops that threads may share.
//!
//! Reference counts are not atomic, so a task may only borrow the arrays from outside it.

use super::Buffers;
use crate::analysis::cost::Work;
use crate::ir::*;

/// Work that is known to be less than this is not worth a function of its own.
const LEAST_WORK: i64 = 100_000;

/// If threads may share the statement, the work of one iteration.
pub fn shared(stmt: &Stmt, buffers: &Buffers, vars: &Vars) -> Option<Work> {
    let looped = stmt.as_loop()?;
    let merges = |(output, &result): (&Output, &Var)| match output {
        Output::Sum(_) => vars.ty(result).is(Scalar::F64),
        _ => output.is_array() && !vars.ty(result).is_nested(),
    };
    let count = looped.count()?;
    if !looped.outputs.iter().zip(&stmt.results).all(merges) {
        return None;
    }
    let free: VarSet = stmt.free().into_iter().collect();
    let is_outer_array = |var: Var| {
        !vars.ty(var).is_scalar() && buffers.parents(var).any(|array| free.contains(&array))
    };
    if (looped.body).any(&mut |inner| takes(inner, &is_outer_array, buffers, vars)) {
        return None;
    }
    let work = Work::of(&looped.body.stmts, &|size| free.contains(&size), vars);
    let total = (work.constant().zip(vars.int(count))).map(|(each, n)| each.saturating_mul(n));
    total
        .is_none_or(|total| total >= LEAST_WORK)
        .then_some(work)
}

/// Whether a statement takes a reference to one of these arrays.
fn takes(stmt: &Stmt, is_outer: &impl Fn(Var) -> bool, buffers: &Buffers, vars: &Vars) -> bool {
    let mut takes = false;
    match &stmt.op {
        Op::Prim(prim, args)
            if prim.is_view() || matches!(prim, Prim::Dim(_) | Prim::Accumulate) =>
        {
            let ty = vars.ty(args[0]);
            let is_counted = stmt
                .results
                .iter()
                .any(|row| buffers.counted_rows.contains(row));
            takes = (is_counted || (ty.is_accumulator() && ty.is_nested())) && is_outer(args[0]);
        }
        // A kernel only reads its arguments.
        Op::External(_) => {}
        op => op.operands(|&var| takes |= is_outer(var)),
    }
    let gives = |region: &&Region| region.results.iter().any(|&var| is_outer(var));
    takes || stmt.op.regions().iter().any(gives)
}
