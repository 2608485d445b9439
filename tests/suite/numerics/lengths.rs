//! Reductions whose code depends on their length, at each length where that changes.

use super::inlined::targets;
use super::*;

#[test]
fn a_product_takes_each_element_once() {
    for fold in ["fold_inner", "fold_inner_commutative"] {
        let product = format!("{fold}(1.0 + 0.5 * x, 3.0, |a, b| a * b)");
        let text = format!(
            "fn f(x: [f64; n]) -> (f64, [f64; n]) {{ ({product}, grad(|x| {product}, x)) }}"
        );
        for options in targets().iter().chain(&backends()) {
            let compiled = compile(&text, options);
            for n in [0, 1, 63, 64, 65, 95, 96, 127, 1000] {
                let x = Vec::from_iter((0..n).map(|i| f64::from(i).sin() / 4.0));
                let value = x.iter().fold(3.0, |p, x| p * (1.0 + 0.5 * x));
                let slopes = x.iter().map(|x| value / (2.0 + x));
                let expected = Vec::from_iter([value].into_iter().chain(slopes));
                assert_close(&numbers(&compiled, &[x.into()]), &expected, 1e-12, fold);
            }
        }
    }
}

#[test]
fn a_recurrence_over_a_few_states_is_right_for_any_number_of_them() {
    let text = "fn f(mean: [f64; k], y: [f64; n]) -> [f64; k] {
        grad(|mean| logsumexp(fold(y, mean, |before, y| build(k, |to| {
            logsumexp(build(k, |from| before[from] - mean[from] * mean[to])) - powi(y - mean[to], 2)
        }))), mean)
    }";
    let reference = compile(text, &Options::new().backend(Backend::Interpreter));
    for options in targets() {
        let compiled = compile(text, &options);
        for k in 1..20 {
            let mean = Vec::from_iter((0..k).map(|i| f64::from(i).cos()));
            let arguments = [mean.into(), vec![0.3, -1.0, 0.8].into()];
            let [found, expected] = [&compiled, &reference].map(|f| numbers(f, &arguments));
            assert_close(&found, &expected, 1e-10, "a gradient");
        }
    }
}
