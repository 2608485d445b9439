//! Linear algebra, equations and differential equations.
