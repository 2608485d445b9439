//! Sizes: reading them, and checking that they agree.
//!
//! A loop or branch whose results are unused is dropped, with the checks inside it. So one that
//! exists only to check gives a *witness*, an `i64` that is 0 if all is well, and the outermost
//! witness is read by a check of its own.

use super::{Builder, Term, Ty};
use crate::error::Result;
use crate::ir::{Binary, Failure, Scalar, Var};
use crate::limits;

impl Builder {
    pub fn len(&self, array: &Term) -> Result<Term> {
        Ok(Term::int(self.array_dims("`len`", array)?[0]))
    }

    /// The size of each axis.
    pub fn shape(&self, array: &Term) -> Result<Vec<Term>> {
        let dims = self.array_dims("`shape`", array)?;
        Ok(dims.into_iter().map(Term::int).collect())
    }

    /// A tuple's parts, or any other term alone: how sizes and indices of any rank are written.
    pub fn spread(&self, term: &Term) -> Vec<Term> {
        match term.ty {
            Ty::Tuple(_) => term.children(),
            _ => vec![term.clone()],
        }
    }

    /// Fails at run time unless two integers, the sizes of what the text names, are equal.
    pub fn require_equal(&self, what: &str, a: &Term, b: &Term) -> Result<()> {
        let (a, b) = (self.integer("a size", a)?, self.integer("a size", b)?);
        self.require_equal_dims(what, &[a], &[b]);
        self.reserve(0)
    }

    /// No sizes for a term that is not an array.
    pub(super) fn dims(&self, term: &Term) -> Vec<Var> {
        match term.ty {
            Ty::Array(..) => self.emit(|e| e.dims(term.var())).to_vec(),
            _ => Vec::new(),
        }
    }

    pub(super) fn array_dims(&self, what: &str, array: &Term) -> Result<Vec<Var>> {
        match array.ty {
            Ty::Array(..) => Ok(self.dims(array)),
            _ => Err(self.mismatch(what, "an array", &array.ty)),
        }
    }

    pub(super) fn dims_of_rank<const RANK: usize>(
        &self,
        what: &str,
        array: &Term,
    ) -> Result<[Var; RANK]> {
        let wrong = |_| self.mismatch(what, &format!("an array of rank {RANK}"), &array.ty);
        self.dims(array).try_into().map_err(wrong)
    }

    pub(super) fn volume(&self, dims: &[Var]) -> Var {
        let product = dims
            .iter()
            .copied()
            .reduce(|a, b| self.operate(Binary::Mul, a, b));
        product.unwrap_or_else(|| self.literal(1i64))
    }

    /// An integer of either width, as an `i64`.
    pub(super) fn integer(&self, what: &str, term: &Term) -> Result<Var> {
        match term.ty {
            Ty::Scalar(Scalar::I64 | Scalar::I32) => {
                Ok(self.emit(|e| e.cast(Scalar::I64, term.var())))
            }
            _ => Err(self.mismatch(what, "`i64`", &term.ty)),
        }
    }

    /// A user's size or count, checked not to be negative.
    pub(super) fn size(&self, term: &Term) -> Result<Var> {
        let size = self.integer("a size or count", term)?;
        self.check(Failure::Negative, self.literal(0i64), size);
        Ok(size)
    }

    pub(super) fn sizes(&self, terms: &[Term]) -> Result<Vec<Var>> {
        self.require_rank(terms.len())?;
        terms.iter().map(|term| self.size(term)).collect()
    }

    pub(super) fn require_rank(&self, rank: usize) -> Result<()> {
        match rank {
            0 => Err(self.error("an array needs at least one size")),
            1..=limits::RANK => Ok(()),
            _ => Err(self.past_limit(format!("rank {rank} passes the limit of {}", limits::RANK))),
        }
    }

    pub(super) fn require_equal_dims(&self, what: &str, a: &[Var], b: &[Var]) {
        for (&a, &b) in a.iter().zip(b) {
            self.check(Failure::Sizes(what.into()), a, b);
        }
    }

    /// Requires one rank now, and the same sizes at run time.
    pub(super) fn require_same_dims(&self, what: &str, a: &Term, b: &Term) -> Result<()> {
        let rank = a.ty.rank();
        if b.ty.rank() != rank {
            return Err(self.mismatch(what, &format!("an array of rank {rank}"), &b.ty));
        }
        self.require_equal_dims(what, &self.dims(a), &self.dims(b));
        Ok(())
    }

    /// Requires one type now, and at run time the same sizes and variants at every depth.
    pub(super) fn require_same_shape(&self, what: &str, a: &Term, b: &Term) -> Result<()> {
        self.expect(what, &a.ty, b)?;
        let witness = self.compare_shapes(what, a, b)?;
        self.keep(what, witness);
        Ok(())
    }

    pub(super) fn keep(&self, what: &str, witness: Var) {
        let zero = self.literal(0i64);
        if witness != zero {
            self.require_equal_dims(what, &[witness], &[zero]);
        }
    }

    /// The sum of some `i64`s.
    pub(super) fn add_up(&self, terms: impl IntoIterator<Item = Var>) -> Var {
        let zero = self.literal(0i64);
        let terms = terms.into_iter().filter(|&term| term != zero);
        terms
            .reduce(|a, b| self.operate(Binary::Add, a, b))
            .unwrap_or(zero)
    }

    fn compare_shapes(&self, what: &str, a: &Term, b: &Term) -> Result<Var> {
        let has_shape = |ty: &Ty| !matches!(ty, Ty::Scalar(_) | Ty::Tuple(_));
        let mut witnesses = Vec::new();
        if let Ty::Array(element, _) = &a.ty {
            let (dims, other) = (self.dims(a), self.dims(b));
            self.require_equal_dims(what, &dims, &other);
            let differences = dims.iter().zip(other);
            witnesses.extend(differences.map(|(&a, b)| self.operate(Binary::Sub, a, b)));
            if element.any(&has_shape) {
                witnesses.push(self.sum_over(&dims, Scalar::I64, &mut |at| {
                    self.compare_shapes(what, &self.read(a, at), &self.read(b, at))
                })?);
            }
            return Ok(self.add_up(witnesses));
        }
        if has_shape(&a.ty) {
            let fail = || {
                self.raise(&format!("the variants disagree, in {what}"), &Ty::I64)?;
                Ok(self.constant(1i64))
            };
            let differ = self.operate(Binary::Ne, a.var(), b.var());
            witnesses.push(
                self.branch_on(differ, fail, || Ok(self.constant(0i64)))?
                    .var(),
            );
        }
        for (a, b) in a.children().iter().zip(&b.children()) {
            witnesses.push(self.compare_shapes(what, a, b)?);
        }
        Ok(self.add_up(witnesses))
    }
}
