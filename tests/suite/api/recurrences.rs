//! Loops with a state, in the shapes that the compiler takes apart or pads.

use cotangent::prelude::*;

use super::harness::agree;

#[test]
fn calls_before_and_after_a_recurrence() {
    let traced = |x: Vector, y: Vector| {
        let (level, total) = x.zip(y).fold((0.5, 1.0), |(level, total), (x, y)| {
            (0.5 * level + x.exp(), total + y * level.ln() - y.sin())
        });
        level * total
    };
    agree(traced, |x, y| {
        let (level, total) = x.iter().zip(y).fold((0.5, 1.0), |(level, total), (x, y)| {
            (0.5 * level + x.exp(), total + y * f64::ln(level) - y.sin())
        });
        level * total
    });
}

#[test]
fn a_total_that_is_read_stays_in_its_loop() {
    let traced = |x: Vector, y: Vector| {
        let step = |(a, total): (Scalar, Scalar), (x, y): (Scalar, Scalar)| {
            (a + y * total.sin(), total + (x * 0.01).tanh())
        };
        x.zip(y).fold((0.0, 0.0), step).0
    };
    agree(traced, |x, y| {
        let step = |(a, total): (f64, f64), (x, y): (&f64, &f64)| {
            (a + y * total.sin(), total + (x * 0.01).tanh())
        };
        x.iter().zip(y).fold((0.0, 0.0), step).0
    });
}

/// The state's length is known only at run time, and is less than 10.
#[test]
fn short_nests_with_calls_inside_a_recurrence() {
    let traced = |x: Vector, y: Vector| {
        let k = x.len() % 10;
        let last = y.slice(0, k).fold(x.slice(0, k), |state, y| {
            build(k, |to| state.map(|from| from * y - x.at(to)).logsumexp())
        });
        last.sum()
    };
    agree(traced, |x, y| {
        let k = x.len() % 10;
        let last = y[..k].iter().fold(x[..k].to_vec(), |state, y| {
            let paths = |to: &f64| state.iter().map(|from| (from * y - to).exp()).sum::<f64>();
            x[..k].iter().map(|to| paths(to).ln()).collect()
        });
        last.iter().sum()
    });
}
