//! Decides how a program of the core stage is run: its lanes, threads, checks and buffers.
//!
//! A schedule is plain data beside the program, which it never changes. `lower` obeys it.

mod alternation;
mod buffers;
mod contractions;
mod estimate;
mod forwarding;
mod grouping;
mod lanes;
mod pairs;
mod pieces;
mod preheader;
mod print;
mod ranges;
mod reason;
mod remarks;
mod scratch;
mod singles;
mod splits;
#[cfg(test)]
mod tests;
mod threads;
mod uniformity;
mod versions;
mod width;

use cotangent_runtime::math::Level;

pub use alternation::LEAST_ALTERNATING;
pub use buffers::{Buffers, STACK_ARRAY_BYTES};
pub use contractions::Contractions;
pub use grouping::Grouping;
pub use lanes::Vectorisation;
pub use pairs::{Pairs, Partner};
pub use pieces::Pieces;
pub use preheader::{Extent, Guards, HoistedCheck, Preheader, Premise};
pub use print::listing;
pub use ranges::Ranges;
pub use reason::Reason;
pub use remarks::remarks;
pub use scratch::Scratch;
pub use singles::{Narrowed, Singles};
pub use splits::Split;
pub use uniformity::{Axes, Ragged, Uniformity, has_axis};
pub use versions::AtMost;
pub use width::Remainder;

use crate::analysis::cost::Work;
use crate::analysis::{Affine, Product};
use crate::ir::*;
use crate::lir::{Isa, Pressure};
use crate::settings::Settings;

/// A larger body needs its registers for itself.
const TIGHT_SIZE: usize = 48;

pub struct Schedule {
    pub level: Level,
    pub isa: Isa,
    has_fma: bool,
    /// By each loop's index.
    loops: VarMap<LoopSchedule>,
    pub buffers: Buffers,
    pub contractions: Contractions,
    pub singles: Singles,
    pub pieces: Pieces,
    pub ranges: Ranges,
}

pub struct LoopSchedule {
    /// How it runs on its own. Inside another loop's lanes it runs in step across them instead.
    pub execution: Execution,
    /// If threads may share the loop, the work of one iteration.
    pub shared: Option<Work>,
    pub preheader: Preheader,
    pub pressure: Pressure,
    pub scratch: Vec<Scratch>,
    cycles: estimate::Cycles,
}

pub enum Execution {
    /// The whole nest is one call to the runtime.
    Product(Box<Product>),
    Vector(Box<Vectorisation>),
    Scalar(Reason),
}

/// What the choices for one loop are made from. The schedule has its inner loops already.
struct Context<'a> {
    vars: &'a Vars,
    settings: &'a Settings,
    affine: &'a Affine,
    schedule: &'a Schedule,
}

/// What lies around a region.
#[derive(Clone, Copy, Default)]
struct Surroundings {
    is_in_loop: bool,
    is_shared: bool,
    /// Whether the nest does too little of the work to get code for special cases.
    is_minor: bool,
}

impl Schedule {
    pub fn of(program: &Program, settings: &Settings) -> Self {
        let Program { vars, body } = program;
        let mut uses = vec![0_u32; vars.count()];
        body.uses(&mut |var| uses[var.as_u32() as usize] += 1);
        let is_used_once = |var: Var| uses[var.as_u32() as usize] == 1;
        let mut schedule = Self {
            level: settings.level,
            has_fma: settings.has_fma(),
            isa: match settings.wide {
                true => Isa::widest(settings.level),
                false => Isa::Portable,
            },
            loops: VarMap::default(),
            buffers: Buffers::of(program, &is_used_once),
            contractions: Contractions::of(program, &is_used_once),
            singles: Singles::of(program, &is_used_once),
            pieces: Pieces::of(body, settings.longest_region),
            ranges: Ranges::of(program),
        };
        let affine = Affine::of(body, vars);
        for (stmt, is_minor) in body.stmts.iter().zip(estimate::minor_nests(program)) {
            let around = Surroundings {
                is_minor,
                ..Surroundings::default()
            };
            schedule.add(stmt, around, (vars, settings, &affine));
        }
        schedule
    }

    pub fn of_loop(&self, looped: &Loop) -> &LoopSchedule {
        &self.loops[&looped.index()]
    }

    /// Whether one instruction multiplies and adds with a single rounding.
    pub fn has_fma(&self) -> bool {
        self.has_fma
    }

    /// Threads are chosen from the outside in, and lanes from the inside out.
    fn add(&mut self, stmt: &Stmt, around: Surroundings, inputs: (&Vars, &Settings, &Affine)) {
        let (vars, settings, affine) = inputs;
        let may_share = settings.parallel && !around.is_shared;
        let shared = may_share
            .then(|| threads::shared(stmt, &self.buffers, vars))
            .flatten();
        let inside = Surroundings {
            is_in_loop: around.is_in_loop || stmt.as_loop().is_some(),
            is_shared: around.is_shared || shared.is_some(),
            ..around
        };
        for inner in stmt
            .op
            .regions()
            .into_iter()
            .flat_map(|region| &region.stmts)
        {
            self.add(inner, inside, inputs);
        }
        let Some(looped) = stmt.as_loop() else {
            return;
        };
        let context = Context {
            vars,
            settings,
            affine,
            schedule: self,
        };
        let (execution, cycles) = lanes::choose(&context, looped, around);
        let chosen = LoopSchedule {
            shared: shared.filter(|_| !matches!(execution, Execution::Product(_))),
            execution,
            preheader: Preheader::of(&context, looped, &[], None),
            pressure: pressure(looped, vars),
            scratch: scratch::of(&context, looped),
            cycles,
        };
        self.loops.insert(looped.index(), chosen);
    }
}

fn pressure(looped: &Loop, vars: &Vars) -> Pressure {
    let is_array = |&var: &Var| matches!(vars.ty(var), Type::Array(..));
    let makes_arrays = (looped.body).any(&mut |stmt| stmt.results.iter().any(is_array));
    let is_light = !looped.has_calls() && !makes_arrays;
    let is_deep = (looped.body).any(&mut |stmt| stmt.as_loop().is_some_and(Loop::has_loops));
    match (looped.has_loops(), is_light) {
        (false, true) if looped.body.size() <= TIGHT_SIZE => Pressure::Tight,
        (false, _) => Pressure::Loose,
        (true, true) if !is_deep => Pressure::Loose,
        _ => Pressure::Nest,
    }
}
