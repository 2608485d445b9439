//! Reductions of whole arrays, and along the innermost axis.

mod fold;
mod scaled;

pub use fold::Order;

use super::scalar::{Domain, whole, wide, widen};
use super::{BinaryOp, Builder, Term, Ty};
use crate::error::Result;
use crate::ir::{Binary, Failure, Literal, Output, Scalar, Var};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Extreme {
    Maximum,
    Minimum,
}

impl Extreme {
    fn search(self) -> Output {
        match self {
            Self::Maximum => Output::ArgMax,
            Self::Minimum => Output::ArgMin,
        }
    }

    fn of_nothing(self, scalar: Scalar) -> Literal {
        let [lowest, highest] = match scalar {
            Scalar::F32 => [f32::NEG_INFINITY, f32::INFINITY].map(Literal::from),
            Scalar::I64 => [i64::MIN, i64::MAX].map(Literal::from),
            Scalar::I32 => [i32::MIN, i32::MAX].map(Literal::from),
            _ => [f64::NEG_INFINITY, f64::INFINITY].map(Literal::from),
        };
        match self {
            Self::Maximum => lowest,
            Self::Minimum => highest,
        }
    }
}

type Summand<'a> = &'a mut dyn FnMut(&[Var]) -> Result<Var>;

impl Builder {
    /// A loop that makes one scalar from a scalar for each iteration.
    pub(super) fn reduce(
        &self,
        count: Var,
        output: Output,
        value: impl FnOnce(Var) -> Result<Var>,
    ) -> Result<Var> {
        let (leaves, _) = self.gather(count, output, |i| {
            let value = value(i)?;
            Ok(Term::scalar(self.emit(|e| e.ty(value).scalar()), value))
        })?;
        Ok(leaves[0])
    }

    /// Nested reductions over every index of these sizes.
    fn reduce_over(&self, dims: &[Var], output: &Output, value: Summand) -> Result<Var> {
        let Some((&count, rest)) = dims.split_first() else {
            return value(&[]);
        };
        self.reduce(count, output.clone(), |i| {
            self.reduce_over(rest, output, &mut |more| value(&[&[i], more].concat()))
        })
    }

    /// The sum of summands of the wide type of `scalar`, in that type.
    pub(super) fn sum_over(&self, dims: &[Var], scalar: Scalar, summand: Summand) -> Result<Var> {
        let zero = self.literal(Literal::zero(wide(scalar)));
        self.reduce_over(dims, &Output::Sum(zero), summand)
    }

    /// A scalar element, in its wide type.
    pub(super) fn read_wide(&self, array: &Term, indices: &[Var]) -> Var {
        let element = self.read(array, indices).var();
        self.emit(|e| widen(e, element))
    }

    pub(super) fn narrow(&self, scalar: Scalar, value: Var) -> Result<Term> {
        let value = self.emit(|e| e.cast(scalar, value));
        self.term(Ty::Scalar(scalar), vec![value])
    }

    fn numbers(&self, what: &str, domain: Domain, array: &Term) -> Result<(Scalar, Vec<Var>)> {
        let dims = self.array_dims(what, array)?;
        Ok((self.scalar_of(what, domain, array)?, dims))
    }

    pub fn sum(&self, array: &Term) -> Result<Term> {
        let (scalar, dims) = self.numbers("`sum`", Domain::Numbers, array)?;
        let total = self.sum_over(&dims, scalar, &mut |at| Ok(self.read_wide(array, at)))?;
        self.narrow(scalar, total)
    }

    pub fn product(&self, array: &Term) -> Result<Term> {
        let (scalar, dims) = self.numbers("`product`", Domain::Numbers, array)?;
        self.carry_over(
            &dims,
            &self.constant(whole(scalar, 1)),
            &mut |product, at| self.binary(BinaryOp::Mul, &product, &self.read(array, at)),
        )
    }

    /// `maximum` or `minimum`.
    pub fn extreme(&self, which: Extreme, array: &Term) -> Result<Term> {
        let (_, dims) = self.numbers("`maximum` or `minimum`", Domain::Numbers, array)?;
        self.extreme_within(which, array, &dims, &[])
    }

    /// The extreme of the part of the array at `outer`. The winner is read again by its index, so
    /// that only it gets a derivative.
    fn extreme_within(
        &self,
        which: Extreme,
        array: &Term,
        dims: &[Var],
        outer: &[Var],
    ) -> Result<Term> {
        let Some(&count) = dims.get(outer.len()) else {
            return Ok(self.read(array, outer));
        };
        let candidate = |i| self.extreme_within(which, array, dims, &[outer, &[i]].concat());
        let winner = self.reduce(count, which.search(), |i| {
            let value = candidate(i)?.var();
            Ok(self.emit(|e| widen(e, value)))
        })?;
        let scalar = self.emit(|e| e.ty(array.var()).scalar());
        let any = self.operate(Binary::Lt, self.literal(0i64), count);
        self.branch_on(
            any,
            || candidate(winner),
            || Ok(self.constant(which.of_nothing(scalar))),
        )
    }

    /// `argmax` or `argmin`.
    pub fn arg_extreme(&self, which: Extreme, vector: &Term) -> Result<Term> {
        let what = "`argmax` or `argmin`";
        let [count] = self.dims_of_rank(what, vector)?;
        self.scalar_of(what, Domain::Numbers, vector)?;
        self.check(Failure::EmptySearch, self.literal(0i64), count);
        let winner = self.reduce(count, which.search(), |i| Ok(self.read_wide(vector, &[i])))?;
        Ok(Term::int(winner))
    }

    pub fn sum_inner(&self, array: &Term) -> Result<Term> {
        let (scalar, _) = self.numbers("`sum_inner`", Domain::Numbers, array)?;
        self.sum_rows(array, scalar, self.literal(Literal::zero(scalar)))
    }

    fn sum_rows(&self, array: &Term, scalar: Scalar, init: Var) -> Result<Term> {
        let dims = self.dims(array);
        let (outer, inner) = dims.split_at(dims.len() - 1);
        let init = self.emit(|e| widen(e, init));
        self.tabulate(outer, &mut |row| {
            let element = |j| Ok(self.read_wide(array, &[row, &[j]].concat()));
            self.narrow(scalar, self.reduce(inner[0], Output::Sum(init), element)?)
        })
    }

    /// `maximum_inner` or `minimum_inner`.
    pub fn extreme_inner(&self, which: Extreme, array: &Term) -> Result<Term> {
        let (_, dims) =
            self.numbers("`maximum_inner` or `minimum_inner`", Domain::Numbers, array)?;
        self.tabulate(&dims[..dims.len() - 1], &mut |row| {
            self.extreme_within(which, array, &dims, row)
        })
    }
}
