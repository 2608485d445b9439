//! Runs a tangent program on its sizes and integers alone, to see where each element of the
//! direction goes.
//!
//! This is abstract interpretation. A float that is not known is a node of a [`Graph`], which says
//! how it came from the direction. What depends on a float is never guessed:
//!
//! | depends on a float | what is done |
//! |---|---|
//! | a branch | both sides run, and their results are joined |
//! | an integer | it is one of a few values, or else in a range |
//! | an index | the read gives any element that it could, and the write reaches any |
//! | a trip count | the body runs once, on a state that stands for every iteration's |
//!
//! An operation that fails gives [`Value::Nothing`] and the run goes on, since compiled code may
//! have no need of it. A call reports the failure if it has.

mod arrays;
mod cells;
mod loops;
mod machine;
mod scalars;
mod sets;
mod totals;
mod value;

pub use sets::Sets;
pub use value::{Graph, NONE, Node, Value};

use super::flow;
use crate::interp::Limits;
use crate::ir::{Datum, Fault, Position, Program};
use machine::Machine;

/// What a run has found.
pub struct Survey {
    pub results: Vec<Value>,
    /// For each argument, whether the results may depend on more of it than its sizes.
    pub is_read: Vec<bool>,
    /// The first place at which floats decided where the direction went, other than by a branch.
    pub vague: Option<Position>,
}

/// Runs a core program of the arguments and then a direction, whose element `j` is node `j + 1`.
pub fn survey(
    mut program: Program,
    arguments: &[Datum],
    columns: usize,
    graph: &mut dyn Graph,
    limits: &Limits,
) -> Result<Survey, Fault> {
    let stand_ins = flow::slice(&mut program);
    let (read, params) = (flow::read(&program.body), &program.body.params[stand_ins..]);
    let mut machine = Machine::new(&program.vars, graph, limits);
    let mut is_read = Vec::new();
    for (param, argument) in params.iter().zip(arguments) {
        let is_known = read.contains(param) && !program.vars.ty(*param).holds_floats();
        machine.set(*param, Value::import(argument, is_known));
        is_read.push(is_known);
    }
    let mut direction = machine.room(columns)?;
    direction.extend((1..=columns).map(|node| Value::Unknown(node as Node)));
    machine.set(params[arguments.len()], Value::array(direction, &[columns]));
    if let Some(fault) = machine.run(&program.body)? {
        return Err(fault);
    }
    let results = program.body.results.iter();
    Ok(Survey {
        results: results.map(|&var| machine.get(var).clone()).collect(),
        is_read,
        vague: machine.vague,
    })
}
