//! Problems for the solvers of the [`argmin`](https://docs.rs/argmin/0.11) crate. Needs the
//! `argmin` feature.

use std::fmt;
use std::sync::{Arc, LazyLock, Mutex, PoisonError};

use argmin::core::{CostFunction, Gradient, Hessian, Jacobian, Operator};

use super::bind;
use crate::model::Objective;
use crate::{Error, ErrorKind, Input, Options, Result, Scalar, Tensor, Traced, Value, Vector};

type Outcome<T> = Result<T, argmin::core::Error>;

/// A function of the parameters alone.
type Bound<'d, T> = Arc<dyn Fn(&[f64]) -> Result<T> + Send + Sync + 'd>;

fn require_finite(what: &str, numbers: &[f64]) -> Result<()> {
    match numbers.iter().find(|number| !number.is_finite()) {
        Some(number) => {
            let message = format!("{what} is {number}, from which a solver cannot go on");
            Err(Error::new(ErrorKind::Run, message))
        }
        None => Ok(()),
    }
}

/// How many derivatives a solver may take after a point that is not finite, with no lower cost.
const PATIENCE: usize = 10_000;

/// Ends a search that a NaN has trapped, but not one that steps back from it.
#[derive(Default)]
struct Progress {
    lowest: Option<f64>,
    /// Never cleared: a search that has taken in a NaN can go round among finite points.
    setback: Option<Error>,
    /// The derivatives since the setback, or since the cost last fell if that is later.
    idle: usize,
}

impl Progress {
    fn note(&mut self, cost: f64, finite: Result<()>) -> Result<()> {
        match (finite, self.lowest) {
            (Ok(()), Some(lowest)) if cost >= lowest => {}
            (Ok(()), _) => (self.lowest, self.idle) = (Some(cost), 0),
            // There is no point to step back to.
            (Err(error), None) => return Err(error),
            (Err(error), Some(_)) => self.setback = Some(error),
        }
        if let Some(error) = &self.setback {
            self.idle += 1;
            if self.idle > PATIENCE {
                return Err(error.clone());
            }
        }
        Ok(())
    }
}

/// A traced function of a parameter vector and data, with the data bound; or a model file's
/// [`Objective`].
///
/// A [cost](Self::cost_function) is argmin's `CostFunction`, `Gradient` and `Hessian`.
/// [Residuals](Self::residuals) are its `Operator` and `Jacobian`. Each of these is compiled when
/// a solver first asks for it, and clones share the code. A failure reaches the solver as an error
/// that downcasts to [`Error`].
///
/// argmin's line searches can run for ever on a NaN. A value or first derivative that is not finite
/// is passed on, so that backtracking can step back from it. It becomes an [`ErrorKind::Run`] at the
/// starting point, or once 10,000 later derivatives in a row find no lower cost. A parameter or a
/// Hessian that is not finite is that error at once. L-BFGS then stops with `SolverExit`, and
/// keeps its best point.
///
/// Solvers see vectors as `P` and matrices as `M`: `Vec`s, unless
/// [`with_types`](Self::with_types) chooses others.
///
/// ```
/// use argmin::core::Gradient;
/// use cotangent::{argmin::Problem, prelude::*};
///
/// let cost = trace(|p: Vector, target: Vector| (p - target).powi(2).sum())?;
/// let problem = Problem::cost_function(&cost, [3.0, 4.0], &Options::new());
/// assert_eq!(problem.gradient(&vec![0.0, 0.0])?, [-6.0, -8.0]);
/// # Ok::<(), argmin::core::Error>(())
/// ```
pub struct Problem<'d, Y, P = Vec<f64>, M = Vec<Vec<f64>>> {
    value: Bound<'d, Y>,
    derivatives: Derivatives<'d>,
    as_slice: fn(&P) -> &[f64],
    to_vector: fn(Vec<f64>) -> P,
    to_matrix: fn(Tensor<f64, 2>) -> M,
    /// Each clone has its own, since it serves another run.
    progress: Mutex<Progress>,
}

/// A function with its data bound, and the options for it.
type Binding<Y> = Result<(Options, Traced<Vector, Y>)>;

