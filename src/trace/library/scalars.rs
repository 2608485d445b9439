//! The rest of `f64`'s methods, the special functions and the random numbers.

use crate::builder::{Builder, Term, UnaryOp};
use crate::error::Result;
use crate::ir::Function;
use crate::trace::operators::unary;
use crate::trace::session::record;
use crate::trace::{Array, Float, Node, Number, Operand, Scalar};

#[track_caller]
fn apply<const N: usize>(
    operands: [Node; N],
    build: impl FnOnce(&Builder, &[Term]) -> Result<Term>,
) -> Node {
    record(|s| {
        let terms: Result<Vec<Term>> = operands.into_iter().map(|x| s.term(x)).collect();
        build(&s.builder, &terms?)
    })
}

/// Gives scalars and arrays of a class of element the builder's methods of the same names.
macro_rules! methods {
    ($class:ident: $($(#[$doc:meta])* $name:ident($($other:ident $k:literal),*);)*) => {
        methods!($class {$(
            $(#[$doc])*
            #[track_caller]
            pub fn $name(self $(, $other: impl Operand<Self>)*) -> Self {
                let operands = [self.0 $(, $other.operand())*];
                Self::wrap(apply(operands, |builder, x| builder.$name(&x[0] $(, &x[$k])*)))
            }
        )*});
    };
    ($class:ident { $($method:tt)* }) => {
        impl<T: $class> Scalar<T> {
            $($method)*
        }

        /// Element by element.
        impl<T: $class, const R: usize> Array<Scalar<T>, R> {
            $($method)*
        }
    };
}

macro_rules! calls {
    ($($(#[$doc:meta])* $name:ident => $function:ident;)*) => {
        methods!(Float {$(
            $(#[$doc])*
            #[track_caller]
            pub fn $name(self) -> Self {
                Self::wrap(unary(UnaryOp::Call(Function::$function), self.0))
            }
        )*});
    };
}

calls! {
    /// The inverse hyperbolic sine.
    asinh => Asinh;
    /// The inverse hyperbolic cosine.
    acosh => Acosh;
    /// The inverse hyperbolic tangent.
    atanh => Atanh;
    /// The cube root, of negative numbers too.
    cbrt => Cbrt;
    /// 2 to this power.
    exp2 => Exp2;
    /// The logarithm to base 2.
    log2 => Log2;
    /// The logarithm to base 10.
    log10 => Log10;
}

methods! { Number:
    /// The nearest number from `low` to `high`. On a bound, `self` keeps the whole derivative.
    ///
    /// Where Rust would panic, because `low <= high` does not hold, a float is NaN and an integer
    /// is `high`.
    #[doc(alias = "clip")]
    clamp(low 1, high 2);
    /// The remainder that is not negative.
    rem_euclid(divisor 1);
    /// The whole quotient that goes with `rem_euclid`. Its derivative is 0.
    div_euclid(divisor 1);
}

methods! { Float:
    /// The nearest whole number, with halves away from zero. Its derivative is 0.
    round();
    /// The nearest whole number, with halves to the even one. Its derivative is 0.
    round_ties_even();
    /// Rounded towards zero. Its derivative is 0.
    trunc();
    /// `self - self.trunc()`.
    fract();
    /// `1 / self`.
    recip();
    /// 1 or -1 by the sign, a zero's too, and NaN of NaN. Its derivative is 0.
    signum();
    /// This magnitude with the other number's sign.
    copysign(sign 1);
    /// `self * factor + addend`, rounded once.
    mul_add(factor 1, addend 2);
    /// The mean of the two, without overflow.
    midpoint(other 1);
    /// The length of `(self, other)`, without overflow or underflow. Its derivative at 0 is 0.
    hypot(other 1);
    /// Radians as degrees.
    to_degrees();
    /// Degrees as radians.
    to_radians();
    /// The logarithm to this base. The natural one is `ln`.
    log(base 1);
    /// `ln(self / (1 - self))`, the inverse of `sigmoid`.
    logit();
    /// `ln(sigmoid(self))`, accurate in both tails.
    log_sigmoid();
    /// `ln(1 - exp(self))`, accurate for every negative number.
    log1mexp();
    /// `ln(exp(self) + exp(other))`, without overflow.
    logaddexp(other 1);
    /// The logarithm of the beta function's absolute value.
    #[doc(alias = "ln_beta", alias = "betaln")]
    lbeta(b 1);
    /// The standard normal distribution function.
    ndtr();
    /// The inverse of `ndtr`.
    #[doc(alias = "probit")]
    ndtri();
    /// The regularised lower incomplete gamma function of the shape `self`, up to `x`.
    gammainc(x 1);
    /// `1 - self.gammainc(x)`, accurate in the tail.
    gammaincc(x 1);
    /// The regularised incomplete beta function of the shapes `self` and `b`, up to `x`.
    betainc(b 1, x 2);
    /// The modified Bessel function of order 0, times `exp(-|self|)`. Its derivative at 0 is 0.
    i0e();
    /// The modified Bessel function of order 1, times `exp(-|self|)`.
    i1e();
}

methods!(Float {
    /// The sine and the cosine, which native code takes in one call.
    #[track_caller]
    pub fn sin_cos(self) -> (Self, Self) {
        (self.sin(), self.cos())
    }
});

macro_rules! tests {
    ($($(#[$doc:meta])* $name:ident;)*) => {
        impl<T: Float> Scalar<T> {$(
            $(#[$doc])*
            #[track_caller]
            pub fn $name(self) -> Scalar<bool> {
                Scalar::wrap(apply([self.0], |builder, x| builder.$name(&x[0])))
            }
        )*}

        /// Element by element.
        impl<T: Float, const R: usize> Array<Scalar<T>, R> {$(
            $(#[$doc])*
            #[track_caller]
            pub fn $name(self) -> Array<Scalar<bool>, R> {
                Array::wrap(apply([self.0], |builder, x| builder.$name(&x[0])))
            }
        )*}
    };
}

tests! {
    /// Whether this is neither infinite nor NaN.
    is_finite;
    /// Whether this is an infinity.
    is_infinite;
    /// Whether this is finite, and neither zero nor subnormal.
    is_normal;
    /// Whether this is negative or `-0.0`. No NaN is.
    is_sign_negative;
    /// The opposite of `is_sign_negative`.
    is_sign_positive;
}

/// Draw number `index` of the stream `seed`, uniform between 0 and 1 and never either.
///
/// It is a pure function, the same on every back end and thread count, and has no derivative. The
/// generator is Philox2x64-10.
///
/// ```
/// use cotangent::prelude::*;
/// use cotangent::random_uniform;
///
/// let mean = |seed: Scalar<i64>| build(10_000, |i| random_uniform(seed, i)).sum() / 10_000.0;
/// let mean = trace(mean)?.compile()?;
/// assert!((mean.call(7)? - 0.5).abs() < 0.01);
/// # Ok::<(), cotangent::Error>(())
/// ```
#[track_caller]
pub fn random_uniform(seed: impl Operand<Scalar<i64>>, index: impl Operand<Scalar<i64>>) -> Scalar {
    let operands = [seed.operand(), index.operand()];
    Scalar::wrap(apply(operands, |b, x| b.random_uniform(&x[0], &x[1])))
}

/// As [`random_uniform`], from the standard normal distribution. The two are independent, even at
/// one seed and index.
#[track_caller]
pub fn random_normal(seed: impl Operand<Scalar<i64>>, index: impl Operand<Scalar<i64>>) -> Scalar {
    let operands = [seed.operand(), index.operand()];
    Scalar::wrap(apply(operands, |b, x| b.random_normal(&x[0], &x[1])))
}
