//! Matrix products, from `gemm`'s kernels.
//!
//! `gemm::gemm` itself would abort the process: it allocates without a way to fail, needs a
//! thread-local that may be gone, and takes FMA to imply AVX2. Its kernels do none of that.

mod blocks;
mod kernels;

use std::ops::Range;

use gemm_common::gevv::gevv;
use gemm_common::simd::Scalar;

use crate::Context;
use kernels::Kernels;

/// Up to so many elements, a result is quicker as dot products than from packed panels.
const MOST_DOTS: usize = 256;

/// `to = left * right`, or `to += left * right`. Strides count elements: a row's, then a column's.
#[derive(Clone, Copy)]
#[repr(C)]
pub struct Product {
    /// Of `to` and `left`.
    pub rows: u64,
    /// Of `to` and `right`.
    pub columns: u64,
    /// The columns of `left`, and the rows of `right`.
    pub inner: u64,
    /// The result.
    pub to: *mut f64,
    /// The strides of `to`.
    pub to_strides: [i64; 2],
    /// The first factor.
    pub left: *const f64,
    /// The strides of `left`.
    pub left_strides: [i64; 2],
    /// The second factor.
    pub right: *const f64,
    /// The strides of `right`.
    pub right_strides: [i64; 2],
    /// Not 0 to add to `to`, which is otherwise never read.
    pub add: u64,
    /// From [`Self::kernels`].
    pub kernels: &'static Kernels,
}

/// Computes a product on this thread. Any size may be 0. If the context refuses memory, it takes
/// longer and gives the same bits.
///
/// # Safety
/// `context` is as for [`allocate`](crate::allocate). The matrices are valid at their sizes and
/// strides, and no element of `to` overlaps another element of any of them.
pub unsafe extern "C" fn multiply(context: *mut Context, product: *const Product) {
    // SAFETY: the caller vouches for the matrices, and each kernel gets the layout that it needs.
    unsafe {
        let product = (*product).upright();
        let [rows, columns, inner] = product.sizes();
        let [to, left, right] = product.strides();
        let has_contiguous_terms = left[1] == 1 && right[0] == 1;
        let has_dots = !product.kernels.dots.is_empty();
        if rows == 0 || columns == 0 {
            return;
        }
        if inner <= 1 || (inner == 2 && left[0] == 1) {
            product.as_outer_products();
        } else if has_contiguous_terms && has_dots && rows * columns <= MOST_DOTS {
            product.as_dots();
        } else if columns == 1 && left[0] == 1 && to[0] == 1 {
            (product.kernels.by_columns)(&product);
        } else if columns == 1 && has_contiguous_terms {
            (product.kernels.by_rows)(&product);
        } else {
            product.in_blocks(context);
        }
    }
}

/// A range in pieces of this length, of which the last may be shorter.
#[inline(always)]
fn pieces(mut range: Range<usize>, length: usize) -> impl Iterator<Item = Range<usize>> {
    std::iter::from_fn(move || {
        let piece = range.start..range.end.min(range.start + length);
        range.start = piece.end;
        (!piece.is_empty()).then_some(piece)
    })
}

fn offset([down, across]: [i64; 2], row: usize, column: usize) -> isize {
    (row as i64 * down + column as i64 * across) as isize
}

impl Product {
    fn sizes(&self) -> [usize; 3] {
        [self.rows, self.columns, self.inner].map(|size| size as usize)
    }

    fn strides(&self) -> [[isize; 2]; 3] {
        [self.to_strides, self.left_strides, self.right_strides].map(|s| s.map(|s| s as isize))
    }

    fn result_at(&self, row: usize, column: usize) -> *mut f64 {
        (self.to).wrapping_offset(offset(self.to_strides, row, column))
    }

    fn left_at(&self, row: usize, term: usize) -> *const f64 {
        (self.left).wrapping_offset(offset(self.left_strides, row, term))
    }

    fn right_at(&self, term: usize, column: usize) -> *const f64 {
        (self.right).wrapping_offset(offset(self.right_strides, term, column))
    }

    /// This product or its transpose, so that vectors can run down the columns of `to`.
    fn upright(self) -> Self {
        let [down, across] = self.to_strides.map(i64::unsigned_abs);
        if self.columns == 1 || (self.rows != 1 && down <= across) {
            return self;
        }
        let swap = |[down, across]: [i64; 2]| [across, down];
        Self {
            rows: self.columns,
            columns: self.rows,
            to_strides: swap(self.to_strides),
            left: self.right,
            left_strides: swap(self.right_strides),
            right: self.left,
            right_strides: swap(self.left_strides),
            ..self
        }
    }

    /// # Safety
    /// As for [`multiply`], and there are at most two terms.
    unsafe fn as_outer_products(&self) {
        let [rows, columns, inner] = self.sizes();
        let [to, left, right] = self.strides();
        // SAFETY: as the caller promises.
        unsafe {
            gevv(
                Scalar,
                rows,
                columns,
                inner,
                self.to,
                to[1],
                to[0],
                self.left,
                left[1],
                left[0],
                self.right,
                right[1],
                right[0],
                f64::from(self.add != 0),
                1.0,
                |a, b, c| a * b + c,
            );
        }
    }

    /// # Safety
    /// As for [`multiply`], and the rows of `left` and the columns of `right` are contiguous.
    unsafe fn as_dots(&self) {
        /// So many terms of the rows and columns stay in the caches.
        const DEPTH: usize = 1024;
        let [rows, columns, inner] = self.sizes();
        let [to, left, right] = self.strides();
        let [height, width] = self.kernels.dot_tile;
        for terms in pieces(0..inner, DEPTH) {
            let adds = self.add != 0 || terms.start != 0;
            for across in pieces(0..columns, width) {
                for down in pieces(0..rows, height) {
                    // SAFETY: the tile and its terms lie within the matrices.
                    unsafe {
                        self.kernels.dots[(down.len() - 1) * width + across.len() - 1](
                            terms.len(),
                            self.result_at(down.start, across.start),
                            self.left_at(down.start, terms.start),
                            self.right_at(terms.start, across.start),
                            to[1],
                            to[0],
                            left[0],
                            right[1],
                            f64::from(adds),
                            1.0,
                            u8::from(adds),
                            false,
                            false,
                            false,
                        );
                    }
                }
            }
        }
    }
}
