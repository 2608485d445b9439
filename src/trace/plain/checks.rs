//! What only types show to be outside the subset, as bounds that rustc checks.
//!
//! The macro wraps expressions of a function's copy in the identity functions here. So the tracer
//! may rely on each bound, and a user gets the trait's message at the expression.

use std::collections::{HashMap, HashSet, VecDeque};
use std::iter::Map;
use std::ops::{Range, RangeFrom, RangeFull, RangeInclusive, RangeTo, RangeToInclusive};

use super::data::Plain;
use crate::trace::value::for_tuples;

#[diagnostic::on_unimplemented(
    message = "a `#[differentiable]` function has no operators on `{Self}`",
    note = "they work on numbers and `bool`s: write it for each field or element"
)]
pub trait Primitive {}

#[diagnostic::on_unimplemented(
    message = "a `#[differentiable]` function has no operator for the operands `{Self}`",
    note = "they work on numbers and `bool`s: write it for each field or element"
)]
pub trait Operands {}

#[diagnostic::do_not_recommend]
impl<A: Primitive, B: Primitive> Operands for (A, B) {}

#[diagnostic::on_unimplemented(
    message = "a `#[differentiable]` function cannot compare values of `{Self}`",
    note = "compare each field or element"
)]
pub trait Equatable {}

#[diagnostic::on_unimplemented(
    message = "a `#[differentiable]` function cannot collect into `{Self}`",
    note = "collect into a `Vec`"
)]
pub trait Collection: Plain {}

/// The tracer takes a `&mut` to a `&mut` for the inner one, so it would swap what they point to.
#[diagnostic::on_unimplemented(
    message = "a `#[differentiable]` function cannot swap values of `{Self}`",
    note = "swap the vectors or numbers themselves, not references to them"
)]
pub trait Swappable {}

#[diagnostic::do_not_recommend]
impl<T: Plain> Swappable for T {}

impl<T: Plain> Collection for Vec<T> {}

impl<T: Primitive> Primitive for &T {}
impl<T: Equatable> Equatable for &T {}
impl<T: Equatable> Equatable for &mut T {}
impl<T: Equatable> Equatable for Option<T> {}

macro_rules! tuple {
    ($($_field:tt $part:ident $_unused:ident),*) => {
        #[diagnostic::do_not_recommend]
        impl<$($part: Equatable),*> Equatable for ($($part,)*) {}
    };
}

for_tuples!(tuple);

/// What the IR can hold. All else exists only while tracing.
#[diagnostic::on_unimplemented(
    message = "a `#[differentiable]` function cannot store `{Self}`, or choose one at run time",
    note = "use a `&mut`, a range, an iterator or a closure where it is made, or keep an index; \
            to only read through a `&mut`, write `&*`"
)]
pub trait Storable {}

#[diagnostic::do_not_recommend]
impl<T: Plain> Storable for T {}

/// Names `!`, the type of a branch that jumps away on every side.
pub trait Returns {
    type Output;
}

impl<T> Returns for fn() -> T {
    type Output = T;
}

#[diagnostic::do_not_recommend]
impl Storable for <fn() -> ! as Returns>::Output {}

/// What `map` gives: an iterator, or else an array or an `Option` that holds the results.
#[diagnostic::on_unimplemented(
    message = "a `#[differentiable]` function cannot store `{Self}`",
    note = "use a `&mut`, a range, an iterator or a closure where it is made, or keep an index"
)]
pub trait Mapped {}

#[diagnostic::do_not_recommend]
impl<T: Plain> Mapped for T {}
impl<I, F> Mapped for Map<I, F> {}

#[diagnostic::on_unimplemented(
    message = "a `#[differentiable]` function cannot use `*` on `{Self}`",
    note = "name the field instead"
)]
pub trait Reference {}

impl<T: ?Sized> Reference for &T {}
impl<T: ?Sized> Reference for &mut T {}

#[diagnostic::on_unimplemented(
    message = "a `#[differentiable]` function cannot index by `{Self}`",
    note = "use a `usize` or a range"
)]
pub trait Position {}

impl Position for usize {}

/// The kinds of type on which the tracer knows a method.
pub struct Kinds<
    const FLOAT: bool,
    const INTEGER: bool,
    const BOOL: bool,
    const SEQUENCE: bool,
    const OPTION: bool,
    const RANGE: bool,
    const ITERATOR: bool,
>;

