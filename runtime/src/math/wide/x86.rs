//! The vectors of x86-64. A value of one of these types exists only inside an entry point that has
//! the type's instructions, which is what makes each intrinsic here safe to call.

use std::arch::x86_64::*;
use std::ops::{Add, BitAnd, BitXor, Div, Mul, Sub};
use std::{ptr, slice};

use super::lanes::Lanes;

/// Defines methods whose bodies call intrinsics.
macro_rules! intrinsics {
    ($(fn $name:ident($($params:tt)*) -> $result:ty $body:block)*) => {$(
        #[inline(always)]
        fn $name($($params)*) -> $result {
            // SAFETY: see the module's note.
            unsafe { $body }
        }
    )*};
}

macro_rules! vector {
    ($name:ident($register:ty): $($operator:ident $method:ident $intrinsic:ident),*) => {
        #[derive(Clone, Copy)]
        #[repr(transparent)]
        pub struct $name(pub(super) $register);

        $(impl $operator for $name {
            type Output = Self;
            intrinsics! {
                fn $method(self, other: Self) -> Self { Self($intrinsic(self.0, other.0)) }
            }
        })*
    };
}

/// The methods that differ between the vectors only in the names of their intrinsics.
macro_rules! common {
    ($splat:ident, $max:ident, $min:ident) => {
        intrinsics! {
            fn splat(x: f64) -> Self { Self($splat(x)) }
            // These instructions give their second operand if either is NaN.
            fn at_least(self, bound: f64) -> Self { Self($max($splat(bound), self.0)) }
            fn at_most(self, bound: f64) -> Self { Self($min($splat(bound), self.0)) }
            fn as_slice(&self) -> &[f64] {
                slice::from_raw_parts(ptr::from_ref(self).cast(), size_of::<Self>() / 8)
            }
            fn as_mut_slice(&mut self) -> &mut [f64] {
                slice::from_raw_parts_mut(ptr::from_mut(self).cast(), size_of::<Self>() / 8)
            }
        }
    };
}

vector! {
    Sse2(__m128d): Add add _mm_add_pd, Sub sub _mm_sub_pd, Mul mul _mm_mul_pd, Div div _mm_div_pd,
    BitAnd bitand _mm_and_pd, BitXor bitxor _mm_xor_pd
}

impl Lanes for Sse2 {
    type Mask = __m128d;
    const FUSED: bool = false;

    common!(_mm_set1_pd, _mm_max_pd, _mm_min_pd);
    intrinsics! {
        fn less(self, other: Self) -> __m128d { _mm_cmplt_pd(self.0, other.0) }
        fn equals(self, other: Self) -> __m128d { _mm_cmpeq_pd(self.0, other.0) }
        fn any(mask: __m128d) -> bool { _mm_movemask_pd(mask) != 0 }
        fn select(mask: __m128d, then: Self, otherwise: Self) -> Self {
            Self(_mm_or_pd(_mm_and_pd(mask, then.0), _mm_andnot_pd(mask, otherwise.0)))
        }
        fn shift_left(self, bits: i32) -> Self {
            let bits = _mm_cvtsi32_si128(bits);
            Self(_mm_castsi128_pd(_mm_sll_epi64(_mm_castpd_si128(self.0), bits)))
        }
        fn shift_right(self, bits: i32) -> Self {
            let bits = _mm_cvtsi32_si128(bits);
            Self(_mm_castsi128_pd(_mm_srl_epi64(_mm_castpd_si128(self.0), bits)))
        }
    }
}

vector! {
    Avx2(__m256d): Add add _mm256_add_pd, Sub sub _mm256_sub_pd, Mul mul _mm256_mul_pd,
    Div div _mm256_div_pd, BitAnd bitand _mm256_and_pd, BitXor bitxor _mm256_xor_pd
}

impl Lanes for Avx2 {
    type Mask = __m256d;
    const FUSED: bool = true;

