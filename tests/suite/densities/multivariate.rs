//! Categories, and the densities of vectors and matrices, against their plain formulas.

use crate::models::harness::cases;

#[test]
fn each_agrees_with_its_plain_formula_to_second_order() {
    cases(
        "
        fn difference(v: [f64; n]) -> f64 {
            let (p, cuts) = (exp(v) / sum(exp(v)), [v[0], v[0] + exp(v[1])]);
            let l = stack([[exp(v[0]), 9.0], [v[1], exp(v[2])]]);
            let z = solve_lower(l, v[..2] - v[1..]);
            let (r, eta) = (tanh(v[0]), exp(v[1]));
            categorical_logit_lpmf([0, 2], v) - log(p[0] * p[2])
                + ordered_logistic_lpmf([0, 1, 2], v, cuts) - log(sigmoid(cuts[0] - v[0]))
                - log(sigmoid(cuts[1] - v[1]) - sigmoid(cuts[0] - v[1])) - log(sigmoid(v[2] - cuts[1]))
                + dirichlet_lpdf(p, v * v) - lgamma(dot(v, v)) - sum((v * v - 1.0) * log(p) - lgamma(v * v))
                + multi_normal_cholesky_lpdf(v[..2], v[1..], l) + dot(z, z) / 2.0 + v[0] + v[2] + log(2.0 * PI)
                + lkj_corr_cholesky_lpdf(stack([[1.0, 0.0], [r, sqrt(1.0 - r * r)]]), eta)
                - beta_lpdf((r + 1.0) / 2.0, eta, eta) + log(2.0)
        }
        fn agrees(v: [f64; n]) -> [bool; 3] {
            let (slope, curvature) = jvp(|v| grad(difference, v), v, cos(v));
            map([abs(difference(v)), norm(slope), norm(curvature)], |error| error < 1e-12)
        }
        > eval [0.4, -0.7, 1.3] => [true, true, true]
    ",
    );
}

#[test]
fn a_nearly_certain_category_keeps_its_digits() {
    cases(
        "
        fn category(logits: [f64; n]) -> f64 { categorical_logit_lpmf(1, logits) }
        > grad [950, 1000] => -1.9287498479639178e-22, [-1.9287498479639178e-22, 1.9287498479639178e-22]
        fn ordinal(eta: f64) -> f64 { ordered_logistic_lpmf(1, eta, [-50.0, 900.0]) }
        > grad 0 => -1.9287498479639178e-22, 1.9287498479639178e-22
    ",
    );
}

/// The 3 by 3 correlation matrices fill a volume of π² / 2.
#[test]
fn supports_and_the_uniform_correlation() {
    cases(
        r#"
        fn lkj(l: [f64; n, n], eta: f64) -> f64 { exp(-lkj_corr_cholesky_lpdf(l, eta)) }
        > eval [[1, 0, 0], [0, 1, 0], [0, 0, 1]], 1 => 4.934802200544679
        > eval [[1, 0], [0.5, 1]], 1 => "Infinity"
        > eval [[1, 0], [0, -1]], 1 => "Infinity"
        fn dirichlet(y: [f64; n]) -> f64 { dirichlet_lpdf(y, [1.0, 1.0]) }
        > eval [0, 1] => 0
        > eval [0.5, 0.6] => "-Infinity"
        > eval [1] => fails sizes disagree
        fn normal(l: [f64; n, n]) -> f64 { multi_normal_cholesky_lpdf([1.0], [0.0], l) }
        > eval [[0]] => "-Infinity"
        > eval [[-1]] => "-Infinity"
    "#,
    );
}
