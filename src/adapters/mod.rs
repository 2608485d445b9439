//! Compiled functions as the problems of other crates' solvers.

#[cfg(feature = "argmin")]
pub mod argmin;
#[cfg(feature = "nuts")]
pub mod nuts;

#[cfg(any(feature = "argmin", feature = "nuts"))]
use crate::{Input, Options, Result, Traced, Value, Vector};

/// The function of the parameters alone, and the options for it.
#[cfg(any(feature = "argmin", feature = "nuts"))]
#[track_caller]
fn bind<D: Value, Y: Value>(
    function: &Traced<(Vector, D), Y>,
    data: impl Input<D>,
    options: &Options,
) -> Result<(Options, Traced<Vector, Y>)> {
    let (options, function) = function.with_fixed_sizes(options)?;
    Ok((options, function.bind(|both| both, data)))
}
