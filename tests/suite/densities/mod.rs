//! Densities and constraints.
