//! One function of a model, and each way to run it.

use std::borrow::Cow;
use std::cell::{OnceCell, RefCell};
use std::fmt;
use std::sync::Arc;

use cotangent_runtime::GuardPages;
use rustc_hash::FxHashMap;

use super::tape::Dice;
use super::types::{Parts, show};
use crate::ad;
use crate::builder::{Built, Ty};
use crate::call::{Executable, Packing};
use crate::interp;
use crate::ir::{Datum, Failure, Prim, Program, Stage, Stmt, verify};
use crate::model::{Value, leaves};
use crate::passes::{self, Goal};
use crate::pipeline::{self, Presence, Step};
use crate::settings::{Batching, Settings};
use crate::syntax::{Module, Signature};
use crate::{CpuLevel, ErrorKind, Optimisation, Options, Workspace};

/// A run of the reference that needs more is left out.
const REFERENCE_STEPS: u64 = 100_000;
/// No optimisation may make a run this much dearer.
pub const OTHER_STEPS: u64 = 100 * REFERENCE_STEPS;
/// For a run whose unused operations must reach a failure that a back end has reported.
pub const PATIENT_STEPS: u64 = 100 * OTHER_STEPS;
const NATIVE_MEMORY: usize = 1 << 28;

/// Changes the program that a pass gave, or with [`NATIVE`] the one that native code is made from.
pub type Tamper = fn(&str, &mut Program);

pub const NATIVE: &str = "native";
pub static UNTOUCHED: Tamper = |_, _| {};

/// What a run gave.
#[derive(Clone)]
pub enum Outcome {
    Gave(Value),
    Failed(String),
    TooDear,
}

impl fmt::Debug for Outcome {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Gave(value) => f.write_str(&show(value)),
            Self::Failed(cause) => write!(f, "the error: {cause}"),
            Self::TooDear => f.write_str("too many steps or too much memory"),
        }
    }
}

#[derive(Clone, Copy, Debug)]
pub struct Setting {
    pub simplify: bool,
    pub fuse: bool,
    pub vectorise: bool,
    pub wide: bool,
    pub level: CpuLevel,
    pub threads: usize,
    pub guard: GuardPages,
    /// Whether `n` is known at compile time.
    pub is_fixed: bool,
    /// Whether even short regions are split into several native functions.
    pub is_split: bool,
    /// Whether a fault is planted in the code for wide vectors.
    pub loses_lanes: bool,
    /// Whether the outermost loop that can have lanes gets them, whatever they cost.
    pub is_greedy: bool,
}

impl Setting {
    pub const DEFAULT: Self = Self {
        simplify: true,
        fuse: true,
        vectorise: true,
        wide: true,
        level: CpuLevel::Avx512,
        threads: 1,
        guard: GuardPages::Off,
        is_fixed: false,
        is_split: false,
        loses_lanes: false,
        is_greedy: false,
    };

    /// The default, and each departure from it alone.
    pub fn each() -> Vec<Self> {
        let changes: [fn(&mut Self); 13] = [
            |_| {},
            |s| s.simplify = false,
            |s| s.fuse = false,
            |s| s.vectorise = false,
            |s| s.wide = false,
            |s| s.level = CpuLevel::Avx2,
            |s| s.level = CpuLevel::Baseline,
            |s| s.threads = 2,
            |s| s.guard = GuardPages::Start,
            |s| s.guard = GuardPages::End,
            |s| s.is_fixed = true,
            |s| s.is_split = true,
            |s| s.is_greedy = true,
        ];
        let changed = |change: fn(&mut Self)| {
            let mut setting = Self::DEFAULT;
            change(&mut setting);
            setting
        };
        changes.map(changed).into()
    }

    pub fn random(dice: &mut Dice) -> Self {
        use {CpuLevel::*, GuardPages::*};
        Self {
            simplify: dice.below(8) != 0,
            fuse: dice.below(6) != 0,
            vectorise: dice.below(8) != 0,
            level: dice.pick(&[Avx512, Avx512, Avx2, Avx2, Baseline]),
            threads: dice.pick(&[1, 1, 1, 2]),
            guard: dice.pick(&[Off, Off, Off, Off, Start, End]),
            is_fixed: dice.below(8) == 0,
            is_split: dice.below(6) == 0,
            loses_lanes: false,
            wide: dice.below(6) != 0,
            is_greedy: dice.below(2) == 0,
        }
    }

    pub fn options(&self, n: usize) -> Options {
        let mut options = Options::new()
            .batching(Batching::EAGER)
            .max_cpu_level(self.level)
            .losing_lanes(self.loses_lanes)
            .threads(self.threads);
        for (is_on, optimisation) in [
            (self.simplify, Optimisation::Simplify),
            (self.fuse, Optimisation::Fuse),
            (self.vectorise, Optimisation::Vectorise),
            (self.wide, Optimisation::WideVectors),
        ] {
            if !is_on {
                options = options.without(optimisation);
            }
        }
        if self.is_greedy {
            options = options.greedy_lanes();
        }
        if self.is_split {
            options = options.longest_region(48);
        }
        match self.is_fixed {
            true => options.fixed_size(0, 0, n),
            false => options,
        }
    }
}

