//! The scalar functions, which also work on each element of an array.

use super::operators::{binary, unary};
use super::session::record;
use super::{Array, Element, Float, Node, Number, Operand, Scalar};
use crate::builder::BinaryOp;
use crate::builder::UnaryOp::{self, Call};
use crate::ir::Function;

/// Gives scalars and arrays of a class of element the same methods.
macro_rules! methods {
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

macro_rules! of_one {
    ($class:ident: $($(#[$doc:meta])* $name:ident => $op:expr;)*) => {
        methods!($class {$(
            $(#[$doc])*
            #[track_caller]
            pub fn $name(self) -> Self {
                Self::wrap(unary($op, self.0))
            }
        )*});
    };
}

macro_rules! of_two {
    ($class:ident: $($(#[$doc:meta])* $name:ident($other:ident: $with:ty) => $op:ident;)*) => {
        methods!($class {$(
            $(#[$doc])*
            #[track_caller]
            pub fn $name(self, $other: impl Operand<$with>) -> Self {
                Self::wrap(binary(BinaryOp::$op, self.0, $other.operand()))
            }
        )*});
    };
}

of_one! { Number:
    /// The absolute value. Its derivative at 0 is 0.
    abs => UnaryOp::Abs;
    /// -1, 0 or 1. Unlike `f64::signum`, it is 0 at 0.
    #[doc(alias = "signum")]
    sign => UnaryOp::Sign;
}

of_one! { Float:
    /// `e` to this power.
    exp => Call(Function::Exp);
    /// `exp(self) - 1`, accurate near 0.
    #[doc(alias = "expm1")]
    exp_m1 => Call(Function::Expm1);
    /// The natural logarithm.
    #[doc(alias = "log")]
    ln => Call(Function::Log);
    /// `ln(1 + self)`, accurate near 0.
    #[doc(alias = "log1p")]
    ln_1p => Call(Function::Log1p);
    /// The square root.
    sqrt => UnaryOp::Sqrt;
    /// The sine, of radians.
    sin => Call(Function::Sin);
    /// The cosine, of radians.
    cos => Call(Function::Cos);
    /// The tangent, of radians.
    tan => Call(Function::Tan);
    /// The hyperbolic sine.
    sinh => Call(Function::Sinh);
    /// The hyperbolic cosine.
    cosh => Call(Function::Cosh);
    /// The hyperbolic tangent.
    tanh => Call(Function::Tanh);
    /// The inverse sine.
    asin => Call(Function::Asin);
    /// The inverse cosine.
    acos => Call(Function::Acos);
    /// The inverse tangent.
    atan => Call(Function::Atan);
    /// Rounded down. Its derivative is 0.
    floor => UnaryOp::Floor;
    /// Rounded up. Its derivative is 0.
    ceil => UnaryOp::Ceil;
    /// The larger of this and 0. Its derivative at 0 is 0.
    relu => UnaryOp::Relu;
    /// `1 / (1 + exp(-self))`.
    sigmoid => Call(Function::Sigmoid);
    /// `ln(1 + exp(self))`, without overflow.
    softplus => Call(Function::Softplus);
    /// The error function.
    erf => Call(Function::Erf);
    /// `1 - erf(self)`, accurate in the tail.
    erfc => Call(Function::Erfc);
    /// The logarithm of the standard normal distribution function.
    log_ndtr => Call(Function::LogNdtr);
    /// The logarithm of the gamma function's absolute value.
    #[doc(alias = "lgamma")]
    ln_gamma => Call(Function::Lgamma);
    /// The derivative of `ln_gamma`.
    digamma => UnaryOp::Digamma;
}

of_two! { Number:
    /// The larger, and unlike `f64::max`, NaN if either is. A tie gives each half the derivative.
    max(other: Self) => Max;
    /// The smaller, and unlike `f64::min`, NaN if either is. A tie gives each half the derivative.
    min(other: Self) => Min;
}

of_two! { Float:
    /// To a real power.
    #[doc(alias = "pow")]
    powf(power: Self) => Pow;
    /// To an integer power.
    powi(power: Scalar<i64>) => Powi;
    /// The angle of the point `(x, self)`.
    atan2(x: Self) => Atan2;
    /// `self * ln(y)`, and 0 where `self` is 0.
    xlogy(y: Self) => Xlogy;
}

#[track_caller]
fn cast<U: Number>(x: Node) -> Node {
    record(|s| s.builder.cast(&s.term(x)?, U::SCALAR))
}

impl<T: Element> Scalar<T> {
    /// Rust's `as`. A cast to an integer has derivative 0.
    #[track_caller]
    pub fn cast<U: Number>(self) -> Scalar<U> {
        Scalar::wrap(cast::<U>(self.0))
    }
}

impl<T: Element, const R: usize> Array<Scalar<T>, R> {
    /// Rust's `as`, of each element.
    #[track_caller]
    pub fn cast<U: Number>(self) -> Array<Scalar<U>, R> {
        Array::wrap(cast::<U>(self.0))
    }
}

impl<T: Float> Scalar<T> {
    /// Whether this is NaN.
    #[track_caller]
    pub fn is_nan(self) -> Scalar<bool> {
        Scalar::wrap(unary(UnaryOp::IsNan, self.0))
    }
}

impl<T: Float, const R: usize> Array<Scalar<T>, R> {
    /// Whether each element is NaN.
    #[track_caller]
    pub fn is_nan(self) -> Array<Scalar<bool>, R> {
        Array::wrap(unary(UnaryOp::IsNan, self.0))
    }
}
