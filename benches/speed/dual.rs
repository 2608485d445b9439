//! Dual numbers that nest, and gradient descent on them. All of it inlines.

use std::array::from_fn;
use std::ops::{Add, Div, Mul, Sub};

pub trait Real:
    Copy + Add<Output = Self> + Sub<Output = Self> + Mul<Output = Self> + Div<Output = Self>
{
    fn constant(x: f64) -> Self;
    fn value(self) -> f64;
    fn scale(self, by: f64) -> Self;
    fn sqrt(self) -> Self;
}

impl Real for f64 {
    #[inline(always)]
    fn constant(x: f64) -> Self {
        x
    }

    #[inline(always)]
    fn value(self) -> f64 {
        self
    }

    #[inline(always)]
    fn scale(self, by: f64) -> Self {
        self * by
    }

    #[inline(always)]
    fn sqrt(self) -> Self {
        f64::sqrt(self)
    }
}

/// A value and its derivative.
#[derive(Clone, Copy)]
pub struct Dual<T>(T, T);

impl<T: Real> Dual<T> {
    #[inline(always)]
    pub fn lift(x: T) -> Self {
        Self(x, T::constant(0.0))
    }
}

macro_rules! operators {
    ($($trait:ident $method:ident: |$a:ident, $b:ident| $result:expr;)*) => {$(
        impl<T: Real> $trait for Dual<T> {
            type Output = Self;

            #[inline(always)]
            fn $method(self, $b: Self) -> Self {
                let $a = self;
                $result
            }
        }
    )*};
}

operators! {
    Add add: |a, b| Dual(a.0 + b.0, a.1 + b.1);
    Sub sub: |a, b| Dual(a.0 - b.0, a.1 - b.1);
    Mul mul: |a, b| Dual(a.0 * b.0, a.0 * b.1 + a.1 * b.0);
    Div div: |a, b| Dual(a.0 / b.0, (a.1 - a.0 / b.0 * b.1) / b.0);
}

impl<T: Real> Real for Dual<T> {
    #[inline(always)]
    fn constant(x: f64) -> Self {
        Self::lift(T::constant(x))
    }

    #[inline(always)]
    fn value(self) -> f64 {
        self.0.value()
    }

    #[inline(always)]
    fn scale(self, by: f64) -> Self {
        Self(self.0.scale(by), self.1.scale(by))
    }

    #[inline(always)]
    fn sqrt(self) -> Self {
        let root = self.0.sqrt();
        Self(root, self.1 / root.scale(2.0))
    }
}

#[inline(always)]
pub fn gradient<T: Real, const N: usize>(f: impl Fn([Dual<T>; N]) -> Dual<T>, x: [T; N]) -> [T; N] {
    from_fn(|k| f(from_fn(|j| Dual(x[j], T::constant(f64::from(j == k))))).1)
}

#[inline(always)]
pub fn square<T: Real, const N: usize>(x: [T; N]) -> T {
    x[1..].iter().fold(x[0] * x[0], |sum, &x| sum + x * x)
}

/// The models' descent. The function is given twice: on numbers, and on their duals.
#[inline(always)]
pub fn argmin<T: Real, const N: usize>(
    f: impl Fn([T; N]) -> T,
    dual: impl Fn([Dual<T>; N]) -> Dual<T>,
    start: [T; N],
) -> [T; N] {
    let (mut x, mut value, mut slope) = (start, f(start), gradient(&dual, start));
    let (mut rate, mut streak) = (1e-5, 0);
    loop {
        let next: [T; N] = from_fn(|k| x[k] - slope[k].scale(rate));
        let step: [f64; N] = from_fn(|k| x[k].value() - next[k].value());
        if square(slope.map(T::value)).sqrt() <= 1e-5 || square(step).sqrt() <= 1e-5 {
            return x;
        }
        let next_value = f(next);
        if next_value.value() < value.value() {
            (x, value, slope, streak) = (next, next_value, gradient(&dual, next), streak + 1);
            if streak == 10 {
                (rate, streak) = (2.0 * rate, 0);
            }
        } else {
            (rate, streak) = (rate / 2.0, 0);
        }
    }
}
