//! Means, running sums and softmax, and parts of matrices.

use super::matrices::VECTOR;
use crate::builder::library::formula::Num;
use crate::builder::scalar::{whole, wide};
use crate::builder::{BinaryOp, Builder, Domain, Term, Ty};
use crate::error::Result;
use crate::ir::{Binary, Failure, Literal, Scalar};
use crate::limits;

impl Builder {
    /// NaN of an empty array.
    pub fn mean(&self, array: &Term) -> Result<Term> {
        let (scalar, [x]) = self.floats("mean", [(array, [1, limits::RANK])])?;
        let count = self.num(self.volume(&self.dims(array))).float();
        (self.num(self.sum(&x.term())?.var()) / count).narrowed(scalar)
    }

    /// The running total is wide, so it does not drift.
    pub fn cumsum(&self, vector: &Term) -> Result<Term> {
        let [n] = self.dims_of_rank("`cumsum`", vector)?;
        let scalar = self.scalar_of("`cumsum`", Domain::Numbers, vector)?;
        self.reserve_depth(1)?;
        let x = self.num(vector.var());
        let [_, totals] = self.num(n).scan(Literal::zero(wide(scalar)), |total, i| {
            let total = total + x.at(&[i]);
            [total, total.cast(scalar)]
        });
        totals.narrowed(scalar)
    }

    pub fn softmax(&self, vector: &Term) -> Result<Term> {
        let (scalar, [x]) = self.floats("softmax", [(vector, VECTOR)])?;
        let weights = below_largest(x).mapped(|z, _| z.exp());
        let total = x.rows().sum(|i| weights.at(&[i]));
        weights.mapped(|weight, _| weight / total).narrowed(scalar)
    }

    pub fn log_softmax(&self, vector: &Term) -> Result<Term> {
        let (scalar, [x]) = self.floats("log_softmax", [(vector, VECTOR)])?;
        let shifted = below_largest(x);
        let total = self.num(self.logsumexp(&shifted.term())?.var());
        shifted.mapped(|z, _| z - total).narrowed(scalar)
    }

    /// The elements, or the rows, at these indices.
    pub fn take(&self, array: &Term, indices: &Term) -> Result<Term> {
        let dims = self.array_dims("`take`", array)?;
        let [count] = self.dims_of_rank("the indices of `take`", indices)?;
        self.tabulate_blocks(&[count], &dims[1..], &mut |k| {
            self.index(array, &[self.read(indices, k)])
        })
    }

    pub fn column(&self, matrix: &Term, index: &Term) -> Result<Term> {
        let [rows, columns] = self.dims_of_rank("`column`", matrix)?;
        let j = self.integer("the index of `column`", index)?;
        self.check(Failure::Index, j, columns);
        self.tabulate(&[rows], &mut |i| Ok(self.read(matrix, &[i[0], j])))
    }

    /// As long as the shorter side.
    pub fn diagonal(&self, matrix: &Term) -> Result<Term> {
        let [rows, columns] = self.dims_of_rank("`diagonal`", matrix)?;
        let count = self.operate(Binary::Min, rows, columns);
        self.tabulate(&[count], &mut |i| Ok(self.read(matrix, &[i[0], i[0]])))
    }

    pub fn diag(&self, vector: &Term) -> Result<Term> {
        let [n] = self.dims_of_rank("`diag`", vector)?;
        let scalar = self.scalar_of("`diag`", Domain::Numbers, vector)?;
        self.tabulate(&[n, n], &mut |at| {
            let is_diagonal = self.operate(Binary::Eq, at[0], at[1]);
            let (element, zero) = (self.read(vector, &at[..1]), Literal::zero(scalar));
            self.narrow(
                scalar,
                self.select(is_diagonal, element.var(), self.literal(zero)),
            )
        })
    }

    /// `result` is the matrix's type.
    pub fn identity(&self, size: &Term, result: &Ty) -> Result<Term> {
        let scalar = result.element().as_scalar().unwrap_or(Scalar::F64);
        self.diag(&self.replicate(size, &self.constant(whole(scalar, 1)))?)
    }

    pub fn outer(&self, u: &Term, v: &Term) -> Result<Term> {
        let ([m], [n]) = (
            self.dims_of_rank("`outer`", u)?,
            self.dims_of_rank("`outer`", v)?,
        );
        self.tabulate(&[m, n], &mut |at| {
            self.binary(
                BinaryOp::Mul,
                &self.read(u, &at[..1]),
                &self.read(v, &at[1..]),
            )
        })
    }

    pub fn cross(&self, u: &Term, v: &Term) -> Result<Term> {
        for vector in [u, v] {
            let [n] = self.dims_of_rank("`cross`", vector)?;
            self.require_equal_dims("a vector of `cross`", &[n], &[self.literal(3_i64)]);
        }
        let read = |vector, i: i64| self.read(vector, &[self.literal(i)]);
        let product = |i, j| self.binary(BinaryOp::Mul, &read(u, i), &read(v, j));
        let element = |(i, j)| self.binary(BinaryOp::Sub, &product(i, j)?, &product(j, i)?);
        let elements = [(1, 2), (2, 0), (0, 1)].into_iter().map(element);
        self.array(u.ty.element(), &elements.collect::<Result<Vec<_>>>()?)
    }

    /// The matrix with so many copies of a vector as its rows.
    pub fn broadcast_rows(&self, row: &Term, count: &Term) -> Result<Term> {
        let [n] = self.dims_of_rank("`broadcast_rows`", row)?;
        self.tabulate(&[self.size(count)?, n], &mut |at| {
            Ok(self.read(row, &at[1..]))
        })
    }
}

/// Each element less the largest. An infinite one takes all the weight.
fn below_largest(x: Num) -> Num {
    let largest = x.rows().largest(|i| x.at(&[i]));
    x.mapped(|x, _| x.eq(f64::INFINITY).select(0.0, x - largest))
}
