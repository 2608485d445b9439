//! Kinks, ties, infinities, and values that are never used.

use super::harness::cases;

#[test]
fn an_unused_value_contributes_nothing() {
    cases(
        r#"
        fn untaken(x: f64) -> f64 { let root = sqrt(x); if x > 0.0 { root } else { 2.0 * x } }
        > grad -1 => -2, 2
        > hessian 0 => 0, 0
        fn loser(x: f64) -> f64 { max(log(x), 1.0) + maximum([5.0, sqrt(x)]) + relu(log(x)) }
        > grad 0 => 6, 0
        fn unread(a: [f64; _]) -> f64 { log(a)[1] }
        > grad [0, 1, -1] => 0, [0, 1, 0]
        fn column(a: [f64; n], m: i64) -> [f64; _] { slice(sqrt(a), 0, m) }
        > jacobian [0, 1], 2 => [0, 1], [["Infinity", 0], [0, 0.5]]
        > jacobian [0, 1, 0], 2 => [0, 1], [["Infinity", 0, 0], [0, 0.5, 0]]
    "#,
    );
}

#[test]
fn a_computed_zero_is_not_absent() {
    cases(
        r#"
        fn f(x: f64) -> f64 { 0.0 * sqrt(x) }
        > grad 0 => 0, "NaN"
        > eval "Infinity" => "NaN"
        fn subnormal(x: f64) -> f64 { x / 4.0 }
        > eval 2e-323 => 5e-324
    "#,
    );
}

#[test]
fn ties_and_nans() {
    cases(
        r#"
        fn of_two(a: f64, b: f64) -> [f64; 2] { [max(a, b), min(a, b)] }
        > jacobian 1, 1 => [1, 1], [0.5, 0.5], [0.5, 0.5]
        > eval 1, "NaN" => ["NaN", "NaN"]
        > eval "NaN", 1 => ["NaN", "NaN"]
        fn of_many(m: [f64; _, _]) -> f64 { maximum(m) + 10.0 * minimum(m) }
        > grad [[0, 3], [3, 0]] => 3, [[10, 1], [0, 0]]
        > eval [[0, 3], ["NaN", 9]] => "NaN"
    "#,
    );
}

#[test]
fn corners_have_derivative_zero() {
    cases(
        r#"
        fn length(a: [f64; _]) -> f64 { norm(a) }
        > grad [0, 0] => 0, [0, 0]
        fn powers(x: f64) -> f64 { powi(x, 0) + pow(x, 0.0) + xlogy(0.0, x) + pow(0.0, x + 1.0) }
        > grad 0 => 2, 0
        fn negative_base(x: f64, y: f64) -> f64 { pow(x, y) }
        > grad -2, 3 => -8, 12, "NaN"
    "#,
    );
}

#[test]
fn logsumexp_at_the_extremes() {
    cases(
        r#"
        fn f(a: [f64; _]) -> f64 { logsumexp(a) }
        > grad [] => "-Infinity", []
        > grad ["-Infinity"] => "-Infinity", [0]
        > grad [-2000, -2000] => -1999.30685281944, [0.5, 0.5]
        > hessian [0, 0] => 0.6931471805599453, [[0.25, -0.25], [-0.25, 0.25]]
        > eval [1, "Infinity"] => "Infinity"
        > eval [1, "NaN"] => "NaN"
    "#,
    );
}

#[test]
fn tails_keep_their_accuracy() {
    cases(
        r#"
        fn saturating(x: f64) -> f64 { sigmoid(x) }
        > grad 100 => 1, 3.720075976020836e-44
        fn quotient(a: f64, b: f64) -> f64 { a / b }
        > grad 1e200, 1e200 => 1, 1e-200, -1e-200
    "#,
    );
}

#[test]
fn only_what_runs_can_fail() {
    cases(
        r#"
        fn guarded(a: [f64; n], k: i64) -> f64 { if k == 0 { 0.0 } else { sum(build(n, |_| a[5] + (1 / (k - 1)) as f64)) } }
        > grad [1], 0 => 0, [0]
        > grad [], 1 => 0, []
        fn raised(x: f64) -> f64 { if x < 0.0 { error("x is negative") } else { 0.0 } }
        > eval 1 => 0
        > eval -1 => fails x is negative
        > grad -1 => fails x is negative
        fn in_a_loop(a: [f64; _]) -> f64 { sum(map(a, |x| if x < 0.0 { error("one is negative") } else { 0.0 })) }
        > grad [1, -1] => fails one is negative
        fn always(x: f64) -> f64 { error("not written") }
        > grad 1 => fails not written
    "#,
    );
}

#[test]
fn powers_of_zero_are_flat_at_every_order() {
    cases(
        r#"
        fn law(p: [f64; 2]) -> f64 { p[0] * (pow(0.0, p[1]) + pow(1.0, p[1])) }
        > hessian [3, 2] => 3, [[0, 0], [0, 0]]
        fn both(x: [f64; 2]) -> f64 { pow(x[0], x[1]) }
        > hessian [0, 2] => 0, [[2, 0], [0, 0]]
        fn roots(x: f64) -> f64 { pow(sqrt(x), 0.0) + xlogy(0.0, sqrt(x)) + pow(0.0, 1.0 + sqrt(x)) }
        > grad 0 => 1, 0
    "#,
    );
}

#[test]
fn a_nest_after_an_exponential_keeps_huge_and_subnormal_derivatives() {
    cases(
        r#"
        fn f(x: [f64; n]) -> f64 { sum(build((n, n, n), |i, j, k| exp(x[i]))) }
        > grad [700] => 1.0142320547350045e304, [1.0142320547350045e304]
        > grad [0, 0] => 8, [4, 4]
        > grad [-745] => 5e-324, [5e-324]
    "#,
    );
}
