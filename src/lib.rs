//! Compiles the derivatives of array programs to native code at run time.

mod ad;
mod analysis;
mod builder;
mod call;
mod error;
mod interp;
mod ir;
mod limits;
mod lower;
mod passes;
mod pipeline;
mod settings;

pub use call::{Backend, CpuLevel, Interrupter, Optimisation, Options, Workspace};
pub use error::{Error, ErrorKind, Result};
