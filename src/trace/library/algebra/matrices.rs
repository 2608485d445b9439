//! Dense linear algebra.

use super::on;
use crate::trace::{Array, Float, Matrix, Operand, Scalar, Value, Vector};

/// A right side `b` is a vector, or a matrix with a column for each system.
impl<T: Float> Matrix<T> {
    /// The identity matrix with so many rows.
    #[track_caller]
    pub fn identity(size: impl Operand<Scalar<i64>>) -> Self {
        on([size.operand()], |b, x| b.identity(&x[0], &Self::ty().0))
    }

    /// The `x` with `self x = b`, by elimination with partial pivoting. It is not finite if a pivot
    /// is exactly 0.
    ///
    /// ```
    /// use cotangent::prelude::*;
    ///
    /// let solve = trace(|a: Matrix, b: Vector| a.solve(b))?.compile()?;
    /// let a = Tensor::new([2, 2], vec![0.0, 2.0, 4.0, 1.0])?;
    /// assert_eq!(solve.call((&a, [6.0, 7.0]))?, [1.0, 3.0]);
    /// # Ok::<(), cotangent::Error>(())
    /// ```
    #[track_caller]
    pub fn solve<const R: usize>(self, b: Array<Scalar<T>, R>) -> Array<Scalar<T>, R>
    where
        Array<Scalar<T>, R>: Value,
    {
        on([self.0, b.0], |b, x| b.solve(&x[0], &x[1]))
    }

    /// As [`Self::solve_lower`], for each column of a matrix.
    #[track_caller]
    pub fn solve_lower_matrix(self, b: Self) -> Self {
        on([self.0, b.0], |b, x| b.solve_lower(&x[0], &x[1]))
    }

    /// The `x` with `self x = b`, from the upper triangle alone.
    #[track_caller]
    pub fn solve_upper<const R: usize>(self, b: Array<Scalar<T>, R>) -> Array<Scalar<T>, R>
    where
        Array<Scalar<T>, R>: Value,
    {
        on([self.0, b.0], |b, x| b.solve_upper(&x[0], &x[1]))
    }

    /// The `x` with `self selfᵀ x = b`, from the lower triangle alone: a solve by the factor that
    /// [`Self::cholesky`] gives.
    #[track_caller]
    pub fn cholesky_solve<const R: usize>(self, b: Array<Scalar<T>, R>) -> Array<Scalar<T>, R>
    where
        Array<Scalar<T>, R>: Value,
    {
        on([self.0, b.0], |b, x| b.cholesky_solve(&x[0], &x[1]))
    }

    /// The `x` that makes `self x - b` least, and the shortest if there are several. It needs the
    /// feature `faer`.
    #[track_caller]
    pub fn lstsq<const R: usize>(self, b: Array<Scalar<T>, R>) -> Array<Scalar<T>, R>
    where
        Array<Scalar<T>, R>: Value,
    {
        on([self.0, b.0], |b, x| b.lstsq(&x[0], &x[1]))
    }

    /// The inverse. It is not finite if a pivot is exactly 0.
    #[track_caller]
    pub fn inverse(self) -> Self {
        on([self.0], |b, x| b.inverse(&x[0]))
    }

    /// The determinant. Its gradient is the cofactors, of a singular matrix too.
    #[track_caller]
    pub fn det(self) -> Scalar<T> {
        on([self.0], |b, x| b.det(&x[0]))
    }

    /// The logarithm of the determinant's magnitude, also where that overflows.
    #[track_caller]
    pub fn log_det(self) -> Scalar<T> {
        on([self.0], |b, x| b.log_det(&x[0]))
    }

    /// The ascending eigenvalues of a symmetric matrix, and its eigenvectors in columns, from the
    /// lower triangle alone. It needs the feature `faer`.
    ///
    /// Where values repeat, a derivative through their vectors is NaN.
    #[track_caller]
    pub fn eigh(self) -> (Vector<T>, Self) {
        on([self.0], |b, x| b.eigh(&x[0]))
    }

    /// The thin `(u, s, vt)`, with descending singular values. It needs the feature `faer`.
    ///
    /// Where values repeat, a derivative through their vectors is NaN.
    #[track_caller]
    pub fn svd(self) -> (Self, Vector<T>, Self) {
        on([self.0], |b, x| b.svd(&x[0]))
    }

    /// The thin `(q, r)`, with nothing negative on the diagonal of `r`. It needs the feature `faer`.
    #[track_caller]
    pub fn qr(self) -> (Self, Self) {
        on([self.0], |b, x| b.qr(&x[0]))
    }

    /// The matrix exponential.
    #[track_caller]
    pub fn expm(self) -> Self {
        on([self.0], |b, x| b.expm(&x[0]))
    }
}

/// The solution for the right side `b` of the system with these three diagonals, of which the
/// outer two are one shorter. It pivots, and takes linear time.
#[track_caller]
pub fn solve_tridiagonal<T: Float>(
    below: Vector<T>,
    main: Vector<T>,
    above: Vector<T>,
    b: Vector<T>,
) -> Vector<T> {
    let operands = [below.0, main.0, above.0, b.0];
    on(operands, |b, x| {
        b.solve_tridiagonal([&x[0], &x[1], &x[2], &x[3]])
    })
}
