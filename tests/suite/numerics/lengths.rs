//! Reductions whose code depends on their length, at each length where that changes.

use cotangent::model::Array;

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

#[test]
fn sweeps_and_folds_of_a_matrix_are_right_for_any_shape() {
    let sweeps =
        "fn f(a: [f64; n, m], b: [f64; n, m]) -> (f64, [f64; n, m]) { (sum(a * b), exp(a) + b) }";
    let folds = "fn f(a: [f64; n, m], b: [f64; n, m]) -> (f64, [f64; n, m]) {
        vjp(|a| sum(fold_inner(a, 2.0, |x, y| x * y)), a, 1.0)
    }";
    for options in targets() {
        let [sweeps, folds] = [sweeps, folds].map(|text| compile(text, &options));
        for (n, m) in [(0, 3), (3, 0), (1, 1), (7, 3), (8, 5), (43, 2), (3, 70)] {
            let [a, b] =
                [1.0, 2.0].map(|k| Vec::from_iter((0..n * m).map(|i| k + (i as f64).sin() / 2.0)));
            let arguments = [&a, &b].map(|x| Array::new(&[n, m], x.clone()).unwrap().into());
            let mut expected = vec![a.iter().zip(&b).map(|(a, b)| a * b).sum()];
            expected.extend(a.iter().zip(&b).map(|(a, b)| a.exp() + b));
            assert_close(&numbers(&sweeps, &arguments), &expected, 1e-12, "sweeps");
            let row = |i: usize| 2.0 * a[i * m..][..m].iter().product::<f64>();
            let mut expected = vec![(0..n).map(row).sum()];
            expected.extend((0..n * m).map(|k| row(k / m) / a[k]));
            assert_close(&numbers(&folds, &arguments), &expected, 1e-12, "folds");
        }
    }
}

#[test]
fn only_a_sweep_of_whole_matrices_becomes_one_loop() {
    let loops = |element: &str| {
        let text = format!(
            "fn f(a: [f64; n, m], b: [f64; _, _]) -> [f64; n, m] {{ build((n, m), |i, j| {element}) }}"
        );
        let function = Model::parse("m.ct", &text)
            .unwrap()
            .last_function()
            .unwrap();
        let listing = function.listing("collapse", &Options::new()).unwrap();
        listing.matches("= loop").count()
    };
    assert_eq!(loops("exp(a[i, j])"), 1);
    for other in ["b[i, j]", "a[j, i]", "a[i, 0]", "j as f64"] {
        assert_eq!(loops(&format!("a[i, j] * ({other})")), 2, "{other}");
    }
}
