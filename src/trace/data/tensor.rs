//! Rectangular data of any rank, with no dependency.

use std::ops::{Index, IndexMut};

use super::sequences::shape_of;
use super::{Data, Input, Output};
use crate::Result;
use crate::call::{OutputBuffers, Place, Reader, element_count, misshapen, resize};
use crate::trace::{Array, Value};

/// An array of rank `R` that owns its elements, in row-major order.
///
/// ```
/// let m = cotangent::Tensor::new([2, 3], vec![1.0, 2.0, 3.0, 4.0, 5.0, 6.0])?;
/// assert_eq!(m[[1, 0]], 4.0);
/// # Ok::<(), cotangent::Error>(())
/// ```
#[derive(Clone, Debug, PartialEq)]
pub struct Tensor<T, const R: usize> {
    shape: [usize; R],
    elements: Vec<T>,
}

/// A slice seen as an array of rank `R`, in row-major order.
#[derive(Debug, PartialEq)]
pub struct TensorView<'a, T, const R: usize> {
    shape: [usize; R],
    elements: &'a [T],
}

impl<T, const R: usize> Tensor<T, R> {
    /// Fails unless there are as many elements as the shape holds.
    pub fn new(shape: [usize; R], elements: Vec<T>) -> Result<Self> {
        TensorView::new(shape, &elements)?;
        Ok(Self { shape, elements })
    }

    /// The size of each axis.
    pub fn shape(&self) -> [usize; R] {
        self.shape
    }

    /// The elements.
    pub fn as_slice(&self) -> &[T] {
        &self.elements
    }

    /// The elements, to be changed.
    pub fn as_mut_slice(&mut self) -> &mut [T] {
        &mut self.elements
    }

    /// The elements, without a copy.
    pub fn into_vec(self) -> Vec<T> {
        self.elements
    }

    /// The same array, borrowed.
    pub fn view(&self) -> TensorView<'_, T, R> {
        let (shape, elements) = (self.shape, &self.elements[..]);
        TensorView { shape, elements }
    }
}

impl<'a, T, const R: usize> TensorView<'a, T, R> {
    /// Fails unless there are as many elements as the shape holds.
    pub fn new(shape: [usize; R], elements: &'a [T]) -> Result<Self> {
        match element_count(&shape) == Some(elements.len()) {
            true => Ok(Self { shape, elements }),
            false => Err(misshapen(&shape, elements.len())),
        }
    }

    /// The size of each axis.
    pub fn shape(&self) -> [usize; R] {
        self.shape
    }

    /// The elements.
    pub fn as_slice(&self) -> &'a [T] {
        self.elements
    }
}

impl<'a, T, const R: usize> From<&'a Tensor<T, R>> for TensorView<'a, T, R> {
    fn from(tensor: &'a Tensor<T, R>) -> Self {
        tensor.view()
    }
}

impl<'a, T> From<&'a [T]> for TensorView<'a, T, 1> {
    fn from(elements: &'a [T]) -> Self {
        let shape = [elements.len()];
        Self { shape, elements }
    }
}

impl<'a, T> From<&'a Vec<T>> for TensorView<'a, T, 1> {
    fn from(elements: &'a Vec<T>) -> Self {
        elements[..].into()
    }
}

impl<'a, T, const N: usize> From<&'a [T; N]> for TensorView<'a, T, 1> {
    fn from(elements: &'a [T; N]) -> Self {
        elements[..].into()
    }
}

impl<T, const R: usize> Clone for TensorView<'_, T, R> {
    fn clone(&self) -> Self {
        *self
    }
}

impl<T, const R: usize> Copy for TensorView<'_, T, R> {}

/// The tensor whose sizes are all 0.
impl<T, const R: usize> Default for Tensor<T, R> {
    fn default() -> Self {
        const { assert!(R > 0, "a tensor of rank 0 cannot be empty") };
        let (shape, elements) = ([0; R], Vec::new());
        Self { shape, elements }
    }
}

#[track_caller]
fn offset<const R: usize>(shape: [usize; R], index: [usize; R]) -> usize {
    let is_inside = index.iter().zip(shape).all(|(&i, size)| i < size);
    assert!(
        is_inside,
        "index {index:?} is out of bounds for shape {shape:?}"
    );
    (index.iter().zip(shape)).fold(0, |offset, (i, size)| offset * size + i)
}

/// Panics out of bounds, as a slice does.
impl<T, const R: usize> Index<[usize; R]> for Tensor<T, R> {
    type Output = T;

    fn index(&self, index: [usize; R]) -> &T {
        &self.elements[offset(self.shape, index)]
    }
}

impl<T, const R: usize> IndexMut<[usize; R]> for Tensor<T, R> {
    fn index_mut(&mut self, index: [usize; R]) -> &mut T {
        &mut self.elements[offset(self.shape, index)]
    }
}

impl<V: Value, H: Input<V>, const R: usize> Input<Array<V, R>> for TensorView<'_, H, R>
where
    Array<V, R>: Value,
{
    #[inline]
    fn write<'a>(&'a self, leaf: usize, place: Place<'a, '_>) -> Result<()> {
        H::write_array(self.elements, &self.shape, leaf, place)
    }
}

impl<V: Value, H: Input<V>, const R: usize> Input<Array<V, R>> for Tensor<H, R>
where
    Array<V, R>: Value,
{
    #[inline]
    fn write<'a>(&'a self, leaf: usize, place: Place<'a, '_>) -> Result<()> {
        H::write_array(&self.elements, &self.shape, leaf, place)
    }
}

impl<V: Value, H: Output<V> + Data, const R: usize> Output<Array<V, R>> for Tensor<H, R>
where
    Array<V, R>: Value,
{
    #[inline]
    fn lend<'o>(&'o mut self, first: usize, buffers: &mut OutputBuffers<'o, '_>) {
        <H as Output<V>>::lend_array(&mut self.elements, first, buffers);
    }

    #[inline]
    fn read(&mut self, from: Reader) -> Result<()> {
        let shape = shape_of(from)?;
        resize(&mut self.elements, from.leaf()?.count(), H::blank)?;
        self.shape = shape;
        <H as Output<V>>::read_array(&mut self.elements, from)
    }
}

impl<H: Data, const R: usize> Data for Tensor<H, R>
where
    Array<H::Traced, R>: Value,
{
    type Traced = Array<H::Traced, R>;

    fn blank() -> Self {
        Self::default()
    }
}
