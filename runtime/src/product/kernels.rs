//! `gemm`'s kernels for each processor level.

use gemm_common::Ptr;
use gemm_common::gemv::{mixed_gemv_colmajor, mixed_gemv_rowmajor};
use gemm_common::microkernel::{HMicroKernelFn, MicroKernelFn};
use gemm_common::pack_operands::pack_lhs;
use gemm_common::simd::{self, MixedSimd};
use gemm_f64::microkernel;

use super::Product;
use crate::math::Level;

/// The most elements in a vector, at any level.
pub const MOST_LANES: usize = 8;

/// Copies so many rows and columns of a matrix with these strides into one panel, by columns.
type Pack = unsafe fn(*mut f64, *const f64, [usize; 2], [isize; 2]);

/// The kernels of one level. They compute a tile of the result at a time, with vectors down its
/// columns.
pub struct Kernels {
    pub(super) lanes: usize,
    /// The rows and columns of a whole tile.
    pub(super) tile: [usize; 2],
    /// The rows of `left` in a block, which should stay in the second-level cache.
    pub(super) block_rows: usize,
    /// By a tile's vectors and then its columns.
    pub(super) tiles: &'static [MicroKernelFn<f64>],
    /// The most rows and columns of a tile of dot products, or zeros if there are no such kernels.
    pub(super) dot_tile: [usize; 2],
    pub(super) dots: &'static [HMicroKernelFn<f64>],
    /// Packs panels as high as a tile, as a vector, and as a tile is wide.
    pub(super) pack_tile: Pack,
    pub(super) pack_vector: Pack,
    pub(super) pack_right: Pack,
    /// For one column, where those of `left` and `to` are contiguous.
    pub(super) by_columns: unsafe fn(&Product),
    /// For one column, where it and the rows of `left` are contiguous.
    pub(super) by_rows: unsafe fn(&Product),
}

/// # Safety
/// The processor has `S`, the matrix is valid, and the panel has `HEIGHT` elements for each column.
unsafe fn pack<S: MixedSimd<f64, f64, f64, f64>, const LANES: usize, const HEIGHT: usize>(
    panel: *mut f64,
    matrix: *const f64,
    [rows, columns]: [usize; 2],
    [down, across]: [isize; 2],
) {
    let (to, from) = (Ptr(panel), Ptr(matrix.cast_mut()));
    // SAFETY: as the caller promises.
    unsafe {
        let simd = S::try_new().unwrap_unchecked();
        pack_lhs::<f64, LANES, HEIGHT, S>(simd, rows, columns, to, from, across, down, 0);
    }
}

macro_rules! matrix_vector {
    ($function:ident, $simd:ty) => {
        |p: &Product| {
            // SAFETY: the field that holds this is an unsafe function, for a valid product in this
            // layout on a processor of this level.
            unsafe {
                $function::<f64, f64, f64, f64, $simd>(
                    <$simd as MixedSimd<f64, f64, f64, f64>>::try_new().unwrap_unchecked(),
                    p.rows as usize,
                    1,
                    p.inner as usize,
                    p.to,
                    p.to_strides[1] as isize,
                    p.to_strides[0] as isize,
                    p.left,
                    p.left_strides[1] as isize,
                    p.left_strides[0] as isize,
                    p.right,
                    p.right_strides[1] as isize,
                    p.right_strides[0] as isize,
                    f64::from(p.add != 0),
                    1.0,
                )
            }
        }
    };
}

macro_rules! kernels {
    ($module:ident, $simd:ty, lanes: $lanes:literal, block_rows: $block_rows:literal) => {{
        use microkernel::$module::f64::{H_M, H_N, H_UKR, MR_DIV_N, NR, UKR};
        const HEIGHT: usize = MR_DIV_N * $lanes;
        const { assert!($lanes <= MOST_LANES && $block_rows % HEIGHT == 0) };
        Kernels {
            lanes: $lanes,
            tile: [HEIGHT, NR],
            block_rows: $block_rows,
            tiles: UKR.as_flattened(),
            dot_tile: [H_M, H_N],
            dots: H_UKR.as_flattened(),
            pack_tile: pack::<$simd, $lanes, HEIGHT>,
            pack_vector: pack::<$simd, $lanes, $lanes>,
            pack_right: pack::<$simd, 1, NR>,
            by_columns: matrix_vector!(mixed_gemv_colmajor, $simd),
            by_rows: matrix_vector!(mixed_gemv_rowmajor, $simd),
        }
    }};
}

#[cfg(not(target_arch = "aarch64"))]
static BASELINE: Kernels = kernels!(scalar, simd::Scalar, lanes: 1, block_rows: 32);
#[cfg(target_arch = "aarch64")]
static BASELINE: Kernels = kernels!(neon, simd::Scalar, lanes: 2, block_rows: 64);
#[cfg(target_arch = "x86_64")]
static AVX2: Kernels = kernels!(fma, simd::V3, lanes: 4, block_rows: 64);
#[cfg(target_arch = "x86_64")]
static AVX512: Kernels = kernels!(avx512f, simd::V4, lanes: 8, block_rows: 128);

impl Product {
    /// The kernels of this level, or of the processor's if that is lower.
    pub fn kernels(level: Level) -> &'static Kernels {
        #[cfg(target_arch = "x86_64")]
        match level.min(Level::host()) {
            Level::Avx512 if simd::V4::is_available() => return &AVX512,
            Level::Avx512 | Level::Avx2 if simd::V3::is_available() => return &AVX2,
            _ => {}
        }
        _ = level;
        &BASELINE
    }
}
