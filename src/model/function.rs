//! A model's functions and their derivatives.

mod bind;
mod products;

use std::fmt;
use std::sync::Arc;

use super::{Compiled, SparseDerivative, Type, Value, listed, refusal};
use crate::builder::{Builder, Built, Term};
use crate::call;
use crate::contain::contained;
use crate::sparse::Order;
use crate::syntax::{Declared, Module, Signature};
use crate::{Options, Result, Workspace};

/// A function of a model, or a derivative of one. Cloning it is cheap.
#[derive(Clone)]
pub struct Function {
    pub(super) signature: Arc<Signature>,
    pub(super) parameters: Arc<[Parameter]>,
    pub(super) built: Arc<Built>,
    pub(super) module: Module,
    /// Its position in the module.
    pub(super) index: usize,
    /// If it holds bound data.
    pub(super) origin: Option<Arc<bind::Origin>>,
}

/// A parameter of a [`Function`].
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Parameter {
    /// Its name in the model file.
    pub name: String,
    /// Its type.
    pub ty: Type,
    /// Where it is declared, as `FILE:LINE:COLUMN`.
    pub location: String,
}

/// A function being differentiated: its arguments, and the positions of those that vary.
struct Point<'a> {
    builder: Builder,
    function: &'a Built,
    args: Vec<Term>,
    varied: Vec<usize>,
}

type Block = fn(&Builder, &Term, &dyn Fn(Term) -> Result<Term>) -> Result<(Term, Term)>;

impl Point<'_> {
    /// The function's value with the arguments at these positions replaced.
    fn value_with(&self, positions: &[usize], values: Vec<Term>) -> Result<Term> {
        let mut args = self.args[..self.function.params.len()].to_vec();
        for (&position, value) in positions.iter().zip(values) {
            args[position] = value;
        }
        self.builder.call(self.function, &args)
    }

    /// The arguments that vary, as a tuple.
    fn at(&self) -> Term {
        let varied: Vec<Term> = self.varied.iter().map(|&k| self.args[k].clone()).collect();
        self.builder.tuple(&varied)
    }

    fn value_at(&self, at: Term) -> Result<Term> {
        self.value_with(&self.varied, at.children())
    }

    fn value_and_grad(&self) -> Result<Vec<Term>> {
        let (value, gradient) = (self.builder).value_and_grad(&self.at(), |x| self.value_at(x))?;
        Ok(vec![value, gradient])
    }

    /// The value, and a block for each varied argument, made with the others held still.
    fn value_and_blocks(&self, block: Block) -> Result<Vec<Term>> {
        let of = |&k: &usize| {
            block(&self.builder, &self.args[k], &|x| {
                self.value_with(&[k], vec![x])
            })
        };
        let pairs = self.varied.iter().map(of).collect::<Result<Vec<_>>>()?;
        let (mut values, blocks): (Vec<_>, Vec<_>) = pairs.into_iter().unzip();
        let value = values.pop().map_or_else(|| self.value_at(self.at()), Ok)?;
        Ok(vec![value, self.builder.tuple(&blocks)])
    }
}

impl Function {
    pub(super) fn new(module: &Module, position: usize) -> Result<Self> {
        let signature = module
            .signatures()
            .nth(position)
            .expect("the function exists")
            .clone();
        let built = Arc::new(module.build(position)?);
        let parameter = |(name, declared): &(String, Declared)| Parameter {
            name: name.clone(),
            ty: Type::of(&declared.ty),
            location: module.location(declared.span).to_string(),
        };
        let parameters = signature.params.iter().map(parameter).collect();
        Ok(Self {
            signature,
            parameters,
            built,
            module: module.clone(),
            index: position,
            origin: None,
        })
    }

    /// Its name in the model file. A derivative keeps its function's name.
    pub fn name(&self) -> &str {
        &self.signature.name
    }

    /// The parameters, in order. A derivative has its function's, and then any directions.
    pub fn parameters(&self) -> &[Parameter] {
        &self.parameters
    }

    /// The type of the result.
    pub fn result(&self) -> Type {
        Type::of(&self.built.result)
    }

    /// The function that gives `(value, (gradient, ...))`, with a gradient by each named
    /// parameter. The value must be one float.
    ///
    /// A gradient has its parameter's type and shape. Its integers are 0 and its `bool`s `false`.
    pub fn value_and_grad(&self, wrt: &[&str]) -> Result<Self> {
        self.derive(wrt, Vec::new(), |point| point.value_and_grad())
    }

    /// The function that gives `(value, (jacobian, ...))`, with a Jacobian by each named parameter.
    ///
    /// A Jacobian is the value with each float replaced by that float's gradient. An array of
    /// floats gains the axes of an array parameter, so a vector by a vector gives a matrix with a
    /// row for each output.
    pub fn value_and_jacobian(&self, wrt: &[&str]) -> Result<Self> {
        self.derive(wrt, Vec::new(), |point| {
            point.value_and_blocks(|b, at, f| b.jacobian(at, f))
        })
    }

    /// The function that gives `(value, (hessian, ...))`, with each named parameter's own block
    /// of the Hessian, laid out as the Jacobian of its gradient. The value must be one float.
    pub fn value_and_hessian(&self, wrt: &[&str]) -> Result<Self> {
        self.derive(wrt, Vec::new(), |point| {
            point.value_and_blocks(|b, at, f| b.hessian(at, f))
        })
    }

