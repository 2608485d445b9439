//! The error function, and the logarithm of the gamma function with its derivative. Each computes
//! one form for small numbers and one for large ones, and selects.

use super::Partial;
use super::constants::*;
use super::exponential::exp_of_bounded;
use super::logarithm::{log, precise_log};
use super::number::Number;

/// From here on, the error function rounds to 1.
const ERF_IS_ONE: f64 = 6.0;
/// From here on, the gamma function takes Stirling's form.
const LARGE: f64 = 3.0;

pub fn erf(x: Number) -> Number {
    let size = x.abs().at_most(ERF_IS_ONE);
    let near = size.mul_add((size * size).polynomial(&ERF_NEAR), size);
    let far = 1.0 - exp_of_bounded((size - 1.0).polynomial(&ERF_FAR));
    size.less(1.0).select(near, far) | (x & -0.0)
}

fn rational<'a>(x: Number<'a>, (above, below): ([f64; 7], [f64; 8])) -> Number<'a> {
    x.polynomial(&above) / x.polynomial(&below)
}

/// Of a positive, finite number.
pub fn lgamma(x: Number) -> Partial {
    let ([log, low], inverse) = (precise_log(x), 1.0 / x);
    let rest = inverse.mul_add((inverse * inverse).polynomial(&STIRLING), STIRLING_CONSTANT);
    let far = (x - 0.5).mul_add(log - 1.0, (x - 0.5).mul_add(low, rest));
    // Below 1 it is `lgamma(x + 1) - log(x)`. The two zeros are factors, so nothing cancels there.
    let is_small = x.less(1.0);
    let [a, b] = [is_small.select(x, x - 1.0), x - is_small.select(1.0, 2.0)];
    let factor = b.mul_add(rational(a, LGAMMA), LGAMMA_SLOPE);
    let near = (a * b).mul_add(factor, is_small.select(0.0 - log, 0.0));
    let value = x.less(LARGE).select(near, far);
    Partial {
        value,
        holds: value.equals(value),
    }
}

/// Of a positive number.
pub fn digamma(x: Number) -> Partial {
    let inverse = 1.0 / x;
    let series = inverse.mul_add((inverse * inverse).polynomial(&DIGAMMA_FAR), -0.5);
    let far = inverse.mul_add(series, log(x));
    let factor = inverse.mul_add(1.0 / DIGAMMA_ROOT[0], rational(x, DIGAMMA_NEAR));
    let near = ((x - DIGAMMA_ROOT[0]) - DIGAMMA_ROOT[1]) * factor;
    Partial {
        value: x.less(LARGE).select(near, far),
        holds: x.greater(0.0),
    }
}
