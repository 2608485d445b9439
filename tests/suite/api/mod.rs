//! The Rust API, used as a user would.

mod allocation;
mod assignment;
mod binding;
mod constructs;
mod data;
mod derivatives;
mod errors;
pub mod harness;
mod integers;
mod lanes;
#[cfg(feature = "nalgebra")]
mod nalgebra;
#[cfg(feature = "ndarray")]
mod ndarray;
mod options;
mod recurrences;
mod rows;
mod tiles;
