//! Writes values in the layout that native code reads, which the `lower` module describes.
//!
//! A place always holds a valid value of its type, whatever safe code does with it.

use std::marker::PhantomData;
use std::ptr;

use super::Primitive;
use super::scratch::Scratch;
use crate::ir::Type;
use crate::{Error, ErrorKind, Result};

/// The words that describe an array before its sizes do: its address and its owner.
pub const HEADER: usize = 2;

/// The size of a value as an array's element.
#[inline]
pub fn stride(ty: &Type) -> usize {
    match ty {
        Type::Scalar(scalar) => scalar.bytes(),
        _ => 8 * (HEADER + ty.rank()),
    }
}

/// The number of elements in a shape, if it and every size fit in an `i64`.
#[inline]
pub fn element_count(shape: &[usize]) -> Option<usize> {
    let fits = |size: usize| i64::try_from(size).is_ok().then_some(size);
    // Empty axes count as 1 here, so that no partial product of the sizes overflows either.
    let bound = (shape.iter()).try_fold(1, |all, &size| fits(size.max(1).checked_mul(all)?))?;
    Some(if shape.contains(&0) { 0 } else { bound })
}

/// Where one leaf of an argument goes. It may point at memory that is borrowed for `'a`.
pub struct Place<'a, 'w> {
    ty: &'w Type,
    memory: *mut u8,
    /// A scalar takes its own size here, and not a word.
    is_element: bool,
    owner: u64,
    scratch: &'w mut Scratch,
    borrow: PhantomData<fn(&'a ()) -> &'a ()>,
}

impl<'a, 'w> Place<'a, 'w> {
    /// A place that starts as zero or as an empty array.
    ///
    /// # Safety
    /// `memory` is aligned and writable for the value, and nothing else touches it during `'w`.
    #[inline(always)]
    pub(super) unsafe fn new(
        ty: &'w Type,
        memory: *mut u8,
        is_element: bool,
        owner: u64,
        scratch: &'w mut Scratch,
    ) -> Self {
        let words = memory.cast::<u64>();
        // SAFETY: each arm writes just the bytes that a value of this type takes.
        unsafe {
            match ty {
                Type::Scalar(scalar) if is_element => memory.write_bytes(0, scalar.bytes()),
                Type::Scalar(_) => words.write(0),
                _ => {
                    words.write(ptr::dangling::<u64>() as u64);
                    words.add(1).write(owner);
                    // Filling a slice of unknown length compiles to a call, so ranks 1 and 2 avoid
                    // it.
                    words.add(HEADER).write(0);
                    words.add(HEADER + ty.rank() - 1).write(0);
                    if ty.rank() > 2 {
                        words.add(HEADER).write_bytes(0, ty.rank());
                    }
                }
            }
        }
        Self {
            ty,
            memory,
            is_element,
            owner,
            scratch,
            borrow: PhantomData,
        }
    }

    #[inline(always)]
    pub(crate) fn scalar<T: Primitive>(self, value: T) -> Result<()> {
        if !self.ty.is(T::SCALAR) {
            return Err(mismatch(self.ty, &Type::Scalar(T::SCALAR).to_string()));
        }
        // SAFETY: the place is of this very type.
        unsafe {
            match self.is_element {
                true => self.memory.cast::<T>().write(value),
                false => self.memory.cast::<u64>().write(value.into().bits),
            }
        }
        Ok(())
    }

    /// An array that is read where it lies.
    #[inline(always)]
    pub(crate) fn borrow<T: Primitive>(self, shape: &[usize], elements: &'a [T]) -> Result<()> {
        if !self.element_type(shape, elements.len())?.is(T::SCALAR) {
            return Err(mismatch(self.ty, &format!("an array of {}", T::SCALAR)));
        }
        // SAFETY: the type and the shape were checked, and the elements outlive the call.
        unsafe { self.describe(elements.as_ptr().cast(), shape) };
        Ok(())
    }

    /// An array that is copied, an item at a time.
    pub(crate) fn gather<I>(
        self,
        shape: &[usize],
        mut items: impl Iterator<Item = I>,
        mut write: impl FnMut(I, Place<'a, '_>) -> Result<()>,
    ) -> Result<()> {
        let count = element_count(shape).unwrap_or(0);
        let ty = self.element_type(shape, count)?;
        let stride = stride(ty);
        let start = self.scratch.take(count, stride)?;
        for offset in 0..count {
            let item = items.next().ok_or_else(|| misshapen(shape, offset))?;
            // SAFETY: the buffer has room for `count` elements, and each is visited once.
            let place = unsafe {
                Place::new(
                    ty,
                    start.add(offset * stride),
                    true,
                    self.owner,
                    self.scratch,
                )
            };
            write(item, place)?;
        }
        // SAFETY: every element is valid, and scratch memory lasts until the next call.
        unsafe { self.describe(start, shape) };
        Ok(())
    }

    #[inline(always)]
    fn element_type(&self, shape: &[usize], count: usize) -> Result<&'w Type> {
        match self.ty {
            Type::Array(element, rank) if *rank == shape.len() => {
                match element_count(shape) == Some(count) {
                    true => Ok(element),
                    false => Err(misshapen(shape, count)),
                }
            }
            _ => Err(mismatch(self.ty, &format!("an array of shape {shape:?}"))),
        }
    }

    /// # Safety
    /// The place is an array of this rank, and `data` holds its elements for the whole call.
    #[inline]
    unsafe fn describe(self, data: *const u8, shape: &[usize]) {
        let words = self.memory.cast::<u64>();
        // SAFETY: an array takes its header and a word for each axis.
        unsafe {
            words.write(data as u64);
            for (axis, &size) in shape.iter().enumerate() {
                words.add(HEADER + axis).write(size as u64);
            }
        }
    }
}

#[cold]
pub fn mismatch(expected: &Type, found: &str) -> Error {
    let message = format!("expected {expected}, but found {found}");
    Error::new(ErrorKind::Argument, message)
}

#[cold]
pub fn misshapen(shape: &[usize], count: usize) -> Error {
    let message = match element_count(shape) {
        Some(needed) => {
            format!("the shape {shape:?} needs {needed} elements, but there are {count}")
        }
        None => format!("the shape {shape:?} has more elements than can be counted"),
    };
    Error::new(ErrorKind::Argument, message)
}
