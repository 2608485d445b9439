//! The methods of `f64` and `f32`.

use super::Tracer;
use super::types::{Data, Type};
use crate::builder::statements::Flow;
use crate::builder::{BinaryOp, Builder, Comparison, Term, UnaryOp};
use crate::ir::{Function, Scalar};

fn unary(name: &str) -> Option<UnaryOp> {
    Some(UnaryOp::Call(match name {
        "-" => return Some(UnaryOp::Neg),
        "abs" => return Some(UnaryOp::Abs),
        "sqrt" => return Some(UnaryOp::Sqrt),
        "floor" => return Some(UnaryOp::Floor),
        "ceil" => return Some(UnaryOp::Ceil),
        "is_nan" => return Some(UnaryOp::IsNan),
        "exp" => Function::Exp,
        "exp2" => Function::Exp2,
        "exp_m1" => Function::Expm1,
        "ln" => Function::Log,
        "ln_1p" => Function::Log1p,
        "log2" => Function::Log2,
        "log10" => Function::Log10,
        "cbrt" => Function::Cbrt,
        "sin" => Function::Sin,
        "cos" => Function::Cos,
        "tan" => Function::Tan,
        "asin" => Function::Asin,
        "acos" => Function::Acos,
        "atan" => Function::Atan,
        "sinh" => Function::Sinh,
        "cosh" => Function::Cosh,
        "tanh" => Function::Tanh,
        "asinh" => Function::Asinh,
        "acosh" => Function::Acosh,
        "atanh" => Function::Atanh,
        _ => return None,
    }))
}

/// The methods of floats that the builder has under Rust's name and with Rust's meaning.
macro_rules! by_name {
    ($b:ident, $name:ident, $x:ident, $arguments:ident: $($($method:ident)* ($parameters:tt);)*) => {
        match ($name, $arguments) {
            $($((stringify!($method), by_name!(@pattern $parameters)) => {
                Some(by_name!(@call $b $method $x $parameters))
            })*)*
            _ => None,
        }
    };
    (@pattern [$($y:ident)*]) => { [$($y),*] };
    (@call $b:ident $method:ident $x:ident [$($y:ident)*]) => { $b.$method($x $(, &$y.term)*) };
}

fn built_in(b: &Builder, name: &str, x: &Term, arguments: &[Data]) -> Option<crate::Result<Term>> {
    by_name! { b, name, x, arguments:
        round round_ties_even trunc fract recip signum to_degrees to_radians ([]);
        is_finite is_infinite is_normal is_sign_negative is_sign_positive ([]);
        hypot copysign log midpoint rem_euclid div_euclid ([y]);
        mul_add ([y z]);
    }
}

impl Tracer<'_> {
    pub(super) fn float_method(&self, x: &Data, name: &str, arguments: &[Data]) -> Flow<Data> {
        let (b, of) = (&self.b, |name| self.float_method(x, name, &[]));
        let term = match (name, arguments) {
            (_, []) if let Some(op) = unary(name) => b.unary(op, &x.term)?,
            _ if let Some(term) = built_in(b, name, &x.term, arguments) => term?,
            ("powf", [y]) => b.binary(BinaryOp::Pow, &x.term, &y.term)?,
            ("powi", [n]) => b.binary(BinaryOp::Powi, &x.term, &n.term)?,
            ("atan2", [y]) => b.binary(BinaryOp::Atan2, &x.term, &y.term)?,
            ("sin_cos", []) => return Ok(self.tuple(&[], &[of("sin")?, of("cos")?])),
            ("next_up", []) => return self.next_up(x),
            ("next_down", []) => return self.float_method(&self.next_up(&of("-")?)?, "-", &[]),
            ("is_subnormal", []) => {
                let is_special =
                    self.binary(BinaryOp::Xor, &of("is_finite")?, &of("is_normal")?)?;
                let is_not_zero = self.compare(Comparison::Ne, x, &self.float(&x.ty, 0.0)?)?;
                b.binary(BinaryOp::And, &is_special.term, &is_not_zero)?
            }
            _ => return Err(self.no_method(name)),
        };
        Ok(if name.starts_with("is_") {
            Type::Bool.of(term)
        } else {
            x.ty.of(term)
        })
    }

    /// Adding a little over half of a unit in the last place rounds to the next float.
    fn next_up(&self, x: &Data) -> Flow<Data> {
        use {BinaryOp::*, Comparison::*};
        let [half, least, most] = match x.ty {
            Type::Float(Scalar::F32) => {
                [f32::EPSILON / 2.0, f32::from_bits(1), f32::MAX].map(f64::from)
            }
            _ => [f64::EPSILON / 2.0, f64::from_bits(1), f64::MAX],
        };
        let (float, fixed) = (
            |value| self.float(&x.ty, value),
            x.ty.of(self.b.stop_gradient(&x.term)?),
        );
        let size = self.float_method(&fixed, "abs", &[])?;
        // Small numbers are scaled up, so that the step does not underflow.
        let scale = self.pick(
            (&size, Lt, &float(1.0)?),
            &float(half.powi(-2))?,
            &float(1.0)?,
        )?;
        let step = self.binary(
            Mul,
            &self.binary(Mul, &size, &scale)?,
            &float(half * (1.0 + 2.0 * half))?,
        )?;
        let normal = self.binary(
            Div,
            &self.binary(Add, &self.binary(Mul, x, &scale)?, &step)?,
            &scale,
        )?;
        // Negated twice, so that the last negative number gives -0.
        let lowered = self.binary(Sub, &self.float_method(x, "-", &[])?, &float(least)?)?;
        let next = self.pick(
            (&size, Lt, &float(least / half)?),
            &self.float_method(&lowered, "-", &[])?,
            &normal,
        )?;
        self.pick((x, Eq, &float(f64::NEG_INFINITY)?), &float(-most)?, &next)
    }
}
