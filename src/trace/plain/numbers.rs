//! The operators, and the methods that all scalars have.

use super::Tracer;
use super::calls::Method;
use super::types::{Data, Type};
use super::values::{Range, Val};
use crate::builder::statements::Flow;
use crate::builder::{BinaryOp, Comparison, Term, UnaryOp};
use crate::ir::Scalar;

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
    pub(super) fn pick(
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
            (&Type::Int(int), "checked_add" | "checked_sub", [_]) => {
                let of_kind =
                    |kind| self.int_method(x, int, &name.replace("checked", kind), &arguments);
                let (wrapped, saturated) = (of_kind("wrapping")?, of_kind("saturating")?);
                let fits = self.compare(Comparison::Eq, &wrapped, &saturated)?;
                return self.some_if(method.site, &fits, || Ok(wrapped.into()));
            }
            (&Type::Int(int), ..) => self.int_method(x, int, name, &arguments)?,
            _ => return Err(self.no_method(name)),
        }))
    }
}
