//! A saddle point, by a descent whose objective is itself a climb.

use cotangent::prelude::*;

use super::descent::{Mode, Point, argmax, argmin, square};

fn payoff(x: Point<2>, y: Point<2>) -> Scalar {
    square(x) - square(y)
}

/// The `x` and `y` of `min_x max_y payoff`, with a mode for the minimum and one for the maximum.
pub fn saddle(outer: Mode, inner: Mode, start: Point<2>) -> [Point<2>; 2] {
    let reply = |mode, x| argmax(mode, |y| payoff(x, y), start);
    let x = argmin(outer, |x| payoff(x, reply(inner, x)), start);
    [x, reply(outer, x)]
}
