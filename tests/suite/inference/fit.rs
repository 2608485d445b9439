//! `cotangent fit`, against answers in closed form.

use super::{assert_near, read, run};
use crate::models::harness::Folder;

const LINE: &str = "x,y\n0,1\n1,3\n2,4\n3,8\n";

fn folder(model: &str) -> Folder {
    let folder = Folder::with_model(model);
    folder.write("d.csv", LINE);
    folder
}

/// A fit that converges with no warning.
#[track_caller]
fn fit(model: &str, flags: &str) -> serde_json::Value {
    let (status, found, errors) = run(&folder(model), &format!("fit m.ct {flags}"));
    assert_eq!((status, &*errors), (0, ""), "{found}");
    assert_eq!(found["converged"], true);
    found
}

#[test]
fn residuals_give_least_squares_with_errors_on_the_constrained_scale() {
    for constraint in ["", "#[lower(0.0)]", "#[lower(-1.0)] #[upper(3.0)]"] {
        let model = format!(
            "fn r(a: f64, {constraint} b: f64, x: [f64; n], y: [f64; n]) -> [f64; n] {{ a + b * x - y }}"
        );
        let found = fit(&model, "--data d.csv");
        assert_near(&found["value"], 1.8, 1e-12);
        assert_near(&found["estimate"]["a"], 0.7, 1e-7);
        assert_near(&found["estimate"]["b"], 2.2, 1e-7);
        assert_near(&found["standard_error"]["a"], 0.63f64.sqrt(), 1e-7);
        assert_near(&found["standard_error"]["b"], 0.18f64.sqrt(), 1e-7);
    }
}

#[test]
fn a_likelihood_is_maximised_with_no_jacobian() {
    let model =
        "fn f(mu: f64, #[lower(0.0)] sigma: f64, y: [f64; n]) -> f64 { normal_lpdf(y, mu, sigma) }";
    for backend in ["jit", "interpreter"] {
        let found = fit(
            model,
            &format!("--maximize --data d.csv --backend {backend}"),
        );
        let sigma = 6.5f64.sqrt();
        let value = -2.0 - 4.0 * (sigma * std::f64::consts::TAU.sqrt()).ln();
        assert_near(&found["value"], value, 1e-10);
        assert_near(&found["estimate"]["mu"], 4.0, 1e-10);
        assert_near(&found["estimate"]["sigma"], sigma, 1e-10);
        assert_near(&found["standard_error"]["mu"], sigma / 2.0, 1e-9);
        assert_near(&found["standard_error"]["sigma"], sigma / 8f64.sqrt(), 1e-9);
    }
}

#[test]
fn a_simplex_has_the_multinomial_errors() {
    let model = "fn f(#[simplex] w: [f64; n], y: [f64; n]) -> f64 { -dot(y, log(w)) }";
    let found = fit(model, "--data d.csv");
    for (k, count) in [1.0, 3.0, 4.0, 8.0].into_iter().enumerate() {
        let p: f64 = count / 16.0;
        assert_near(&found["estimate"]["w"][k], p, 1e-9);
        assert_near(
            &found["standard_error"]["w"][k],
            (p * (1.0 - p) / 16.0).sqrt(),
            1e-9,
        );
    }
}

#[test]
fn tuples_matrices_and_narrow_floats_keep_their_shapes() {
    let model = "fn f(p: (f32, [f64; 2, k]), k: i64) -> f64 {
        powi(p.0 as f64 - 0.5, 2) + sum(build((2, k), |i, j| powi(p.1[i, j] - (10 * i + j) as f64, 2)))
    }";
    let found = fit(model, r#"--data {"k":3}"#);
    assert_near(&found["estimate"]["p"][0], 0.5, 1e-6);
    assert_near(&found["estimate"]["p"][1][1][2], 12.0, 1e-6);
    assert_near(&found["standard_error"]["p"][1][0][1], 0.5f64.sqrt(), 1e-9);
}

