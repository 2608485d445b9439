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

#[test]
fn a_total_of_products_inside_lanes() {
    let traced = |x: Vector, y: Vector| {
        let series = |t: Scalar| {
            let step = |(total, power): (Scalar, Scalar), c: Scalar| (c * power - total, power * t);
            y.fold((t, 1.0), step).0
        };
        x.map(series).powi(2).sum()
    };
    agree(traced, |x, y| {
        let series = |&t: &f64| {
            let step = |(total, power): (f64, f64), c: &f64| (c * power - total, power * t);
            y.iter().fold((t, 1.0), step).0
        };
        x.iter().map(series).map(|s| s * s).sum()
    });
}

/// The reverse adds to elements that the lanes beside it have just added to.
#[test]
fn a_convolution_under_a_stencil() {
    let traced = |x: Vector, y: Vector| {
        let k = x.len() % 5;
        let count = (x.len() - k - 1).max(0);
        let smooth = |i: Scalar<i64>| build(k, |j| y.at(j) * x.at(i + j)).sum();
        build(count, |i| (smooth(i) + y.at(i) * y.at(i + 1)).powi(2)).sum()
    };
    agree(traced, |x, y| {
        let k = x.len() % 5;
        let smooth = |i: usize| (0..k).map(|j| y[j] * x[i + j]).sum::<f64>();
        let terms = (0..x.len().saturating_sub(k + 1)).map(|i| smooth(i) + y[i] * y[i + 1]);
        terms.map(|term| term * term).sum()
    });
}

/// Long enough to be split into functions, so that most sines are parted from their cosines.
#[test]
fn a_chain_of_sines() {
    const STEPS: usize = 700;
    let chain = trace(|x: Scalar| (0..STEPS).fold(x, |x, _| x.sin())).unwrap();
    let (value, slope) = (0..STEPS).fold((1.0_f64, 1.0), |(x, dx), _| (x.sin(), dx * x.cos()));
    let compiled = chain.value_and_grad().compile().unwrap();
    let found = compiled.call(1.0).unwrap();
    assert!((found.0 / value - 1.0).abs() < 1e-12, "{found:?}");
    assert!((found.1 / slope - 1.0).abs() < 1e-12, "{found:?}");
}
