//! Special functions, bit operations and random numbers.

pub const OPERATIONS: &[super::Operation] = &[];
