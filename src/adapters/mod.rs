//! Compiled functions as the problems of other crates' solvers.

#[cfg(feature = "argmin")]
pub mod argmin;
#[cfg(feature = "nuts")]
pub mod nuts;
