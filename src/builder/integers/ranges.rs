//! Lengths, and the counts and elements of ranges.

use super::{Bounded, IntType, Integers, LONGEST, MAX, MIN};
use crate::builder::{BinaryOp, Term};
use crate::error::Result;
use crate::ir::Binary;

impl Integers {
    /// An `i64` that is known, from here on, to be the length of an array.
    pub fn length(&self, length: &Term) -> Result<Term> {
        self.within(length, 0, LONGEST)
    }

    /// An `i64` that is known, from here on, to be at least 0 and below `count`.
    pub fn below(&self, index: &Term, count: &Term) -> Result<Term> {
        self.within(index, 0, self.open(IntType::I64, count)?.max - 1)
    }

    /// An `i64` that is known, from here on, not to be negative.
    pub fn natural(&self, term: &Term) -> Result<Term> {
        self.within(term, 0, MAX)
    }

    /// A count as a length.
    pub fn at_least_zero(&self, count: &Term) -> Result<Term> {
        match self.open(IntType::I64, count)?.is_natural() {
            true => Ok(count.clone()),
            false => self.binary(BinaryOp::Max, IntType::I64, count, &self.b.constant(0_i64)),
        }
    }

    fn within(&self, term: &Term, min: i128, max: i128) -> Result<Term> {
        let x = self.open(IntType::I64, term)?;
        let (min, max) = (x.min.max(min), x.max.min(max));
        match min <= max {
            true => self.close(IntType::I64, Bounded { min, max, ..x }),
            // The code that this is in never runs.
            false => Ok(term.clone()),
        }
    }

    /// An `i64` that is the length of a range if it is not empty, or `i64::MAX` if it is longer.
    /// For an empty range it is at most 0.
    pub fn count(&self, ty: IntType, from: &Term, to: &Term, is_inclusive: bool) -> Result<Term> {
        let (b, from, to) = (&self.b, self.open(ty, from)?, self.open(ty, to)?);
        let mut count = match (from.min, from.max) {
            (0, 0) => to,
            _ => self.subtract(to, from),
        };
        if is_inclusive {
            count = self.add(count, self.exactly(1));
        }
        let is_ordered = ty.is_signed || (from.is_natural() && to.is_natural());
        if is_ordered && MIN <= count.min && count.max <= MAX {
            return self.close(IntType::I64, count);
        }
        let [zero, most] = [0, MAX].map(|n| self.exactly(n).var);
        let [low, high] = self.ordered(ty, from, to);
        let is_empty = b.operate(
            if is_inclusive { Binary::Lt } else { Binary::Le },
            high,
            low,
        );
        let capped = b.select(b.operate(Binary::Le, count.var, zero), most, count.var);
        let var = b.select(is_empty, zero, capped);
        self.close(
            IntType::I64,
            Bounded {
                var,
                min: 0,
                max: MAX,
            },
        )
    }

    /// The element of a range that is `offset` after `from` and at most `last`.
    pub fn element(&self, ty: IntType, [from, last]: [&Term; 2], offset: &Term) -> Result<Term> {
        let (from, last) = (self.open(ty, from)?, self.open(ty, last)?);
        let offset = self.open(IntType::I64, offset)?;
        let mut element = match (from.min, from.max) {
            (0, 0) => offset,
            _ => self.add(from, offset),
        };
        if element.min < MIN || MAX < element.max {
            (element.min, element.max) = ty.range();
        }
        if ty.is_signed || last.is_natural() {
            let least = if ty.is_signed {
                from.min
            } else {
                from.min.max(0)
            };
            element.min = element.min.max(least);
            element.max = element.max.min(last.max).max(element.min);
        }
        self.close(ty, element)
    }

    /// The last element of a range that ends before `to` and is not empty.
    pub fn before(&self, ty: IntType, to: &Term) -> Result<Term> {
        let to = self.open(ty, to)?;
        let mut last = self.subtract(to, self.exactly(1));
        match ty.is_signed || to.is_natural() {
            true => {
                last.min = last.min.max(if ty.is_signed { ty.range().0 } else { 0 });
                last.max = last.max.max(last.min);
            }
            false => (last.min, last.max) = ty.range(),
        }
        self.close(ty, last)
    }
}
