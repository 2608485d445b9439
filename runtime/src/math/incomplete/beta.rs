//! The beta distribution of shapes `a` and `b`, in `u = logit(t) - logit(x)`.

use super::{Law, Orders, Side, continued_fraction, exp_curve, log_fall};
use crate::math::gamma::{peak, polygamma_step};
use crate::math::polygamma::polygamma;

/// With larger shapes, the continued fraction loses digits.
const LARGEST_BY_FRACTION: f64 = 500.0;

pub struct Beta {
    a: f64,
    b: f64,
    x: f64,
    /// `1 - x`.
    y: f64,
    logs: [f64; 2],
}

impl Beta {
    pub fn new(a: f64, b: f64, x: f64) -> Self {
        let (y, logs) = (1.0 - x, [x.ln(), (-x).ln_1p()]);
        Self { a, b, x, y, logs }
    }

    /// `a y - b x`, which is 0 at the mean.
    fn slope(&self) -> f64 {
        self.a * self.y - self.b * self.x
    }
}

/// `ln(rest + share * exp(u))`, where the two add up to 1.
fn log_mixture(share: f64, rest: f64, u: f64) -> f64 {
    if u > 700.0 {
        return u + (share + rest * (-u).exp()).ln();
    }
    match share * u.exp_m1() {
        growth @ -0.5.. => growth.ln_1p(),
        _ => (rest + share * u.exp()).ln(),
    }
}

/// The lower tail over the kernel, for `x` below about the mean.
fn fraction(a: f64, b: f64, x: f64) -> Option<f64> {
    // Two levels of the usual fraction at a time, since one alone may change little.
    let odd = |k: f64| (a + k) / (a + 2.0 * k) * (a + b + k) / (a + 2.0 * k + 1.0) * x;
    let even = |k: f64| k * (b - k) * x / ((a + (2.0 * k - 1.0)) * (a + 2.0 * k));
    let level = |k: f64| [odd(k - 1.0) * even(k), 1.0 + even(k) - odd(k)];
    Some(continued_fraction(1.0 - odd(0.0), |k| level(f64::from(k)))? / a)
}

impl Law for Beta {
    fn trivial(&self) -> Option<f64> {
        let Self { a, b, x, y, .. } = *self;
        if !(a > 0.0 && b > 0.0 && (a + b).is_finite() && x >= 0.0 && y >= 0.0) {
            return Some(f64::NAN);
        }
        (x == 0.0 || y == 0.0).then_some(x)
    }

    fn trivial_density(&self) -> f64 {
        match self.trivial() {
            Some(0.0) => self.b * 0.0_f64.powf(self.a - 1.0),
            Some(1.0) => self.a * 0.0_f64.powf(self.b - 1.0),
            _ => f64::NAN,
        }
    }

    fn kernel(&self) -> (f64, f64) {
        let Self { a, b, x, y, logs } = *self;
        let (sum, slope) = (a + b, self.slope());
        let log_sum = sum.ln();
        let first = log_fall(a, sum * x, -slope, log_sum + logs[0]);
        let second = log_fall(b, sum * y, slope, log_sum + logs[1]);
        (peak(a.max(b)) / peak(sum) * peak(a.min(b)), first + second)
    }

    fn log_jacobian(&self) -> f64 {
        self.logs[0] + self.logs[1]
    }

    fn expansion(&self) -> Option<(Side, f64)> {
        let Self { a, b, x, y, .. } = *self;
        match x * (a + b + 2.0) < a + 1.0 {
            _ if a + b > LARGEST_BY_FRACTION => None,
            true => Some((Side::Lower, fraction(a, b, x)?)),
            false => Some((Side::Upper, fraction(b, a, y)?)),
        }
    }

    fn local_shape(&self) -> (f64, f64) {
        (self.slope(), (self.a + self.b) * self.x * self.y)
    }

    fn distance_to_bend(&self, u: f64) -> f64 {
        (u + self.logs[0] - self.logs[1]).abs() - (self.a + self.b).ln_1p()
    }

    fn at(&self, u: f64) -> (f64, [f64; 2]) {
        let Self { a, b, x, y, .. } = *self;
        let (p, q) = (-log_mixture(y, x, -u), -log_mixture(x, y, u));
        let log = match u.abs() < 0.7 && a.min(b) > 1e3 {
            // The same, with the linear terms that would cancel taken together.
            true => self.slope() * u.exp_m1() * q.exp() - a * exp_curve(p) - b * exp_curve(q),
            false => a * p + b * q,
        };
        (log, [p, q])
    }

    fn split_off(&self) -> [Option<f64>; 2] {
        // The pole of the larger shape is offset by that of the sum.
        let Self { a, b, .. } = *self;
        [(a, b), (b, a)].map(|(own, other)| (own < other.min(1.0)).then_some(own))
    }

    fn statistics(&self) -> [f64; 2] {
        self.logs
    }

    fn log_factor_derivative(&self, [m, n]: Orders) -> f64 {
        let (order, sum) = (m + n - 1, self.a + self.b);
        let (own, other) = match (m, n) {
            (_, 0) => (self.a, self.b),
            (0, _) => (self.b, self.a),
            _ => return polygamma(order as f64, sum),
        };
        match self.split_off()[usize::from(m == 0)] {
            Some(_) => polygamma(order as f64, sum) - polygamma(order as f64, own + 1.0),
            None => polygamma_step(order, own, other),
        }
    }
}
