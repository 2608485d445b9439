//! Special functions, bit operations and random numbers.
