//! The exponential, and the quotients that are made from it.
//!
//! `exp(x) = 2^k exp(r)`. With tables `k` is a multiple of 1/16, and otherwise whole.

use std::f64::consts::LOG2_E;

use super::constants::*;
use super::number::{Number, ROUNDER};
use crate::lir::Pure;

/// The exponential is 0 below this, and infinite above the next.
const LOWEST: f64 = -760.0;
const HIGHEST: f64 = 710.0;
/// From here down, the exponential is nothing beside 1.
const NEGLIGIBLE: f64 = -40.0;
const EXPONENT_BIAS: f64 = 1023.0;

/// A number as `k ln 2 + exact + low`, where `low` also makes up for the short entry of the table.
pub struct Reduced<'a> {
    /// The low bits choose the table's entry, or without tables are the exponent of `power`.
    index: Number<'a>,
    k: Number<'a>,
    /// What `power` adds to `k`, so that it stays a normal number.
    shift: f64,
    exact: Number<'a>,
    low: Number<'a>,
}

/// The `index` and the `k` of [`Reduced`].
fn nearest(x: Number, shift: f64) -> [Number; 2] {
    let rounder = match x.target().has_tables {
        true => ROUNDER / 16.0,
        false => ROUNDER + EXPONENT_BIAS + shift,
    };
    let index = x.mul_add(LOG2_E, rounder);
    [index, index - rounder]
}

/// `(exp(r) - 1 - r) / r^2`, well enough for a sum with 1.
fn curve(r: Number) -> Number {
    r.polynomial(if r.target().has_tables {
        &EXP_SHORT
    } else {
        &EXP
    })
}

impl<'a> Reduced<'a> {
    fn of(x: Number<'a>, shift: f64) -> Self {
        Self::with(x, shift, |k| k.mul_add(-LN_2[0], x))
    }

    /// Of `y * (high + low)`, with all of that product's bits.
    pub fn product(y: Number<'a>, [high, low]: [Number<'a>; 2]) -> Self {
        let mut reduced = Self::with(y * high, 0.0, |k| y.cancelling(high, k * -LN_2[0]));
        reduced.low = y.mul_add(low, reduced.low);
        reduced
    }

    fn with(x: Number<'a>, shift: f64, exact: impl FnOnce(Number<'a>) -> Number<'a>) -> Self {
        let [index, k] = nearest(x, shift);
        let low = match x.target().has_tables {
            true => k.mul_add(-LN_2[1], index.look_up(&EXP_SHIFTS)),
            false => k * -LN_2[1],
        };
        Self {
            index,
            k,
            shift,
            exact: exact(k),
            low,
        }
    }

    /// About `2^(k + shift)`, in at most 26 bits.
    fn power(&self) -> Number<'a> {
        if !self.k.target().has_tables {
            return self.index.bits().shift_left(52).float();
        }
        let k = match self.shift {
            0.0 => self.k,
            shift => self.k + shift,
        };
        self.index.look_up(&EXP_HEADS).binary(Pure::Scale, k)
    }

    /// The exponential is `power * (1 + exact + rest)`, well enough to subtract 1 from it.
    fn rest(&self) -> Number<'a> {
        let r = self.exact + self.low;
        let curve = match r.target().has_tables {
            true => r.polynomial(&EXPM1_SHORT),
            false => curve(r),
        };
        (r * r).mul_add(curve, self.low)
    }

    /// The exponential, within little over half an ULP.
    pub fn value(&self) -> Number<'a> {
        if self.k.target().has_tables {
            let (r, head) = (self.exact + self.low, self.index.look_up(&EXP_HEADS));
            let growth = (r * r).mul_add(curve(r), r);
            return head.mul_add(growth, head).binary(Pure::Scale, self.k);
        }
        let power = self.power();
        let shifted = power.mul_add(self.exact + self.rest(), power);
        match self.shift {
            0.0 => shifted,
            shift => shifted * (-shift).exp2(),
        }
    }
}

pub fn exp(x: Number) -> Number {
    exp_of_bounded(x.at_least(LOWEST).at_most(HIGHEST))
}

/// Of a number from [`LOWEST`] to [`HIGHEST`].
pub fn exp_of_bounded(x: Number) -> Number {
    let [index, k] = nearest(x, EXPONENT_BIAS);
    let r = k.mul_add(-LN_2[1], k.mul_add(-LN_2[0], x));
    let growth = (r * r).mul_add(curve(r), r);
    if x.target().has_tables {
        let head = index.look_up(&EXP_TABLE);
        return head.mul_add(growth, head).binary(Pure::Scale, k);
    }
    // `2^k` as two normal factors. The index holds the sum of their exponent fields.
    let first = index.bits().shift_right(1).shift_left(52);
    let second = index.bits().shift_left(52) - first;
    first.float().mul_add(growth, first.float()) * second.float()
}

/// `exp(-|x|)`.
pub fn decay(x: Number) -> Number {
    Reduced::of((x | -0.0).at_least(LOWEST), 128.0).value()
}

pub fn expm1(x: Number) -> Number {
    // Half the power is finite wherever the result is.
    let reduced = Reduced::of(x.at_least(NEGLIGIBLE).at_most(HIGHEST), -1.0);
    let power = reduced.power();
    let half = power.mul_add(reduced.rest(), power.mul_add(reduced.exact, power - 0.5));
    // Halving would lose a subnormal number's last bit, and adding the sign of a zero.
    x.abs().less(1e-20).select(x, half + half)
}

/// The one division that all the quotients by `1 + small` share.
fn inverse(small: Number) -> Number {
    1.0 / (small + 1.0)
}

/// A guess at `above / (1 + small)`, and the remainder that it leaves. `small` is at most 1.
fn divide<'a>(above: Number<'a>, small: Number<'a>) -> [Number<'a>; 2] {
    let guess = above * inverse(small);
    [guess, (above - guess).minus_product(guess, small)]
}

/// `(1 - small) / (1 + small)`, where `small` is `exp(-2 |x|)`.
pub fn tanh(x: Number) -> Number {
    let reduced = Reduced::of((x.abs() * -2.0).at_least(NEGLIGIBLE), 0.0);
    let power = reduced.power();
    let (head, tail) = (
        (1.0 - power).minus_product(power, reduced.exact),
        power * reduced.rest(),
    );
    let small = power + power.mul_add(reduced.exact, tail);
    let guess = (head - tail) * inverse(small);
    let remainder = ((head - guess) - tail).minus_product(guess, small);
    remainder.mul_add(inverse(small), guess) | (x & -0.0)
}

pub fn sigmoid(x: Number) -> Number {
    let small = decay(x);
    let [guess, remainder] = divide(x.less(0.0).select(small, 1.0), small);
    remainder.mul_add(inverse(small), guess)
}

pub fn sigmoid_slope(x: Number) -> Number {
    let small = decay(x);
    let [once, first] = divide(small, small);
    let [twice, second] = divide(once, small);
    let inverse = inverse(small);
    first.mul_add(inverse, second).mul_add(inverse, twice)
}
