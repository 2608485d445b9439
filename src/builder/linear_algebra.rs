//! Products, the Cholesky factor and triangular solves, as plain loops.

use super::scalar::Domain;
use super::{BinaryOp, Builder, Term, UnaryOp};
use crate::error::Result;
use crate::ir::{Binary, Literal, Scalar, Var};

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

    /// Reads the lower triangle. A matrix that is not positive definite gives NaNs.
    pub fn cholesky(&self, matrix: &Term) -> Result<Term> {
        let [n, columns] = self.dims_of_rank("`cholesky`", matrix)?;
        let scalar = self.scalar_of("`cholesky`", Domain::Floats, matrix)?;
        self.require_equal_dims("the rows and columns of `cholesky`", &[n], &[columns]);
        let zeros = self.tabulate(&[n, n], &mut |_| Ok(self.constant(Literal::zero(scalar))))?;
        let residual = |l: &Term, i: Var, j: Var| {
            let known = self.contract(scalar, j, |k| {
                [i, j].map(|row| self.read_wide(l, &[row, k]))
            })?;
            self.binary(BinaryOp::Sub, &self.read(matrix, &[i, j]), &known)
        };
        self.carry(n, &zeros, |l, i| {
            let l = self.carry(i, &l, |l, j| {
                let entry =
                    self.binary(BinaryOp::Div, &residual(&l, i, j)?, &self.read(&l, &[j, j]))?;
                self.write(&l, &[i, j], &entry)
            })?;
            let diagonal = self.unary(UnaryOp::Sqrt, &residual(&l, i, i)?)?;
            self.write(&l, &[i, i], &diagonal)
        })
    }

    /// Solves `l x = b` for a vector, reading only the lower triangle of `l`.
    pub fn solve_lower(&self, l: &Term, b: &Term) -> Result<Term> {
        let [n, columns] = self.dims_of_rank("`solve_lower`", l)?;
        let [length] = self.dims_of_rank("`solve_lower`", b)?;
        let scalar = self.common_scalar("`solve_lower`", Domain::Floats, l, b)?;
        self.require_equal_dims("the rows and columns of `solve_lower`", &[n], &[columns]);
        self.require_equal_dims(
            "the matrix and the vector of `solve_lower`",
            &[n],
            &[length],
        );
        let zeros = self.tabulate(&[n], &mut |_| Ok(self.constant(Literal::zero(scalar))))?;
        self.carry(n, &zeros, |x, i| {
            let factors = |j| [self.read_wide(l, &[i, j]), self.read_wide(&x, &[j])];
            let known = self.contract(scalar, i, factors)?;
            let residual = self.binary(BinaryOp::Sub, &self.read(b, &[i]), &known)?;
            let entry = self.binary(BinaryOp::Div, &residual, &self.read(l, &[i, i]))?;
            self.write(&x, &[i], &entry)
        })
    }
}
