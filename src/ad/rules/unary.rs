//! The derivatives of the functions of one number.

use std::f64::consts::{FRAC_2_SQRT_PI, LN_2, LOG2_E, LOG10_E, TAU};

use super::scale;
use crate::ir::Binary::{Add, Div, Le, Lt, Mul, Sub};
use crate::ir::*;

/// Up to here, `1 - y` loses at most two digits.
const NEARLY_ONE: f64 = 0.99;

pub fn apply(e: &mut Emitter, op: Unary, x: Var, y: Var, linear: Var) -> Var {
    let partial = match op {
        Unary::Neg => e.constant(-1.0),
        Unary::Abs => {
            let (is_negative, is_positive) = (e.op(x, Lt, 0.0), e.op(0.0, Lt, x));
            let otherwise = e.choose(is_positive, 1.0, f64::NAN);
            e.choose(is_negative, -1.0, otherwise)
        }
        Unary::Sqrt => e.op(0.5, Div, y),
        Unary::Call(function) => slope(e, function, x, y),
        _ => unreachable!("{op:?} has no derivative"),
    };
    scale(e, linear, partial)
}

fn slope(e: &mut Emitter, function: Function, x: Var, y: Var) -> Var {
    use Function::*;
    match function {
        Exp => y,
        Exp2 => e.op(y, Mul, LN_2),
        Expm1 => e.call(Exp, x),
        Log => e.op(1.0, Div, x),
        Log2 => e.op(LOG2_E, Div, x),
        Log10 => e.op(LOG10_E, Div, x),
        Log1p => {
            let sum = e.op(x, Add, 1.0);
            e.op(1.0, Div, sum)
        }
        Cbrt => {
            let square = e.op(y, Mul, y);
            e.op(1.0 / 3.0, Div, square)
        }
        Sin => e.call(Cos, x),
        Cos => {
            let sine = e.call(Sin, x);
            e.negate(sine)
        }
        Tan => one_plus_square(e, y),
        Sinh => e.call(Cosh, x),
        Cosh => e.call(Sinh, x),
        Tanh => {
            let square = e.op(y, Mul, y);
            let near = e.op(1.0, Sub, square);
            unless_cancelled(e, square, near, x, 2.0)
        }
        // The derivative of `y (1 - y)` would cancel near 0.
        Sigmoid if e.is_inside_derivative => e.call(SigmoidSlope, x),
        Sigmoid => {
            let rest = e.op(1.0, Sub, y);
            let near = e.op(y, Mul, rest);
            unless_cancelled(e, y, near, x, 1.0)
        }
        SigmoidSlope => {
            let half = e.op(x, Mul, -0.5);
            let tanh = e.call(Tanh, half);
            e.op(y, Mul, tanh)
        }
        Softplus => e.call(Sigmoid, x),
        Asin | Acos => {
            let rest = between_poles(e, x, -1.0, 1.0);
            let root = e.unary(Unary::Sqrt, rest);
            e.op(if function == Asin { 1.0 } else { -1.0 }, Div, root)
        }
        Atanh | Logit => {
            let rest = between_poles(e, x, if function == Atanh { -1.0 } else { 0.0 }, 1.0);
            e.op(1.0, Div, rest)
        }
        Atan | Asinh => {
            // Far out it is written in `1 / x`, whose square cannot overflow.
            let is_near = e.magnitude_is(x, Le, 1.0);
            let divisor = e.choose(is_near, 1.0, x);
            let inverse = e.op(1.0, Div, divisor);
            let small = e.choose(is_near, x, inverse);
            let sum = one_plus_square(e, small);
            let (above, below) = match function {
                Atan => (e.op(inverse, Mul, inverse), sum),
                _ => (e.unary(Unary::Abs, inverse), e.unary(Unary::Sqrt, sum)),
            };
            e.op(above, Div, below)
        }
        Acosh => {
            let [first, second] = [Sub, Add].map(|op| {
                let shifted = e.op(x, op, 1.0);
                let root = e.unary(Unary::Sqrt, shifted);
                e.op(1.0, Div, root)
            });
            e.op(first, Mul, second)
        }
        Erf => bell(e, FRAC_2_SQRT_PI, -1.0, x),
        Erfc => bell(e, -FRAC_2_SQRT_PI, -1.0, x),
        Ndtr => bell(e, TAU.sqrt().recip(), -0.5, x),
        Ndtri => bell(e, TAU.sqrt(), 0.5, y),
        LogNdtr => e.call(LogNdtrSlope, x),
        LogNdtrSlope => {
            let (family, orders) = (Family::LogNdtr, [2, 0]);
            e.special(Special { family, orders }, &[x])
        }
        Lgamma => e.op(0.0, Binary::Call(Function2::Polygamma), x),
        UnknownSlope => y,
    }
}

fn one_plus_square(e: &mut Emitter, x: Var) -> Var {
    let square = e.op(x, Mul, x);
    e.op(square, Add, 1.0)
}

/// `height * exp(rate * x²)`.
fn bell(e: &mut Emitter, height: f64, rate: f64, x: Var) -> Var {
    let scaled = e.op(x, Mul, rate);
    let exponent = e.op(scaled, Mul, x);
    let power = e.call(Function::Exp, exponent);
    e.op(power, Mul, height)
}

/// `(high - x) (x - low)`. The derivative of that form cancels midway, and the other at the ends.
fn between_poles(e: &mut Emitter, x: Var, low: f64, high: f64) -> Var {
    let (below, above) = (e.op(high, Sub, x), e.op(x, Sub, low));
    let product = e.op(below, Mul, above);
    if !e.is_inside_derivative {
        return product;
    }
    let radius = (high - low) / 2.0;
    let offset = e.op(x, Sub, low + radius);
    let square = e.op(offset, Mul, offset);
    let difference = e.op(radius * radius, Sub, square);
    let is_midway = e.magnitude_is(offset, Lt, radius / 2.0);
    e.select(is_midway, difference, product)
}

/// `near`, which needs no call, unless `level` is so close to 1 that it has cancelled. Then the
/// same slope as `stretch² * SigmoidSlope(stretch * x)`.
fn unless_cancelled(e: &mut Emitter, level: Var, near: Var, x: Var, stretch: f64) -> Var {
    let has_cancelled = e.op(NEARLY_ONE, Le, level);
    let far = |e: &mut Emitter| {
        let stretched = e.op(x, Mul, stretch);
        let slope = e.call(Function::SigmoidSlope, stretched);
        e.op(slope, Mul, stretch * stretch)
    };
    e.either(has_cancelled, far, |_| near)
}
