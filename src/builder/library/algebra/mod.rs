//! Arrays, linear algebra, equations and differential equations.

pub const OPERATIONS: &[super::Operation] = &[];
