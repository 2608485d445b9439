//! Arrays of dynamically typed values.

use std::fmt;
use std::sync::Arc;

use super::{Value, leaves, refusal};
use crate::Result;
use crate::ir::{self, Datum, Elements, Scalar};

/// A rectangular array in row-major order. Cloning it copies no elements.
///
/// An array of numbers or `bool`s is one flat buffer, which a call reads in place.
#[derive(Clone)]
pub struct Array(pub(super) Storage);

#[derive(Clone)]
pub(super) enum Storage {
    Scalars(Arc<ir::Array>),
    Values(Vec<usize>, Arc<Vec<Value>>),
}

/// What an [`Array`] can hold: `f64`, `f32`, `i64`, `i32`, `bool`, or any [`Value`].
pub trait Element: Stored {}

/// Seals [`Element`].
pub trait Stored: Sized {
    #[doc(hidden)]
    fn array(shape: Vec<usize>, elements: Vec<Self>) -> Array;
    #[doc(hidden)]
    fn slice(array: &Array) -> Option<&[Self]>;
    #[doc(hidden)]
    fn borrowed(elements: &[Self]) -> Slice<'_>;
}

macro_rules! scalar_elements {
    ($($native:ty => $variant:ident),*) => {
        /// Borrowed elements.
        #[derive(Clone, Copy, Debug)]
        pub enum Slice<'a> {
            $($variant(&'a [$native]),)*
            Values(&'a [Value]),
        }

        impl<'a> Slice<'a> {
            #[inline]
            pub(super) fn of(elements: &'a Elements) -> Option<Self> {
                match elements {
                    $(Elements::$variant(elements) => Some(Self::$variant(elements)),)*
                    Elements::Arrays(_) => None,
                }
            }

            #[inline]
            pub(super) fn scalar(self) -> Option<Scalar> {
                match self {
                    $(Self::$variant(_) => Some(Scalar::$variant),)*
                    Self::Values(_) => None,
                }
            }

            pub(super) fn to_array(self, shape: &[usize]) -> Array {
                match self {
                    $(Self::$variant(elements) => <$native>::array(shape.into(), elements.into()),)*
                    Self::Values(elements) => Value::array(shape.into(), elements.into()),
                }
            }
        }

        $(scalar_elements!($native, $variant);)*
    };
    ($native:ty, $variant:ident) => {
        impl Element for $native {}

        impl Stored for $native {
            fn array(shape: Vec<usize>, elements: Vec<Self>) -> Array {
                let elements = Elements::$variant(elements);
                Array(Storage::Scalars(Arc::new(ir::Array { shape, elements })))
            }

            fn slice(array: &Array) -> Option<&[Self]> {
                let Storage::Scalars(array) = &array.0 else { return None };
                let Elements::$variant(elements) = &array.elements else { return None };
                Some(elements)
            }

            fn borrowed(elements: &[Self]) -> Slice<'_> {
                Slice::$variant(elements)
            }
        }
    };
}

scalar_elements!(f64 => F64, f32 => F32, i64 => I64, i32 => I32, bool => Bool);

impl Element for Value {}

impl Stored for Value {
    fn array(shape: Vec<usize>, elements: Vec<Self>) -> Array {
        Array(Storage::Values(shape, elements.into()))
    }

    fn slice(array: &Array) -> Option<&[Self]> {
        match &array.0 {
            Storage::Values(_, elements) => Some(elements),
            Storage::Scalars(_) => None,
        }
    }

    fn borrowed(elements: &[Self]) -> Slice<'_> {
        Slice::Values(elements)
    }
}

pub(super) fn volume(shape: &[usize]) -> Option<usize> {
    if shape.contains(&0) {
        return Some(0);
    }
    shape
        .iter()
        .try_fold(1usize, |count, &size| count.checked_mul(size))
}

pub(super) fn require_shape(shape: &[usize], count: usize) -> Result<()> {
    if shape.is_empty() || volume(shape) != Some(count) {
        return Err(refusal(format!(
            "{count} elements do not make an array of shape {shape:?}"
        )));
    }
    Ok(())
}

impl Array {
    /// An array with at least one axis, from as many elements as its sizes multiply to.
    pub fn new<T: Element>(shape: &[usize], elements: Vec<T>) -> Result<Self> {
        require_shape(shape, elements.len())?;
        Ok(T::array(shape.to_vec(), elements))
    }

    /// The size of each axis.
    pub fn shape(&self) -> &[usize] {
        match &self.0 {
            Storage::Scalars(array) => &array.shape,
            Storage::Values(shape, _) => shape,
        }
    }

    /// The elements, if they are stored as `T`. A result of scalars is stored as that scalar, and
    /// any other as [`Value`].
    pub fn as_slice<T: Element>(&self) -> Option<&[T]> {
        T::slice(self)
    }

    /// The elements in row-major order, however they are stored.
    pub fn values(&self) -> impl ExactSizeIterator<Item = Value> {
        let count = volume(self.shape()).expect("the elements are in memory");
        (0..count).map(|offset| match &self.0 {
            Storage::Values(_, elements) => elements[offset].clone(),
            Storage::Scalars(array) => match array.elements.get(offset) {
                Datum::Scalar(literal) => leaves::scalar_value(literal),
                Datum::Array(_) => unreachable!("the elements are scalars"),
            },
        })
    }
}

/// By shape and elements, however they are stored.
impl PartialEq for Array {
    fn eq(&self, other: &Self) -> bool {
        self.shape() == other.shape() && self.values().eq(other.values())
    }
}

impl fmt::Debug for Array {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{:?} of ", self.shape())?;
        f.debug_list().entries(self.values()).finish()
    }
}
