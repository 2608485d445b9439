//! What the kernels ask of a vector of `f64`s.
//!
//! Everything here and in the kernels is inlined, and avoids closures, so that it is compiled with
//! the instructions of the entry point that calls it.

use std::ops::{Add, BitAnd, BitXor, Div, Mul, Sub};

/// Adding this rounds a small number to an integer, which then fills the sum's low bits.
pub const ROUNDER: f64 = (3u64 << 51) as f64;
const TWO_TO_52: f64 = (1u64 << 52) as f64;

/// The operators work lane by lane: arithmetic on the numbers, logic on their bits.
pub trait Lanes:
    Copy
    + Add<Output = Self>
    + Sub<Output = Self>
    + Mul<Output = Self>
    + Div<Output = Self>
    + BitAnd<Output = Self>
    + BitXor<Output = Self>
{
    /// A truth value for each lane.
    type Mask: Copy;
    /// Whether [`Self::mul_add`] and [`Self::minus_product`] round once.
    const FUSED: bool;
    /// Whether [`Self::look_up`] is one instruction.
    const TABLES: bool = false;

    fn splat(x: f64) -> Self;
    fn as_slice(&self) -> &[f64];
    fn as_mut_slice(&mut self) -> &mut [f64];
    /// The larger of the two, which keeps a NaN in `self`.
    fn at_least(self, bound: f64) -> Self;
    /// The smaller of the two, which keeps a NaN in `self`.
    fn at_most(self, bound: f64) -> Self;
    fn less(self, other: Self) -> Self::Mask;
    fn equals(self, other: Self) -> Self::Mask;
    fn any(mask: Self::Mask) -> bool;
    fn select(mask: Self::Mask, then: Self, otherwise: Self) -> Self;
    fn shift_left(self, bits: i32) -> Self;
    fn shift_right(self, bits: i32) -> Self;

    /// `self * b + c`.
    #[inline(always)]
    fn mul_add(self, b: Self, c: Self) -> Self {
        self * b + c
    }

    /// `self - a * b`.
    #[inline(always)]
    fn minus_product(self, a: Self, b: Self) -> Self {
        self - a * b
    }

    #[inline(always)]
    fn abs(self) -> Self {
        self & Self::splat(f64::from_bits(u64::MAX >> 1))
    }

    /// `1 / self` to at least 27 bits, for numbers of moderate size.
    #[inline(always)]
    fn rough_inverse(self) -> Self {
        Self::splat(1.0) / self
    }

    /// The entries that the lanes' lowest four bits choose.
    #[inline(always)]
    fn look_up(mut self, table: &[f64; 16]) -> Self {
        for lane in self.as_mut_slice() {
            *lane = table[lane.to_bits() as usize % 16];
        }
        self
    }

    /// `2^self`, for an integer in the range of normal exponents.
    #[inline(always)]
    fn power_of_two(self) -> Self {
        (self + Self::splat(ROUNDER + 1023.0)).shift_left(52)
    }

    /// `self * 2^floor(k)`, rounded once. Without `TABLES`, `k` must be an integer below 2000.
    #[inline(always)]
    fn scale(self, k: Self) -> Self {
        let half = k.mul_add(Self::splat(0.5), Self::splat(ROUNDER)) - Self::splat(ROUNDER);
        self * half.power_of_two() * (k - half).power_of_two()
    }

    /// `(k, m)` with `self = 2^k * m` and `0.75 <= m < 1.5`. Where the logarithm is infinite, `k`
    /// is that infinity and `m` is finite; where it is NaN, one of the two is.
    #[inline(always)]
    fn split(self) -> (Self, Self) {
        let (zero, infinity) = (Self::splat(0.0), Self::splat(f64::INFINITY));
        let tiny = self.less(Self::splat(f64::MIN_POSITIVE));
        let normal = self * Self::select(tiny, Self::splat(TWO_TO_52), Self::splat(1.0));
        let bias = Self::select(tiny, Self::splat(1075.0), Self::splat(1023.0));
        let field = (normal.shift_right(52) ^ Self::splat(TWO_TO_52)) - Self::splat(TWO_TO_52);
        let m = (normal & Self::splat(f64::from_bits((1 << 52) - 1))) ^ Self::splat(1.0);
        let low = m.less(Self::splat(1.5));
        let k = field - Self::select(low, bias, bias - Self::splat(1.0));
        let k = Self::select(self.less(infinity), k, self);
        let k = Self::select(self.less(zero), Self::splat(f64::NAN), k);
        let k = Self::select(self.equals(zero), Self::splat(f64::NEG_INFINITY), k);
        (k, Self::select(low, m, m * Self::splat(0.5)))
    }

    /// The polynomial with these coefficients, lowest first. The even and the odd powers make two
    /// chains, which halves the latency.
    #[inline(always)]
    fn polynomial<const N: usize>(self, coefficients: &[f64; N]) -> Self {
        let square = self * self;
        let mut ahead = Self::splat(coefficients[N - 1]);
        let mut behind = Self::splat(coefficients[N - 2]);
        for k in (0..N - 2).rev() {
            (ahead, behind) = (behind, ahead.mul_add(square, Self::splat(coefficients[k])));
        }
        ahead.mul_add(self, behind)
    }
}

/// A number held as a sum, in which `low` is about as small as `high`'s rounding error.
#[derive(Clone, Copy)]
pub struct Pair<V> {
    pub high: V,
    pub low: V,
}

impl<V: Lanes> Pair<V> {
    /// The exact sum, if `large` is no smaller in magnitude than `small`.
    #[inline(always)]
    pub fn sum(large: V, small: V) -> Self {
        let high = large + small;
        let low = (large - high) + small;
        Self { high, low }
    }

    /// `large + self`, on the same terms as [`Self::sum`].
    #[inline(always)]
    pub fn added_to(self, large: V) -> Self {
        let Self { high, low } = Self::sum(large, self.high);
        let low = low + self.low;
        Self { high, low }
    }

    /// The quotient, within little over half an ULP if fused and one ULP if not.
    #[inline(always)]
    pub fn over(self, divisor: Self) -> V {
        let inverse = divisor.high.rough_inverse();
        let (guess, rest) = if V::FUSED {
            let guess = self.high * inverse;
            let rest = self.high.minus_product(guess, divisor.high);
            (guess, rest + self.low)
        } else {
            (self.high / divisor.high, self.low)
        };
        let rest = rest.minus_product(guess, divisor.low);
        rest.mul_add(inverse, guess)
    }
}
