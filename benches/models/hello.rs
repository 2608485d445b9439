//! The smallest function with a gradient.

use cotangent::prelude::*;

/// `x²`.
pub fn square(x: Scalar) -> Scalar {
    x * x
}
