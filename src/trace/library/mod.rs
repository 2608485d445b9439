//! The library's operations, as Rust spells them.

mod algebra;
mod scalars;

pub use algebra::*;
pub use scalars::*;
