//! Quotients of gamma functions, and differences of their logarithms, which would cancel if the
//! parts were computed one by one.

use std::f64::consts::TAU;

use super::normal::LOG_SQRT_TAU;
use super::polygamma::{BERNOULLI, polygamma};
use super::special::factorial;
use super::system;

/// From here on, Stirling's series is good to the last bit.
const STIRLING: f64 = 10.0;

/// What Stirling's formula lacks of `lgamma(x)`.
fn stirling_error(x: f64) -> f64 {
    let (u, terms) = (1.0 / (x * x), BERNOULLI.iter().enumerate().rev());
    let weight = |k: usize| ((2 * k + 2) * (2 * k + 1)) as f64;
    terms.fold(0.0, |sum, (k, bernoulli)| sum * u + bernoulli / weight(k)) / x
}

/// The highest value of `x^a exp(-x) / gamma(a)`, which it takes at `x = a`.
pub fn peak(a: f64) -> f64 {
    match a < STIRLING {
        true => a * system::pow(a, a) * (-a).exp() / libm::tgamma(a + 1.0),
        false => (a / TAU).sqrt() * (-stirling_error(a)).exp(),
    }
}

pub fn lbeta(a: f64, b: f64) -> f64 {
    let (low, high) = if a < b { (a, b) } else { (b, a) };
    if !(low > 0.0 && high >= STIRLING) {
        return libm::lgamma(low) + (libm::lgamma(high) - libm::lgamma(a + b));
    }
    if high == f64::INFINITY {
        return f64::NEG_INFINITY;
    }
    let (sum, growth) = (a + b, (low / high).ln_1p());
    let rest = stirling_error(high) - stirling_error(sum) - (high - 0.5) * growth;
    if low < STIRLING {
        return libm::lgamma(low) - low * sum.ln() + (low + rest);
    }
    let share = (low / high).ln() - growth;
    LOG_SQRT_TAU - 0.5 * low.ln() + stirling_error(low) + low * share + rest
}

/// `polygamma(order, x + step) - polygamma(order, x)`, term by term where the two are close.
pub fn polygamma_step(order: usize, x: f64, step: f64) -> f64 {
    if !(x > 0.0 && step > 0.0 && step < 1e3 * x) {
        return polygamma(order as f64, x + step) - polygamma(order as f64, x);
    }
    // `z^-power - (z + step)^-power`, as a geometric sum.
    let fall = |z: f64, power: usize| {
        let ratio = 1.0 / (1.0 + step / z);
        let sum = (0..power).fold(0.0, |sum, _| sum * ratio + 1.0);
        step / z * ratio * sum * z.recip().powi(power as i32)
    };
    // Sum the first terms of Hurwitz's zeta function, and the rest by Euler and Maclaurin's formula.
    let s = order + 1;
    let shift = ((12 + 2 * s) as f64 - x).max(0.0) as u32;
    let far = x + f64::from(shift);
    let mut sum = match order {
        0 => (step / far).ln_1p(),
        _ => fall(far, order) / order as f64,
    };
    sum += 0.5 * fall(far, s);
    let mut factor = s as f64 / 2.0;
    for (k, bernoulli) in (2..).step_by(2).zip(BERNOULLI) {
        sum += bernoulli * factor * fall(far, s + k - 1);
        factor *= ((s + k - 1) * (s + k)) as f64 / ((k + 1) * (k + 2)) as f64;
    }
    let near = (0..shift).rev().map(|k| fall(x + f64::from(k), s));
    let sign = if order.is_multiple_of(2) { 1.0 } else { -1.0 };
    sign * factorial(order) * near.fold(sum, |sum, term| sum + term)
}
