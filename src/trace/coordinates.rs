//! Indices and sizes: an integer for each axis.

use super::session::Session;
use super::{Int, IntElement, Node, Operand, Scalar, Value};
use crate::Result;
use crate::builder::Term;

/// An index or a count: an `i64`, or the handle of an integer of any type.
#[diagnostic::on_unimplemented(
    message = "`{Self}` is not an index or a count",
    note = "give an `i64` or a traced integer: a Rust `usize` needs `as i64`"
)]
pub trait IntoIndex {
    #[doc(hidden)]
    fn index_node(self) -> Node;
}

/// Lists the types of an index, such that `v.at(x.cast())` still infers `Scalar<i64>`. Rustc cannot
/// choose among implementations, but it prefers to them all an associated type that a `dyn` names.
#[diagnostic::on_unimplemented(
    message = "`{I}` is not an index or a count",
    note = "give an `i64` or a traced integer: a Rust `usize` needs `as i64`"
)]
pub trait Admits<I> {
    type Node;

    fn node(&self, index: I) -> Self::Node;
}

impl<D: ?Sized, I: Operand<Scalar<i64>>> Admits<I> for D {
    type Node = Node;

    fn node(&self, index: I) -> Node {
        index.operand()
    }
}

impl<D: ?Sized> Admits<Scalar<i32>> for D {
    type Node = Node;

    fn node(&self, index: Scalar<i32>) -> Node {
        index.0
    }
}

impl<D: ?Sized, T: IntElement> Admits<Int<T>> for D {
    type Node = Node;

    fn node(&self, index: Int<T>) -> Node {
        index.0
    }
}

type Preferred = dyn Admits<Scalar<i64>, Node = Node>;

impl<I> IntoIndex for I
where
    Preferred: Admits<I, Node = Node>,
{
    fn index_node(self) -> Node {
        <Preferred as Admits<I>>::node(&(), self)
    }
}

/// An integer for each of `R` axes, as an index or a shape: `i`, `(i, j)` or `[i, j]`.
/// Each is an [`IntoIndex`]. Tuples go up to four axes.
#[diagnostic::on_unimplemented(
    message = "`{Self}` is not an index or a shape for this array",
    note = "give an `i64` or a traced integer for each axis: `i` for a vector, `(i, j)` for a matrix",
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
    ($([$($generics:tt)*] $integer:ty),*) => {$(
        impl<$($generics)*> Coordinates<1> for $integer
        where
            Self: IntoIndex,
        {
            type Index = Scalar<i64>;

            fn nodes(self) -> [Node; 1] {
                [self.index_node()]
            }

            fn index([only]: [Scalar<i64>; 1]) -> Self::Index {
                only
            }
        }
    )*};
}

alone!([] i64, [T] Scalar<T>, [T] Int<T>);

impl<I: IntoIndex, const R: usize> Coordinates<R> for [I; R] {
    type Index = [Scalar<i64>; R];

    fn nodes(self) -> [Node; R] {
        self.map(I::index_node)
    }

    fn index(parts: [Scalar<i64>; R]) -> Self::Index {
        parts
    }
}

macro_rules! tuples {
    (@integer $axis:tt) => { Scalar<i64> };
    ($($rank:literal: $(($axis:tt $part:ident))*;)*) => {$(
        impl<$($part: IntoIndex),*> Coordinates<$rank> for ($($part,)*) {
            type Index = ($(tuples!(@integer $axis),)*);

            fn nodes(self) -> [Node; $rank] {
                [$(self.$axis.index_node()),*]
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
