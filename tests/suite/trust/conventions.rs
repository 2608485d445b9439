//! The conventions at kinks, ties and infinities, in loops long enough to be vectorised.

use cotangent::model::{Compiled, Model, Value};
use cotangent::{Backend, CpuLevel, Optimisation, Options};

const INF: f64 = f64::INFINITY;
const NAN: f64 = f64::NAN;
/// Whole vectors and a remainder, and the places of a first lane, a later one and the remainder.
const LENGTH: usize = 67;
const PLACES: [usize; 3] = [0, 21, 66];

/// The function in every way that it can be compiled.
fn builds(text: &str, wrt: &[&str]) -> Vec<(String, Compiled)> {
    let mut function = Model::parse("m.ct", text).unwrap().last_function().unwrap();
    if !wrt.is_empty() {
        function = function.value_and_grad(wrt).unwrap();
    }
    let without = |optimisation| Options::new().without(optimisation);
    let all = [
        ("interpreted", Options::new().backend(Backend::Interpreter)),
        ("native", Options::new()),
        ("baseline", Options::new().max_cpu_level(CpuLevel::Baseline)),
        ("scalar", without(Optimisation::Vectorise)),
        ("unfused", without(Optimisation::Fuse)),
        ("unsimplified", without(Optimisation::Simplify)),
    ];
    let compile = |(name, options)| {
        (
            format!("{name}: {text}"),
            function.compile_with(&options).unwrap(),
        )
    };
    all.map(compile).into()
}

fn flatten(value: &Value) -> Vec<f64> {
    match value {
        Value::F64(x) => vec![*x],
        Value::I64(x) => vec![*x as f64],
        Value::Tuple(parts) => parts.iter().flat_map(flatten).collect(),
        Value::Array(array) => array.as_slice::<f64>().unwrap().to_vec(),
        other => panic!("not numbers: {other:?}"),
    }
}

fn with(place: usize, special: f64, ordinary: f64) -> Vec<f64> {
    (0..LENGTH)
        .map(|i| if i == place { special } else { ordinary })
        .collect()
}

#[track_caller]
fn assert_same(context: &str, found: &[f64], expected: &[f64]) {
    let same = |(a, b): (&f64, &f64)| {
        a == b || (a.is_nan() && b.is_nan()) || (b.is_finite() && (a - b).abs() <= 1e-12 * b.abs())
    };
    assert!(
        found.len() == expected.len() && found.iter().zip(expected).all(same),
        "{context}: found {found:?}, expected {expected:?}"
    );
}

/// An expression in `x` and `y`, a point, and the partial derivatives there.
const POINTS: &[(&str, [f64; 2], [f64; 2])] = &[
    (
        "{ let r = sqrt(x); if x > 0.0 { r } else { 2.0 * y } }",
        [-1.0, 1.0],
        [0.0, 2.0],
    ),
    ("if y > 0.0 { x * x } else { y }", [INF, -1.0], [0.0, 1.0]),
    ("max(log(x), y) + min(1.0 / x, y)", [0.0, 1.0], [0.0, 2.0]),
    ("[sqrt(x), y][(y > 0.0) as i64]", [0.0, 1.0], [0.0, 1.0]),
    ("powi(sqrt(x), 2) + y", [0.0, 1.0], [NAN, 1.0]),
    ("max(x, y) + 4.0 * min(x, y)", [2.0, 2.0], [2.5, 2.5]),
    ("abs(x) + relu(x) + norm([x, y])", [0.0, 0.0], [0.0, 0.0]),
    (
        "floor(x) + ceil(x) + sign(y) + (x as i64) as f64",
        [2.0, 0.0],
        [0.0, 0.0],
    ),
    (
        "powi(x, 0) + pow(x, 0.0) + pow(0.0, y) + xlogy(0.0, x)",
        [0.0, 2.0],
        [0.0, 0.0],
    ),
    ("pow(x, y)", [-2.0, 3.0], [12.0, NAN]),
    (
        "tanh(x) + sigmoid(y)",
        [50.0, 100.0],
        [1.488_030_390_408_334_4e-43, 3.720_075_976_020_836e-44],
    ),
    (
        "softplus(x) + expm1(y)",
        [-100.0, -100.0],
        [3.720_075_976_020_836e-44; 2],
    ),
    ("softplus(x) + tanh(y)", [1000.0, 1000.0], [1.0, 0.0]),
    ("x / y", [1e200, 1e200], [1e-200, -1e-200]),
    ("0.0 * x * y", [INF, 1.0], [0.0, NAN]),
];