    /// Finds the pattern of the Jacobian for the sizes and the integers of these arguments, and
    /// compiles the code for its entries. It is one matrix, with a row for each float of the result
    /// and a column for each float of the named parameters: in order, and row-major within an array.
    ///
    /// # Errors
    /// If the sizes of the result depend on floats, or the matrix is too large.
    pub fn sparse_jacobian(&self, wrt: &[&str], arguments: &[Value]) -> Result<SparseDerivative> {
        self.sparse_jacobian_with(wrt, arguments, &Options::new(), &mut Workspace::new())
    }

    /// As [`Self::sparse_jacobian`], with these options. The workspace's memory limit and its
    /// interrupter apply to the search for the pattern.
    pub fn sparse_jacobian_with(
        &self,
        wrt: &[&str],
        arguments: &[Value],
        options: &Options,
        workspace: &mut Workspace,
    ) -> Result<SparseDerivative> {
        self.sparse(Order::Jacobian, wrt, arguments, options, workspace)
    }

    /// As [`Self::sparse_jacobian`], for the whole Hessian, with both its triangles. The value must
    /// be one float.
    pub fn sparse_hessian(&self, wrt: &[&str], arguments: &[Value]) -> Result<SparseDerivative> {
        self.sparse_hessian_with(wrt, arguments, &Options::new(), &mut Workspace::new())
    }

    /// As [`Self::sparse_jacobian_with`], for the Hessian.
    pub fn sparse_hessian_with(
        &self,
        wrt: &[&str],
        arguments: &[Value],
        options: &Options,
        workspace: &mut Workspace,
    ) -> Result<SparseDerivative> {
        self.sparse(Order::Hessian, wrt, arguments, options, workspace)
    }

    fn sparse(
        &self,
        order: Order,
        wrt: &[&str],
        arguments: &[Value],
        options: &Options,
        workspace: &mut Workspace,
    ) -> Result<SparseDerivative> {
        let (prepared, varied) = (self.prepare(options)?, self.positions(wrt)?);
        SparseDerivative::new(order, self, prepared, &varied, arguments, workspace)
    }

    /// The function that gives the derivative's results as a tuple, and takes `more` parameters.
    fn derive(
        &self,
        wrt: &[&str],
        more: Vec<(String, Declared)>,
        derivative: fn(&Point) -> Result<Vec<Term>>,
    ) -> Result<Self> {
        let varied = self.positions(wrt)?;
        let derived = self.with_parameters(more);
        let built = contained(|| {
            let builder = Builder::new(self.built.locations[0].clone());
            let params = derived.signature.params.iter();
            let args = params
                .map(|(_, declared)| builder.parameter(&declared.ty))
                .collect();
            let point = Point {
                builder,
                function: &self.built,
                args,
                varied,
            };
            let result = point.builder.tuple(&derivative(&point)?);
            Ok(point.builder.finish(&point.args, &result))
        })?;
        Ok(Self {
            built: Arc::new(built),
            ..derived
        })
    }

    fn positions(&self, wrt: &[&str]) -> Result<Vec<usize>> {
        let varied = wrt
            .iter()
            .map(|name| self.position(name))
            .collect::<Result<Vec<_>>>()?;
        if let Some(k) = (0..varied.len()).find(|&k| varied[..k].contains(&varied[k])) {
            return Err(refusal(format!(
                "the parameter `{}` is named twice",
                wrt[k]
            )));
        }
        Ok(varied)
    }

    pub(super) fn position(&self, parameter: &str) -> Result<usize> {
        let names = || self.signature.params.iter().map(|(name, _)| name.as_str());
        names().position(|name| name == parameter).ok_or_else(|| {
            refusal(format!(
                "unknown parameter `{parameter}`: `{}` has {}",
                self.name(),
                listed(names())
            ))
        })
    }

    /// Compiles the function to native code, for one thread.
    pub fn compile(&self) -> Result<Compiled> {
        self.compile_with(&Options::new())
    }

    /// Compiles the function with these options, which may also choose the interpreter.
    pub fn compile_with(&self, options: &Options) -> Result<Compiled> {
        let (built, options) = self.prepare(options)?;
        Compiled::new(self.signature.clone(), built, &options)
    }

    /// The function at one stage of compiling, for a person to read: `source`, the name of a
    /// pass, `schedule`, `lir`, `clif`, `asm`, or `remarks` on how each loop runs. The error for
    /// any other name lists the stages. The text may change in any release.
    pub fn listing(&self, stage: &str, options: &Options) -> Result<String> {
        let (built, options) = self.prepare(options)?;
        call::listing(built.program, built.locations, &options, stage)
    }

    /// Prepares to compile the function ahead of time, under this name in C or in Rust.
    #[cfg(feature = "export")]
    pub fn export(&self, name: &str, options: &Options) -> Result<crate::Export> {
        let names = self.parameters.iter().map(|own| own.name.clone());
        let parameters = names.zip(self.built.params.iter().cloned()).collect();
        Ok(crate::Export::new(name, self.prepare(options)?, parameters))
    }

    fn prepare(&self, options: &Options) -> Result<(Built, Options)> {
        let params = self.built.params.iter();
        let arguments: Vec<_> = params.map(|ty| (ty.width(), ty.rank() > 0)).collect();
        let options = options.for_arguments(&arguments)?;
        let options = options.with_bound_data(self.origin.is_some());
        Ok((Built::clone(&self.built), options))
    }
}

impl fmt::Debug for Function {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Function")
            .field("name", &self.name())
            .finish_non_exhaustive()
    }
}
