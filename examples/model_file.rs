//! Loads a model file at run time, and fits it by Newton's method.

use std::error::Error;

use cotangent::model::{Model, Value};

const COUNTS: [i64; 8] = [2, 4, 4, 7, 10, 12, 17, 25];

fn main() -> Result<(), Box<dyn Error>> {
    let model = Model::load(concat!(env!("CARGO_MANIFEST_DIR"), "/examples/poisson.ct"))?;
    let function = model.function("log_likelihood")?;
    for parameter in function.parameters() {
        println!("{}: {}", parameter.name, parameter.ty);
    }
    let gradient = function.value_and_grad(&["beta"])?.compile()?;
    let hessian = function.value_and_hessian(&["beta"])?.compile()?;

    let times: Vec<f64> = (0..8).map(f64::from).collect();
    let mut beta = vec![1.0, 0.3];
    for _ in 0..8 {
        let arguments = [
            beta.clone().into(),
            times.clone().into(),
            COUNTS.to_vec().into(),
        ];
        let [g0, g1] = derivative(&gradient.call(&arguments)?).ok_or("no gradient")?;
        let [a, b, c, d] = derivative(&hessian.call(&arguments)?).ok_or("no Hessian")?;
        beta[0] -= (d * g0 - b * g1) / (a * d - b * c);
        beta[1] -= (a * g1 - c * g0) / (a * d - b * c);
    }
    println!("\nrate = {:.3} exp({:.3} time)", beta[0].exp(), beta[1]);

    // At the maximum, the expected counts add up to the observed ones.
    let expected: f64 = times.iter().map(|t| (beta[0] + beta[1] * t).exp()).sum();
    assert!((expected - COUNTS.iter().sum::<i64>() as f64).abs() < 1e-9);
    Ok(())
}

/// The numbers in a result of the form `(value, (derivative,))`.
fn derivative<const N: usize>(result: &Value) -> Option<[f64; N]> {
    let derivatives = result.as_tuple()?[1].as_tuple()?;
    derivatives[0].as_array()?.as_slice()?.try_into().ok()
}
