//! The incomplete gamma and beta functions, and their derivatives of any order by the shapes.
//!
//! Each is the probability of a tail. A series or a continued fraction gives the value where it
//! converges quickly. Everything else is an integral over the smaller tail, in the variable `u`
//! that is the logarithm, or the logit, less that of `x`. There the density is smooth and
//! log-concave for all shapes, and its derivatives by them are moments.

mod beta;
mod gamma;
mod quadrature;
mod taylor;

pub use beta::Beta;
pub use gamma::Gamma;
use taylor::Moments;

/// The most steps of a series or a continued fraction.
const MOST_STEPS: u32 = 300;
/// A tail of more than this is taken as the complement of the other.
const LARGE: f64 = 0.875;

#[derive(Clone, Copy, PartialEq)]
pub enum Side {
    Lower,
    Upper,
}

/// The derivatives by the first shape and by the second.
pub type Orders = [usize; 2];

/// A distribution and a point `x`. Below, `t` is the point at `u`.
pub trait Law {
    /// The lower tail, where there is nothing to compute: at an end, or for invalid operands.
    fn trivial(&self) -> Option<f64>;
    /// The density in `t`, at an end or for invalid operands.
    fn trivial_density(&self) -> f64;
    /// The density in `u` at `x`, as a factor and the logarithm of another.
    fn kernel(&self) -> (f64, f64);
    /// The logarithm of `dt/du` at `x`.
    fn log_jacobian(&self) -> f64;
    /// A tail over the kernel, unless that converges slowly.
    fn expansion(&self) -> Option<(Side, f64)>;

    /// The slope and the curvature of the log density in `u` at 0.
    fn local_shape(&self) -> (f64, f64);
    /// How far `u` is from where the log density bends.
    fn distance_to_bend(&self, u: f64) -> f64;
    /// The log density at `u` less that at 0, and the same of the statistics that the shapes
    /// multiply.
    fn at(&self, u: f64) -> (f64, [f64; 2]);

    /// The small shapes for which `1 / gamma(shape)` is taken as `shape / gamma(shape + 1)`.
    /// Otherwise the pole of its logarithm would cancel in every derivative.
    fn split_off(&self) -> [Option<f64>; 2];
    /// The statistics that the shapes multiply in the log density, at `x`.
    fn statistics(&self) -> [f64; 2];
    /// A derivative of the logarithm of the normalising factor, without the shapes split off.
    fn log_factor_derivative(&self, orders: Orders) -> f64;
}

pub fn tail(law: &impl Law, side: Side, orders: Orders) -> f64 {
    let is_value = orders == [0, 0];
    let oriented = |found: Side, result: f64| match found == side {
        true => result,
        false if is_value => 1.0 - result,
        false => -result,
    };
    if let Some(lower) = law.trivial() {
        return oriented(Side::Lower, if is_value { lower } else { 0.0 * lower });
    }
    let (factor, log) = law.kernel();
    let scaled = |relative: f64| factor * relative * log.exp();
    let integral = |side, orders| {
        let mut moments = Moments::new(law, orders);
        quadrature::integrate(law, side, &mut moments);
        scaled(moments.derivative(law))
    };
    let downhill = match law.local_shape().0 > 0.0 {
        true => Side::Lower,
        false => Side::Upper,
    };
    if log.exp() == 0.0 {
        return oriented(downhill, 0.0);
    }
    let (found, probability) = match law.expansion() {
        Some((side, relative)) => (side, scaled(relative)),
        None => (downhill, integral(downhill, [0, 0])),
    };
    if is_value && (found == side || probability <= LARGE) {
        return oriented(found, probability.clamp(0.0, 1.0));
    }
    let smaller = match (found, probability > LARGE) {
        (Side::Lower, false) | (Side::Upper, true) => Side::Lower,
        _ => Side::Upper,
    };
    oriented(smaller, integral(smaller, orders))
}

pub fn density(law: &impl Law, orders: Orders) -> f64 {
    let density = match law.trivial() {
        Some(_) => law.trivial_density(),
        None => {
            let (factor, log) = law.kernel();
            factor * (log - law.log_jacobian()).exp()
        }
    };
    if orders == [0, 0] || density == 0.0 {
        return density;
    }
    let mut moments = Moments::new(law, orders);
    moments.add(1.0, [0.0, 0.0]);
    density * moments.derivative(law)
}

/// `exp(u) - 1 - u`, for `u` within 0.7 of 0.
fn exp_curve(u: f64) -> f64 {
    let terms = (3..18).rev().map(|k| 1.0 / f64::from(k));
    0.5 * u * u * terms.fold(1.0, |rest, inverse| 1.0 + u * inverse * rest)
}

/// `a ln(x / a) - (x - a)`, given the last difference. `log_x` serves where `x / a` is out of range.
fn log_fall(a: f64, x: f64, excess: f64, log_x: f64) -> f64 {
    match x / a {
        0.5..2.0 => -a * exp_curve((excess / a).ln_1p()),
        ratio if ratio.is_normal() && x.is_normal() => a * ratio.ln() - excess,
        _ => a * (log_x - a.ln()) - excess,
    }
}

/// `1 / (first + a₁ / (b₁ + a₂ / ...))` by Lentz's method, given each `[a, b]`.
fn continued_fraction(first: f64, level: impl Fn(u32) -> [f64; 2]) -> Option<f64> {
    let (mut above, mut below, mut value) = (first, 0.0, first);
    for [a, b] in (1..MOST_STEPS).map(level) {
        (above, below) = (b + a / above, 1.0 / (b + a * below));
        value *= above * below;
        if (above * below - 1.0).abs() <= f64::EPSILON {
            return Some(1.0 / value);
        }
    }
    None
}
