//! Powers.

use super::Partial;
use super::exponential::Reduced;
use super::logarithm::precise_log;
use super::number::Number;
use crate::lir::Pure;

/// Up to here, the exponential is a normal number.
const LARGEST_LOG: f64 = 707.0;

/// For a positive base, an exponent that does not magnify the logarithm's error too far, and a
/// normal result.
pub fn pow<'a>(x: Number<'a>, y: Number<'a>) -> Partial<'a> {
    let log = precise_log(x);
    let largest_exponent = if x.target().has_tables { 512.0 } else { 64.0 };
    Partial {
        value: Reduced::product(y, log).value(),
        holds: (y * log[0]).abs().less(LARGEST_LOG) & y.abs().less(largest_exponent),
    }
}

/// `x^(y - 1)` from `power`, which is `x^y`, where that has all its digits.
pub fn lower_power<'a>(x: Number<'a>, power: Number<'a>) -> Partial<'a> {
    let value = power / x;
    Partial {
        value,
        holds: power.abs().greater(f64::MIN_POSITIVE) & value.abs().less(f64::INFINITY),
    }
}

/// To one of the [`crate::analysis::inlined::SIMPLE_EXPONENTS`].
pub fn simple_power(x: Number, y: f64) -> Number {
    // A fractional power ignores the sign of a zero and of an infinity.
    let unsigned = || x.equals(f64::NEG_INFINITY).select(f64::INFINITY, x + 0.0);
    let root = || unsigned().unary(Pure::Sqrt);
    match y {
        -1.0 => 1.0 / x,
        -0.5 => 1.0 / root(),
        0.5 => root(),
        1.0 => x,
        1.5 => unsigned() * root(),
        2.0 => x * x,
        3.0 => x * x * x,
        4.0 => (x * x) * (x * x),
        _ => unreachable!("{y} is no simple exponent"),
    }
}
