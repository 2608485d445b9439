//! Slices, `Vec`s and fixed arrays as arrays of rank 1, and nested as arrays of rank 2.

use super::{Data, Input, Output, read_items, write_items};
use crate::call::{OutputBuffers, Place, Reader, element_count, misshapen, resize};
use crate::trace::{Array, Value};
use crate::{Error, ErrorKind, Result};

impl<V: Value, H: Input<V>> Input<Array<V, 1>> for [H] {
    #[inline(always)]
    fn write<'a>(&'a self, leaf: usize, place: Place<'a, '_>) -> Result<()> {
        H::write_array(self, &[self.len()], leaf, place)
    }
}

impl<V: Value, H: Input<V>, const N: usize> Input<Array<V, 2>> for [[H; N]] {
    #[inline(always)]
    fn write<'a>(&'a self, leaf: usize, place: Place<'a, '_>) -> Result<()> {
        H::write_array(self.as_flattened(), &[self.len(), N], leaf, place)
    }
}

impl<V: Value, H: Input<V>> Input<Array<V, 2>> for [Vec<H>] {
    fn write<'a>(&'a self, leaf: usize, place: Place<'a, '_>) -> Result<()> {
        let width = self.first().map_or(0, Vec::len);
        if let Some(row) = self.iter().position(|row| row.len() != width) {
            let found = self[row].len();
            let message = format!(
                "a matrix's rows must have one length, but row 0 has {width} elements and row \
                 {row} has {found}"
            );
            return Err(Error::new(ErrorKind::Argument, message));
        }
        write_items(self.iter().flatten(), &[self.len(), width], leaf, place)
    }
}

impl<V: Value, H, const R: usize> Input<Array<V, R>> for Vec<H>
where
    Array<V, R>: Value,
    [H]: Input<Array<V, R>>,
{
    #[inline(always)]
    fn write<'a>(&'a self, leaf: usize, place: Place<'a, '_>) -> Result<()> {
        self[..].write(leaf, place)
    }
}

impl<V: Value, H, const R: usize, const N: usize> Input<Array<V, R>> for [H; N]
where
    Array<V, R>: Value,
    [H]: Input<Array<V, R>>,
{
    #[inline(always)]
    fn write<'a>(&'a self, leaf: usize, place: Place<'a, '_>) -> Result<()> {
        self[..].write(leaf, place)
    }
}

impl<V: Value, H: Output<V>, const R: usize> Output<Array<V, R>> for [H]
where
    Array<V, R>: Value,
{
    #[inline(always)]
    fn lend<'o>(&'o mut self, first: usize, buffers: &mut OutputBuffers<'o, '_>) {
        H::lend_array(self, first, buffers);
    }

    #[inline(always)]
    fn read(&mut self, from: Reader) -> Result<()> {
        let array = from.leaf()?;
        if array.count() != self.len() {
            return Err(array.unfit(&format!("a slice of {} elements", self.len())));
        }
        H::read_array(self, from)
    }
}

impl<V: Value, H: Output<V>, const N: usize> Output<Array<V, 1>> for [H; N] {
    #[inline(always)]
    fn lend<'o>(&'o mut self, first: usize, buffers: &mut OutputBuffers<'o, '_>) {
        H::lend_array(self, first, buffers);
    }

    #[inline(always)]
    fn read(&mut self, from: Reader) -> Result<()> {
        expect_shape(from, &[N])?;
        H::read_array(self, from)
    }
}

impl<V: Value, H: Output<V>, const M: usize, const N: usize> Output<Array<V, 2>> for [[H; N]; M] {
    #[inline(always)]
    fn lend<'o>(&'o mut self, first: usize, buffers: &mut OutputBuffers<'o, '_>) {
        H::lend_array(self.as_flattened_mut(), first, buffers);
    }

    #[inline(always)]
    fn read(&mut self, from: Reader) -> Result<()> {
        expect_shape(from, &[M, N])?;
        H::read_array(self.as_flattened_mut(), from)
    }
}

impl<V: Value, H: Output<V> + Data> Output<Array<V, 1>> for Vec<H> {
    #[inline(always)]
    fn lend<'o>(&'o mut self, first: usize, buffers: &mut OutputBuffers<'o, '_>) {
        <H as Output<V>>::lend_array(self, first, buffers);
    }

    #[inline(always)]
    fn read(&mut self, from: Reader) -> Result<()> {
        resize(self, from.leaf()?.count(), H::blank)?;
        <H as Output<V>>::read_array(self, from)
    }
}

impl<V: Value, H: Output<V> + Data> Output<Array<V, 2>> for Vec<Vec<H>> {
    fn read(&mut self, from: Reader) -> Result<()> {
        let [height, width] = shape_of(from)?;
        resize(self, height, Vec::new)?;
        for (i, row) in self.iter_mut().enumerate() {
            resize(row, width, H::blank)?;
            read_items::<V, H>((i * width..).zip(row), from)?;
        }
        Ok(())
    }
}

impl<H: Data> Data for Vec<H> {
    type Traced = Array<H::Traced, 1>;

    fn blank() -> Self {
        Vec::new()
    }
}

#[inline(always)]
pub(super) fn shape_of<const R: usize>(from: Reader) -> Result<[usize; R]> {
    let array = from.leaf()?;
    // An empty array can have other sizes whose product is past counting.
    if element_count(array.shape()).is_none() {
        return Err(misshapen(array.shape(), 0));
    }
    let shape = array.shape().try_into();
    shape.map_err(|_| array.unfit(&format!("of rank {R}")))
}

#[inline(always)]
pub(super) fn expect_shape(from: Reader, shape: &[usize]) -> Result<()> {
    let array = from.leaf()?;
    match array.shape() == shape {
        true => Ok(()),
        false => Err(array.unfit(&format!("of shape {shape:?}"))),
    }
}
