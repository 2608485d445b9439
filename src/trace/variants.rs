//! Traced `Option` and `Either`, whose variant is known only when the function runs.

use std::marker::PhantomData;

use super::session::record;
use super::value::handle;
use super::{Either, IntoValue, Node, Scalar, Value};
use crate::builder::Ty;

/// A traced `Option`. Its gradient has the same variant.
#[must_use]
pub struct Maybe<V>(Node, PhantomData<fn() -> V>);

handle!([V: Value] Maybe<V>);
handle!([V: Value] Maybe<V>, Option<V::Data>, 1 + V::LEAVES);

impl<V: Value> Maybe<V> {
    fn language_type() -> Ty {
        Ty::option(V::ty().0)
    }

    /// `Some(value)`.
    #[track_caller]
    pub fn some(value: impl IntoValue<Value = V>) -> Self {
        Self::wrap(record(|s| Ok(s.builder.some(&s.of(value)?))))
    }

    /// `None`.
    #[track_caller]
    pub fn none() -> Self {
        Self::wrap(record(|s| Ok(s.builder.none(&V::ty().0))))
    }

    /// `match self { None => none(), Some(value) => some(value) }`.
    #[track_caller]
    pub fn map_or_else<A: IntoValue, B: IntoValue<Value = A::Value>>(
        self,
        none: impl FnOnce() -> A,
        some: impl FnOnce(V) -> B,
    ) -> A::Value {
        Value::from_node(record(|s| {
            let some = |value| s.run(|| some(s.value(value)));
            s.builder.match_option(&s.of(self)?, some, || s.run(none))
        }))
    }

    /// The function of the value, if there is one.
    #[track_caller]
    pub fn map<Y: IntoValue>(self, function: impl FnOnce(V) -> Y) -> Maybe<Y::Value> {
        Maybe::wrap(record(|s| {
            s.builder.match_option(
                &s.of(self)?,
                |value| Ok(s.builder.some(&s.run(|| function(s.value(value)))?)),
                || Ok(s.builder.none(&Y::Value::ty().0)),
            )
        }))
    }

    /// The value, or else `default`.
    #[track_caller]
    pub fn unwrap_or(self, default: impl IntoValue<Value = V>) -> V {
        self.map_or_else(|| default, |value| value)
    }

    /// Whether there is a value.
    #[track_caller]
    pub fn is_some(self) -> Scalar<bool> {
        self.map_or_else(|| false, |_| true)
    }
}

/// A traced [`Either`]. Its gradient has the same variant.
#[must_use]
pub struct Choice<A, B>(Node, PhantomData<fn() -> Either<A, B>>);

handle!([A: Value, B: Value] Choice<A, B>);
handle!([A: Value, B: Value] Choice<A, B>, Either<A::Data, B::Data>, 1 + A::LEAVES + B::LEAVES);

impl<A: Value, B: Value> Choice<A, B> {
    fn language_type() -> Ty {
        Ty::either(A::ty().0, B::ty().0)
    }

    /// `Left(value)`.
    #[track_caller]
    pub fn left(value: impl IntoValue<Value = A>) -> Self {
        Self::wrap(record(|s| Ok(s.builder.left(&s.of(value)?, &B::ty().0))))
    }

    /// `Right(value)`.
    #[track_caller]
    pub fn right(value: impl IntoValue<Value = B>) -> Self {
        Self::wrap(record(|s| Ok(s.builder.right(&A::ty().0, &s.of(value)?))))
    }

    /// `match self { Left(a) => left(a), Right(b) => right(b) }`.
    #[track_caller]
    pub fn either<L: IntoValue, R: IntoValue<Value = L::Value>>(
        self,
        left: impl FnOnce(A) -> L,
        right: impl FnOnce(B) -> R,
    ) -> L::Value {
        Value::from_node(record(|s| {
            s.builder.match_either(
                &s.of(self)?,
                |a| s.run(|| left(s.value(a))),
                |b| s.run(|| right(s.value(b))),
            )
        }))
    }
}
