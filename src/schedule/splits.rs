//! Index-set splitting: where a branch compares the index with a fixed limit, such as `i == 0`.
//!
//! Iterations near the limit run singly, so in every block the lanes agree on the branch.

use super::Context;
use crate::analysis::Linear;
use crate::ir::*;

/// More splits than this would leave few blocks whole.
const SPLITS: usize = 6;
/// So few iterations at either end of a loop are not worth a vector of their own.
const EDGE: u64 = 4;

pub struct Split {
    /// The comparison's result.
    pub result: Var,
    pub op: Binary,
    /// It moves by one on each iteration.
    pub moving: Linear,
    pub limit: Var,
    pub is_limit_first: bool,
    /// Whether the result also changes where `moving` wraps around.
    pub may_wrap: bool,
    /// The result on all but a few iterations, if that is known. Only such blocks are vectorised.
    pub usually: Option<bool>,
}

pub(super) fn splits(cx: &Context, looped: &Loop) -> Vec<Split> {
    let (mut conditions, mut found) = (VarSet::default(), Vec::new());
    looped.body.walk(&mut |stmt| {
        if let Op::If(condition, _) = stmt.op {
            conditions.insert(condition);
        }
    });
    for stmt in looped.body.stmts.iter().rev() {
        let decides = stmt.results.iter().any(|var| conditions.contains(var));
        match stmt.prim().filter(|_| decides) {
            Some((&Prim::Binary(op), &[a, b])) if cx.vars.ty(a).is(Scalar::I64) => {
                let split = |is_limit_first| {
                    split(cx, looped, stmt.results[0], (op, [a, b]), is_limit_first)
                };
                found.extend(split(false).or_else(|| split(true)));
            }
            Some((_, args)) => {
                conditions.extend(args.iter().filter(|&&v| cx.vars.ty(v).is(Scalar::Bool)))
            }
            None => {}
        }
    }
    if found.len() > SPLITS {
        Vec::new()
    } else {
        found
    }
}

fn split(
    cx: &Context,
    looped: &Loop,
    result: Var,
    (op, [a, b]): (Binary, [Var; 2]),
    is_limit_first: bool,
) -> Option<Split> {
    let ([var, limit], index) = (if is_limit_first { [b, a] } else { [a, b] }, looped.index());
    let moving = cx
        .affine
        .along(var, index, cx.vars)
        .filter(Linear::is_unit)?;
    let is_small = |offset: i64| offset.unsigned_abs() <= EDGE;
    let is_near_index = moving.stride == 1 && moving.terms.is_empty() && is_small(moving.constant);
    cx.affine.is_outside(limit, index).then(|| Split {
        result,
        op,
        moving,
        limit,
        is_limit_first,
        may_wrap: var != index && matches!(op, Binary::Lt | Binary::Le),
        usually: match op {
            Binary::Eq | Binary::Ne => Some(op == Binary::Ne),
            _ if is_near_index && Some(limit) == looped.count() => Some(!is_limit_first),
            _ if is_near_index && cx.vars.int(limit).is_some_and(is_small) => Some(is_limit_first),
            _ => None,
        },
    })
}
