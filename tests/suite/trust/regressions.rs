//! Faults that random programs found.

use cotangent::model::Value;

use super::{each_setting, function};

/// The body's value where `x` is `[1, 2, 3]`, under each setting.
#[track_caller]
fn assert_gives(body: &str, expected: f64) {
    let f = function(&format!("fn f(x: [f64; n]) -> f64 {{ {body} }}"));
    for options in each_setting() {
        let result = f
            .compile_with(&options)
            .unwrap()
            .call(&[vec![1.0, 2.0, 3.0].into()]);
        assert_eq!(result.unwrap(), Value::F64(expected), "{options:?}");
    }
}

#[test]
fn a_rule_is_differentiated_where_its_cotangent_is_zero() {
    let rule = "let g = |a| custom_vjp(a, |a| (a * a, a), |a, d| 2.0 * a * d);";
    let outer = "custom_vjp(a, |a| (g(a), a), |a, d| vjp(g, a, d).1)";
    assert_gives(&format!("{rule} jvp(|a| {outer}, x[2], 1.0).1"), 6.0);
    assert_gives(
        &format!("{rule} grad(|w| grad(|a| w * g(a), x[2]), x[0] - 1.0)"),
        6.0,
    );
}

#[test]
fn a_rule_may_capture_a_length() {
    let rule = "custom_vjp(v[0], |a| (a * len(v) as f64, ()), |_, d| d * len(v) as f64)";
    assert_gives(&format!("grad(|v| {rule}, x)[0]"), 3.0);
}
