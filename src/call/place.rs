//! Writes values in the layout that native code reads, which the `lower` module describes.
//!
//! A place always holds a valid value of its type, whatever safe code does with it.

use std::marker::PhantomData;
use std::mem::MaybeUninit;
use std::{ptr, slice};

use super::scratch::Scratch;
use super::{Primitive, RowWriter};
use crate::ir::{Scalar, Type};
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
    /// For an array that crosses in rows, their words, and else 0.
    width: u32,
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
            width: 0,
            owner,
            scratch,
            borrow: PhantomData,
        }
    }

    /// The place of an array of words whose last axis has this size, unless that is 0.
    #[inline(always)]
    pub(super) fn in_rows_of(mut self, width: u32) -> Self {
        if width > 0 && !self.ty.is_scalar() {
            self.width = width;
            let words = self.memory.cast::<u64>();
            // SAFETY: an array takes its header and a word for each axis.
            unsafe { words.add(HEADER + self.ty.rank() - 1).write(width.into()) };
        }
        self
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

    /// Whether this is an array whose items are rows of so many words.
    #[inline(always)]
    pub(crate) fn takes_rows(&self, width: usize) -> bool {
        let word = self.ty.element();
        (word.is(Scalar::F64) || word.is(Scalar::I64))
            && self.ty.rank() > usize::from(self.width > 0)
            && width == self.width.max(1) as usize
    }

    /// An array of rows, which is read where it lies if its items are such rows already.
    #[inline]
    pub(crate) fn borrow_rows<H>(
        self,
        shape: &[usize],
        width: usize,
        items: &'a [H],
        write: impl Fn(&H, &mut RowWriter),
    ) -> Result<()> {
        if !(items.first()).is_some_and(|item| RowWriter::is_row(item, width, &write)) {
            return self.copy_rows(shape, width, items.iter(), write);
        }
        if self.row_count(shape, width)? != items.len() {
            return Err(misshapen(shape, items.len()));
        }
        // SAFETY: the shape was checked, and the items are aligned words that outlive the call.
        unsafe { self.describe(items.as_ptr().cast(), shape) };
        Ok(())
    }

    /// An array of rows that is copied.
    #[inline]
    pub(crate) fn copy_rows<I>(
        self,
        shape: &[usize],
        width: usize,
        items: impl Iterator<Item = I>,
        write: impl Fn(I, &mut RowWriter),
    ) -> Result<()> {
        let count = self.row_count(shape, width)?;
        let start = self.scratch.take(count, 8 * width)?;
        // SAFETY: the buffer has room for so many words, and nothing else refers to it.
        let words = unsafe { slice::from_raw_parts_mut(start.cast(), count * width) };
        let mut rows = <[MaybeUninit<u64>]>::chunks_exact_mut(words, width);
        items.for_each(|item| {
            if let Some(words) = rows.next() {
                RowWriter::fill(words, |row| write(item, row));
            }
        });
        if rows.len() > 0 {
            return Err(misshapen(shape, count - rows.len()));
        }
        // SAFETY: every word is written, and scratch memory lasts until the next call.
        unsafe { self.describe(start, shape) };
        Ok(())
    }

    #[inline]
    fn row_count(&self, shape: &[usize], width: usize) -> Result<usize> {
        if !self.takes_rows(width) || self.ty.rank() != shape.len() + usize::from(self.width > 0) {
            return Err(mismatch(self.ty, &format!("an array of shape {shape:?}")));
        }
        element_count(shape).ok_or_else(|| misshapen(shape, 0))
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
