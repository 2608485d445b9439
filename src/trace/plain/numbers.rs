//! The operators and methods of numbers and `bool`s.

use super::Tracer;
use super::calls::Method;
use super::types::{Data, Type};
use super::values::{Range, Val};
use crate::builder::integers::IntType;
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
    pub(super) fn float(&self, ty: &Type, value: f64) -> Flow<Data> {
        self.cast(&Type::Float(Scalar::F64).of(self.b.constant(value)), ty)
    }

    pub(super) fn binary(&self, op: BinaryOp, a: &Data, b: &Data) -> Flow<Data> {
        Ok(a.ty.of(match a.ty {
            _ if !(a.ty.is_scalar() && b.ty.is_scalar()) => {
                return Err(self.no_method("an operator"));
            }
            Type::Int(int) => self.integers.binary(op, int, &a.term, &b.term)?,
            _ => self.b.binary(op, &a.term, &b.term)?,
        }))
    }

    pub(super) fn compare(&self, op: Comparison, a: &Data, b: &Data) -> Flow<Term> {
        let parts_are_equal = || {
            let mut all = self.b.constant(true);
            for (a, b) in a.parts().iter().zip(&b.parts()) {
                all = self
                    .b
                    .binary(BinaryOp::And, &all, &self.compare(Comparison::Eq, a, b)?)?;
            }
            Flow::Ok(all)
        };
        match (&a.ty, op) {
            (Type::Int(int), _) => Ok(self.integers.compare(op, *int, &a.term, &b.term)?),
            (Type::Float(_) | Type::Bool, _) => Ok(self.b.compare(op, &a.term, &b.term)?),
            (_, Comparison::Ne) => Ok(self
                .b
                .unary(UnaryOp::Not, &self.compare(Comparison::Eq, a, b)?)?),
            (Type::Tuple([], _), Comparison::Eq) => parts_are_equal(),
            (Type::Option(_), Comparison::Eq) => {
                let (a, b) = (a.term.tag(), b.term.tag());
                let is_none = || Ok(self.b.unary(UnaryOp::Not, &b)?);
                self.statements
                    .branch(&a, || self.both(&b, parts_are_equal), is_none)
            }
            _ => Err(self.no_method("a comparison")),
        }
    }

    pub(super) fn range_contains(&self, range: &Range, x: &Data) -> Flow<Data> {
        let upper = if range.is_inclusive {
            Comparison::Le
        } else {
            Comparison::Lt
        };
        let mut holds = self.truth(true);
        for (op, end) in [(Comparison::Ge, &range.from), (upper, &range.to)] {
            if let Some(end) = end {
                holds = self.binary(
                    BinaryOp::And,
                    &holds,
                    &Type::Bool.of(self.compare(op, x, end)?),
                )?;
            }
        }
        Ok(holds)
    }

    pub(super) fn cast(&self, x: &Data, to: &Type) -> Flow<Data> {
        let (integers, term) = (&self.integers, &x.term);
        Ok(to.of(match (&x.ty, to) {
            (from, to) if from == to => term.clone(),
            (&Type::Int(from), &Type::Int(to)) => integers.cast(term, from, to)?,
            (&Type::Int(from), &Type::Float(to)) => integers.cast_to_float(term, from, to)?,
            (Type::Float(_) | Type::Bool, &Type::Int(to)) => integers.cast_from(term, to)?,
            (Type::Float(_) | Type::Bool, &Type::Float(to)) => self.b.cast(term, to)?,
            _ => return Err(self.no_method("a conversion")),
        }))
    }

    /// `if a OP b { then } else { otherwise }`, of values that are both computed.
    fn pick(
        &self,
        (a, op, b): (&Data, Comparison, &Data),
        then: &Data,
        otherwise: &Data,
    ) -> Flow<Data> {
        let (holds, [x, y]) = (
            self.compare(op, a, b)?,
            [then, otherwise].map(|x| x.term.clone()),
        );
        Ok(then.ty.of(self.b.branch(&holds, || Ok(x), || Ok(y))?))
    }

    /// Rust's `max` or `min`, which passes over a NaN.
    pub(super) fn extreme(&self, op: BinaryOp, a: &Data, b: &Data) -> Flow<Data> {
        if !matches!(a.ty, Type::Float(_)) {
            return self.binary(op, a, b);
        }
        let unless_nan = |x: &Data, other| self.pick((x, Comparison::Ne, x), other, x);
        self.binary(op, &unless_nan(a, b)?, &unless_nan(b, a)?)
    }

    pub(super) fn scalar_method(&self, x: &Data, method: &Method) -> Flow<Val> {
        use Comparison::{Gt, Le, Lt};
        let name = method.name;
        if let (Type::Bool, "then", [f]) = (&x.ty, name, method.arguments) {
            return self.some_if(method.site, &x.term, || self.call(f, Vec::new()));
        }
        let arguments = method.arguments.iter().map(|argument| self.load(argument));
        let arguments = arguments.collect::<Flow<Vec<_>>>()?;
        Ok(Val::Data(match (&x.ty, name, &arguments[..]) {
            (Type::Tuple(..), ..) => return Err(self.no_method(name)),
            (_, "as" | "into", []) => self.cast(x, method.result())?,
            (_, "max", [y]) => self.extreme(BinaryOp::Max, x, y)?,
            (_, "min", [y]) => self.extreme(BinaryOp::Min, x, y)?,
            (_, "clamp", [low, high]) => {
                let text = "`clamp` needs `min <= max`, and neither may be NaN";
                self.b.require(&self.compare(Le, low, high)?, text)?;
                self.pick((x, Lt, low), low, &self.pick((x, Gt, high), high, x)?)?
            }
            (Type::Bool, "!", []) => x.ty.of(self.b.unary(UnaryOp::Not, &x.term)?),
            (Type::Bool, "then_some", [y]) => {
                return self.some_if(method.site, &x.term, || Ok(y.clone().into()));
            }
            (Type::Float(_), ..) => self.float_method(x, name, &arguments)?,
            (&Type::Int(int), "checked_sub", [y]) if !int.is_signed => {
                let difference = || Ok(self.int_method(x, int, "wrapping_sub", &arguments)?.into());
                return self.some_if(method.site, &self.compare(Le, y, x)?, difference);
            }
            (&Type::Int(int), ..) => self.int_method(x, int, name, &arguments)?,
            _ => return Err(self.no_method(name)),
        }))
    }

    fn float_method(&self, x: &Data, name: &str, arguments: &[Data]) -> Flow<Data> {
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

    fn int_method(&self, x: &Data, int: IntType, name: &str, arguments: &[Data]) -> Flow<Data> {
        use {BinaryOp::*, Comparison::*};
        let number = |n| x.ty.of(self.integers.constant(int, n));
        let less = |a: &Data, b: &Data| {
            Flow::Ok(x.ty.of(self.integers.wrapping_sub(int, &a.term, &b.term)?))
        };
        let unsigned = Type::Int(IntType::new(int.bits, false));
        let (zero, one) = (&number(0), &number(1));
        match (name, arguments) {
            ("-" | "wrapping_neg", []) => less(zero, x),
            ("!", []) => self.binary(Xor, x, &number(-1)),
            ("abs", []) => self.pick((x, Lt, zero), &less(zero, x)?, x),
            ("unsigned_abs", []) => self.cast(&self.int_method(x, int, "abs", &[])?, &unsigned),
            ("signum", []) => self.binary(Min, &self.binary(Max, x, &number(-1))?, one),
            ("wrapping_add", [y]) => self.binary(Add, x, y),
            ("wrapping_sub", [y]) => less(x, y),
            ("wrapping_mul", [y]) => self.binary(Mul, x, y),
            ("saturating_sub", [y]) if !int.is_signed => less(&self.binary(Max, x, y)?, y),
            ("saturating_sub", [y]) => {
                let (most, wrapped) = (number((1 << (int.bits - 1)) - 1), less(x, y)?);
                let if_falls =
                    self.pick((&wrapped, Gt, x), &self.binary(Add, &most, one)?, &wrapped)?;
                self.pick(
                    (y, Lt, zero),
                    &self.pick((&wrapped, Lt, x), &most, &wrapped)?,
                    &if_falls,
                )
            }
            ("abs_diff", [y]) => self.cast(
                &less(&self.binary(Max, x, y)?, &self.binary(Min, x, y)?)?,
                &unsigned,
            ),
            ("rem_euclid", [y]) => {
                let rest = self.binary(Rem, x, y)?;
                let raised = self.binary(Add, &rest, &self.int_method(y, int, "abs", &[])?)?;
                self.pick((&rest, Lt, zero), &raised, &rest)
            }
            ("div_euclid", [y]) => {
                let (quotient, sign) = (
                    self.binary(Div, x, y)?,
                    self.pick((y, Lt, zero), &number(-1), one)?,
                );
                self.pick(
                    (&self.binary(Rem, x, y)?, Lt, zero),
                    &less(&quotient, &sign)?,
                    &quotient,
                )
            }
            ("div_ceil", [y]) => self.binary(
                Add,
                &self.binary(Div, x, y)?,
                &self.binary(Min, &self.binary(Rem, x, y)?, one)?,
            ),
            ("is_multiple_of", [y]) => {
                let rest = self.binary(Rem, x, &self.binary(Max, y, one)?)?;
                Ok(Type::Bool.of(self.compare(Eq, &self.pick((y, Eq, zero), x, &rest)?, zero)?))
            }
            ("pow", [exponent]) => self.power(x, one, exponent),
            _ => Err(self.no_method(name)),
        }
    }

    /// By squaring: a step for each bit that the exponent may have.
    fn power(&self, base: &Data, one: &Data, exponent: &Data) -> Flow<Data> {
        let bits = self
            .b
            .known_int(&exponent.term)
            .map_or(32, |n| 64 - n.leading_zeros());
        let (mut power, mut square) = (one.clone(), base.clone());
        for bit in 0..bits {
            let mask = exponent.ty.of(self.size(1 << bit));
            let is_set = (
                &self.binary(BinaryOp::And, exponent, &mask)?,
                Comparison::Eq,
                &mask,
            );
            power = self.pick(
                is_set,
                &self.binary(BinaryOp::Mul, &power, &square)?,
                &power,
            )?;
            square = self.binary(BinaryOp::Mul, &square, &square)?;
        }
        Ok(power)
    }
}
