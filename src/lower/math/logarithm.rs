//! The logarithm and its kin.
//!
//! `log(x) = k ln 2 + log(m)`, with `m` near 1. With tables, an entry brings `m` nearer still.

use std::f64::consts::FRAC_1_SQRT_2;

use super::constants::*;
use super::exponential::decay;
use super::number::{Number, ROUNDER};
use crate::lir::Pure;

const TWO_TO_52: f64 = (1u64 << 52) as f64;
const ONE_BITS: i64 = 1_f64.to_bits() as i64;

/// A logarithm as a sum, of which the first term is exact and the last is small.
#[derive(Clone, Copy)]
struct Terms<'a> {
    head: Number<'a>,
    linear: Number<'a>,
    rest: Number<'a>,
}

impl<'a> Terms<'a> {
    fn of(x: Number<'a>) -> Self {
        let [k, m] = split(x);
        if !x.target().has_tables {
            return Self::by_series(k, m - 1.0);
        }
        let r = m.mul_add(entry(m, &LOG_INVERSES), -1.0);
        Self {
            head: k.mul_add(LN_2[0], entry(m, &LOG_TABLE)),
            linear: r,
            rest: (r * r).mul_add(r.polynomial(&LOG_SHORT), k * LN_2[1]),
        }
    }

    /// Of `2^k (1 + f)`. Since `2 s = f - (1 - s) f^2 / 2`, the rounding of the quotient `s` need
    /// touch only terms of the third order.
    fn by_series(k: Number<'a>, f: Number<'a>) -> Self {
        let ([s, higher], half_square) = (series(f), f * 0.5 * f);
        Self {
            head: k * LN_2[0],
            linear: f,
            rest: s.mul_add(half_square + higher, k * LN_2[1]) - half_square,
        }
    }

    fn sum(self) -> Number<'a> {
        self.head + (self.linear + self.rest)
    }
}

/// `[s, higher]` with `log(1 + f) = 2 atanh(s) = s (2 + higher)`.
fn series(f: Number) -> [Number; 2] {
    let s = f / (f + 2.0);
    let square = s * s;
    [s, square * square.polynomial(&LOG)]
}

/// The entry for the multiple of 1/20 that is nearest to `m`.
fn entry<'a>(m: Number<'a>, table: &'static [u64; 16]) -> Number<'a> {
    m.mul_add(20.0, ROUNDER).look_up(table)
}

/// `[k, m]` with `x = 2^k m`, and `m` from 0.7 to 1.5. Where the logarithm is infinite, `k` is that
/// infinity and `m` is finite. Where it is NaN, one of the two is.
fn split(x: Number) -> [Number; 2] {
    if x.target().has_tables {
        let m = x.unary(Pure::Mantissa);
        return [x.unary(Pure::Exponent) - m.unary(Pure::Exponent), m];
    }
    const LEAST: i64 = FRAC_1_SQRT_2.to_bits() as i64;
    let is_tiny = x.less(f64::MIN_POSITIVE);
    let bits = (x * is_tiny.select(TWO_TO_52, 1.0)).bits() + (ONE_BITS - LEAST);
    let field = bits.shift_right(52).float() | TWO_TO_52;
    let k = field - is_tiny.select(TWO_TO_52 + 1075.0, TWO_TO_52 + 1023.0);
    let k = x.less(f64::INFINITY).select(k, x);
    // A mask of all ones is itself a NaN.
    let k = x.equals(0.0).select(f64::NEG_INFINITY, k) | x.less(0.0).float();
    [k, ((bits & ((1_i64 << 52) - 1)) + LEAST).float()]
}

pub fn log(x: Number) -> Number {
    Terms::of(x).sum()
}

/// The logarithm, and what it lacks to within about `2^-61`. That is NaN unless the first is finite.
pub fn precise_log(x: Number) -> [Number; 2] {
    let (terms, [k, m]) = (Terms::of(x), split(x));
    let (linear, rest) = if x.target().has_tables {
        let inverse = entry(m, &LOG_INVERSES);
        let product = m * inverse;
        (
            product - 1.0,
            terms.rest - product.minus_product(m, inverse),
        )
    } else {
        let f = terms.linear;
        let [s, higher] = series(f);
        // What rounding added to `s`, times the logarithm's slope in it, is `excess / (1 + s)`.
        let excess = s.cancelling(f, (s + s) - f);
        let low = excess.mul_add(s - s * s - 1.0, k * LN_2[1]);
        (s + s, s.mul_add(higher, low))
    };
    let log = terms.sum();
    [log, ((terms.head - log) + linear) + rest]
}

pub fn log1p(x: Number) -> Number {
    // Further out, what the sum loses does not count.
    let near = x.at_most(TWO_TO_52);
    let sum = near + 1.0;
    // Negating the exponent and the mantissa together gives `1 / sum` well enough, and exactly at 1.
    let inverse = (sum.bits().constant(2 * ONE_BITS) - sum.bits()).float();
    let mut terms = Terms::of(x + 1.0);
    terms.rest = (near - (sum - 1.0)).mul_add(inverse, terms.rest);
    terms.sum() | (x & -0.0)
}

pub fn softplus(x: Number) -> Number {
    let small = decay(x);
    let log = if x.target().has_tables {
        let index = small.mul_add(15.0, ROUNDER);
        let inverse = index.look_up(&LOG1P_INVERSES);
        let r = small.mul_add(inverse, inverse - 1.0);
        index.look_up(&LOG1P_TABLE) + (r * r).mul_add(r.polynomial(&LOG_SHORT), r)
    } else {
        let is_high = small.greater(0.5);
        let f = is_high.select(small.mul_add(0.5, -0.5), small);
        Terms::by_series(is_high.float() & 1.0, f).sum()
    };
    x.at_least(0.0) + log
}

pub fn xlogy<'a>(x: Number<'a>, y: Number<'a>) -> Number<'a> {
    (x.equals(0.0) & y.equals(y)).select(0.0, x * log(y))
}
