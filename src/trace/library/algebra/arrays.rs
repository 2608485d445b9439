//! Means, running sums, sorting, and parts of matrices.

use super::on;
use crate::trace::{Array, Float, Matrix, Number, Operand, Scalar, Value, Vector};

impl<V: Value, const R: usize> Array<V, R>
where
    Self: Value,
{
    /// The elements, or above rank 1 the rows, at these indices. They may repeat.
    #[track_caller]
    pub fn take(self, indices: Vector<i64>) -> Self {
        on([self.0, indices.0], |b, x| b.take(&x[0], &x[1]))
    }
}

impl<V: Value> Array<V, 1> {
    /// The matrix with `count` copies of this vector as its rows. It is not stored where it is only
    /// read, so this is how a row goes with every row of a matrix.
    ///
    /// ```
    /// use cotangent::prelude::*;
    ///
    /// let shifted = trace(|m: Matrix, row: Vector| m + row.broadcast_rows(m.len()))?.compile()?;
    /// let m = Tensor::new([2, 2], vec![1.0, 2.0, 3.0, 4.0])?;
    /// assert_eq!(shifted.call((&m, [10.0, 20.0]))?.as_slice(), [11.0, 22.0, 13.0, 24.0]);
    /// # Ok::<(), cotangent::Error>(())
    /// ```
    #[track_caller]
    pub fn broadcast_rows(self, count: impl Operand<Scalar<i64>>) -> Array<V, 2> {
        on([self.0, count.operand()], |b, x| {
            b.broadcast_rows(&x[0], &x[1])
        })
    }
}

impl<V: Value> Array<V, 2> {
    /// A column.
    #[track_caller]
    pub fn column(self, index: impl Operand<Scalar<i64>>) -> Array<V, 1> {
        on([self.0, index.operand()], |b, x| b.column(&x[0], &x[1]))
    }

    /// The main diagonal, which is as long as the shorter side.
    #[track_caller]
    pub fn diagonal(self) -> Array<V, 1> {
        on([self.0], |b, x| b.diagonal(&x[0]))
    }
}

impl<T: Float, const R: usize> Array<Scalar<T>, R> {
    /// The mean of all the elements: NaN if there is none.
    #[track_caller]
    pub fn mean(self) -> Scalar<T> {
        on([self.0], |b, x| b.mean(&x[0]))
    }
}

impl<T: Number> Vector<T> {
    /// The sum of each element and those before it. A narrow type's is kept wide as it runs.
    #[track_caller]
    pub fn cumsum(self) -> Self {
        on([self.0], |b, x| b.cumsum(&x[0]))
    }

    /// The elements in ascending order. Equal ones keep theirs, and NaN comes last.
    #[track_caller]
    pub fn sort(self) -> Self {
        on([self.0], |b, x| b.sort(&x[0]))
    }

    /// The indices of the elements in the order of [`Self::sort`].
    #[track_caller]
    pub fn argsort(self) -> Vector<i64> {
        on([self.0], |b, x| b.argsort(&x[0]))
    }

    /// The leftmost place in this sorted vector at which `value` could go.
    #[track_caller]
    pub fn searchsorted(self, value: impl Operand<Scalar<T>>) -> Scalar<i64> {
        on([self.0, value.operand()], |b, x| {
            b.searchsorted(&x[0], &x[1])
        })
    }

    /// The square matrix with this diagonal, and zeros elsewhere.
    #[track_caller]
    pub fn diag(self) -> Matrix<T> {
        on([self.0], |b, x| b.diag(&x[0]))
    }

    /// The matrix with `self[i] * other[j]` at `(i, j)`.
    #[track_caller]
    pub fn outer(self, other: Self) -> Matrix<T> {
        on([self.0, other.0], |b, x| b.outer(&x[0], &x[1]))
    }

    /// The cross product of vectors of length 3.
    #[track_caller]
    pub fn cross(self, other: Self) -> Self {
        on([self.0, other.0], |b, x| b.cross(&x[0], &x[1]))
    }
}

impl<T: Float> Vector<T> {
    /// The exponentials, scaled to sum to 1. They do not overflow.
    #[track_caller]
    pub fn softmax(self) -> Self {
        on([self.0], |b, x| b.softmax(&x[0]))
    }

    /// The logarithms of [`Self::softmax`], also where that underflows.
    #[track_caller]
    pub fn log_softmax(self) -> Self {
        on([self.0], |b, x| b.log_softmax(&x[0]))
    }
}

impl<T: Float> Scalar<T> {
    /// The value here of the broken line through ascending `knots` and their `values`, which is
    /// constant outside them. A knot has the slope on its right, if it has one.
    #[track_caller]
    pub fn interp(self, knots: Vector<T>, values: Vector<T>) -> Self {
        on([self.0, knots.0, values.0], |b, x| {
            b.interp(&x[0], &x[1], &x[2])
        })
    }
}