pub struct Subject {
    signature: Arc<Signature>,
    pub built: Built,
    /// Neither simplified nor fused.
    pub reference: Program,
    pub tamper: Tamper,
    in_full: OnceCell<Program>,
    /// The outcomes of each kind of variant of the reference, at each point.
    variants: RefCell<FxHashMap<(&'static str, String), Vec<Outcome>>>,
}

impl Subject {
    pub fn new(module: &Module, name: &str, tamper: Tamper) -> Result<Self, String> {
        let mut signatures = module.signatures().enumerate();
        let (position, signature) = signatures.find(|(_, s)| s.name == name).unwrap();
        let built = module.build(position).map_err(|error| error.to_string())?;
        let reference = match is_verified_by_pipeline(tamper) {
            true => {
                let (program, settings) = (built.program.clone(), settings(false, false));
                let core = pipeline::run(program, Presence::Tracked, &settings, &mut |_, _| {});
                core.map_err(|rejection| rejection.message)?
            }
            false => {
                stages(&built.program, false, false, tamper)?
                    .pop()
                    .unwrap()
                    .1
            }
        };
        Ok(Self {
            signature: signature.clone(),
            built,
            reference,
            tamper,
            in_full: OnceCell::new(),
            variants: RefCell::default(),
        })
    }

    fn outcome(&self, results: &[Datum]) -> Outcome {
        Outcome::Gave(leaves::assemble(&self.built.result, results).unwrap())
    }

    /// The reference's outcome, and its steps.
    pub fn expected(&self, arguments: &[Value]) -> (Outcome, u64) {
        self.run(&self.reference, arguments, REFERENCE_STEPS)
    }

    /// The reference's result, if it has one.
    pub fn parts(&self, arguments: &[Value]) -> Option<Parts> {
        match self.expected(arguments).0 {
            Outcome::Gave(value) => Some(Parts::of(&value)),
            _ => None,
        }
    }

    /// Whether it fails when its unused operations run too, as any back end may let them.
    pub fn fails_in_full(&self, arguments: &[Value], steps: u64) -> bool {
        matches!(
            self.run(self.in_full(), arguments, steps).0,
            Outcome::Failed(_)
        )
    }

    /// The program with its derivatives taken, and nothing dropped.
    pub fn in_full(&self) -> &Program {
        self.in_full.get_or_init(|| self.differentiated())
    }

    fn differentiated(&self) -> Program {
        let copy = Goal {
            rewrite: false,
            fuse_producers: false,
            is_last_order: false,
        };
        let mut program = self.built.program.clone();
        while ad::has_derivatives(&program) {
            program = passes::simplify(&program, copy).program;
            if ad::expand_externals(&mut program, false).unwrap() {
                continue;
            }
            let shaped = passes::simplify(&ad::resolve_selections(program), copy);
            program = ad::differentiate(shaped.program, shaped.shapes, false).unwrap();
            ad::detach(&mut program);
            program = passes::unmonoid(program, Presence::Tracked, 1.0);
        }
        program
    }

    pub fn interpret(&self, program: &Program, arguments: &[Value]) -> Outcome {
        self.run(program, arguments, OTHER_STEPS).0
    }

    /// Runs a kind of variant once at a point, though every pass and back end may ask for it.
    pub fn run_variants(
        &self,
        kind: &'static str,
        programs: impl Iterator<Item = Program>,
        arguments: &[Value],
    ) -> Vec<Outcome> {
        let mut known = self.variants.borrow_mut();
        let run = |program| self.interpret(&program, arguments);
        let outcomes = known.entry((kind, show(&Value::Tuple(arguments.into()))));
        outcomes
            .or_insert_with(|| programs.map(run).collect())
            .clone()
    }

    pub fn run(&self, program: &Program, arguments: &[Value], steps: u64) -> (Outcome, u64) {
        let arguments = leaves::flatten(&self.signature, arguments).unwrap();
        match interp::run_within(steps, &unfolded(program), arguments) {
            Ok(outcome) => (self.outcome(&outcome.results), outcome.steps),
            Err(fault) if matches!(fault.failure, Failure::Memory | Failure::Interrupted) => {
                (Outcome::TooDear, u64::MAX)
            }
            Err(fault) => (Outcome::Failed(fault.message()), 500),
        }
    }

    /// How a program of the same parameters fails, if it does. Its results may be of any type.
    pub fn failure(&self, program: &Program, arguments: &[Value]) -> Option<String> {
        let arguments = leaves::flatten(&self.signature, arguments).unwrap();
        let outcome = interp::run_within(OTHER_STEPS, &unfolded(program), arguments);
        outcome.err().map(|fault| fault.message())
    }

