//! Products of a function's derivatives with directions, which become further parameters, and its
//! whole Hessian.

use std::sync::Arc;

use super::{Function, Parameter, Point};
use crate::Result;
use crate::builder::{Size, Term, Ty};
use crate::model::Type;
use crate::syntax::{Declared, Signature};
use crate::trace::whole_hessian;

impl Function {
    /// The function that gives `(value, tangent)`, by forward mode. After this one's parameters it
    /// takes a direction for each named one, of its type and shape, called `d_NAME`.
    pub fn jvp(&self, wrt: &[&str]) -> Result<Self> {
        self.derive(wrt, self.directions(wrt)?, |point| {
            let (y, dy) =
                (point.builder).jvp(&point.at(), &point.seeds(), |x| point.value_at(x))?;
            Ok(vec![y, dy])
        })
    }

    /// The function that gives `(value, (gradient, ...))`, with the gradient by each named
    /// parameter of the value's inner product with a cotangent. That is its last parameter, of the
    /// value's type and shape, called `cotangent`.
    pub fn vjp(&self, wrt: &[&str]) -> Result<Self> {
        let mut declared = self.signature.result.clone();
        if declared.ty != self.built.result {
            declared.ty = self.built.result.clone();
            declared.sizes = vec![Size::Any; axes(&declared.ty)];
        }
        self.derive(wrt, vec![("cotangent".into(), declared)], |point| {
            let dy = point.seeds().children().remove(0);
            let (y, dx) = point.builder.vjp(&point.at(), &dy, |x| point.value_at(x))?;
            Ok(vec![y, dx])
        })
    }

    /// The function that gives `(value, (gradient, ...), (product, ...))`, where the products are
    /// the whole Hessian by the named parameters times a direction. It takes that as [`Self::jvp`]
    /// does. The value must be one float.
    pub fn hvp(&self, wrt: &[&str]) -> Result<Self> {
        self.derive(wrt, self.directions(wrt)?, |point| {
            let all = (point.builder).hvp(&point.at(), &point.seeds(), |x| point.value_at(x))?;
            Ok(<[Term; 3]>::from(all).into())
        })
    }

    /// The function that gives `(value, hessian)`, as one matrix of `f64` over all the floats of
    /// the named parameters: in the order named, and row-major within an array. The value must be
    /// one float.
    pub fn value_and_whole_hessian(&self, wrt: &[&str]) -> Result<Self> {
        self.derive(wrt, Vec::new(), |point| {
            let hessian = whole_hessian(&point.builder, &point.at(), |x| point.value_at(x))?;
            Ok(vec![point.value_at(point.at())?, hessian])
        })
    }

    fn directions(&self, wrt: &[&str]) -> Result<Vec<(String, Declared)>> {
        let direction = |name: &&str| {
            let (_, declared) = &self.signature.params[self.position(name)?];
            Ok((format!("d_{name}"), declared.clone()))
        };
        wrt.iter().map(direction).collect()
    }

    /// The same with further parameters, which the caller must add to its program. A name that is
    /// taken gains underscores.
    pub(super) fn with_parameters(&self, more: Vec<(String, Declared)>) -> Self {
        if more.is_empty() {
            return self.clone();
        }
        let mut signature = Signature::clone(&self.signature);
        let mut parameters = self.parameters.to_vec();
        for (mut name, declared) in more {
            while parameters.iter().any(|taken| taken.name == name) {
                name.push('_');
            }
            parameters.push(Parameter {
                name: name.clone(),
                ty: Type::of(&declared.ty),
                location: self.module.location(declared.span).to_string(),
            });
            signature.params.push((name, declared));
            signature.bound_inputs.push(Vec::new());
        }
        Self {
            signature: Arc::new(signature),
            parameters: parameters.into(),
            ..self.clone()
        }
    }
}

impl Point<'_> {
    /// The further parameters, as a tuple.
    fn seeds(&self) -> Term {
        self.builder.tuple(&self.args[self.function.params.len()..])
    }
}

fn axes(ty: &Ty) -> usize {
    ty.rank() + ty.children().iter().map(axes).sum::<usize>()
}
