//! From the low-level IR to machine code, and nothing else.

mod cranelift;
mod symbols;

pub use cranelift::{Code, Module};
