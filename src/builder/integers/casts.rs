//! Rust's `as`.

use super::{Bounded, IntType, Integers};
use crate::builder::{BinaryOp, Term};
use crate::error::Result;
use crate::ir::{Binary, Scalar};

impl Integers {
    pub fn cast(&self, x: &Term, from: IntType, to: IntType) -> Result<Term> {
        self.wrap(to, self.open(from, x)?)
    }

    /// To `f64` or `f32`.
    pub fn cast_to_float(&self, x: &Term, from: IntType, to: Scalar) -> Result<Term> {
        let (b, x) = (&self.b, self.open(from, x)?);
        if from.is_signed || x.is_natural() {
            return b.narrow(to, x.var);
        }
        // Half of a large `u64` rounds as the whole does, if it keeps the lost bit.
        let [zero, one] = [0, 1].map(|n| self.exactly(n).var);
        let (half, odd) = (
            self.shift_in_zeros(x.var, one)?,
            self.operate(BinaryOp::And, x.var, one)?,
        );
        let half = b.narrow(to, self.operate(BinaryOp::Or, half, odd)?)?;
        let is_large = Term::scalar(Scalar::Bool, b.operate(Binary::Lt, x.var, zero));
        b.branch(
            &is_large,
            || b.binary(BinaryOp::Add, &half, &half),
            || b.narrow(to, x.var),
        )
    }

    /// From a float, which saturates, or from a `bool`.
    pub fn cast_from(&self, x: &Term, to: IntType) -> Result<Term> {
        let b = &self.b;
        let whole = b.cast(x, Scalar::I64)?.var();
        let (min, max) = match x.ty.as_scalar() {
            Some(Scalar::Bool) => {
                return self.close(
                    to,
                    Bounded {
                        var: whole,
                        min: 0,
                        max: 1,
                    },
                );
            }
            _ => to.range(),
        };
        let var = match to {
            IntType::I64 => whole,
            IntType { bits: 64, .. } => {
                // From 2⁶³ on, the top bit is set and the excess gives the others.
                let (x, half) = (b.cast(x, Scalar::F64)?.var(), b.literal(2f64.powi(63)));
                let excess = b
                    .narrow(Scalar::I64, b.operate(Binary::Sub, x, half))?
                    .var();
                let large = b.operate(Binary::Add, excess, b.literal(i64::MIN));
                let small = b.operate(Binary::Max, whole, b.literal(0i64));
                b.select(b.operate(Binary::Le, half, x), large, small)
            }
            _ => {
                let raised = b.operate(Binary::Max, whole, self.exactly(min).var);
                b.operate(Binary::Min, raised, self.exactly(max).var)
            }
        };
        self.close(to, Bounded { var, min, max })
    }
}
