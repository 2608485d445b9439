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

/// Takes the lanes in four registers, and stores the results at an address of any alignment.
type Wide = unsafe extern "sysv64" fn(__m128d, __m128d, __m128d, __m128d, *mut [f64; 8]);

trait Kernel {
    fn apply<V: Lanes>(x: V) -> V;
}

/// The entry point at `level`, or at the host's if that is lower.
pub fn entry(function: Function, level: Level) -> Option<*const u8> {
    macro_rules! kernel {
        ($algorithm:path) => {{
            struct This;
            impl Kernel for This {
                #[inline(always)]
                fn apply<V: Lanes>(x: V) -> V {
                    $algorithm(x)
                }
            }
            Some(entry_of::<This>(level) as *const u8)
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

fn entry_of<K: Kernel>(level: Level) -> Wide {
    match level.min(Level::host()) {
        Level::Baseline => wide_sse2::<K>,
        Level::Avx2 => wide_avx2::<K>,
        Level::Avx512 => wide_avx512::<K>,
    }
}

/// # Safety
/// `out` has room for eight results.
unsafe extern "sysv64" fn wide_sse2<K: Kernel>(
    a: __m128d,
    b: __m128d,
    c: __m128d,
    d: __m128d,
    out: *mut [f64; 8],
) {
    for (k, part) in [a, b, c, d].into_iter().enumerate() {
        // SAFETY: the caller has room for eight results.
        unsafe { _mm_storeu_pd(out.cast::<f64>().add(2 * k), K::apply(Sse2(part)).0) };
    }
}

/// # Safety
/// `out` has room for eight results, and the processor has these features.
#[target_feature(enable = "avx2,fma")]
unsafe extern "sysv64" fn wide_avx2<K: Kernel>(
    a: __m128d,
    b: __m128d,
    c: __m128d,
    d: __m128d,
    out: *mut [f64; 8],
) {
    let low = K::apply(Avx2(_mm256_set_m128d(b, a)));
    let high = K::apply(Avx2(_mm256_set_m128d(d, c)));
    // SAFETY: the caller has room for eight results.
    unsafe { out.cast::<[Avx2; 2]>().write_unaligned([low, high]) };
}

/// # Safety
/// `out` has room for eight results, and the processor has these features.
#[target_feature(enable = "avx512f,avx512dq,avx512vl")]
unsafe extern "sysv64" fn wide_avx512<K: Kernel>(
    a: __m128d,
    b: __m128d,
    c: __m128d,
    d: __m128d,
    out: *mut [f64; 8],
) {
    let low = _mm512_castpd256_pd512(_mm256_set_m128d(b, a));
    let all = _mm512_insertf64x4::<1>(low, _mm256_set_m128d(d, c));
    // SAFETY: the caller has room for eight results.
    unsafe { _mm512_storeu_pd(out.cast(), K::apply(Avx512(all)).0) };
}
