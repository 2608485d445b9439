//! Runs the part of a function that depends on its bound data alone.

use super::{Executable, Workspace};
use crate::analysis::cost::Work;
use crate::interp::{self, Limits};
use crate::ir::{Datum, Iterations, Program, Stmt};
use crate::settings::Settings;

/// The interpreter does so many operations in about the time that compiling them would take.
const INTERPRETED_WORK: i64 = 50_000;

/// The results of a core program that takes no arguments, unless it fails.
pub fn evaluate(program: Program, settings: &Settings) -> Option<Vec<Datum>> {
    let work = Work::of(&program.body.stmts, &|_| false, &program.vars).constant();
    let mut is_open_ended = |stmt: &Stmt| {
        stmt.as_loop()
            .is_some_and(|looped| match looped.iterations {
                Iterations::Count(count) => program.vars.literal(count).is_none(),
                Iterations::While(_) => true,
            })
    };
    if work.is_some_and(|work| work < INTERPRETED_WORK) && !program.body.any(&mut is_open_ended) {
        let outcome = interp::run(&program, Vec::new(), &Limits::default());
        return outcome.ok().map(|outcome| outcome.results);
    }
    // The function may be exported for another architecture, but this part runs here.
    let is_aarch64 = cfg!(target_arch = "aarch64");
    let settings = &Settings {
        is_aarch64,
        ..*settings
    };
    let executable = Executable::of_core(program, settings).ok()?;
    executable.call_data(&mut Workspace::new(), &[]).ok()
}
