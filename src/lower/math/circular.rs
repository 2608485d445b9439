//! The sine and the cosine, which share all but their last few instructions.

use std::f64::consts::FRAC_2_PI;

use super::Partial;
use super::constants::{COS, HALF_PI, HALF_PI_FUSED, SIN};
use super::number::{Number, ROUNDER};

/// Up to this, the count of quarter turns has an exact product with a piece of 33 bits.
const LARGEST: f64 = 1.5e6;

/// An angle's magnitude as quarter turns, and the sine and cosine of what is left.
struct Reduced<'a> {
    /// Their count, in the low bits.
    quarters: Number<'a>,
    is_even: Number<'a>,
    sine: Number<'a>,
    cosine: Number<'a>,
}

fn reduce(x: Number) -> Reduced {
    let pieces: &[f64] = match x.target().has_fma {
        true => &HALF_PI_FUSED,
        false => &HALF_PI,
    };
    let [first, middle @ .., last] = pieces else {
        unreachable!("several pieces");
    };
    let quarters = x.abs().mul_add(FRAC_2_PI, ROUNDER);
    let k = quarters - ROUNDER;
    // The remainder is `r + lost`.
    let (mut r, mut lost) = (k.mul_add(-first, x.abs()), k * -last);
    for piece in middle {
        let next = k.mul_add(-piece, r);
        (r, lost) = (next, lost + k.mul_add(-piece, r - next));
    }
    let square = r * r;
    Reduced {
        quarters: quarters.bits(),
        is_even: (quarters.bits() & 1_i64).equals(0_i64),
        sine: r + (r * square).mul_add(square.polynomial(&SIN), lost),
        cosine: 1.0 - (r * lost).minus_product(square, square.polynomial(&COS)),
    }
}

pub fn sin(x: Number) -> Partial {
    let angle = reduce(x);
    let sign = (angle.quarters.shift_left(62).float() ^ x) & -0.0;
    Partial {
        value: angle.is_even.select(angle.sine, angle.cosine) ^ sign,
        holds: x.abs().less(LARGEST),
    }
}

pub fn cos(x: Number) -> Partial {
    let angle = reduce(x);
    let sign = (angle.quarters + 1_i64).shift_left(62).float() & -0.0;
    Partial {
        value: angle.is_even.select(angle.cosine, angle.sine) ^ sign,
        holds: x.abs().less(LARGEST),
    }
}
