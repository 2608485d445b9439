//! What generated code calls: array buffers and numeric kernels. It knows nothing of the IR.
//!
//! No function here unwinds or aborts. This crate serves `cotangent` alone, and has no stable
//! interface of its own.

mod block;
mod buffers;
mod builtin;
mod context;
#[cfg(all(unix, feature = "guard-pages"))]
mod guard;
pub mod kernel;
pub mod linalg;
pub mod math;
mod pool;
mod product;
mod share;
pub mod sort;

pub use block::{Header, advise_huge_pages};
pub use buffers::{allocate, copy, duplicate, fill, grow, release};
pub use builtin::{Algorithm, Builtin};
pub use context::{Context, default_memory_limit};
#[cfg(all(unix, feature = "guard-pages"))]
pub use guard::{GuardPages, GuardedFloats};
pub use product::{Product, multiply};
pub use share::{Task, Total, share};
