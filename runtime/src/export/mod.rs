//! Calling functions that were compiled ahead of time.
//!
//! A build script's `cotangent::Export::build` writes the functions that take these types. Unlike
//! the rest of this crate, they are a stable interface.

mod c;
mod call;
mod description;
mod error;
mod symbols;
mod tensor;
mod values;
mod workspace;

pub use error::{Error, ErrorKind};
pub use tensor::{Tensor, TensorView};
pub use values::Either;
pub use workspace::Workspace;

/// For the compiler, and the code that it writes.
#[doc(hidden)]
pub mod __private {
    pub use super::c::{ARGUMENT_HEADER, RESULT_HEADER, layout};
    pub use super::call::{Call, NO_BUFFER, OUTPUT_BUFFER_WORDS};
    pub use super::description::{Function, INTERFACE, Scalar};
    pub use super::symbols::PREFIX;
    pub use super::values::{Argument, Output};
    pub use super::workspace::in_thread_workspace;
}
