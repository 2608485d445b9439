//! Equations and differential equations.

use crate::builder::library::algebra::Method;
use crate::trace::session::record;
use crate::trace::{Float, IntoValue, Matrix, Node, Operand, Scalar, Value, Vector};

/// What [`root`] and [`implicit`] solve for: a float, or a vector of them.
pub trait Unknown: Value {}

impl<T: Float> Unknown for Scalar<T> {}

impl<T: Float> Unknown for Vector<T> {}

/// `solution`, with the derivatives that keep `equations` zero there, to any order.
///
/// The solution may come from any code, and no derivative goes through that. `equations` gives as
/// many numbers as it takes, and may capture values that are being differentiated. Nothing checks
/// that it is zero at the solution.
///
/// ```
/// use cotangent::prelude::*;
///
/// let cube_root = |c: Scalar| {
///     let found = iterate(40, c, |x, _| (2.0 * x + c / (x * x)) / 3.0);
///     cotangent::implicit(|x| x * x * x - c, found)
/// };
/// let (x, slope) = trace(cube_root)?.value_and_grad().compile()?.call(8.0)?;
/// assert!((x - 2.0).abs() < 1e-15 && (slope - 1.0 / 12.0).abs() < 1e-15);
/// # Ok::<(), cotangent::Error>(())
/// ```
#[track_caller]
pub fn implicit<X: Unknown>(
    equations: impl FnOnce(X) -> X,
    solution: impl IntoValue<Value = X>,
) -> X {
    X::from_node(record(|s| {
        (s.builder).implicit(&s.of(solution)?, |x| s.run(|| equations(s.value(x))))
    }))
}

/// A zero of `equations`, by Newton's method with backtracking, and then [`implicit`]. The call
/// fails if the search does not converge.
///
/// ```
/// use cotangent::prelude::*;
///
/// let square_root = trace(|c: Scalar| cotangent::root(|x| x * x - c, 1.0))?;
/// assert_eq!(square_root.value_and_grad().compile()?.call(4.0)?, (2.0, 0.25));
/// # Ok::<(), cotangent::Error>(())
/// ```
#[track_caller]
pub fn root<X: Unknown>(equations: impl FnOnce(X) -> X, guess: impl IntoValue<Value = X>) -> X {
    X::from_node(record(|s| {
        (s.builder).root(&s.of(guess)?, |x| s.run(|| equations(s.value(x))))
    }))
}

/// The solution of `y' = slope(t, y)` from `y0` at `t0`, with a row for each of the times, by
/// Tsitouras's explicit method of order 5.
///
/// Each step's error in each element stays below `tolerance * (1 + |y|)`. Derivatives, by the
/// start, the times and what `slope` captures, are about as accurate as the solution. The call
/// fails if a step vanishes, or after a million steps.
///
/// ```
/// use cotangent::prelude::*;
///
/// let left = trace(|rate: Scalar| {
///     cotangent::ode(|_, y| -rate * y, array([1.0]), 0.0, array([2.0]), 1e-10).at((0, 0))
/// })?;
/// let (y, by_rate) = left.value_and_grad().compile()?.call(0.5)?;
/// assert!((y - (-1.0_f64).exp()).abs() < 1e-9 && (by_rate + 2.0 * y).abs() < 1e-9);
/// # Ok::<(), cotangent::Error>(())
/// ```
#[track_caller]
pub fn ode<T: Float>(
    slope: impl FnOnce(Scalar<T>, Vector<T>) -> Vector<T>,
    y0: Vector<T>,
    t0: impl Operand<Scalar<T>>,
    times: Vector<T>,
    tolerance: impl Operand<Scalar<T>>,
) -> Matrix<T> {
    let operands = [y0.0, t0.operand(), times.0, tolerance.operand()];
    integrate(Method::Tsitouras, operands, slope)
}

/// As [`ode`], for stiff equations, by a Rosenbrock method on the exact Jacobian.
#[track_caller]
pub fn ode_stiff<T: Float>(
    slope: impl FnOnce(Scalar<T>, Vector<T>) -> Vector<T>,
    y0: Vector<T>,
    t0: impl Operand<Scalar<T>>,
    times: Vector<T>,
    tolerance: impl Operand<Scalar<T>>,
) -> Matrix<T> {
    let operands = [y0.0, t0.operand(), times.0, tolerance.operand()];
    integrate(Method::Rosenbrock, operands, slope)
}

#[track_caller]
fn integrate<T: Float>(
    method: Method,
    operands: [Node; 4],
    slope: impl FnOnce(Scalar<T>, Vector<T>) -> Vector<T>,
) -> Matrix<T> {
    Matrix::from_node(record(|s| {
        let [y0, t0, times, tolerance] = operands.map(|node| s.term(node));
        let slope = |t, y| s.run(|| slope(s.value(t), s.value(y)));
        (s.builder).ode(method, [&y0?, &t0?, &times?, &tolerance?], slope)
    }))
}
