//! Between Rust's values and a call's words.

use std::ptr::{self, null_mut};

use super::call::{Array, describe};
use super::description::HEADER;
use super::{Error, Tensor, TensorView, Workspace};

/// One of two values.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Either<L, R> {
    /// The first.
    Left(L),
    /// The second.
    Right(R),
}

/// A scalar, an array of them, or an array of such arrays.
///
/// # Safety
/// At rank 0 it is a scalar that generated code can read from memory as it lies.
pub unsafe trait Argument {
    /// 0 for a scalar.
    const RANK: usize;

    /// # Safety
    /// `to` has room for the value's words.
    unsafe fn write(&self, to: *mut u64, workspace: &mut Workspace) -> Result<(), Error>;
}

/// An argument that can be overwritten with a result.
pub trait Output: Argument + Default {
    /// The address and the count of the elements of an array.
    fn buffer(&mut self) -> (*mut u8, usize) {
        (null_mut(), 0)
    }

    /// # Safety
    /// The words hold a settled result of this type.
    unsafe fn read(&mut self, words: *const u64) -> Result<(), Error>;

    /// # Safety
    /// `from` holds so many elements of this type, and is `to` itself or apart from it.
    #[inline]
    unsafe fn read_all(from: *const u8, to: &mut [Self]) -> Result<(), Error> {
        let rows = Array {
            data: from,
            shape: &[],
        };
        // SAFETY: as the caller promises.
        let read = |(k, row): (usize, &mut Self)| unsafe { row.read(rows.row(k, Self::RANK)) };
        to.iter_mut().enumerate().try_for_each(read)
    }
}

macro_rules! scalars {
    ($($native:ty: $to_word:expr, $from_word:expr, $copy:ident;)*) => {$(
        // SAFETY: these are the scalars of the language.
        unsafe impl Argument for $native {
            const RANK: usize = 0;

            #[inline]
            unsafe fn write(&self, to: *mut u64, _: &mut Workspace) -> Result<(), Error> {
                // SAFETY: as the caller promises.
                unsafe { to.write($to_word(*self)) };
                Ok(())
            }
        }

        impl Output for $native {
            #[inline]
            unsafe fn read(&mut self, words: *const u64) -> Result<(), Error> {
                // SAFETY: as the caller promises.
                *self = $from_word(unsafe { *words });
                Ok(())
            }

            #[inline]
            unsafe fn read_all(from: *const u8, to: &mut [Self]) -> Result<(), Error> {
                // SAFETY: as the caller promises.
                unsafe { $copy(from, to) };
                Ok(())
            }
        }
    )*};
}

scalars! {
    f64: f64::to_bits, f64::from_bits, copy_numbers;
    f32: |x| f64::from(x).to_bits(), |word| f64::from_bits(word) as f32, copy_numbers;
    i64: |x| x as u64, |word| word as i64, copy_numbers;
    i32: |x| i64::from(x) as u64, |word| word as i32, copy_numbers;
    bool: u64::from, |word| word != 0, copy_bools;
}

/// # Safety
/// As for [`Output::read_all`], and any bits are a `T`.
#[inline]
unsafe fn copy_numbers<T>(from: *const u8, to: &mut [T]) {
    if from != to.as_ptr().cast() && !to.is_empty() {
        // SAFETY: as the caller promises.
        unsafe { ptr::copy_nonoverlapping(from.cast(), to.as_mut_ptr(), to.len()) };
    }
}

/// # Safety
/// `from` has so many bytes.
unsafe fn copy_bools(from: *const u8, to: &mut [bool]) {
    // SAFETY: as the caller promises.
    (to.iter_mut().enumerate()).for_each(|(k, to)| *to = unsafe { *from.add(k) } != 0);
}

// SAFETY: it is no scalar, as `write` asserts.
unsafe impl<T: Argument, const R: usize> Argument for TensorView<'_, T, R> {
    const RANK: usize = R;

    #[inline]
    unsafe fn write(&self, to: *mut u64, workspace: &mut Workspace) -> Result<(), Error> {
        const { assert!(R > 0) };
        let mut data = self.elements.as_ptr().cast();
        // SAFETY: the caller has room for the array, and the scratch memory for each row.
        unsafe {
            if T::RANK != 0 {
                let stride = HEADER + T::RANK;
                let rows = workspace.scratch.take(self.elements.len(), 8 * stride)?;
                for (k, row) in self.elements.iter().enumerate() {
                    row.write(rows.add(k * stride), workspace)?;
                }
                data = rows.cast_const().cast();
            }
            describe(to, data, &self.shape, workspace);
        }
        Ok(())
    }
}

macro_rules! viewed {
    ($([$($generics:tt)*] $array:ty, $rank:expr, |$this:ident| $shape:expr, $elements:expr;)*) => {$(
        // SAFETY: it is an array.
        unsafe impl<$($generics)*> Argument for $array {
            const RANK: usize = $rank;

            #[inline]
            unsafe fn write(&self, to: *mut u64, workspace: &mut Workspace) -> Result<(), Error> {
                let $this = self;
                let view = TensorView { shape: $shape, elements: &$elements[..] };
                // SAFETY: as the caller promises.
                unsafe { view.write(to, workspace) }
            }
        }
    )*};
}

viewed! {
    [T: Argument] &[T], 1, |slice| [slice.len()], slice;
    [T: Argument] Vec<T>, 1, |list| [list.len()], list;
    [T: Argument, const R: usize] Tensor<T, R>, R, |tensor| tensor.shape, tensor.elements;
}

#[inline]
fn resize<T: Output>(list: &mut Vec<T>, count: usize) -> Result<(), Error> {
    if count != list.len() {
        let more = count.saturating_sub(list.len());
        (list.try_reserve_exact(more)).map_err(|_| Error::refused_copy(count))?;
        crate::advise_huge_pages(list.spare_capacity_mut());
        list.resize_with(count, T::default);
    }
    Ok(())
}

impl<T: Output> Output for Vec<T> {
    #[inline]
    fn buffer(&mut self) -> (*mut u8, usize) {
        (self.as_mut_ptr().cast(), self.len())
    }

    #[inline]
    unsafe fn read(&mut self, words: *const u64) -> Result<(), Error> {
        // SAFETY: a settled result that lies in this list starts it and is no longer, so the list does not move.
        unsafe {
            let array = Array::at(words, 1);
            resize(self, array.count())?;
            T::read_all(array.data, self)
        }
    }
}

impl<T: Output, const R: usize> Output for Tensor<T, R> {
    #[inline]
    fn buffer(&mut self) -> (*mut u8, usize) {
        self.elements.buffer()
    }

    #[inline]
    unsafe fn read(&mut self, words: *const u64) -> Result<(), Error> {
        // SAFETY: as for a `Vec`. The shape changes with the count, so that they always agree.
        unsafe {
            let array = Array::at(words, R);
            resize(&mut self.elements, array.count())?;
            self.shape.copy_from_slice(array.shape);
            T::read_all(array.data, &mut self.elements)
        }
    }
}
