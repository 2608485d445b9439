//! The derivatives of `lgamma`, of any order.

use std::f64::consts::PI;

use super::double::Double;
use super::special::factorial;

/// The Bernoulli numbers B2, B4, and so on, each as a numerator and a denominator.
const FRACTIONS: [[f64; 2]; 8] = [
    [1.0, 6.0],
    [-1.0, 30.0],
    [1.0, 42.0],
    [-1.0, 30.0],
    [5.0, 66.0],
    [-691.0, 2730.0],
    [7.0, 6.0],
    [-3617.0, 510.0],
];
pub const BERNOULLI: [f64; 8] = {
    let (mut numbers, mut k) = ([0.0; 8], 0);
    while k < numbers.len() {
        numbers[k] = FRACTIONS[k][0] / FRACTIONS[k][1];
        k += 1;
    }
    numbers
};
/// From here on, digamma's asymptotic series is good to the last bit.
const ASYMPTOTIC: u32 = 10;
/// Digamma's positive zero, as a sum of two numbers.
const ROOT: [f64; 2] = [1.461_632_144_968_362_2, 9.549_995_429_965_697e-17];
/// The last order whose factorial is finite.
const HIGHEST_ORDER: f64 = 170.0;

/// NaN unless the order is a whole number up to 170, and at a pole whose two sides disagree.
pub fn polygamma(order: f64, x: f64) -> f64 {
    if !(0.0..=HIGHEST_ORDER).contains(&order) || order.fract() != 0.0 {
        return f64::NAN;
    }
    let order = order as i32;
    if order == 0 {
        return digamma(x);
    }
    let sign = if order % 2 == 1 { 1.0 } else { -1.0 };
    sign * factorial(order as usize) * zeta(order + 1, x)
}

fn digamma(x: f64) -> f64 {
    if x < 0.0 {
        let mirrored = digamma(1.0 - x);
        let difference = mirrored - PI * cot_pi(x);
        return match difference.abs() < 0.125 * (1.0 + mirrored) {
            true => digamma_near_negative_zero(x),
            false => difference,
        };
    }
    if x < f64::from(ASYMPTOTIC) {
        return digamma_from_root(x);
    }
    let u = 1.0 / (x * x);
    x.ln() - 0.5 / x - series(u, u).0
}

/// The reflection formula in twice the precision, since its two terms cancel.
fn digamma_near_negative_zero(x: f64) -> f64 {
    // From here on, the asymptotic series is good to twice the precision.
    const FAR: f64 = 64.0;
    let one = Double::from(1.0);
    let angle = Double::PI * (x - libm::round(x)).into();
    let (mut z, mut sum) = (one - x.into(), -(Double::PI * angle.cot()));
    while z.high < FAR {
        (z, sum) = (z + one, sum - one / z);
    }
    let (u, mut power) = (one / (z * z), one);
    for (k, [above, below]) in (1..).zip(FRACTIONS) {
        power = power * u;
        sum = sum - power * above.into() / (below * f64::from(2 * k)).into();
    }
    (sum - one / (z + z) + z.ln()).high
}

/// `cot(pi * x)`, and NaN at the poles.
fn cot_pi(x: f64) -> f64 {
    let r = x - libm::round(x);
    if r == 0.0 {
        f64::NAN
    } else if r.abs() < 0.25 {
        1.0 / (PI * r).tan()
    } else {
        (PI * (0.5f64.copysign(r) - r)).tan()
    }
}

/// The sum of `B(2k) / 2k * u^k`, and its divided difference between `u` and `v`.
fn series(u: f64, v: f64) -> (f64, f64) {
    let terms = BERNOULLI.iter().enumerate().rev();
    terms.fold((0.0, 0.0), |(value, difference), (k, bernoulli)| {
        let inner = value + bernoulli / (2 * k + 2) as f64;
        (inner * u, inner + difference * v)
    })
}

/// `digamma(x) - digamma(ROOT)` term by term, so that nothing cancels near the root.
fn digamma_from_root(x: f64) -> f64 {
    let distance = (x - ROOT[0]) - ROOT[1];
    let shifts = (1..ASYMPTOTIC).rev().map(f64::from);
    let near: f64 = shifts.map(|k| 1.0 / ((x + k) * (ROOT[0] + k))).sum();
    let [a, b] = [x, ROOT[0]].map(|start| start + f64::from(ASYMPTOTIC));
    let (u, v) = (1.0 / (a * a), 1.0 / (b * b));
    let far = 0.5 / (a * b) + (a + b) * u * v * series(u, v).1;
    distance * (near + far) + (distance / b).ln_1p() + distance / ROOT[0] / x
}

/// Hurwitz's zeta function: the sum of `(x + k)^-s` over `k` from 0.
fn zeta(s: i32, x: f64) -> f64 {
    if x < 0.0 {
        // The sum over all integers `k` is periodic in `x`. Take away the terms with `k < 0`.
        let r = x - libm::round(x);
        let mirror = if s % 2 == 0 { 1.0 } else { -1.0 };
        if r == 0.0 && mirror < 0.0 {
            return f64::NAN;
        }
        let periodic = zeta(s, r.abs()) + mirror * zeta(s, 1.0 - r.abs());
        return periodic * r.signum().powi(s) - mirror * zeta(s, 1.0 - x);
    }
    // Sum the first terms, and the rest by Euler and Maclaurin's formula.
    let shift = (f64::from(12 + 2 * s) - x).max(0.0) as u32;
    let near = (0..shift).rev().map(|k| (x + f64::from(k)).recip().powi(s));
    let (a, power) = (x + f64::from(shift), f64::from(s));
    let mut far = 1.0 / (power - 1.0) + 0.5 / a;
    let mut factor = power / (2.0 * a * a);
    for (k, bernoulli) in BERNOULLI.iter().enumerate() {
        far += bernoulli * factor;
        let n = (2 * k + 2) as f64;
        factor *= (power + n - 1.0) * (power + n) / ((n + 1.0) * (n + 2.0) * a * a);
    }
    near.fold(far * a.recip().powi(s - 1), |sum, term| sum + term)
}
