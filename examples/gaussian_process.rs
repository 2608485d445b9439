//! Gaussian process regression: fits a kernel by its marginal likelihood, and predicts.

use std::f64::consts::TAU;

use cotangent::Result;
use cotangent::prelude::*;

const POINTS: usize = 120;
const NOISE: f64 = 0.2;
const STEPS: usize = 300;

fn truth(x: f64) -> f64 {
    (1.5 * x).sin() + 0.3 * x
}

/// The squared-exponential covariances of two sets of points. The parameters are the logarithms of
/// the length scale, the signal's standard deviation and the noise's.
fn covariances(parameters: Vector, a: Vector, b: Vector) -> Matrix {
    let [length, signal, _] = parameters.exp().unpack();
    build((a.len(), b.len()), |(i, j)| {
        signal * signal * (-0.5 * ((a.at(i) - b.at(j)) / length).powi(2)).exp()
    })
}

/// The Cholesky factor of the observations' covariance.
fn factor(parameters: Vector, x: Vector) -> Matrix {
    let noise = Matrix::identity(x.len()) * (2.0 * parameters.at(2)).exp();
    (covariances(parameters, x, x) + noise).cholesky()
}

/// The log of the marginal likelihood, for each point.
fn evidence(parameters: Vector, x: Vector, y: Vector) -> Scalar {
    let l = factor(parameters, x);
    let z = l.solve_lower(y);
    -(0.5 * (z * z + TAU.ln()) + l.diagonal().ln()).mean()
}

/// The function's posterior mean and standard deviation at some places.
fn predict(parameters: Vector, x: Vector, y: Vector, places: Vector) -> (Vector, Vector) {
    let (l, cross) = (factor(parameters, x), covariances(parameters, x, places));
    let explained = l.solve_lower_matrix(cross).powi(2).transpose().sum_inner();
    let mean = cross.transpose().matvec(l.cholesky_solve(y));
    (mean, ((2.0 * parameters.at(1)).exp() - explained).sqrt())
}

fn main() -> Result<()> {
    let mut rng = fastrand::Rng::with_seed(1);
    let x: Vec<f64> = (0..POINTS).map(|_| 10.0 * rng.f64()).collect();
    let mut normal = || (-2.0 * (1.0 - rng.f64()).ln()).sqrt() * (TAU * rng.f64()).cos();
    let y: Vec<f64> = x.iter().map(|&x| truth(x) + NOISE * normal()).collect();

    let gradient = trace(evidence)?.wrt(|(p, _, _)| p).value_and_grad();
    let (gradient, mut parameters) = (gradient.compile()?, [0.0; 3]);
    for step in 0..=STEPS {
        let (value, slopes) = gradient.call((parameters, &x, &y))?;
        parameters = std::array::from_fn(|k| parameters[k] + 0.4 * slopes[k]);
        if step % 100 == 0 {
            println!("step {step:3}   log evidence a point {value:.4}");
        }
    }
    let [length, signal, noise] = parameters.map(f64::exp);
    println!("length {length:.3}, signal {signal:.3}, noise {noise:.3} (true {NOISE})");
    assert!((noise - NOISE).abs() < 0.05);

    let places = [1.0, 3.0, 5.0, 7.0, 9.0, 12.0];
    let (means, sds) = trace(predict)?
        .compile()?
        .call((parameters, &x, &y, places))?;
    for ((place, mean), sd) in places.into_iter().zip(means).zip(sds) {
        println!(
            "f({place:4.1}) = {mean:6.3} ± {sd:.3}   (true {:6.3})",
            truth(place)
        );
        assert!((mean - truth(place)).abs() < 4.0 * sd);
    }
    Ok(())
}
