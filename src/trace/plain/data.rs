//! What the expansion of `#[differentiable]` learns from rustc: types, and the values of constants.
//!
//! The expansion holds a copy of the function that is type-checked and never run. A [`Probe`] wraps
//! each expression there whose type the tracer needs, so literals infer just as in the function
//! itself, and a type outside the subset is a compile error at its expression.

use std::marker::PhantomData;
use std::rc::Rc;

use super::checks::Collection;
use super::syntax::{Function, Kind, Pattern, expr};
use super::types::{Layout, Type};
use crate::builder::integers::IntType;
use crate::ir::{self, Literal};
use crate::trace::int::Word;
use crate::trace::value::for_tuples;
use crate::trace::{Array, Int, Maybe, Scalar, Value};

/// The value of a constant.
pub enum Constant {
    Scalar(Literal),
    /// Fields, elements, or a payload if there is one.
    Parts(Vec<Constant>),
}

/// A type that a plain function can work with.
#[diagnostic::on_unimplemented(
    message = "a `#[differentiable]` function cannot work with `{Self}`",
    note = "use floats, `bool`, integers of up to 64 bits, slices, arrays, `Vec`, tuples, `Option`, \
            and structs with `#[derive(cotangent::Record)]`"
)]
pub trait Plain {
    type Traced: Value;

    fn plain_type() -> Type;

    fn constant(&self) -> Constant;
}

macro_rules! scalars {
    ($($($native:ty),* => $handle:ident, $ty:expr, $literal:expr;)*) => {$($(
        impl Plain for $native {
            type Traced = $handle<Self>;

            fn plain_type() -> Type {
                $ty
            }

            fn constant(&self) -> Constant {
                Constant::Scalar($literal(*self))
            }
        }
    )*)*};
}

scalars! {
    f64 => Scalar, Type::Float(ir::Scalar::F64), Literal::from;
    f32 => Scalar, Type::Float(ir::Scalar::F32), Literal::from;
    i64 => Scalar, Type::Int(IntType::I64), Literal::from;
    i32 => Scalar, Type::Int(IntType::I32), Literal::from;
    bool => Scalar, Type::Bool, Literal::from;
    usize, u64, u32, u16, u8, isize, i16, i8 => Int, Type::Int(Self::TYPE),
        |x: Self| Literal::from(x.word());
}

macro_rules! sequences {
    ($([$($generics:tt)*] $sequence:ty => $traced:ty, $layout:expr;)*) => {$(
        #[diagnostic::do_not_recommend]
        impl<T: Plain, $($generics)*> Plain for $sequence {
            type Traced = $traced;

            fn plain_type() -> Type {
                Type::sequence($layout, T::plain_type())
            }

            fn constant(&self) -> Constant {
                Constant::Parts(self.iter().map(T::constant).collect())
            }
        }
    )*};
}

sequences! {
    [] [T] => Array<T::Traced, 1>, Layout::Array;
    [] Vec<T> => Array<T::Traced, 1>, Layout::Array;
    [const N: usize] [T; N] => [T::Traced; N], Layout::Fixed(N);
}

#[diagnostic::do_not_recommend]
impl<T: Plain> Plain for Option<T> {
    type Traced = Maybe<T::Traced>;

    fn plain_type() -> Type {
        Type::Option(Rc::new(T::plain_type()))
    }

    fn constant(&self) -> Constant {
        Constant::Parts(self.iter().map(T::constant).collect())
    }
}

/// Nothing changes while it is shared, so a shared reference is just its value.
#[diagnostic::do_not_recommend]
impl<T: Plain + ?Sized> Plain for &T {
    type Traced = T::Traced;

    fn plain_type() -> Type {
        T::plain_type()
    }

    fn constant(&self) -> Constant {
        T::constant(self)
    }
}

macro_rules! tuple {
    ($($field:tt $part:ident $_unused:ident),*) => {
        #[diagnostic::do_not_recommend]
        impl<$($part: Plain),*> Plain for ($($part,)*) {
            type Traced = ($($part::Traced,)*);

            fn plain_type() -> Type {
                Type::tuple(&[], [$($part::plain_type()),*])
            }

            fn constant(&self) -> Constant {
                Constant::Parts(vec![$(self.$field.constant()),*])
            }
        }
    };
}

for_tuples!(tuple);

/// Carries a type from the copy of a function to its description.
pub struct Probe<T>(PhantomData<fn(T) -> T>);

impl<T> Clone for Probe<T> {
    fn clone(&self) -> Self {
        *self
    }
}

impl<T> Copy for Probe<T> {}

pub fn probe<T>() -> Probe<T> {
    Probe(PhantomData)
}

pub fn probed<T>(_: Probe<T>, value: T) -> T {
    value
}

pub fn type_of<T: Plain>(_: Probe<T>) -> Type {
    T::plain_type()
}

pub fn collection_type<T: Collection>(_: Probe<T>) -> Type {
    T::plain_type()
}

/// The function that a tuple struct's name is.
pub fn constructor<T: Plain>() -> Function {
    let ty @ Type::Tuple(names, _) = T::plain_type() else {
        unreachable!("a struct is a record");
    };
    let parameter = |slot| (Pattern::Bind(slot, false, Box::new(Pattern::Any)), false);
    let field = |slot| (names[slot], expr(Kind::Local(slot)));
    Function {
        parameters: (0..names.len()).map(parameter).collect(),
        body: expr(Kind::Record(
            ty,
            (0..names.len()).map(field).collect(),
            None,
        )),
    }
}

pub fn constant<T: Plain>(value: &T) -> Kind {
    Kind::Constant(T::plain_type(), value.constant())
}

/// A parameter of the copy.
pub fn any<T>() -> T {
    unreachable!("the copy of a function is never run")
}
