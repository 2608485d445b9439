//! A term's floats as one vector of `f64`: fields in order, and arrays in row-major order.

use super::{BinaryOp, Builder, Term, Ty};
use crate::error::Result;
use crate::ir::{Binary, Scalar};

/// How many floats the term holds.
pub fn count(b: &Builder, term: &Term) -> Result<Term> {
    let of = |part: Term| count(b, &part);
    match &term.ty {
        ty if !ty.holds_floats() => Ok(b.constant(0_i64)),
        Ty::Scalar(_) => Ok(b.constant(1_i64)),
        Ty::Tuple(_) => (b.parts(term)?.into_iter()).try_fold(b.constant(0_i64), |all, part| {
            b.binary(BinaryOp::Add, &all, &of(part)?)
        }),
        Ty::Option(_) => b.match_option(term, of, || Ok(b.constant(0_i64))),
        Ty::Either(_) => b.match_either(term, of, of),
        Ty::Array(element, _) if element.as_scalar().is_some() => volume(b, term),
        Ty::Array(element, _) if let Some(width) = fixed_count(element) => {
            b.binary(BinaryOp::Mul, &volume(b, term)?, &b.constant(width))
        }
        Ty::Array(..) => b.sum(&b.map(term, of)?),
    }
}

/// How many floats each value of a type holds, if it is made of scalars and tuples alone.
fn fixed_count(ty: &Ty) -> Option<i64> {
    match ty {
        _ if !ty.holds_floats() => Some(0),
        Ty::Scalar(_) => Some(1),
        Ty::Tuple(parts) => parts.iter().map(fixed_count).sum(),
        _ => None,
    }
}

fn volume(b: &Builder, array: &Term) -> Result<Term> {
    let sizes = b.shape(array)?;
    (sizes[1..].iter()).try_fold(sizes[0].clone(), |all, size| {
        b.binary(BinaryOp::Mul, &all, size)
    })
}

fn as_vector(b: &Builder, array: &Term) -> Result<Term> {
    match array.ty.rank() {
        1 => Ok(array.clone()),
        _ => b.reshape(array, &[volume(b, array)?]),
    }
}

/// Adds the term's floats to `pieces`, as scalars and vectors of `f64`.
fn gather(b: &Builder, term: &Term, pieces: &mut Vec<Term>) -> Result<()> {
    match &term.ty {
        ty if !ty.holds_floats() => {}
        Ty::Tuple(_) => {
            for part in b.parts(term)? {
                gather(b, &part, pieces)?;
            }
        }
        Ty::Scalar(_) => pieces.push(b.cast(term, Scalar::F64)?),
        Ty::Array(element, _) if element.as_scalar().is_some() => {
            pieces.push(as_vector(b, &b.cast(term, Scalar::F64)?)?);
        }
        Ty::Array(element, _) if let Some(width) = fixed_count(element) => {
            let (items, width) = (as_vector(b, term)?, b.literal(width));
            let rows = b.tabulate_blocks(&b.dims(&items), &[width], &mut |at| {
                flatten(b, &b.read(&items, at))
            })?;
            pieces.push(as_vector(b, &rows)?);
        }
        // Laying floats out is the transpose of reading them back.
        _ => {
            let zeros = b.replicate(&count(b, term)?, &b.constant(0.0))?;
            pieces.push(b.vjp(&zeros, term, |vector| unflatten(b, term, vector))?.1);
        }
    }
    Ok(())
}

/// The term's floats, as vectors that follow one another.
pub fn pieces(b: &Builder, term: &Term) -> Result<Vec<Term>> {
    let mut pieces = Vec::new();
    gather(b, term, &mut pieces)?;
    let runs = pieces.chunk_by(|a, b| a.ty.rank() + b.ty.rank() == 0);
    let vectors = runs.map(|run| match run[0].ty.rank() {
        0 => b.array(&Ty::F64, run),
        _ => Ok(run[0].clone()),
    });
    vectors.collect()
}

pub fn flatten(b: &Builder, term: &Term) -> Result<Term> {
    let vectors = pieces(b, term)?.into_iter().map(Ok);
    let joined = vectors.reduce(|all, next| b.concat(&all?, &next?));
    joined.unwrap_or_else(|| b.array(&Ty::F64, &[]))
}

pub fn unflatten(b: &Builder, like: &Term, vector: Term) -> Result<Term> {
    if like.ty == vector.ty {
        return Ok(vector);
    }
    refill(b, like, &vector, &b.constant(0_i64))
}

/// `like`, with its floats replaced by those of the vector from `start` on.
fn refill(b: &Builder, like: &Term, vector: &Term, start: &Term) -> Result<Term> {
    let payload = |payload: Term| refill(b, &payload, vector, start);
    let after = |start: &Term, term: &Term| b.binary(BinaryOp::Add, start, &count(b, term)?);
    let types = like.ty.children();
    match &like.ty {
        ty if !ty.holds_floats() => Ok(like.clone()),
        Ty::Scalar(scalar) => b.cast(&b.index(vector, std::slice::from_ref(start))?, *scalar),
        Ty::Tuple(_) => {
            let (mut parts, mut next) = (Vec::new(), start.clone());
            for part in b.parts(like)? {
                parts.push(refill(b, &part, vector, &next)?);
                next = after(&next, &part)?;
            }
            Ok(b.tuple(&parts))
        }
        Ty::Option(_) => {
            b.match_option(like, |x| Ok(b.some(&payload(x)?)), || Ok(b.none(&types[0])))
        }
        Ty::Either(_) => b.match_either(
            like,
            |x| Ok(b.left(&payload(x)?, &types[1])),
            |x| Ok(b.right(&types[0], &payload(x)?)),
        ),
        Ty::Array(element, _) if let Some(scalar) = element.as_scalar() => {
            let floats = b.slice(vector, start, &after(start, like)?)?;
            b.cast(&b.reshape(&floats, &b.shape(like)?)?, scalar)
        }
        Ty::Array(element, _) if let Some(width) = fixed_count(element) => {
            let dims = b.dims(like);
            b.tabulate(&dims, &mut |at| {
                let item = (at.iter().zip(&dims).skip(1)).fold(at[0], |rows, (&index, &size)| {
                    b.operate(Binary::Add, b.operate(Binary::Mul, rows, size), index)
                });
                let before = Term::int(b.operate(Binary::Mul, item, b.literal(width)));
                let start = b.binary(BinaryOp::Add, start, &before)?;
                refill(b, &b.read(like, at), vector, &start)
            })
        }
        Ty::Array(..) => {
            let ends = b.scan(&as_vector(b, like)?, start, |end, x| after(&end, &x))?;
            let pairs = b.zip(like, &b.reshape(&ends, &b.shape(like)?)?)?;
            b.map(&pairs, |pair| {
                let (element, end) = (b.field(&pair, 0)?, b.field(&pair, 1)?);
                let start = b.binary(BinaryOp::Sub, &end, &count(b, &element)?)?;
                refill(b, &element, vector, &start)
            })
        }
    }
}