/// A derivative that is compiled on its first call.
fn lazy<'d, Y: Value, Z: Value>(
    binding: &Binding<Y>,
    derive: fn(&Traced<Vector, Y>) -> Traced<Vector, Z>,
) -> Bound<'d, Z::Data> {
    let binding = binding.clone();
    let compiled = LazyLock::new(move || {
        binding.and_then(|(options, function)| derive(&function).compile_with(&options))
    });
    Arc::new(move |parameters| compiled.as_ref().map_err(Clone::clone)?.call(parameters))
}

/// The derivatives of a cost, or of residuals.
#[derive(Clone)]
enum Derivatives<'d> {
    Cost {
        value_and_grad: Bound<'d, (f64, Vec<f64>)>,
        hessian: Bound<'d, Tensor<f64, 2>>,
    },
    Residuals {
        value_and_jacobian: Bound<'d, (Vec<f64>, Tensor<f64, 2>)>,
    },
}

impl<'d, Y> Problem<'d, Y> {
    fn of_vecs(value: Bound<'d, Y>, derivatives: Derivatives<'d>) -> Self {
        Self {
            value,
            derivatives,
            progress: Mutex::default(),
            as_slice: Vec::as_slice,
            to_vector: |vector| vector,
            to_matrix: |matrix| {
                let [height, width] = matrix.shape();
                let row = |i| matrix.as_slice()[i * width..][..width].to_vec();
                (0..height).map(row).collect()
            },
        }
    }

    /// Chooses the vectors and matrices that solvers see, from any version of any crate. Those
    /// that invert a matrix, as Newton's and Gauss-Newton do, cannot work with `Vec`s.
    ///
    /// For nalgebra, pass `DVector::as_slice`, `DVector::from_vec` and
    /// `|m| DMatrix::from_row_slice(m.shape()[0], m.shape()[1], m.as_slice())`.
    pub fn with_types<P, M>(
        self,
        as_slice: fn(&P) -> &[f64],
        to_vector: fn(Vec<f64>) -> P,
        to_matrix: fn(Tensor<f64, 2>) -> M,
    ) -> Problem<'d, Y, P, M> {
        Problem {
            value: self.value,
            derivatives: self.derivatives,
            progress: self.progress,
            as_slice,
            to_vector,
            to_matrix,
        }
    }
}

impl<'d> Problem<'d, f64> {
    /// The problem of minimising `cost(parameters, data)`. Several pieces of data go in a tuple or
    /// a [`record!`](crate::record), and none is `()`.
    pub fn cost_function<D: Value>(
        cost: &Traced<(Vector, D), Scalar>,
        data: impl Input<D> + Send + Sync + 'd,
        options: &Options,
    ) -> Self {
        let binding = bind(cost, data, options);
        let derivatives = Derivatives::Cost {
            value_and_grad: lazy(&binding, Traced::value_and_grad),
            hessian: lazy(&binding, Traced::hessian),
        };
        Self::of_vecs(lazy(&binding, Traced::clone), derivatives)
    }
}

impl<'d> Problem<'d, Vec<f64>> {
    /// The problem of minimising the sum of the squares of `residuals(parameters, data)`.
    pub fn residuals<D: Value>(
        residuals: &Traced<(Vector, D), Vector>,
        data: impl Input<D> + Send + Sync + 'd,
        options: &Options,
    ) -> Self {
        let binding = bind(residuals, data, options);
        let value_and_jacobian = lazy(&binding, Traced::value_and_jacobian);
        let derivatives = Derivatives::Residuals { value_and_jacobian };
        Self::of_vecs(lazy(&binding, Traced::clone), derivatives)
    }
}

/// One method of a model's objective, as a function of the position.
fn method<T: 'static>(
    objective: &Objective,
    call: fn(&Objective, &[f64]) -> Result<T>,
) -> Bound<'static, T> {
    let objective = objective.clone();
    Arc::new(move |position| call(&objective, position))
}

