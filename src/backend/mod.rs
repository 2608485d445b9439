//! From the low-level IR to machine code, and nothing else.

mod cranelift;
mod symbols;
mod tables;
mod x86;

pub use cranelift::{Code, Linker, Module};
#[cfg(feature = "export")]
pub use cranelift::{Object, Word};
pub use cranelift_module::FuncId;
