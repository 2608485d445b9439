//! Jacobians and Hessians as matrices: each side's floats are laid out as one vector of `f64`.

use crate::Result;
use crate::builder::flat::{flatten, unflatten};
use crate::builder::{Builder, Term};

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
