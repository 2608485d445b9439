//! Traced arrays: making them, reading them and rearranging them.

use std::marker::PhantomData;
use std::sync::Arc;

use super::session::record;
use super::value::handle;
use super::{
    Coordinates, Element, IntoIndex, IntoValue, Node, Number, Scalar, Tensor, TensorView, Value,
};
use crate::builder::Ty;
use crate::{Result, ir};

/// A traced rectangular array of rank `R`, whose elements are any [`Value`].
///
/// Its sizes are run-time values, so one compilation serves them all. An array of arrays, such as
/// `Array<Vector, 1>`, is ragged: its rows may differ in length. Arrays never change; an operation
/// gives a new one. Arrays of numbers have `+ - * / %` and the scalar functions, element by
/// element. An index out of bounds, or sizes that disagree, make the call fail.
#[must_use]
pub struct Array<V, const R: usize>(pub(super) Node, PhantomData<fn() -> V>);

/// A traced array of scalars, of rank 1.
pub type Vector<T = f64> = Array<Scalar<T>, 1>;

/// A traced array of scalars, of rank 2.
pub type Matrix<T = f64> = Array<Scalar<T>, 2>;

/// No other crate can name it, and so none can implement [`Ranked`].
pub trait IsArray {}

impl<V, const R: usize> IsArray for Array<V, R> {}

/// An [`Array`] of rank 1 to 8, with the types of one axis fewer and one more.
pub trait Ranked: Value + IsArray {
    /// A row: the array of one rank less, or at rank 1 the element.
    type Lower: Value;
    /// The array of one rank more.
    type Higher;
}

handle!([V: Value, const R: usize] Array<V, R>);
handle!([V: Value] Array<V, 1>, Vec<V::Data>, V::LEAVES);

impl<V: Value> Ranked for Array<V, 1> {
    type Lower = V;
    type Higher = Array<V, 2>;
}

macro_rules! ranks {
    ($($rank:literal)*) => {$(
        handle!([V: Value] Array<V, $rank>, Tensor<V::Data, $rank>, V::LEAVES);

        impl<V: Value> Ranked for Array<V, $rank> {
            type Lower = Array<V, { $rank - 1 }>;
            type Higher = Array<V, { $rank + 1 }>;
        }
    )*};
}

ranks!(2 3 4 5 6 7 8);

/// The array of this shape with `element(index)` at each index.
///
/// The closure is recorded as a loop's body, so it is not run once for each element. A reduction
/// of a `build` stores no array.
///
/// ```
/// use cotangent::prelude::*;
///
/// let outer = trace(|a: Vector, b: Vector| build((a.len(), b.len()), |(i, j)| a.at(i) * b.at(j)))?;
/// let product = outer.compile()?.call(([1.0, 2.0], [3.0, 4.0]))?;
/// assert_eq!(product.as_slice(), [3.0, 4.0, 6.0, 8.0]);
/// # Ok::<(), cotangent::Error>(())
/// ```
#[track_caller]
pub fn build<S: Coordinates<R>, E: IntoValue, const R: usize>(
    shape: S,
    mut element: impl FnMut(S::Index) -> E,
) -> Array<E::Value, R> {
    Array::wrap(record(|s| {
        s.builder.build(&s.integers(shape)?, |index| {
            let handle = |axis: usize| s.value(index[axis].clone());
            s.run_repeated(|| element(S::index(std::array::from_fn(handle))))
        })
    }))
}

/// The integers from 0 up to `count`, without it.
#[track_caller]
pub fn range(count: impl IntoIndex) -> Vector<i64> {
    Array::wrap(record(|s| s.builder.range(&s.term(count.index_node())?)))
}

/// So many copies of a value.
#[track_caller]
pub fn replicate<E: IntoValue>(count: impl IntoIndex, value: E) -> Array<E::Value, 1> {
    Array::wrap(record(|s| {
        s.builder
            .replicate(&s.term(count.index_node())?, &s.of(value)?)
    }))
}

/// The array of these values. For plain data, [`constant`] is cheaper.
#[track_caller]
pub fn array<E: IntoValue>(elements: impl IntoIterator<Item = E>) -> Array<E::Value, 1> {
    let elements: Vec<E> = elements.into_iter().collect();
    Array::wrap(record(|s| {
        let terms: Result<Vec<_>> = elements.into_iter().map(|element| s.of(element)).collect();
        s.builder.array(&E::Value::ty().0, &terms?)
    }))
}

/// A copy of a slice or a tensor, kept in the compiled function. Its size costs no compile time.
#[track_caller]
pub fn constant<'a, T: Element, const R: usize>(
    data: impl Into<TensorView<'a, T, R>>,
) -> Array<Scalar<T>, R> {
    const { assert!(R > 0, "an array has at least one axis") };
    let data = data.into();
    Array::wrap(record(|s| {
        let (shape, elements) = (data.shape().to_vec(), T::elements(data.as_slice().to_vec()));
        s.builder
            .table(T::SCALAR, Arc::new(ir::Array { shape, elements }))
    }))
}

impl<V: Value, const R: usize> Array<V, R> {
    fn language_type() -> Ty {
        Ty::array(V::ty().0, R)
    }

    /// The size of the outer axis.
    #[track_caller]
    pub fn len(self) -> Scalar<i64> {
        Scalar::wrap(record(|s| s.builder.len(&s.term(self.0)?)))
    }

