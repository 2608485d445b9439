//! Every pass, in order.
//!
//! A pass has one name: here, in `cotangent show --stage`, in docs/architecture.md, and as its file
//! under `passes` or `ad`. Debug builds verify the program after each, against the stage that it has
//! reached.

#[cfg(test)]
mod tests;

use crate::ad::{self, Rejection};
use crate::analysis::Shapes;
use crate::ir::{Program, Stage, verify};
use crate::passes::{self, Goal};
use crate::settings::Settings;

pub use crate::passes::{Evaluator, Presence};

/// The most rounds of the simplifier between two other passes.
const ROUNDS: usize = 8;

/// What one round of `precompute` makes constant, such as a trip count, may let another do more.
const PRECOMPUTE_ROUNDS: usize = 4;

/// A rewrite that gives whether it changed anything.
type Rewrite = fn(&mut Program) -> bool;

/// Each with its name, and the most times that it runs. The program settles after each run.
const LOOP_PASSES: [(&str, Rewrite, usize); 5] = [
    ("invariant-fission", passes::invariant_fission, 1),
    ("contract", passes::contract, 1),
    ("gather", passes::gather, 1),
    ("copy-fission", passes::copy_fission, 1),
    ("horizontal-fusion", passes::horizontal_fusion, ROUNDS),
];

/// The names that `show --stage` also accepts, each with the step that it stands for.
const ALIASES: [(&str, &str); 9] = [
    ("prepared", "selection"),
    ("differentiated", "differentiate"),
    ("simplified", "simplify"),
    ("hoisted", "invariant-fission"),
    ("contracted", "contract"),
    ("gathered", "gather"),
    ("split", "copy-fission"),
    ("merged", "horizontal-fusion"),
    ("fused", "optimised"),
];

/// The name of the step that the user means.
pub fn step_name(given: &str) -> &str {
    let alias = ALIASES.iter().find(|(alias, _)| *alias == given);
    alias.map_or(given, |(_, name)| name)
}

/// A point in the pipeline: the end of a pass, or `source`, `core` or `optimised`.
#[derive(Clone, Copy, Debug)]
pub struct Step {
    pub name: &'static str,
    /// The program has only the operations of this stage.
    pub stage: Stage,
    /// Whether it is part of the settling after another pass, whose own step is still to come.
    #[cfg_attr(not(all(test, unix)), allow(dead_code))]
    pub is_inner: bool,
}

/// Takes a source program to the core stage, and shows it to `observe` at each step.
pub fn run(
    program: Program,
    presence: Presence,
    settings: &Settings,
    observe: &mut dyn FnMut(Step, &Program),
) -> Result<Program, Rejection> {
    run_with(program, presence, settings, None, observe)
}

/// As `run`. A program with bound data comes with the means to compute what depends on them alone.
pub fn run_with(
    mut program: Program,
    presence: Presence,
    settings: &Settings,
    evaluator: Option<Evaluator>,
    observe: &mut dyn FnMut(Step, &Program),
) -> Result<Program, Rejection> {
    let mut pipeline = Pipeline {
        goal: Goal {
            rewrite: settings.simplify,
            fuse_producers: settings.fuse,
            is_last_order: false,
        },
        stage: Stage::Source,
        shown: Vec::new(),
        shapes: Shapes::default(),
        evaluator: evaluator.filter(|_| settings.simplify),
        observe,
    };
    let presence = match passes::must_track_presence(&program.body, 0) {
        true => Presence::Tracked,
        false => presence,
    };
    let gain = passes::linear_gain(&program, presence);
    pipeline.done("source", &program);
    program = ad::choose_version(program, presence == Presence::Tracked);
    pipeline.done("saturation", &program);
    if settings.fuse {
        program = pipeline.parallelise(program);
    }
    let may_preaccumulate = presence == Presence::Ignored && settings.fuse && settings.vectorise;
    program = pipeline.take_derivatives(program, presence, gain, may_preaccumulate)?;
    pipeline.stage = Stage::Core;
    pipeline.done("core", &program);
    if settings.fuse {
        program = pipeline.transform_loops(program, presence, settings);
    }
    if settings.simplify && presence == Presence::Ignored {
        passes::factor(&mut program);
        passes::prune(&mut program);
        pipeline.done("factor", &program);
    }
    pipeline.done("optimised", &program);
    Ok(program)
}

