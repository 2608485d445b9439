//! The sine and the cosine.

use std::f64::consts::FRAC_2_PI;

use super::constants::{COS, HALF_PI, SIN};
use super::lanes::{Lanes, ROUNDER};

/// Up to this, the count of quarter turns has an exact product with each piece of `HALF_PI`.
const LARGEST: f64 = 1.5e6;

#[inline(always)]
pub fn sin<V: Lanes>(x: V) -> V {
    Reduced::of(x).sin()
}

#[inline(always)]
pub fn cos<V: Lanes>(x: V) -> V {
    Reduced::of(x).cos()
}

#[inline(always)]
pub fn sin_cos<V: Lanes>(x: V) -> [V; 2] {
    let reduced = Reduced::of(x);
    [reduced.sin(), reduced.cos()]
}

/// An angle as quarter turns, and the sine and cosine of what is left.
struct Reduced<V> {
    angle: V,
    /// Their count, in the low bits.
    quarters: V,
    sine: V,
    cosine: V,
}

impl<V: Lanes> Reduced<V> {
    #[inline(always)]
    fn of(angle: V) -> Self {
        let quarters = angle.mul_add(V::splat(FRAC_2_PI), V::splat(ROUNDER));
        let k = quarters - V::splat(ROUNDER);
        // The remainder is `r + lost`.
        let mut r = angle.minus_product(k, V::splat(HALF_PI[0]));
        let mut lost = k * V::splat(-HALF_PI[3]);
        for piece in [HALF_PI[1], HALF_PI[2]] {
            let next = r.minus_product(k, V::splat(piece));
            lost = lost + (r - next).minus_product(k, V::splat(piece));
            r = next;
        }
        let z = r * r;
        Self {
            angle,
            quarters,
            sine: r + (r * z).mul_add(z.polynomial(&SIN), lost),
            cosine: V::splat(1.0) - (r * lost).minus_product(z, z.polynomial(&COS)),
        }
    }

    #[inline(always)]
    fn sin(&self) -> V {
        let x = self.angle;
        let y = V::select(x.equals(V::splat(0.0)), x, self.sine_after(self.quarters));
        mend_large(x, y, f64::sin)
    }

    #[inline(always)]
    fn cos(&self) -> V {
        let y = self.sine_after(self.quarters + V::splat(1.0));
        mend_large(self.angle, y, f64::cos)
    }

    #[inline(always)]
    fn sine_after(&self, quarters: V) -> V {
        let odd = (quarters.shift_left(63) ^ V::splat(1.0)).less(V::splat(0.0));
        V::select(odd, self.cosine, self.sine) ^ (quarters.shift_left(62) & V::splat(-0.0))
    }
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
