//! Borrowed arguments.

use std::cell::LazyCell;
use std::slice;

use smallvec::SmallVec;

use super::array::{Slice, Storage};
use super::{Element, Value, leaves, refusal};
use crate::Result;
use crate::builder::{Annotation, Ty};
use crate::call::{self, Place};
use crate::ir::{Datum, Literal};
use crate::syntax::Signature;

/// An argument of [`Compiled::call_into`](super::Compiled::call_into), which borrows its data.
///
/// It is made from a number, a slice, or a reference to a [`Value`]. An array of numbers or `bool`s
/// is read in place.
#[derive(Clone, Copy, Debug)]
pub struct Argument<'a>(Kind<'a>);

#[derive(Clone, Copy, Debug)]
enum Kind<'a> {
    Value(&'a Value),
    Scalar(Literal),
    Vector(usize, Slice<'a>),
    Array(&'a [usize], Slice<'a>),
    Tuple(&'a [Argument<'a>]),
}

impl<'a> Argument<'a> {
    /// An array with at least one axis, from as many elements, in row-major order, as its sizes
    /// multiply to.
    pub fn array<T: Element>(shape: &'a [usize], elements: &'a [T]) -> Result<Self> {
        super::array::require_shape(shape, elements.len())?;
        Ok(Self(Kind::Array(shape, T::borrowed(elements))))
    }

    /// A tuple of these parts.
    pub fn tuple(parts: &'a [Self]) -> Self {
        Self(Kind::Tuple(parts))
    }

    /// Its one leaf, if it is a scalar or an array of them, and needs no sizes from elsewhere.
    #[inline(always)]
    pub(super) fn as_leaf(&self) -> Option<Leaf<'_>> {
        let (shape, elements) = match &self.0 {
            Kind::Value(Value::Array(array)) => match &array.0 {
                Storage::Scalars(array) => (&array.shape[..], Slice::of(&array.elements)?),
                Storage::Values(..) => return None,
            },
            Kind::Value(value) => return leaves::literal(value).map(Leaf::Scalar),
            Kind::Scalar(literal) => return Some(Leaf::Scalar(*literal)),
            Kind::Vector(length, elements) => (slice::from_ref(length), *elements),
            Kind::Array(shape, elements) => (*shape, *elements),
            Kind::Tuple(_) => return None,
        };
        let is_whole = elements.scalar().is_some() && (shape.len() == 1 || !shape.contains(&0));
        is_whole.then_some(Leaf::Array(shape, elements))
    }

    /// Its one leaf, if it has this type as it stands.
    fn leaf(&self, ty: &Ty) -> Option<Leaf<'_>> {
        self.as_leaf().filter(|leaf| match leaf {
            Leaf::Array(shape, elements) => {
                ty.rank() == shape.len() && ty.element().as_scalar() == elements.scalar()
            }
            Leaf::Scalar(literal) => ty.as_scalar() == Some(literal.scalar),
        })
    }

    fn to_value(self) -> Value {
        match self.0 {
            Kind::Value(value) => value.clone(),
            Kind::Scalar(literal) => leaves::scalar_value(literal),
            Kind::Vector(length, elements) => elements.to_array(&[length]).into(),
            Kind::Array(shape, elements) => elements.to_array(shape).into(),
            Kind::Tuple(parts) => Value::Tuple(parts.iter().map(|part| part.to_value()).collect()),
        }
    }
}

impl<'a> From<&'a Value> for Argument<'a> {
    #[inline]
    fn from(value: &'a Value) -> Self {
        Self(Kind::Value(value))
    }
}

/// An array of rank 1.
impl<'a, T: Element> From<&'a [T]> for Argument<'a> {
    fn from(elements: &'a [T]) -> Self {
        Self(Kind::Vector(elements.len(), T::borrowed(elements)))
    }
}

macro_rules! scalars {
    ($($native:ty),*) => {$(
        impl From<$native> for Argument<'_> {
            fn from(value: $native) -> Self {
                Self(Kind::Scalar(value.into()))
            }
        }
    )*};
}

scalars!(f64, f32, i64, i32, bool);

#[derive(Clone, Copy)]
pub enum Leaf<'a> {
    Array(&'a [usize], Slice<'a>),
    Scalar(Literal),
}

pub enum Part<'a> {
    Borrowed(Leaf<'a>),
    /// What had to be rearranged.
    Copy(Datum),
}

pub type Parts<'a> = SmallVec<[Part<'a>; 16]>;

impl Part<'_> {
    pub fn write<'a>(&'a self, place: Place<'a, '_>) -> Result<()> {
        match self {
            Self::Borrowed(leaf) => leaf.write(place),
            Self::Copy(datum) => call::write(datum, place),
        }
    }
}

impl<'a> Leaf<'a> {
    #[inline(always)]
    pub fn write<'p>(self, place: Place<'p, '_>) -> Result<()>
    where
        'a: 'p,
    {
        match self {
            Self::Array(shape, Slice::F64(elements)) => place.borrow(shape, elements),
            Self::Array(shape, Slice::F32(elements)) => place.borrow(shape, elements),
            Self::Array(shape, Slice::I64(elements)) => place.borrow(shape, elements),
            Self::Array(shape, Slice::I32(elements)) => place.borrow(shape, elements),
            Self::Array(shape, Slice::Bool(elements)) => place.borrow(shape, elements),
            Self::Array(_, Slice::Values(_)) => unreachable!("a leaf holds scalars"),
            Self::Scalar(literal) => call::write_scalar(literal, place),
        }
    }
}

/// The leaves of all the arguments. Sizes are checked by the function itself.
pub fn flatten<'a>(
    signature: &Signature,
    arguments: &'a [Argument],
    found: &mut Parts<'a>,
) -> Result<()> {
    leaves::require_count(signature, arguments.len())?;
    // Only an empty array asks for a named size.
    let sizes = LazyCell::new(|| {
        let values: Vec<_> = arguments.iter().map(|a| a.to_value()).collect();
        leaves::named_sizes(signature, &values)
    });
    for (argument, (name, declared)) in arguments.iter().zip(&signature.params) {
        match argument.leaf(&declared.ty) {
            Some(leaf) => found.push(Part::Borrowed(leaf)),
            None => spread(argument, declared.annotation(), &|k| sizes[k], found)
                .map_err(|misfit| refusal(misfit.message(name)))?,
        }
    }
    Ok(())
}

fn spread<'a>(
    argument: &'a Argument,
    annotation: Annotation,
    named: &dyn Fn(usize) -> usize,
    found: &mut Parts<'a>,
) -> Result<(), leaves::Misfit> {
    let mut copies = Vec::new();
    match (argument.leaf(annotation.ty), argument.0, annotation.ty) {
        (Some(leaf), ..) => found.push(Part::Borrowed(leaf)),
        (_, Kind::Tuple(parts @ [_, ..]), Ty::Tuple(types)) if parts.len() == types.len() => {
            for (k, (part, annotation)) in parts.iter().zip(annotation.children()).enumerate() {
                spread(part, annotation, named, found).map_err(|m| m.inside(format!(".{k}")))?;
            }
        }
        (_, Kind::Value(value), _) => leaves::spread(value, annotation, named, &mut copies)?,
        _ => leaves::spread(&argument.to_value(), annotation, named, &mut copies)?,
    }
    found.extend(copies.into_iter().map(Part::Copy));
    Ok(())
}
