//! Facts about programs that several passes need.

mod activity;
mod affine;
mod consumed;
pub mod cost;
mod dependence;
mod graph;
pub mod identity;
pub mod inlined;
mod product;
mod sweeps;

pub use activity::Activity;
pub use affine::{Affine, Linear, plus_constant};
pub use consumed::{consumed, consumed_arrays};
pub use dependence::{Dependents, Footprint, Prerequisites, checks_sizes, has_effects, influenced};
pub use graph::Graph;
pub use identity::Shapes;
pub use product::{Matrix, Nest, Product};
pub use sweeps::{always_reads, sweeps_array};
