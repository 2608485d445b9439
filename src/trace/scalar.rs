//! Traced numbers and truth values.

use std::marker::PhantomData;

use super::session::record;
use super::value::handle;
use super::{Element, IntoValue, Node, Number, Operand, branch};
use crate::builder::{Comparison, Ty};

/// A traced `f64`, `f32`, `i64`, `i32` or `bool`.
///
/// Numbers have `+ - * / %`, with each other and with constants. `bool`s have `& | ^ !`, and integers
/// also `<< >>`. Comparisons are methods, as in `x.lt(0.0)`, and [`branch`] takes the place of `if`.
/// Integers wrap, and dividing one by zero is an error.
#[must_use]
pub struct Scalar<T = f64>(pub(super) Node, PhantomData<fn() -> T>);

handle!([T: Element] Scalar<T>);
handle!([T: Element] Scalar<T>, T, 1);

/// A constant. It may be made outside a trace, and used in any.
impl<T: Element> From<T> for Scalar<T> {
    fn from(value: T) -> Self {
        Self::wrap(Node::literal(value))
    }
}

impl<T: Element> Scalar<T> {
    fn language_type() -> Ty {
        Ty::Scalar(T::SCALAR)
    }

    #[track_caller]
    fn compare(self, how: Comparison, other: Node) -> Scalar<bool> {
        Scalar::wrap(record(|s| {
            s.builder.compare(how, &s.term(self.0)?, &s.term(other)?)
        }))
    }
}

macro_rules! comparisons {
    ($class:ident: $($name:ident $how:ident $symbol:literal,)*) => {
        impl<T: $class> Scalar<T> {$(
            #[doc = concat!("`self ", $symbol, " other`.")]
            #[track_caller]
            pub fn $name(self, other: impl Operand<Self>) -> Scalar<bool> {
                self.compare(Comparison::$how, other.operand())
            }
        )*}
    };
}

comparisons!(Element: eq Eq "==", ne Ne "!=",);
comparisons!(Number: lt Lt "<", le Le "<=", gt Gt ">", ge Ge ">=",);

impl Scalar<bool> {
    /// One of two values that are both computed already. The other contributes nothing to a
    /// derivative, even if it is NaN.
    #[track_caller]
    pub fn select<A: IntoValue>(
        self,
        if_true: A,
        if_false: impl IntoValue<Value = A::Value>,
    ) -> A::Value {
        branch(self, || if_true, || if_false)
    }

    /// `self && other()`: the closure's operations run only if `self` holds.
    #[track_caller]
    pub fn and(self, other: impl FnOnce() -> Self) -> Self {
        branch(self, other, || false)
    }

    /// `self || other()`: the closure's operations run only if `self` does not hold.
    #[track_caller]
    pub fn or(self, other: impl FnOnce() -> Self) -> Self {
        branch(self, || true, other)
    }
}
