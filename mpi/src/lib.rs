//! Sums [cotangent]'s values and gradients across the ranks of an MPI job.
//!
//! Each rank holds a shard of the data. [`Ranks::sum`] runs the work of each, and leaves the totals
//! in every rank's [`Slot`](cotangent::Slot)s, so that the same optimiser on every rank sees one
//! function. `examples/logistic.rs` does that with L-BFGS.

mod error;
mod ranks;
mod sums;

pub use error::{Error, ErrorKind};
/// The version of the `mpi` crate whose communicators [`Ranks::new`] takes.
pub use mpi;
pub use ranks::Ranks;
pub use sums::Sums;
