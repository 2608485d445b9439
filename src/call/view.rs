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
        Self { ty, memory, kind }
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
                // SAFETY: the element lies within the array.
                Ok(unsafe { Self::new(ty, start.add(offset * stride(ty)), Kind::Element) })
            }
            _ => Err(self.unfit(&format!("an array with an element {offset}"))),
        }
    }

    /// Copies an array's elements, unless they were written to `destination` in the first place.
    #[inline(always)]
    pub(crate) fn copy_to<T: Primitive>(self, destination: &mut [T]) -> Result<()> {
        let is_there = self.kind == Kind::Delivered
            && self.address() == Some(destination.as_ptr().cast())
            && self.count() == destination.len();
        if is_there {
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
        if T::SCALAR == Scalar::Bool || self.kind == Kind::Delivered {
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
