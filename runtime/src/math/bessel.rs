//! The modified Bessel functions of orders 0 and 1, scaled by `exp(-|x|)`, and their derivatives.
//!
//! For positive `x`, `i0e(x)` is Kummer's `M(1/2, 1, -2x)`. Each derivative of that is another
//! such function, with a series and an asymptotic series whose terms all have one sign. And
//! `i1e = i0e + i0e'`.

use std::f64::consts::TAU;

/// From here on, and a little further for each order, the asymptotic series reaches the last bit.
const ASYMPTOTIC: f64 = 20.0;

pub fn i0e(order: usize, x: f64) -> f64 {
    with_parity(order, x, |x| match order {
        0 if x < ASYMPTOTIC => ascending(0.0, x),
        _ => derivative(order, x),
    })
}

pub fn i1e(order: usize, x: f64) -> f64 {
    with_parity(order + 1, x, |x| match order {
        0 if x < ASYMPTOTIC => 0.5 * x * ascending(1.0, x),
        _ => derivative(order, x) + derivative(order + 1, x),
    })
}

/// Extends a function of positive numbers to an even or odd one. An odd one is 0 at 0 even if it
/// jumps there, like the derivative of `abs`.
fn with_parity(parity: usize, x: f64, positive: impl Fn(f64) -> f64) -> f64 {
    match parity % 2 {
        0 => positive(x.abs()),
        _ if x == 0.0 => x,
        _ => x.signum() * positive(x.abs()),
    }
}

/// 1 plus the terms that follow from these ratios, until they no longer count.
fn sum_by_ratios(ratio: impl Fn(f64) -> f64) -> f64 {
    let (mut sum, mut term, mut k) = (1.0, 1.0, 0.0);
    while term > 0.25 * f64::EPSILON * sum {
        term *= ratio(k);
        (sum, k) = (sum + term, k + 1.0);
    }
    sum
}

/// The scaled function of this order over `(x / 2)^order`, by its series in `x²`.
fn ascending(order: f64, x: f64) -> f64 {
    let square = 0.25 * x * x;
    (-x).exp() * sum_by_ratios(|k| square / ((k + 1.0) * (k + 1.0 + order)))
}

/// The derivative of `i0e` of this order, at a positive number or just right of 0.
fn derivative(order: usize, x: f64) -> f64 {
    let (n, z) = (order as f64, 2.0 * x);
    let steps = (0..order).map(|k| k as f64);
    if x < ASYMPTOTIC + 2.0 * n {
        let factor: f64 = steps.map(|k| -(2.0 * k + 1.0) / (k + 1.0)).product();
        let sum = sum_by_ratios(|k| z * (k + 0.5) / ((k + n + 1.0) * (k + 1.0)));
        return factor * (-z).exp() * sum;
    }
    let factor: f64 = steps.map(|k| -(k + 0.5) / x).product();
    // The series diverges in the end, so it stops at its smallest term.
    let ratio = |k: f64| (k + n + 0.5) * (k + 0.5) / ((k + 1.0) * z);
    let sum = sum_by_ratios(|k| if ratio(k) < 1.0 { ratio(k) } else { 0.0 });
    factor * sum / (TAU.sqrt() * x.sqrt())
}
