//! Every pass, in order.

use crate::ir::{Position, Program, Stage, verify};
use crate::passes::{self, Goal};
use crate::settings::Settings;
use crate::{ErrorKind, ad};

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
    pub kind: ErrorKind,
    pub message: String,
    pub at: Position,
}

/// The most rounds of the simplifier between two other passes.
const ROUNDS: usize = 8;

/// A rewrite that gives whether it changed anything.
type Pass = fn(&mut Program) -> bool;

/// Each with its stage's name, and the most times that it runs.
const LOOP_PASSES: [(&str, Pass, usize); 5] = [
    ("hoisted", passes::split_invariants, 1),
    ("contracted", passes::extract_products, 1),
    ("gathered", passes::gather_accumulations, 1),
    ("split", passes::split_copies, 1),
    ("merged", passes::merge_siblings, ROUNDS),
];

/// Takes a source program to the core stage, and shows it to `observe` after each named pass.
pub fn run(
    mut program: Program,
    presence: Presence,
    settings: &Settings,
    observe: &mut dyn FnMut(&'static str, &Program),
) -> Result<Program, Rejection> {
    let mut done = |pass: &'static str, stage: Stage, program: &Program| {
        if cfg!(debug_assertions)
            && let Err(problem) = verify(program, stage)
        {
            panic!("invalid IR after `{pass}`: {problem}\n{program}");
        }
        observe(pass, program);
    };
    let mut goal = Goal {
        rewrite: settings.simplify,
        inline_builds: settings.fuse,
        is_last_order: false,
    };
    let presence = match passes::must_track_presence(&program.body, 0) {
        true => Presence::Tracked,
        false => presence,
    };
    let gain = passes::linear_gain(&program.body, presence);
    done("source", Stage::Source, &program);
    program = ad::choose_version(program, presence == Presence::Tracked);

    // One order at a time, innermost first.
    let mut growth = ad::Growth::default();
    while ad::has_derivatives(&program) {
        growth.check(&program)?;
        program = ad::resolve_selections(settle_externals(program, goal)?);
        passes::prune(&mut program);
        let shaped = passes::simplify(
            &program,
            Goal {
                inline_builds: false,
                ..goal
            },
        );
        done("prepared", Stage::Source, &shaped.program);
        program = ad::differentiate(shaped.program, &shaped.shapes)?;
        ad::detach(&mut program);
        done("differentiated", Stage::Source, &program);
        program = settle(program, goal);
        done("simplified", Stage::Source, &program);
        program = passes::unmonoid(program, presence, gain);
        done("unmonoid", Stage::Source, &program);
    }

    goal.is_last_order = true;
    program = settle_externals(passes::unmonoid(program, presence, gain), goal)?;
    done("core", Stage::Core, &program);

    for (name, pass, rounds) in LOOP_PASSES.into_iter().filter(|_| settings.fuse) {
        for _ in 0..rounds {
            if !pass(&mut program) {
                break;
            }
            passes::prune(&mut program);
            program = settle(program, goal);
        }
        done(name, Stage::Core, &program);
    }
    if settings.fuse {
        let is_batched = passes::batch_products(&mut program, settings.batching);
        if passes::distribute_calls(&mut program) || is_batched {
            // Inlining would put the products and the calls back.
            goal.inline_builds = false;
            passes::prune(&mut program);
            program = settle(program, goal);
        }
        program = passes::promote_accumulations(program);
    }
    done("fused", Stage::Core, &program);
    Ok(program)
}

/// As [`settle`], with external operations expanded as their sizes become known.
fn settle_externals(mut program: Program, goal: Goal) -> Result<Program, Rejection> {
    program = settle(program, goal);
    while ad::expand_externals(&mut program, goal.is_last_order)? {
        program = settle(program, goal);
    }
    Ok(program)
}

/// Simplifies and prunes until little is left to gain.
fn settle(mut program: Program, goal: Goal) -> Program {
    for round in 0..ROUNDS {
        // Which builds to inline shows only once sizes are resolved and dead reads are gone.
        let inline_builds = goal.inline_builds && round > 0;
        let simplified = passes::simplify(
            &program,
            Goal {
                inline_builds,
                ..goal
            },
        );
        program = simplified.program;
        let mut progressed = simplified.progressed;
        let may_restructure = goal.rewrite && goal.inline_builds && round + 1 < ROUNDS;
        progressed |=
            may_restructure && passes::unpack_small_arrays(&mut program, &simplified.shapes);
        passes::prune(&mut program);
        progressed |= may_restructure && round > 0 && passes::tabulate(&mut program);
        let has_loops = program.body.any(&mut |stmt| stmt.as_loop().is_some());
        if !progressed && (round > 0 || !has_loops) {
            break;
        }
    }
    program
}
