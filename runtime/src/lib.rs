//! What generated code calls: array buffers and numeric kernels. It knows nothing of the IR.
//!
//! No function here unwinds or aborts. Apart from [`export`], this crate serves `cotangent` alone,
//! and has no stable interface.

/// A name for the linker. It carries the version, so that an object file for another does not link.
macro_rules! symbol {
    ($($part:expr),*) => {
        concat!(
            "cotangent_",
            env!("CARGO_PKG_VERSION_MAJOR"), "_",
            env!("CARGO_PKG_VERSION_MINOR"), "_",
            env!("CARGO_PKG_VERSION_PATCH"), "_",
            $($part),*
        )
    };
}

pub mod assemble;
mod block;
mod buffers;
mod builtin;
mod context;
pub mod export;
mod failure;
mod group;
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
pub use failure::Cause;
pub use group::{GROUPED, group};
#[cfg(all(unix, feature = "guard-pages"))]
pub use guard::{GuardPages, GuardedFloats};
pub use product::{Product, multiply};
pub use share::{Task, Total, share};
