//! Rounding, remainders, signs and classes of numbers, each with the value that Rust gives.

use crate::builder::scalar::{whole, wide};
use crate::builder::{Builder, Domain, Term};
use crate::error::Result;
use crate::ir::Binary::{Add, And, Div, Eq, Le, Lt, Mul, Ne, Or, Sub};
use crate::ir::{Binary, Emitter, Function2, Literal, Scalar, Unary, Var};

/// Adding a whole half would round the number just below it up to 1.
const NEARLY_HALF: f64 = 0.5_f64.next_down();

/// Rounds towards zero, after moving away from it by `nudge`.
fn towards_zero(e: &mut Emitter, x: Var, nudge: f64) -> Var {
    let (up, down) = (e.op(x, Add, nudge), e.op(x, Sub, nudge));
    let (floor, ceiling) = (e.unary(Unary::Floor, up), e.unary(Unary::Ceil, down));
    let is_negative = is_sign_negative(e, x);
    e.select(is_negative, ceiling, floor)
}

/// The sign of a NaN is not kept by arithmetic, and counts as positive.
fn is_sign_negative(e: &mut Emitter, x: Var) -> Var {
    let (is_below, is_zero) = (e.op(x, Lt, 0.0), e.unary(Unary::IsNegativeZero, x));
    e.binary(Or, is_below, is_zero)
}

/// Rust's `%`, and whether that is negative.
fn remainder(e: &mut Emitter, x: Var, y: Var, own: Scalar) -> (Var, Var) {
    let op = match own.is_float() {
        true => Binary::Call(Function2::Remainder),
        false => Binary::Rem,
    };
    let (rest, zero) = (e.binary(op, x, y), e.constant(Literal::zero(wide(own))));
    (rest, e.binary(Lt, rest, zero))
}

impl Builder {
    /// Halves go away from zero.
    pub fn round(&self, x: &Term) -> Result<Term> {
        self.each(Domain::Floats, [x], |e, [x], _| {
            towards_zero(e, x, NEARLY_HALF)
        })
    }

    pub fn round_ties_even(&self, x: &Term) -> Result<Term> {
        self.each(Domain::Floats, [x], |e, [x], _| {
            let (nearest, half) = (towards_zero(e, x, NEARLY_HALF), e.op(x, Mul, 0.5));
            let (distance, pairs) = (e.op(nearest, Sub, x), towards_zero(e, half, NEARLY_HALF));
            let (is_tie, even) = (e.magnitude_is(distance, Eq, 0.5), e.op(pairs, Mul, 2.0));
            e.select(is_tie, even, nearest)
        })
    }

    pub fn trunc(&self, x: &Term) -> Result<Term> {
        self.each(Domain::Floats, [x], |e, [x], _| towards_zero(e, x, 0.0))
    }

    pub fn fract(&self, x: &Term) -> Result<Term> {
        self.each(Domain::Floats, [x], |e, [x], _| {
            let whole = towards_zero(e, x, 0.0);
            e.op(x, Sub, whole)
        })
    }

    pub fn rem_euclid(&self, x: &Term, y: &Term) -> Result<Term> {
        self.each(Domain::Numbers, [x, y], |e, [x, y], own| {
            let ((rest, is_negative), period) = (remainder(e, x, y, own), e.unary(Unary::Abs, y));
            let raised = e.op(rest, Add, period);
            e.select(is_negative, raised, rest)
        })
    }

    pub fn div_euclid(&self, x: &Term, y: &Term) -> Result<Term> {
        self.each(Domain::Numbers, [x, y], |e, [x, y], own| {
            let mut quotient = e.op(x, Div, y);
            if own.is_float() {
                let rounded = e.cast(own, quotient);
                let widened = e.cast(Scalar::F64, rounded);
                quotient = towards_zero(e, widened, 0.0);
            }
            let [zero, one] = [0, 1].map(|n| e.constant(whole(wide(own), n)));
            let (below, above) = (e.op(quotient, Sub, one), e.op(quotient, Add, one));
            let (is_positive, (_, is_short)) = (e.op(zero, Lt, y), remainder(e, x, y, own));
            let moved = e.select(is_positive, below, above);
            e.select(is_short, moved, quotient)
        })
    }

    /// On a bound, `x` keeps the derivative. Unless `low <= high`, a float is NaN and an integer
    /// `high`.
    pub fn clamp(&self, x: &Term, low: &Term, high: &Term) -> Result<Term> {
        self.each(Domain::Numbers, [x, low, high], |e, [x, low, high], own| {
            let is_below = e.op(x, Lt, low);
            let raised = e.select(is_below, low, x);
            let is_above = e.op(high, Lt, raised);
            let clamped = e.select(is_above, high, raised);
            if !own.is_float() {
                return clamped;
            }
            let is_ordered = e.op(low, Le, high);
            let factor = e.choose(is_ordered, 1.0, f64::NAN);
            e.op(clamped, Mul, factor)
        })
    }

    pub fn copysign(&self, x: &Term, sign: &Term) -> Result<Term> {
        self.each(Domain::Floats, [x, sign], |e, [x, sign], _| {
            let [own, wanted] = [x, sign].map(|x| is_sign_negative(e, x));
            let (differs, opposite) = (e.binary(Ne, own, wanted), e.negate(x));
            e.select(differs, opposite, x)
        })
    }

    /// Unlike `sign`, this is 1 or -1 at a float's zeros.
    pub fn signum(&self, x: &Term) -> Result<Term> {
        self.each(Domain::Floats, [x], |e, [x], _| {
            let (is_negative, is_nan) = (is_sign_negative(e, x), e.op(x, Ne, x));
            let sign = e.choose(is_negative, -1.0, 1.0);
            e.choose(is_nan, f64::NAN, sign)
        })
    }

    fn classify(&self, x: &Term, test: fn(&mut Emitter, Var, Scalar) -> Var) -> Result<Term> {
        let own = self.scalar_of("mismatched operand", Domain::Floats, x)?;
        self.each_of(own, Scalar::Bool, [x], |e, [x], own| test(e, x, own))
    }

    pub fn is_finite(&self, x: &Term) -> Result<Term> {
        self.classify(x, |e, x, _| e.magnitude_is(x, Lt, f64::INFINITY))
    }

    pub fn is_infinite(&self, x: &Term) -> Result<Term> {
        self.classify(x, |e, x, _| e.magnitude_is(x, Eq, f64::INFINITY))
    }

    pub fn is_normal(&self, x: &Term) -> Result<Term> {
        self.classify(x, |e, x, own| {
            let smallest = match own {
                Scalar::F32 => f32::MIN_POSITIVE.into(),
                _ => f64::MIN_POSITIVE,
            };
            let size = e.unary(Unary::Abs, x);
            let (above, below) = (e.op(smallest, Le, size), e.op(size, Lt, f64::INFINITY));
            e.binary(And, above, below)
        })
    }

    pub fn is_sign_negative(&self, x: &Term) -> Result<Term> {
        self.classify(x, |e, x, _| is_sign_negative(e, x))
    }

    pub fn is_sign_positive(&self, x: &Term) -> Result<Term> {
        self.classify(x, |e, x, _| {
            let is_negative = is_sign_negative(e, x);
            e.unary(Unary::Not, is_negative)
        })
    }
}
