//! Products of vectors and matrices, as plain loops.

use super::scalar::Domain;
use super::{Builder, Term};
use crate::error::Result;
use crate::ir::{Binary, Scalar, Var};

impl Builder {
    fn common_scalar(&self, what: &str, domain: Domain, a: &Term, b: &Term) -> Result<Scalar> {
        let scalar = self.scalar_of(what, domain, a)?;
        if b.ty.element() != a.ty.element() {
            return Err(self.mismatch(what, &format!("an array of `{scalar}`"), &b.ty));
        }
        Ok(scalar)
    }

    /// The sum over `k` of the products of the two wide factors that `factors(k)` gives.
    fn contract(
        &self,
        scalar: Scalar,
        count: Var,
        factors: impl Fn(Var) -> [Var; 2],
    ) -> Result<Term> {
        let total = self.sum_over(&[count], scalar, &mut |k| {
            let [a, b] = factors(k[0]);
            Ok(self.operate(Binary::Mul, a, b))
        })?;
        self.narrow(scalar, total)
    }

    pub fn dot(&self, a: &Term, b: &Term) -> Result<Term> {
        let ([n], [m]) = (
            self.dims_of_rank("`dot`", a)?,
            self.dims_of_rank("`dot`", b)?,
        );
        let scalar = self.common_scalar("`dot`", Domain::Numbers, a, b)?;
        self.require_equal_dims("the vectors of `dot`", &[n], &[m]);
        self.contract(scalar, n, |k| [a, b].map(|x| self.read_wide(x, &[k])))
    }

    pub fn matvec(&self, matrix: &Term, vector: &Term) -> Result<Term> {
        let [rows, inner] = self.dims_of_rank("`matvec`", matrix)?;
        let [length] = self.dims_of_rank("`matvec`", vector)?;
        let scalar = self.common_scalar("`matvec`", Domain::Numbers, matrix, vector)?;
        self.require_equal_dims(
            "the columns and the vector of `matvec`",
            &[inner],
            &[length],
        );
        self.tabulate(&[rows], &mut |at| {
            let factors = |k| {
                [
                    self.read_wide(matrix, &[at[0], k]),
                    self.read_wide(vector, &[k]),
                ]
            };
            self.contract(scalar, inner, factors)
        })
    }

    pub fn matmul(&self, a: &Term, b: &Term) -> Result<Term> {
        let [rows, inner] = self.dims_of_rank("`matmul`", a)?;
        let [length, columns] = self.dims_of_rank("`matmul`", b)?;
        let scalar = self.common_scalar("`matmul`", Domain::Numbers, a, b)?;
        self.require_equal_dims("the inner axes of `matmul`", &[inner], &[length]);
        self.tabulate(&[rows, columns], &mut |at| {
            let factors = |k| {
                [
                    self.read_wide(a, &[at[0], k]),
                    self.read_wide(b, &[k, at[1]]),
                ]
            };
            self.contract(scalar, inner, factors)
        })
    }
}
