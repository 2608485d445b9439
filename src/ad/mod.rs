//! Differentiation, and the passes that prepare for it.
//!
//! Both modes take the core operations as well as the source ones, so their results can be
//! differentiated again.

mod abreast;
mod calls;
mod checkpoints;
mod differentiate;
mod external;
mod forward;
mod growth;
mod linearise;
mod reverse;
mod rules;
mod saturation;
mod selection;
mod tape;
#[cfg(test)]
mod tests;

pub use differentiate::differentiate;
pub use external::{detach, expand_externals};
pub use growth::Growth;
pub use saturation::choose_version;
pub use selection::resolve_selections;

use crate::analysis::Shapes;
use crate::ir::*;

/// Why a program cannot be differentiated.
#[derive(Debug)]
pub struct Rejection {
    pub kind: crate::ErrorKind,
    pub message: String,
    pub at: Position,
}

fn is_derivative(stmt: &Stmt) -> bool {
    matches!(stmt.op, Op::Derive(_))
}

pub fn has_derivatives(program: &Program) -> bool {
    program.body.any(&mut is_derivative)
}

/// A function's own code, and the code that follows it for one direction.
struct Parted {
    primal: Vec<Stmt>,
    /// It gives the derived values.
    linear: Region,
}

/// CHAD's `DeepZero`: a linear value of a primal one's shape, with every element absent. Only a
/// ragged array is read for its shape.
fn deep_zero(e: &mut Emitter, shapes: &Shapes, primal: Var) -> Var {
    let dims = match e.ty(primal).is_scalar() {
        true => VarList::new(),
        false => shapes.of(primal),
    };
    zero_with_dims(e, primal, &dims)
}

fn zero_with_dims(e: &mut Emitter, primal: Var, dims: &[Var]) -> Var {
    if dims.is_empty() {
        return e.prim(Prim::Zero, &[]);
    }
    if !e.ty(primal).is_nested() {
        let zero = e.prim(Prim::Zero, &[]);
        return e.prim(Prim::Fill, &[&[zero], dims].concat());
    }
    e.build(dims, &mut |e, indices| {
        let row = e.index(primal, indices);
        let dims = e.dims(row);
        zero_with_dims(e, row, &dims)
    })
}

/// Turns a custom rule into the ordinary code of its function, with the same results.
fn without_rule(e: &mut Emitter, custom: &Custom) -> Op {
    let taken = e.region(|e| e.inline(&custom.forward, &custom.args));
    let types: Vec<Type> = taken.results.iter().map(|&v| e.ty(v).clone()).collect();
    let never = e.region(|e| types.iter().map(|ty| e.placeholder(ty)).collect());
    Op::If(e.constant(true), Box::new([taken, never]))
}

fn floats(e: &Emitter, vars: &[Var]) -> Vec<Var> {
    let floats = vars.iter().filter(|&&var| e.ty(var).holds_floats());
    floats.copied().collect()
}
