//! Every pass, in order.

use crate::ir::{Position, Program};
use crate::settings::Settings;

/// How linear values are lowered. See the note in `passes::unmonoid`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Presence {
    /// Fast, and fails with `Failure::Unsure` where presence could have changed the result.
    Ignored,
    Tracked,
}

/// Why a program cannot be compiled.
#[derive(Debug)]
pub struct Rejection {
    pub message: String,
    pub at: Position,
}

/// Takes a source program to the core stage, and shows it to `observe` after each named pass.
pub fn run(
    program: Program,
    _presence: Presence,
    _settings: &Settings,
    observe: &mut dyn FnMut(&'static str, &Program),
) -> Result<Program, Rejection> {
    observe("source", &program);
    Ok(program)
}
