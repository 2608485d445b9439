//! Derivatives of derivatives: particle and saddle in each pair of modes, beside dual numbers.

use std::array::from_fn;
use std::hint::black_box;

use cotangent::Input;
use cotangent::prelude::*;
use cotangent_benches::descent::Mode::{self, Forward, Reverse};
use cotangent_benches::{particle, saddle};
use criterion::{Criterion, SamplingMode};

use crate::contest::{Floats, assert_agree};
use crate::dual::{Dual, Real, argmin, gradient, square};

/// The outer mode and the inner one.
pub const MODES: [(&str, Mode, Mode); 4] = [
    ("ff", Forward, Forward),
    ("fr", Forward, Reverse),
    ("rf", Reverse, Forward),
    ("rr", Reverse, Reverse),
];

pub fn all(c: &mut Criterion) {
    let control = |w| argmin(|[w]| miss(w), |[w]| miss(w), [w])[0];
    against_duals(c, "particle", particle::control, 0.0, control);
    against_duals(c, "saddle", saddle::saddle, [1.0, 1.0], saddle_point);
}

fn against_duals<A: Value, Y: Value<Data: Floats>, H: Input<A> + Copy>(
    c: &mut Criterion,
    name: &str,
    model: fn(Mode, Mode, A) -> Y,
    start: H,
    by_hand: impl Fn(H) -> Y::Data,
) {
    let mut group = c.benchmark_group(name);
    group.sampling_mode(SamplingMode::Flat);
    group.bench_function("by_hand", |bencher| {
        bencher.iter(|| by_hand(black_box(start)))
    });
    for (modes, outer, inner) in MODES {
        let function = trace(|start: A| model(outer, inner, start)).unwrap();
        let native = function.compile().unwrap();
        assert_agree(
            name,
            &by_hand(start).floats(),
            &native.call(start).unwrap().floats(),
        );
        group.bench_function(format!("native_{modes}"), |bencher| {
            bencher.iter(|| native.call(black_box(start)).unwrap());
        });
    }
}

fn miss<T: Real>(w: T) -> T {
    let (ten, zero) = (T::constant(10.0), T::constant(0.0));
    let charges = [[ten, ten - w], [ten, zero]];
    let potential = |x: [Dual<T>; 2]| {
        let [first, second] = charges.map(|charge| {
            let offset: [_; 2] = from_fn(|k| x[k] - Dual::lift(charge[k]));
            Dual::constant(1.0) / square(offset).sqrt()
        });
        first + second
    };
    let (mut x, mut velocity) = ([0.0, 8.0].map(T::constant), [0.75, 0.0].map(T::constant));
    while x[1].value() + 0.1 * velocity[1].value() > 0.0 {
        let slope = gradient(potential, x);
        x = from_fn(|k| x[k] + velocity[k].scale(0.1));
        velocity = from_fn(|k| velocity[k] - slope[k].scale(0.1));
    }
    square([x[0] - x[1] / velocity[1] * velocity[0]])
}

#[inline(always)]
fn payoff<T: Real>(x: [T; 2], y: [T; 2]) -> T {
    square(x) - square(y)
}

fn reply<T: Real>(x: [T; 2], start: [f64; 2]) -> [T; 2] {
    let lifted = x.map(Dual::lift);
    let dual = |y| payoff(lifted, y).scale(-1.0);
    argmin(|y| payoff(x, y).scale(-1.0), dual, start.map(T::constant))
}

fn saddle_point(start: [f64; 2]) -> [[f64; 2]; 2] {
    let x = argmin(
        |x| payoff(x, reply(x, start)),
        |x| payoff(x, reply(x, start)),
        start,
    );
    [x, reply(x, start)]
}
