//! Probability densities, and the transforms of constrained parameters.
