//! A sparse Jacobian or Hessian that is ready to be called.

use std::fmt;
use std::marker::PhantomData;

use super::{Input, Value};
use crate::builder::{Builder, Built, Ty};
use crate::call::{Packing, collect};
use crate::sparse::{Arguments, Evaluator, Order, Problem, SparseMatrix};
use crate::{Options, Result, Workspace};

#[doc = include_str!("../../docs/sparse.md")]
pub struct SparseDerivative<A> {
    evaluator: Evaluator,
    types: PhantomData<fn(A)>,
}

impl<A: Value> SparseDerivative<A> {
    /// `function` is of one parameter, whose parts `parameters` are.
    pub(super) fn new(
        order: Order,
        (function, options): (Built, Options),
        selection: Option<&Built>,
        parameters: &[Ty],
        arguments: impl Input<A>,
        workspace: &mut Workspace,
    ) -> Result<Self> {
        let ty = &function.params[0];
        let selection = selection.cloned().unwrap_or_else(|| {
            let b = Builder::new(function.locations[0].clone());
            let all = b.parameter(ty);
            b.finish(std::slice::from_ref(&all), &all)
        });
        let name = |(k, ty): (usize, &Ty)| vec![format!("argument {k}"); ty.width()];
        let mut names: Vec<String> = parameters.iter().enumerate().flat_map(name).collect();
        names.resize(A::LEAVES, "the arguments".into());
        let packing = Packing::of(ty, &Ty::F64);
        let problem = Problem {
            order,
            arguments: collect(&ty.leaf_types(), |leaf, to| arguments.write(leaf, to))?,
            function,
            selection,
            names,
            options: options.with_packing(packing),
        };
        Ok(Self {
            evaluator: Evaluator::new(problem, workspace)?,
            types: PhantomData,
        })
    }

    /// The matrix of the last call. Before any, it shows the pattern and holds zeros; after one
    /// that failed, its values are unspecified.
    pub fn matrix(&self) -> &SparseMatrix {
        self.evaluator.results().1
    }

    /// Gives a vector and its Jacobian: the floats of the function's result, or for a Hessian those
    /// of its gradient. Both lie in this value's own storage, which each call overwrites.
    ///
    /// # Errors
    /// If the function fails, or the arguments have other sizes than the pattern was found for, or
    /// other integers where it depends on them.
    pub fn call(&mut self, arguments: impl Input<A>) -> Result<(&[f64], &SparseMatrix)> {
        Workspace::of_thread(|workspace| self.call_with(workspace, &arguments).map(|_| ()))?;
        Ok(self.evaluator.results())
    }

    /// As [`call`](Self::call), in a workspace of your own, which can limit memory or be interrupted.
    pub fn call_with(
        &mut self,
        workspace: &mut Workspace,
        arguments: impl Input<A>,
    ) -> Result<(&[f64], &SparseMatrix)> {
        let arguments = Arguments {
            leaves: A::LEAVES,
            write: &|leaf, place| arguments.write(leaf, place),
        };
        self.evaluator.call(workspace, arguments)?;
        Ok(self.evaluator.results())
    }
}

/// A clone shares the pattern and the code, and has storage of its own.
impl<A> Clone for SparseDerivative<A> {
    fn clone(&self) -> Self {
        Self {
            evaluator: self.evaluator.clone(),
            types: PhantomData,
        }
    }
}

impl<A: Value> fmt::Debug for SparseDerivative<A> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "SparseDerivative({}: {:?})", A::ty().0, self.evaluator)
    }
}
