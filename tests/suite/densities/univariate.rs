//! The densities of one outcome.

use cotangent::model::Model;
use cotangent::prelude::*;
use cotangent::stats::{binomial_logit_lpmf, normal_lpdf};
use cotangent::{Backend, model};

use super::assert_close;
use crate::models::harness::cases;
use crate::models::rejected::bodies_refused;

/// The value and the slope by each float, from the textbook formula in mpmath at 400 digits.
const REFERENCE: &str = "
    normal_lpdf(3.0, 1.0, 0.5) => -8.225791352645 -8 8 30
    normal_lpdf(1e200, 0.0, 2e200) => -462.2541043126 -2.5e-201 2.5e-201 -3.75e-201
    lognormal_lpdf(1e-200, 0.5, 3.0) => -11349.09450099 5.022411317765e201 -51.22411317765 7871.395979175
    cauchy_lpdf(0.5, 2.0, 3.0) => -2.466485725832 0.2666666666667 -0.2666666666667 -0.2
    cauchy_lpdf(1e250, 0.0, 2.0) => -1151.744129202 -2e-250 2e-250 0.5
    double_exponential_lpdf(-1000000000000.0, 1.0, 0.5) => -2000000000002 2 -2 4000000000002
    student_t_lpdf(1.5, 4.0, -1.0, 2.0) => -2.498359649503 -0.561797752809 0.02587130733996 0.561797752809 0.2022471910112
    student_t_lpdf(1e250, 0.5, 0.0, 2.0) => -864.9532295938 -1.5e-250 -573.2289033314 1.5e-250 0.25
    student_t_lpdf(30.0, 10000.0, 0.0, 2.0) => -112.8762806923 -7.335696821516 -0.0001217567351361 7.335696821516 109.5354523227
    student_t_lpdf(3.0, 100000000000000.0, 0.0, 2.0) => -2.737085713765 -0.75 1.09375e-29 0.75 0.625
    exponential_lpdf(700.0, 3.0) => -2098.901387711 -3 -699.6666666667
    gamma_lpdf(1e-200, 0.3, 2.0) => 321.4740591785 -7e199 -456.321347196 0.15
    gamma_lpdf(1.0001, 1000000000.0, 1000000000.0) => 4.442927698521 -99991.0008999 9.99955003333e-05 -9.999999999999e-05
    inv_gamma_lpdf(0.7, 3.0, 2.0) => -0.04414872026804 -1.632653061224 0.1270377894002 0.07142857142857
    inv_gamma_lpdf(1e-100, 2000.0, 2.0) => -2e100 2e200 223.3510040413 -1e100
    beta_lpdf(0.999999999999, 2.5, 0.5) => 13.65162098611 500011061106.3 0.2196276944522 -24.74474887677
    beta_lpdf(0.25001, 1000000000.0, 3000000000.0) => 9.906155412377 -213330.311199 3.999957502137e-05 -1.333338055636e-05
    beta_lpdf(0.3, 2000.0, 1000000000000000.0) => -3.566749438853e14 -1.428571428565e15 25.73415115188 -0.3566749439367
    weibull_lpdf(1e-100, 7.5, 2.0) => -1499.86401128 6.5e100 -230.8183231466 -3.75
    weibull_lpdf(3.0, 0.5, 2.0) => -2.813771786566 -0.3707908118986 1.908873796424 0.0561862178479
    uniform_lpdf(0.5, -1.0, 3.0) => -1.38629436112 0 0.25 -0.25
    bernoulli_logit_lpmf(0, -50.0) => -1.928749847964e-22 -1.928749847964e-22
    bernoulli_logit_lpmf(1, -900.0) => -900 1
    binomial_logit_lpmf(3, 11, 0.0) => -2.518673512259 -2.5
    binomial_logit_lpmf(5000, 5000, 45.0) => -1.431259290275e-16 1.431259290275e-16
    binomial_logit_lpmf(7, 10000000000, -20.0) => -7.955741056726 -13.6115361819
    binomial_logit_lpmf(5000100000, 10000000000, 1e-05) => -12.86371681757 75000.00000021
    poisson_log_lpmf(0, -45.0) => -2.862518580549e-20 -2.862518580549e-20
    poisson_log_lpmf(1023, 7.0) => -6.913571372909 -73.63315842846
    poisson_log_lpmf(10000000000, 23.0258) => -25.40093800041 509286.4354917
    neg_binomial_2_log_lpmf(0, -45.0, 1000000000000000.0) => -2.862518580549e-20 -2.862518580549e-20 -4.097006311995e-70
    neg_binomial_2_log_lpmf(12, 1.5, 1000000000000.0) => -6.468903565978 7.518310929628 -2.226249961721e-23
    neg_binomial_2_log_lpmf(12, 1.5, 0.4) => -4.324254956724 0.6160417692593 0.9963303818024
    neg_binomial_2_log_lpmf(12, 1.5, 10000.0) => -6.466678939771 7.514942965886 -2.223003686688e-07
    neg_binomial_2_log_lpmf(10000000000, 23.0, 2.0) => -23.64023063538 0.05237592632963 0.2700258121819
    neg_binomial_2_log_lpmf(1000000000, 20.7, 10000.0) => -19.76462794452 235.3835683525 -0.0002227549390945
";

