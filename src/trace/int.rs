//! Handles for the integer types that are not among the scalars.

use std::fmt::Debug;
use std::marker::PhantomData;
use std::ops;

use super::iterations::note_assignment;
use super::session::{Session, record};
use super::value::handle;
use super::{Array, Data, Element, Node, Number, Operand, Scalar, Value};
use crate::builder::integers::{IntType, Integers};
use crate::builder::{BinaryOp, Comparison, Term, Ty};
use crate::{Result, ir};

/// A traced `usize`, `u64`, `u32`, `u16`, `u8`, `isize`, `i16` or `i8`.
///
/// It can be an index or a count as it is, and [`cast`](Self::cast) makes a [`Scalar`] of it. It
/// has `+ - * / %` with its own type. These wrap, but an unsigned difference below zero is an error.
///
/// ```
/// use cotangent::{Int, prelude::*};
///
/// let scaled = trace(|x: Vector, i: Int<usize>, n: Int<u32>| x.at(i - 1) * n.cast::<f64>())?;
/// assert_eq!(scaled.compile()?.call(([1.5, 2.5], 2, 4))?, 10.0);
/// # Ok::<(), cotangent::Error>(())
/// ```
#[must_use]
pub struct Int<T>(pub(super) Node, PhantomData<fn() -> T>);

/// No other crate can name it, and so none can implement [`IntElement`].
pub trait Word: Copy {
    const TYPE: IntType;

    fn word(self) -> i64;
}

/// The integer types of [`Int`].
#[diagnostic::on_unimplemented(
    message = "`{Self}` is not one of the types of `Int`",
    note = "the handles of `i64` and `i32` are `Scalar<i64>` and `Scalar<i32>`"
)]
pub trait IntElement: Word + Data<Traced = Int<Self>> + Debug + Send + Sync + 'static {}

handle!([T: IntElement] Int<T>);
handle!([T: IntElement] Int<T>, T, 1);

/// A constant. It may be made outside a trace, and used in any.
impl<T: IntElement> From<T> for Int<T> {
    fn from(value: T) -> Self {
        Self::wrap(Node::literal(value.word()))
    }
}

impl<T: IntElement> Operand<Int<T>> for T {
    fn operand(self) -> Node {
        Int::from(self).0
    }
}

impl<T: IntElement> Operand<Self> for Int<T> {
    fn operand(self) -> Node {
        self.0
    }
}

/// `None` for a float or a `bool`.
fn int_type(scalar: ir::Scalar) -> Option<IntType> {
    match scalar {
        ir::Scalar::I64 => Some(IntType::I64),
        ir::Scalar::I32 => Some(IntType::I32),
        _ => None,
    }
}

#[track_caller]
fn operate(make: impl FnOnce(&Session, Integers) -> Result<Term>) -> Node {
    record(|s| make(s, Integers::new(&s.builder)))
}

impl<T: IntElement> Int<T> {
    fn language_type() -> Ty {
        Ty::I64
    }

    /// Rust's `as`.
    #[track_caller]
    pub fn cast<U: Number>(self) -> Scalar<U> {
        Scalar::wrap(operate(|s, integers| match int_type(U::SCALAR) {
            Some(to) => integers.cast(&s.of(self)?, T::TYPE, to),
            None => integers.cast_to_float(&s.of(self)?, T::TYPE, U::SCALAR),
        }))
    }

    /// Rust's `scalar as T`.
    #[track_caller]
    pub fn cast_from<U: Element>(scalar: Scalar<U>) -> Self {
        Self::wrap(operate(|s, integers| match int_type(U::SCALAR) {
            Some(from) => integers.cast(&s.of(scalar)?, from, T::TYPE),
            None => integers.cast_from(&s.of(scalar)?, T::TYPE),
        }))
    }
}

impl<T: IntElement, const R: usize> Array<Int<T>, R> {
    /// Rust's `as`, of each element.
    #[track_caller]
    pub fn cast<U: Number>(self) -> Array<Scalar<U>, R>
    where
        Self: Value,
    {
        self.map(Int::cast::<U>)
    }
}

macro_rules! comparisons {
    ($($name:ident $how:ident $symbol:literal,)*) => {
        impl<T: IntElement> Int<T> {$(
            #[doc = concat!("`self ", $symbol, " other`.")]
            #[track_caller]
            pub fn $name(self, other: impl Operand<Self>) -> Scalar<bool> {
                Scalar::wrap(operate(|s, integers| {
                    let (a, b) = (s.of(self)?, s.term(other.operand())?);
                    integers.compare(Comparison::$how, T::TYPE, &a, &b)
                }))
            }
        )*}
    };
}

comparisons!(eq Eq "==", ne Ne "!=", lt Lt "<", le Le "<=", gt Gt ">", ge Ge ">=",);

macro_rules! arithmetic {
    ($($trait:ident $method:ident $assign_trait:ident $assign:ident;)*) => {$(
        impl<B: Operand<Self>, T: IntElement> ops::$trait<B> for Int<T> {
            type Output = Self;

            #[track_caller]
            fn $method(self, other: B) -> Self {
                Self::wrap(operate(|s, integers| {
                    let (a, b) = (s.of(self)?, s.term(other.operand())?);
                    integers.binary(BinaryOp::$trait, T::TYPE, &a, &b)
                }))
            }
        }

        impl<B: Operand<Self>, T: IntElement> ops::$assign_trait<B> for Int<T> {
            #[track_caller]
            fn $assign(&mut self, other: B) {
                note_assignment(&self.0);
                *self = ops::$trait::$method(*self, other);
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
