//! The derivatives of scalar operations, for both modes.
//!
//! A scalar's partial derivative is its own transpose, so one rule takes an operand's tangent to
//! the result, or the result's cotangent to an operand.

use std::f64::consts::FRAC_2_SQRT_PI;

use crate::ir::Binary::{Add, Div, Eq, Le, Lt, Mul, Sub};
use crate::ir::*;

/// Up to here, `1 - y` loses at most two digits.
const SATURATED: f64 = 0.99;

/// `linear` times the partial of `y = prim(args)` along `args[k]`.
pub fn apply(e: &mut Emitter, prim: &Prim, args: &[Var], y: Var, k: usize, linear: Var) -> Var {
    let mut rule = Rule { e, linear };
    match (prim, args) {
        (Prim::Cast(_) | Prim::Vouch, _) => linear,
        (Prim::Select, &[condition, ..]) if k == 1 => rule.only_if(condition, linear),
        (Prim::Select, &[condition, ..]) => rule.unless(condition, linear),
        (Prim::Unary(op), &[x]) => rule.unary(*op, x, y),
        (Prim::Binary(op), &[a, b]) => rule.binary(*op, [a, b], y, k),
        _ => unreachable!("no scalar rule for {prim:?}"),
    }
}

/// A variable or a number, so that formulas read as formulas.
trait Operand: Copy {
    fn var(self, e: &mut Emitter) -> Var;
}

impl Operand for Var {
    fn var(self, _: &mut Emitter) -> Var {
        self
    }
}

impl Operand for f64 {
    fn var(self, e: &mut Emitter) -> Var {
        e.constant(self)
    }
}

struct Rule<'a> {
    e: &'a mut Emitter,
    linear: Var,
}

