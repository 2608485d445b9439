//! Steering a charged particle to the origin, by descent through a simulation that takes gradients.

use std::array::from_fn;

use cotangent::prelude::*;

use super::descent::{Mode, Point, argmin, distance, gradient};

const TIME_STEP: f64 = 0.1;

/// The best control from `start`, with a mode for the descent and one for the force.
pub fn control(outer: Mode, inner: Mode, start: Scalar) -> Scalar {
    argmin(outer, |[w]| miss(inner, w), [start])[0]
}

/// The squared distance from the origin at which the particle crosses the x axis.
fn miss(mode: Mode, w: Scalar) -> Scalar {
    let charges = [[10.0.into(), 10.0 - w], [10.0, 0.0].map(Scalar::from)];
    let potential = |x| {
        charges
            .iter()
            .map(|&charge| 1.0 / distance(x, charge))
            .sum()
    };
    let (x, velocity) = while_loop(
        ([0.0, 8.0], [0.75, 0.0]),
        |(x, velocity)| (x[1] + TIME_STEP * velocity[1]).gt(0.0),
        |(x, velocity)| -> (Point<2>, Point<2>) {
            let slope = gradient(mode, potential, x);
            (
                from_fn(|k| x[k] + TIME_STEP * velocity[k]),
                from_fn(|k| velocity[k] - TIME_STEP * slope[k]),
            )
        },
    );
    (x[0] - x[1] / velocity[1] * velocity[0]).powi(2)
}
