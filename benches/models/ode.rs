//! A chain of linear differential equations, solved by the Runge-Kutta method.

use cotangent::prelude::*;

/// `y(2)`, where `y(0) = 0`, `y'[0] = x[0]` and `y'[i] = x[i] y[i - 1]`.
pub fn solve(x: Vector, steps: Scalar<i64>) -> Vector {
    let h = 2.0 / steps.cast::<f64>();
    let slope = |y: Vector| {
        build(x.len(), |i| {
            branch(i.eq(0), || x.at(i), || x.at(i) * y.at(i - 1))
        })
    };
    iterate(steps, x.map(|_| 0.0), |y, _| {
        let k1 = slope(y);
        let k2 = slope(y + h / 2.0 * k1);
        let k3 = slope(y + h / 2.0 * k2);
        let k4 = slope(y + h * k3);
        y + h / 6.0 * (k1 + 2.0 * k2 + 2.0 * k3 + k4)
    })
}

/// The last element of the solution.
pub fn objective(x: Vector, steps: Scalar<i64>) -> Scalar {
    solve(x, steps).at(x.len() - 1)
}
