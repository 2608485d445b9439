//! Saturated functions pass nothing on, and never hide the slope of an infinity that they made.

use cotangent::Optimisation;

use super::*;

/// Checks the partials by `x` and `s` in each mode, and the second by `x` in two mixes.
#[track_caller]
fn check(ty: &str, expression: &str, at: [f64; 2], [by_x, by_s, twice]: [f64; 3], all: &[Options]) {
    let modes = [true, false].map(|is_reverse| {
        let [x, s] = ["x", "s"].map(|by| derivative(expression, by, is_reverse));
        format!("{x}, {s}, {}", derivative(&x, "x", !is_reverse))
    });
    let text = format!(
        "fn f(x: f64, s: f64) -> [f64; 6] {{ let (x, s) = (x as {ty}, s as {ty}); [{}] as f64 }}",
        modes.join(", ")
    );
    for options in all {
        let found = numbers(&compile(&text, options), &at.map(Value::F64));
        assert_close(&found, &[by_x, by_s, twice].repeat(2), 1e-12, &text);
    }
}

/// Expressions that are 0 by saturation, from these points on in `f64` and in `f32`.
const VANISHING: [(&str, [f64; 2]); 14] = [
    ("exp(x)", [-745.14, -103.98]),
    ("exp2(x)", [-1075.0, -150.0]),
    ("1.0 + expm1(x)", [-745.14, -103.98]),
    ("1.0 - erf(x)", [27.3, 10.21]),
    ("erfc(x)", [27.3, 10.21]),
    ("ndtr(x)", [-38.58, -14.36]),
    ("-log_ndtr(x)", [38.58, 14.36]),
    ("sigmoid(x)", [-745.14, -103.98]),
    ("1.0 - sigmoid(x)", [745.14, 103.98]),
    ("-log_sigmoid(x)", [745.14, 103.98]),
    ("softplus(x)", [-745.14, -103.98]),
    ("1.0 + tanh(x)", [-372.57, -52.68]),
    ("0.5 * PI - atan(x)", [6.4e161, 3.8e22]),
    ("exp(-x * x)", [INF, INF]),
];

#[test]
fn a_saturated_function_is_constant_beside_an_infinite_slope() {
    for (zero, points) in VANISHING {
        for (ty, x) in ["f64", "f32"].into_iter().zip(points) {
            let root = format!("sqrt(s * ({zero})) + s");
            check(ty, &root, [x, 1.5], [0.0, 1.0, 0.0], &backends());
        }
    }
}

#[test]
fn a_slope_that_has_not_underflowed_is_kept() {
    let slope = (-100_f64).exp();
    let narrow = f64::from(slope as f32);
    check(
        "f32",
        "exp(x)",
        [-100.0, 1.0],
        [narrow, 0.0, narrow],
        &backends(),
    );
    // The operand's type decides, and not the type that it came from.
    let wide = "(1e60 * exp(x as f64 - 100.0) > 0.0) as i64 as f32 * x";
    check("f32", wide, [-100.0, 1.0], [1.0, 0.0, 0.0], &backends());
    let tiny = (-744_f64).exp();
    check(
        "f64",
        "exp(x)",
        [-744.0, 1.0],
        [tiny, 0.0, tiny],
        &backends(),
    );
}

#[test]
fn it_stays_constant_through_arrays_loops_and_derivatives() {
    let plain = backends()[1].clone().without(Optimisation::Fuse);
    let all = [&backends()[..], &[plain.without(Optimisation::Simplify)]].concat();
    for expression in [
        "{ let e = exp(build(19, |i| x - i as f64)); sum(sqrt(s * e / (1.0 + s * sum(e)))) }",
        "sqrt(iterate(20, exp(x), |p, _| p * s))",
        "sqrt(s * update([s, s], (x < 0.0) as i64, exp(x))[1])",
        "sqrt(s * sum(if x < 0.0 { [exp(x), 0.0] } else { [s, x] }))",
        "{ let e = exp(x); sqrt(s * e) - 2.0 * sqrt(e * e) + 0.0 * sqrt(e) + pow(e, s / 3.0) }",
        "{ let p = exp([0.0, x]) / sum(exp([0.0, x])); sum(xlogy(p, p)) }",
        "exp(log(s * sigmoid(x)))",
        "norm([s * exp(x), exp(x)]) + exp(x) * sqrt(s - 1.5)",
        "grad(|t| sqrt(t * s * exp(x)), 2.0)",
        "recompute(|| sqrt(s * exp(x)))",
    ] {
        check("f64", expression, [-800.0, 1.5], [0.0; 3], &all);
    }
}

#[test]
fn a_product_that_rounds_the_last_of_a_tail_to_zero_is_constant() {
    let roots = "sqrt(s * (0.25 * exp(x))) + sqrt(s * exp(2.0 * x))";
    check("f64", roots, [-740.0, 1e-3], [0.0; 3], &backends());
    // A subnormal number that is not in a tail has a slope to keep.
    let steep = "s * tanh(x) + sqrt(exp(x - 800.0))";
    check(
        "f64",
        steep,
        [1e-322, 1e-3],
        [1e-3, 1e-322, 0.0],
        &backends(),
    );
}