/// A type of one of the kinds `K`. `How` keeps the impl for all iterators apart from the others.
#[diagnostic::on_unimplemented(
    message = "a `#[differentiable]` function cannot do this with `{Self}`",
    note = "it sees no method or trait of your own, and only some of the standard library's: use \
            the fields, or write a function and mark that `#[differentiable]`"
)]
pub trait OfKind<K, How> {}

pub enum Listed {}
pub enum Lazy {}

macro_rules! kind {
    ($kinds:ty, $how:ty: $($generics:tt $ty:ty),*) => {
        $(kind!(@one $generics $ty, $kinds, $how);)*
    };
    (@one [$($generics:tt)*] $ty:ty, $kinds:ty, $how:ty) => {
        #[diagnostic::do_not_recommend]
        impl<
            const A: bool, const B: bool, const C: bool, const D: bool, const E: bool, const F: bool,
            $($generics)*
        > OfKind<$kinds, $how> for $ty {}
    };
}

kind!(Kinds<A, B, C, true, D, E, F>, Listed: [T] [T], [T] Vec<T>, [T, const N: usize] [T; N]);
kind!(Kinds<A, B, C, D, true, E, F>, Listed: [T] Option<T>);
kind!(Kinds<A, B, C, D, E, F, true>, Lazy: [T: Iterator] T);

macro_rules! refused {
    ($([$($generics:ident),*] $ty:ty),*) => {$(
        #[diagnostic::do_not_recommend]
        impl<K, $($generics),*> OfKind<K, Listed> for $ty {}
    )*};
}

// These are not `Plain`, so a value has had its error where it was made.
refused!([] str, [] String, [T] Box<[T]>, [T] VecDeque<T>, [T] HashSet<T>, [T, U] HashMap<T, U>);

#[diagnostic::do_not_recommend]
impl<K, T: OfKind<K, Listed> + ?Sized> OfKind<K, Listed> for &T {}
#[diagnostic::do_not_recommend]
impl<K, T: OfKind<K, Listed> + ?Sized> OfKind<K, Listed> for &mut T {}

macro_rules! primitives {
    ($($kinds:ty: $($ty:ty),*;)*) => {$($(
        impl Primitive for $ty {}
        impl Equatable for $ty {}
        kind!($kinds, Listed: [] $ty);
    )*)*};
}

primitives! {
    Kinds<true, A, B, C, D, E, F>: f64, f32;
    Kinds<A, true, B, C, D, E, F>: usize, u64, u32, u16, u8, isize, i64, i32, i16, i8;
    Kinds<A, B, true, C, D, E, F>: bool;
}

macro_rules! ranges {
    ($($range:ident),*) => {$(
        impl Position for $range<usize> {}
        kind!(Kinds<A, B, C, D, E, true, F>, Listed: [T: Primitive] $range<T>);
    )*};
}

ranges!(Range, RangeFrom, RangeInclusive, RangeTo, RangeToInclusive);

impl Position for RangeFull {}

pub fn plain<T: Plain + ?Sized>() {}

pub fn number<T: Primitive>(value: T) -> T {
    value
}

pub fn ordered<T: Primitive + ?Sized>(value: &T) -> &T {
    value
}

pub fn equatable<T: Equatable + ?Sized>(value: &T) -> &T {
    value
}

pub fn assigned<T: Primitive>(value: &mut T) -> &mut T {
    value
}

pub fn swapped<T: Swappable>(value: &mut T) -> &mut T {
    value
}

pub fn operands<T: Operands>(pair: T) -> T {
    pair
}

/// Marks the result of checked operands.
pub fn computed<T>(value: T) -> T {
    value
}

pub fn extreme<T: Primitive>(value: Option<T>) -> Option<T> {
    value
}

pub fn stored<T: Storable>(value: T) -> T {
    value
}

pub fn some<T: Storable>(value: T) -> Option<T> {
    Some(value)
}

pub fn mapped<T: Mapped>(value: T) -> T {
    value
}

pub fn reference<T: Reference + ?Sized>(value: &T) -> &T {
    value
}

pub fn position<T: Position>(value: T) -> T {
    value
}

pub fn of_kind<K, How, T: OfKind<K, How> + ?Sized>(value: &T) -> &T {
    value
}

/// A function such as `f64::from`, whose argument must be of these kinds.
pub fn takes<K, A: OfKind<K, Listed>, B, F: Fn(A) -> B>(function: F) -> F {
    function
}
