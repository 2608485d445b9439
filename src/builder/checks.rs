//! Checks that a front end asks for, and what it may know of a term while it is built.

use super::{Builder, Term, Ty};
use crate::error::Result;
use crate::ir::{Failure, Scalar};

impl Builder {
    /// Fails at run time with this text, unless the condition holds.
    pub fn require(&self, condition: &Term, text: &str) -> Result<()> {
        self.expect("a condition", &Ty::BOOL, condition)?;
        let holds = self.emit(|e| e.cast(Scalar::I64, condition.var()));
        self.check(Failure::Unmet(text.into()), self.literal(1i64), holds);
        self.reserve(0)
    }

    /// Fails at run time unless `0 <= index < length`.
    pub fn require_index(&self, index: &Term, length: &Term) -> Result<()> {
        let index = self.integer("an index", index)?;
        self.check(Failure::Index, index, self.integer("a size", length)?);
        self.reserve(0)
    }

    /// Fails at run time unless `0 <= from <= to <= length`.
    pub fn require_slice(&self, from: &Term, to: &Term, length: &Term) -> Result<()> {
        let (from, to) = (self.size(from)?, self.integer("a slice's end", to)?);
        self.check(Failure::SliceReversed, from, to);
        self.check(Failure::SliceEnd, to, self.integer("a size", length)?);
        self.reserve(0)
    }

    /// The value of an `i64` that is a literal.
    pub fn known_int(&self, term: &Term) -> Option<i64> {
        self.emit(|e| e.vars.int(term.var()))
    }
}
