//! Operations on `f32`s, which wide vectors do in lanes of that type.

use super::inlined::targets;
use super::*;

/// Numbers of every size and kind, so many that whole blocks and a rest take them.
fn arguments(seed: u64) -> Vec<f32> {
    let mut rng = fastrand::Rng::with_seed(seed);
    let mut all = vec![
        0.0,
        -0.0,
        1e-45,
        f32::MAX,
        f32::INFINITY,
        -f32::INFINITY,
        f32::NAN,
    ];
    all.extend([87.0, -87.0, 88.72283, 88.72284, -103.97207, -103.97209]);
    all.extend((0..500).map(|_| f32::from_bits(rng.u32(..))));
    for range in [1e-3, 1.0, 20.0, 87.0, 110.0] {
        all.extend((0..1000).map(|_| range * (2.0 * rng.f32() - 1.0)));
    }
    all
}

fn run(formula: &str, options: &Options, arguments: [&[f32]; 2]) -> Vec<f64> {
    let text = format!(
        "fn f(xs: [f32; n], ys: [f32; n]) -> [f64; n] {{
            map(build(n, |i| {{ let x = xs[i]; let y = ys[i]; {formula} }}), |z| z as f64)
        }}"
    );
    numbers(
        &compile(&text, options),
        &arguments.map(|x| x.to_vec().into()),
    )
}

#[test]
fn arithmetic_gives_the_bits_of_rust() {
    let (xs, mut ys) = (arguments(1), arguments(2));
    ys.rotate_left(3);
    let check = |formula: &str, rust: fn(f32, f32) -> f32| {
        for options in targets() {
            let found = run(formula, &options, [&xs, &ys]);
            for ((&x, &y), found) in xs.iter().zip(&ys).zip(found) {
                let expected = f64::from(rust(x, y));
                let is_same = found.to_bits() == expected.to_bits();
                assert!(
                    is_same || (found.is_nan() && expected.is_nan()),
                    "{formula} of {x}, {y}"
                );
            }
        }
    };
    check("(x * y + 0.1) / (x - y)", |x, y| (x * y + 0.1) / (x - y));
    check("sqrt(abs(-x * y)) - floor(y) * x", |x, y| {
        (-x * y).abs().sqrt() - y.floor() * x
    });
    check("y * (if x < y { x * x } else { y / 3.0 })", |x, y| {
        y * if x < y { x * x } else { y / 3.0 }
    });
    check("(x as f64 * 0.1) as f32 + y", |x, y| {
        (f64::from(x) * 0.1) as f32 + y
    });
}

#[test]
fn an_array_of_results_is_stored_whole() {
    let text = "fn f(x: [f32; n], c: f32) -> [f32; n] { x * x + c }";
    for options in targets() {
        let compiled = compile(text, &options);
        for n in [1, 7, 16, 33, 100] {
            let x = Vec::from_iter((0..n).map(|i| i as f32 / 7.0));
            let expected = Vec::from_iter(x.iter().map(|x| x * x + 0.3));
            let found = compiled.call(&[x.into(), 0.3_f32.into()]).unwrap();
            assert_eq!(found, expected.into());
        }
    }
}

#[test]
fn the_exponential_is_within_an_ulp_and_its_slope_has_the_range_of_an_f64() {
    let xs = arguments(1);
    let slope = "grad(|s| exp(x + s as f32) as f64, 0.0)";
    for options in targets() {
        let [values, slopes] = ["exp(x)", slope].map(|f| run(f, &options, [&xs, &xs]));
        for ((&x, value), slope) in xs.iter().zip(values).zip(slopes) {
            let truth = f64::from(x).exp();
            let nearest = truth as f32;
            let is_near = (nearest.next_down()..=nearest.next_up()).contains(&(value as f32));
            assert!(is_near || (x.is_nan() && value.is_nan()), "{value} at {x}");
            if x < -103.98 {
                assert_eq!(slope, 0.0, "at {x}");
            } else if (-103.97..700.0).contains(&x) {
                assert!((slope / truth - 1.0).abs() < 1.2e-7, "{slope} at {x}");
            }
        }
    }
}

#[test]
fn a_long_sum_does_not_drift() {
    let text = "fn f(x: [f32; n]) -> f64 { sum(x * x) as f64 }";
    let expected = f64::from((f64::from(0.1_f32 * 0.1) * 1e6) as f32);
    for options in targets() {
        let found = numbers(&compile(text, &options), &[vec![0.1_f32; 1_000_000].into()]);
        assert_eq!(found, [expected]);
    }
}
