//! Dynamically typed values, and their types.

use std::fmt;

use super::{Array, Element};
use crate::builder::Ty;
use crate::ir::Scalar;

/// The type of a parameter or a result. It displays as a model file spells it.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Type {
    /// `f64`.
    F64,
    /// `f32`.
    F32,
    /// `i64`.
    I64,
    /// `i32`.
    I32,
    /// `bool`.
    Bool,
    /// A tuple of these parts. The unit has none.
    Tuple(Vec<Type>),
    /// `Option<T>`.
    Option(Box<Type>),
    /// `Either<A, B>`.
    Either(Box<Type>, Box<Type>),
    /// A rectangular array of this element and rank.
    Array(Box<Type>, usize),
}

/// An argument or a result.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub enum Value {
    /// An `f64`.
    F64(f64),
    /// An `f32`.
    F32(f32),
    /// An `i64`.
    I64(i64),
    /// An `i32`.
    I32(i32),
    /// A `bool`.
    Bool(bool),
    /// A tuple of these parts. The unit has none.
    Tuple(Vec<Value>),
    /// `Some(x)` or `None`.
    Option(Option<Box<Value>>),
    /// The first variant of an `Either`.
    Left(Box<Value>),
    /// The second variant of an `Either`.
    Right(Box<Value>),
    /// A rectangular array.
    Array(Array),
}

impl Type {
    /// Whether an `f64` or `f32` is anywhere in the type, so that it can have a derivative.
    pub fn holds_floats(&self) -> bool {
        self.ty().holds_floats()
    }

    pub(super) fn of(ty: &Ty) -> Self {
        let child = |k: usize| Box::new(Self::of(&ty.children()[k]));
        match ty {
            Ty::Scalar(Scalar::F64) => Self::F64,
            Ty::Scalar(Scalar::F32) => Self::F32,
            Ty::Scalar(Scalar::I64) => Self::I64,
            Ty::Scalar(Scalar::I32) => Self::I32,
            Ty::Scalar(Scalar::Bool) => Self::Bool,
            Ty::Tuple(parts) => Self::Tuple(parts.iter().map(Self::of).collect()),
            Ty::Option(_) => Self::Option(child(0)),
            Ty::Either(_) => Self::Either(child(0), child(1)),
            Ty::Array(_, rank) => Self::Array(child(0), *rank),
        }
    }

    fn ty(&self) -> Ty {
        match self {
            Self::F64 => Ty::Scalar(Scalar::F64),
            Self::F32 => Ty::Scalar(Scalar::F32),
            Self::I64 => Ty::Scalar(Scalar::I64),
            Self::I32 => Ty::Scalar(Scalar::I32),
            Self::Bool => Ty::Scalar(Scalar::Bool),
            Self::Tuple(parts) => Ty::tuple(parts.iter().map(Self::ty)),
            Self::Option(payload) => Ty::option(payload.ty()),
            Self::Either(left, right) => Ty::either(left.ty(), right.ty()),
            Self::Array(element, rank) => Ty::array(element.ty(), *rank),
        }
    }
}

impl fmt::Display for Type {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.ty().fmt(f)
    }
}

impl Value {
    /// The number, if this is an `f64`.
    pub fn as_f64(&self) -> Option<f64> {
        match self {
            Self::F64(number) => Some(*number),
            _ => None,
        }
    }

    /// The parts, if this is a tuple.
    pub fn as_tuple(&self) -> Option<&[Value]> {
        match self {
            Self::Tuple(parts) => Some(parts),
            _ => None,
        }
    }

    /// The array, if this is one. [`Array::as_slice`] gives its elements.
    pub fn as_array(&self) -> Option<&Array> {
        match self {
            Self::Array(array) => Some(array),
            _ => None,
        }
    }
}

macro_rules! value_from {
    ($($native:ty => $variant:ident),*) => {$(
        impl From<$native> for Value {
            fn from(value: $native) -> Self {
                Self::$variant(value)
            }
        }
    )*};
}

value_from!(f64 => F64, f32 => F32, i64 => I64, i32 => I32, bool => Bool, Array => Array);

/// An array of rank 1.
impl<T: Element> From<Vec<T>> for Value {
    fn from(elements: Vec<T>) -> Self {
        Self::Array(T::array(vec![elements.len()], elements))
    }
}
