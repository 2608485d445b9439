//! The partial derivatives of the operations on two numbers.

use super::scale;
use crate::analysis::inlined::SIMPLE_EXPONENTS;
use crate::ir::Binary::{Add, Call, Div, Eq, Mul, Sub};
use crate::ir::*;

pub fn apply(e: &mut Emitter, op: Binary, args: [Var; 2], y: Var, k: usize, linear: Var) -> Var {
    let ([a, b], other) = (args, args[1 - k]);
    let partial = match (op, k) {
        (Add, _) | (Sub | Call(Function2::Remainder), 0) => return linear,
        (Sub, _) => e.constant(-1.0),
        (Mul, _) => other,
        (Div, 0) => e.op(1.0, Div, b),
        (Div, _) => {
            let quotient = e.op(y, Div, b);
            e.negate(quotient)
        }
        (Binary::Max | Binary::Min, _) => {
            let ties = e.op(a, Eq, b);
            e.choose(ties, 0.5, 1.0)
        }
        (Binary::Powi, _) => {
            // Below the lowest exponent, one of the same parity gives the same power.
            let wraps = e.op(b, Eq, i64::MIN);
            let (below, above) = (e.op(b, Sub, 1_i64), e.op(b, Add, 1_i64));
            let lower = e.choose(wraps, above, below);
            let (factor, power) = (e.cast(Scalar::F64, b), e.op(a, op, lower));
            e.op(factor, Mul, power)
        }
        (Call(function), _) => partial(e, function, args, y, k),
        _ => unreachable!("{op:?} has no derivative"),
    };
    scale(e, linear, partial)
}

fn has_simple_slope(e: &Emitter, exponent: Var) -> bool {
    (e.vars.float(exponent)).is_some_and(|y| SIMPLE_EXPONENTS.contains(&(y - 1.0)))
}

fn partial(e: &mut Emitter, function: Function2, [a, b]: [Var; 2], y: Var, k: usize) -> Var {
    use Function2::*;
    match (function, k) {
        // The last derivative shares the value's logarithm and exponential.
        (Pow, 0) if !e.is_inside_derivative && !has_simple_slope(e, b) => {
            let power = e.special(Family::LowerPower, &[a, b, y]);
            e.op(b, Mul, power)
        }
        (Pow, 1) if !e.is_inside_derivative => {
            let log = e.call(Function::Log, a);
            let (product, vanishes) = (e.op(y, Mul, log), e.op(y, Eq, 0.0));
            e.choose(vanishes, 0.0, product)
        }
        (Pow, 0) => {
            // Only at 0⁰ is the base replaced, so that mixed derivatives elsewhere are right.
            let corner = e.both_zero(a, b);
            let (base, lower) = (e.choose(corner, 1.0, a), e.op(b, Sub, 1.0));
            let power = e.op(base, Call(Pow), lower);
            e.op(b, Mul, power)
        }
        (Pow, _) => {
            // Or the next derivative of 0 to a positive power would meet the logarithm of 0.
            let corner = e.both_zero(a, y);
            let base = e.choose(corner, 1.0, a);
            e.op(y, Call(Xlogy), base)
        }
        (Atan2, _) => {
            // Scaled, so that the squares neither overflow nor vanish.
            let sizes = [a, b].map(|x| e.unary(Unary::Abs, x));
            let largest = e.op(sizes[0], Binary::Max, sizes[1]);
            let unit = e.detach(largest);
            let [p, q] = [a, b].map(|x| e.op(x, Div, unit));
            let [pp, qq] = [p, q].map(|x| e.op(x, Mul, x));
            let norm = e.op(pp, Add, qq);
            let top = if k == 0 { q } else { e.negate(p) };
            let ratio = e.op(top, Div, norm);
            e.op(ratio, Div, unit)
        }
        (Hypot, 0) => e.op(a, Call(Cosine), b),
        (Hypot, _) => e.op(b, Call(Cosine), a),
        (Cosine, _) => {
            let (sine, length) = (e.op(b, Call(Cosine), a), e.op(a, Call(Hypot), b));
            let factor = if k == 0 { sine } else { e.negate(y) };
            let turn = e.op(sine, Div, length);
            e.op(turn, Mul, factor)
        }
        (Remainder, _) => {
            let multiple = e.op(y, Sub, a);
            let quotient = e.op(multiple, Div, b);
            let nudged = e.op(quotient, Add, 0.5);
            e.unary(Unary::Floor, nudged)
        }
        (Xlogy, 0) => e.call(Function::Log, b),
        (Xlogy, _) => {
            let corner = e.both_zero(a, b);
            let divisor = e.choose(corner, 1.0, b);
            e.op(a, Div, divisor)
        }
        (Polygamma, _) => {
            let order = e.op(a, Add, 1.0);
            e.op(order, Call(Polygamma), b)
        }
    }
}
