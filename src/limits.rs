//! The stated limits on a program. Each is far above real use, and passing one is an error.

/// Loops, branches and derivatives inside one another.
pub const REGION_DEPTH: usize = 200;

/// Operations in a function, once every call in it is inlined.
pub const OPERATIONS: usize = 4_000_000;

/// Axes of one rectangular array.
pub const RANK: usize = 32;
