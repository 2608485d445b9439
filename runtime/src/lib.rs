//! What generated code calls: array buffers and numeric kernels. It knows nothing of the IR.

pub mod math;

/// The memory and the error state of one thread's calls.
#[derive(Default)]
pub struct Context {}
