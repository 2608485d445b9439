//! Arithmetic with about 32 digits, for the few results that cancel in `f64`.

use std::f64::consts::{LN_2, PI};
use std::ops::{Add, Div, Mul, Neg, Sub};

/// A number held as a sum, of which `high` is the nearest `f64`.
#[derive(Clone, Copy)]
pub struct Double {
    pub high: f64,
    low: f64,
}

impl Double {
    pub const PI: Self = Self {
        high: PI,
        low: 1.224_646_799_147_353_2e-16,
    };
    const LN_2: Self = Self {
        high: LN_2,
        low: 2.319_046_813_846_299_6e-17,
    };

    fn exact_sum(a: f64, b: f64) -> Self {
        let high = a + b;
        let taken = high - a;
        let low = (a - (high - taken)) + (b - taken);
        Self { high, low }
    }

    /// Of a positive number, by the series of `atanh`.
    pub fn ln(self) -> Self {
        let exponent = self.high.log2().round();
        let power = Self::from(exponent.exp2());
        let ratio = (self - power) / (self + power);
        let (square, mut sum) = (ratio * ratio, Self::from(0.0));
        for k in (0..22).rev() {
            sum = sum * square + Self::from(2.0) / f64::from(2 * k + 1).into();
        }
        sum * ratio + Self::LN_2 * exponent.into()
    }

    pub fn exp(self) -> f64 {
        match self.high.exp() {
            f64::INFINITY => f64::INFINITY,
            power => libm::fma(power, self.low, power),
        }
    }

    /// Of at most a right angle, by Lambert's continued fraction.
    pub fn cot(self) -> Self {
        let (square, mut rest) = (self * self, Self::from(41.0));
        for k in (0..20).rev() {
            rest = Self::from(f64::from(2 * k + 1)) - square / rest;
        }
        rest / self
    }
}

impl From<f64> for Double {
    fn from(high: f64) -> Self {
        Self { high, low: 0.0 }
    }
}

impl Neg for Double {
    type Output = Self;

    fn neg(self) -> Self {
        let (high, low) = (-self.high, -self.low);
        Self { high, low }
    }
}

impl Add for Double {
    type Output = Self;

    fn add(self, other: Self) -> Self {
        let sum = Self::exact_sum(self.high, other.high);
        Self::exact_sum(sum.high, sum.low + (self.low + other.low))
    }
}

impl Sub for Double {
    type Output = Self;

    fn sub(self, other: Self) -> Self {
        self + -other
    }
}

impl Mul for Double {
    type Output = Self;

    fn mul(self, other: Self) -> Self {
        let high = self.high * other.high;
        let lost = libm::fma(self.high, other.high, -high);
        Self::exact_sum(high, lost + (self.high * other.low + self.low * other.high))
    }
}

impl Div for Double {
    type Output = Self;

    fn div(self, other: Self) -> Self {
        let guess = self.high / other.high;
        let rest = self - other * guess.into();
        Self::exact_sum(guess, rest.high / other.high)
    }
}
