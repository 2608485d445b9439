//! The shape, the zero and the sum of each kind of data.

use std::{fmt, slice};

use smallvec::SmallVec;

use super::{Either, Tensor};

/// Data that a [`Slot`](crate::Slot) can hold: it has a shape, a zero and a sum.
pub trait Summable: Sized {
    /// Gives all that the type leaves open about the shape, outermost first.
    #[doc(hidden)]
    fn extents(&self, _each: &mut impl FnMut(Extent)) {}

    /// The zero with these extents.
    #[doc(hidden)]
    fn zeros(extents: &mut Extents) -> Self;

    /// Adds data with the same extents.
    #[doc(hidden)]
    fn add_elements(&mut self, other: &Self);

    /// Replaces each number, in an order that depends on the extents alone.
    #[doc(hidden)]
    fn replace_numbers(&mut self, with: &mut impl Numbers);
}

/// Sees each number of some data, widened, and gives the one to take its place. `cotangent-mpi`
/// packs and unpacks sums so.
pub trait Numbers {
    /// For an `f64` or an `f32`.
    fn float(&mut self, x: f64) -> f64;

    /// For an integer, or a `bool` as 0 or 1.
    fn integer(&mut self, x: i64) -> i64;
}

/// One part of a shape.
#[derive(Clone, PartialEq, Hash)]
pub struct Extent(Kind);

#[derive(Clone, PartialEq, Hash)]
enum Kind {
    Sizes(SmallVec<[usize; 4]>),
    Variant(&'static str),
}

impl fmt::Display for Extent {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match &self.0 {
            Kind::Sizes(sizes) => write!(f, "shape {sizes:?}"),
            Kind::Variant(name) => write!(f, "`{name}`"),
        }
    }
}

/// Reads back, in order, the extents that data of the same type gave.
pub struct Extents<'s>(slice::Iter<'s, Extent>);

impl<'s> Extents<'s> {
    pub(crate) fn new(shape: &'s [Extent]) -> Self {
        Self(shape.iter())
    }

    fn is_variant(&mut self, name: &'static str) -> bool {
        self.0.next() == Some(&Extent(Kind::Variant(name)))
    }

    pub(super) fn zero_array<H: Summable, const R: usize>(&mut self) -> ([usize; R], Vec<H>) {
        let Some(Extent(Kind::Sizes(sizes))) = self.0.next() else {
            unreachable!("an array gives its sizes first")
        };
        let shape: [usize; R] = std::array::from_fn(|axis| sizes[axis]);
        let zeros = (0..shape.iter().product()).map(|_: usize| H::zeros(self));
        (shape, zeros.collect())
    }
}

pub fn array_extents<'a, H: Summable + 'a>(
    shape: &[usize],
    elements: impl IntoIterator<Item = &'a H>,
    each: &mut impl FnMut(Extent),
) {
    each(Extent(Kind::Sizes(shape.into())));
    for element in elements {
        element.extents(each);
    }
}

fn add_each<H: Summable>(sums: &mut [H], others: &[H]) {
    for (sum, other) in sums.iter_mut().zip(others) {
        sum.add_elements(other);
    }
}

macro_rules! scalars {
    ($($native:ty: $add:path, $kind:ident, $narrow:expr;)*) => {$(
        impl Summable for $native {
            #[inline]
            fn zeros(_: &mut Extents) -> Self {
                Self::default()
            }

            #[inline]
            fn add_elements(&mut self, other: &Self) {
                *self = $add(*self, *other);
            }

            #[inline]
            fn replace_numbers(&mut self, with: &mut impl Numbers) {
                *self = $narrow(with.$kind((*self).into()));
            }
        }
    )*};
}

scalars! {
    f64: std::ops::Add::add, float, |x| x;
    f32: std::ops::Add::add, float, |x| x as f32;
    i64: i64::wrapping_add, integer, |x| x;
    i32: i32::wrapping_add, integer, |x| x as i32;
    bool: std::ops::BitOr::bitor, integer, |x| x != 0;
}

/// The methods of `Summable` but `zeros`, for a type with these fields.
#[doc(hidden)]
#[macro_export]
macro_rules! __summable_fields {
    ($($field:tt),*) => {
        fn extents(&self, _each: &mut impl ::core::ops::FnMut($crate::__private::Extent)) {
            $($crate::__private::Summable::extents(&self.$field, _each);)*
        }

        fn add_elements(&mut self, _other: &Self) {
            $($crate::__private::Summable::add_elements(&mut self.$field, &_other.$field);)*
        }

        fn replace_numbers(&mut self, _with: &mut impl $crate::__private::Numbers) {
            $($crate::__private::Summable::replace_numbers(&mut self.$field, _with);)*
        }
    };
}

