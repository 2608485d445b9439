//! Constants, tuples and variants.

use std::sync::Arc;

use super::{Builder, Term, Ty};
use crate::error::Result;
use crate::ir::{Array, Failure, Literal, Prim, Scalar, Table};

impl Builder {
    pub fn constant(&self, value: impl Into<Literal>) -> Term {
        let value = value.into();
        Term::scalar(value.scalar, self.literal(value))
    }

    /// A constant array of scalars of this kind. Its size costs no compile time.
    pub fn table(&self, scalar: Scalar, array: Arc<Array>) -> Result<Term> {
        let rank = array.shape.len();
        self.require_rank(rank)?;
        let table = self.emit(|e| e.prim(Prim::Table(Table(scalar, array)), &[]));
        self.term(Ty::array(Ty::Scalar(scalar), rank), vec![table])
    }

    /// A term of fresh variables: a parameter of the function, or of a region.
    pub fn parameter(&self, ty: &Ty) -> Term {
        let types = ty.leaf_types().into_iter();
        let leaves = self.emit(|e| types.map(|leaf| e.vars.fresh(leaf)).collect());
        let ty = ty.clone();
        Term { ty, leaves }
    }

    /// Zeros and empty arrays, for a place that is never read.
    pub fn placeholder(&self, ty: &Ty) -> Term {
        let types = ty.leaf_types();
        let leaves = self.emit(|e| types.iter().map(|leaf| e.placeholder(leaf)).collect());
        let ty = ty.clone();
        Term { ty, leaves }
    }

    /// The language's `error`: fails with this text when it runs.
    pub fn raise(&self, text: &str, ty: &Ty) -> Result<Term> {
        let zero = self.literal(0i64);
        self.check(Failure::Raised(text.into()), zero, zero);
        self.term(ty.clone(), self.placeholder(ty).leaves)
    }

    /// A tuple, or with no parts the unit.
    pub fn tuple(&self, parts: &[Term]) -> Term {
        let ty = Ty::tuple(parts.iter().map(|part| part.ty.clone()));
        let leaves = match parts {
            [] => vec![self.literal(false)],
            _ => parts.iter().flat_map(|p| &p.leaves).copied().collect(),
        };
        Term { ty, leaves }
    }

    pub fn parts(&self, tuple: &Term) -> Result<Vec<Term>> {
        match tuple.ty {
            Ty::Tuple(_) => Ok(tuple.children()),
            _ => Err(self.mismatch("mismatched types", "a tuple", &tuple.ty)),
        }
    }

    pub fn field(&self, tuple: &Term, position: usize) -> Result<Term> {
        let part = self.parts(tuple)?.into_iter().nth(position);
        part.ok_or_else(|| self.error(format!("`{}` has no field {position}", tuple.ty)))
    }

    fn variant(&self, ty: Ty, tag: bool, payloads: &[&Term]) -> Term {
        let mut leaves = vec![self.literal(tag)];
        leaves.extend(payloads.iter().flat_map(|payload| &payload.leaves));
        Term { ty, leaves }
    }

    pub fn some(&self, payload: &Term) -> Term {
        self.variant(Ty::option(payload.ty.clone()), true, &[payload])
    }

    pub fn none(&self, payload: &Ty) -> Term {
        self.placeholder(&Ty::option(payload.clone()))
    }

    pub fn left(&self, payload: &Term, right: &Ty) -> Term {
        let ty = Ty::either(payload.ty.clone(), right.clone());
        self.variant(ty, true, &[payload, &self.placeholder(right)])
    }

    pub fn right(&self, left: &Ty, payload: &Term) -> Term {
        let ty = Ty::either(left.clone(), payload.ty.clone());
        self.variant(ty, false, &[&self.placeholder(left), payload])
    }
}
