//! Arrays with several axes.

use super::{Error, ErrorKind};

/// The number of elements in a shape, if it and every size fit in an `i64`.
#[inline]
pub(super) fn element_count(shape: &[usize]) -> Option<usize> {
    let (mut count, mut bound) = (1, 1_i64);
    for &size in shape {
        // Empty axes count as 1 here, so that no partial product of the sizes overflows either.
        bound = bound.checked_mul(size.max(1).try_into().ok()?)?;
        count *= size;
    }
    Some(count)
}

#[inline]
fn check(shape: &[usize], count: usize) -> Result<(), Error> {
    let message = match element_count(shape) {
        Some(needed) if needed == count => return Ok(()),
        Some(needed) => {
            format!("the shape {shape:?} needs {needed} elements, but there are {count}")
        }
        None => format!("the shape {shape:?} has more elements than can be counted"),
    };
    Err(Error::new(ErrorKind::Argument, message))
}

/// A row-major array of rank `R`. The default is empty.
#[derive(Clone, Debug, PartialEq)]
pub struct Tensor<T, const R: usize> {
    pub(super) shape: [usize; R],
    pub(super) elements: Vec<T>,
}

impl<T, const R: usize> Tensor<T, R> {
    /// Fails unless the elements just fill the shape.
    pub fn new(shape: [usize; R], elements: Vec<T>) -> Result<Self, Error> {
        check(&shape, elements.len()).map(|()| Self { shape, elements })
    }

    /// The size of each axis.
    pub fn shape(&self) -> [usize; R] {
        self.shape
    }

    /// The elements.
    pub fn as_slice(&self) -> &[T] {
        &self.elements
    }

    /// The elements.
    pub fn as_mut_slice(&mut self) -> &mut [T] {
        &mut self.elements
    }

    /// The elements.
    pub fn into_vec(self) -> Vec<T> {
        self.elements
    }

    /// This array as an argument.
    pub fn view(&self) -> TensorView<'_, T, R> {
        let (shape, elements) = (self.shape, &self.elements[..]);
        TensorView { shape, elements }
    }
}

impl<T, const R: usize> Default for Tensor<T, R> {
    fn default() -> Self {
        const { assert!(R > 0, "an empty array needs an axis") };
        let (shape, elements) = ([0; R], Vec::new());
        Self { shape, elements }
    }
}

/// A borrowed row-major array of rank `R`.
#[derive(Debug)]
pub struct TensorView<'a, T, const R: usize> {
    pub(super) shape: [usize; R],
    pub(super) elements: &'a [T],
}

impl<'a, T, const R: usize> TensorView<'a, T, R> {
    /// Fails unless the elements just fill the shape.
    pub fn new(shape: [usize; R], elements: &'a [T]) -> Result<Self, Error> {
        check(&shape, elements.len()).map(|()| Self { shape, elements })
    }
}

impl<T, const R: usize> Clone for TensorView<'_, T, R> {
    fn clone(&self) -> Self {
        *self
    }
}

impl<T, const R: usize> Copy for TensorView<'_, T, R> {}
