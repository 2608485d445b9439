//! Jacobians and Hessians as matrices: each side's floats are laid out as one vector of `f64`.

use crate::Result;
use crate::builder::{BinaryOp, Builder, Term, Ty};
use crate::ir::Scalar;

/// Gives the value as a vector, and the Jacobian.
pub fn jacobian(
    b: &Builder,
    at: &Term,
    function: impl FnOnce(Term) -> Result<Term>,
) -> Result<(Term, Term)> {
    b.jacobian(&flatten(b, at)?, |x| {
        flatten(b, &function(unflatten(b, at, x)?)?)
    })
}

pub fn hessian(
    b: &Builder,
    at: &Term,
    function: impl FnOnce(Term) -> Result<Term>,
) -> Result<Term> {
    let (_, hessian) = b.hessian(&flatten(b, at)?, |x| function(unflatten(b, at, x)?))?;
    Ok(hessian)
}

/// The term with each float, and each array of floats, replaced in turn.
fn replace(
    b: &Builder,
    term: &Term,
    each: &mut dyn FnMut(&Term, Scalar) -> Result<Term>,
) -> Result<Term> {
    match (&term.ty, term.ty.element().as_scalar()) {
        (ty, _) if !ty.holds_floats() => Ok(term.clone()),
        (_, Some(scalar)) => each(term, scalar),
        (Ty::Tuple(_), _) => {
            let parts = b
                .parts(term)?
                .into_iter()
                .map(|part| replace(b, &part, each));
            Ok(b.tuple(&parts.collect::<Result<Vec<_>>>()?))
        }
        (ty, _) => Err(b.error(format!(
            "a dense Jacobian or Hessian needs floats and rectangular arrays of them, but there is \
             a `{ty}`: use `jvp` or `vjp`"
        ))),
    }
}

fn count(b: &Builder, term: &Term) -> Result<Term> {
    if term.ty.rank() == 0 {
        return Ok(b.constant(1_i64));
    }
    let sizes = b.shape(term)?;
    (sizes[1..].iter()).try_fold(sizes[0].clone(), |all, size| {
        b.binary(BinaryOp::Mul, &all, size)
    })
}

fn flatten(b: &Builder, term: &Term) -> Result<Term> {
    let mut pieces = Vec::new();
    replace(b, term, &mut |piece, _| {
        pieces.push(b.cast(piece, Scalar::F64)?);
        Ok(piece.clone())
    })?;
    let runs = pieces.chunk_by(|a, b| a.ty.rank() + b.ty.rank() == 0);
    let vectors = runs.map(|run| match run[0].ty.rank() {
        0 => b.array(&Ty::F64, run),
        1 => Ok(run[0].clone()),
        _ => b.reshape(&run[0], &[count(b, &run[0])?]),
    });
    let joined = vectors.reduce(|all, next| b.concat(&all?, &next?));
    joined.unwrap_or_else(|| b.array(&Ty::F64, &[]))
}

fn unflatten(b: &Builder, like: &Term, vector: Term) -> Result<Term> {
    if like.ty == vector.ty {
        return Ok(vector);
    }
    let mut next = b.constant(0_i64);
    replace(b, like, &mut |piece, scalar| {
        let end = b.binary(BinaryOp::Add, &next, &count(b, piece)?)?;
        let start = std::mem::replace(&mut next, end);
        let wide = match piece.ty.rank() {
            0 => b.index(&vector, &[start])?,
            _ => b.reshape(&b.slice(&vector, &start, &next)?, &b.shape(piece)?)?,
        };
        b.cast(&wide, scalar)
    })
}
