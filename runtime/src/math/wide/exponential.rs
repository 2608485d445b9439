//! The exponential, and the quotients that are made from it.

use std::f64::consts::LOG2_E;

use super::constants::{EXP, EXP_SHORT, EXP_TABLE, EXP_TABLE_REST, LN_2};
use super::lanes::{Lanes, Pair, ROUNDER};

/// The exponential is 0 below this, and infinite above the next.
const LOWEST: f64 = -746.0;
const HIGHEST: f64 = 710.0;

/// `exp(x) = 2^k * (1 + growth)`. Each kernel uses one of the two forms of `growth`.
struct Reduced<V> {
    k: V,
    /// `k` over its step, in the low bits.
    index: V,
    growth: V,
    /// `growth` more precisely, as `exact + rest`. The first is most of `x - k ln 2`.
    exact: V,
    rest: V,
}

/// Takes `k` as a multiple of `step`. The polynomial must cover the remainders that this leaves.
#[inline(always)]
fn reduce<V: Lanes, const N: usize>(x: V, step: f64, polynomial: &[f64; N]) -> Reduced<V> {
    let index = x.mul_add(V::splat(LOG2_E), V::splat(ROUNDER * step));
    let k = index - V::splat(ROUNDER * step);
    let exact = x.minus_product(k, V::splat(LN_2[0]));
    let r = exact.minus_product(k, V::splat(LN_2[1]));
    let (square, curve) = (r * r, r.polynomial(polynomial));
    Reduced {
        k,
        index,
        growth: square.mul_add(curve, r),
        exact,
        rest: square.mul_add(curve, k * V::splat(-LN_2[1])),
    }
}

#[inline(always)]
pub fn exp<V: Lanes>(x: V) -> V {
    let x = x.at_least(LOWEST).at_most(HIGHEST);
    if V::TABLES {
        let parts = reduce(x, 1.0 / 16.0, &EXP_SHORT);
        let head = parts.index.look_up(&EXP_TABLE);
        head.mul_add(parts.growth, head).scale(parts.k)
    } else {
        let parts = reduce(x, 1.0, &EXP);
        (V::splat(1.0) + parts.growth).scale(parts.k)
    }
}

/// `exp(-|x|)`, with a few bits to spare.
#[inline(always)]
pub fn decay<V: Lanes>(x: V) -> Pair<V> {
    let x = (x.abs() ^ V::splat(-0.0)).at_least(LOWEST);
    let (k, unscaled) = if V::TABLES {
        let parts = reduce(x, 1.0 / 16.0, &EXP_SHORT);
        let head = parts.index.look_up(&EXP_TABLE);
        let head_rest = parts.index.look_up(&EXP_TABLE_REST);
        let tail = head.mul_add(parts.growth, head_rest);
        (parts.k, Pair::sum(head, tail))
    } else {
        let parts = reduce(x, 1.0, &EXP);
        (parts.k, Pair::sum(V::splat(1.0), parts.exact + parts.rest))
    };
    Pair {
        high: unscaled.high.scale(k),
        low: unscaled.low.scale(k),
    }
}

/// Two terms whose sum is `expm1(x) / 2`. The first is exact for positive `x` of moderate size.
/// Halving keeps the power of two finite for every finite result.
#[inline(always)]
fn half_expm1<V: Lanes>(x: V) -> (V, V) {
    let parts = reduce(x, 1.0, &EXP);
    let power = (parts.k - V::splat(1.0)).power_of_two();
    let head = power.mul_add(parts.exact, power - V::splat(0.5));
    (head, power * parts.rest)
}

#[inline(always)]
pub fn expm1<V: Lanes>(x: V) -> V {
    let (head, tail) = half_expm1(x.at_least(-40.0).at_most(HIGHEST));
    let half = head + tail;
    // Halving would lose a subnormal's last bit, and adding the sign of a zero.
    V::select(x.abs().less(V::splat(1e-20)), x, half + half)
}

#[inline(always)]
pub fn tanh<V: Lanes>(x: V) -> V {
    let magnitude = x.abs().at_most(20.0);
    let (head, tail) = half_expm1(magnitude + magnitude);
    let above = Pair::sum(head, tail);
    // Adding 1 is exact for a large `head`, so the order of the two does not matter.
    let below = above.added_to(V::splat(1.0));
    above.over(below) ^ (x & V::splat(-0.0))
}

#[inline(always)]
pub fn sigmoid<V: Lanes>(x: V) -> V {
    let (small, negative) = (decay(x), x.less(V::splat(0.0)));
    let above = Pair {
        high: V::select(negative, small.high, V::splat(1.0)),
        low: V::select(negative, small.low, V::splat(0.0)),
    };
    above.over(small.added_to(V::splat(1.0)))
}

#[inline(always)]
pub fn sigmoid_slope<V: Lanes>(x: V) -> V {
    let small = decay(x);
    // `(1 + small)^2`, in which only the last term is rounded.
    let linear = Pair::sum(V::splat(1.0), small.high + small.high);
    let mut below = Pair::sum(linear.high, small.high * small.high);
    let slope = linear.high + V::splat(1.0);
    below.low = below.low + small.low.mul_add(slope, linear.low);
    small.over(below)
}
