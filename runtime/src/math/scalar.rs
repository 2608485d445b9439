//! The functions at one number.

use std::mem::MaybeUninit;

use super::polygamma::polygamma;
use super::{Function, Function2, Level, normal};

/// A function of these arguments with the C calling convention.
macro_rules! native {
    (|$($arg:ident),*| $value:expr) => {{
        extern "C" fn function($($arg: f64),*) -> f64 {
            $value
        }
        function
    }};
}

impl Function {
    /// The value at `x`.
    pub fn eval(self, x: f64) -> f64 {
        self.scalar(Level::Baseline)(x)
    }

    /// The function for generated code to call. It is the same at every level, since at one lane
    /// the wide kernels are no faster.
    pub fn scalar(self, _level: Level) -> extern "C" fn(f64) -> f64 {
        match self {
            Self::Exp => native!(|x| x.exp()),
            Self::Expm1 => native!(|x| x.exp_m1()),
            Self::Log => native!(|x| x.ln()),
            Self::Log1p => native!(|x| x.ln_1p()),
            Self::Sin => native!(|x| x.sin()),
            Self::Cos => native!(|x| x.cos()),
            Self::Tan => native!(|x| x.tan()),
            Self::Sinh => native!(|x| x.sinh()),
            Self::Cosh => native!(|x| x.cosh()),
            Self::Tanh => native!(|x| tanh(x)),
            Self::Asin => native!(|x| x.asin()),
            Self::Acos => native!(|x| x.acos()),
            Self::Atan => native!(|x| x.atan()),
            Self::Sigmoid => native!(|x| sigmoid(x)),
            Self::SigmoidSlope => native!(|x| sigmoid_slope(x)),
            Self::Softplus => native!(|x| x.max(0.0) + (-x.abs()).exp().ln_1p()),
            Self::Erf => native!(|x| libm::erf(x)),
            Self::Erfc => native!(|x| libm::erfc(x)),
            Self::LogNdtr => native!(|x| normal::log_ndtr(x)),
            Self::LogNdtrSlope => native!(|x| normal::slope(x)),
            Self::LogNdtrGap => native!(|x| normal::gap(x)),
            Self::Lgamma => native!(|x| libm::lgamma(x)),
        }
    }

    /// The address of the function at eight lanes, if it has such a form.
    ///
    /// It is an `extern "sysv64" fn(__m128d, __m128d, __m128d, __m128d, *mut [f64; 8])`. Each
    /// result is within 2 ULP, and depends on its own lane alone.
    pub fn wide(self, level: Level) -> Option<*const u8> {
        cfg_select! {
            target_arch = "x86_64" => super::wide::entry(self, level),
            _ => {
                _ = level;
                None
            }
        }
    }
}

/// Stores the sine and the cosine, in little more time than either takes.
pub extern "C" fn sin_cos(x: f64, both: &mut MaybeUninit<[f64; 2]>) {
    both.write(x.sin_cos().into());
}

/// As [`Function::wide`], for a kernel that stores eight sines and then eight cosines.
pub fn wide_sin_cos(level: Level) -> Option<*const u8> {
    cfg_select! {
        target_arch = "x86_64" => Some(super::wide::sin_cos_entry(level)),
        _ => {
            _ = level;
            None
        }
    }
}

impl Function2 {
    /// The value at `(x, y)`.
    pub fn eval(self, x: f64, y: f64) -> f64 {
        self.scalar()(x, y)
    }

    /// The function for generated code to call.
    pub fn scalar(self) -> extern "C" fn(f64, f64) -> f64 {
        match self {
            Self::Pow => native!(|x, y| x.powf(y)),
            Self::Atan2 => native!(|y, x| y.atan2(x)),
            Self::Remainder => native!(|x, y| x % y),
            Self::Xlogy => native!(|x, y| xlogy(x, y)),
            Self::Polygamma => native!(|order, x| polygamma(order, x)),
        }
    }
}

fn tanh(x: f64) -> f64 {
    // `exp` is the faster, and from here on the subtraction cancels nothing.
    if x.abs() > 0.55 {
        return (1.0 - 2.0 * sigmoid(-2.0 * x.abs())).copysign(x);
    }
    x.tanh()
}

fn sigmoid(x: f64) -> f64 {
    let small = (-x.abs()).exp();
    (if x < 0.0 { small } else { 1.0 }) / (1.0 + small)
}

fn sigmoid_slope(x: f64) -> f64 {
    let small = (-x.abs()).exp();
    small / (1.0 + small * (2.0 + small))
}

fn xlogy(x: f64, y: f64) -> f64 {
    if x == 0.0 && !y.is_nan() {
        return 0.0;
    }
    x * y.ln()
}

/// `x` to the power `k`. Anything to the power 0 is 1.
pub extern "C" fn powi(x: f64, k: i64) -> f64 {
    // Squaring loses about a bit for each doubling of the power.
    const MOST_BY_SQUARING: u64 = 64;
    if k.unsigned_abs() <= MOST_BY_SQUARING {
        let (mut power, mut square, mut bits) = (1.0, x, k.unsigned_abs());
        while bits != 0 {
            if bits & 1 != 0 {
                power *= square;
            }
            square *= square;
            bits >>= 1;
        }
        if k >= 0 {
            return power;
        }
        if power.is_normal() {
            return 1.0 / power;
        }
    }
    // A large `k` loses its parity as a float.
    let magnitude = x.abs().powf(k as f64);
    if k & 1 != 0 {
        magnitude.copysign(x)
    } else {
        magnitude
    }
}
