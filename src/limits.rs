//! The stated limits on a program. Each is far above real use, and passing one is an error.

/// Loops, branches and derivatives inside one another.
pub const REGION_DEPTH: usize = 200;

/// Operations in a function, once every call in it is inlined.
pub const OPERATIONS: usize = 4_000_000;

/// Axes of one rectangular array.
pub const RANK: usize = 32;

/// Files that a model file uses, directly or not.
pub const USED_FILES: usize = 200;

/// Bytes in a model file and the files that it uses.
pub const SOURCE_BYTES: usize = 64 << 20;

/// Expressions, patterns and types inside one another in a model file, and calls inside calls.
pub const NESTING: usize = 1000;

/// Expressions that the calls of a model file's closures may add to those written in it.
pub const CLOSURE_EXPANSION: usize = 2_000_000;

/// The parts of a type in a model file, at all depths.
pub const TYPE_SIZE: usize = 10_000;

/// Types inside one another in a model file. Each axis of an array counts as one.
pub const TYPE_DEPTH: usize = 64;
