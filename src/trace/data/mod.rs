//! Ordinary Rust data as the arguments and results of compiled functions.
//!
//! Data crosses the boundary a leaf at a time: a tuple's leaves are those of its fields, an
//! `Option` or `Either` has a tag before its payloads, and an array has one array for each leaf of
//! its element. But an array whose items are made of scalars alone crosses in one piece, in rows.

mod either;
mod integers;
mod items;
#[cfg(feature = "nalgebra")]
mod nalgebra;
#[cfg(feature = "ndarray")]
mod ndarray;
mod products;
mod record;
mod sequences;
pub(crate) mod summable;
mod tensor;

pub use either::Either;
pub use tensor::{Tensor, TensorView};

use items::{read_items, write_items};
use summable::{Extents, Summable};

use super::{Scalar, Value};
use crate::Result;
use crate::call::{OutputBuffers, Place, Reader, RowReader, RowWriter};

/// Data that can be passed for a parameter of the traced type `V`.
///
/// | parameter | data |
/// |---|---|
/// | `Scalar<T>`, `Int<T>` | `T` |
/// | `Array<V, 1>`, so `Vector<T>` | a slice, `Vec` or fixed array of data for `V` |
/// | `Array<V, 2>`, so `Matrix<T>` | a slice, `Vec` or fixed array of rows: `Vec`s or fixed arrays |
/// | `Array<V, R>` | a [`Tensor`] or [`TensorView`]; with the `ndarray` feature, its arrays and views |
/// | `Array<V, 1>`, `Array<V, 2>` | with the `nalgebra` feature, its column vectors and its matrices |
/// | a tuple, `[V; N]` | a tuple, a fixed array |
/// | `Maybe<V>`, `Choice<A, B>` | `Option`, [`Either`] |
/// | the traced form of a [`record!`](crate::record) | the record |
///
/// A reference to data is data, as is a `Box`, `Rc` or `Arc` of it. Scalars that lie together in
/// row-major order are read in place, and so are tuples, fixed arrays and records of 64-bit numbers.
/// Anything else is copied to the workspace.
#[diagnostic::on_unimplemented(
    message = "`{Self}` cannot be passed for a parameter of type `{V}`",
    note = "several arguments go in one tuple, and an integer must have its parameter's type",
    note = "a flat slice becomes a matrix with `TensorView::new([rows, columns], slice)`"
)]
pub trait Input<V: Value> {
    #[doc(hidden)]
    fn write<'a>(&'a self, leaf: usize, place: Place<'a, '_>) -> Result<()>;

    #[doc(hidden)]
    fn write_array<'a>(
        items: &'a [Self],
        shape: &[usize],
        leaf: usize,
        place: Place<'a, '_>,
    ) -> Result<()>
    where
        Self: Sized,
    {
        match place.takes_rows(V::LEAVES) {
            true => place.borrow_rows(shape, V::LEAVES, items, Self::write_row),
            false => write_items(items.iter(), shape, leaf, place),
        }
    }

    /// Hands over each scalar, if it is made of scalars alone.
    #[doc(hidden)]
    fn write_row(&self, _row: &mut RowWriter) {}
}

/// Data that a result of the traced type `V` can overwrite.
///
/// These are the types of [`Input`] that can be written to. A `Vec`, a [`Tensor`] or an owned
/// ndarray takes the result's shape, and any other must have it already. A slice takes an array of
/// any rank with as many elements, in row-major order.
#[diagnostic::on_unimplemented(message = "`{Self}` cannot hold a result of type `{V}`")]
pub trait Output<V: Value> {
    /// Lends the buffers in which the leaves from `first` on could be built.
    #[doc(hidden)]
    #[inline(always)]
    fn lend<'o>(&'o mut self, _first: usize, _buffers: &mut OutputBuffers<'o, '_>) {}

    #[doc(hidden)]
    fn read(&mut self, from: Reader) -> Result<()>;

    #[doc(hidden)]
    fn lend_array<'o>(items: &'o mut [Self], first: usize, buffers: &mut OutputBuffers<'o, '_>)
    where
        Self: Sized,
    {
        buffers.lend_rows(first, V::LEAVES, items, Self::read_row);
    }

    /// Reads as many elements as there are items.
    #[doc(hidden)]
    fn read_array(items: &mut [Self], from: Reader) -> Result<()>
    where
        Self: Sized,
    {
        match from.leaf()?.is_delivered_to(items) {
            true => Ok(()),
            false => read_items(items.iter_mut().enumerate(), from),
        }
    }

    /// Overwrites each scalar, if it is made of scalars alone.
    #[doc(hidden)]
    fn read_row(&mut self, _row: &mut RowReader) {}
}

