//! Matrix products.

use std::panic::catch_unwind;
use std::thread;

use crate::math::Level;

/// `to = left * right`, or `to += left * right`. Strides count elements: a row's, then a column's.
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
}

// SAFETY: only `multiply` reads the pointers, on one thread at a time.
unsafe impl Sync for Product {}

impl Product {
    /// Whether [`multiply`] may be called at this level. Below AVX2, `gemm` takes FMA to imply it.
    pub fn is_supported(level: Level) -> bool {
        level >= Level::Avx2 || !cfg!(target_arch = "x86_64")
    }
}

/// Computes a product on this thread. Any size may be 0.
///
/// # Safety
/// The matrices are valid at their sizes and strides, and no element of `to` overlaps another
/// element of any of them. The processor's level [is supported](Product::is_supported).
#[unsafe(export_name = symbol!("multiply"))]
pub unsafe extern "C" fn multiply(product: &Product) {
    // SAFETY: as the caller promises.
    let run = || unsafe { call_gemm(product) };
    // In a thread-local's destructor, `gemm` may find its own buffer gone, before it has written.
    if catch_unwind(run).is_err() {
        thread::scope(|scope| _ = scope.spawn(run));
    }
}

/// # Safety
/// As for [`multiply`].
unsafe fn call_gemm(product: &Product) {
    // SAFETY: the caller vouches for all that `gemm` asks.
    unsafe {
        gemm::gemm(
            product.rows as usize,
            product.columns as usize,
            product.inner as usize,
            product.to,
            product.to_strides[1] as isize,
            product.to_strides[0] as isize,
            product.add != 0,
            product.left,
            product.left_strides[1] as isize,
            product.left_strides[0] as isize,
            product.right,
            product.right_strides[1] as isize,
            product.right_strides[0] as isize,
            1.0,
            1.0,
            false,
            false,
            false,
            gemm::Parallelism::None,
        );
    }
}
