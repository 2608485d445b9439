//! What messages suggest in place of another language's spelling.

use cotangent::model::Model;

use super::rejected::bodies_refused;

#[test]
fn an_integer_literal_for_a_float() {
    bodies_refused(
        "
        2 * x ## `2.0`
        x / -3 ## `-3.0`
        sum(v + 1) ## `1.0`
        1 / 2 * x ## `1.0`, `2.0`
        sqrt(2) ## `2.0`
        pow(x, 3) ## `3.0`
        0 ## `0.0`
        if x < 0 { x } else { x } ## `0.0`
        if k > 0 { 1 } else { x } ## `1.0`
        dot(v, [1, 2]) ## `1.0`, `2.0`
        fold(v, (0, x), |(a, b), c| (c, b)).1 ## `0.0`
        let mut total = 0; total += x; x ## `0.0`
        normal_lpdf(v, 0, x) ## `0.0`
    ",
    );
}

#[test]
fn no_float_is_suggested_where_it_would_not_help() {
    for body in ["(k - 1) * x", "2i64 * x", "k + 1.0"] {
        let source = format!("fn f(x: f64, k: i64) -> f64 {{ {body} }}");
        let error = Model::parse("m.ct", &source).unwrap_err();
        assert!(error.message().ends_with("; convert with `as`"), "{error}");
    }
}

#[test]
fn names_from_other_languages() {
    bodies_refused(
        "
        log_sum_exp(v) ## `logsumexp`
        inv_logit(x) ## `sigmoid`
        expit(x) ## `sigmoid`
        log1m_exp(x) ## `log1mexp`
        arctan2(x, x) ## `atan2`
        gammaln(x) ## `lgamma`
        Phi(x) ## `ndtr`
        square(x) ## `powi(x, 2)`
        pi ## `PI`
        dnorm(x, x, x) ## `normal_lpdf`
        normal(x, x, x) ## `normal_lpdf`
        normal_lupdf(x, x, x) ## `normal_lpdf`
        poisson_lpmf(k, x) ## `poisson_log_lpmf(k, log(rate))`
        x.ln_1p() ## `log1p(x)`
        x ** 2.0 ## `pow(x, y)`
        dot(&v, v) ## no references
    ",
    );
}
