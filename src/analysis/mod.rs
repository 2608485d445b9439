//! Facts about programs that several passes need.

mod activity;
mod dependence;
mod graph;
mod shapes;
mod volatility;

pub use activity::Activity;
pub use dependence::{Dependents, has_effects};
pub use graph::Graph;
pub use shapes::Shapes;
pub use volatility::{consumed, volatile_arrays};
