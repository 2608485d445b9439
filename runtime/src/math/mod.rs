//! The functions of real numbers that no processor has an instruction for.

mod bessel;
mod double;
mod gamma;
mod incomplete;
mod normal;
mod polygamma;
mod quantile;
mod random;
mod scalar;
mod special;
mod system;

pub use random::{Distribution, philox};
pub use scalar::{POWER_GUARD, powi, sin_cos};
pub use special::{Family, Special, special};

/// A function of one `f64`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[allow(missing_docs, reason = "the usual names of mathematics")]
pub enum Function {
    Exp,
    Expm1,
    Log,
    Log1p,
    Sin,
    Cos,
    Tan,
    Sinh,
    Cosh,
    Tanh,
    Asin,
    Acos,
    Atan,
    Sigmoid,
    /// `sigmoid(x) * sigmoid(-x)`, accurate in both tails.
    SigmoidSlope,
    Softplus,
    Erf,
    Erfc,
    LogNdtr,
    /// The derivative of `LogNdtr`: the normal density over the normal distribution function.
    LogNdtrSlope,
    Lgamma,
    Asinh,
    Acosh,
    Atanh,
    Cbrt,
    Exp2,
    Log2,
    Log10,
    Logit,
    Ndtr,
    Ndtri,
    /// 0, as is each derivative. Those are not absent, so beside an infinite slope they make a NaN.
    UnknownSlope,
}

/// A function of two `f64`s.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Function2 {
    /// `x` to the power `y`.
    Pow,
    /// The angle of the point `(y, x)`, given in that order.
    Atan2,
    /// Rust's `%`.
    Remainder,
    /// `x * log(y)`, and 0 where `x` is 0 and `y` is not NaN.
    Xlogy,
    /// The polygamma function of order `x` at `y`. Order 0 is digamma.
    Polygamma,
    /// The length of `(x, y)`.
    Hypot,
    /// `x / hypot(x, y)`, also where the divisor would overflow or lose digits.
    Cosine,
}

/// A set of vector instructions. Each includes those before it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
#[repr(u8)]
pub enum Level {
    /// What every processor of the architecture has.
    Baseline,
    /// AVX2 with FMA, and the bit instructions that came with them.
    Avx2,
    /// AVX-512 F, DQ and VL.
    Avx512,
}

impl Level {
    /// The highest level that this processor has.
    pub fn host() -> Self {
        #[cfg(target_arch = "x86_64")]
        {
            use std::arch::is_x86_feature_detected as has;
            if has!("avx2") && has!("fma") && has!("bmi1") && has!("bmi2") && has!("lzcnt") {
                let wider = has!("avx512f") && has!("avx512dq") && has!("avx512vl");
                return if wider { Self::Avx512 } else { Self::Avx2 };
            }
        }
        Self::Baseline
    }
}