/// Each argument is a vector of copies, so that native code runs whole vectors and a remainder.
#[test]
fn values_and_slopes_in_the_tails_and_with_large_parameters() {
    const COPIES: usize = 11;
    for line in REFERENCE.trim().lines() {
        let (call, expected) = line.trim().split_once(") => ").unwrap();
        let (name, arguments) = call.split_once('(').unwrap();
        let (counts, floats): (Vec<_>, Vec<_>) = arguments
            .split(", ")
            .partition(|a| a.parse::<i64>().is_ok());
        let counts = counts.iter().map(|k| format!("[{k}; n]"));
        let all = counts.chain((0..floats.len()).map(|k| format!("[x[{k}]; n]")));
        let source = format!(
            "fn f(x: [f64; _], n: i64) -> [f64; _] {{
                let mean = |x| {name}({}) / n as f64;
                concat([mean(x)], grad(mean, x))
            }}",
            all.collect::<Vec<_>>().join(", ")
        );
        let numbers = |texts: &[&str]| {
            texts
                .iter()
                .map(|x| x.parse().unwrap())
                .collect::<Vec<f64>>()
        };
        let function = Model::parse("m.ct", &source)
            .unwrap()
            .last_function()
            .unwrap();
        for backend in [Backend::Interpreter, Backend::Native] {
            let compiled = function
                .compile_with(&Options::new().backend(backend))
                .unwrap();
            let found = compiled.call(&[numbers(&floats).into(), (COPIES as i64).into()]);
            let model::Value::Array(found) = found.unwrap() else {
                panic!("not an array");
            };
            let expected = numbers(&expected.split(' ').collect::<Vec<_>>());
            assert_close(&expected, found.as_slice().unwrap(), 1e-9, line);
        }
    }
}

#[test]
fn outside_the_support_and_on_its_edge() {
    cases(
        r#"
        fn outside(x: f64, k: i64) -> f64 {
            maximum([
                lognormal_lpdf(x, 0.0, 1.0), exponential_lpdf(x, 1.0), gamma_lpdf(x, 1.0, 1.0),
                inv_gamma_lpdf(x, 1.0, 1.0), weibull_lpdf(x, 1.0, 1.0), beta_lpdf(1.0 - x, 1.0, 1.0),
                uniform_lpdf([0.5, x], 0.0, 1.0), normal_lpdf(0.0, 0.0, x), cauchy_lpdf(0.0, 0.0, x),
                double_exponential_lpdf(0.0, 0.0, x), student_t_lpdf(0.0, x, 0.0, 1.0),
                gamma_lpdf(1.0, x, 1.0), inv_gamma_lpdf(1.0, x, 1.0), beta_lpdf(0.5, 1.0, x),
                weibull_lpdf(1.0, x, 1.0), neg_binomial_2_log_lpmf(0, 0.0, x),
                bernoulli_logit_lpmf(k, 0.0), binomial_logit_lpmf(0, k, 0.0), poisson_log_lpmf(k, 0.0),
                categorical_logit_lpmf(k, [0.0]), categorical_logit_lpmf(0, []),
                ordered_logistic_lpmf(k, 0.0, [0.0]), ordered_logistic_lpmf(0, 0.0, [0.0, x]),
            ])
        }
        > eval -0.5, -1 => "-Infinity"
        > eval "NaN", -5000 => "-Infinity"
        > eval "-Infinity", -1 => "-Infinity"
        fn edges(y: f64) -> [f64; _] {
            [
                gamma_lpdf(y, 1.0, 1.0), gamma_lpdf(y, 2.0, 1.0), gamma_lpdf(y, 0.5, 1.0),
                weibull_lpdf(y, 1.0, 1.0), beta_lpdf(y, 1.0, 1.0), uniform_lpdf(y, y, 1.0),
                poisson_log_lpmf(0, log(y)), binomial_logit_lpmf(3, 3, -log(y)),
                grad(|y| weibull_lpdf(y, 1.0, 2.0) + gamma_lpdf(y, 1.0, 3.0), y),
            ]
        }
        > eval 0 => [0, "-Infinity", "Infinity", 0, 0, 0, 0, 0, -3.5]
    "#,
    );
}

#[test]
fn scalars_and_vectors_mix() {
    cases(
        "
        fn f(y: [f32; n], mu: f32, sigma: [f32; m]) -> f32 { normal_lpdf(y, mu, sigma) }
        > grad [1, 3], 0, [1, 2] => -4.156024247, [-1, -0.75], 1.75, [0, 0.625]
        > eval [], 0, [] => 0
        > eval [1], 0, [1, 2] => fails sizes disagree; normal_lpdf
        fn small_and_large(k: [i64; n], eta: f64) -> bool {
            let together = |eta| neg_binomial_2_log_lpmf(k, eta, 1.0);
            let geometric = |eta| sum(k as f64 * eta - (k + 1) as f64 * softplus(eta));
            let (a, b) = (jvp(together, eta, 1.0), jvp(geometric, eta, 1.0));
            abs(a.0 / b.0 - 1.0) + abs(a.1 / b.1 - 1.0) < 1e-12
        }
        > eval [0, 1024, 3, 1023, 5000], 0.5 => true
    ",
    );
    bodies_refused(
        "
        normal_lpdf(m, x, x) ## a scalar or a vector
        poisson_log_lpmf(x, x) ## integers
        normal_lpdf(v, 1f32, x) ## `f64`; `f32`
    ",
    );
}

#[test]
fn in_rust() -> cotangent::Result<()> {
    let density = |k: Vector<i64>, alpha: Scalar| {
        binomial_logit_lpmf(k, 2, alpha) + normal_lpdf(alpha, 1.0, 1.0)
    };
    let gradient = trace(density)?
        .wrt(|(_, alpha)| alpha)
        .value_and_grad()
        .compile()?;
    let (value, slope) = gradient.call(([1_i64, 2], 0.0))?;
    let expected = (0.125 / std::f64::consts::TAU.sqrt()).ln() - 0.5;
    assert_close(&[expected, 2.0], &[value, slope], 1e-14, "");
    Ok(())
}
