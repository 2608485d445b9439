//! Catches a loop's closure that keeps its state in a Rust variable, as in `d /= 1.0 + rate`.
//!
//! The closure is recorded once, so every iteration would start from the variable's first value.
//! An assignment operator is a suspect if `self` lies in a stack frame older than the closure's, and
//! holds a value from before the loop. That is also how a scratch variable looks after
//! `scratch = rate`, which is right. So only then the closure runs a second time: a variable that it
//! resets holds the same value again.

use std::hint::black_box;
use std::sync::atomic::{AtomicU64, Ordering};

use super::IntoValue;
use super::session::{Caller, Node, Session};
use crate::Result;
use crate::builder::Term;
use crate::error::Location;

/// How far above `trace` the frames of its callers are taken to reach. Too much costs only a
/// second run.
const CALLERS_FRAMES: usize = 1 << 20;

static BEGUN: AtomicU64 = AtomicU64::new(0);

/// How many closures of loops have begun, in any trace. It dates each handle.
pub fn now() -> u64 {
    BEGUN.load(Ordering::Relaxed)
}

/// A run of a loop's closure.
pub struct Iteration {
    began: u64,
    /// The stack grows down, so the closure's own variables lie below this address.
    stack: usize,
    suspects: Vec<(Caller, Node)>,
}

impl Session {
    /// As [`Session::run`], for a closure that stands for many calls. It must make the handles of
    /// its arguments itself.
    pub fn run_repeated<Y: IntoValue>(&self, mut closure: impl FnMut() -> Y) -> Result<Term> {
        let mut run = || self.run(&mut closure);
        let (result, suspects) = self.watch(&mut run)?;
        if suspects.is_empty() || self.late_error.borrow().is_some() {
            return Ok(result);
        }
        let (_, again) = self.watch(&mut run)?;
        let is_reset = |(line, held): &&(Caller, Node)| {
            (again.iter()).any(|(other_line, other)| line == other_line && held.is(*other))
        };
        if let Some((line, _)) = suspects.iter().find(|suspect| !is_reset(suspect)) {
            let error = self.builder.error(
                "this assigns to a variable from outside the loop's closure, which is recorded \
                 only once: make it the state of a `fold` or `scan`",
            );
            (self.late_error.borrow_mut()).get_or_insert(error.at(Location::Rust(line)));
        }
        Ok(result)
    }

    #[inline(never)]
    fn watch(&self, run: &mut dyn FnMut() -> Result<Term>) -> Result<(Term, Vec<(Caller, Node)>)> {
        let marker = 0_u8;
        let outer = self.iteration.replace(Some(Iteration {
            began: BEGUN.fetch_add(1, Ordering::Relaxed) + 1,
            stack: address(&marker),
            suspects: Vec::new(),
        }));
        // Inlined here, the closure's variables could lie on either side of the marker.
        let result = black_box(run)();
        let own = self.iteration.replace(outer);
        Ok((result?, own.map_or(Vec::new(), |own| own.suspects)))
    }
}

pub fn address<T>(value: &T) -> usize {
    std::ptr::from_ref(black_box(value)).addr()
}

/// Notes that an assignment operator is about to overwrite this variable.
#[track_caller]
pub fn note_assignment(variable: &Node) {
    let Some(session) = Session::current() else {
        return;
    };
    if let Some(iteration) = &mut *session.iteration.borrow_mut()
        && (iteration.stack..session.stack.saturating_add(CALLERS_FRAMES))
            .contains(&address(variable))
        && variable.made < iteration.began
    {
        let line = std::panic::Location::caller();
        iteration.suspects.push((line, *variable));
    }
}
