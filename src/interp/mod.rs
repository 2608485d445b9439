//! The reference interpreter. It runs a program at any stage, once no derivative is left to take
//! and no external operation to unfold.

mod accumulator;
mod array;
mod convert;
mod external;
mod liveness;
mod loops;
mod machine;
mod memory;
mod prims;
mod provenance;
mod scalar;
#[cfg(test)]
mod tests;

use std::sync::Arc;
use std::sync::atomic::AtomicBool;

pub use scalar::scalar;

use crate::ir::{Datum, Failure, Fault, Position, Program};
use machine::Machine;
use provenance::Origin;

#[derive(Clone, Debug)]
pub struct Limits {
    /// The most bytes in live arrays, apart from arguments and constants. Any scalar takes a word.
    pub memory: usize,
    /// Read before each iteration of a loop.
    pub interrupted: Arc<AtomicBool>,
}

impl Default for Limits {
    fn default() -> Self {
        Self {
            memory: cotangent_runtime::default_memory_limit(),
            interrupted: Arc::default(),
        }
    }
}

#[derive(Clone, Debug)]
pub struct Outcome {
    pub results: Vec<Datum>,
    /// A statement costs 1, and an array that is filled or copied costs its length.
    #[cfg(test)]
    pub steps: u64,
    /// The most bytes in live arrays at one time.
    #[cfg(test)]
    #[cfg_attr(not(unix), allow(dead_code))]
    pub peak_bytes: usize,
}

/// Runs a program on arguments of its parameters' types.
pub fn run(program: &Program, args: Vec<Datum>, limits: &Limits) -> Result<Outcome, Fault> {
    finish(Machine::new(&program.vars, limits), program, args, limits)
}

/// As [`run`], but interrupted after about so many steps.
#[cfg(all(test, unix))]
pub fn run_within(steps: u64, program: &Program, args: Vec<Datum>) -> Result<Outcome, Fault> {
    let limits = Limits {
        memory: 1 << 28,
        ..Limits::default()
    };
    let mut machine = Machine::new(&program.vars, &limits);
    machine.most_steps = steps;
    finish(machine, program, args, &limits)
}

fn finish(
    mut machine: Machine<()>,
    program: &Program,
    args: Vec<Datum>,
    limits: &Limits,
) -> Result<Outcome, Fault> {
    let values = machine.call(&program.body, args)?;
    let results = convert::export(&values, limits.memory).map_err(|stop| machine.locate(*stop))?;
    Ok(Outcome {
        results,
        #[cfg(test)]
        steps: machine.memory.steps(),
        #[cfg(test)]
        peak_bytes: machine.memory.peak.get(),
    })
}

/// The statement that made the first NaN or infinity to reach the results, and what it made.
///
/// One that an argument or a constant holds is put down to the statement that reads it, so there
/// is no answer if it reaches the results without being read.
pub fn first_non_finite(
    program: &Program,
    args: Vec<Datum>,
    limits: &Limits,
) -> Result<Option<(Position, f64)>, Fault> {
    let mut machine = Machine::<Option<Origin>>::new(&program.vars, limits);
    let values = machine.call(&program.body, args)?;
    let first = values.iter().filter_map(provenance::first_origin);
    let first = first.min_by_key(|origin| origin.step);
    Ok(first.map(|origin| (origin.at, origin.value)))
}

/// A failure on its way out. The machine knows its position.
struct Stop(Failure, [i64; 2]);

type Fallible<T> = Result<T, Box<Stop>>;

#[cold]
fn stop(failure: Failure, a: i64, b: i64) -> Box<Stop> {
    Box::new(Stop(failure, [a, b]))
}

#[inline]
fn check(failure: &Failure, a: i64, b: i64) -> Fallible<()> {
    if failure.test().passes(a, b) {
        return Ok(());
    }
    Err(stop(failure.clone(), a, b))
}

/// A count as a failure reports it.
fn saturate(count: usize) -> i64 {
    count.try_into().unwrap_or(i64::MAX)
}
