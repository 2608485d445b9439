//! Derivatives inside traced code. They nest to any depth, and their closures may capture anything.

use super::session::record;
use super::{Float, IntoValue, Matrix, Scalar, Value, dense};

/// The gradient of a function at a point, by reverse mode.
///
/// It has the point's type and shape, with zeros for integers and `bool`s. To differentiate by
/// several values, make the point a tuple.
///
/// ```
/// use cotangent::prelude::*;
///
/// let curvature = trace(|x: Scalar| grad(|x| grad(|x| x.powi(3), x), x))?;
/// assert_eq!(curvature.compile()?.call(2.0)?, 12.0);
/// # Ok::<(), cotangent::Error>(())
/// ```
#[track_caller]
pub fn grad<X: Value, T: Float>(
    function: impl FnOnce(X) -> Scalar<T>,
    at: impl IntoValue<Value = X>,
) -> X {
    value_and_grad(function, at).1
}

/// The function's value and its [`grad`], from one run.
#[track_caller]
pub fn value_and_grad<X: Value, T: Float>(
    function: impl FnOnce(X) -> Scalar<T>,
    at: impl IntoValue<Value = X>,
) -> (Scalar<T>, X) {
    Value::from_node(record(|s| {
        let function = |x| s.run(|| function(s.value(x)));
        let (y, dx) = s.builder.value_and_grad(&s.of(at)?, function)?;
        Ok(s.builder.tuple(&[y, dx]))
    }))
}

/// The function's value, and its derivative along `direction`, by forward mode.
#[track_caller]
pub fn jvp<X: Value, Y: IntoValue>(
    function: impl FnOnce(X) -> Y,
    at: impl IntoValue<Value = X>,
    direction: impl IntoValue<Value = X>,
) -> (Y::Value, Y::Value) {
    Value::from_node(record(|s| {
        let function = |x| s.run(|| function(s.value(x)));
        let (y, dy) = s.builder.jvp(&s.of(at)?, &s.of(direction)?, function)?;
        Ok(s.builder.tuple(&[y, dy]))
    }))
}

/// The function's value, and the gradient of its inner product with `cotangent`, by reverse mode.
#[track_caller]
pub fn vjp<X: Value, Y: IntoValue>(
    function: impl FnOnce(X) -> Y,
    at: impl IntoValue<Value = X>,
    cotangent: impl IntoValue<Value = Y::Value>,
) -> (Y::Value, X) {
    Value::from_node(record(|s| {
        let function = |x| s.run(|| function(s.value(x)));
        let (y, dx) = s.builder.vjp(&s.of(at)?, &s.of(cotangent)?, function)?;
        Ok(s.builder.tuple(&[y, dx]))
    }))
}

/// The dense Jacobian, by whichever mode needs fewer passes.
///
/// It has a row for each float of the result and a column for each float of the point: field by
/// field, and row-major within an array. Only the variant that a `Maybe` or a `Choice` holds counts.
#[track_caller]
pub fn jacobian<X: Value, Y: IntoValue>(
    function: impl FnOnce(X) -> Y,
    at: impl IntoValue<Value = X>,
) -> Matrix {
    Matrix::wrap(record(|s| {
        let function = |x| s.run(|| function(s.value(x)));
        Ok(dense::jacobian(&s.builder, &s.of(at)?, function)?.1)
    }))
}

/// The value, as a constant to derivatives of every order.
#[track_caller]
pub fn stop_gradient<V: Value>(value: V) -> V {
    V::from_node(record(|s| s.builder.stop_gradient(&s.of(value)?)))
}

/// A function of `x` with your own reverse rule.
///
/// `forward` gives the value and a tape. `backward` takes the tape and the value's cotangent, and
/// gives that of `x`. Forward mode transposes the rule. It is an error for either closure to
/// capture a value that is being differentiated.
#[track_caller]
pub fn custom_vjp<X: Value, Y: Value, Tape: Value>(
    x: X,
    forward: impl FnOnce(X) -> (Y, Tape),
    backward: impl FnOnce(Tape, Y) -> X,
) -> Y {
    Y::from_node(record(|s| {
        s.builder.custom_vjp(
            &s.of(x)?,
            |x| s.run(|| forward(s.value(x))),
            |tape, dy| s.run(|| backward(s.value(tape), s.value(dy))),
        )
    }))
}
