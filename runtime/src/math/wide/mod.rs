//! Kernels for eight lanes at a time, each within 2 ULP, and their entry points.
#![allow(
    improper_ctypes_definitions,
    reason = "System V passes vectors in registers"
)]

mod circular;
mod constants;
mod exponential;
mod lanes;
mod logarithm;
mod x86;

use std::arch::x86_64::*;

use super::{Function, Level};
use lanes::Lanes;
use x86::{Avx2, Avx512, Sse2};

/// Takes the lanes in four registers, and stores the rows of results at an address of any alignment.
type Wide = unsafe extern "sysv64" fn(__m128d, __m128d, __m128d, __m128d, *mut [f64; 8]);

trait Kernel<const N: usize> {
    fn apply<V: Lanes>(x: V) -> [V; N];
}

/// The entry point at `level`, or at the host's if that is lower.
pub fn entry(function: Function, level: Level) -> Option<*const u8> {
    macro_rules! kernel {
        ($algorithm:path) => {{
            struct This;
            impl Kernel<1> for This {
                #[inline(always)]
                fn apply<V: Lanes>(x: V) -> [V; 1] {
                    [$algorithm(x)]
                }
            }
            Some(entry_of::<1, This>(level) as *const u8)
        }};
    }
    match function {
        Function::Exp => kernel!(exponential::exp),
        Function::Expm1 => kernel!(exponential::expm1),
        Function::Tanh => kernel!(exponential::tanh),
        Function::Sigmoid => kernel!(exponential::sigmoid),
        Function::SigmoidSlope => kernel!(exponential::sigmoid_slope),
        Function::Log => kernel!(logarithm::log),
        Function::Log1p => kernel!(logarithm::log1p),
        Function::Softplus => kernel!(logarithm::softplus),
        Function::Sin => kernel!(circular::sin),
        Function::Cos => kernel!(circular::cos),
        _ => None,
    }
}

/// As [`entry`], for the sines and then the cosines.
pub fn sin_cos_entry(level: Level) -> *const u8 {
    struct SinCos;
    impl Kernel<2> for SinCos {
        #[inline(always)]
        fn apply<V: Lanes>(x: V) -> [V; 2] {
            circular::sin_cos(x)
        }
    }
    entry_of::<2, SinCos>(level) as *const u8
}

fn entry_of<const N: usize, K: Kernel<N>>(level: Level) -> Wide {
    match level.min(Level::host()) {
        Level::Baseline => wide_sse2::<N, K>,
        Level::Avx2 => wide_avx2::<N, K>,
        Level::Avx512 => wide_avx512::<N, K>,
    }
}

/// # Safety
/// `out` has room for `N` rows.
unsafe extern "sysv64" fn wide_sse2<const N: usize, K: Kernel<N>>(
    a: __m128d,
    b: __m128d,
    c: __m128d,
    d: __m128d,
    out: *mut [f64; 8],
) {
    for (k, part) in [a, b, c, d].into_iter().enumerate() {
        for (row, y) in K::apply(Sse2(part)).into_iter().enumerate() {
            // SAFETY: the caller has room for `N` rows.
            unsafe { _mm_storeu_pd(out.add(row).cast::<f64>().add(2 * k), y.0) };
        }
    }
}

/// # Safety
/// `out` has room for `N` rows, and the processor has these features.
#[target_feature(enable = "avx2,fma")]
unsafe extern "sysv64" fn wide_avx2<const N: usize, K: Kernel<N>>(
    a: __m128d,
    b: __m128d,
    c: __m128d,
    d: __m128d,
    out: *mut [f64; 8],
) {
    let low = K::apply(Avx2(_mm256_set_m128d(b, a)));
    let high = K::apply(Avx2(_mm256_set_m128d(d, c)));
    for row in 0..N {
        let halves = [low[row], high[row]];
        // SAFETY: the caller has room for `N` rows.
        unsafe { out.add(row).cast::<[Avx2; 2]>().write_unaligned(halves) };
    }
}

/// # Safety
/// `out` has room for `N` rows, and the processor has these features.
#[target_feature(enable = "avx512f,avx512dq,avx512vl")]
unsafe extern "sysv64" fn wide_avx512<const N: usize, K: Kernel<N>>(
    a: __m128d,
    b: __m128d,
    c: __m128d,
    d: __m128d,
    out: *mut [f64; 8],
) {
    let low = _mm512_castpd256_pd512(_mm256_set_m128d(b, a));
    let all = _mm512_insertf64x4::<1>(low, _mm256_set_m128d(d, c));
    let rows = K::apply(Avx512(all));
    // SAFETY: the caller has room for `N` rows.
    unsafe { out.cast::<[Avx512; N]>().write_unaligned(rows) };
}
