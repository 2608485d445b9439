//! A polynomial's least-squares fit to the sign function.

use cotangent::prelude::*;

/// Half the squared error of the polynomial with coefficients `x`, at `n` points from -1 to 1.
pub fn objective(x: Vector, n: Scalar<i64>) -> Scalar {
    let squares = build(n, |i| {
        let t = 2.0 * i.cast::<f64>() / (n - 1).cast::<f64>() - 1.0;
        let (residual, _) = x.fold((t.sign(), 1.0), |(residual, power), coefficient| {
            (residual - coefficient * power, power * t)
        });
        residual.powi(2)
    });
    squares.sum() / 2.0
}
