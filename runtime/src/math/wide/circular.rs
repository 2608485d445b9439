//! The sine and the cosine.

use std::f64::consts::FRAC_2_PI;

use super::constants::{COS, HALF_PI, SIN};
use super::lanes::{Lanes, ROUNDER};

/// Up to this, the count of quarter turns has an exact product with each piece of `HALF_PI`.
const LARGEST: f64 = 1.5e6;

#[inline(always)]
pub fn sin<V: Lanes>(x: V) -> V {
    let y = V::select(x.equals(V::splat(0.0)), x, turned_sine(x, 0.0));
    mend_large(x, y, f64::sin)
}

#[inline(always)]
pub fn cos<V: Lanes>(x: V) -> V {
    mend_large(x, turned_sine(x, 1.0), f64::cos)
}

/// The sine of `x` and so many quarter turns.
#[inline(always)]
fn turned_sine<V: Lanes>(x: V, quarters: f64) -> V {
    let rounder = V::splat(ROUNDER + quarters);
    let quadrant = x.mul_add(V::splat(FRAC_2_PI), rounder);
    let k = quadrant - rounder;
    // The remainder is `r + lost`.
    let mut r = x.minus_product(k, V::splat(HALF_PI[0]));
    let mut lost = k * V::splat(-HALF_PI[3]);
    for piece in [HALF_PI[1], HALF_PI[2]] {
        let next = r.minus_product(k, V::splat(piece));
        lost = lost + (r - next).minus_product(k, V::splat(piece));
        r = next;
    }
    let z = r * r;
    let sine = r + (r * z).mul_add(z.polynomial(&SIN), lost);
    let cosine = V::splat(1.0) - (r * lost).minus_product(z, z.polynomial(&COS));
    let odd = (quadrant.shift_left(63) ^ V::splat(1.0)).less(V::splat(0.0));
    V::select(odd, cosine, sine) ^ (quadrant.shift_left(62) & V::splat(-0.0))
}

/// Replaces only the lanes that are too large, so that no lane's value depends on another's.
#[inline(always)]
fn mend_large<V: Lanes>(x: V, y: V, exact: fn(f64) -> f64) -> V {
    #[cold]
    #[inline(never)]
    fn mend(xs: &[f64], ys: &mut [f64], exact: fn(f64) -> f64) {
        let large = xs.iter().zip(ys).filter(|(x, _)| x.abs() > LARGEST);
        large.for_each(|(&x, y)| *y = exact(x));
    }
    if V::any(V::splat(LARGEST).less(x.abs())) {
        let (xs, mut ys) = (x, y);
        mend(xs.as_slice(), ys.as_mut_slice(), exact);
        return ys;
    }
    y
}
