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
use crate::ir::{Output, Scalar};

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
    "neg_binomial_2_log_lpmf" [COUNTS, REALS, REALS] => |d| {
        d.sum_apart(discrete::has_large_operand, discrete::large_neg_binomial, discrete::small_neg_binomial)
    };
    "categorical_logit_lpmf" [COUNTS, Kind::VECTOR] => |d| {
        d.sum(discrete::categorical_logit(d.operand(1), d.size(&[1])))
    };
    "ordered_logistic_lpmf" [COUNTS, REALS, Kind::VECTOR] => |d| {
        d.sum(discrete::ordered_logistic(d.operand(2), d.size(&[2]))?)
    };
    "dirichlet_lpdf" [Kind::VECTOR; 2] => |d| {
        Ok(never_nan(multivariate::dirichlet(d.operand(0), d.operand(1), d.size(&[0, 1]))))
    };
    "multi_normal_cholesky_lpdf" [Kind::VECTOR, Kind::VECTOR, Kind::MATRIX] => |d| {
        let l = d.b.num(d.b.cast(&d.operands[2], Scalar::F64)?.var());
        multivariate::multi_normal_cholesky([d.operand(0), d.operand(1), l], d.size(&[0, 1, 2]))
            .map(never_nan)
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
        self.b.narrow(scalar, value(self)?.var)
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

    /// The elements of the first operands at one index or none. A scalar goes with every element.
    fn elements<const N: usize>(self, index: &[Num<'b>]) -> [Num<'b>; N] {
        std::array::from_fn(|k| self.operand(k).at(&index[..self.operands[k].ty.rank()]))
    }

    fn sum<const N: usize>(self, term: impl Fn([Num<'b>; N]) -> Num<'b>) -> Result<Num<'b>> {
        Ok(match self.common_size(0..N) {
            Some(size) => size.sum(|i| never_nan(term(self.elements(&[i])))),
            None => never_nan(term(self.elements(&[]))),
        })
    }

    /// As `sum`, where a few elements need a formula too long for its loop to be vectorised. They
    /// get a loop of their own, which runs only if there are any.
    fn sum_apart<const N: usize>(
        self,
        is_rare: impl Fn([Num<'b>; N]) -> Num<'b>,
        rare: impl Fn([Num<'b>; N]) -> Num<'b>,
        usual: impl Fn([Num<'b>; N]) -> Num<'b>,
    ) -> Result<Num<'b>> {
        let Some(size) = self.common_size(0..N) else {
            return self.sum(|x| is_rare(x).branch(|| rare(x), || usual(x)));
        };
        let (zero, at) = (self.b.num(0.0), |i| self.elements(&[i]));
        let [count] = size.repeat([Output::Sum(self.b.literal(0_i64))], |i| {
            [is_rare(at(i)).cast(Scalar::I64)]
        });
        let rest = count.gt(0_i64).select(size, 0_i64);
        Ok(
            size.sum(|i| is_rare(at(i)).select(zero, never_nan(usual(at(i)))))
                + rest.sum(|i| is_rare(at(i)).branch(|| never_nan(rare(at(i))), || zero)),
        )
    }
}

/// A formula is NaN only where its outcome or a parameter is not valid. This is for each term: on a
/// sum it would make the reverse pass wait for the total, and so need a tape.
fn never_nan(value: Num) -> Num {
    value.given(value.eq(value))
}
