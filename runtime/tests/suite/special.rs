//! The special functions, against values from mpmath at 80 digits.

use std::mem::MaybeUninit;

use cotangent_runtime::math::Function::{Cos, LogNdtr, LogNdtrSlope, Sin, Tan};
use cotangent_runtime::math::Function2::{Polygamma, Pow, Xlogy};
use cotangent_runtime::math::{Family, Special, philox, powi, sin_cos};

const INFINITY: f64 = f64::INFINITY;

#[track_caller]
fn assert_close(actual: f64, expected: f64) {
    let error = (actual / expected - 1.0).abs();
    assert!(error < 1e-14, "{actual:e}, not {expected:e}");
}

#[test]
fn a_huge_angle_or_exponent_loses_no_digits() {
    let mut both = MaybeUninit::uninit();
    sin_cos(1e22, &mut both);
    // SAFETY: `sin_cos` has written it.
    let both = unsafe { both.assume_init() };
    assert_eq!(both, [Sin.eval(1e22), Cos.eval(1e22)]);
    assert_close(both[0], -0.8522008497671888);
    assert_close(both[1], 0.523214785395139);
    assert_close(Tan.eval(1e22), -1.6287782256068988);
    assert_close(Pow.eval(1.0007, 400000.0), 3.6300610162740966e121);
    let power = Pow.eval(-1.0000003138605342, -2254463995.0);
    assert_close(power, -4.998039888492484e-308);
    assert_close(powi(1.0007, 400000), 3.6300610162740966e121);
}

#[test]
fn the_normal_distribution_is_accurate_in_both_tails() {
    for (function, x, expected) in [
        (LogNdtr, -1000000.0, -500000000014.73444),
        (LogNdtr, -30.0, -454.3212439563432),
        (LogNdtr, -4.5, -12.59241973571308),
        (LogNdtr, 1.0, -0.17275377902344988),
        (LogNdtr, 30.0, -4.906713927148187e-198),
        (LogNdtrSlope, -1000000.0, 1000000.000001),
        (LogNdtrSlope, -4.5, 4.704319844827732),
        (LogNdtrSlope, 30.0, 1.4736461348785476e-196),
    ] {
        assert_close(function.eval(x), expected);
    }
    for (function, limits) in [(LogNdtr, [-INFINITY, 0.0]), (LogNdtrSlope, [INFINITY, 0.0])] {
        assert_eq!([-INFINITY, INFINITY].map(|x| function.eval(x)), limits);
        assert!(function.eval(f64::NAN).is_nan());
    }
}

#[test]
fn polygamma_is_accurate_on_both_sides() {
    for (order, x, expected) in [
        (0.0, 1.4616321449683622, -9.241265521729427e-17),
        (0.0, 1e-09, -1000000000.5772156),
        (0.0, 25.5, 3.2189424728839198),
        (0.0, -3.25, 4.46627587235028),
        (1.0, 0.75, 2.5418796476716063),
        (1.0, 1000000000000.0, 1.0000000000005e-12),
        (1.0, -7.125, 67.26291371998705),
        (2.0, -2.5, -0.1082040516417274),
        (2.0, -0.25, 122.69736678366236),
        (5.0, 3.5, 0.08704917856718349),
        (12.0, 40.0, -2.755399787284401e-12),
    ] {
        assert_close(Polygamma.eval(order, x), expected);
    }
}

#[test]
fn polygamma_is_total() {
    for (order, x, expected) in [
        (0.0, 0.0, -INFINITY),
        (0.0, INFINITY, INFINITY),
        (1.0, 0.0, INFINITY),
        (1.0, -3.0, INFINITY),
        (1.0, INFINITY, 0.0),
    ] {
        assert_eq!(Polygamma.eval(order, x), expected);
    }
    for order in [0.0, 2.0] {
        for x in [f64::NAN, -INFINITY, -3.0, -1e300] {
            assert!(Polygamma.eval(order, x).is_nan());
        }
    }
    for order in [f64::NAN, -1.0, 0.5, 1e18] {
        assert!(Polygamma.eval(order, 1.0).is_nan());
    }
}

#[test]
fn powers_keep_their_sign_and_range() {
    assert_eq!(powi(f64::NAN, 0), 1.0);
    assert_eq!(powi(-3.0, 5), -243.0);
    assert_eq!(powi(-0.0, -3), -INFINITY);
    assert_eq!([powi(-1.0, i64::MAX), powi(-1.0, i64::MIN)], [-1.0, 1.0]);
    assert_eq!(powi(2f64.powi(530), -2), f64::from_bits(1 << 14));
}

#[test]
fn xlogy_is_zero_at_zero_unless_y_is_nan() {
    assert_eq!(Xlogy.eval(0.0, 0.0), 0.0);
    assert!(Xlogy.eval(0.0, f64::NAN).is_nan());
}

#[test]
fn the_curvature_of_log_ndtr_has_its_limits() {
    let (family, orders) = (Family::LogNdtr, [2, 0]);
    let curvature = |x| Special { family, orders }.eval([x; 3]);
    assert_eq!([-INFINITY, INFINITY].map(curvature), [-1.0, 0.0]);
    assert!(curvature(f64::NAN).is_nan());
}

/// The answers that the generator's authors publish with Random123.
#[test]
fn philox_gives_the_known_answers() {
    assert_eq!(philox(0, [0, 0]), [0xca00a0459843d731, 0x66c24222c9a845b5]);
    assert_eq!(
        philox(0xa4093822299f31d0, [0x243f6a8885a308d3, 0x13198a2e03707344]),
        [0x0a5e742c2997341c, 0xb0f883d38000de5d]
    );
}

#[test]
fn a_fused_product_is_rounded_once() {
    let (family, orders) = (Family::MulAdd, [0, 0]);
    let fused = |operands| Special { family, orders }.eval(operands);
    assert_eq!(fused([0.1, 10.0, -1.0]), f64::EPSILON / 4.0);
    assert!(fused([0.3, -5e-324, 0.0]).is_sign_negative());
}
