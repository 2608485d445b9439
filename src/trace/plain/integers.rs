//! The methods of integers.

use super::Tracer;
use super::types::{Data, Type};
use crate::builder::integers::IntType;
use crate::builder::statements::Flow;
use crate::builder::{BinaryOp, Comparison};

impl Tracer<'_> {
    pub(super) fn int_method(
        &self,
        x: &Data,
        int: IntType,
        name: &str,
        arguments: &[Data],
    ) -> Flow<Data> {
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
            ("saturating_add" | "saturating_sub", [y]) => {
                let most = number((1 << (int.bits - u32::from(int.is_signed))) - 1);
                let (wrapped, rises) = match name {
                    "saturating_add" => (self.binary(Add, x, y)?, Ge),
                    _ => (less(x, y)?, Le),
                };
                let if_rises = self.pick((&wrapped, Lt, x), &most, &wrapped)?;
                let if_falls =
                    self.pick((&wrapped, Gt, x), &self.binary(Add, &most, one)?, &wrapped)?;
                self.pick((y, rises, zero), &if_rises, &if_falls)
            }
            ("rotate_left" | "rotate_right", [count]) => {
                // A shift takes its count modulo the width.
                let back =
                    Type::Int(IntType::I64).of(self.offset(Sub, &self.size(0), &count.term)?);
                let (left, right) = if name == "rotate_left" {
                    (count, &back)
                } else {
                    (&back, count)
                };
                let bits = self.cast(x, &unsigned)?;
                let (high, low) = (
                    self.binary(Shl, &bits, left)?,
                    self.binary(Shr, &bits, right)?,
                );
                self.cast(&self.binary(Or, &high, &low)?, &x.ty)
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