/// Where [`Compiled::call_into`](crate::Compiled::call_into) puts a result of the traced type `V`:
/// `&mut` to an [`Output`], or for a tuple, a tuple of destinations.
#[diagnostic::on_unimplemented(
    message = "`{Self}` is not a destination for a result of type `{V}`",
    note = "pass `&mut` to each part, as in `(&mut value, &mut gradient)`"
)]
pub trait Destination<V: Value> {
    #[doc(hidden)]
    fn lend<'o>(&'o mut self, first: usize, buffers: &mut OutputBuffers<'o, '_>);

    #[doc(hidden)]
    fn read(&mut self, from: Reader) -> Result<()>;
}

/// Owned data, which a call can return and a [`record!`](crate::record) can hold.
#[diagnostic::on_unimplemented(
    message = "`{Self}` has no traced form",
    note = "use scalars, `Vec`, `Tensor`, fixed arrays, tuples, `Option`, `Either` or records"
)]
pub trait Data: Summable + Input<Self::Traced> + Output<Self::Traced> {
    /// The type that stands for this one in a traced function.
    type Traced: Value;

    /// Any value, for a result to overwrite.
    #[doc(hidden)]
    fn blank() -> Self;
}

macro_rules! pointers {
    ($($pointer:ty),*) => {$(
        impl<V: Value, H: Input<V> + ?Sized> Input<V> for $pointer {
            #[inline(always)]
            fn write<'a>(&'a self, leaf: usize, place: Place<'a, '_>) -> Result<()> {
                H::write(self, leaf, place)
            }

            #[inline(always)]
            fn write_row(&self, row: &mut RowWriter) {
                H::write_row(self, row);
            }
        }
    )*};
}

pointers!(&H, &mut H, Box<H>, std::rc::Rc<H>, std::sync::Arc<H>);

impl<V: Value, H: Output<V> + ?Sized> Destination<V> for &mut H {
    #[inline(always)]
    fn lend<'o>(&'o mut self, first: usize, buffers: &mut OutputBuffers<'o, '_>) {
        H::lend(self, first, buffers);
    }

    #[inline(always)]
    fn read(&mut self, from: Reader) -> Result<()> {
        H::read(self, from)
    }
}

macro_rules! scalars {
    ($($native:ty),*) => {$(
        impl Input<Scalar<$native>> for $native {
            #[inline(always)]
            fn write<'a>(&'a self, _: usize, place: Place<'a, '_>) -> Result<()> {
                place.scalar(*self)
            }

            #[inline(always)]
            fn write_array<'a>(
                items: &'a [Self],
                shape: &[usize],
                _: usize,
                place: Place<'a, '_>,
            ) -> Result<()> {
                place.borrow(shape, items)
            }

            #[inline(always)]
            fn write_row(&self, row: &mut RowWriter) {
                row.field(self);
            }
        }

        impl Output<Scalar<$native>> for $native {
            #[inline(always)]
            fn read(&mut self, from: Reader) -> Result<()> {
                *self = from.leaf()?.scalar()?;
                Ok(())
            }

            #[inline(always)]
            fn lend_array<'o>(items: &'o mut [Self], first: usize, buffers: &mut OutputBuffers<'o, '_>) {
                buffers.lend(first, items);
            }

            #[inline(always)]
            fn read_array(items: &mut [Self], from: Reader) -> Result<()> {
                from.leaf()?.copy_to(items)
            }

            #[inline(always)]
            fn read_row(&mut self, row: &mut RowReader) {
                row.field(self);
            }
        }

        impl Data for $native {
            type Traced = Scalar<$native>;

            #[inline(always)]
            fn blank() -> Self {
                Self::default()
            }
        }

    )*};
}

scalars!(f64, f32, i64, i32, bool);
