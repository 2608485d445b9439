//! Probability densities, and the transforms of constrained parameters.

pub const OPERATIONS: &[super::Operation] = &[];