    pub fn compile(&self, options: &Options) -> Result<Executable, String> {
        let Built {
            mut program,
            locations,
            ..
        } = self.built.clone();
        (self.tamper)(NATIVE, &mut program);
        Executable::new(program, locations, options).map_err(|error| error.to_string())
    }

    pub fn call(
        &self,
        executable: &Executable,
        guard: GuardPages,
        arguments: &[Value],
    ) -> Result<Outcome, String> {
        let arguments = leaves::flatten(&self.signature, arguments).unwrap();
        self.outcome_in(guard, |workspace| {
            let results = executable.call_data(workspace, &arguments);
            if guard == GuardPages::Off {
                return results;
            }
            let like = results.as_deref().unwrap_or_default();
            executable.call_guarded(workspace, guard, &arguments, like)
        })
    }

    /// Binds some of the arguments, compiles, and calls with the others. Arrays of tuples cross in
    /// rows, as they do from Rust.
    pub fn call_bound(
        &self,
        is_bound: &[bool],
        options: Options,
        guard: GuardPages,
        arguments: &[Value],
    ) -> Result<Outcome, String> {
        let (mut data, mut free) = (Vec::new(), Vec::new());
        let arguments = leaves::by_parameter(&self.signature, arguments).unwrap();
        for (leaves, &is_bound) in arguments.into_iter().zip(is_bound) {
            free.extend(leaves.iter().filter(|_| !is_bound).cloned());
            data.push(is_bound.then_some(leaves));
        }
        let built = self.built.bind(&data).map_err(|error| error.to_string())?;
        let packing = Packing::of(&Ty::tuple(built.params), &built.result);
        let options = options.with_bound_data(true).with_packing(packing.clone());
        let executable = Executable::new(built.program, built.locations, &options);
        let executable = executable.map_err(|error| error.to_string())?;
        self.outcome_in(guard, |workspace| {
            executable.call_packed(workspace, &packing, &free)
        })
    }

    fn outcome_in(
        &self,
        guard: GuardPages,
        call: impl FnOnce(&mut Workspace) -> crate::Result<Vec<Datum>>,
    ) -> Result<Outcome, String> {
        let mut workspace = Workspace::guarded(guard);
        workspace.set_memory_limit(NATIVE_MEMORY);
        match call(&mut workspace) {
            Ok(results) => Ok(self.outcome(&results)),
            Err(error) if error.kind() == ErrorKind::Run => {
                Ok(Outcome::Failed(error.message().into()))
            }
            Err(error) if error.kind() == ErrorKind::Limit => Ok(Outcome::TooDear),
            Err(error) => Err(error.to_string()),
        }
    }
}

fn settings(simplify: bool, fuse: bool) -> Settings {
    Settings {
        simplify,
        fuse,
        batching: Batching::EAGER,
        ..Settings::default()
    }
}

/// A debug build's pipeline verifies each program, but does not see it tampered with.
fn is_verified_by_pipeline(tamper: Tamper) -> bool {
    cfg!(debug_assertions) && std::ptr::fn_addr_eq(tamper, UNTOUCHED)
}

/// Verifies the program after each pass, and gives those that have no derivative left to take.
pub fn stages(
    program: &Program,
    simplify: bool,
    fuse: bool,
    tamper: Tamper,
) -> Result<Vec<(&'static str, Program)>, String> {
    let settings = settings(simplify, fuse);
    let (mut stages, mut verdict) = (Vec::new(), Ok(()));
    let is_verified = is_verified_by_pipeline(tamper);
    let mut observe = |step: Step, program: &Program| {
        if step.is_inner {
            // The next step shows its effect on the results.
            return;
        }
        let (pass, mut program) = (step.name, program.clone());
        tamper(pass, &mut program);
        if !is_verified
            && verdict.is_ok()
            && let Err(problem) = verify(&program, step.stage)
        {
            verdict = Err(format!("invalid IR after `{pass}`: {problem}"));
        }
        if !ad::has_derivatives(&program) {
            // The last pass to lower linear values drops these checks, since presence is tracked.
            let is_fallback =
                |stmt: &Stmt| matches!(stmt.prim(), Some((Prim::Check(Failure::Fallback), _)));
            if pass == "differentiate" || pass == "simplify" {
                program
                    .body
                    .rewrite(&mut |region| region.stmts.retain(|stmt| !is_fallback(stmt)));
            }
            stages.push((pass, program));
        }
    };
    let core = pipeline::run(program.clone(), Presence::Tracked, &settings, &mut observe);
    verdict?;
    let core = core.map_err(|rejection| rejection.message)?;
    verify(&core, Stage::Core).map_err(|problem| format!("invalid core IR: {problem}"))?;
    Ok(stages)
}

/// A program of any stage, without the external operations that have no kernel to run.
pub fn unfolded(program: &Program) -> Cow<'_, Program> {
    if !program.body.any(&mut |stmt| stmt.as_external().is_some()) {
        return Cow::Borrowed(program);
    }
    let mut program = program.clone();
    while ad::expand_externals(&mut program, true).expect("operations that unfold") {}
    Cow::Owned(program)
}
