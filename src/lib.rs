//! Compiles the derivatives of array programs to native code at run time.
//!
//! ```
//! #[cotangent::differentiable]
//! fn energy(x: &[f64]) -> f64 {
//!     x.iter().map(|x| x * x).sum()
//! }
//!
//! let gradient = cotangent::trace(energy::traced)?.value_and_grad().compile()?;
//! assert_eq!(gradient.call([3.0, 4.0])?, (25.0, vec![6.0, 8.0]));
//! # Ok::<(), cotangent::Error>(())
//! ```
//!
//! | to | see |
//! |---|---|
//! | write a function in plain Rust | [`differentiable`], [`Record`] |
//! | write one with combinators | [`Scalar`], [`Array`], [`build`], [`branch`], [`iterate`], [`record!`] |
//! | differentiate and compile it | [`trace()`], [`Traced`], [`Options`] |
//! | call it | [`Compiled`], [`Input`], [`Workspace`] |
//! | get a sparse Jacobian or Hessian | [`SparseDerivative`], [`SparseMatrix`] |
//! | sum gradients over batches | [`Slot`] |
//! | load a function at run time | [`model`] |
//! | compile it ahead of time | `Export`, with the feature `export` |
//!
//! The features `argmin` and `nuts` add modules of adapters for those solvers, and `ndarray` and
//! `nalgebra` let those crates' arrays be arguments and results. `faer` adds `eigh`, `svd`, `qr`,
//! `lstsq`, and fast factorisations of large matrices.
//!
//! The traits are there to be named in bounds. Only this crate and its macros implement them, so
//! they may gain items in any release, and their hidden items may change.

mod ad;
mod adapters;
mod analysis;
mod backend;
mod builder;
mod call;
mod contain;
mod error;
#[cfg(feature = "export")]
mod export;
mod interp;
mod ir;
mod limits;
mod lir;
mod lower;
pub mod model;
mod passes;
mod pipeline;
mod schedule;
mod settings;
mod slot;
mod sparse;
pub mod stats;
mod syntax;
mod trace;
#[cfg(all(test, unix))]
mod trust;

#[cfg(feature = "argmin")]
pub use adapters::argmin;
#[cfg(feature = "nuts")]
pub use adapters::nuts;
pub use call::{Backend, CpuLevel, Interrupter, Optimisation, Options, Workspace};
/// A struct of [`Data`] fields can then be an argument or a result, and its gradient comes back as
/// the same struct. To name its traced form, declare it with [`record!`] instead.
pub use cotangent_macros::Record;
#[doc = include_str!("../docs/plain-rust.md")]
pub use cotangent_macros::differentiable;
pub use error::{Error, ErrorKind, Result};
#[cfg(feature = "export")]
pub use export::Export;
pub use slot::{Refused, Slot, Slots};
pub use sparse::SparseMatrix;
pub use trace::*;

/// What most programs need, for a glob import.
pub mod prelude {
    pub use crate::{
        Array, Choice, Compiled, Either, Matrix, Maybe, Options, Scalar, Slot, Tensor, TensorView,
        Traced, Value, Vector, Workspace, array, branch, build, constant, custom_vjp, error, grad,
        iterate, jacobian, jvp, range, recompute, record, replicate, stop_gradient, trace,
        value_and_grad, vjp, while_loop,
    };
}

/// For the expansions of the macros alone.
#[doc(hidden)]
pub mod __private {
    pub use crate::call::{OutputBuffers, Place, Reader, RowReader, RowWriter};
    pub use crate::trace::data::summable::{Extent, Extents, Numbers, Summable};
    pub use crate::trace::{session::Node, value::Type};

    pub mod plain {
        pub use crate::trace::plain::{
            argument, checks::*, data::*, syntax::*, traced, types::Type,
        };
    }
}

#[cfg(doctest)]
#[doc = include_str!("../docs/language.md")]
struct LanguageReference;

#[cfg(all(doctest, feature = "faer"))]
#[doc = include_str!("../docs/library.md")]
struct Library;

#[cfg(doctest)]
#[doc = include_str!("../README.md")]
struct Readme;

#[cfg(all(doctest, feature = "argmin", feature = "nuts"))]
#[doc = include_str!("../docs/guide.md")]
struct Guide;
