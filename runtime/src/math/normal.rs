//! The logarithm of the normal distribution function, and its derivative.

use std::f64::consts::FRAC_1_SQRT_2;

const LOG_SQRT_TAU: f64 = 0.918_938_533_204_672_8;
const FRAC_1_SQRT_TAU: f64 = 0.398_942_280_401_432_7;
/// Beyond this, `erfc` magnifies the rounding of its argument too much.
const TAIL: f64 = 5.0;

fn density(x: f64) -> f64 {
    // The head's square is exact. The density has underflowed long before the clamp.
    let x = x.clamp(-50.0, 50.0);
    let head = f64::from(x as f32);
    FRAC_1_SQRT_TAU * (-0.5 * (x - head) * (x + head)).exp() * (-0.5 * head * head).exp()
}

/// `gap(-t)` for `t` of 2 or more, by Laplace's continued fraction `1 / (t + 2 / (t + 3 / ...))`.
fn left_gap(t: f64) -> f64 {
    let depth = 14 + (480.0 / (t * t)) as u32;
    let levels = (1..=depth).rev();
    levels.fold(0.0, |rest, k| f64::from(k) / (t + rest))
}

fn ndtr(x: f64) -> f64 {
    if x < -TAIL {
        density(x) / slope(x)
    } else {
        0.5 * libm::erfc(-x * FRAC_1_SQRT_2)
    }
}

pub fn log_ndtr(x: f64) -> f64 {
    if x < -TAIL {
        -0.5 * x * x - LOG_SQRT_TAU - slope(x).ln()
    } else if x < 0.0 {
        ndtr(x).ln()
    } else {
        (-ndtr(-x)).ln_1p()
    }
}

pub fn slope(x: f64) -> f64 {
    if x < -TAIL {
        left_gap(-x) - x
    } else {
        density(x) / ndtr(x)
    }
}

pub fn gap(x: f64) -> f64 {
    if x < -2.0 { left_gap(-x) } else { x + slope(x) }
}