struct Pipeline<'a> {
    goal: Goal,
    stage: Stage,
    shown: Vec<&'static str>,
    /// As the simplifier last found them.
    shapes: Shapes,
    evaluator: Option<Evaluator<'a>>,
    observe: &'a mut dyn FnMut(Step, &Program),
}

impl Pipeline<'_> {
    fn parallelise(&mut self, mut program: Program) -> Program {
        if passes::has_counted_state(&program) {
            let goal = self.without_fusion();
            let shaped = passes::simplify(&self.settle(program, goal), goal);
            program = passes::parallelise(shaped.program, shaped.shapes);
        }
        self.done("parallelise", &program);
        program
    }

    /// One order at a time, innermost first.
    fn take_derivatives(
        &mut self,
        mut program: Program,
        presence: Presence,
        gain: f64,
        may_preaccumulate: bool,
    ) -> Result<Program, Rejection> {
        let mut growth = ad::Growth::default();
        while ad::has_derivatives(&program) {
            growth.check(&program)?;
            program = ad::resolve_selections(self.settle_externals(program)?);
            self.prune(&mut program);
            let shaped = passes::simplify(&program, self.without_fusion());
            self.done("selection", &shaped.program);
            program = ad::differentiate(shaped.program, shaped.shapes, may_preaccumulate)?;
            ad::detach(&mut program);
            if !ad::has_derivatives(&program) {
                self.stage = Stage::Differentiated;
            }
            self.done("differentiate", &program);
            program = self.settle(program, self.goal);
            self.done("simplify", &program);
            program = passes::unmonoid(program, presence, gain);
            self.done("unmonoid", &program);
        }
        (self.stage, self.goal.is_last_order) = (Stage::Differentiated, true);
        // A program with no derivative has had neither of these yet.
        program = passes::unmonoid(program, presence, gain);
        self.ran("unmonoid", false, &program);
        program = self.settle_externals(program)?;
        self.ran("simplify", false, &program);
        Ok(program)
    }

    fn transform_loops(
        &mut self,
        mut program: Program,
        presence: Presence,
        settings: &Settings,
    ) -> Program {
        for (name, pass, rounds) in LOOP_PASSES {
            for _ in 0..rounds {
                if !pass(&mut program) {
                    break;
                }
                self.prune(&mut program);
                program = self.settle(program, self.goal);
            }
            self.done(name, &program);
        }
        let least_iterations = settings.batching.least_iterations;
        program = self.use_bound_data(program, least_iterations);
        let is_tiled = passes::matvec(&mut program, least_iterations);
        self.ran("matvec", is_tiled, &program);
        let has_windows = passes::windows(&mut program);
        if self.ran("windows", has_windows, &program) || is_tiled {
            self.prune(&mut program);
            // Producer fusion would put a tile's loops together again.
            program = self.settle(program, self.without_fusion());
        }
        let is_batched = passes::batch(&mut program, settings.batching);
        self.done("batch", &program);
        if passes::distribute(&mut program) || is_batched {
            self.prune(&mut program);
            // Producer fusion would put the products and the calls back.
            program = self.settle(program, self.without_fusion());
        }
        self.done("distribute", &program);
        let may_guard = presence == Presence::Ignored && settings.simplify;
        if may_guard && passes::zero_products(&mut program) {
            self.prune(&mut program);
            let simplified = passes::simplify(&program, self.without_fusion());
            (program, self.shapes) = (simplified.program, simplified.shapes);
            self.prune(&mut program);
        }
        self.done("zero-products", &program);
        passes::row_sizes(&mut program);
        self.done("row-sizes", &program);
        program = passes::promote(program);
        self.done("promote", &program);
        passes::collapse(&mut program, &self.shapes);
        self.done("collapse", &program);
        program
    }

    fn use_bound_data(&mut self, mut program: Program, least_iterations: i64) -> Program {
        program = self.precompute(program);
        let changed =
            self.evaluator.is_some() && passes::regroup(&mut program, least_iterations as usize);
        if self.ran("regroup", changed, &program) {
            self.prune(&mut program);
            program = self.settle(program, self.goal);
            program = self.precompute(program);
        }
        program
    }

    fn precompute(&mut self, mut program: Program) -> Program {
        for _ in 0..PRECOMPUTE_ROUNDS {
            let evaluator = self.evaluator;
            let changed = evaluator.is_some_and(|run| passes::precompute(&mut program, run));
            if !self.ran("precompute", changed, &program) {
                break;
            }
            program = self.settle(program, self.goal);
        }
        program
    }

    fn without_fusion(&self) -> Goal {
        Goal {
            fuse_producers: false,
            ..self.goal
        }
    }

    /// As [`Self::settle`], with external operations expanded as their sizes become known.
    fn settle_externals(&mut self, mut program: Program) -> Result<Program, Rejection> {
        loop {
            program = self.settle(program, self.goal);
            let changed = ad::expand_externals(&mut program, self.goal.is_last_order)?;
            self.ran("external", changed, &program);
            if !changed {
                return Ok(program);
            }
        }
    }

    /// Simplifies and prunes until little is left to gain.
    fn settle(&mut self, mut program: Program, goal: Goal) -> Program {
        for round in 0..ROUNDS {
            // Which builds to fuse shows only once sizes are resolved and dead reads are gone.
            let fuse_producers = goal.fuse_producers && round > 0;
            let goal_now = Goal {
                fuse_producers,
                ..goal
            };
            let simplified = passes::simplify(&program, goal_now);
            program = simplified.program;
            let mut progressed = simplified.progressed;
            let may_restructure = goal.rewrite && goal.fuse_producers && round + 1 < ROUNDS;
            if goal.rewrite && fuse_producers {
                self.ran("producer-fusion", progressed, &program);
            }
            if may_restructure {
                let changed = passes::unpack(&mut program, &simplified.shapes);
                progressed |= self.ran("unpack", changed, &program);
            }
            self.shapes = simplified.shapes;
            passes::prune(&mut program);
            if may_restructure && round > 0 {
                let changed = passes::tabulate(&mut program);
                progressed |= self.ran("tabulate", changed, &program);
            }
            let has_loops = program.body.any(&mut |stmt| stmt.as_loop().is_some());
            if !progressed && (round > 0 || !has_loops) {
                break;
            }
        }
        self.ran("prune", false, &program);
        program
    }

    /// Clears up after a pass, whose work is thus verified before the simplifier rebuilds it.
    fn prune(&mut self, program: &mut Program) {
        passes::prune(program);
        self.ran("prune", true, program);
    }

    fn done(&mut self, name: &'static str, program: &Program) {
        self.show(name, false, program);
    }

    /// Shows a pass that runs many times: on its first run, and whenever it has `changed` the
    /// program, which it gives back.
    fn ran(&mut self, name: &'static str, changed: bool, program: &Program) -> bool {
        if changed || !self.shown.contains(&name) {
            self.show(name, true, program);
        }
        changed
    }

    fn show(&mut self, name: &'static str, is_inner: bool, program: &Program) {
        let step = Step {
            name,
            stage: self.stage,
            is_inner,
        };
        if cfg!(debug_assertions)
            && let Err(problem) = verify(program, step.stage)
        {
            panic!("invalid IR after `{name}`: {problem}\n{program}");
        }
        if !self.shown.contains(&name) {
            self.shown.push(name);
        }
        (self.observe)(step, program);
    }
}
