//! From the core stage and its schedule to the low-level IR. It makes no choices of its own.
//!
//! A vectorised loop's body is lowered with a value in each of several lanes, and its inner loops
//! run in step across them. So the same code lowers scalar and vector loops, inner and outer.
//!
//! # The entry function
//!
//! It takes the runtime's context, the words of the arguments and those of the results. It gives 0,
//! or 1 more than an index into [`Lowered::failures`], whose two values it leaves in the context.
//!
//! A scalar is one word, the bits of an `ir::Literal`. An array is its data's address, its owner
//! and its sizes, and an array of arrays holds such words as its elements. After the results come
//! [`OUTPUT_BUFFER_WORDS`] for each that is an array. The first two name an output buffer: its
//! address and its exact number of elements, or `u64::MAX` for none. A result ends up in the output
//! buffer, in an argument, in a constant or in the context's memory.

mod access;
mod accumulate;
mod arrays;
mod bounds;
mod branch;
mod buffers;
mod calls;
mod context;
mod control;
mod external;
mod facts;
mod grouping;
mod lanes;
mod loops;
mod math;
mod nan_guards;
mod outputs;
mod ownership;
mod pairs;
mod pieces;
mod preheader;
mod product;
mod ragged;
mod regions;
mod scalars;
mod scatter;
mod singles;
mod threads;
mod value;
mod vectorise;
mod views;

use crate::ir::{Failure, Position, Program};
use crate::lir::{Builder, Function, FunctionId};
use crate::schedule::Schedule;
use buffers::Destination;
use context::{Lowering, Unit};
pub use cotangent_runtime::export::__private::{NO_BUFFER, OUTPUT_BUFFER_WORDS};
pub use value::word_bytes;
use value::{load_value, store_value};

pub struct Lowered {
    pub entry: FunctionId,
    pub failures: Vec<(Failure, Position)>,
}

/// Hands each function to `define` as soon as it is made, callees first.
pub fn lower(
    program: &Program,
    schedule: &Schedule,
    define: &mut dyn FnMut(Function) -> FunctionId,
) -> Lowered {
    let (Program { vars, body }, mut failures) = (program, Vec::new());
    let unit = Unit {
        vars,
        schedule,
        failures: &mut failures,
        define,
    };
    let (lir, [context, mut argument, mut result]) = Builder::new(schedule.isa);
    let mut f = Lowering::new(unit, lir, context);
    for &param in &body.params {
        let value = load_value(&mut f, vars.ty(param), argument);
        f.values.insert(param, value);
        argument = argument.plus(word_bytes(vars.ty(param)));
    }
    let mut output = result.plus(
        body.results
            .iter()
            .map(|&var| word_bytes(vars.ty(var)))
            .sum(),
    );
    for &array in body
        .results
        .iter()
        .filter(|&&var| !vars.ty(var).is_scalar())
    {
        let built = schedule.buffers.unreshaped(array);
        if schedule.buffers.outputs.contains(&built) {
            f.destinations.insert(built, Destination::Output(output));
        }
        output = output.plus(8 * OUTPUT_BUFFER_WORDS as i64);
    }
    for (value, &var) in regions::run(&mut f, body, Vec::new())
        .iter()
        .zip(&body.results)
    {
        store_value(&mut f, result, value);
        result = result.plus(word_bytes(vars.ty(var)));
    }
    let entry = f.finish();
    Lowered { entry, failures }
}
