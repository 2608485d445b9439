//! Trains a small network to tell a ring from the disc inside it. Each step sums the gradients of
//! several minibatches in a slot.

use std::error::Error;
use std::f64::consts::TAU;

use cotangent::prelude::*;
use indicatif::{ProgressBar, ProgressStyle};

const HIDDEN: usize = 16;
const BATCH: usize = 16;
const BATCHES_A_STEP: usize = 4;
const EPOCHS: u64 = 100;
const RATE: f64 = 0.01;

type Example = ([f64; 2], bool);

record! {
    struct Network => TracedNetwork {
        hidden: Tensor<f64, 2>,
        biases: Vec<f64>,
        output: Vec<f64>,
    }
}

fn logit(network: TracedNetwork, point: Vector) -> Scalar {
    let activations = (network.hidden.matvec(point) + network.biases).tanh();
    activations.dot(network.output)
}

/// The cross-entropy, summed over a batch.
fn loss(network: TracedNetwork, batch: Array<(Vector, Scalar<bool>), 1>) -> Scalar {
    let losses = batch.map(|(point, is_ring)| {
        let logit = logit(network, point);
        is_ring.select(-logit, logit).softplus()
    });
    losses.sum()
}

fn main() -> Result<(), Box<dyn Error>> {
    let mut rng = fastrand::Rng::with_seed(1);
    let (mut training, test) = (examples(&mut rng, 1024), examples(&mut rng, 500));
    let mut random = |count| (0..count).map(|_| 2.0 * rng.f64() - 1.0).collect();
    let mut network = Network {
        hidden: Tensor::new([HIDDEN, 2], random(2 * HIDDEN))?,
        biases: random(HIDDEN),
        output: random(HIDDEN),
    };

    let gradient = trace(loss)?
        .wrt(|(network, _)| network)
        .value_and_grad()
        .compile()?;
    let (mut workspace, mut slopes, mut losses) =
        (Workspace::new(), Slot::like(&network), Slot::like(&0.0));
    let style = ProgressStyle::with_template("{bar:40} epoch {pos}/{len}, loss {msg}")?;
    let bar = ProgressBar::new(EPOCHS).with_style(style);
    for _ in 0..EPOCHS {
        rng.shuffle(&mut training);
        for step in training.chunks(BATCH * BATCHES_A_STEP) {
            for batch in step.chunks(BATCH) {
                let sums = (&mut losses, &mut slopes);
                gradient.accumulate(&mut workspace, (&network, batch), sums)?;
            }
            if let Some(slope) = slopes.get() {
                descend(network.hidden.as_mut_slice(), slope.hidden.as_slice());
                descend(&mut network.biases, &slope.biases);
                descend(&mut network.output, &slope.output);
            }
            slopes.reset();
        }
        let mean_loss = losses.take().unwrap_or(0.0) / training.len() as f64;
        bar.set_message(format!("{mean_loss:.4}"));
        bar.inc(1);
    }
    bar.finish();

    let (predict, mut right) = (trace(logit)?.compile()?, 0);
    for (point, is_ring) in &test {
        right += usize::from((predict.call((&network, point))? > 0.0) == *is_ring);
    }
    println!(
        "{right} of {} unseen points are classed rightly",
        test.len()
    );
    assert!(right * 100 >= test.len() * 98);
    Ok(())
}

fn descend(parameters: &mut [f64], slopes: &[f64]) {
    for (parameter, slope) in parameters.iter_mut().zip(slopes) {
        *parameter -= RATE * slope;
    }
}

fn examples(rng: &mut fastrand::Rng, count: usize) -> Vec<Example> {
    let example = |_| {
        let (is_ring, angle) = (rng.bool(), TAU * rng.f64());
        let radius = rng.f64() + if is_ring { 1.2 } else { 0.0 };
        ([radius * angle.cos(), radius * angle.sin()], is_ring)
    };
    (0..count).map(example).collect()
}
