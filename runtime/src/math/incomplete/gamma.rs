//! The gamma distribution of shape `a`, in `u = ln(t / x)`.

use super::{Law, MOST_STEPS, Orders, Side, continued_fraction, exp_curve, log_fall};
use crate::math::gamma::peak;
use crate::math::polygamma::polygamma;

pub struct Gamma {
    a: f64,
    x: f64,
    log_x: f64,
}

impl Gamma {
    pub fn new(a: f64, x: f64) -> Self {
        let log_x = x.ln();
        Self { a, x, log_x }
    }
}

impl Law for Gamma {
    fn trivial(&self) -> Option<f64> {
        let (a, x) = (self.a, self.x);
        let is_end = |z| z == 0.0 || z == f64::INFINITY;
        if !(a >= 0.0 && x >= 0.0) || (a == x && is_end(x)) {
            return Some(f64::NAN);
        }
        (is_end(a) || is_end(x)).then_some(f64::from(x > a))
    }

    fn trivial_density(&self) -> f64 {
        match self.trivial() {
            Some(0.0) if self.x == 0.0 => 0.0_f64.powf(self.a - 1.0),
            Some(0.0 | 1.0) => 0.0,
            _ => f64::NAN,
        }
    }

    fn kernel(&self) -> (f64, f64) {
        let Self { a, x, log_x } = *self;
        (peak(a), log_fall(a, x, x - a, log_x))
    }

    fn log_jacobian(&self) -> f64 {
        self.log_x
    }

    fn expansion(&self) -> Option<(Side, f64)> {
        let (a, x) = (self.a, self.x);
        if x - a >= 1.0 {
            let level = |k| [k * (a - k), x - a + (2.0 * k + 1.0)];
            let upper = continued_fraction(x - a + 1.0, |k| level(f64::from(k)))?;
            return Some((Side::Upper, upper));
        }
        let (mut term, mut sum) = (1.0, 1.0);
        for k in 1..MOST_STEPS {
            term *= x / (a + f64::from(k));
            sum += term;
            if term < 0.125 * f64::EPSILON * sum {
                return Some((Side::Lower, sum / a));
            }
        }
        None
    }

    fn local_shape(&self) -> (f64, f64) {
        (self.a - self.x, self.x)
    }

    fn distance_to_bend(&self, u: f64) -> f64 {
        -(u + self.log_x)
    }

    fn at(&self, u: f64) -> (f64, [f64; 2]) {
        let Self { a, x, log_x } = *self;
        let log = match u {
            -0.7..0.7 => (a - x) * u - x * exp_curve(u),
            ..700.0 => a * u - x * (u.exp() - 1.0),
            _ => a * u - (u + log_x).exp(),
        };
        (log, [u, 0.0])
    }

    fn split_off(&self) -> [Option<f64>; 2] {
        [(self.a < 1.0).then_some(self.a), None]
    }

    fn statistics(&self) -> [f64; 2] {
        [self.log_x, 0.0]
    }

    fn log_factor_derivative(&self, [m, _]: Orders) -> f64 {
        let shape = self.split_off()[0].map_or(self.a, |a| a + 1.0);
        -polygamma(m as f64 - 1.0, shape)
    }
}