    common!(_mm256_set1_pd, _mm256_max_pd, _mm256_min_pd);
    intrinsics! {
        fn less(self, other: Self) -> __m256d { _mm256_cmp_pd::<_CMP_LT_OQ>(self.0, other.0) }
        fn equals(self, other: Self) -> __m256d { _mm256_cmp_pd::<_CMP_EQ_OQ>(self.0, other.0) }
        fn any(mask: __m256d) -> bool { _mm256_movemask_pd(mask) != 0 }
        fn select(mask: __m256d, then: Self, otherwise: Self) -> Self {
            Self(_mm256_blendv_pd(otherwise.0, then.0, mask))
        }
        fn shift_left(self, bits: i32) -> Self {
            let bits = _mm_cvtsi32_si128(bits);
            Self(_mm256_castsi256_pd(_mm256_sll_epi64(_mm256_castpd_si256(self.0), bits)))
        }
        fn shift_right(self, bits: i32) -> Self {
            let bits = _mm_cvtsi32_si128(bits);
            Self(_mm256_castsi256_pd(_mm256_srl_epi64(_mm256_castpd_si256(self.0), bits)))
        }
        fn mul_add(self, b: Self, c: Self) -> Self { Self(_mm256_fmadd_pd(self.0, b.0, c.0)) }
        fn minus_product(self, a: Self, b: Self) -> Self {
            Self(_mm256_fnmadd_pd(a.0, b.0, self.0))
        }
    }
}

vector! {
    Avx512(__m512d): Add add _mm512_add_pd, Sub sub _mm512_sub_pd, Mul mul _mm512_mul_pd,
    Div div _mm512_div_pd, BitAnd bitand _mm512_and_pd, BitXor bitxor _mm512_xor_pd
}

impl Lanes for Avx512 {
    type Mask = __mmask8;
    const FUSED: bool = true;
    const TABLES: bool = true;

    common!(_mm512_set1_pd, _mm512_max_pd, _mm512_min_pd);
    intrinsics! {
        fn less(self, other: Self) -> __mmask8 { _mm512_cmplt_pd_mask(self.0, other.0) }
        fn equals(self, other: Self) -> __mmask8 { _mm512_cmpeq_pd_mask(self.0, other.0) }
        fn any(mask: __mmask8) -> bool { _kortestz_mask8_u8(mask, mask) == 0 }
        fn select(mask: __mmask8, then: Self, otherwise: Self) -> Self {
            Self(_mm512_mask_blend_pd(mask, otherwise.0, then.0))
        }
        fn shift_left(self, bits: i32) -> Self {
            let bits = _mm_cvtsi32_si128(bits);
            Self(_mm512_castsi512_pd(_mm512_sll_epi64(_mm512_castpd_si512(self.0), bits)))
        }
        fn shift_right(self, bits: i32) -> Self {
            let bits = _mm_cvtsi32_si128(bits);
            Self(_mm512_castsi512_pd(_mm512_srl_epi64(_mm512_castpd_si512(self.0), bits)))
        }
        fn mul_add(self, b: Self, c: Self) -> Self { Self(_mm512_fmadd_pd(self.0, b.0, c.0)) }
        fn minus_product(self, a: Self, b: Self) -> Self {
            Self(_mm512_fnmadd_pd(a.0, b.0, self.0))
        }
        fn rough_inverse(self) -> Self {
            // One step of Newton's method doubles the estimate's 14 bits.
            let estimate = Self(_mm512_rcp14_pd(self.0));
            estimate.mul_add(Self::splat(1.0).minus_product(self, estimate), estimate)
        }
        fn look_up(self, table: &[f64; 16]) -> Self {
            let (low, high) = (_mm512_loadu_pd(table.as_ptr()), _mm512_loadu_pd(table[8..].as_ptr()));
            Self(_mm512_permutex2var_pd(low, _mm512_castpd_si512(self.0), high))
        }
        fn scale(self, k: Self) -> Self { Self(_mm512_scalef_pd(self.0, k.0)) }
        fn split(self) -> (Self, Self) {
            let m = _mm512_getmant_pd::<_MM_MANT_NORM_P75_1P5, _MM_MANT_SIGN_NAN>(self.0);
            (Self(_mm512_getexp_pd(self.0)) - Self(_mm512_getexp_pd(m)), Self(m))
        }
    }
}
