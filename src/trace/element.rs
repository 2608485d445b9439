//! The classes of scalar types.

use std::fmt::Debug;

use super::{Data, Scalar};
use crate::call::Primitive;

/// One of the five scalar types: `f64`, `f32`, `i64`, `i32` and `bool`.
#[diagnostic::on_unimplemented(
    message = "`{Self}` is not one of cotangent's scalar types",
    note = "they are `f64`, `f32`, `i64`, `i32` and `bool`; sizes and indices are `i64`"
)]
pub trait Element:
    Primitive + Data<Traced = Scalar<Self>> + Debug + PartialEq + Send + Sync + 'static
{
}

/// An [`Element`] with arithmetic: any but `bool`.
#[diagnostic::on_unimplemented(
    message = "`{Self}` has no arithmetic",
    note = "`cast::<f64>()` makes a number of a `bool`"
)]
pub trait Number: Element {}

/// `f64` or `f32`.
#[diagnostic::on_unimplemented(
    message = "this operation needs `f64` or `f32`, not `{Self}`",
    note = "nothing is converted implicitly; use `cast::<f64>()`"
)]
pub trait Float: Number {}

macro_rules! classes {
    ($($class:ident: $($native:ty),*;)*) => {$($(impl $class for $native {})*)*};
}

classes! {
    Element: f64, f32, i64, i32, bool;
    Number: f64, f32, i64, i32;
    Float: f64, f32;
}
