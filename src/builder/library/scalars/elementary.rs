//! Functions that are short formulas in the core ones, written so that nothing cancels.

use std::f64::consts::LN_2;

use crate::builder::Domain::Floats;
use crate::builder::{BinaryOp, Builder, Term, UnaryOp};
use crate::error::Result;
use crate::ir::Binary::{Add, And, Div, Eq, Lt, Mul, Sub};
use crate::ir::{Binary, Family, Function, Function2, Scalar};

impl Builder {
    pub fn recip(&self, x: &Term) -> Result<Term> {
        self.each(Floats, [x], |e, [x], _| e.op(1.0, Div, x))
    }

    pub fn hypot(&self, x: &Term, y: &Term) -> Result<Term> {
        self.each(Floats, [x, y], |e, [x, y], _| {
            e.op(x, Binary::Call(Function2::Hypot), y)
        })
    }

    /// `x * factor + addend`, rounded once.
    pub fn mul_add(&self, x: &Term, factor: &Term, addend: &Term) -> Result<Term> {
        self.each(Floats, [x, factor, addend], |e, operands, _| {
            e.special(Family::MulAdd, &operands)
        })
    }

    pub fn midpoint(&self, a: &Term, b: &Term) -> Result<Term> {
        self.each(Floats, [a, b], |e, [a, b], _| {
            let sum = e.op(a, Add, b);
            let [mean, half, other_half] = [sum, a, b].map(|x| e.op(x, Mul, 0.5));
            let halves = e.op(half, Add, other_half);
            let fits = e.magnitude_is(sum, Lt, f64::INFINITY);
            e.select(fits, mean, halves)
        })
    }

    pub fn to_degrees(&self, x: &Term) -> Result<Term> {
        self.convert(x, 1_f64.to_degrees(), 1_f32.to_degrees())
    }

    pub fn to_radians(&self, x: &Term) -> Result<Term> {
        self.convert(x, 1_f64.to_radians(), 1_f32.to_radians())
    }

    /// Multiplies by the factor of the operand's type.
    fn convert(&self, x: &Term, wide: f64, narrow: f32) -> Result<Term> {
        self.each(Floats, [x], |e, [x], own| match own {
            Scalar::F32 => e.op(x, Mul, f64::from(narrow)),
            _ => e.op(x, Mul, wide),
        })
    }

    pub fn log(&self, x: &Term, base: &Term) -> Result<Term> {
        let [above, below] = [x, base].map(|x| self.unary(UnaryOp::Call(Function::Log), x));
        self.binary(BinaryOp::Div, &above?, &below?)
    }

    pub fn logit(&self, p: &Term) -> Result<Term> {
        self.unary(UnaryOp::Call(Function::Logit), p)
    }

    pub fn log_sigmoid(&self, x: &Term) -> Result<Term> {
        self.each(Floats, [x], |e, [x], own| {
            let opposite = e.negate(x);
            let loss = UnaryOp::Call(Function::Softplus).emit(e, opposite, own);
            e.negate(loss)
        })
    }

    /// `log(1 - exp(x))`.
    pub fn log1mexp(&self, x: &Term) -> Result<Term> {
        self.reserve_depth(x.ty.rank() + 1)?;
        self.each(Floats, [x], |e, [x], own| {
            let is_far = e.op(x, Lt, -LN_2);
            e.either(
                is_far,
                |e| {
                    let small = UnaryOp::Call(Function::Exp).emit(e, x, own);
                    let opposite = e.negate(small);
                    e.call(Function::Log1p, opposite)
                },
                |e| {
                    // A negation would give the slope at 0 the wrong sign.
                    let change = e.call(Function::Expm1, x);
                    let rest = e.op(0.0, Sub, change);
                    e.call(Function::Log, rest)
                },
            )
        })
    }

    /// At infinities, as `logsumexp` of the two.
    pub fn logaddexp(&self, a: &Term, b: &Term) -> Result<Term> {
        self.each(Floats, [a, b], |e, [a, b], own| {
            let is_rising = e.op(a, Lt, b);
            let (low, high) = (e.select(is_rising, a, b), e.select(is_rising, b, a));
            let (difference, is_tie) = (e.op(low, Sub, high), e.op(a, Eq, b));
            let is_infinite = e.magnitude_is(a, Eq, f64::INFINITY);
            let is_undefined = e.binary(And, is_tie, is_infinite);
            let gap = e.choose(is_undefined, f64::NEG_INFINITY, difference);
            let rest = UnaryOp::Call(Function::Softplus).emit(e, gap, own);
            let sum = e.op(high, Add, rest);
            let is_nothing = e.op(sum, Eq, f64::NEG_INFINITY);
            e.choose(is_nothing, f64::NEG_INFINITY, sum)
        })
    }
}
