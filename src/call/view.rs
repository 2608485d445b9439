//! Reads values in the layout that native code writes, which the `lower` module describes.

use std::slice;

use super::Primitive;
use super::place::{HEADER, mismatch, stride};
use crate::ir::{Scalar, Type};
use crate::{Error, ErrorKind, Result};

const _: () = assert!(size_of::<usize>() == 8, "cotangent needs a 64-bit target");

/// One leaf of a result, or an element of one.
#[derive(Clone, Copy)]
pub struct View<'r> {
    ty: &'r Type,
    memory: *const u8,
    kind: Kind,
    column: Column,
}

/// Where a leaf lies in a matrix of words that has a row for each of its elements. The width is 0
/// for a leaf that is an array of its own.
#[derive(Clone, Copy, Default)]
pub struct Column {
    pub offset: u32,
    pub width: u32,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Kind {
    Whole,
    /// A scalar takes its own size here, and not a word.
    Element,
    /// An array that was written to its destination's output buffer. Its elements are
    /// never read through the view, since the destination is free to move them.
    Delivered,
}

impl<'r> View<'r> {
    /// # Safety
    /// `memory` holds a value of this type. It and, unless delivered, all that it points at stay
    /// as they are during `'r`.
    #[inline(always)]
    pub(super) unsafe fn new(ty: &'r Type, memory: *const u8, kind: Kind) -> Self {
        // SAFETY: as the caller promises.
        unsafe { Self::in_column(ty, memory, kind, Column::default()) }
    }

    /// # Safety
    /// As for `new`, but `memory` holds the matrix of which this array is a column, if it is one.
    #[inline(always)]
    pub(super) unsafe fn in_column(
        ty: &'r Type,
        memory: *const u8,
        kind: Kind,
        column: Column,
    ) -> Self {
        Self {
            ty,
            memory,
            kind,
            column,
        }
    }

    /// The words of an array whose items have so many leaves, and how many are in a row.
    #[inline]
    pub(super) fn words(self, leaves: usize) -> Option<(&'r [u64], usize)> {
        let is_word = self.ty.element().is(Scalar::F64) || self.ty.element().is(Scalar::I64);
        let width = match self.column.width {
            _ if self.kind == Kind::Delivered => return None,
            0 if leaves == 1 && is_word => 1,
            0 => return None,
            width => width as usize,
        };
        let words = match (self.address()?, self.count() * width) {
            (_, 0) => &[],
            // SAFETY: the array, or its matrix, has so many words.
            (start, count) => unsafe { slice::from_raw_parts(start.cast(), count) },
        };
        Some((words, width))
    }

    /// Whether the array was written to these items in the first place.
    #[inline(always)]
    pub(crate) fn is_delivered_to<H>(self, items: &[H]) -> bool {
        self.kind == Kind::Delivered
            && self.address() == Some(items.as_ptr().cast())
            && self.count() == items.len()
    }

    pub(crate) fn ty(self) -> &'r Type {
        self.ty
    }

    #[inline(always)]
    pub(crate) fn scalar<T: Primitive>(self) -> Result<T> {
        if !self.ty.is(T::SCALAR) {
            return Err(mismatch(self.ty, &T::SCALAR.to_string()));
        }
        // SAFETY: the value is of this very type. A `bool` is read as a byte, so any will do.
        Ok(unsafe {
            match (self.kind, T::SCALAR) {
                (Kind::Element, Scalar::Bool) => T::from_word(self.memory.read().into()),
                (Kind::Element, _) => self.memory.cast::<T>().read(),
                _ => T::from_word(self.memory.cast::<u64>().read()),
            }
        })
    }

    /// The size of each axis; none for a scalar.
    #[inline]
    pub(crate) fn shape(self) -> &'r [usize] {
        match self.ty.rank() {
            0 => &[],
            // SAFETY: an array's sizes follow its header, a word each.
            rank => unsafe { slice::from_raw_parts(self.memory.cast::<usize>().add(HEADER), rank) },
        }
    }

    /// The number of an array's elements.
    #[inline]
    pub(crate) fn count(self) -> usize {
        (self.shape().iter()).fold(1, |count, &size| size.saturating_mul(count))
    }

    #[inline]
    pub(super) fn address(self) -> Option<*const u8> {
        // SAFETY: an array's first word is its address.
        (!self.ty.is_scalar()).then(|| unsafe { self.memory.cast::<u64>().read() as *const u8 })
    }

    /// An array's element, counted in row-major order.
    #[inline]
    pub(crate) fn element(self, offset: usize) -> Result<Self> {
        let ty = self.ty.element();
        match self.address() {
            Some(start) if self.kind != Kind::Delivered && offset < self.count() => {
                let (bytes, kind) = match self.column {
                    Column { width: 0, .. } => (offset * stride(ty), Kind::Element),
                    Column {
                        offset: column,
                        width,
                    } => (8 * (offset * width as usize + column as usize), Kind::Whole),
                };
                // SAFETY: the element lies within the array.
                Ok(unsafe { Self::new(ty, start.add(bytes), kind) })
            }
            _ => Err(self.unfit(&format!("an array with an element {offset}"))),
        }
    }

    /// Copies an array's elements, unless they were written to `destination` in the first place.
    #[inline(always)]
    pub(crate) fn copy_to<T: Primitive>(self, destination: &mut [T]) -> Result<()> {
        if self.is_delivered_to(destination) {
            Ok(())
        } else {
            self.copy_elsewhere(destination)
        }
    }

    fn copy_elsewhere<T: Primitive>(self, destination: &mut [T]) -> Result<()> {
        let count = destination.len();
        let fits = self.ty.element().is(T::SCALAR) && count == self.count();
        let Some(start) = self.address().filter(|_| fits) else {
            return Err(self.unfit(&format!("{count} elements of {}", T::SCALAR)));
        };
        if count == 0 {
            return Ok(());
        }
        if T::SCALAR == Scalar::Bool || self.kind == Kind::Delivered || self.column.width > 0 {
            for (offset, element) in destination.iter_mut().enumerate() {
                *element = self.element(offset)?.scalar()?;
            }
        } else {
            // SAFETY: the array has `count` elements of `T`, for which all bits are valid.
            destination.copy_from_slice(unsafe { slice::from_raw_parts(start.cast(), count) });
        }
        Ok(())
    }

    #[cold]
    pub(crate) fn unfit(self, destination: &str) -> Error {
        if self.ty.is_scalar() {
            return mismatch(self.ty, destination);
        }
        let shape = self.shape();
        let message = format!("a result has shape {shape:?}, but its destination is {destination}");
        Error::new(ErrorKind::Argument, message)
    }
}
