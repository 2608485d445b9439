//! Log-sum-exp.

use cotangent::prelude::*;

/// The library makes this of a maximum and a sum, and has no derivative rule of its own for it.
pub fn objective(x: Vector) -> Scalar {
    x.logsumexp()
}
