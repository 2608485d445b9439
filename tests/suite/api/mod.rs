//! The Rust API, used as a user would.

mod allocation;
mod constructs;
mod data;
mod derivatives;
mod errors;
pub mod harness;
#[cfg(feature = "ndarray")]
mod ndarray;
mod options;
mod recurrences;
