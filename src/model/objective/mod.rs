//! A model's function as solvers see it: a function of one vector, with its data bound.

mod binding;
mod program;
mod start;

use std::fmt;
use std::sync::{Arc, OnceLock};

use self::binding::Binding;
use self::program::Quantity;
use super::{Function, Value, leaves, refusal};
use crate::builder::Ty;
use crate::call::Executable;
use crate::ir::{self, Datum, Elements};
use crate::{Options, Result, Tensor, Workspace};

/// A [`Function`] of one unconstrained vector, the *position*, with its other arguments bound.
///
/// The position holds the estimated parameters in the order of their declarations, each mapped
/// through its constraint if it states one. The function's result must be one float, or an array
/// of floats, which are residuals. Each derivative is compiled when it is first asked for, with the
/// data bound as by [`Function::bind`]. Clones share the code and the data, from any thread.
///
/// ```
/// use cotangent::Options;
/// use cotangent::model::{Model, Objective, Value};
///
/// let text = "fn cost(#[lower(0.0)] s: f64, y: [f64; n]) -> f64 { s * sum(y) }";
/// let cost = Model::parse("cost.ct", text)?.last_function()?;
/// let data = [("y", Value::from(vec![1.0, 2.0]))];
/// let objective = Objective::new(&cost, &["s"], &data, &Options::new())?;
///
/// // The position is the logarithm of `s`.
/// assert_eq!(objective.parameters(&[0.0])?, [Value::F64(1.0)]);
/// let mut gradient = [0.0];
/// assert_eq!(objective.value_and_grad(&[0.0], &mut gradient)?, 3.0);
/// assert_eq!(gradient, [3.0]);
/// # Ok::<(), cotangent::Error>(())
/// ```
#[derive(Clone)]
pub struct Objective(Arc<Shared>);

struct Shared {
    binding: Binding,
    options: Options,
    compiled: [OnceLock<Result<(Executable, Ty)>>; Quantity::COUNT],
}

/// All the floats of these leaves, in order.
fn floats(leaves: &[Datum]) -> Vec<f64> {
    let mut floats = Vec::new();
    for leaf in leaves {
        match leaf {
            Datum::Scalar(literal) => floats.push(literal.float()),
            Datum::Array(array) => match &array.elements {
                Elements::F64(elements) => floats.extend_from_slice(elements),
                _ => unreachable!("an objective's results are `f64`s"),
            },
        }
    }
    floats
}

impl Objective {
    /// Binds `data`, by parameter name, and leaves the parameters in `wrt` to be estimated.
    ///
    /// Those must be floats, rectangular arrays of floats, or tuples of these. One that is also in
    /// `data` starts from that value. The sizes of any other must follow from the data.
    pub fn new(
        function: &Function,
        wrt: &[&str],
        data: &[(&str, Value)],
        options: &Options,
    ) -> Result<Self> {
        let binding = Binding::new(function, wrt, data)?;
        Ok(Self(Arc::new(Shared {
            options: binding.options(function, options)?,
            binding,
            compiled: Default::default(),
        })))
    }

    /// The length of a position. A simplex of `k` floats takes `k - 1`, for example.
    pub fn dimension(&self) -> usize {
        self.0.binding.start.len()
    }

    /// The estimated parameters at a position, in the order of their declarations. Their floats
    /// are all `f64`s.
    pub fn parameters(&self, position: &[f64]) -> Result<Vec<Value>> {
        let leaves = self.call(Quantity::Parameters, position)?;
        match leaves::assemble(&self.compiled(Quantity::Parameters)?.1, &leaves)? {
            Value::Tuple(parameters) => Ok(parameters),
            _ => unreachable!("the parameters are a tuple"),
        }
    }

    /// The derivative of [`parameters`](Self::parameters), with a row for each of their floats. It
    /// carries a covariance from the position to the parameters.
    pub fn parameters_jacobian(&self, position: &[f64]) -> Result<Tensor<f64, 2>> {
        self.matrix(&self.call(Quantity::ParametersJacobian, position)?)
    }

    /// The floats of the function's result, in row-major order.
    pub fn value(&self, position: &[f64]) -> Result<Vec<f64>> {
        Ok(floats(&self.call(Quantity::Value, position)?))
    }

