//! The derivatives of scalar operations, for both modes.
//!
//! A scalar's partial derivative is its own transpose, so one rule takes an operand's tangent to
//! the result, or the result's cotangent to an operand. Each partial is written so that its own
//! derivatives neither cancel nor overflow where the true ones do not.

mod binary;
mod special;
mod unary;

use crate::ir::*;

/// `linear` times the partial of `y = prim(args)` along `args[k]`.
pub fn apply(e: &mut Emitter, prim: &Prim, args: &[Var], y: Var, k: usize, linear: Var) -> Var {
    let flat = is_flat(e, prim, args, y, k);
    let scaled = match (prim, args) {
        (Prim::Cast(_) | Prim::NanGuard, _) => linear,
        (Prim::Select, &[condition, ..]) if k == 1 => {
            let absent = e.prim(Prim::Zero, &[]);
            e.select(condition, linear, absent)
        }
        (Prim::Select, &[condition, ..]) => unless(e, condition, linear),
        (Prim::Unary(op), &[x]) => unary::apply(e, *op, x, y, linear),
        (Prim::Binary(op), &[a, b]) => binary::apply(e, *op, [a, b], y, k, linear),
        (Prim::Call(function), _) => special::apply(e, *function, args, y, k, linear),
        _ => unreachable!("no scalar rule for {prim:?}"),
    };
    flat.map_or(scaled, |is_flat| unless(e, is_flat, scaled))
}

/// Where `y = prim(args)` passes nothing along `args[k]` by convention, if it has such a place.
pub fn is_flat(e: &mut Emitter, prim: &Prim, args: &[Var], y: Var, k: usize) -> Option<Var> {
    use Binary::{Call, Eq, Lt, Max, Min, Powi};
    use Family::{Gammainc, Gammaincc};
    use Function2::{Hypot, Pow, Xlogy};
    Some(match (prim, args) {
        (Prim::StopGradient | Prim::Unary(Unary::Floor | Unary::Ceil), _) => e.constant(true),
        // An infinite bound is a constant, though it may have an infinite slope.
        (Prim::Call(of), &[_, x]) if k == 1 && matches!(of.family, Gammainc | Gammaincc) => {
            e.op(x, Eq, f64::INFINITY)
        }
        (Prim::Unary(Unary::Abs), &[x]) => e.op(x, Eq, 0.0),
        (Prim::Binary(op), &[a, b]) => match (op, k) {
            (Max, 0) | (Min, 1) => e.op(a, Lt, b),
            (Max | Min, _) => e.op(b, Lt, a),
            (Powi, _) => e.op(b, Eq, 0_i64),
            (Call(Pow), 0) | (Call(Xlogy), 1) | (Call(Hypot), _) => e.both_zero(a, b),
            (Call(Pow), _) => e.both_zero(a, y),
            _ => return None,
        },
        _ => return None,
    })
}

fn scale(e: &mut Emitter, linear: Var, partial: impl Operand) -> Var {
    let partial = partial.var(e);
    e.prim(Prim::Scale, &[linear, partial])
}

fn unless(e: &mut Emitter, condition: Var, linear: Var) -> Var {
    let absent = e.prim(Prim::Zero, &[]);
    e.select(condition, absent, linear)
}
