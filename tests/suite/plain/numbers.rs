//! Every scalar type, at the ends of its range.

use cotangent::differentiable;
use cotangent::prelude::*;

use crate::api::harness::both;

const SPECIAL: [f64; 20] = [
    0.0,
    -0.0,
    0.3,
    -0.5,
    1.0,
    -1.0,
    2.5,
    -7.25,
    300.0,
    -4e9,
    1e19,
    2e19,
    5e-324,
    -5e-324,
    3e-308,
    1e-40,
    f64::MAX,
    f64::INFINITY,
    f64::NEG_INFINITY,
    f64::NAN,
];

macro_rules! integers {
    ($($name:ident: $t:ty;)*) => {$(
        #[test]
        #[allow(clippy::unnecessary_cast)]
        fn $name() {
            #[differentiable]
            fn all(a: $t, b: $t, x: f64) -> (Vec<$t>, [bool; 3], (f64, f32, i8, u32, i64, u64)) {
                let k = b as u32 % <$t>::BITS;
                let mut found = vec![
                    a.wrapping_add(b), a.wrapping_sub(b), a.wrapping_mul(b), a.saturating_sub(b),
                    a.saturating_add(b), a.checked_add(b).unwrap_or(3), a.checked_sub(b).unwrap_or_default(),
                    a.rotate_left(k), a.rotate_right(b as u32),
                    a & b, a | b, a ^ b, !a, a << k, a >> k, a.max(b), a.min(b), a.clamp(3, 100),
                    a.abs_diff(b) as $t, (a % 3).pow(k % 5), x as $t, x as f32 as $t, a / 7,
                ];
                if b != 0 && b != !0 || a != <$t>::MIN && b != 0 {
                    found.extend([a / b, a % b, a.rem_euclid(b), a.div_euclid(b)]);
                }
                found.extend((a..b).take(2).chain((a..=b).take(2)));
                (found, [a < b, a >= b, a == b], (a as f64, a as f32, a as i8, a as u32, a as i64, a as u64))
            }
            let ends = [<$t>::MIN, <$t>::MAX, <$t>::MAX / 2 + 1, <$t>::MAX - 1, !0, !6, 0, 1, 5, 100];
            let mut floats = SPECIAL.iter().cycle();
            for compiled in both(&trace(all::traced).unwrap()) {
                for (a, b) in ends.iter().flat_map(|&a| ends.map(|b| (a, b))) {
                    let x = *floats.next().unwrap();
                    assert_eq!(compiled.call((a, b, x)).unwrap(), all(a, b, x), "{a}, {b}, {x}");
                }
            }
        }
    )*};
}

integers! {
    of_u8: u8; of_i8: i8; of_i16: i16; of_u32: u32; of_i32: i32;
    of_u64: u64; of_i64: i64;
}

macro_rules! floats {
    ($($name:ident: $t:ty;)*) => {$(
        #[test]
        fn $name() {
            #[differentiable]
            fn all(x: $t, y: $t) -> (Vec<$t>, Vec<$t>, Vec<bool>) {
                let exact = vec![
                    x.abs(), x.floor(), x.ceil(), x.round(), x.round_ties_even(), x.trunc(), x.fract(),
                    x.signum(), x.sqrt(), x.recip(), x.next_up(), x.next_down(), x.clamp(-1.0, 2.0),
                    x.max(y) + 0.0, x.min(y) + 0.0, x % y, x.rem_euclid(y), x.div_euclid(y), x.midpoint(y),
                    x.mul_add(y, -(x * y)), x.copysign(y.max(-1.0) - 0.5), -x, x / y,
                ];
                let close = vec![
                    x.exp(), x.exp2(), x.exp_m1(), x.ln(), x.ln_1p(), x.log2(), x.log10(), x.log(y), x.cbrt(),
                    x.sin(), x.sin_cos().1, x.tan(), x.asin(), x.acos(), x.atan(), x.atan2(y), x.hypot(y),
                    x.sinh(), x.cosh(), x.tanh(), x.min(1e30).asinh(), x.min(1e30).acosh(), x.atanh(), x.powf(y),
                    x.powi(3), x.to_degrees(), x.to_radians(),
                ];
                let tests = vec![
                    x.is_nan(), x.is_finite(), x.is_infinite(), x.is_normal(), x.is_subnormal(),
                    x.is_sign_negative(), x.is_sign_positive(), (0.0..=y).contains(&x),
                ];
                (exact, close, tests)
            }
            let all_of = SPECIAL.map(|x| x as $t);
            for compiled in both(&trace(all::traced).unwrap()) {
                for (x, y) in all_of.iter().flat_map(|&x| all_of.map(|y| (x, y))) {
                    let (found, expected) = (compiled.call((x, y)).unwrap(), all(x, y));
                    assert_eq!(format!("{:?}", (found.0, found.2)), format!("{:?}", (expected.0, expected.2)), "{x:e}, {y:e}");
                    for (k, (a, b)) in found.1.into_iter().zip(expected.1).enumerate() {
                        let is_close = (a - b).abs() <= 8.0 * <$t>::EPSILON * b.abs() + <$t>::MIN_POSITIVE;
                        assert!(is_close || a == b || a.is_nan() && b.is_nan(), "{k} of {x:e}, {y:e}: {a}, {b}");
                    }
                }
            }
        }
    )*};
}

floats! { of_f64: f64; of_f32: f32; }

#[differentiable]
#[allow(clippy::unnecessary_cast, clippy::vec_init_then_push)]
fn inferred(byte: u8, single: f32) -> (f64, u8, u64, f32, i32) {
    let (tenth, large, mut unknown) = (0.1, 200, Vec::new());
    unknown.push(1 << 40);
    let wrapped = byte + large;
    (
        tenth as f64,
        wrapped,
        unknown[0] + !0 as u32 as u64,
        single * tenth,
        -7 / 2,
    )
}

#[test]
fn literals_have_the_types_that_rustc_infers() {
    for compiled in both(&trace(inferred::traced).unwrap()) {
        assert_eq!(compiled.call((1, 3.0)).unwrap(), inferred(1, 3.0));
        assert_eq!(compiled.call((100, 3.0)).unwrap().1, 44);
    }
}