    /// The function's result, which must be one float, with its gradient written to `gradient`.
    pub fn value_and_grad(&self, position: &[f64], gradient: &mut [f64]) -> Result<f64> {
        self.differentiate(Quantity::Gradient, position, gradient)
    }

    /// The derivative of [`value`](Self::value), with a row for each of its floats.
    pub fn jacobian(&self, position: &[f64]) -> Result<Tensor<f64, 2>> {
        Ok(self.value_and_jacobian(position)?.1)
    }

    /// Both from one run.
    pub(crate) fn value_and_jacobian(&self, at: &[f64]) -> Result<(Vec<f64>, Tensor<f64, 2>)> {
        let leaves = self.call(Quantity::Jacobian, at)?;
        Ok((floats(&leaves[..1]), self.matrix(&leaves[1..])?))
    }

    /// The Hessian of the function's result, which must be one float.
    pub fn hessian(&self, position: &[f64]) -> Result<Tensor<f64, 2>> {
        self.matrix(&self.call(Quantity::Hessian, position)?)
    }

    fn compiled(&self, quantity: Quantity) -> Result<&(Executable, Ty)> {
        let shared = &*self.0;
        let compiled = shared.compiled[quantity as usize].get_or_init(|| {
            let built = shared.binding.build(quantity)?;
            let executable = Executable::new(built.program, built.locations, &shared.options)?;
            Ok((executable, built.result))
        });
        compiled.as_ref().map_err(Clone::clone)
    }

    /// Left to the program, this would be a run-time error, from which a sampler would go on.
    #[inline]
    fn require_dimension(&self, position: &[f64]) -> Result<()> {
        let (found, dimension) = (position.len(), self.dimension());
        if found != dimension {
            let message = format!("the position has {found} parameters, not {dimension}");
            return Err(refusal(message));
        }
        Ok(())
    }

    fn arguments(&self, position: &[f64]) -> Result<Vec<Datum>> {
        self.require_dimension(position)?;
        let position = Datum::Array(Arc::new(ir::Array {
            shape: vec![position.len()],
            elements: Elements::F64(position.to_vec()),
        }));
        Ok(vec![position])
    }

    fn call(&self, quantity: Quantity, position: &[f64]) -> Result<Vec<Datum>> {
        let (executable, arguments) = (&self.compiled(quantity)?.0, self.arguments(position)?);
        Workspace::of_thread(|workspace| executable.call_data(workspace, &arguments))
    }

    fn differentiate(&self, of: Quantity, position: &[f64], gradient: &mut [f64]) -> Result<f64> {
        self.require_dimension(position)?;
        let executable = &self.compiled(of)?.0;
        Workspace::of_thread(|workspace| executable.call_gradient(workspace, position, gradient))
    }

    fn matrix(&self, leaves: &[Datum]) -> Result<Tensor<f64, 2>> {
        let (entries, width) = (floats(leaves), self.dimension());
        Tensor::new([entries.len() / width, width], entries)
    }
}

/// For the sampler, which sees the function as a log density, with the constraints' Jacobians.
#[cfg(feature = "nuts")]
impl Objective {
    pub(crate) fn compile_density(&self) -> Result<()> {
        self.compiled(Quantity::Density).map(drop)
    }

    pub(crate) fn density(&self, position: &[f64], gradient: &mut [f64]) -> Result<f64> {
        self.differentiate(Quantity::Density, position, gradient)
    }

    pub(crate) fn density_start(&self, uniform: &mut dyn FnMut() -> f64) -> Result<Vec<f64>> {
        self.search(Quantity::Density, uniform)
    }

    pub(crate) fn parameter_floats(&self, position: &[f64]) -> Result<Vec<f64>> {
        Ok(floats(&self.call(Quantity::Parameters, position)?))
    }

    pub(crate) fn parameter_float_count(&self) -> usize {
        self.0.binding.float_count()
    }
}

impl fmt::Debug for Objective {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Objective")
            .field("name", &self.0.binding.function.name())
            .field("dimension", &self.dimension())
            .finish_non_exhaustive()
    }
}