#[test]
fn an_infinite_bound_adds_nothing() {
    for (expression, at) in [
        ("log_ndtr(x / s)", INF),
        ("log(ndtr(x * s))", INF),
        ("log1mexp(log_ndtr(x / s))", -INF),
        ("gammainc(s, x * s)", INF),
        ("logaddexp(1.0, x * s)", -INF),
    ] {
        check("f64", expression, [at, 1.5], [0.0; 3], &backends());
    }
}

#[test]
fn a_computed_zero_is_not_constant() {
    for (expression, expected) in [
        ("0.0 * sqrt(x)", [NAN, 0.0, NAN]),
        ("sqrt(s * tanh(x) * tanh(x))", [NAN, NAN, NAN]),
        ("s * tanh(x) * exp(x)", [1.5, 0.0, 3.0]),
    ] {
        check("f64", expression, [0.0, 1.5], expected, &backends());
    }
}

#[test]
fn the_slope_of_an_infinity_that_underflow_made_is_not_zero() {
    for (ty, x) in [("f64", -800.0), ("f32", -120.0)] {
        for expression in [
            "log(sigmoid(x))",
            "log1p(-sigmoid(-x))",
            "log(sqrt(2.0 * exp(x)))",
            "1.0 / sum(exp(build(9, |i| x)))",
            "powi(softplus(x), -2)",
            "exp(x) / exp(x - 1.0)",
            "atanh(tanh(x))",
            "ndtri(ndtr(x))",
            "log(grad(|t| sigmoid([x][0] * t), 1.0))",
            "grad(|t| log(t), exp(x))",
            "log(vjp(|t| t + t, x, exp(x)).1)",
            "custom_vjp(exp(x), |t| (log(t), t), |t, d| d / t)",
        ] {
            let sum = format!("{expression} + s");
            check(ty, &sum, [x, 1.5], [NAN, 1.0, NAN], &backends());
        }
    }
}

#[test]
fn only_the_infinite_elements_have_no_slope() {
    let text =
        "fn f(x: [f64; n]) -> [f64; n] { grad(|x| sum(log(sigmoid(x)) + sqrt(exp(-x))), x) }";
    let x: Vec<f64> = [-800.0, 0.0, 800.0].repeat(7);
    for options in backends() {
        let found = numbers(&compile(text, &options), &[x.clone().into()]);
        assert_close(&found, &[NAN, 0.0, 0.0].repeat(7), 0.0, text);
    }
}

#[test]
fn a_kink_hides_an_underflow_in_both_versions() {
    for flat in [
        "abs(exp(x)) + 0.5",
        "max(exp(x), 0.5)",
        "hypot(exp(x), 0.0) + 0.5",
    ] {
        let text = format!("fn f(x: f64, s: f64) -> f64 {{ grad(|x| s / ({flat}) + x, x) }}");
        for options in backends() {
            let at = [-800.0, f64::INFINITY].map(Value::F64);
            assert_close(&numbers(&compile(&text, &options), &at), &[1.0], 0.0, &text);
        }
    }
}

#[test]
fn an_infinity_that_underflow_did_not_make_keeps_its_slopes() {
    let plain = backends()[0].clone().without(Optimisation::Simplify);
    let all = [&backends()[..], &[plain]].concat();
    for (expression, by_s) in [
        ("jvp(|t| t * s + exp(x) - INFINITY, 1.0, 1.0).0", 1.0),
        ("grad(|t| t * (s + exp(x) + INFINITY), 1.0)", 1.0),
        ("(INFINITY + exp(x)) / exp(s)", -INF),
        ("pow(1e200 + exp(x), s + 0.5)", INF),
        (
            "log(grad(|t| t[0] * exp(x) + t[1] * (s - 1.5), [1.0, 1.0])[1])",
            INF,
        ),
        (
            "log(custom_vjp((exp(x), s - 1.5), |t| (t.1, 0.0), |_, d| (0.0, d)))",
            INF,
        ),
        (
            "log(floor(exp(x)) + stop_gradient(exp(x)) + (s - 1.5))",
            INF,
        ),
        ("log(gammaincc(2.0, INFINITY + exp(x)) + (s - 1.5))", INF),
    ] {
        check("f64", expression, [-800.0, 1.5], [0.0, by_s, 0.0], &all);
    }
    let powers = "log(pow(exp(x), s))";
    check("f64", powers, [-800.0, 1.5], [NAN, 0.0, NAN], &all);
    // The slope that has underflowed is as nothing beside the other.
    for options in all {
        let text = "fn f(x: f64) -> f64 { jvp(|x| log(exp(x) + (x + 800.0)), x, 1.0).1 }";
        let found = numbers(&compile(text, &options), &[Value::F64(-800.0)]);
        assert_close(&found, &[INF], 0.0, text);
    }
}

#[test]
fn a_nested_derivative_at_an_infinite_logit_has_slopes() {
    let text = "fn f(x: [f64; n]) -> [f64; n] { grad(|x| { \
        let logits = reshape(log_softmax(x), (n, 1)); \
        sum(jvp(|m| matmul(m, stack([[2.0]])), logits, logits).0) }, x) }";
    for options in backends() {
        let found = numbers(&compile(text, &options), &[vec![0.0, -INF].into()]);
        assert_close(&found, &[-2.0, 2.0], 0.0, text);
    }
}
