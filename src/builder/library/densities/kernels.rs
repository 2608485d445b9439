//! The parts that several densities share, in forms that keep their digits.
//!
//! Near its mode, a density with large parameters is a small difference of large terms. There it is
//! written about its saddle point, where those terms cancel on paper.

use std::f64::consts::TAU;
use std::sync::{Arc, LazyLock};

use crate::builder::library::formula::{Num, Operand};
use crate::ir::{Array, Elements, Family, Function, Prim, Scalar, Table};

/// `log(2π) / 2`.
pub const LOG_ROOT_TAU: f64 = 0.918_938_533_204_672_8;
/// Below this, a plain formula is within about 1e-12.
pub const LARGE: i64 = 1024;
/// Below this, a few terms of a power series are right to the last digit.
pub const SMALL: f64 = 1e-3;

/// The coefficients of Stirling's series: `B(2k) / (2k (2k - 1))`.
const STIRLING: [f64; 8] = [
    1.0 / 12.0,
    -1.0 / 360.0,
    1.0 / 1260.0,
    -1.0 / 1680.0,
    1.0 / 1188.0,
    -691.0 / 360_360.0,
    1.0 / 156.0,
    -3617.0 / 122_400.0,
];

static LOG_FACTORIALS: LazyLock<Arc<Array>> = LazyLock::new(|| {
    let each = (1..=LARGE).map(|k| Function::Lgamma.eval(k as f64));
    Arc::new(Array {
        shape: vec![LARGE as usize],
        elements: Elements::F64(each.collect()),
    })
});

impl Num<'_> {
    /// This where the condition holds, and otherwise the logarithm of 0.
    pub fn given(self, holds: Self) -> Self {
        holds.select(self, f64::NEG_INFINITY)
    }

    /// `self * log`, and 0 where `self` is 0 and `log` is `-INFINITY`.
    pub fn times_log(self, log: Self) -> Self {
        self * (self.eq(0.0) & log.eq(f64::NEG_INFINITY)).select(0.0, log)
    }

    pub fn lbeta(self, other: impl Operand) -> Self {
        let operands = [self.var, other.var(self.b)];
        self.b
            .num(self.b.emit(|e| e.special(Family::Lbeta, &operands)))
    }

    /// The same in fewer steps, for a count, which has no derivative.
    pub fn count_times_log(self, log: Self) -> Self {
        self * self.eq(0.0).select(0.0, log)
    }

    pub fn is_large(self) -> Self {
        self.ge(LARGE as f64)
    }

    /// `log(k!)` for an integer below [`LARGE`], and some finite number for any other.
    pub fn log_small_factorial(self) -> Self {
        let table = Prim::Table(Table(Scalar::F64, LOG_FACTORIALS.clone()));
        let table = self.b.num(self.b.emit(|e| e.prim(table, &[])));
        table.at(&[self.max(0_i64).min(LARGE - 1)])
    }

    /// `lgamma` of a positive number below 1e30, within about 1e-14. It calls nothing but `log`,
    /// so that it is vectorised, and its derivatives too.
    pub fn lgamma_inline(self) -> Self {
        let rising = (1..8).fold(self, |product, k| product * (self + f64::from(k)));
        let x = self + 8.0;
        (x - 0.5) * x.log() - x + LOG_ROOT_TAU + x.stirling(8) - rising.log()
    }

    /// So many terms of `lgamma(x) - (x - 1/2) log(x) + x - log(2π) / 2`.
    fn stirling(self, terms: usize) -> Self {
        let inverse = 1.0 / self;
        let (last, rest) = STIRLING[..terms].split_last().expect("there is a term");
        let horner = |sum: Self, &coefficient: &f64| sum * (inverse * inverse) + coefficient;
        rest.iter().rev().fold(self.b.num(*last), horner) * inverse
    }

    /// `log(1 + self) - self`, for a number below [`SMALL`].
    pub fn log1p_remainder(self) -> Self {
        let horner = |sum: Self, k: i32| 1.0 / f64::from(k) - self * sum;
        -(self * self) * (2..8).rev().fold(self.b.num(1.0 / 8.0), horner)
    }

    /// `log(1 + self²)`, where the square may overflow.
    pub fn log1p_square(self) -> Self {
        let is_far = self.abs().gt(1e9);
        is_far.select(self.abs() - 1.0, self * self).log1p() * is_far.select(2.0, 1.0)
    }

    /// `log(sigmoid(self))` and `log(sigmoid(-self))`, for one call.
    pub fn log_odds_split(self) -> [Self; 2] {
        let is_negative = self.lt(0.0);
        let tail = is_negative.select(self, -self).softplus();
        [(self, self.b.num(0.0)), (self.b.num(0.0), -self)]
            .map(|(left, right)| is_negative.select(left, right) - tail)
    }
}

/// `x log(x / m) + m - x`, given `log(m / x)` too. The form that keeps its digits for an `m` near
/// `x` would lose those of the slope by `x` for a far larger one.
fn deviance<'b>(x: Num<'b>, m: Num<'b>, log_ratio: Num<'b>) -> Num<'b> {
    let near = || x * (log_ratio.expm1() - log_ratio);
    log_ratio.lt(1.0).branch(near, || m - x - x * log_ratio)
}

/// `a log(m) - m - lgamma(a)`, for a large `a`.
pub fn gamma_saddle<'b>(a: Num<'b>, log_m: Num<'b>) -> Num<'b> {
    0.5 * a.log() - LOG_ROOT_TAU - a.stirling(2) - deviance(a, log_m.exp(), log_m - a.log())
}

/// `a log(p) + b log(q) - lbeta(a, b)`, where `p + q` is 1 and `a` and `b` are large.
pub fn beta_saddle<'b>([a, b]: [Num<'b>; 2], [log_p, log_q]: [Num<'b>; 2]) -> Num<'b> {
    let constant =
        0.5 * (a / (a + b) * b / TAU).log() + (a + b).stirling(2) - (a.stirling(2) + b.stirling(2));
    constant
        - deviance(a, (a + b) * log_p.exp(), log_p + (b / a).log1p())
        - deviance(b, (a + b) * log_q.exp(), log_q + (a / b).log1p())
}
