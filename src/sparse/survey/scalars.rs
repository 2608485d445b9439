//! Operations on scalars in a survey.

use super::value::{CHOICES, Graph, NONE, Value};
use crate::interp;
use crate::ir::{Binary, Literal, Prim, Unary};

/// Arithmetic on whole floats below this is exact, however it is fused or regrouped.
const EXACT: f64 = (1_u64 << 40) as f64;

/// `is_integer` says whether the first operand is an `i64`.
pub fn apply(prim: &Prim, args: &[&Value], is_integer: bool, graph: &mut dyn Graph) -> Value {
    match (prim, args) {
        (_, [Value::Known(a)]) => compute(prim, &[*a]),
        (_, [Value::Known(a), Value::Known(b)]) => compute(prim, &[*a, *b]),
        (Prim::Binary(op @ (Binary::And | Binary::Or)), [a, b]) => {
            let decisive = *op == Binary::Or;
            match [a.int(), b.int()].contains(&Some(decisive.into())) {
                true => Value::Known(decisive.into()),
                false => Value::ANY,
            }
        }
        (_, [a]) if let Some(choices) = a.choices() => {
            gather(choices.iter().map(|&a| compute(prim, &[a])))
        }
        (_, [a, b]) if let (Some(a), Some(b)) = (a.choices(), b.choices()) => {
            let pairs = a.iter().flat_map(|&a| b.iter().map(move |&b| [a, b]));
            gather(pairs.map(|pair| compute(prim, &pair)))
        }
        (Prim::Binary(op), [a, b]) if is_integer => bound(*op, a.bounds(), b.bounds()),
        _ if !gives_float(prim) => Value::ANY,
        _ => Value::Unknown((args.iter()).fold(NONE, |all, arg| graph.sum(all, arg.node()))),
    }
}

/// Whether an operation gives a float, if it is given one.
fn gives_float(prim: &Prim) -> bool {
    match prim {
        Prim::Cast(to) => to.is_float(),
        Prim::Unary(op) => *op != Unary::IsNegativeZero,
        Prim::Binary(op) => !matches!(op, Binary::Eq | Binary::Ne | Binary::Lt | Binary::Le),
        _ => true,
    }
}

/// A float is known only where every back end must give the same one, since it may become an index.
#[inline]
fn compute(prim: &Prim, args: &[Literal]) -> Value {
    use {Binary::*, Unary::*};
    let Some(result) = interp::scalar(prim, args) else {
        return match prim {
            Prim::NanGuard => Value::ANY,
            _ => Value::Nothing,
        };
    };
    let is_whole = |x: &Literal| x.float().fract() == 0.0 && x.float().abs() < EXACT;
    let is_certain = match prim {
        _ if !result.scalar.is_float() => true,
        Prim::Cast(_) | Prim::Unary(Neg | Abs | Floor | Ceil) | Prim::Binary(Max | Min) => true,
        Prim::Unary(Sqrt) | Prim::Binary(Add | Sub | Mul) => {
            args.iter().all(is_whole) && is_whole(&result)
        }
        _ => false,
    };
    match is_certain {
        true => Value::Known(result),
        false => Value::ANY,
    }
}

/// The join of the outcomes of an operation on each choice of its operands.
fn gather(outcomes: impl Iterator<Item = Value>) -> Value {
    let mut choices = Vec::with_capacity(CHOICES);
    for outcome in outcomes {
        match outcome {
            Value::Known(choice) => choices.push(choice),
            Value::Nothing => {}
            _ => return Value::ANY,
        }
    }
    Value::one_of(choices)
}

/// Interval arithmetic on `i64`s. A result that may wrap may be any.
fn bound(op: Binary, [a, b]: [i64; 2], [c, d]: [i64; 2]) -> Value {
    let corners = |op: fn(i64, i64) -> Option<i64>| {
        let all = [op(a, c)?, op(a, d)?, op(b, c)?, op(b, d)?];
        Some(Value::between(*all.iter().min()?, *all.iter().max()?))
    };
    let bounded = match op {
        Binary::Add => corners(i64::checked_add),
        Binary::Sub => corners(i64::checked_sub),
        Binary::Mul => corners(i64::checked_mul),
        Binary::Max => corners(|x, y| Some(x.max(y))),
        Binary::Min => corners(|x, y| Some(x.min(y))),
        Binary::Div if c > 0 => corners(i64::checked_div),
        Binary::Rem if c > 0 => Some(Value::between(a.clamp(1 - d, 0), b.clamp(0, d - 1))),
        _ => None,
    };
    bounded.unwrap_or(Value::ANY)
}
