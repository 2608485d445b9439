//! The special functions whose derivatives, of any order, the runtime computes itself. Formulas
//! in the functions' own values would cancel, or do not exist.

use smallvec::SmallVec;

use super::incomplete::{self, Beta, Gamma, Side};
use super::{bessel, gamma, normal, system};

/// A function, with the operands that it takes.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[repr(u64)]
pub enum Family {
    /// `(x)`: the logarithm of the normal distribution function.
    LogNdtr,
    /// `(x)`: the modified Bessel function of order 0, times `exp(-|x|)`.
    I0e,
    /// `(x)`: the same of order 1.
    I1e,
    /// `(a, b)`: the logarithm of the beta function. Only the order by `a` counts.
    Lbeta,
    /// `(a, x)`: the regularised lower incomplete gamma function.
    Gammainc,
    /// `(a, x)`: one minus that.
    Gammaincc,
    /// `(a, x)`: the derivative of `Gammainc` by `x`.
    GammaDensity,
    /// `(a, b, x)`: the regularised incomplete beta function.
    Betainc,
    /// `(a, b, x)`: the derivative of `Betainc` by `x`.
    BetaDensity,
    /// `(a, b, c)`: `a * b + c` in one rounding, for processors without that instruction.
    MulAdd,
    /// `(a, b, power)`: `a^(b - 1)`, given that `power` is `a^b`. It is nearly always a quotient.
    LowerPower,
}

/// A partial derivative of a special function, or the function itself.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Special {
    /// The function.
    pub family: Family,
    /// How often it is differentiated by its first operand, and of three operands by its second.
    pub orders: [u16; 2],
}

impl From<Family> for Special {
    fn from(family: Family) -> Self {
        let orders = [0, 0];
        Self { family, orders }
    }
}

impl Special {
    /// The number of operands.
    pub fn arity(self) -> usize {
        use Family::*;
        match self.family {
            LogNdtr | I0e | I1e => 1,
            Lbeta | Gammainc | Gammaincc | GammaDensity => 2,
            Betainc | BetaDensity | MulAdd | LowerPower => 3,
        }
    }

    /// The value. Operands beyond the arity are ignored.
    pub fn eval(self, [a, b, c]: [f64; 3]) -> f64 {
        let [m, n] = self.orders.map(usize::from);
        special(self.family, m, n, a, b, c)
    }
}

/// [`Special::eval`], for generated code to call.
#[unsafe(export_name = symbol!("special"))]
pub extern "C" fn special(family: Family, m: usize, n: usize, a: f64, b: f64, c: f64) -> f64 {
    match family {
        Family::LogNdtr => normal::derivative(m, a),
        Family::I0e => bessel::i0e(m, a),
        Family::I1e => bessel::i1e(m, a),
        Family::Lbeta if m == 0 => gamma::lbeta(a, b),
        Family::Lbeta => -gamma::polygamma_step(m - 1, a, b),
        Family::Gammainc => incomplete::tail(&Gamma::new(a, b), Side::Lower, [m, 0]),
        Family::Gammaincc => incomplete::tail(&Gamma::new(a, b), Side::Upper, [m, 0]),
        Family::GammaDensity => incomplete::density(&Gamma::new(a, b), [m, 0]),
        Family::Betainc => incomplete::tail(&Beta::new(a, b, c), Side::Lower, [m, n]),
        Family::BetaDensity => incomplete::density(&Beta::new(a, b, c), [m, n]),
        Family::MulAdd => libm::fma(a, b, c),
        Family::LowerPower if c.is_normal() && (c / a).is_finite() => c / a,
        Family::LowerPower => system::pow(a, b - 1.0),
    }
}

/// Taylor coefficients, lowest first.
pub type Series = SmallVec<[f64; 16]>;

pub fn factorial(n: usize) -> f64 {
    (1..=n).map(|k| k as f64).product()
}