macro_rules! tuple {
    ($($field:tt $part:ident $_unused:ident),*) => {
        impl<$($part: Summable),*> Summable for ($($part,)*) {
            __summable_fields!($($field),*);

            #[allow(clippy::unused_unit, reason = "the tuple of no fields")]
            fn zeros(_extents: &mut Extents) -> Self {
                ($($part::zeros(_extents),)*)
            }
        }
    };
}

crate::trace::value::for_tuples!(tuple);

impl<H: Summable, const N: usize> Summable for [H; N] {
    fn extents(&self, each: &mut impl FnMut(Extent)) {
        self.iter().for_each(|item| item.extents(each));
    }

    fn zeros(extents: &mut Extents) -> Self {
        std::array::from_fn(|_| H::zeros(extents))
    }

    fn add_elements(&mut self, other: &Self) {
        add_each(self, other);
    }

    fn replace_numbers(&mut self, with: &mut impl Numbers) {
        self.iter_mut().for_each(|x| x.replace_numbers(with));
    }
}

impl<H: Summable> Summable for Vec<H> {
    fn extents(&self, each: &mut impl FnMut(Extent)) {
        array_extents(&[self.len()], self, each);
    }

    fn zeros(extents: &mut Extents) -> Self {
        extents.zero_array::<H, 1>().1
    }

    fn add_elements(&mut self, other: &Self) {
        add_each(self, other);
    }

    fn replace_numbers(&mut self, with: &mut impl Numbers) {
        self.iter_mut().for_each(|x| x.replace_numbers(with));
    }
}

impl<H: Summable, const R: usize> Summable for Tensor<H, R> {
    fn extents(&self, each: &mut impl FnMut(Extent)) {
        array_extents(&self.shape(), self.as_slice(), each);
    }

    fn zeros(extents: &mut Extents) -> Self {
        let (shape, zeros) = extents.zero_array();
        Self::new(shape, zeros).expect("the shape is that of a tensor")
    }

    fn add_elements(&mut self, other: &Self) {
        add_each(self.as_mut_slice(), other.as_slice());
    }

    fn replace_numbers(&mut self, with: &mut impl Numbers) {
        (self.as_mut_slice().iter_mut()).for_each(|x| x.replace_numbers(with));
    }
}

#[cfg(feature = "ndarray")]
impl<H: Summable, const R: usize> Summable for ndarray::Array<H, ndarray::Dim<[usize; R]>>
where
    ndarray::Dim<[usize; R]>: ndarray::Dimension,
    [usize; R]: ndarray::IntoDimension<Dim = ndarray::Dim<[usize; R]>>,
{
    fn extents(&self, each: &mut impl FnMut(Extent)) {
        array_extents(self.shape(), self, each);
    }

    fn zeros(extents: &mut Extents) -> Self {
        let (shape, zeros) = extents.zero_array::<H, R>();
        Self::from_shape_vec(shape, zeros).expect("the shape is that of an array")
    }

    fn add_elements(&mut self, other: &Self) {
        self.zip_mut_with(other, H::add_elements);
    }

    fn replace_numbers(&mut self, with: &mut impl Numbers) {
        self.iter_mut().for_each(|x| x.replace_numbers(with));
    }
}

impl<H: Summable> Summable for Option<H> {
    fn extents(&self, each: &mut impl FnMut(Extent)) {
        let variant = if self.is_some() { "Some" } else { "None" };
        each(Extent(Kind::Variant(variant)));
        self.iter().for_each(|payload| payload.extents(each));
    }

    fn zeros(extents: &mut Extents) -> Self {
        extents.is_variant("Some").then(|| H::zeros(extents))
    }

    fn add_elements(&mut self, other: &Self) {
        add_each(self.as_mut_slice(), other.as_slice());
    }

    fn replace_numbers(&mut self, with: &mut impl Numbers) {
        (self.as_mut_slice().iter_mut()).for_each(|x| x.replace_numbers(with));
    }
}

impl<L: Summable, R: Summable> Summable for Either<L, R> {
    fn extents(&self, each: &mut impl FnMut(Extent)) {
        match self {
            Self::Left(left) => {
                each(Extent(Kind::Variant("Left")));
                left.extents(each);
            }
            Self::Right(right) => {
                each(Extent(Kind::Variant("Right")));
                right.extents(each);
            }
        }
    }

    fn zeros(extents: &mut Extents) -> Self {
        match extents.is_variant("Left") {
            true => Self::Left(L::zeros(extents)),
            false => Self::Right(R::zeros(extents)),
        }
    }

    fn add_elements(&mut self, other: &Self) {
        match (self, other) {
            (Self::Left(sum), Self::Left(other)) => sum.add_elements(other),
            (Self::Right(sum), Self::Right(other)) => sum.add_elements(other),
            _ => unreachable!("the variants were checked"),
        }
    }

    fn replace_numbers(&mut self, with: &mut impl Numbers) {
        match self {
            Self::Left(left) => left.replace_numbers(with),
            Self::Right(right) => right.replace_numbers(with),
        }
    }
}
