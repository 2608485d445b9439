//! One function, run by each contender on the same data.

use std::hint::black_box;

use cotangent::prelude::*;
use cotangent::{Backend, Input, Optimisation};
use criterion::{Criterion, SamplingMode};

/// A result that is made of floats.
pub trait Floats {
    fn each(&mut self, visit: &mut impl FnMut(&mut f64));

    fn floats(&mut self) -> Vec<f64> {
        let mut all = Vec::new();
        self.each(&mut |x| all.push(*x));
        all
    }
}

impl Floats for f64 {
    fn each(&mut self, visit: &mut impl FnMut(&mut f64)) {
        visit(self);
    }
}

impl<A: Floats> Floats for Vec<A> {
    fn each(&mut self, visit: &mut impl FnMut(&mut f64)) {
        self.iter_mut().for_each(|item| item.each(visit));
    }
}

impl Floats for Tensor<f64, 2> {
    fn each(&mut self, visit: &mut impl FnMut(&mut f64)) {
        self.as_mut_slice().iter_mut().for_each(visit);
    }
}

impl<A: Floats, B: Floats> Floats for (A, B) {
    fn each(&mut self, visit: &mut impl FnMut(&mut f64)) {
        self.0.each(visit);
        self.1.each(visit);
    }
}

impl<A: Floats, const N: usize> Floats for [A; N] {
    fn each(&mut self, visit: &mut impl FnMut(&mut f64)) {
        self.iter_mut().for_each(|item| item.each(visit));
    }
}

/// Times native code, that of Cranelift alone, the interpreter and `by_hand`. All write to a result
/// of the right shape that they are lent.
pub fn contest<A: Value, Y: Value<Data: Floats>, H: Input<A>>(
    criterion: &mut Criterion,
    name: &str,
    function: Traced<A, Y>,
    arguments: H,
    mut by_hand: impl FnMut(&H, &mut Y::Data),
) {
    let mut group = criterion.benchmark_group(name);
    group.sampling_mode(SamplingMode::Flat);
    let native = function.compile().unwrap();
    let mut result = native.call(&arguments).unwrap();
    let expected = result.floats();

    // A float that the hand-derived code failed to write must not pass for native code's.
    result.each(&mut |x| *x = f64::NAN);
    by_hand(&arguments, &mut result);
    assert_agree(name, &result.floats(), &expected);
    group.bench_function("by_hand", |bencher| {
        bencher.iter(|| by_hand(black_box(&arguments), black_box(&mut result)));
    });

    let options = Options::new().backend(Backend::Interpreter);
    let interpreter = function.compile_with(&options).unwrap();
    let options = Options::new().without(Optimisation::WideVectors);
    let portable = function.compile_with(&options).unwrap();
    for (contender, compiled) in [
        ("native", native),
        ("portable", portable),
        ("interpreter", interpreter),
    ] {
        // Criterion runs this closure for each sample, and never for a bench that is filtered out.
        let (mut workspace, mut is_checked) = (Workspace::new(), false);
        group.bench_function(contender, |bencher| {
            if !std::mem::replace(&mut is_checked, true) {
                assert_agree(
                    name,
                    &compiled.call(&arguments).unwrap().floats(),
                    &expected,
                );
            }
            bencher.iter(|| {
                let (arguments, result) = (black_box(&arguments), black_box(&mut result));
                compiled
                    .call_into(&mut workspace, arguments, result)
                    .unwrap();
            });
        });
    }
}

pub fn assert_agree(name: &str, found: &[f64], native: &[f64]) {
    assert_eq!(found.len(), native.len(), "{name}");
    let scale = native.iter().fold(0.0, |scale, x| x.abs().max(scale));
    for (k, (found, native)) in found.iter().zip(native).enumerate() {
        let agree = (found - native).abs() <= 1e-9 * native.abs() + 1e-12 * scale;
        assert!(
            agree,
            "{name}, float {k}: {found}, but native code gives {native}"
        );
    }
}

/// Numbers spread evenly over a range, the same for the same seed.
pub fn uniform(seed: u64, count: usize, low: f64, high: f64) -> Vec<f64> {
    let mut rng = fastrand::Rng::with_seed(seed);
    (0..count).map(|_| low + (high - low) * rng.f64()).collect()
}

pub fn matrix(seed: u64, rows: usize, columns: usize) -> Tensor<f64, 2> {
    Tensor::new([rows, columns], uniform(seed, rows * columns, -1.0, 1.0)).unwrap()
}

pub fn indices(seed: u64, count: usize, bound: i64) -> Vec<i64> {
    let mut rng = fastrand::Rng::with_seed(seed);
    (0..count).map(|_| rng.i64(0..bound)).collect()
}

pub fn dot(a: &[f64], b: &[f64]) -> f64 {
    a.iter().zip(b).map(|(a, b)| a * b).sum()
}

/// `y += a x`.
pub fn add_scaled(y: &mut [f64], a: f64, x: &[f64]) {
    y.iter_mut().zip(x).for_each(|(y, x)| *y += a * x);
}

/// Turns logits into probabilities, and gives their log-sum-exp.
pub fn softmax(x: &mut [f64]) -> f64 {
    let largest = x.iter().copied().fold(f64::NEG_INFINITY, f64::max);
    let mut total = 0.0;
    for x in &mut *x {
        *x = (*x - largest).exp();
        total += *x;
    }
    let scale = 1.0 / total;
    x.iter_mut().for_each(|x| *x *= scale);
    largest + total.ln()
}
