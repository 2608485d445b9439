//! Products, the Cholesky factor and triangular solves, as plain loops.

use super::scalar::Domain;
use super::{BinaryOp, Builder, Term, UnaryOp};
use crate::error::Result;
use crate::ir::{Binary, Emitter, Literal, Output, Prim, Scalar, Trips, Unary, Var};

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
        let float = |var| Ok(Term::scalar(Scalar::F64, var));
        let nothing = || Ok(self.constant(0.0));
        // Each column in turn is subtracted, as an outer product, from the rest. That is linear in
        // the rest, so a gradient tapes only the columns. Both are held transposed.
        let whole = self.tabulate(&[n, n], &mut |at| {
            let is_read = self.operate(Binary::Le, at[0], at[1]);
            self.branch_on(
                is_read,
                || float(self.read_wide(matrix, &[at[1], at[0]])),
                nothing,
            )
        })?;
        let rest = self.parameter(&whole.ty);
        let (body, _) = self.loop_body(|j| {
            let square = self.read(&rest, &[j, j]).var();
            let is_positive = self.operate(Binary::Lt, self.literal(0.0), square);
            let poison = self.select(is_positive, self.literal(1.0), self.literal(f64::NAN));
            let square = float(self.operate(Binary::Mul, square, poison))?;
            let pivot = self.unary(UnaryOp::Sqrt, &square)?;
            let column = self.tabulate(&[n], &mut |i| {
                let below = || self.binary(BinaryOp::Div, &self.read(&rest, &[j, i[0]]), &pivot);
                let is_diagonal = self.operate(Binary::Eq, j, i[0]);
                let others = || self.branch_on(is_diagonal, || Ok(pivot.clone()), nothing);
                self.branch_on(self.operate(Binary::Lt, j, i[0]), below, others)
            })?;
            let next = self.operate(Binary::Add, j, self.literal(1_i64));
            let reduced = self.emit(|e| subtract_square(e, rest.var(), column.var(), next, n));
            Ok(self.tuple(&[self.term(whole.ty.clone(), vec![reduced])?, column]))
        })?;
        let outputs = vec![Output::carry(rest.var(), whole.var()), Output::rows(&[n])];
        let columns = self.emit(|e| e.repeat(Trips::Count(n), outputs, body))[1];
        self.tabulate(&[n, n], &mut |at| {
            self.narrow(scalar, self.emit(|e| e.index(columns, &[at[1], at[0]])))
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

/// Subtracts `v[k] * v[i]` from `matrix[k, i]`, for `from <= k <= i < to`.
fn subtract_square(e: &mut Emitter, matrix: Var, v: Var, from: Var, to: Var) -> Var {
    let between = |e: &mut Emitter, from: Var, body: &dyn Fn(&mut Emitter, Var)| {
        let count = e.binary(Binary::Sub, to, from);
        e.counted(count, |e, trip| {
            let index = e.binary(Binary::Add, from, trip);
            body(e, index);
            Vec::new()
        });
    };
    let total = e.prim(Prim::Open, &[matrix]);
    between(e, from, &|e, k| {
        let factor = e.index(v, &[k]);
        let opposite = e.unary(Unary::Neg, factor);
        between(e, k, &|e, i| {
            let other = e.index(v, &[i]);
            let product = e.binary(Binary::Mul, opposite, other);
            e.accumulate(total, &[k, i], product);
        });
    });
    e.prim(Prim::Close, &[total])
}
