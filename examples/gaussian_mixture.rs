//! Fits a Gaussian mixture to generated points by compiled gradients, and times the back ends.

use std::f64::consts::TAU;
use std::time::{Duration, Instant};

use cotangent::prelude::*;
use cotangent::{Backend, Result};

const POINTS: usize = 3000;
const STEPS: usize = 400;
const RATE: f64 = 0.5;

/// The weight, mean and standard deviations of each component that the points come from.
const TRUTH: [(f64, [f64; 2], [f64; 2]); 3] = [
    (0.5, [-2.0, 0.0], [0.8, 0.5]),
    (0.3, [2.0, 2.0], [0.5, 1.0]),
    (0.2, [1.5, -2.5], [0.7, 0.7]),
];

record! {
    /// A row for each component.
    struct Mixture => TracedMixture {
        logits: Vec<f64>,
        means: Tensor<f64, 2>,
        log_sds: Tensor<f64, 2>,
    }
}

fn mean_log_likelihood(mixture: TracedMixture, x: Matrix) -> Scalar {
    let log_weights = mixture.logits - mixture.logits.logsumexp();
    let points = build(x.len(), |i| {
        let components = build(log_weights.len(), |c| {
            let log_sd = mixture.log_sds.row(c);
            let z = (x.row(i) - mixture.means.row(c)) / log_sd.exp();
            log_weights.at(c) - (0.5 * (z * z + TAU.ln()) + log_sd).sum()
        });
        components.logsumexp()
    });
    points.sum() / x.len().cast::<f64>()
}

fn main() -> Result<()> {
    let x = generate_points();

    let start = Instant::now();
    let function = trace(mean_log_likelihood)?.wrt(|(mixture, _)| mixture);
    let gradient = function.value_and_grad().compile()?;
    let compile_time = start.elapsed();

    let mut mixture = Mixture {
        logits: vec![0.0; 3],
        means: Tensor::new([3, 2], vec![-1.0, 0.0, 1.0, 1.0, 1.0, -1.0])?,
        log_sds: Tensor::new([3, 2], vec![0.0; 6])?,
    };
    for _ in 0..STEPS {
        let (_, slope) = gradient.call((&mixture, &x))?;
        climb(&mut mixture.logits, &slope.logits);
        climb(mixture.means.as_mut_slice(), slope.means.as_slice());
        climb(mixture.log_sds.as_mut_slice(), slope.log_sds.as_slice());
    }

    println!("{POINTS} points, {STEPS} steps of gradient ascent\n");
    println!("        weight  mean            standard deviation");
    let total: f64 = mixture.logits.iter().map(|logit| logit.exp()).sum();
    for (c, (weight, mean, sd)) in TRUTH.into_iter().enumerate() {
        let fit_weight = mixture.logits[c].exp() / total;
        let fit_mean = [0, 1].map(|j| mixture.means[[c, j]]);
        let fit_sd = [0, 1].map(|j| mixture.log_sds[[c, j]].exp());
        println!("fitted  {fit_weight:.3}   {fit_mean:5.2?}  {fit_sd:.2?}");
        println!("true    {weight:.3}   {mean:5.2?}  {sd:.2?}");
        assert!((fit_weight - weight).abs() < 0.03);
        assert!((0..2).all(|j| (fit_mean[j] - mean[j]).hypot(fit_sd[j] - sd[j]) < 0.1));
    }

    let interpreter = Options::new().backend(Backend::Interpreter);
    let interpreted = function.value_and_grad().compile_with(&interpreter)?;
    let (value, native_time) = fastest(|| Ok(gradient.call((&mixture, &x))?.0))?;
    let (reference, interpreter_time) = fastest(|| Ok(interpreted.call((&mixture, &x))?.0))?;
    assert!((value - reference).abs() < 1e-10);
    let lead = interpreter_time.div_duration_f64(native_time);
    println!("\nmean log likelihood     {value:.4}");
    println!("trace and compile       {compile_time:.1?}");
    println!("gradient, native        {native_time:.1?}");
    println!("gradient, interpreter   {interpreter_time:.1?} ({lead:.0} times as long)");
    Ok(())
}

fn climb(parameters: &mut [f64], slopes: &[f64]) {
    for (parameter, slope) in parameters.iter_mut().zip(slopes) {
        *parameter += RATE * slope;
    }
}

fn generate_points() -> Vec<[f64; 2]> {
    let mut rng = fastrand::Rng::with_seed(1);
    let mut normal = || (-2.0 * (1.0 - rng.f64()).ln()).sqrt() * (TAU * rng.f64()).cos();
    let mut points = Vec::new();
    for (weight, mean, sd) in TRUTH {
        let count = (weight * POINTS as f64).round() as usize;
        points.extend((0..count).map(|_| [0, 1].map(|j| mean[j] + sd[j] * normal())));
    }
    points
}

/// A call's result, and the least time that it took in a few runs.
fn fastest(call: impl Fn() -> Result<f64>) -> Result<(f64, Duration)> {
    let (mut result, mut least) = (0.0, Duration::MAX);
    for _ in 0..10 {
        let start = Instant::now();
        result = call()?;
        least = least.min(start.elapsed());
    }
    Ok((result, least))
}
