//! Gradient descent with an adaptive step, by either mode of differentiation.

use std::array::from_fn;

use cotangent::prelude::*;

/// A point of `N` coordinates.
pub type Point<const N: usize> = [Scalar; N];

/// How a gradient is taken.
#[derive(Clone, Copy, Debug)]
pub enum Mode {
    /// A forward pass for each coordinate.
    Forward,
    /// One reverse pass.
    Reverse,
}

const TOLERANCE: f64 = 1e-5;
const FIRST_RATE: f64 = 1e-5;

/// The rate doubles after so many good steps in a row, and halves after a bad one.
const STREAK: i64 = 10;

/// The gradient of `f` at `x`.
pub fn gradient<const N: usize>(
    mode: Mode,
    f: impl Fn(Point<N>) -> Scalar,
    x: Point<N>,
) -> Point<N> {
    let axis = |k| from_fn::<f64, N, _>(|j| f64::from(j == k));
    match mode {
        Mode::Forward => from_fn(|k| jvp(&f, x, axis(k)).1),
        Mode::Reverse => grad(f, x),
    }
}

/// The sum of the squares of the coordinates.
pub fn square<const N: usize>(x: Point<N>) -> Scalar {
    x.iter().map(|&x| x * x).sum()
}

/// The Euclidean distance.
pub fn distance<const N: usize>(a: Point<N>, b: Point<N>) -> Scalar {
    square::<N>(from_fn(|k| a[k] - b[k])).sqrt()
}

/// Descends from `start` until the gradient or the step is negligible.
pub fn argmin<const N: usize>(
    mode: Mode,
    f: impl Fn(Point<N>) -> Scalar,
    start: Point<N>,
) -> Point<N> {
    let step = |x: Point<N>, slope: Point<N>, rate: Scalar| from_fn(|k| x[k] - rate * slope[k]);
    let (x, ..) = while_loop(
        (start, f(start), gradient(mode, &f, start), FIRST_RATE, 0),
        |(x, _, slope, rate, _)| {
            square(slope).sqrt().gt(TOLERANCE) & distance(x, step(x, slope, rate)).gt(TOLERANCE)
        },
        |(x, value, slope, rate, streak)| {
            let next = step(x, slope, rate);
            let next_value = f(next);
            let accept = || {
                let is_full = (streak + 1).eq(STREAK);
                let (rate, streak) = is_full.select((2.0 * rate, 0), (rate, streak + 1));
                (next, next_value, gradient(mode, &f, next), rate, streak)
            };
            branch(next_value.lt(value), accept, || {
                (x, value, slope, rate / 2.0, 0)
            })
        },
    );
    x
}

/// Climbs as `argmin` descends.
pub fn argmax<const N: usize>(
    mode: Mode,
    f: impl Fn(Point<N>) -> Scalar,
    start: Point<N>,
) -> Point<N> {
    argmin(mode, |x| -f(x), start)
}
