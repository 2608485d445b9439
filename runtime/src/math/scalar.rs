//! The functions at one number.

use std::mem::MaybeUninit;

use super::polygamma::polygamma;
use super::{Function, Function2, Level, normal, quantile, system};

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

    /// The function for generated code to call. It is the same at every level.
    pub fn scalar(self, _level: Level) -> extern "C" fn(f64) -> f64 {
        match self {
            Self::Exp => native!(|x| x.exp()),
            Self::Expm1 => native!(|x| x.exp_m1()),
            Self::Log => native!(|x| x.ln()),
            Self::Log1p => native!(|x| x.ln_1p()),
            Self::Sin => native!(|x| system::sin(x)),
            Self::Cos => native!(|x| system::cos(x)),
            Self::Tan => native!(|x| system::tan(x)),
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
            Self::Lgamma => native!(|x| libm::lgamma(x)),
            Self::Asinh => native!(|x| libm::asinh(x)),
            Self::Acosh => native!(|x| if x < 1.0 { f64::NAN } else { libm::acosh(x) }),
            Self::Atanh => native!(|x| libm::atanh(x)),
            Self::Cbrt => native!(|x| libm::cbrt(x)),
            Self::Exp2 => native!(|x| x.exp2()),
            Self::Log2 => native!(|x| x.log2()),
            Self::Log10 => native!(|x| x.log10()),
            Self::Logit => native!(|x| logit(x)),
            Self::Ndtr => native!(|x| normal::ndtr(x)),
            Self::Ndtri => native!(|x| quantile::ndtri(x)),
            Self::UnknownSlope => native!(|_x| 0.0),
        }
    }
}

/// Stores the sine and the cosine, in little more time than either takes.
#[unsafe(export_name = symbol!("sin_cos"))]
pub extern "C" fn sin_cos(x: f64, both: &mut MaybeUninit<[f64; 2]>) {
    both.write(system::sin_cos(x).into());
}

impl Function2 {
    /// The value at `(x, y)`.
    pub fn eval(self, x: f64, y: f64) -> f64 {
        self.scalar()(x, y)
    }

    /// The function for generated code to call.
    pub fn scalar(self) -> extern "C" fn(f64, f64) -> f64 {
        match self {
            Self::Pow => native!(|x, y| system::pow(x, y)),
            Self::Atan2 => native!(|y, x| y.atan2(x)),
            Self::Remainder => native!(|x, y| x % y),
            Self::Xlogy => native!(|x, y| xlogy(x, y)),
            Self::Polygamma => native!(|order, x| polygamma(order, x)),
            Self::Hypot => native!(|x, y| hypot(x, y)),
            Self::Cosine => native!(|x, y| cosine(x, y)),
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

fn logit(p: f64) -> f64 {
    // From a quarter on, `2 p - 1` is exact.
    match p < 0.25 {
        true => (p / (1.0 - p)).ln(),
        false => ((2.0 * p - 1.0) / (1.0 - p)).ln_1p(),
    }
}

/// The length of `(x, y)`, unless its square overflows or comes near to vanishing.
fn moderate_length(x: f64, y: f64) -> Option<f64> {
    let square = x * x + y * y;
    (1e-290..f64::INFINITY)
        .contains(&square)
        .then(|| square.sqrt())
}

fn hypot(x: f64, y: f64) -> f64 {
    moderate_length(x, y).unwrap_or_else(|| libm::hypot(x, y))
}

fn cosine(x: f64, y: f64) -> f64 {
    match moderate_length(x, y) {
        Some(length) => x / length,
        None if x.abs() > y.abs() => x.signum() / hypot(1.0, y / x),
        None => x / y.abs() / hypot(x / y, 1.0),
    }
}

/// What a negative power's numerator and denominator are both scaled by, towards 1, so that the
/// denominator is a normal number wherever the quotient is finite and not 0.
pub const POWER_GUARD: f64 = (1u128 << 64) as f64;

/// `x` to the power `k`. Anything to the power 0 is 1.
///
/// The simplifier unrolls a constant power into the same operations.
#[unsafe(export_name = symbol!("powi"))]
pub extern "C" fn powi(x: f64, k: i64) -> f64 {
    // Squaring loses about a bit for each doubling of the power.
    const MOST_BY_SQUARING: i64 = 64;
    match k {
        -1 => 1.0 / x,
        0..=MOST_BY_SQUARING => by_squaring(x, k),
        _ if (-MOST_BY_SQUARING..0).contains(&k) => {
            let half = by_squaring(x, -k / 2);
            let rest = if k % 2 == 0 { half } else { half * x };
            let guard = match 1.0 < x.abs() {
                true => POWER_GUARD.recip(),
                false => POWER_GUARD,
            };
            guard / (half * guard * rest)
        }
        // A large `k` loses its parity as a float.
        _ if k % 2 == 0 => system::pow(x.abs(), k as f64),
        _ => system::pow(x.abs(), k as f64).copysign(x),
    }
}

fn by_squaring(x: f64, mut bits: i64) -> f64 {
    let (mut power, mut square) = (1.0, x);
    while bits != 0 {
        if bits & 1 != 0 {
            power *= square;
        }
        square *= square;
        bits >>= 1;
    }
    power
}
