//! What a pattern holds, and that it serves every value of the floats.

use cotangent::model::{Model, Value};
use cotangent::{ErrorKind, Workspace};

use super::{assert_dense, backends, picture};

const POINTS: [[f64; 4]; 4] = [
    [0.5, 1.5, 2.5, 3.5],
    [3.0, -1.0, 0.25, -2.0],
    [-0.5, 2.0, -3.0, 1.0],
    [0.0, 0.0, 1.0, 0.0],
];

/// The Jacobian of a vector, or the Hessian of a number, has this pattern and the dense one's values.
#[track_caller]
fn check(result: &str, body: &str, expected: &str) {
    let source = format!("fn f(x: [f64; n]) -> {result} {{ {body} }}");
    let model = Model::parse("m.ct", &source).unwrap();
    let (f, points) = (
        model.last_function().unwrap(),
        POINTS.map(|x| [x.to_vec().into()]),
    );
    let dense = match result {
        "f64" => f.value_and_hessian(&["x"]),
        _ => f.value_and_jacobian(&["x"]),
    };
    let dense = dense.unwrap().compile_with(&backends()[1]).unwrap();
    for options in backends() {
        let sparse = match result {
            "f64" => f.sparse_hessian_with(&["x"], &points[0], &options, &mut Workspace::new()),
            _ => f.sparse_jacobian_with(&["x"], &points[0], &options, &mut Workspace::new()),
        };
        let mut sparse = sparse.unwrap();
        assert_eq!(picture(sparse.matrix()), expected, "{body}");
        for point in &points {
            let both = dense.call(point).unwrap();
            let matrix = &both.as_tuple().unwrap()[1].as_tuple().unwrap()[0];
            let floats = matrix.as_array().unwrap().as_slice().unwrap();
            assert_dense(sparse.call(point).unwrap().1, floats);
        }
    }
}

#[track_caller]
fn jacobian(body: &str, expected: &str) {
    check("[f64; _]", body, expected);
}

#[test]
fn a_branch_on_integers_counts_one_side_and_one_on_floats_both() {
    jacobian(
        "build(2, |i| if i == 0 { x[0] } else { x[3] })",
        "x... ...x",
    );
    jacobian("[if x[1] > 0.0 { x[0] } else { x[3] }]", "x..x");
    jacobian(
        "[max(x[0], x[1]), floor(x[2]), stop_gradient(x[3])]",
        "xx.. .... ....",
    );
    jacobian("if x[0] > 0.0 { x[0..2] } else { x[2..4] }", "x.x. .x.x");
    jacobian(
        "let mut y = x; if x[0] > 0.0 { y[1] = x[2]; } y",
        "x... .xx. ..x. ...x",
    );
}

#[test]
fn an_index_from_floats_reaches_all_that_it_could() {
    jacobian(
        "build(2, |i| x[if x[i] > 0.0 { i } else { i + 2 }])",
        "x.x. .x.x",
    );
    jacobian("[x[(abs(x[0]) as i64) % n], x[1]]", "xxxx .x..");
    jacobian("[maximum(x[0..2]), x[2]]", "xx.. ..x.");
    jacobian(
        "build(2, |i| x[2 * i + min(max(x[0] as i64, 0), 1)])",
        "xx.. ..xx",
    );
    jacobian("sort(x[0..3])", "xxx. xxx. xxx.");
    jacobian(
        "let mut y = x[0..2]; y[(abs(x[3]) as i64) % 2] = x[2]; y",
        "x.x. .xx.",
    );
}

#[test]
fn a_loop_that_floats_end_counts_every_number_of_iterations() {
    let newton = "map(x, |a| { let mut r = 4.0; \
                  while abs(r * r - a * a - 1.0) > 1e-9 { r = (r + (a * a + 1.0) / r) / 2.0; } r })";
    jacobian(newton, "x... .x.. ..x. ...x");
    let shifts = "let mut s = (x[0], x[1], x[2]); let mut t = x[3]; \
                  while t > 0.0 { s = (s.1, s.2, s.2); t -= 1.0; } [s.0, s.1, s.2]";
    jacobian(shifts, "xxx. .xx. ..x.");
    jacobian("[sum(build(abs(x[0]) as i64, |_| x[1]))]", ".x..");
}

#[test]
fn a_custom_rule_decides_its_own_pattern() {
    let rule = "[custom_vjp((x[0], x[1]), |(a, b)| (a, ()), |_, d| (0.0, 3.0 * d))]";
    jacobian(rule, ".x..");
}

#[test]
fn an_infinite_slope_stays_in_its_own_entry() {
    jacobian(
        "build(2, |i| sqrt(abs(x[i]) + x[i] * x[i]) + x[i + 2])",
        "x.x. .x.x",
    );
    jacobian("build(2, |i| sqrt(x[i]) * x[2] + x[3])", "x.xx .xxx");
    jacobian(
        "[sqrt(exp(-800.0 * (1.0 + x[0] * x[0]))), norm(x[1..3])]",
        "x... .xx.",
    );
}

#[test]
fn a_hessian_has_entries_only_where_floats_meet_in_a_curve() {
    check(
        "f64",
        "x[0] * x[1] + 3.0 * x[2] + sin(x[3])",
        ".x.. x... .... ...x",
    );
    let chain = "sum(build(n - 1, |i| if x[i] > 0.0 { sin(x[i] - x[i + 1]) } else { 0.0 }))";
    check("f64", chain, "xx.. xxx. .xxx ..xx");
    check("f64", "exp(x[0] + x[1]) + sum(x)", "xx.. xx.. .... ....");
}

/// Each of these would take hours if a step were quadratic.
#[test]
fn long_programs_with_few_entries_are_surveyed_in_linear_time() {
    const N: usize = 30_000;
    for (body, entries) in [
        ("let m = mean(x); [sum(map(x, |a| sin(a - m)))]", N),
        (
            "let mut s = x[0]; let mut y = x; for i in 0..n { s = sin(s) * x[i % 2]; y[i] = s; } y",
            2 * N - 1,
        ),
        (
            "let mut y = x; for i in 0..n { if y[i] > 1.0 { y[i] *= y[0]; } } y",
            2 * N - 1,
        ),
        ("[sum(map(x, |a| x[(a as i64) % n]))]", N),
    ] {
        let source = format!("fn f(x: [f64; n]) -> [f64; _] {{ {body} }}");
        let f = Model::parse("m.ct", &source).unwrap().last_function();
        let sparse = f.unwrap().sparse_jacobian(&["x"], &[vec![1.0; N].into()]);
        assert_eq!(sparse.unwrap().matrix().values().len(), entries, "{body}");
    }
}

#[test]
fn a_pattern_that_floats_make_too_large_or_shapeless_is_refused_at_its_line() {
    let refusal = |body: &str, n| {
        let source = format!("fn f(x: [f64; n]) -> [f64; _] {{\n{body}\n}}");
        let f = Model::parse("m.ct", &source).unwrap().last_function();
        let x = [Value::from(vec![1.0; n])];
        let error = f.unwrap().sparse_jacobian(&["x"], &x).unwrap_err();
        assert!(error.message().contains("on floats"), "{error}");
        (error.kind(), error.line())
    };
    assert_eq!(
        refusal("map(x, |a| x[a as i64])", 70_000),
        (ErrorKind::Limit, Some(2))
    );
    assert_eq!(
        refusal("x[0..x[0] as i64]", 3),
        (ErrorKind::Program, Some(2))
    );
}
