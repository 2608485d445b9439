//! The kernels of dense linear algebra, on row-major matrices.
//!
//! Triangular solves, LU and Cholesky are loops for small matrices, and come from `faer` for large
//! ones if that feature is on. The other factorisations need it. None fails but for memory: what
//! cannot be factored gives NaN.

#[cfg(feature = "faer")]
mod large;
mod lu;
#[cfg(feature = "faer")]
mod orthogonal;
mod triangular;
mod tridiagonal;

pub use lu::{Determinant, Lu, lu};
#[cfg(feature = "faer")]
pub use orthogonal::{eigh, lower_product, qr, svd};
pub use triangular::{Triangle, cholesky, triangle_product};
pub use tridiagonal::solve_tridiagonal;

use crate::kernel::Host;
use crate::{Product, multiply};

/// `to = left · right`, where `to` has so many rows and columns. A factor may be stored transposed.
pub fn product(
    host: &Host,
    [rows, columns, inner]: [usize; 3],
    (left, is_left_transposed): (&[f64], bool),
    (right, is_right_transposed): (&[f64], bool),
    to: &mut [f64],
) {
    let sizes = [(rows, inner), (inner, columns), (rows, columns)].map(|(a, b)| a.checked_mul(b));
    assert_eq!(sizes, [left.len(), right.len(), to.len()].map(Some));
    let strides = |rows: usize, columns: usize, is_transposed| match is_transposed {
        true => [1, rows as i64],
        false => [columns as i64, 1],
    };
    let product = Product {
        rows: rows as u64,
        columns: columns as u64,
        inner: inner as u64,
        to: to.as_mut_ptr(),
        to_strides: strides(rows, columns, false),
        left: left.as_ptr(),
        left_strides: strides(rows, inner, is_left_transposed),
        right: right.as_ptr(),
        right_strides: strides(inner, columns, is_right_transposed),
        add: 0,
    };
    if Product::is_supported(host.level) {
        // SAFETY: each slice holds its matrix, and `to` is borrowed uniquely.
        return unsafe { multiply(&product) };
    }
    let at = |[down, across]: [i64; 2], i, j| i * down as usize + j * across as usize;
    for (place, x) in to.iter_mut().enumerate() {
        let (i, j) = (place / columns, place % columns);
        let term =
            |k| left[at(product.left_strides, i, k)] * right[at(product.right_strides, k, j)];
        *x = (0..inner).map(term).sum();
    }
}

/// Writes the transpose of a matrix with so many rows, in tiles that stay in the cache.
fn transpose(from: &[f64], rows: usize, to: &mut [f64]) {
    const TILE: usize = 32;
    let columns = from.len().checked_div(rows).unwrap_or(0);
    for top in (0..rows).step_by(TILE) {
        let band = &from[top * columns..rows.min(top + TILE) * columns];
        for (j, row) in to.chunks_exact_mut(rows).enumerate() {
            let pairs = row[top..].iter_mut().zip(band.chunks_exact(columns));
            pairs.for_each(|(to, from)| *to = from[j]);
        }
    }
}

/// `y -= factor * x`.
#[inline]
fn subtract_multiple(y: &mut [f64], factor: f64, x: &[f64]) {
    y.iter_mut().zip(x).for_each(|(y, x)| *y -= factor * x);
}

#[inline]
fn dot(a: &[f64], b: &[f64]) -> f64 {
    let ((a, a_rest), (b, b_rest)) = (a.as_chunks::<8>(), b.as_chunks::<8>());
    let mut sums = [0.0; 8];
    for (a, b) in a.iter().zip(b) {
        sums = std::array::from_fn(|k| sums[k] + a[k] * b[k]);
    }
    let rest = a_rest.iter().zip(b_rest).map(|(a, b)| a * b);
    let halves: [f64; 4] = std::array::from_fn(|k| sums[k] + sums[k + 4]);
    rest.fold((halves[0] + halves[2]) + (halves[1] + halves[3]), |s, x| {
        s + x
    })
}