impl Problem<'static, f64> {
    /// The problem of minimising a model file's function, which must give one float.
    /// [`Objective::parameters`] turns the solver's vector into the model's parameters.
    pub fn model_cost(cost: &Objective) -> Self {
        let value = method(cost, |cost, position| match cost.value(position)?[..] {
            [value] => Ok(value),
            _ => Err(Error::new(ErrorKind::Argument, "a cost must be one float")),
        });
        let value_and_grad = method(cost, |cost, position| {
            let mut gradient = vec![0.0; position.len()];
            Ok((cost.value_and_grad(position, &mut gradient)?, gradient))
        });
        let hessian = method(cost, Objective::hessian);
        Self::of_vecs(
            value,
            Derivatives::Cost {
                value_and_grad,
                hessian,
            },
        )
    }
}

impl Problem<'static, Vec<f64>> {
    /// The problem of minimising the sum of the squares of what a model file's function gives.
    pub fn model_residuals(residuals: &Objective) -> Self {
        let value_and_jacobian = method(residuals, Objective::value_and_jacobian);
        let derivatives = Derivatives::Residuals { value_and_jacobian };
        Self::of_vecs(method(residuals, Objective::value), derivatives)
    }
}

impl<Y, P, M> Problem<'_, Y, P, M> {
    fn point<'p>(&self, parameters: &'p P) -> Result<&'p [f64]> {
        let point = (self.as_slice)(parameters);
        require_finite("a parameter", point)?;
        Ok(point)
    }

    fn note(&self, cost: f64, finite: Result<()>) -> Result<()> {
        let mut progress = self.progress.lock().unwrap_or_else(PoisonError::into_inner);
        progress.note(cost, finite)
    }
}

impl<P, M> CostFunction for Problem<'_, f64, P, M> {
    type Param = P;
    type Output = f64;

    fn cost(&self, parameters: &P) -> Outcome<f64> {
        Ok((self.value)(self.point(parameters)?)?)
    }
}

impl<P, M> Gradient for Problem<'_, f64, P, M> {
    type Param = P;
    type Gradient = P;

    fn gradient(&self, parameters: &P) -> Outcome<P> {
        let Derivatives::Cost { value_and_grad, .. } = &self.derivatives else {
            unreachable!("a cost has a gradient");
        };
        let (cost, gradient) = value_and_grad(self.point(parameters)?)?;
        let finite = require_finite("the cost", &[cost]);
        self.note(cost, finite.and(require_finite("a derivative", &gradient)))?;
        Ok((self.to_vector)(gradient))
    }
}

impl<P, M> Hessian for Problem<'_, f64, P, M> {
    type Param = P;
    type Hessian = M;

    fn hessian(&self, parameters: &P) -> Outcome<M> {
        let Derivatives::Cost { hessian, .. } = &self.derivatives else {
            unreachable!("a cost has a Hessian");
        };
        let hessian = hessian(self.point(parameters)?)?;
        require_finite("a derivative", hessian.as_slice())?;
        Ok((self.to_matrix)(hessian))
    }
}

impl<P, M> Operator for Problem<'_, Vec<f64>, P, M> {
    type Param = P;
    type Output = P;

    fn apply(&self, parameters: &P) -> Outcome<P> {
        Ok((self.to_vector)((self.value)(self.point(parameters)?)?))
    }
}

impl<P, M> Jacobian for Problem<'_, Vec<f64>, P, M> {
    type Param = P;
    type Jacobian = M;

    fn jacobian(&self, parameters: &P) -> Outcome<M> {
        let Derivatives::Residuals { value_and_jacobian } = &self.derivatives else {
            unreachable!("residuals have a Jacobian");
        };
        let (residuals, jacobian) = value_and_jacobian(self.point(parameters)?)?;
        let finite = require_finite("a residual", &residuals);
        let finite = finite.and(require_finite("a derivative", jacobian.as_slice()));
        self.note(residuals.iter().map(|r| r * r).sum(), finite)?;
        Ok((self.to_matrix)(jacobian))
    }
}

impl<Y, P, M> Clone for Problem<'_, Y, P, M> {
    fn clone(&self) -> Self {
        Self {
            value: self.value.clone(),
            derivatives: self.derivatives.clone(),
            progress: Mutex::default(),
            ..*self
        }
    }
}

impl<Y, P, M> fmt::Debug for Problem<'_, Y, P, M> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Problem").finish_non_exhaustive()
    }
}
