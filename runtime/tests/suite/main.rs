//! Tests of the runtime, through the interface that generated code uses.

#[cfg(target_arch = "x86_64")]
mod kernels;
mod memory;
#[cfg(target_arch = "x86_64")]
mod precise;
mod product;
mod share;
mod special;
