//! NaN guards. Their tests wait while only float arithmetic follows, and then share one branch.

use super::Lowering;
use super::bounds::forbid;
use super::lanes::apply;
use super::scalars::arithmetic;
use super::value::Val;
use crate::ir::*;
use crate::lir::{Compare, Pure};

/// More values than this would be spilled while they wait.
const UNTESTED: usize = 8;

pub fn guard(f: &mut Lowering, x: Var) -> Val {
    f.guarded.push(f.val(x));
    f.val(x)
}

/// Tests the waiting values, unless they can wait for this statement too.
pub fn before(f: &mut Lowering, stmt: &Stmt) {
    let can_wait = matches!(
        stmt.prim(),
        Some((Prim::NanGuard | Prim::Binary(_) | Prim::Unary(_), _))
    ) && f.vars.ty(stmt.results[0]).holds_floats()
        && f.guarded.len() < UNTESTED;
    if !can_wait {
        test(f);
    }
}

/// Tests the waiting values, two to a comparison. A lone one is paired with its own other half.
pub fn test(f: &mut Lowering) {
    let mut found: Option<Val> = None;
    let guarded = std::mem::take(&mut f.guarded);
    if let [Val::Varying(x)] = guarded[..]
        && usize::from(x.lanes) > f.schedule.isa.lanes()
        && f.active().is_none()
    {
        let [low, high] = [0, 1].map(|which| f.lir.pure(Pure::Half(which), &[x]));
        let is_nan = f.lir.compare(Compare::Unordered, low, high);
        let any = f.lir.pure(Pure::Any, &[is_nan]);
        return forbid(f, any, Failure::Fallback);
    }
    for pair in guarded.chunks(2) {
        let is_nan = apply(f, [&pair[0], &pair[pair.len() - 1]], |lir, [a, b]| {
            lir.compare(Compare::Unordered, a, b)
        });
        found = Some(match found {
            Some(earlier) => arithmetic(f, Binary::Or, &earlier, &is_nan),
            None => is_nan,
        });
    }
    let any = match found {
        None => return,
        Some(Val::Varying(mask)) => {
            let mask = f.active().map_or(mask, |active| f.lir.and(mask, active));
            f.lir.pure(Pure::Any, &[mask])
        }
        Some(is_nan) => is_nan.scalar(),
    };
    forbid(f, any, Failure::Fallback);
}
