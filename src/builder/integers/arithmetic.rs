//! The operators.

use super::{Bounded, IntType, Integers, MAX, MIN};
use crate::builder::{BinaryOp, Term};
use crate::error::Result;
use crate::ir::{Binary, Failure, Scalar, Var};

fn any(var: Var) -> Bounded {
    let (min, max) = (MIN, MAX);
    Bounded { var, min, max }
}

impl Integers {
    /// For a shift, `b` may be of any integer type.
    pub fn binary(&self, op: BinaryOp, ty: IntType, a: &Term, b: &Term) -> Result<Term> {
        let x = self.open(ty, a)?;
        if matches!(op, BinaryOp::Shl | BinaryOp::Shr) {
            return self.shift(op, ty, x, b);
        }
        let y = self.open(ty, b)?;
        let result = match op {
            BinaryOp::Add => self.add(x, y),
            BinaryOp::Sub if ty.is_signed => self.subtract(x, y),
            BinaryOp::Sub => self.subtract_unsigned(ty, x, y),
            BinaryOp::Mul => self.multiply(x, y),
            BinaryOp::Div | BinaryOp::Rem => self.divide(op, ty, x, y)?,
            BinaryOp::Max | BinaryOp::Min => self.extreme(op, ty, x, y)?,
            _ => {
                let bits = any(self.operate(op, x.var, y.var)?);
                let masks = [x, y].into_iter().filter(|mask| mask.is_natural());
                let (min, max) = match masks.map(|mask| mask.max).min() {
                    Some(max) if op == BinaryOp::And => (0, max),
                    _ => ty.range(),
                };
                Bounded { min, max, ..bits }
            }
        };
        self.wrap(ty, result)
    }

    pub fn wrapping_sub(&self, ty: IntType, a: &Term, b: &Term) -> Result<Term> {
        self.wrap(ty, self.subtract(self.open(ty, a)?, self.open(ty, b)?))
    }

    pub(super) fn add(&self, x: Bounded, y: Bounded) -> Bounded {
        Bounded {
            var: self.b.operate(Binary::Add, x.var, y.var),
            min: x.min + y.min,
            max: x.max + y.max,
        }
    }

    pub(super) fn subtract(&self, x: Bounded, y: Bounded) -> Bounded {
        Bounded {
            var: self.b.operate(Binary::Sub, x.var, y.var),
            min: x.min - y.max,
            max: x.max - y.min,
        }
    }

    fn subtract_unsigned(&self, ty: IntType, x: Bounded, y: Bounded) -> Bounded {
        let mut difference = self.subtract(x, y);
        if !(y.is_natural() && difference.is_natural()) {
            let text = "attempt to subtract with overflow: the result would be negative";
            let [least, most] = self.ordered(ty, y, x);
            self.b.check(Failure::Unmet(text.into()), least, most);
        }
        if x.is_natural() && y.is_natural() {
            (difference.min, difference.max) = (difference.min.max(0), difference.max.max(1));
        }
        difference
    }

    fn multiply(&self, x: Bounded, y: Bounded) -> Bounded {
        let corners = [x.min * y.min, x.min * y.max, x.max * y.min, x.max * y.max];
        Bounded {
            var: self.b.operate(Binary::Mul, x.var, y.var),
            min: corners.into_iter().fold(i128::MAX, i128::min),
            max: corners.into_iter().fold(i128::MIN, i128::max),
        }
    }

    fn divide(&self, op: BinaryOp, ty: IntType, x: Bounded, y: Bounded) -> Result<Bounded> {
        let b = &self.b;
        if x.is_natural() && y.is_natural() {
            let max = match op {
                BinaryOp::Div => x.max / y.min.max(1),
                _ => x.max.min(y.max - 1),
            };
            // An interval of one number would drop the division, which may be by zero.
            let (var, max) = (self.operate(op, x.var, y.var)?, max.max(1));
            return Ok(Bounded { var, min: 0, max });
        }
        if ty.is_signed {
            let (min, max) = ty.range();
            if x.can_be(min) && y.can_be(-1) {
                let differs = |x: Bounded, n| b.operate(Binary::Ne, x.var, self.exactly(n).var);
                let fits = b.operate(Binary::Or, differs(x, min), differs(y, -1));
                let text = "attempt to divide with overflow";
                b.require(&Term::scalar(Scalar::Bool, fits), text)?;
            }
            let var = self.operate(op, x.var, y.var)?;
            return Ok(Bounded { var, min, max });
        }
        // Half of `x` can be divided as an `i64`. Twice that quotient is short by 1 at most.
        let [zero, one] = [0, 1].map(|n| self.exactly(n).var);
        let half = b.operate(Binary::Div, self.shift_in_zeros(x.var, one)?, y.var);
        let is_huge = b.operate(Binary::Lt, y.var, zero);
        let estimate = b.select(is_huge, zero, b.operate(Binary::Add, half, half));
        let rest = b.operate(Binary::Sub, x.var, b.operate(Binary::Mul, estimate, y.var));
        let is_exact = self.is_less(ty, any(rest), y);
        if op == BinaryOp::Div {
            let next = b.operate(Binary::Add, estimate, one);
            return Ok(any(b.select(is_exact, estimate, next)));
        }
        let var = b.select(is_exact, rest, b.operate(Binary::Sub, rest, y.var));
        Ok(match y.is_natural() {
            true => Bounded {
                var,
                min: 0,
                max: y.max.max(1),
            },
            false => any(var),
        })
    }

    fn extreme(&self, op: BinaryOp, ty: IntType, x: Bounded, y: Bounded) -> Result<Bounded> {
        if x.var == y.var {
            return Ok(x);
        }
        let is_max = op == BinaryOp::Max;
        if ty.is_signed || (x.is_natural() && y.is_natural()) {
            let pick = if is_max { i128::max } else { i128::min };
            return Ok(Bounded {
                var: self.operate(op, x.var, y.var)?,
                min: pick(x.min, y.min),
                max: pick(x.max, y.max),
            });
        }
        let (if_less, otherwise) = if is_max { (y, x) } else { (x, y) };
        let var = (self.b).select(self.is_less(ty, x, y), if_less.var, otherwise.var);
        Ok(match [x, y].into_iter().find(|x| x.is_natural()) {
            Some(Bounded { max, .. }) if !is_max => Bounded { var, min: 0, max },
            _ => any(var),
        })
    }

    fn shift(&self, op: BinaryOp, ty: IntType, x: Bounded, count: &Term) -> Result<Term> {
        let count = self.b.integer("the count of a shift", count)?;
        let count = self.operate(BinaryOp::And, count, self.exactly((ty.bits - 1).into()).var)?;
        let shifted = match op {
            BinaryOp::Shl => any(self.operate(op, x.var, count)?),
            _ if !ty.is_signed && !x.is_natural() => any(self.shift_in_zeros(x.var, count)?),
            _ => Bounded {
                var: self.operate(op, x.var, count)?,
                min: x.min.min(0),
                max: x.max.max(0),
            },
        };
        self.wrap(ty, shifted)
    }

    /// `>>` of a `u64`.
    pub(super) fn shift_in_zeros(&self, x: Var, count: Var) -> Result<Var> {
        let [one, all, top] = [1, -1, MIN].map(|n| self.exactly(n).var);
        let copies = self.operate(BinaryOp::Shl, self.operate(BinaryOp::Shr, top, count)?, one)?;
        let mask = self.operate(BinaryOp::Xor, copies, all)?;
        self.operate(BinaryOp::And, self.operate(BinaryOp::Shr, x, count)?, mask)
    }
}
