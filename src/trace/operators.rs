//! Rust's operators on scalars and on arrays of them.

use std::iter::{Product, Sum};
use std::ops;

use super::iterations::note_assignment;
use super::session::{record, record_at};
use super::{Array, Element, Node, Number, Scalar};
use crate::builder::{BinaryOp, UnaryOp};

/// What can stand beside a `V` in arithmetic: another `V` or a constant, and for an array also a
/// scalar, which goes with every element.
#[diagnostic::on_unimplemented(
    message = "`{Self}` does not go with `{V}`",
    note = "nothing is converted implicitly: write `2.0` for a float, `k as i64` for a Rust index, \
            and `i.cast::<f64>()` for a traced integer",
    note = "arrays must have the same rank"
)]
pub trait Operand<V> {
    #[doc(hidden)]
    fn operand(self) -> Node;
}

impl<T: Element> Operand<Scalar<T>> for T {
    fn operand(self) -> Node {
        Node::literal(self)
    }
}

impl<T: Element> Operand<Self> for Scalar<T> {
    fn operand(self) -> Node {
        self.0
    }
}

impl<T: Element> Operand<Scalar<T>> for &Scalar<T> {
    fn operand(self) -> Node {
        self.0
    }
}

impl<T: Element, const R: usize> Operand<Array<Scalar<T>, R>> for T {
    fn operand(self) -> Node {
        Node::literal(self)
    }
}

impl<T: Element, const R: usize> Operand<Array<Self, R>> for Scalar<T> {
    fn operand(self) -> Node {
        self.0
    }
}

impl<T: Element, const R: usize> Operand<Self> for Array<Scalar<T>, R> {
    fn operand(self) -> Node {
        self.0
    }
}

#[track_caller]
pub(super) fn unary(op: UnaryOp, x: Node) -> Node {
    record(|s| s.builder.unary(op, &s.term(x)?))
}

#[track_caller]
pub(super) fn binary(op: BinaryOp, a: Node, b: Node) -> Node {
    record(|s| s.builder.binary(op, &s.term(a)?, &s.term(b)?))
}

/// An operator and its assigning form, with a handle on the left.
macro_rules! handle_first {
    ([$($generics:tt)*] $handle:ty, $op:ident,
     $trait:ident $method:ident $assign_trait:ident $assign:ident) => {
        impl<B: Operand<Self>, $($generics)*> ops::$trait<B> for $handle {
            type Output = Self;

            #[track_caller]
            fn $method(self, other: B) -> Self {
                Self::wrap(binary(BinaryOp::$op, self.0, other.operand()))
            }
        }

        impl<B: Operand<Self>, $($generics)*> ops::$assign_trait<B> for $handle {
            #[track_caller]
            fn $assign(&mut self, other: B) {
                note_assignment(&self.0);
                self.0 = binary(BinaryOp::$op, self.0, other.operand());
            }
        }
    };
}

/// An operator whose result has the type of its right operand.
macro_rules! handle_second {
    ([$($generics:tt)*] $left:ty, $native:ty, $handle:ty, $trait:ident $method:ident) => {
        impl<$($generics)*> ops::$trait<$handle> for $left {
            type Output = $handle;

            #[track_caller]
            fn $method(self, other: $handle) -> $handle {
                let left = Operand::<Scalar<$native>>::operand(self);
                <$handle>::wrap(binary(BinaryOp::$trait, left, other.0))
            }
        }
    };
}

