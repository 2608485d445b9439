//! The library: operations that are built from the core ones, and listed in one table.

mod algebra;
mod densities;
mod scalars;
