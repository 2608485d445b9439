//! The scalar types, as Rust and as the IR know them.

use std::fmt::Debug;

use crate::ir::{Elements, Literal, Scalar};

/// One of the five scalar types: `f64`, `f32`, `i64`, `i32` and `bool`.
#[diagnostic::on_unimplemented(
    message = "`{Self}` is not one of cotangent's scalar types",
    note = "they are `f64`, `f32`, `i64`, `i32` and `bool`; sizes and indices are `i64`"
)]
pub trait Element: Primitive + Copy + Debug + Default + PartialEq + Send + Sync + 'static {}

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

/// Seals [`Element`], whose implementations the marshalling code trusts.
pub trait Primitive: Into<Literal> {
    const SCALAR: Scalar;

    /// From the bits of a [`Literal`].
    fn from_word(word: u64) -> Self;

    fn elements(list: Vec<Self>) -> Elements;
}

macro_rules! elements {
    ($($native:ty => $scalar:ident, $from_word:expr, $($class:ident)*;)*) => {$(
        impl Primitive for $native {
            const SCALAR: Scalar = Scalar::$scalar;

            #[inline]
            fn from_word(word: u64) -> Self {
                $from_word(word)
            }

            fn elements(list: Vec<Self>) -> Elements {
                Elements::$scalar(list)
            }
        }
        $(impl $class for $native {})*
    )*};
}

elements! {
    f64 => F64, f64::from_bits, Element Number Float;
    f32 => F32, |word| f64::from_bits(word) as f32, Element Number Float;
    i64 => I64, |word| word as i64, Element Number;
    i32 => I32, |word| word as i32, Element Number;
    bool => Bool, |word| word != 0, Element;
}
