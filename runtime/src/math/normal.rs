//! The normal distribution function, its logarithm, and the derivatives of that.

use std::f64::consts::FRAC_1_SQRT_2;

use smallvec::smallvec;

use super::special::{Series, factorial};

pub const LOG_SQRT_TAU: f64 = 0.918_938_533_204_672_8;
const FRAC_1_SQRT_TAU: f64 = 0.398_942_280_401_432_7;
/// Beyond this, `erfc` magnifies the rounding of its argument too much.
const TAIL: f64 = 5.0;

fn density(x: f64) -> f64 {
    // The head's square is exact. The density has underflowed long before the clamp.
    let x = x.clamp(-50.0, 50.0);
    let head = f64::from(x as f32);
    FRAC_1_SQRT_TAU * (-0.5 * (x - head) * (x + head)).exp() * (-0.5 * head * head).exp()
}

/// `slope(-t) - t` for `t` of 2 or more, by Laplace's continued fraction
/// `1 / (t + 2 / (t + 3 / ...))`.
fn left_gap(t: f64) -> f64 {
    let levels = (1..=fraction_depth(t)).rev();
    levels.fold(0.0, |rest, k| f64::from(k) / (t + rest))
}

fn fraction_depth(t: f64) -> u32 {
    14 + (480.0 / (t * t)) as u32
}

pub fn ndtr(x: f64) -> f64 {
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

/// The derivative of `log_ndtr` of this order.
pub fn derivative(order: usize, x: f64) -> f64 {
    match order {
        0 => log_ndtr(x),
        1 => slope(x),
        _ if x < -2.0 => {
            let gap = left_gap_series(order, -x)[order - 1] * factorial(order - 1);
            if order == 2 { gap - 1.0 } else { gap }
        }
        _ => slope_series(order, x)[order - 1] * factorial(order - 1),
    }
}

/// So many Taylor coefficients of `left_gap(t - h)` in `h`. They all have one sign.
fn left_gap_series(length: usize, t: f64) -> Series {
    let mut rest: Series = smallvec![0.0; length];
    let mut below = rest.clone();
    for k in (1..=fraction_depth(t) * (3 + length as u32) / 4).rev() {
        below.copy_from_slice(&rest);
        below[1] -= 1.0;
        let inverse = 1.0 / (t + below[0]);
        rest[0] = f64::from(k) * inverse;
        for n in 1..length {
            rest[n] = -inverse * (1..=n).map(|j| below[j] * rest[n - j]).sum::<f64>();
        }
    }
    rest
}

/// So many Taylor coefficients of `s = slope(x + h)`, from `s' = -s (x + h + s)`.
fn slope_series(length: usize, x: f64) -> Series {
    let mut series: Series = smallvec![0.0; length];
    series[0] = slope(x);
    if series[0] == 0.0 {
        return series;
    }
    for n in 1..length {
        let gap = |j: usize| series[j] + [x, 1.0, 0.0][j.min(2)];
        let product: f64 = (0..n).map(|j| gap(j) * series[n - 1 - j]).sum();
        series[n] = -product / n as f64;
    }
    series
}
