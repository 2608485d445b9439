//! The partial derivatives of the special functions. Most are the same call at a higher order.

use super::scale;
use crate::ir::Binary::{Add, Div, Mul, Sub};
use crate::ir::Family::*;
use crate::ir::*;

pub fn apply(e: &mut Emitter, of: Special, args: &[Var], y: Var, k: usize, linear: Var) -> Var {
    let like = |family| Special { family, ..of };
    let partial = match (of.family, k, args) {
        (MulAdd, 2, _) => return linear,
        (MulAdd, ..) => args[1 - k],
        // The power that it is given only saves work.
        (LowerPower, 2, _) => return e.prim(Prim::Zero, &[]),
        (LowerPower, _, &[a, b, _]) => {
            let (pow, lower) = (
                Prim::Binary(Binary::Call(Function2::Pow)),
                e.op(b, Sub, 1.0),
            );
            return super::apply(e, &pow, &[a, lower], y, k, linear);
        }
        (Lbeta, 1, &[a, b]) if of.orders[0] == 0 => e.special(moved(of, 0, 1), &[b, a]),
        (Lbeta, 1, &[a, b]) => {
            let (order, sum) = (f64::from(of.orders[0]), e.op(a, Add, b));
            let polygamma = e.op(order, Binary::Call(Function2::Polygamma), sum);
            e.negate(polygamma)
        }
        (Gammainc, 1, _) => e.special(like(GammaDensity), args),
        (Gammaincc, 1, _) => {
            let density = e.special(like(GammaDensity), args);
            e.negate(density)
        }
        (Betainc, 2, _) => e.special(like(BetaDensity), args),
        (GammaDensity, 1, &[_, x]) => {
            let rise = through_power(e, of, args, y, 0, x);
            e.op(rise, Sub, y)
        }
        (BetaDensity, 2, &[_, _, x]) => {
            let rest = e.op(1.0, Sub, x);
            let rise = through_power(e, of, args, y, 0, x);
            let fall = through_power(e, of, args, y, 1, rest);
            e.op(rise, Sub, fall)
        }
        _ => e.special(moved(of, k, 1), args),
    };
    scale(e, linear, partial)
}

/// The same function, differentiated so many times more by an operand.
fn moved(mut function: Special, operand: usize, by: i16) -> Special {
    function.orders[operand] = function.orders[operand].saturating_add_signed(by);
    function
}

/// The derivative of a density `y` through the base of its factor `base^(shape - 1)`. That is
/// `(shape - 1) y / base`, and by Leibniz's rule one more term if `y` is a derivative by the shape.
fn through_power(
    e: &mut Emitter,
    of: Special,
    args: &[Var],
    y: Var,
    shape: usize,
    base: Var,
) -> Var {
    let exponent = e.op(args[shape], Sub, 1.0);
    let mut product = e.op(exponent, Mul, y);
    if let order @ 1.. = of.orders[shape] {
        let lower = e.special(moved(of, shape, -1), args);
        let term = e.op(lower, Mul, f64::from(order));
        product = e.op(product, Add, term);
    }
    e.op(product, Div, base)
}
