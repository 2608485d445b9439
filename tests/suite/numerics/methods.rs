//! `Scalar`'s methods give what the floats' own do.

use cotangent::CpuLevel;
use cotangent::prelude::*;

use super::{assert_close, backends};

const POINTS: [f64; 17] = [
    0.0,
    -0.0,
    0.5,
    -0.5,
    0.49999999999999994,
    1.5,
    -2.5,
    0.1,
    -7.3,
    2.2,
    4503599627370497.0,
    1e-310,
    1e-40,
    1.7e308,
    f64::INFINITY,
    f64::NEG_INFINITY,
    f64::NAN,
];

/// Compares each expression with itself in plain Rust, at every pair of points.
macro_rules! compare {
    ($ty:ident, $tolerance:expr, |$x:ident, $y:ident| $($expression:expr),* $(,)?) => {{
        let points = POINTS.map(|x| x as $ty);
        let (xs, ys) = (points.repeat(17), points.map(|y| [y; 17]).concat());
        let baseline = Options::new().max_cpu_level(CpuLevel::Baseline);
        let traced = trace(|xs: Vector<$ty>, ys: Vector<$ty>| {
            let ($x, $y) = (xs, ys);
            [$($expression.cast::<f64>()),*]
        });
        for options in backends().into_iter().chain([baseline]) {
            let function = traced.as_ref().unwrap().compile_with(&options).unwrap();
            let mut all = function.call((&xs[..], &ys[..])).unwrap().into_iter();
            $(for ((&$x, &$y), found) in xs.iter().zip(&ys).zip(all.next().unwrap()) {
                let expected = f64::from($expression);
                let context = format!("{} at {:?}", stringify!($expression), [$x, $y]);
                assert_close(&[found], &[expected], $tolerance, &context);
                assert_eq!(found.signum().max(0.0), expected.signum().max(0.0), "{context}");
            })*
        }
    }};
}

macro_rules! tests {
    ($($name:ident: $ty:ident,)*) => {$(
        #[test]
        fn $name() {
            compare!($ty, 0.0, |x, y| x.round(), x.round_ties_even(), x.trunc(), x.fract(),
                x.recip(), x.signum(), x.copysign(y), x.mul_add(y, -0.25), x.midpoint(y),
                x.rem_euclid(y), x.div_euclid(y), x.clamp(-1.0, 1.5), x.to_degrees(),
                x.to_radians(), x.is_finite(), x.is_infinite(), x.is_normal(),
                x.is_sign_negative(), x.is_sign_positive());
            compare!($ty, 4.0 * f64::from(<$ty>::EPSILON), |x, y| x.hypot(y), x.log(y), x.log2(),
                x.log10(), x.exp2(), x.cbrt(), x.atanh(), x.sin_cos().0, x.sin_cos().1);
        }
    )*};
}

tests! {
    the_methods_of_f64: f64,
    the_methods_of_f32: f32,
}

#[test]
fn piecewise_methods_have_their_slopes() {
    type Method = fn(Scalar, Scalar, Scalar) -> Scalar;
    let cases: [(Method, [f64; 3], [f64; 3]); 9] = [
        (|x, a, b| x.clamp(a, b), [1.0, 1.0, 2.0], [1.0, 0.0, 0.0]),
        (|x, a, b| x.clamp(a, b), [2.0, 1.0, 2.0], [1.0, 0.0, 0.0]),
        (|x, a, b| x.clamp(a, b), [0.0, 1.0, 2.0], [0.0, 1.0, 0.0]),
        (|x, a, b| x.clamp(a, b), [3.0, 1.0, 2.0], [0.0, 0.0, 1.0]),
        (|x, a, b| x.mul_add(a, b), [3.0, 5.0, 2.0], [5.0, 3.0, 1.0]),
        (
            |x, a, b| x.rem_euclid(a) + b.fract(),
            [-7.3, -2.2, 0.5],
            [1.0, -4.0, 1.0],
        ),
        (
            |x, a, b| x.copysign(a) + b.round(),
            [3.0, -5.0, 2.5],
            [-1.0, 0.0, 0.0],
        ),
        (
            |x, a, b| x.midpoint(a) + b.signum(),
            [3.0, 5.0, 0.0],
            [0.5, 0.5, 0.0],
        ),
        (
            |x, a, b| x.div_euclid(a) + b.trunc(),
            [7.0, 2.0, 1.0],
            [0.0; 3],
        ),
    ];
    for (method, [x, a, b], expected) in cases {
        let gradient = trace(method).unwrap().value_and_grad();
        for options in backends() {
            let (_, found) = gradient
                .compile_with(&options)
                .unwrap()
                .call((x, a, b))
                .unwrap();
            assert_eq!(<[f64; 3]>::from(found), expected);
        }
    }
}