#[test]
fn one_special_point_among_ordinary_ones() {
    for (expression, point, partials) in POINTS {
        let text = format!(
            "fn f(a: [f64; n], b: [f64; n]) -> f64 {{ sum(map(zip(a, b), |(x, y)| {expression})) }}"
        );
        for (context, gradient) in builds(&text, &["a", "b"]) {
            let call = |place| {
                let arguments = [
                    with(place, point[0], 1.5).into(),
                    with(place, point[1], 0.5).into(),
                ];
                flatten(&gradient.call(&arguments).unwrap())
            };
            let ordinary = call(LENGTH);
            for place in PLACES {
                let expected = [0, 1].map(|k| with(place, partials[k], ordinary[1 + k * LENGTH]));
                assert_same(&context, &call(place)[1..], &expected.concat());
            }
        }
    }
}

/// Checks the value and then any gradient of a function of `a`, for each of the [`PLACES`].
#[track_caller]
fn check(result: &str, body: &str, wrt: &[&str], case: impl Fn(usize) -> (Vec<f64>, Vec<f64>)) {
    let text = format!("fn f(a: [f64; n]) -> {result} {{ {body} }}");
    for (context, function) in builds(&text, wrt) {
        for (argument, expected) in PLACES.map(&case) {
            assert_same(
                &context,
                &flatten(&function.call(&[argument.into()]).unwrap()),
                &expected,
            );
        }
    }
}

/// `special` from this place on.
fn from(place: usize, special: f64, ordinary: f64) -> Vec<f64> {
    (0..LENGTH)
        .map(|i| if i >= place { special } else { ordinary })
        .collect()
}

#[test]
fn the_first_wins_a_tie_and_a_nan_wins_all() {
    check("f64", "maximum(a) - 2.0 * minimum(-a)", &["a"], |place| {
        (
            from(place, 2.0, 1.0),
            [vec![6.0], with(place, 3.0, 0.0)].concat(),
        )
    });
    check("(i64, i64)", "(argmax(a), argmin(-a))", &[], |place| {
        (from(place, 2.0, 1.0), vec![place as f64; 2])
    });
    let all = "(maximum(a), minimum(a), sum(max(a, 1.0)), sum(min(1.0, a)), argmax(a), argmin(a))";
    for fill in [with, from] {
        check("(f64, f64, f64, f64, i64, i64)", all, &[], |place| {
            let index = place as f64;
            (
                fill(place, NAN, 1.0),
                vec![NAN, NAN, NAN, NAN, index, index],
            )
        });
    }
}

#[test]
fn unread_elements_contribute_nothing() {
    check(
        "f64",
        "sqrt(a)[argmax(a)] + maximum(log(a))",
        &["a"],
        |place| {
            (
                with(place, 1.0, 0.0),
                [vec![1.0], with(place, 1.5, 0.0)].concat(),
            )
        },
    );
    check(
        "[f64; _]",
        "transpose(jacobian(|v| sqrt(v), a))[argmax(a)]",
        &[],
        |place| (with(place, 1.0, 0.0), with(place, 0.5, 0.0)),
    );
}

#[test]
fn products_with_zeros() {
    let last = "scan(a, 1.0, |p, v| p * v)[n - 1]";
    let body = format!("product(a) + {last} + fold_inner(a, 1.0, |p, q| p * q)");
    check("f64", &body, &["a"], |place| {
        (
            with(place, 0.0, 1.0),
            [vec![0.0], with(place, 3.0, 0.0)].concat(),
        )
    });
    let second = "grad(|v| grad(|u| product(u), v)[1], update(a, 1, 0.0))";
    check("[f64; _]", second, &[], |place| {
        (with(place, 0.0, 1.0), with(place, 1.0, 0.0))
    });
}