impl Rule<'_> {
    fn op(&mut self, a: impl Operand, op: Binary, b: impl Operand) -> Var {
        let (a, b) = (a.var(self.e), b.var(self.e));
        self.e.binary(op, a, b)
    }

    fn call(&mut self, function: Function, x: Var) -> Var {
        self.e.unary(Unary::Call(function), x)
    }

    fn scale(&mut self, partial: impl Operand) -> Var {
        let partial = partial.var(self.e);
        self.e.prim(Prim::Scale, &[self.linear, partial])
    }

    fn only_if(&mut self, condition: Var, linear: Var) -> Var {
        let absent = self.e.prim(Prim::Zero, &[]);
        self.e.select(condition, linear, absent)
    }

    fn unless(&mut self, condition: Var, linear: Var) -> Var {
        let absent = self.e.prim(Prim::Zero, &[]);
        self.e.select(condition, absent, linear)
    }

    /// `a` if the condition holds, else `b`.
    fn choose(&mut self, condition: Var, a: impl Operand, b: impl Operand) -> Var {
        let (a, b) = (a.var(self.e), b.var(self.e));
        self.e.select(condition, a, b)
    }

    fn unary(&mut self, op: Unary, x: Var, y: Var) -> Var {
        match op {
            Unary::Neg => self.scale(-1.0),
            Unary::Abs => {
                let (is_zero, is_negative, is_positive) = (
                    self.op(x, Eq, 0.0),
                    self.op(x, Lt, 0.0),
                    self.op(0.0, Lt, x),
                );
                let otherwise = self.choose(is_positive, 1.0, f64::NAN);
                let sign = self.choose(is_negative, -1.0, otherwise);
                let scaled = self.scale(sign);
                self.unless(is_zero, scaled)
            }
            Unary::Sqrt => {
                let partial = self.op(0.5, Div, y);
                self.scale(partial)
            }
            Unary::Call(function) => {
                let partial = self.slope(function, x, y);
                self.scale(partial)
            }
            _ => unreachable!("{op:?} has no derivative"),
        }
    }

    fn slope(&mut self, function: Function, x: Var, y: Var) -> Var {
        use Function::*;
        match function {
            Exp => y,
            Expm1 => self.call(Exp, x),
            Log => self.op(1.0, Div, x),
            Log1p => {
                let sum = self.op(x, Add, 1.0);
                self.op(1.0, Div, sum)
            }
            Sin => self.call(Cos, x),
            Cos => {
                let sine = self.call(Sin, x);
                self.e.unary(Unary::Neg, sine)
            }
            Tan => self.one_plus_square(y),
            Sinh => self.call(Cosh, x),
            Cosh => self.call(Sinh, x),
            Tanh => {
                let square = self.op(y, Mul, y);
                let near = self.op(1.0, Sub, square);
                self.unless_saturated(square, near, x, 2.0)
            }
            Sigmoid => {
                let rest = self.op(1.0, Sub, y);
                let near = self.op(y, Mul, rest);
                self.unless_saturated(y, near, x, 1.0)
            }
            SigmoidSlope => {
                let half = self.op(x, Mul, -0.5);
                let tanh = self.call(Tanh, half);
                self.op(y, Mul, tanh)
            }
            Softplus => self.call(Sigmoid, x),
            Asin | Acos => {
                let (below, above) = (self.op(1.0, Sub, x), self.op(x, Add, 1.0));
                let product = self.op(below, Mul, above);
                let root = self.e.unary(Unary::Sqrt, product);
                self.op(if function == Asin { 1.0 } else { -1.0 }, Div, root)
            }
            Atan => {
                let sum = self.one_plus_square(x);
                self.op(1.0, Div, sum)
            }
            Erf | Erfc => {
                let opposite = self.e.unary(Unary::Neg, x);
                let exponent = self.op(opposite, Mul, x);
                let bell = self.call(Exp, exponent);
                self.op(
                    bell,
                    Mul,
                    if function == Erf {
                        FRAC_2_SQRT_PI
                    } else {
                        -FRAC_2_SQRT_PI
                    },
                )
            }
            LogNdtr => self.call(LogNdtrSlope, x),
            LogNdtrSlope => {
                let (gap, opposite) = (self.call(LogNdtrGap, x), self.e.unary(Unary::Neg, y));
                self.op(opposite, Mul, gap)
            }
            LogNdtrGap => {
                let slope = self.call(LogNdtrSlope, x);
                let product = self.op(slope, Mul, y);
                self.op(1.0, Sub, product)
            }
            Lgamma => self.op(0.0, Binary::Call(Function2::Polygamma), x),
        }
    }

    fn one_plus_square(&mut self, x: Var) -> Var {
        let square = self.op(x, Mul, x);
        self.op(square, Add, 1.0)
    }

    /// `near`, which needs no call, unless `level` is so close to 1 that it has cancelled. Then
    /// the same slope as `stretch² * SigmoidSlope(stretch * x)`.
    fn unless_saturated(&mut self, level: Var, near: Var, x: Var, stretch: f64) -> Var {
        let saturated = self.op(SATURATED, Le, level);
        self.e.open();
        let stretched = self.op(x, Mul, stretch);
        let slope = self.call(Function::SigmoidSlope, stretched);
        let far = self.op(slope, Mul, stretch * stretch);
        let far = self.e.close(Vec::new(), vec![far]);
        let near = self.e.region(|_| vec![near]);
        self.e.branch(saturated, far, near)[0]
    }

    fn binary(&mut self, op: Binary, args: [Var; 2], y: Var, k: usize) -> Var {
        let ([a, b], this, other) = (args, args[k], args[1 - k]);
        let partial = match (op, k) {
            (Add, _) | (Sub | Binary::Call(Function2::Remainder), 0) => return self.linear,
            (Sub, _) => return self.scale(-1.0),
            (Mul, _) => other,
            (Div, 0) => self.op(1.0, Div, b),
            (Div, _) => {
                let quotient = self.op(y, Div, b);
                self.e.unary(Unary::Neg, quotient)
            }
            (Binary::Max | Binary::Min, _) => {
                let loses = if op == Binary::Max {
                    self.op(this, Lt, other)
                } else {
                    self.op(other, Lt, this)
                };
                let ties = self.op(a, Eq, b);
                let share = self.choose(ties, 0.5, 1.0);
                let scaled = self.scale(share);
                return self.unless(loses, scaled);
            }
            (Binary::Powi, _) => {
                let (zero, one) = (self.e.constant(0_i64), self.e.constant(1_i64));
                // Below the lowest exponent, one of the same parity gives the same power.
                let lowest = self.e.constant(i64::MIN);
                let (is_constant, wraps) = (self.op(b, Eq, zero), self.op(b, Eq, lowest));
                let (below, above) = (self.op(b, Sub, one), self.op(b, Add, one));
                let lower = self.choose(wraps, above, below);
                let (factor, power) = (self.e.cast(Scalar::F64, b), self.op(a, op, lower));
                let partial = self.op(factor, Mul, power);
                let scaled = self.scale(partial);
                return self.unless(is_constant, scaled);
            }
            (Binary::Call(function), _) => {
                let partial = self.partial(function, args, y, k);
                let scaled = self.scale(partial);
                let is_flat = match (function, k) {
                    (Function2::Pow, 0) | (Function2::Xlogy, 1) => self.both_zero(a, b),
                    (Function2::Pow, _) => self.both_zero(a, y),
                    _ => return scaled,
                };
                return self.unless(is_flat, scaled);
            }
            _ => unreachable!("{op:?} has no derivative"),
        };
        self.scale(partial)
    }

    fn partial(&mut self, function: Function2, [a, b]: [Var; 2], y: Var, k: usize) -> Var {
        let call = Binary::Call(function);
        match (function, k) {
            (Function2::Pow, 0) => {
                // Only at 0⁰ is the base replaced, so that mixed derivatives elsewhere are right.
                let corner = self.both_zero(a, b);
                let (base, lower) = (self.choose(corner, 1.0, a), self.op(b, Sub, 1.0));
                let power = self.op(base, call, lower);
                self.op(b, Mul, power)
            }
            (Function2::Pow, _) => {
                // Or the next derivative of 0 to a positive power would meet the logarithm of 0.
                let corner = self.both_zero(a, y);
                let base = self.choose(corner, 1.0, a);
                self.op(y, Binary::Call(Function2::Xlogy), base)
            }
            (Function2::Atan2, _) => {
                // Scaled, so that the squares neither overflow nor vanish.
                let sizes = [a, b].map(|x| self.e.unary(Unary::Abs, x));
                let largest = self.op(sizes[0], Binary::Max, sizes[1]);
                let unit = self.e.prim(Prim::StopGradient, &[largest]);
                let [p, q] = [a, b].map(|x| self.op(x, Div, unit));
                let [pp, qq] = [p, q].map(|x| self.op(x, Mul, x));
                let norm = self.op(pp, Add, qq);
                let top = if k == 0 {
                    q
                } else {
                    self.e.unary(Unary::Neg, p)
                };
                let ratio = self.op(top, Div, norm);
                self.op(ratio, Div, unit)
            }
            (Function2::Remainder, _) => {
                let multiple = self.op(y, Sub, a);
                let quotient = self.op(multiple, Div, b);
                let nudged = self.op(quotient, Add, 0.5);
                self.e.unary(Unary::Floor, nudged)
            }
            (Function2::Xlogy, 0) => self.call(Function::Log, b),
            (Function2::Xlogy, _) => {
                let corner = self.both_zero(a, b);
                let divisor = self.choose(corner, 1.0, b);
                self.op(a, Div, divisor)
            }
            (Function2::Polygamma, _) => {
                let order = self.op(a, Add, 1.0);
                self.op(order, call, b)
            }
        }
    }

    fn both_zero(&mut self, a: Var, b: Var) -> Var {
        let (first, second) = (self.op(a, Eq, 0.0), self.op(b, Eq, 0.0));
        self.op(first, Binary::And, second)
    }
}
