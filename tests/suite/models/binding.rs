//! Binding a model's data.

use cotangent::model::{Array, Function, Model, Objective, Value};
use cotangent::{ErrorKind, Options};

fn function(text: &str) -> Function {
    Model::parse("m.ct", text).unwrap().last_function().unwrap()
}

#[test]
fn a_bound_function_takes_the_other_parameters() {
    let f = function("fn f(y: [f64; n], w: [f64; n], k: i64) -> f64 { powi(dot(w, y), k) }");
    let data = [("k", Value::I64(2)), ("y", vec![1.0, 2.0].into())];
    let before = f.bind(&data).unwrap().value_and_grad(&["w"]).unwrap();
    let after = f.value_and_grad(&["w"]).unwrap().bind(&data[..1]).unwrap();
    for gradient in [before, after.bind(&data[1..]).unwrap()] {
        let names: Vec<_> = gradient.parameters().iter().map(|p| &p.name).collect();
        assert_eq!(names, ["w"]);
        let gradient = gradient.compile().unwrap();
        let by_w = Value::Tuple(vec![vec![6.0, 12.0].into()]);
        let found = gradient.call(&[vec![1.0, 1.0].into()]).unwrap();
        assert_eq!(found, Value::Tuple(vec![9.0.into(), by_w]));
        let error = gradient.call(&[vec![1.0].into()]).unwrap_err();
        assert!(error.message().contains("sizes disagree"), "{error}");
    }
}

#[test]
fn data_that_do_not_fit_are_refused() {
    let f = function("fn f(x: f64, k: i64) -> f64 { powi(x, k) }");
    let k = ("k", Value::I64(1));
    for (data, phrase) in [
        (vec![("z", Value::I64(1))], "unknown parameter `z`"),
        (vec![("k", Value::F64(1.0))], "`k` does not fit"),
        (vec![k.clone(), k], "named twice"),
    ] {
        let error = f.bind(&data).unwrap_err();
        assert_eq!(error.kind(), ErrorKind::Argument);
        assert!(error.message().contains(phrase), "{error}");
    }
}

#[test]
fn an_empty_argument_takes_its_sizes_from_the_data() {
    let f = function("fn f(x: [f64; n, d], w: [f64; d]) -> f64 { sum(matvec(x, w)) }");
    let of_x = f.bind(&[("w", vec![1.0, 2.0].into())]).unwrap();
    let none = Array::new(&[0, 0], Vec::<f64>::new()).unwrap();
    let found = of_x.compile().unwrap().call(&[none.into()]);
    assert_eq!(found.unwrap(), Value::F64(0.0));
}

#[test]
fn an_objective_keeps_the_constraints_of_a_bound_function() {
    let f = function("fn f(lo: f64, y: [f64; n], #[lower(lo)] s: f64) -> f64 { s * sum(y) }");
    let f = f.bind(&[("lo", 2.0.into())]).unwrap();
    let data = [("y", Value::from(vec![1.0, 2.0]))];
    let sized = |n| Objective::new(&f, &["s"], &data, &Options::new().fixed_size(0, 0, n));
    assert_eq!(sized(2).unwrap().value(&[0.0]).unwrap(), [9.0]);
    assert!(sized(3).unwrap_err().message().contains("sizes disagree"));
    assert!(Objective::new(&f, &["lo"], &data, &Options::new()).is_err());
}
