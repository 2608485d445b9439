//! The transforms of constrained parameters, on `f64`.

use crate::builder::library::densities::Constraint;
use crate::builder::{BinaryOp, Term};
use crate::trace::session::{Node, Session, record};
use crate::{Array, Matrix, Operand, Result, Scalar, Value, Vector};

/// A [`Scalar`] or an [`Array`] of `f64`: what bounds can constrain.
pub trait Boundable: Value + sealed::Sealed {}

mod sealed {
    pub trait Sealed {}
}

impl sealed::Sealed for Scalar {}
impl Boundable for Scalar {}
impl<const R: usize> sealed::Sealed for Array<Scalar, R> {}
impl<const R: usize> Boundable for Array<Scalar, R> where Self: Value {}

/// No sizes for a scalar.
fn sizes(s: &Session, value: &Term) -> Vec<Term> {
    s.builder.shape(value).unwrap_or_default()
}

/// The value of these sizes, and the log-Jacobian.
fn constrain(s: &Session, how: &Constraint<Term>, free: &Term, sizes: &[Term]) -> Result<Term> {
    let b = &s.builder;
    let count = b.free_size(how, sizes)?;
    let free = match free.ty.rank() {
        0 => b.array(&free.ty, std::slice::from_ref(free))?,
        1 => free.clone(),
        _ => b.reshape(free, std::slice::from_ref(&count))?,
    };
    b.require_equal("the free numbers given and needed", &b.len(&free)?, &count)?;
    let (value, log_jacobian) = b.constrain(how, &free, sizes)?;
    Ok(b.tuple(&[value, log_jacobian]))
}

#[track_caller]
fn unconstrain(how: Constraint<Term>, value: Node) -> Vector {
    Vector::from_node(record(|s| s.builder.unconstrain(&how, &s.term(value)?)))
}

/// A value between two bounds, element by element, and the log-Jacobian. Either bound may be
/// infinite: with only a lower one the value is `lo + exp(free)`, and with both it is
/// `lo + (hi - lo) * sigmoid(free)`.
#[track_caller]
pub fn constrain_bounded<V: Boundable>(
    free: V,
    lo: impl Operand<V>,
    hi: impl Operand<V>,
) -> (V, Scalar) {
    Value::from_node(record(|s| {
        let how = Constraint::Between(s.term(lo.operand())?, s.term(hi.operand())?);
        let free = s.of(free)?;
        constrain(s, &how, &free, &sizes(s, &free))
    }))
}

/// The inverse of [`constrain_bounded`].
#[track_caller]
pub fn unconstrain_bounded<V: Boundable>(value: V, lo: impl Operand<V>, hi: impl Operand<V>) -> V {
    V::from_node(record(|s| {
        let how = Constraint::Between(s.term(lo.operand())?, s.term(hi.operand())?);
        let (b, value) = (&s.builder, s.of(value)?);
        let free = b.unconstrain(&how, &value)?;
        match value.ty.rank() {
            0 => b.index(&free, &[b.constant(0_i64)]),
            _ => b.reshape(&free, &sizes(s, &value)),
        }
    }))
}

/// An increasing vector, and the log-Jacobian. The first element is free, and each step is the
/// exponential of a free number.
#[track_caller]
pub fn constrain_ordered(free: Vector) -> (Vector, Scalar) {
    Value::from_node(record(|s| {
        let free = s.of(free)?;
        constrain(s, &Constraint::Ordered, &free, &sizes(s, &free))
    }))
}

/// The inverse of [`constrain_ordered`].
#[track_caller]
pub fn unconstrain_ordered(value: Vector) -> Vector {
    unconstrain(Constraint::Ordered, value.node())
}

/// A positive vector that sums to 1 and is one longer than `free`, by stick-breaking, and the
/// log-Jacobian of all its elements but the last. Zeros give equal elements.
#[track_caller]
pub fn constrain_simplex(free: Vector) -> (Vector, Scalar) {
    Value::from_node(record(|s| {
        let (b, free) = (&s.builder, s.of(free)?);
        let size = b.binary(BinaryOp::Add, &b.len(&free)?, &b.constant(1_i64))?;
        constrain(s, &Constraint::Simplex, &free, &[size])
    }))
}

/// The inverse of [`constrain_simplex`].
#[track_caller]
pub fn unconstrain_simplex(value: Vector) -> Vector {
    unconstrain(Constraint::Simplex, value.node())
}

/// The Cholesky factor of a correlation matrix with so many rows, from `rows * (rows - 1) / 2`
/// free numbers, and the log-Jacobian of its elements below the diagonal. Zeros give the identity.
#[track_caller]
pub fn constrain_cholesky_corr(free: Vector, rows: impl Operand<Scalar<i64>>) -> (Matrix, Scalar) {
    Value::from_node(record(|s| {
        let rows = s.term(rows.operand())?;
        constrain(
            s,
            &Constraint::CholeskyCorr,
            &s.of(free)?,
            &[rows.clone(), rows],
        )
    }))
}

/// The inverse of [`constrain_cholesky_corr`].
#[track_caller]
pub fn unconstrain_cholesky_corr(value: Matrix) -> Vector {
    unconstrain(Constraint::CholeskyCorr, value.node())
}
