//! Scalar functions and their derivatives, at the ends of their ranges too.

mod inlined;
mod integers;
mod lengths;
mod methods;
mod precise;
mod ranges;
mod reference;
mod saturation;
mod singles;

use cotangent::model::{Compiled, Model, Value};
use cotangent::{Backend, Options};

const INF: f64 = f64::INFINITY;
const NAN: f64 = f64::NAN;

fn backends() -> [Options; 2] {
    [Backend::Interpreter, Backend::Native].map(|backend| Options::new().backend(backend))
}

/// A model file's last function.
#[track_caller]
fn compile(text: &str, options: &Options) -> Compiled {
    let function = Model::parse("m.ct", text).and_then(|model| model.last_function());
    let compiled = function.and_then(|function| function.compile_with(options));
    compiled.unwrap_or_else(|error| panic!("{text}\n{error}"))
}

/// Every number of the result.
#[track_caller]
fn numbers(function: &Compiled, arguments: &[Value]) -> Vec<f64> {
    fn flatten(value: &Value) -> Vec<f64> {
        match value {
            Value::F64(x) => vec![*x],
            Value::Tuple(parts) => parts.iter().flat_map(flatten).collect(),
            Value::Array(array) => array.as_slice::<f64>().unwrap().to_vec(),
            other => panic!("not numbers: {other:?}"),
        }
    }
    flatten(&function.call(arguments).unwrap())
}

/// An expression's derivative by a variable in it, in reverse or in forward mode.
fn derivative(expression: &str, by: &str, is_reverse: bool) -> String {
    match is_reverse {
        true => format!("grad(|{by}| {expression}, {by})"),
        false => format!("jvp(|{by}| {expression}, {by}, 1.0).1"),
    }
}

#[track_caller]
fn assert_close(found: &[f64], expected: &[f64], tolerance: f64, context: &str) {
    let is_close = |(a, b): (&f64, &f64)| {
        let is_near = b.is_finite() && (a - b).abs() <= tolerance * b.abs();
        a == b || (a.is_nan() && b.is_nan()) || is_near
    };
    assert!(
        found.len() == expected.len() && found.iter().zip(expected).all(is_close),
        "{context}\nfound    {found:?}\nexpected {expected:?}"
    );
}
