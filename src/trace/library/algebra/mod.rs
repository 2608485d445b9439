//! Arrays, linear algebra, equations and differential equations, and users' own operations.

mod arrays;
mod matrices;
mod numeric;
mod operation;
mod solvers;

pub use matrices::solve_tridiagonal;
pub use numeric::Numeric;
pub use operation::Operation;
pub use solvers::{Unknown, implicit, ode, ode_stiff, root};

pub(crate) use crate::trace::dense::hessian as whole_hessian;

use crate::Result;
use crate::builder::{Builder, Term};
use crate::trace::session::record;
use crate::trace::{Node, Value};

/// Records a function of the builder at the caller's line.
#[track_caller]
fn on<Y: Value, const N: usize>(
    operands: [Node; N],
    operation: impl FnOnce(&Builder, &[Term]) -> Result<Term>,
) -> Y {
    Y::from_node(record(|s| {
        let terms: Result<Vec<_>> = operands.into_iter().map(|node| s.term(node)).collect();
        operation(&s.builder, &terms?)
    }))
}
