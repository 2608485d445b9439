//! Rust's integer types up to 64 bits, with Rust's meaning in a release build: results wrap. Only
//! division and unsigned subtraction can fail.
//!
//! An `i32` is the IR's own. Any other is an `i64` that holds its value, or for `u64` its bits.
//!
//! Each result keeps an interval that it lies in. Most integers are lengths, indices and small
//! constants, which then need no wrapping, no check and no unsigned comparison: they stay the plain
//! sums that the passes recognise.

mod arithmetic;
mod casts;
mod ranges;

use std::cell::RefCell;

use super::{BinaryOp, Builder, Comparison, RegionId, Term, Ty};
use crate::error::Result;
use crate::ir::{Binary, Scalar, Var, VarMap};

/// One of Rust's integer types. `usize` and `isize` are those of their width.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct IntType {
    pub bits: u32,
    pub is_signed: bool,
}

/// An `i64` and the least and the most that it can be.
#[derive(Clone, Copy)]
struct Bounded {
    var: Var,
    min: i128,
    max: i128,
}

const MIN: i128 = i64::MIN as i128;
const MAX: i128 = i64::MAX as i128;

/// No array is longer, since none fits in memory.
const LONGEST: i128 = 1 << 56;

impl IntType {
    pub const I32: Self = Self::new(32, true);
    pub const I64: Self = Self::new(64, true);
    pub const USIZE: Self = Self::new(usize::BITS, false);

    pub const fn new(bits: u32, is_signed: bool) -> Self {
        Self { bits, is_signed }
    }

    pub fn ty(self) -> Ty {
        match self {
            Self::I32 => Ty::Scalar(Scalar::I32),
            _ => Ty::I64,
        }
    }

    /// The least and the most that its `i64` can be.
    fn range(self) -> (i128, i128) {
        match self.is_signed || self.bits == 64 {
            true => (-1 << (self.bits - 1), (1 << (self.bits - 1)) - 1),
            false => (0, (1 << self.bits) - 1),
        }
    }
}

impl Bounded {
    fn is_natural(self) -> bool {
        self.min >= 0
    }

    fn can_be(self, value: i128) -> bool {
        (self.min..=self.max).contains(&value)
    }
}

/// Builds integer operations, and remembers the intervals of their results.
pub struct Integers {
    b: Builder,
    /// Each holds for as long as the region is open.
    known: RefCell<VarMap<(i128, i128, RegionId)>>,
}

impl Integers {
    pub fn new(builder: &Builder) -> Self {
        Self {
            b: builder.clone(),
            known: RefCell::default(),
        }
    }

    /// The number's low bits, as this type.
    pub fn constant(&self, ty: IntType, value: i128) -> Term {
        let spare = 128 - ty.bits;
        match (ty, ty.is_signed) {
            (IntType::I32, _) => self.b.constant(value as i32),
            (_, true) => self.b.constant((value << spare >> spare) as i64),
            (_, false) => self.b.constant(((value as u128) << spare >> spare) as i64),
        }
    }

    fn open(&self, ty: IntType, term: &Term) -> Result<Bounded> {
        self.b.expect("mismatched operand", &ty.ty(), term)?;
        if let Some(literal) = self.b.emit(|e| e.vars.literal(term.var())) {
            return Ok(self.exactly(literal.int().into()));
        }
        let (mut min, mut max) = ty.range();
        if let Some(&(low, high, region)) = self.known.borrow().get(&term.var())
            && self.b.is_open(region)
        {
            (min, max) = (min.max(low), max.min(high));
        }
        let var = self.b.integer("an integer", term)?;
        Ok(Bounded { var, min, max })
    }

    /// The term of a number that is within its type.
    fn close(&self, ty: IntType, x: Bounded) -> Result<Term> {
        if x.min == x.max {
            return Ok(self.constant(ty, x.min));
        }
        let term = self
            .b
            .narrow(ty.ty().as_scalar().expect("a scalar"), x.var)?;
        (self.known.borrow_mut()).insert(term.var(), (x.min, x.max, self.b.region()));
        Ok(term)
    }

    /// The term of a number's low bits.
    fn wrap(&self, ty: IntType, x: Bounded) -> Result<Term> {
        let (min, max) = ty.range();
        if x.min == x.max || (min <= x.min && x.max <= max) {
            return self.close(ty, x);
        }
        let spare = self.exactly((64 - ty.bits).into()).var;
        let var = match ty {
            IntType::I32 | IntType { bits: 64, .. } => x.var,
            _ if ty.is_signed => {
                let high = self.operate(BinaryOp::Shl, x.var, spare)?;
                self.operate(BinaryOp::Shr, high, spare)?
            }
            _ => self.operate(BinaryOp::And, x.var, self.exactly(max).var)?,
        };
        self.close(ty, Bounded { var, min, max })
    }

    fn exactly(&self, value: i128) -> Bounded {
        Bounded {
            var: self.b.literal(value as i64),
            min: value,
            max: value,
        }
    }

    fn operate(&self, op: BinaryOp, a: Var, b: Var) -> Result<Var> {
        Ok(self.b.binary(op, &Term::int(a), &Term::int(b))?.var())
    }

    /// Two numbers as `i64`s that are in the same order. Adding `i64::MIN` does that for a `u64`.
    fn ordered(&self, ty: IntType, a: Bounded, b: Bounded) -> [Var; 2] {
        let is_plain = ty.is_signed || (a.is_natural() && b.is_natural());
        [a.var, b.var].map(|var| match is_plain {
            true => var,
            false => self.b.operate(Binary::Add, var, self.b.literal(i64::MIN)),
        })
    }

    fn is_less(&self, ty: IntType, a: Bounded, b: Bounded) -> Var {
        let [a, b] = self.ordered(ty, a, b);
        self.b.operate(Binary::Lt, a, b)
    }

    pub fn compare(&self, op: Comparison, ty: IntType, a: &Term, b: &Term) -> Result<Term> {
        if matches!(op, Comparison::Eq | Comparison::Ne) {
            return self.b.compare(op, a, b);
        }
        let [a, b] = self.ordered(ty, self.open(ty, a)?, self.open(ty, b)?);
        self.b.compare(op, &Term::int(a), &Term::int(b))
    }
}
