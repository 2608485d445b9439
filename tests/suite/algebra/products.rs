//! A model function's products with directions, and its whole Hessian.

use cotangent::model::{Array, Function, Model, Value};

fn function() -> Function {
    let text = "fn f(w: [f64; n], k: i64, c: f64) -> f64 { powi(c, k) * dot(w, w) }";
    Model::parse("m.ct", text).unwrap().last_function().unwrap()
}

fn call(derived: cotangent::Result<Function>, more: &[Value]) -> cotangent::Result<Value> {
    let point = [vec![1.0, 2.0].into(), 2_i64.into(), 3.0.into()];
    derived?.compile()?.call(&[&point, more].concat())
}

fn tuple<const N: usize>(parts: [Value; N]) -> Value {
    Value::Tuple(parts.into())
}

#[test]
fn directions_follow_the_parameters() {
    let (f, wrt) = (function(), ["c", "w"]);
    let direction = [1.0.into(), vec![1.0, 0.0].into()];
    assert_eq!(
        call(f.jvp(&wrt), &direction).unwrap(),
        tuple([45.0.into(), 48.0.into()])
    );

    let doubled = tuple([60.0.into(), vec![36.0, 72.0].into()]);
    assert_eq!(
        call(f.vjp(&wrt), &[2.0.into()]).unwrap(),
        tuple([45.0.into(), doubled])
    );

    let gradient = tuple([30.0.into(), vec![18.0, 36.0].into()]);
    let product = tuple([22.0.into(), vec![30.0, 24.0].into()]);
    assert_eq!(
        call(f.hvp(&wrt), &direction).unwrap(),
        tuple([45.0.into(), gradient, product])
    );

    let again = f
        .jvp(&["c"])
        .unwrap()
        .jvp(&["c"])
        .unwrap()
        .vjp(&["w"])
        .unwrap();
    let names: Vec<_> = again.parameters().iter().map(|p| &p.name).collect();
    assert_eq!(names, ["w", "k", "c", "d_c", "d_c_", "cotangent"]);
}

#[test]
fn the_whole_hessian_has_the_mixed_blocks() {
    let elements = vec![10.0, 12.0, 24.0, 12.0, 18.0, 0.0, 24.0, 0.0, 18.0];
    let hessian = Value::Array(Array::new(&[3, 3], elements).unwrap());
    let found = call(function().value_and_whole_hessian(&["c", "w"]), &[]);
    assert_eq!(found.unwrap(), tuple([45.0.into(), hessian]));
}

#[test]
fn a_direction_of_another_shape_is_refused() {
    let error = call(function().jvp(&["w"]), &[vec![1.0].into()]).unwrap_err();
    assert!(error.message().contains("sizes disagree"), "{error}");
    assert!(
        function()
            .hvp(&["v"])
            .unwrap_err()
            .message()
            .contains("unknown parameter `v`")
    );
}
