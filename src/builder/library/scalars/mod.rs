//! Elementary and special functions, bit operations and random numbers. All work elementwise.

mod elementary;
mod rounding;
mod special;

use super::{Element, Kind, Operation, Rank};
use crate::builder::scalar::widen;
use crate::builder::{BinaryOp, Builder, Domain, Term, UnaryOp};
use crate::error::Result;
use crate::ir::{Emitter, Function, Scalar, Var};

/// An entry for a builder method of so many operands, or for a function of the runtime.
macro_rules! entry {
    ($method:ident($($k:literal),*)) => {
        Operation::new(
            stringify!($method),
            &[Kind::EACH; [$($k),*].len()],
            Kind::EACH,
            |b, x| b.$method($(&x[$k]),*),
        )
    };
    ($name:literal, $function:ident) => {
        Operation::new($name, &[Kind::EACH], Kind::EACH, |b, x| {
            b.unary(UnaryOp::Call(Function::$function), &x[0])
        })
    };
    ($symbol:literal, $op:ident, $second:expr, $domain:ident) => {
        Operation::new($symbol, &[Kind::EACH, $second], Kind::EACH, |b, x| {
            b.binary(BinaryOp::$op, &x[0], &x[1])
        })
        .on(Some(Domain::$domain))
    };
}

const COUNT: Kind = Kind::Of(Element::Integer, Rank::Broadcast);
const KEY: Kind = Kind::Of(Element::Is(Scalar::I64), Rank::Broadcast);
const DRAW: Kind = Kind::Of(Element::Is(Scalar::F64), Rank::Broadcast);

pub const OPERATIONS: &[Operation] = &[
    entry!("asinh", Asinh),
    entry!("acosh", Acosh),
    entry!("atanh", Atanh),
    entry!("cbrt", Cbrt),
    entry!("exp2", Exp2),
    entry!("log2", Log2),
    entry!("log10", Log10),
    entry!(round(0)),
    entry!(trunc(0)),
    entry!(recip(0)),
    entry!(hypot(0, 1)),
    entry!(rem_euclid(0, 1)).on(Some(Domain::Numbers)),
    entry!(clamp(0, 1, 2)).on(Some(Domain::Numbers)),
    entry!(logit(0)),
    entry!(log_sigmoid(0)),
    entry!(log1mexp(0)),
    entry!(logaddexp(0, 1)),
    entry!(lbeta(0, 1)),
    entry!(ndtr(0)),
    entry!(ndtri(0)),
    entry!(gammainc(0, 1)),
    entry!(gammaincc(0, 1)),
    entry!(betainc(0, 1, 2)),
    entry!(i0e(0)),
    entry!(i1e(0)),
    entry!("&", And, Kind::EACH, Bits),
    entry!("|", Or, Kind::EACH, Bits),
    entry!("^", Xor, Kind::EACH, Bits),
    entry!("<<", Shl, COUNT, Integers),
    entry!(">>", Shr, COUNT, Integers),
    Operation::new("random_uniform", &[KEY; 2], DRAW, |b, x| {
        b.random_uniform(&x[0], &x[1])
    }),
    Operation::new("random_normal", &[KEY; 2], DRAW, |b, x| {
        b.random_normal(&x[0], &x[1])
    }),
];

impl Builder {
    /// Applies a formula to operands of one scalar type, which it gets widened, and that type.
    fn each<const N: usize>(
        &self,
        domain: Domain,
        operands: [&Term; N],
        formula: impl Fn(&mut Emitter, [Var; N], Scalar) -> Var,
    ) -> Result<Term> {
        let scalar = self.scalar_of("mismatched operand", domain, operands[0])?;
        self.each_of(scalar, scalar, operands, formula)
    }

    /// As `each`, from operands of the type `own` to results of another.
    fn each_of<const N: usize>(
        &self,
        own: Scalar,
        result: Scalar,
        operands: [&Term; N],
        formula: impl Fn(&mut Emitter, [Var; N], Scalar) -> Var,
    ) -> Result<Term> {
        let differs = |term: &&Term| term.ty.element().as_scalar() != Some(own);
        if let Some(other) = operands.into_iter().find(differs) {
            return Err(self.mismatch("mismatched operands", &format!("`{own}`"), &other.ty));
        }
        self.elementwise(&operands, result, |e, x| {
            let operands = std::array::from_fn(|k| widen(e, x[k]));
            formula(e, operands, own)
        })
    }
}