#[test]
fn the_data_give_the_start() {
    let model = "fn f(p: f64) -> f64 { powi(p * p - 4.0, 2) }";
    for start in [-3.0, 3.0] {
        let found = fit(model, &format!(r#"--wrt p --data {{"p":{start}}}"#));
        assert_near(&found["estimate"]["p"], start / 1.5, 1e-9);
    }
}

#[test]
fn solvers_step_back_from_a_nan_or_an_error() {
    for (result, body) in [
        ("f64", "10.0 * p - sqrt(p)"),
        (
            "f64",
            r#"if p > 0.0 { 10.0 * p - sqrt(p) } else { error("negative") }"#,
        ),
        ("[f64; 2]", "[log(p / 0.0025) + 1.0, log(p / 0.0025) - 1.0]"),
    ] {
        let model = format!("fn f(p: f64) -> {result} {{ {body} }}");
        let found = fit(&model, r#"--wrt p --data {"p":1}"#);
        assert_near(&found["estimate"]["p"], 0.0025, 1e-9);
    }
}

#[test]
fn parameters_of_very_different_scales() {
    let model = "fn f(a: f64, b: f64) -> f64 { powi(a * 1e-7 - 3.0, 2) + powi(b * 1e8 - a * 1e-7, 2) + 5.0 }";
    let found = fit(model, "");
    assert_near(&found["estimate"]["a"], 3e7, 1e-2);
    assert_near(&found["estimate"]["b"], 3e-8, 1e-17);
}

#[test]
fn residuals_far_larger_than_the_start() {
    let model = "fn f(a: f64, y: [f64; n]) -> [f64; n] { a - 1e20 * y }";
    assert_near(&fit(model, "--data d.csv")["estimate"]["a"], 4e20, 1e12);
}

#[test]
fn a_singular_hessian_names_what_is_undetermined() {
    let parameters = "a: f64, b: f64, c: f64, x: [f64; n], y: [f64; n]";
    for rest in [
        "[f64; n] { a * b * x + c - y }",
        "f64 { sum(powi(a * b * x + c - y, 2)) }",
        "f64 { sum(powi((a + b) * x + c - y, 2)) }",
    ] {
        let folder = folder(&format!("fn f({parameters}) -> {rest}"));
        let (status, found, errors) = run(&folder, "fit m.ct --data d.csv");
        assert!(
            status == 0 && errors.contains("singular") && errors.contains("`a`, `b`:"),
            "{rest}: {errors}"
        );
        assert_eq!(found["standard_error"]["a"], "NaN");
        assert_near(&found["estimate"]["c"], 0.7, 1e-6);
        assert!(found["standard_error"]["c"].is_f64());
    }
}

#[test]
fn a_likelihood_that_only_nears_its_limit_determines_nothing() {
    let folder = folder("fn f(a: f64, b: f64) -> f64 { 7.0 + powi(a - 1.0, 2) + softplus(a - b) }");
    let (status, found, errors) = run(&folder, "fit m.ct");
    assert!(
        status == 0 && errors.contains("determine `b`:"),
        "{found} {errors}"
    );
    assert_near(&found["standard_error"]["a"], 0.5f64.sqrt(), 1e-6);
}

#[test]
fn an_estimate_on_its_bound_has_no_error() {
    let parameters = "a: f64, #[upper(1.0)] b: f64, x: [f64; n], y: [f64; n]";
    for rest in [
        "[f64; n] { a + b * x - y }",
        "f64 { sum(powi(a + b * x - y, 2)) }",
    ] {
        let folder = folder(&format!("fn f({parameters}) -> {rest}"));
        let (status, found, errors) = run(&folder, "fit m.ct --data d.csv");
        assert!(
            status == 0 && errors.contains("`b` is at the edge"),
            "{rest}: {found} {errors}"
        );
        assert_near(&found["estimate"]["a"], 2.5, 1e-5);
        assert_near(&found["estimate"]["b"], 1.0, 1e-5);
        assert_eq!(found["standard_error"]["b"], "NaN");
    }
}

#[test]
fn no_optimum_is_a_failure_with_the_best_point() {
    for (body, start) in [
        ("p", 0.5),
        ("-p * p", 0.0),
        ("-log(p)", 0.5),
        ("sqrt(p)", 0.5),
    ] {
        let folder = folder(&format!("fn f(p: f64) -> f64 {{ {body} }}"));
        let words = format!(r#"fit m.ct --wrt p --data {{"p":{start}}}"#);
        let (status, found, errors) = run(&folder, &words);
        assert!(
            status == 1 && errors.contains("did not converge"),
            "{body}: {found}"
        );
        assert!(found["converged"] == false && found["estimate"]["p"].is_f64());
        assert!(errors.contains(found["reason"].as_str().unwrap()));
    }
}

#[test]
fn a_start_that_is_not_finite_is_retried_and_then_traced_to_its_line() {
    let found = fit("fn f(p: f64) -> f64 { -p - 3.0 * log(-p) }", "");
    assert_near(&found["estimate"]["p"], -3.0, 1e-9);
    let folder = folder("fn f(p: f64) -> f64 {\n    let a = p * p;\n    log(-1.0 - a)\n}");
    for command in ["fit", "sample"] {
        let errors = folder.fails(&format!("{command} m.ct"), &["100 starting points", "NaN"]);
        assert!(errors.contains("m.ct:3:5"), "{errors}");
    }
}

#[test]
fn what_cannot_be_fitted_is_named() {
    for (model, flags, phrase) in [
        ("(y: [f64; n]) -> f64 { sum(y) }", "--data d.csv", "--wrt"),
        ("(w: [f64; k]) -> f64 { sum(w) }", "", "`k: i64`"),
        (
            "(w: [f64; k], k: i64) -> f64 { sum(w) }",
            "",
            "missing data for the parameter `k`",
        ),
        (
            "(w: [f64; k], k: i64) -> f64 { sum(w) }",
            r#"--data {"k":99999999999}"#,
            "limit",
        ),
        ("(w: Option<f64>) -> f64 { 1.0 }", "", "cannot estimate `w`"),
        ("(w: f64) -> i64 { 1 }", "", "one float or an array"),
        ("(w: f64) -> [f64; 1] { [w] }", "--maximize", "residuals"),
        (
            "(w: f64) -> f64 { w }",
            r#"--wrt v --data {"w":1}"#,
            "unknown parameter `v`",
        ),
        (
            "(#[lower(0.0)] w: f64) -> f64 { w }",
            r#"--wrt w --data {"w":-1}"#,
            "starting value of `w`",
        ),
        (
            "(#[lower(v)] w: f64, v: f64) -> f64 { w }",
            "",
            "declare `v` first",
        ),
        ("(w: f64) -> f64 { w }", "--plot none/p.svg", "cannot write"),
    ] {
        folder(&format!("fn f{model}")).fails(&format!("fit m.ct {flags}"), &[phrase]);
    }
}

#[test]
fn the_plot_has_each_residual_by_row_and_by_each_vector() {
    let folder = folder("fn r(b: f64, x: [f64; n], y: [f64; n]) -> [f64; n] { b * x - y }");
    folder.json("fit m.ct --data d.csv --plot p.svg");
    let svg = read(&folder, "p.svg");
    assert_eq!(svg.matches("<circle").count(), 3 * 4);
    assert!(svg.starts_with(r#"<svg width="960" height="440""#), "{svg}");
    assert_eq!(
        folder
            .run("fit m.ct --data d.csv --plot d.csv")
            .status
            .code(),
        Some(2)
    );
}
