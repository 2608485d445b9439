//! The Rust front end: running a function on handles records it through the builder.

mod array;
mod bind;
mod compiled;
mod control;
mod coordinates;
pub(crate) mod data;
mod dense;
mod derive;
mod element;
mod elementwise;
mod int;
mod iterations;
mod library;
mod operators;
#[doc(hidden)]
pub(crate) mod plain;
mod reduce;
mod scalar;
pub(crate) mod session;
mod sparse;
mod traced;
pub(crate) mod value;
mod variants;

pub use array::{Array, Matrix, Ranked, Vector, array, build, constant, range, replicate};
pub use compiled::Compiled;
pub use control::{branch, error, iterate, recompute, while_loop};
pub use coordinates::{Coordinates, IntoIndex};
pub use data::{Data, Destination, Either, Input, Output, Tensor, TensorView};
pub use derive::{custom_vjp, grad, jacobian, jvp, stop_gradient, value_and_grad, vjp};
pub use element::{Element, Float, Number};
pub use int::{Int, IntElement};
pub use library::*;
pub use operators::Operand;
pub use scalar::Scalar;
pub use sparse::SparseDerivative;
pub use traced::{Traceable, Traced, trace};
pub use value::{IntoValue, Value};
pub use variants::{Choice, Maybe};

use session::Node;
use value::Type;
