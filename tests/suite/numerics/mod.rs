//! Scalar functions and their derivatives, against high-precision values.
