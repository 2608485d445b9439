//! Reference values to about 90 bits, from series in pairs of `f64`s.

use std::f64::consts::{FRAC_2_SQRT_PI, LN_2};
use std::ops::{Add, Div, Mul, Sub};

use cotangent_runtime::math::Function;

#[derive(Clone, Copy)]
struct Long(f64, f64);

const ONE: Long = Long(1.0, 0.0);
const LONG_LN_2: Long = Long(LN_2, 2.319_046_813_846_299_6e-17);

fn long(x: f64) -> Long {
    Long(x, 0.0)
}

fn exact_sum(a: f64, b: f64) -> Long {
    let sum = a + b;
    let from_b = sum - a;
    Long(sum, (a - (sum - from_b)) + (b - from_b))
}

impl Add for Long {
    type Output = Self;
    fn add(self, other: Self) -> Self {
        let Long(high, low) = exact_sum(self.0, other.0);
        exact_sum(high, low + self.1 + other.1)
    }
}

impl Sub for Long {
    type Output = Self;
    fn sub(self, other: Self) -> Self {
        self.add(Long(-other.0, -other.1))
    }
}

impl Mul for Long {
    type Output = Self;
    fn mul(self, other: Self) -> Self {
        let high = self.0 * other.0;
        let low = self.0.mul_add(other.0, -high);
        exact_sum(high, low + self.0 * other.1 + self.1 * other.0)
    }
}

impl Div for Long {
    type Output = Self;
    fn div(self, other: Self) -> Self {
        let guess = self.0 / other.0;
        exact_sum(guess, (self - other * long(guess)).0 / other.0)
    }
}

impl Long {
    fn scaled(self, k: i32) -> Self {
        // In three steps, each of which is a normal number.
        let steps = [k / 3, k / 3, k - k / 3 * 2].map(|k| 2_f64.powi(k));
        let scaled = |x: f64| steps.iter().fold(x, |x, step| x * step);
        Long(scaled(self.0), scaled(self.1))
    }
}

/// `expm1(x) / x` for `|x| < 1`.
fn expm1_ratio(x: Long) -> Long {
    let terms = (2..26).rev();
    terms.fold(ONE, |rest, k| ONE + rest * x / long(k.into()))
}

/// `exp(x)` as a number near 1 and a power of two.
fn exp(x: Long) -> (Long, i32) {
    let k = (x.0 / LN_2).round();
    let r = x - long(k) * LONG_LN_2;
    (ONE + r * expm1_ratio(r), k as i32)
}

/// Away from 1, one step of Newton's method from the library's answer.
fn log(x: Long) -> Long {
    if (x.0 - 1.0).abs() < 1e-3 {
        return (x - ONE) * log1p_ratio(x - ONE);
    }
    let guess = x.0.ln();
    let (inverse, k) = exp(long(-guess));
    long(guess) + (x.scaled(k) * inverse - ONE)
}

/// `log1p(x) / x` for `|x| < 1e-3`.
fn log1p_ratio(x: Long) -> Long {
    let terms = (1..12).rev();
    terms.fold(long(0.0), |rest, k| ONE / long(k.into()) - rest * x)
}

/// The sine of `x` and so many quarter turns, for `|x|` below about `1e9`.
fn sine(x: f64, quarters: i64) -> Long {
    use std::f64::consts::FRAC_PI_2;
    let pieces = [
        FRAC_PI_2,
        6.123_233_995_736_766e-17,
        -1.497_384_904_859_169_8e-33,
    ];
    let k = (x / FRAC_PI_2).round();
    let r = (pieces.iter()).fold(long(x), |r, &piece| r - long(k) * long(piece));
    let quadrant = k as i64 + quarters;
    let odd = (quadrant & 1) as i32;
    let term =
        |rest: Long, n: i32| ONE - rest * r * r / long(((2 * n - odd) * (2 * n + 1 - odd)).into());
    let series = (1..14).rev().fold(ONE, term);
    let sign = long(if quadrant & 2 == 0 { 1.0 } else { -1.0 });
    sign * series * if odd == 1 { ONE } else { r }
}

/// `erf(x) / x`, by a series whose terms are all positive.
fn erf_ratio(x: f64) -> Long {
    const TWO_OVER_ROOT_PI: Long = Long(FRAC_2_SQRT_PI, 1.533_545_961_316_588e-17);
    let square = long(x) * long(x);
    let terms = (1..30 + (4.0 * square.0) as i32).rev();
    let sum = terms.fold(ONE, |rest, n| {
        ONE + rest * square / long(f64::from(n) + 0.5)
    });
    let (bell, k) = exp(long(0.0) - square);
    TWO_OVER_ROOT_PI * bell.scaled(k) * sum
}

/// A finite value as a number and a power of two, so that subnormal results keep their precision.
pub struct Truth(Long, i32);

impl Truth {
    pub fn of(function: Function, x: f64) -> Self {
        let (decay, k) = exp(long(-x.abs().min(800.0)));
        let small = decay.scaled(k);
        // Tiny arguments are scaled up where the function is about proportional to them.
        let times_x = |ratio: Long| (ratio * long(x).scaled(200), -200);
        let (number, power) = match function {
            Function::Exp => exp(long(x.max(-800.0))),
            Function::Expm1 if x.abs() < 0.5 => times_x(expm1_ratio(long(x))),
            Function::Expm1 if x < 0.0 => (small - ONE, 0),
            Function::Expm1 => ((ONE - small) / decay, -k),
            Function::Tanh if x.abs() < 0.25 => {
                let ratio = expm1_ratio(long(2.0 * x));
                times_x(ratio / (ONE + ratio * long(x)))
            }
            Function::Tanh => (
                long(x.signum()) * (ONE - small * small) / (ONE + small * small),
                0,
            ),
            Function::Sigmoid if x < 0.0 => (decay / (ONE + small), k),
            Function::Sigmoid => (ONE / (ONE + small), 0),
            Function::SigmoidSlope => (decay / (ONE + small) / (ONE + small), k),
            Function::Softplus if x < -7.0 => (decay * log1p_ratio(small), k),
            Function::Softplus => (long(x.max(0.0)) + log(ONE + small), 0),
            Function::Log => (log(long(x)), 0),
            Function::Log1p if x.abs() < 1e-3 => times_x(log1p_ratio(long(x))),
            Function::Log1p => (log(ONE + long(x)), 0),
            Function::Sin | Function::Cos if x.abs() > 1e9 => (long(function.eval(x)), 0),
            Function::Sin => (sine(x, 0), 0),
            Function::Cos => (sine(x, 1), 0),
            Function::Erf if x.abs() > 7.0 => (long(x.signum()), 0),
            Function::Erf => times_x(erf_ratio(x)),
            _ => unreachable!("{function:?} has no series here"),
        };
        Self(number, power)
    }

    /// Of a finite base that is not 0. The sign is that of `like`.
    pub fn power(x: f64, y: f64, like: f64) -> Self {
        let (number, power) = exp(long(y) * log(long(x.abs())));
        Self(number * long(like.signum()), power)
    }

    pub fn rounded(value: f64) -> Self {
        Self(long(value), 0)
    }

    /// An answer's error, in units in the last place.
    pub fn ulps(&self, answer: f64) -> f64 {
        let &Self(truth, k) = self;
        let exponent = (truth.0.abs().to_bits() >> 52) as i32 - 1023;
        let last_place = (exponent - 52).max(-1074 - k);
        (long(answer).scaled(-k) - truth)
            .scaled(-last_place)
            .0
            .abs()
    }
}
