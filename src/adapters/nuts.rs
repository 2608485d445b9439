//! Log densities for the samplers of the [`nuts-rs`](https://docs.rs/nuts-rs/0.19) crate. Needs
//! the `nuts` feature.

use std::collections::HashMap;
use std::fmt;
use std::sync::Arc;

use nuts_rs::rand::{Rng, RngExt};
use nuts_rs::{CpuLogpFunc, CpuMath, CpuMathError, HasDims, InitPositionError, LogpError, Model};

use super::bind;
use crate::model::Objective;
use crate::{Error, ErrorKind, Input, Options, Result, Scalar, Traced, Value, Vector, Workspace};

/// From a position to the log density there, with its gradient written to the last argument.
type Bound<'d> = dyn Fn(&[f64], &mut [f64]) -> Result<f64> + Send + Sync + 'd;

/// A log density, traced or from a model file, with its data bound: a `CpuLogpFunc`.
///
/// Give each chain a clone. Clones share the compiled code and the data. One that owns its data is
/// also a `Model`, for the `Sampler` that runs several chains; they start at random between -2 and 2.
///
/// An [`ErrorKind::Run`], such as a model's own [`error`](crate::error()), is recoverable: the
/// sampler counts a divergence and goes on. Any other error stops it. So do nuts-rs's
/// normalising-flow settings, which need a flow that a density alone does not give.
///
/// ```
/// use cotangent::{nuts::LogDensity, prelude::*};
/// use nuts_rs::{Chain, CpuMath, DiagNutsSettings, Settings, rand};
///
/// let normal = trace(|x: Vector, mean: Vector| -0.5 * (x - mean).powi(2).sum())?;
/// let density = LogDensity::new(&normal, 2, [3.0, 4.0], &Options::new())?;
///
/// let settings = DiagNutsSettings::default();
/// let mut chain = settings.new_chain(0, CpuMath::new(density), &mut rand::rng())?;
/// chain.set_position(&[0.0, 0.0])?;
/// let (draw, _) = chain.draw()?;
/// assert_eq!(draw.len(), 2);
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
#[derive(Clone)]
pub struct LogDensity<'d> {
    function: Arc<Bound<'d>>,
    dimension: usize,
    /// For a model file, whose parameters may have constraints and starting values.
    objective: Option<Objective>,
}

impl<'d> LogDensity<'d> {
    /// Compiles the gradient of `log_density(parameters, data)`, for `dimension` parameters.
    /// Several pieces of data go in a tuple or a [`record!`](crate::record), and none is `()`.
    pub fn new<D: Value>(
        log_density: &Traced<(Vector, D), Scalar>,
        dimension: usize,
        data: impl Input<D> + Send + Sync + 'd,
        options: &Options,
    ) -> Result<Self> {
        let (options, bound) = bind(log_density, data, options)?;
        let options = options.fixed_size(0, 0, dimension);
        let compiled = bound.value_and_grad().compile_with(&options)?;
        let function: Arc<Bound> = Arc::new(move |position, gradient| {
            let mut value = 0.0;
            Workspace::of_thread(|workspace| {
                compiled.call_into(workspace, position, (&mut value, &mut *gradient))
            })?;
            Ok(value)
        });
        Ok(Self {
            function,
            dimension,
            objective: None,
        })
    }
}

impl LogDensity<'static> {
    /// Compiles the gradient of a model file's log density, with the logarithms of its constraints'
    /// Jacobians added.
    ///
    /// Chains start as [`Objective::start`] says. An expanded draw holds the floats of
    /// [`Objective::parameters`], in row-major order.
    pub fn model(log_density: &Objective) -> Result<Self> {
        log_density.compile_density()?;
        let objective = log_density.clone();
        Ok(Self {
            function: Arc::new(move |position, gradient| objective.density(position, gradient)),
            dimension: log_density.dimension(),
            objective: Some(log_density.clone()),
        })
    }
}