#[test]
fn reductions_of_nothing() {
    check("f64", "logsumexp(a)", &["a"], |_| {
        (vec![-INF; LENGTH], [vec![-INF], vec![0.0; LENGTH]].concat())
    });
    check("f64", "logsumexp(a)", &["a"], |place| {
        (
            with(place, 3.0, -INF),
            [vec![3.0], with(place, 1.0, 0.0)].concat(),
        )
    });
    let all = "(sum(a), product(a), maximum(a), minimum(a), logsumexp(a))";
    check("(f64, f64, f64, f64, f64)", all, &[], |_| {
        (Vec::new(), vec![0.0, 1.0, -INF, INF, -INF])
    });
}

#[test]
fn integers_wrap_and_truncate_and_subnormals_stay() {
    let lowest = "(a[i] * -1e300) as i64";
    let body = format!(
        "(sum(build(n, |i| ({lowest} / -1 == {lowest}) as i64)),
          sum(build(n, |i| ({lowest} - 1 > 0) as i64)),
          sum(build(n, |i| (-7.0 * a[i]) as i64 / 2)),
          sum(build(n, |i| (-7.0 * a[i]) as i64 % 2)))"
    );
    check("(i64, i64, i64, i64)", &body, &[], |place| {
        (with(place, 1.0, 0.0), vec![LENGTH as f64, 1.0, -3.0, -1.0])
    });
    check("[f64; _]", "a / 4.0", &[], |place| {
        (with(place, 2e-323, 4.0), with(place, 5e-324, 1.0))
    });
}

#[test]
fn a_failure_in_any_lane_is_an_error_unless_that_lane_skips_it() {
    for (failing, phrase, others) in [
        ("a[i - n * a[i] as i64]", "out of bounds", 0.0),
        ("a[i + n * a[i] as i64]", "out of bounds", 0.0),
        ("a[i] * (1 / (1 - a[i] as i64)) as f64", "zero", 0.0),
        ("sum(build(-(a[i] as i64), |j| a[j]))", "negative", 0.0),
        ("sum(slice(a, a[i] as i64, 0))", "slice", 0.0),
        ("dot(a, slice(a, a[i] as i64, n))", "dot", 1.0),
        ("a[argmax(slice(a, n * a[i] as i64, n))]", "empty", 1.0),
    ] {
        let text = format!("fn f(a: [f64; n]) -> f64 {{ sum(build(n, |i| {failing})) }}");
        for (context, gradient) in builds(&text, &["a"]) {
            for place in PLACES {
                let error = gradient
                    .call(&[with(place, 1.0, 0.0).into()])
                    .unwrap_err()
                    .to_string();
                assert!(
                    error.contains(phrase) && error.contains("m.ct:1"),
                    "{context}: {error}"
                );
            }
        }
        let guarded = format!("sum(build(n, |i| if a[i] > 0.0 {{ 2.0 }} else {{ {failing} }}))");
        check("f64", &guarded, &[], |place| {
            (
                with(place, 1.0, 0.0),
                vec![2.0 + others * (LENGTH - 1) as f64],
            )
        });
    }
}

#[test]
fn long_narrow_sums_do_not_drift() {
    let text = "fn f(w: f32, n: i64) -> f32 { sum(build(n, |_| w * 0.1)) }";
    let exact = Value::F32((100_000.0 * f64::from(0.1_f32)) as f32);
    for (context, gradient) in builds(text, &["w"]) {
        let found = gradient
            .call(&[Value::F32(1.0), Value::I64(100_000)])
            .unwrap();
        let expected = Value::Tuple(vec![exact.clone(), Value::Tuple(vec![exact.clone()])]);
        assert_eq!(found, expected, "{context}");
    }
}
