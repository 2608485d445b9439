//! ndarray's arrays and views. Those in row-major order are used in place, and others are copied.

use ndarray::{ArrayBase, ArrayRef, ArrayViewMut, Dim, Dimension, IntoDimension};

use super::sequences::{expect_shape, shape_of};
use super::{Data, Input, Output, read_items, write_items};
use crate::Result;
use crate::call::{OutputBuffers, Place, Reader, misshapen, resize};
use crate::trace::{Array, Value};

impl<V: Value, H: Input<V>, S, const R: usize> Input<Array<V, R>> for ArrayBase<S, Dim<[usize; R]>>
where
    S: ndarray::Data<Elem = H>,
    Dim<[usize; R]>: Dimension,
    Array<V, R>: Value,
{
    fn write<'a>(&'a self, leaf: usize, place: Place<'a, '_>) -> Result<()> {
        <ArrayRef<H, _> as Input<Array<V, R>>>::write(self, leaf, place)
    }
}

impl<V: Value, H: Input<V>, const R: usize> Input<Array<V, R>> for ArrayRef<H, Dim<[usize; R]>>
where
    Dim<[usize; R]>: Dimension,
    Array<V, R>: Value,
{
    fn write<'a>(&'a self, leaf: usize, place: Place<'a, '_>) -> Result<()> {
        match self.as_slice() {
            Some(items) => H::write_array(items, self.shape(), leaf, place),
            None => write_items(self.iter(), self.shape(), leaf, place),
        }
    }
}

impl<V: Value, H: Output<V>, const R: usize> Output<Array<V, R>>
    for ArrayViewMut<'_, H, Dim<[usize; R]>>
where
    Dim<[usize; R]>: Dimension,
    Array<V, R>: Value,
{
    fn lend<'o>(&'o mut self, first: usize, buffers: &mut OutputBuffers<'o, '_>) {
        if let Some(items) = self.as_slice_mut() {
            H::lend_array(items, first, buffers);
        }
    }

    fn read(&mut self, from: Reader) -> Result<()> {
        expect_shape(from, self.shape())?;
        if let Some(items) = self.as_slice_mut() {
            return H::read_array(items, from);
        }
        read_items(self.iter_mut().enumerate(), from)
    }
}

impl<V: Value, H: Output<V> + Data, const R: usize> Output<Array<V, R>>
    for ndarray::Array<H, Dim<[usize; R]>>
where
    Dim<[usize; R]>: Dimension,
    [usize; R]: IntoDimension<Dim = Dim<[usize; R]>>,
    Array<V, R>: Value,
{
    fn lend<'o>(&'o mut self, first: usize, buffers: &mut OutputBuffers<'o, '_>) {
        if let Some(items) = self.as_slice_mut() {
            <H as Output<V>>::lend_array(items, first, buffers);
        }
    }

    fn read(&mut self, from: Reader) -> Result<()> {
        let (shape, count) = (shape_of::<R>(from)?, from.leaf()?.count());
        if shape == self.shape() {
            return Output::<Array<V, R>>::read(&mut self.view_mut(), from);
        }
        // A result of another shape may still have been built in the old buffer.
        let mut items = Vec::new();
        if self.len() == count && self.is_standard_layout() {
            let old = std::mem::replace(self, blank());
            let reshaped = old.into_shape_with_order(shape);
            *self = reshaped.map_err(|_| misshapen(&shape, count))?;
        } else {
            resize(&mut items, count, H::blank)?;
            *self = Self::from_shape_vec(shape, items).map_err(|_| misshapen(&shape, count))?;
        }
        Output::<Array<V, R>>::read(&mut self.view_mut(), from)
    }
}

impl<H: Data, const R: usize> Data for ndarray::Array<H, Dim<[usize; R]>>
where
    Dim<[usize; R]>: Dimension,
    [usize; R]: IntoDimension<Dim = Dim<[usize; R]>>,
    Array<H::Traced, R>: Value,
{
    type Traced = Array<H::Traced, R>;

    fn blank() -> Self {
        blank()
    }
}

fn blank<H: Data, D: Dimension>() -> ndarray::Array<H, D> {
    ndarray::Array::from_shape_simple_fn(D::default(), H::blank)
}