    /// The size of each axis.
    #[track_caller]
    pub fn shape(self) -> [Scalar<i64>; R] {
        Value::from_node(record(|s| {
            Ok(s.builder.tuple(&s.builder.shape(&s.term(self.0)?)?))
        }))
    }

    /// The element at `i`, or at `(i, j)`, and so on.
    #[track_caller]
    pub fn at(self, index: impl Coordinates<R>) -> V {
        V::from_node(record(|s| {
            s.builder.index(&s.term(self.0)?, &s.integers(index)?)
        }))
    }

    /// The array of one rank less at an index of the outer axis. It is not a copy.
    #[track_caller]
    pub fn row(self, index: impl IntoIndex) -> <Self as Ranked>::Lower
    where
        Self: Ranked,
    {
        let index = index.index_node();
        Value::from_node(record(|s| {
            s.builder.index(&s.term(self.0)?, &[s.term(index)?])
        }))
    }

    /// The outer axis from `from` up to `to`, without it. It is not a copy.
    #[track_caller]
    pub fn slice(self, from: impl IntoIndex, to: impl IntoIndex) -> Self {
        let (from, to) = (from.index_node(), to.index_node());
        Self::wrap(record(|s| {
            s.builder
                .slice(&s.term(self.0)?, &s.term(from)?, &s.term(to)?)
        }))
    }

    /// The same elements in row-major order, in a shape that holds as many.
    #[track_caller]
    pub fn reshape<const S: usize>(self, shape: impl Coordinates<S>) -> Array<V, S> {
        Array::wrap(record(|s| {
            s.builder.reshape(&s.term(self.0)?, &s.integers(shape)?)
        }))
    }

    /// This array and then the other, along the outer axis.
    #[track_caller]
    pub fn concat(self, other: Self) -> Self {
        Self::wrap(record(|s| {
            s.builder.concat(&s.term(self.0)?, &s.term(other.0)?)
        }))
    }

    /// The function of each element.
    #[track_caller]
    pub fn map<E: IntoValue>(self, mut function: impl FnMut(V) -> E) -> Array<E::Value, R> {
        Array::wrap(record(|s| {
            s.builder.map(&s.term(self.0)?, |x| {
                s.run_repeated(|| function(s.value(x.clone())))
            })
        }))
    }

    /// The pairs of elements of two arrays of one shape.
    #[track_caller]
    pub fn zip<U: Value>(self, other: Array<U, R>) -> Array<(V, U), R> {
        Array::wrap(record(|s| {
            s.builder.zip(&s.term(self.0)?, &s.term(other.0)?)
        }))
    }

    /// The array with one element replaced. It takes constant time if `self` is not used again.
    #[track_caller]
    pub fn update(self, index: impl Coordinates<R>, element: impl IntoValue<Value = V>) -> Self {
        Self::wrap(record(|s| {
            (s.builder).update(&s.term(self.0)?, &s.integers(index)?, &s.of(element)?)
        }))
    }

    /// The array with one row replaced by another of the same shape.
    #[track_caller]
    pub fn update_row(self, index: impl IntoIndex, row: <Self as Ranked>::Lower) -> Self
    where
        Self: Ranked,
    {
        let index = index.index_node();
        Self::wrap(record(|s| {
            s.builder
                .update(&s.term(self.0)?, &[s.term(index)?], &s.of(row)?)
        }))
    }
}

impl<V: Value> Array<V, 1> {
    /// The elements as a Rust array, as in `let [x, y, z] = point.unpack()`. The call fails unless
    /// there are `N`.
    #[track_caller]
    pub fn unpack<const N: usize>(self) -> [V; N] {
        Value::from_node(record(|s| {
            let (b, array) = (&s.builder, s.term(self.0)?);
            let what = "the array and the pattern that unpacks it";
            b.require_equal(what, &b.len(&array)?, &b.constant(N as i64))?;
            let elements = (0..N as i64).map(|k| b.index(&array, &[b.constant(k)]));
            Ok(b.tuple(&elements.collect::<Result<Vec<_>>>()?))
        }))
    }
}

impl<V: Value> Array<V, 2> {
    /// The rows as columns.
    #[track_caller]
    pub fn transpose(self) -> Self {
        Self::wrap(record(|s| s.builder.transpose(&s.term(self.0)?)))
    }
}

impl<Row: Ranked<Higher: Value>> Array<Row, 1> {
    /// These arrays, which must have one shape, as the rows of a rectangular one.
    #[track_caller]
    pub fn stack(self) -> Row::Higher {
        Value::from_node(record(|s| s.builder.stack(&s.of(self)?)))
    }
}

impl<T: Number, const R: usize> Array<Scalar<T>, R> {
    /// The array with each of `values` added to the element at its index. Indices may repeat.
    #[track_caller]
    pub fn scatter_add<I>(self, indices: Array<I, 1>, values: Vector<T>) -> Self
    where
        I: Coordinates<R> + Value,
    {
        self.scatter(indices.0, values.0)
    }

    /// The array with each row of `rows` added to the row at its index. Indices may repeat.
    #[track_caller]
    pub fn scatter_add_rows(self, indices: Vector<i64>, rows: Self) -> Self {
        self.scatter(indices.0, rows.0)
    }

    #[track_caller]
    fn scatter(self, indices: Node, values: Node) -> Self {
        Self::wrap(record(|s| {
            (s.builder).scatter_add(&s.term(self.0)?, &s.term(indices)?, &s.term(values)?)
        }))
    }
}
