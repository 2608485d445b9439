//! Bit operations and random numbers, singly and in lanes.

use cotangent::prelude::*;
use cotangent::{CpuLevel, random_normal, random_uniform};

use super::{backends, compile};
use cotangent::model::Value;

fn settings() -> Vec<Options> {
    let others = [
        Options::new().max_cpu_level(CpuLevel::Baseline),
        Options::new().threads(2),
    ];
    [backends(), others].concat()
}

macro_rules! bits_are_those_of_rust {
    ($($name:ident: $ty:ident,)*) => {$(
        #[test]
        fn $name() {
            let cases: [(&str, fn($ty, $ty) -> $ty); 8] = [
                ("x & y", |x, y| x & y),
                ("x | y ^ 0x55", |x, y| x | y ^ 0x55),
                ("x << y", |x, y| x.wrapping_shl(y as u32)),
                ("x >> y", |x, y| x.wrapping_shr(y as u32)),
                ("x << 29 >> 3", |x, _| x << 29 >> 3),
                ("x >> b[0]", |x, _| x.wrapping_shr(-40_i32 as u32)),
                ("rem_euclid(x, y | 1)", |x, y| x.wrapping_rem_euclid(y | 1)),
                ("clamp(x, -99, y * y)", |x, y| x.clamp(-99, y * y)),
            ];
            let b: Vec<$ty> = (-40..70).collect();
            let a: Vec<$ty> = b.iter().map(|k| k.wrapping_mul(<$ty>::MAX / 7)).collect();
            for (expression, plain) in cases {
                let text = format!(
                    "fn f(a: [{0}; n], b: [{0}; n]) -> [{0}; n] {{ map(zip(a, b), |(x, y)| {expression}) }}",
                    stringify!($ty)
                );
                let expected: Vec<$ty> = a.iter().zip(&b).map(|(&x, &y)| plain(x, y)).collect();
                for options in settings() {
                    let found = compile(&text, &options).call(&[a.clone().into(), b.clone().into()]);
                    assert_eq!(found.unwrap(), Value::from(expected.clone()), "{text}");
                }
            }
        }
    )*};
}

bits_are_those_of_rust! {
    the_bits_of_i64: i64,
    the_bits_of_i32: i32,
}

#[test]
fn draws_are_the_same_everywhere_and_have_their_moments() {
    const COUNT: i64 = 20_000;
    let draws = trace(|seed: Scalar<i64>| {
        let uniform = build(COUNT, |i| random_uniform(seed, i));
        (uniform, build(COUNT, |i| random_normal(seed, i)))
    });
    let call = |options| {
        draws
            .as_ref()
            .unwrap()
            .compile_with(&options)
            .unwrap()
            .call(0)
            .unwrap()
    };
    let all: Vec<(Vec<f64>, Vec<f64>)> = settings().into_iter().map(call).collect();
    assert!(all.iter().all(|other| *other == all[0]));
    let (uniform, normal) = &all[0];
    // The first word of Philox's published answer for a zero key and counter.
    assert_eq!(
        uniform[0],
        (0xca00a0459843d_u64 as f64 + 0.5) * f64::EPSILON
    );
    type Centred = fn(f64, f64) -> f64;
    let moments: [(Centred, f64); 6] = [
        (|u, _| u - 0.5, 0.29),
        (|u, _| u * u - 1.0 / 3.0, 0.3),
        (|_, z| z, 1.0),
        (|_, z| z * z - 1.0, 1.42),
        (|_, z| z.powi(4) - 3.0, 9.8),
        (|u, z| (u - 0.5) * z, 0.29),
    ];
    for (centred, deviation) in moments {
        let total: f64 = uniform
            .iter()
            .zip(normal)
            .map(|(&u, &z)| centred(u, z))
            .sum();
        assert!(total.abs() < 4.0 * deviation * (COUNT as f64).sqrt());
    }
}

#[test]
fn a_draw_is_a_constant_to_derivatives() {
    let scaled = trace(|s: Scalar| build(9, |i| s * random_normal(3, i)).sum()).unwrap();
    for options in backends() {
        let gradient = scaled.value_and_grad().compile_with(&options).unwrap();
        let (value, slope) = gradient.call(2.0).unwrap();
        assert!(value != 0.0 && (value - 2.0 * slope).abs() < 1e-14);
    }
}
