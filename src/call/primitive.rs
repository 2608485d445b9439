//! The scalar types, as Rust and as the IR know them.

use crate::ir::{Elements, Literal, Scalar};

/// The marshalling code trusts these implementations, so no other crate can name the trait.
pub trait Primitive: Into<Literal> + Copy + Default {
    #[doc(hidden)]
    const SCALAR: Scalar;

    /// From the bits of a [`Literal`].
    #[doc(hidden)]
    fn from_word(word: u64) -> Self;

    #[doc(hidden)]
    fn elements(list: Vec<Self>) -> Elements;
}

macro_rules! elements {
    ($($native:ty => $scalar:ident, $from_word:expr;)*) => {$(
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
    )*};
}

elements! {
    f64 => F64, f64::from_bits;
    f32 => F32, |word| f64::from_bits(word) as f32;
    i64 => I64, |word| word as i64;
    i32 => I32, |word| word as i32;
    bool => Bool, |word| word != 0;
}
