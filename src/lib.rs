//! Compiles the derivatives of array programs to native code at run time.

mod error;
mod ir;
mod lower;
mod pipeline;
mod settings;

pub use error::{Error, ErrorKind, Result};
