//! The logarithm and its kin.

use super::constants::{LN_2, LOG, LOG_SHORT, LOG_TABLE, LOG_TABLE_INVERSE};
use super::exponential::decay;
use super::lanes::{Lanes, ROUNDER};

/// Two terms whose sum is `log(x)`, the second small.
#[inline(always)]
fn log_terms<V: Lanes>(x: V) -> (V, V) {
    let (k, m) = x.split();
    let k_rest = k * V::splat(LN_2[1]);
    if V::TABLES {
        let index = m.mul_add(V::splat(20.0), V::splat(ROUNDER));
        let r = m.mul_add(index.look_up(&LOG_TABLE_INVERSE), V::splat(-1.0));
        let head = k.mul_add(V::splat(LN_2[0]), index.look_up(&LOG_TABLE));
        (head, (r * r).mul_add(r.polynomial(&LOG_SHORT), r + k_rest))
    } else {
        // `log(1 + f) = 2 atanh(s)`, and `2 s = f - (1 - s) f^2 / 2`. Written so, the rounding of
        // the quotient `s` touches only terms of the third order.
        let f = m - V::splat(1.0);
        let s = f / (m + V::splat(1.0));
        let (z, half_square) = (s * s, V::splat(0.5) * f * f);
        let higher = z.mul_add(z.polynomial(&LOG), half_square);
        let head = k.mul_add(V::splat(LN_2[0]), f);
        (head, s.mul_add(higher, k_rest) - half_square)
    }
}

#[inline(always)]
pub fn log<V: Lanes>(x: V) -> V {
    let (head, tail) = log_terms(x);
    head + tail
}

#[inline(always)]
pub fn log1p<V: Lanes>(x: V) -> V {
    let sum = V::splat(1.0) + x;
    let lost = (x - (sum - V::splat(1.0))) / sum;
    // It is NaN where the logarithm is infinite.
    let lost = V::select(lost.equals(lost), lost, V::splat(0.0));
    let (head, tail) = log_terms(sum);
    V::select(x.equals(V::splat(0.0)), x, head + (tail + lost))
}

#[inline(always)]
pub fn softplus<V: Lanes>(x: V) -> V {
    let sum = decay(x).added_to(V::splat(1.0));
    let (head, tail) = log_terms(sum.high);
    // `low / high`. It needs every bit only where `high` is next to 1, and this form keeps them.
    let shrink = (sum.high - V::splat(1.0)) * sum.high.rough_inverse();
    let lost = sum.low.minus_product(sum.low, shrink);
    x.at_least(0.0) + (head + (tail + lost))
}