impl Model for LogDensity<'static> {
    type Math = CpuMath<Self>;

    fn math<R: Rng + ?Sized>(self: Arc<Self>, _: &mut R) -> anyhow::Result<Self::Math> {
        Ok(CpuMath::new(Self::clone(&self)))
    }

    fn init_position<R: Rng + ?Sized>(
        &self,
        rng: &mut R,
        _: u64,
        position: &mut [f64],
    ) -> Result<(), InitPositionError> {
        let fatal = |error: Error| InitPositionError::Fatal(error.into());
        self.require_dimension(position).map_err(fatal)?;
        if let Some(objective) = &self.objective {
            let start = objective.density_start(&mut || rng.random());
            position.copy_from_slice(&start.map_err(fatal)?);
            return Ok(());
        }
        position.fill_with(|| rng.random_range(-2.0..2.0));
        // nuts-rs itself tries again where the gradient is not finite, but not where the value is not.
        let error = match (self.function)(position, &mut vec![0.0; self.dimension]) {
            Ok(value) if value.is_finite() => return Ok(()),
            Ok(value) => Error::new(ErrorKind::Run, format!("the log density is {value}")),
            Err(error) if error.is_recoverable() => error,
            Err(error) => return Err(fatal(error)),
        };
        Err(InitPositionError::Retry(error.into()))
    }
}

impl LogDensity<'_> {
    /// Left to the model this would be a run-time error, from which the sampler would go on.
    fn require_dimension(&self, position: &[f64]) -> Result<()> {
        if position.len() != self.dimension {
            let (found, dimension) = (position.len(), self.dimension);
            let message = format!("the position has {found} parameters, not {dimension}");
            return Err(Error::new(ErrorKind::Argument, message));
        }
        Ok(())
    }
}

impl LogpError for Error {
    fn is_recoverable(&self) -> bool {
        self.kind() == ErrorKind::Run
    }
}

impl HasDims for LogDensity<'_> {
    fn dim_sizes(&self) -> HashMap<String, u64> {
        // nuts-rs gives these names to the axis of a position and to that of a stored draw.
        let objective = self.objective.as_ref();
        let expanded = objective.map_or(self.dimension, Objective::parameter_float_count);
        let sizes = [
            ("unconstrained_parameter", self.dimension),
            ("dim", expanded),
        ];
        HashMap::from(sizes.map(|(name, size)| (name.into(), size as u64)))
    }
}

impl CpuLogpFunc for LogDensity<'_> {
    type LogpError = Error;
    type FlowParameters = ();
    type ExpandedVector = Vec<f64>;

    fn dim(&self) -> usize {
        self.dimension
    }

    fn logp(&mut self, position: &[f64], gradient: &mut [f64]) -> Result<f64> {
        self.require_dimension(position)?;
        (self.function)(position, gradient)
    }

    fn expand_vector<R: Rng + ?Sized>(
        &mut self,
        _: &mut R,
        position: &[f64],
    ) -> Result<Vec<f64>, CpuMathError> {
        match &self.objective {
            Some(objective) => (objective.parameter_floats(position))
                .map_err(|error| CpuMathError::ExpandError(error.to_string())),
            None => Ok(position.to_vec()),
        }
    }

    // Every flow starts in one of these two, whose defaults panic.
    fn new_transformation<R: Rng + ?Sized>(&mut self, _: &mut R, _: usize, _: u64) -> Result<()> {
        Err(no_flow())
    }

    fn init_transformation<R: Rng + ?Sized>(
        &mut self,
        _: &mut R,
        _: &[f64],
        _: &[f64],
        _: u64,
    ) -> Result<()> {
        Err(no_flow())
    }
}

fn no_flow() -> Error {
    let message = "a log density has no normalising flow: use diagonal or low-rank settings";
    Error::new(ErrorKind::Argument, message)
}

impl fmt::Debug for LogDensity<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("LogDensity")
            .field("dimension", &self.dimension)
            .finish_non_exhaustive()
    }
}