macro_rules! arithmetic {
    ($($trait:ident $method:ident $assign_trait:ident $assign:ident;)*) => {$(
        handle_first!([T: Number] Scalar<T>, $trait, $trait $method $assign_trait $assign);
        handle_first!([T: Number, const R: usize] Array<Scalar<T>, R>, $trait,
            $trait $method $assign_trait $assign);
        handle_second!([T: Number, const R: usize] Scalar<T>, T, Array<Scalar<T>, R>,
            $trait $method);
        arithmetic!($trait $method: f64, f32, i64, i32);

        // An iterator over scalars gives references.
        impl<B: Operand<Scalar<T>>, T: Number> ops::$trait<B> for &Scalar<T> {
            type Output = Scalar<T>;

            #[track_caller]
            fn $method(self, other: B) -> Scalar<T> {
                ops::$trait::$method(*self, other)
            }
        }
    )*};
    ($trait:ident $method:ident: $($native:ty),*) => {$(
        handle_second!([] $native, $native, Scalar<$native>, $trait $method);
        handle_second!([const R: usize] $native, $native, Array<Scalar<$native>, R>,
            $trait $method);

        impl ops::$trait<&Scalar<$native>> for $native {
            type Output = Scalar<$native>;

            #[track_caller]
            fn $method(self, other: &Scalar<$native>) -> Scalar<$native> {
                ops::$trait::$method(self, *other)
            }
        }
    )*};
}

arithmetic! {
    Add add AddAssign add_assign;
    Sub sub SubAssign sub_assign;
    Mul mul MulAssign mul_assign;
    Div div DivAssign div_assign;
    Rem rem RemAssign rem_assign;
}

macro_rules! bits {
    ($($op:ident $trait:ident $method:ident $assign_trait:ident $assign:ident: $($native:ty),*;)*) => {$($(
        handle_first!([] Scalar<$native>, $op, $trait $method $assign_trait $assign);
        handle_first!([const R: usize] Array<Scalar<$native>, R>, $op,
            $trait $method $assign_trait $assign);

        impl ops::$trait<Scalar<$native>> for $native {
            type Output = Scalar<$native>;

            #[track_caller]
            fn $method(self, other: Scalar<$native>) -> Scalar<$native> {
                ops::$trait::$method(Scalar::from(self), other)
            }
        }
    )*)*};
}

bits! {
    And BitAnd bitand BitAndAssign bitand_assign: bool, i64, i32;
    Or BitOr bitor BitOrAssign bitor_assign: bool, i64, i32;
    Xor BitXor bitxor BitXorAssign bitxor_assign: bool, i64, i32;
    Shl Shl shl ShlAssign shl_assign: i64, i32;
    Shr Shr shr ShrAssign shr_assign: i64, i32;
}

macro_rules! prefix {
    ([$($generics:tt)*] $handle:ty, $trait:ident $method:ident) => {
        impl<$($generics)*> ops::$trait for $handle {
            type Output = Self;

            #[track_caller]
            fn $method(self) -> Self {
                Self::wrap(unary(UnaryOp::$trait, self.0))
            }
        }
    };
}

prefix!([T: Number] Scalar<T>, Neg neg);
prefix!([T: Number, const R: usize] Array<Scalar<T>, R>, Neg neg);
prefix!([] Scalar<bool>, Not not);
prefix!([] Scalar<i64>, Not not);
prefix!([] Scalar<i32>, Not not);

macro_rules! iterator_reduction {
    ($trait:ident $method:ident $op:ident $empty:literal) => {
        /// Unrolled: a Rust iterator runs while the function is traced.
        impl<T: Number> $trait for Scalar<T> {
            fn $method<I: Iterator<Item = Self>>(items: I) -> Self {
                // The caller is the standard library, so the last item's line says more.
                let combine = |a: Self, b: Self| {
                    Self::wrap(record_at(None, |s| {
                        s.builder.binary(BinaryOp::$op, &s.of(a)?, &s.of(b)?)
                    }))
                };
                let empty = Scalar::<i64>::from($empty);
                items.reduce(combine).unwrap_or_else(|| empty.cast())
            }
        }

        impl<'a, T: Number> $trait<&'a Self> for Scalar<T> {
            fn $method<I: Iterator<Item = &'a Self>>(items: I) -> Self {
                items.copied().$method()
            }
        }
    };
}

iterator_reduction!(Sum sum Add 0);
iterator_reduction!(Product product Mul 1);
