//! Indices and sizes: an integer for each axis.

use super::session::Session;
use super::{Node, Operand, Scalar, Value};
use crate::Result;
use crate::builder::Term;

/// An integer for each of `R` axes, as an index or a shape: `i`, `(i, j)` or `[i, j]`.
/// Each is a `Scalar<i64>` or an `i64`. Tuples go up to four axes.
#[diagnostic::on_unimplemented(
    message = "`{Self}` is not an index or a shape for this array",
    note = "give an `i64` or a `Scalar<i64>` for each axis: `i` for a vector, `(i, j)` for a matrix",
    note = "`m.row(i)` gives a row, and a Rust `usize` needs `as i64`"
)]
pub trait Coordinates<const R: usize> {
    /// The same form with every integer traced, which [`build`](crate::build) hands its closure.
    type Index: Value;

    #[doc(hidden)]
    fn nodes(self) -> [Node; R];

    #[doc(hidden)]
    fn index(parts: [Scalar<i64>; R]) -> Self::Index;
}

macro_rules! alone {
    ($($integer:ty),*) => {$(
        impl Coordinates<1> for $integer {
            type Index = Scalar<i64>;

            fn nodes(self) -> [Node; 1] {
                [Operand::<Scalar<i64>>::operand(self)]
            }

            fn index([only]: [Scalar<i64>; 1]) -> Self::Index {
                only
            }
        }
    )*};
}

alone!(i64, Scalar<i64>);

impl<I: Operand<Scalar<i64>>, const R: usize> Coordinates<R> for [I; R] {
    type Index = [Scalar<i64>; R];

    fn nodes(self) -> [Node; R] {
        self.map(I::operand)
    }

    fn index(parts: [Scalar<i64>; R]) -> Self::Index {
        parts
    }
}

macro_rules! tuples {
    (@integer $axis:tt) => { Scalar<i64> };
    ($($rank:literal: $(($axis:tt $part:ident))*;)*) => {$(
        impl<$($part: Operand<Scalar<i64>>),*> Coordinates<$rank> for ($($part,)*) {
            type Index = ($(tuples!(@integer $axis),)*);

            fn nodes(self) -> [Node; $rank] {
                [$(self.$axis.operand()),*]
            }

            fn index(parts: [Scalar<i64>; $rank]) -> Self::Index {
                parts.into()
            }
        }
    )*};
}

tuples! {
    2: (0 I) (1 J);
    3: (0 I) (1 J) (2 K);
    4: (0 I) (1 J) (2 K) (3 L);
}

impl Session {
    pub(super) fn integers<const R: usize>(&self, all: impl Coordinates<R>) -> Result<Vec<Term>> {
        const { assert!(R > 0, "an array has at least one axis") };
        all.nodes()
            .into_iter()
            .map(|node| self.term(node))
            .collect()
    }
}
