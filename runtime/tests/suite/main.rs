//! Tests of the runtime, through the interface that generated code uses.

mod memory;
mod product;
mod share;
mod special;
