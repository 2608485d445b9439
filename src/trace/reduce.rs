//! Reductions and linear algebra.

use super::session::record;
use super::{Array, Float, IntoValue, Matrix, Node, Number, Ranked, Scalar, Value, Vector};
use crate::Result;
use crate::builder::Extreme::{Maximum, Minimum};
use crate::builder::{Builder, Order, Term};

#[track_caller]
fn of_one<Y: Value>(x: Node, op: impl FnOnce(&Builder, &Term) -> Result<Term>) -> Y {
    Y::from_node(record(|s| op(&s.builder, &s.term(x)?)))
}

#[track_caller]
fn of_two<Y: Value>(a: Node, b: Node, op: fn(&Builder, &Term, &Term) -> Result<Term>) -> Y {
    Y::from_node(record(|s| op(&s.builder, &s.term(a)?, &s.term(b)?)))
}

impl<T: Number, const R: usize> Array<Scalar<T>, R> {
    /// The sum of all the elements, in any grouping.
    #[track_caller]
    pub fn sum(self) -> Scalar<T> {
        of_one(self.0, Builder::sum)
    }

    /// The product of all the elements.
    #[track_caller]
    pub fn product(self) -> Scalar<T> {
        of_one(self.0, Builder::product)
    }

    /// The first largest element: NaN if any is, and the type's lowest value if there is none.
    #[track_caller]
    pub fn maximum(self) -> Scalar<T> {
        of_one(self.0, |b, x| b.extreme(Maximum, x))
    }

    /// The first smallest element: NaN if any is, and the type's highest value if there is none.
    #[track_caller]
    pub fn minimum(self) -> Scalar<T> {
        of_one(self.0, |b, x| b.extreme(Minimum, x))
    }
}

/// Along the innermost axis. The rank drops by one.
impl<T: Number, const R: usize> Array<Scalar<T>, R>
where
    Self: Ranked,
{
    /// The sum of each innermost row.
    #[track_caller]
    pub fn sum_inner(self) -> <Self as Ranked>::Lower {
        of_one(self.0, Builder::sum_inner)
    }

    /// The maximum of each innermost row.
    #[track_caller]
    pub fn maximum_inner(self) -> <Self as Ranked>::Lower {
        of_one(self.0, |b, x| b.extreme_inner(Maximum, x))
    }

    /// The minimum of each innermost row.
    #[track_caller]
    pub fn minimum_inner(self) -> <Self as Ranked>::Lower {
        of_one(self.0, |b, x| b.extreme_inner(Minimum, x))
    }
}

impl<V: Value, const R: usize> Array<V, R>
where
    Self: Ranked,
{
    /// Combines each innermost row, with `init` once at its left. `combine` must be associative,
    /// since it may be regrouped; the order is kept. The rank drops by one.
    #[track_caller]
    pub fn fold_inner<E: IntoValue<Value = V>>(
        self,
        init: impl IntoValue<Value = V>,
        combine: impl FnMut(V, V) -> E,
    ) -> <Self as Ranked>::Lower {
        self.fold_rows(Order::Kept, init, combine)
    }

    /// As [`fold_inner`](Self::fold_inner), for a `combine` that may also be reordered. That is
    /// faster on a long vector.
    #[track_caller]
    pub fn fold_inner_commutative<E: IntoValue<Value = V>>(
        self,
        init: impl IntoValue<Value = V>,
        combine: impl FnMut(V, V) -> E,
    ) -> <Self as Ranked>::Lower {
        self.fold_rows(Order::Free, init, combine)
    }

    #[track_caller]
    fn fold_rows<E: IntoValue<Value = V>>(
        self,
        order: Order,
        init: impl IntoValue<Value = V>,
        mut combine: impl FnMut(V, V) -> E,
    ) -> <Self as Ranked>::Lower {
        Value::from_node(record(|s| {
            s.builder
                .fold_inner(order, &s.term(self.0)?, &s.of(init)?, |a, b| {
                    s.run_repeated(|| combine(s.value(a.clone()), s.value(b.clone())))
                })
        }))
    }
}

impl<T: Float, const R: usize> Array<Scalar<T>, R> {
    /// The square root of the sum of the squares. Its gradient at 0 is 0.
    #[track_caller]
    pub fn norm(self) -> Scalar<T> {
        of_one(self.0, Builder::norm)
    }

    /// `self.exp().sum().ln()`, without overflow.
    #[track_caller]
    pub fn logsumexp(self) -> Scalar<T> {
        of_one(self.0, Builder::logsumexp)
    }
}

impl<T: Number> Vector<T> {
    /// The index of the first NaN, or else of the first largest element. It fails on no elements.
    #[track_caller]
    pub fn argmax(self) -> Scalar<i64> {
        of_one(self.0, |b, x| b.arg_extreme(Maximum, x))
    }

    /// The index of the first NaN, or else of the first smallest element. It fails on no elements.
    #[track_caller]
    pub fn argmin(self) -> Scalar<i64> {
        of_one(self.0, |b, x| b.arg_extreme(Minimum, x))
    }

    /// The inner product.
    #[track_caller]
    pub fn dot(self, other: Self) -> Scalar<T> {
        of_two(self.0, other.0, Builder::dot)
    }
}

impl<T: Number> Matrix<T> {
    /// The product with a column vector.
    #[track_caller]
    pub fn matvec(self, vector: Vector<T>) -> Vector<T> {
        of_two(self.0, vector.0, Builder::matvec)
    }

    /// The matrix product.
    #[track_caller]
    pub fn matmul(self, other: Self) -> Self {
        of_two(self.0, other.0, Builder::matmul)
    }
}

impl<T: Float> Matrix<T> {
    /// The lower triangular `l` with `l lᵀ = self`, from the lower triangle alone. A matrix that is
    /// not positive definite gives NaNs.
    #[track_caller]
    pub fn cholesky(self) -> Self {
        of_one(self.0, Builder::cholesky)
    }

    /// The `x` with `self x = b`, from the lower triangle alone.
    #[track_caller]
    pub fn solve_lower(self, b: Vector<T>) -> Vector<T> {
        of_two(self.0, b.0, Builder::solve_lower)
    }
}
