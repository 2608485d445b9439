//! Sparse Jacobians and Hessians of a model's functions.

use std::fmt;
use std::sync::Arc;
use std::time::Duration;

use smallvec::SmallVec;

use super::{Argument, Function, Value, argument, leaves};
use crate::builder::{Builder, Built, Term};
use crate::sparse::{Arguments, Evaluator, Order, Problem, SparseMatrix};
use crate::syntax::Signature;
use crate::{Options, Result, Workspace};

/// A sparse Jacobian or Hessian of a [`Function`], with the storage of its results. It behaves as
/// [that of a traced function](crate::SparseDerivative) does.
///
/// A clone shares the pattern and the code, and has storage of its own.
#[derive(Clone)]
pub struct SparseDerivative {
    signature: Arc<Signature>,
    pub(crate) evaluator: Evaluator,
}

impl SparseDerivative {
    /// `prepared` is the function's program and its options, and `varied` its parameters' positions.
    pub(super) fn new(
        order: Order,
        function: &Function,
        (built, options): (Built, Options),
        varied: &[usize],
        arguments: &[Value],
        workspace: &mut Workspace,
    ) -> Result<Self> {
        let b = Builder::new(built.locations[0].clone());
        let params: Vec<Term> = built.params.iter().map(|ty| b.parameter(ty)).collect();
        let picked: Vec<Term> = varied.iter().map(|&k| params[k].clone()).collect();
        let names = (function.parameters.iter().zip(&built.params))
            .flat_map(|(parameter, ty)| vec![format!("`{}`", parameter.name); ty.width()]);
        let problem = Problem {
            order,
            selection: b.finish(&params, &b.tuple(&picked)),
            names: names.collect(),
            arguments: leaves::flatten(&function.signature, arguments)?,
            function: built,
            options,
        };
        Ok(Self {
            signature: function.signature.clone(),
            evaluator: Evaluator::new(problem, workspace)?,
        })
    }

    /// The matrix of the last call. Before any, it shows the pattern and holds zeros; after one
    /// that failed, its values are unspecified.
    pub fn matrix(&self) -> &SparseMatrix {
        self.evaluator.results().1
    }

    /// How long the pattern took to find, for the command's `bench`.
    #[doc(hidden)]
    pub fn search_time(&self) -> Duration {
        self.evaluator.search_time
    }

    /// Gives a vector and its Jacobian: the floats of the function's result, or for a Hessian those
    /// of its gradient. Both lie in this value's own storage, which each call overwrites.
    ///
    /// # Errors
    /// If the function fails, or the arguments have other sizes than the pattern was found for, or
    /// other integers where it depends on them.
    pub fn call(&mut self, arguments: &[Value]) -> Result<(&[f64], &SparseMatrix)> {
        let arguments: SmallVec<[Argument; 16]> = arguments.iter().map(Argument::from).collect();
        Workspace::of_thread(|workspace| self.call_with(workspace, &arguments).map(|_| ()))?;
        Ok(self.evaluator.results())
    }

    /// As [`call`](Self::call), in a workspace of your own, and on borrowed arguments.
    pub fn call_with(
        &mut self,
        workspace: &mut Workspace,
        arguments: &[Argument],
    ) -> Result<(&[f64], &SparseMatrix)> {
        let mut data = argument::Parts::new();
        argument::flatten(&self.signature, arguments, &mut data)?;
        let data = &data[..];
        let arguments = Arguments {
            leaves: data.len(),
            write: &|leaf, place| data[leaf].write(place),
        };
        self.evaluator.call(workspace, arguments)?;
        Ok(self.evaluator.results())
    }
}

impl fmt::Debug for SparseDerivative {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let name = &self.signature.name;
        write!(f, "SparseDerivative({name}: {:?})", self.evaluator)
    }
}
