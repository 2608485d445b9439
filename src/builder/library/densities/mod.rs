//! Probability densities, and the transforms of constrained parameters.
//!
//! A density is one loop over its outcomes. What does not vary from one to the next is hoisted by
//! the simplifier, before it is differentiated.

mod constraints;
mod continuous;
mod discrete;
mod kernels;
mod multivariate;

pub use constraints::Constraint;

use super::formula::Num;
use super::{Element, Kind, Operation, Rank};
use crate::builder::{Builder, Domain, Term};
use crate::error::Result;
use crate::ir::Scalar;

const REALS: Kind = Kind::SCALAR_OR_VECTOR;
const COUNTS: Kind = Kind::Of(Element::Integer, Rank::Between(0, 1));
/// The most loops and branches that a density or a transform nests.
const DEPTH: usize = 8;

/// The table, in which each density's operands are checked to be of one float type.
macro_rules! densities {
    ($($name:literal $params:expr => $value:expr;)*) => {
        pub const OPERATIONS: &[Operation] = &[$(
            Operation::new($name, &$params, Kind::SCALAR, |b, operands| {
                let density = Density { b, what: concat!("`", $name, "`"), operands };
                density.build($value)
            }),
        )*];
    };
}

densities! {
    "normal_lpdf" [REALS; 3] => |d| d.sum(continuous::normal);
    "lognormal_lpdf" [REALS; 3] => |d| d.sum(continuous::lognormal);
    "cauchy_lpdf" [REALS; 3] => |d| d.sum(continuous::cauchy);
    "double_exponential_lpdf" [REALS; 3] => |d| d.sum(continuous::double_exponential);
    "student_t_lpdf" [REALS; 4] => |d| d.sum(continuous::student_t);
    "exponential_lpdf" [REALS; 2] => |d| d.sum(continuous::exponential);
    "gamma_lpdf" [REALS; 3] => |d| d.sum(continuous::gamma);
    "inv_gamma_lpdf" [REALS; 3] => |d| d.sum(continuous::inv_gamma);
    "beta_lpdf" [REALS; 3] => |d| d.sum(continuous::beta);
    "weibull_lpdf" [REALS; 3] => |d| d.sum(continuous::weibull);
    "uniform_lpdf" [REALS; 3] => |d| d.sum(continuous::uniform);
    "bernoulli_logit_lpmf" [COUNTS, REALS] => |d| d.sum(discrete::bernoulli_logit);
    "binomial_logit_lpmf" [COUNTS, COUNTS, REALS] => |d| d.sum(discrete::binomial_logit);
    "poisson_log_lpmf" [COUNTS, REALS] => |d| d.sum(discrete::poisson_log);
    "neg_binomial_2_log_lpmf" [COUNTS, REALS, REALS] => |d| d.sum(discrete::neg_binomial_2_log);
    "categorical_logit_lpmf" [COUNTS, Kind::VECTOR] => |d| {
        d.sum(discrete::categorical_logit(d.operand(1), d.size(&[1])))
    };
    "ordered_logistic_lpmf" [COUNTS, REALS, Kind::VECTOR] => |d| {
        d.sum(discrete::ordered_logistic(d.operand(2), d.size(&[2]))?)
    };
    "dirichlet_lpdf" [Kind::VECTOR; 2] => |d| {
        Ok(multivariate::dirichlet(d.operand(0), d.operand(1), d.size(&[0, 1])))
    };
    "multi_normal_cholesky_lpdf" [Kind::VECTOR, Kind::VECTOR, Kind::MATRIX] => |d| {
        let l = d.b.num(d.b.cast(&d.operands[2], Scalar::F64)?.var());
        multivariate::multi_normal_cholesky([d.operand(0), d.operand(1), l], d.size(&[0, 1, 2]))
    };
    "lkj_corr_cholesky_lpdf" [Kind::MATRIX, Kind::SCALAR] => |d| {
        Ok(multivariate::lkj_corr_cholesky(d.operand(0), d.operand(1).at(&[]), d.size(&[0])))
    };
}

/// A call of a density, whose operands have the types of its signature.
#[derive(Clone, Copy)]
struct Density<'b> {
    b: &'b Builder,
    what: &'static str,
    operands: &'b [Term],
}

impl<'b> Density<'b> {
    fn build(self, value: impl FnOnce(Self) -> Result<Num<'b>>) -> Result<Term> {
        let last = self.operands.last().expect("a density has operands");
        let scalar = self.b.scalar_of(self.what, Domain::Floats, last)?;
        self.b.reserve_depth(DEPTH)?;
        self.b.narrow(scalar, never_nan(value(self)?).var)
    }

    fn operand(self, position: usize) -> Num<'b> {
        self.b.num(self.operands[position].var())
    }

    /// The one size of every axis of these operands, unless all are scalars.
    fn common_size(self, positions: impl IntoIterator<Item = usize>) -> Option<Num<'b>> {
        let mut dims = (positions.into_iter()).flat_map(|k| self.b.dims(&self.operands[k]));
        let (size, what) = (dims.next()?, format!("the arguments of {}", self.what));
        dims.for_each(|other| self.b.require_equal_dims(&what, &[size], &[other]));
        Some(self.b.num(size))
    }

    /// As `common_size`, of arrays.
    fn size(self, positions: &[usize]) -> Num<'b> {
        (self.common_size(positions.iter().copied())).expect("the operands are arrays")
    }

    /// The sum over the elements of the first operands, where a scalar goes with every element.
    fn sum<const N: usize>(self, term: impl Fn([Num<'b>; N]) -> Num<'b>) -> Result<Num<'b>> {
        let at = |indices: &[Num<'b>]| {
            let read = |k: usize| self.operand(k).at(&indices[..self.operands[k].ty.rank()]);
            term(std::array::from_fn(read))
        };
        Ok(match self.common_size(0..N) {
            Some(size) => size.sum(|i| never_nan(at(&[i]))),
            None => at(&[]),
        })
    }
}

/// A formula is NaN only where its outcome or a parameter is not valid.
fn never_nan(value: Num) -> Num {
    value.given(value.eq(value))
}
