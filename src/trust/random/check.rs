//! What must hold of every program.

use std::cell::OnceCell;

use super::calculus;
use super::engine::{Outcome, Setting, Subject, Tamper, UNTOUCHED, stages};
use super::generate::Case;
use super::tally::{Tally, note};
use super::tape::Dice;
use super::types::{Sampler, map_floats, show};
use crate::call::Executable;
use crate::ir::Program;
use crate::model::Value;
use crate::syntax::Module;

pub const NAMES: [&str; 3] = ["f", "forward", "reverse"];

/// One point, with the arguments and the reference's outcome for each of the three functions.
pub struct Trial {
    pub n: usize,
    pub is_awkward: bool,
    pub runs: Vec<(Vec<Value>, Outcome)>,
}

pub struct Checker<'a> {
    pub case: &'a Case,
    pub subjects: Vec<Subject>,
    /// Each function with stand-ins for its failures, made on first need.
    pub twins: [OnceCell<[Subject; 2]>; 3],
    pub is_narrow: bool,
    pub tally: &'a Tally,
}

pub fn check(
    case: &Case,
    settings: &[Setting],
    tamper: Tamper,
    tally: &Tally,
) -> Result<(), String> {
    let checker = Checker::new(case, tamper, tally)?;
    let trials = checker.trials();
    for trial in &trials {
        checker.require_needed_failures(&trial.runs[0])?;
        checker.require_derivatives(trial)?;
        calculus::check(&checker, trial).map_err(|why| match trial.runs.as_slice() {
            [_, forward, reverse] => [forward, reverse].iter().fold(why, |why, (at, outcome)| {
                format!("{why}\n{outcome:?} at {}", show(&Value::Tuple(at.clone())))
            }),
            _ => why,
        })?;
    }
    for (function, name) in NAMES.iter().enumerate() {
        let mut staged = Vec::new();
        for setting in settings {
            let blame = |why| format!("`{name}`: {why}\nwith {setting:?}");
            if !staged.contains(&(setting.simplify, setting.fuse)) {
                staged.push((setting.simplify, setting.fuse));
                checker.stages(function, setting, &trials).map_err(blame)?;
            }
            checker.native(function, setting, &trials).map_err(blame)?;
        }
    }
    note(&tally.programs);
    Ok(())
}

/// Only compares native code with the reference, under settings that differ in their level and
/// their guard pages alone.
pub fn check_levels(case: &Case, settings: &[Setting], tally: &Tally) -> Result<(), String> {
    let checker = Checker::new(case, UNTOUCHED, tally)?;
    let trials = checker.trials();
    let options = Vec::from_iter(settings.iter().map(|setting| setting.options(trials[2].n)));
    for (function, name) in NAMES.iter().enumerate() {
        let built = &checker.subjects[function].built;
        let executables = Executable::at_levels(&built.program, &built.locations, &options)
            .map_err(|error| format!("`{name}`: {error}"))?;
        for (setting, executable) in settings.iter().zip(&executables) {
            (checker.calls(function, setting, executable, &trials))
                .map_err(|why| format!("`{name}`: {why}\nwith {setting:?}"))?;
        }
    }
    note(&tally.programs);
    Ok(())
}

impl<'a> Checker<'a> {
    pub fn new(case: &'a Case, tamper: Tamper, tally: &'a Tally) -> Result<Self, String> {
        let module =
            Module::new("random.ct", &case.text(None)).map_err(|error| error.to_string())?;
        let subject =
            |name| Subject::new(&module, name, tamper).map_err(|why| format!("`{name}`: {why}"));
        Ok(Self {
            case,
            subjects: NAMES.into_iter().map(subject).collect::<Result<_, _>>()?,
            twins: Default::default(),
            is_narrow: case.is_narrow(),
            tally,
        })
    }

    /// A derivative may fail only where some operation of its function does.
    fn require_derivatives(&self, trial: &Trial) -> Result<(), String> {
        let (point, Outcome::Gave(_)) = &trial.runs[0] else {
            return Ok(());
        };
        for (at, outcome) in &trial.runs[1..] {
            if let Outcome::Failed(message) = outcome
                && !self.has_witness(0, point, message)
            {
                let at = show(&Value::Tuple(at.clone()));
                return Err(format!("only a derivative gave {outcome:?} at {at}"));
            }
        }
        Ok(())
    }

    /// Points of growing size, for as long as they are quick.
    pub fn trials(&self) -> Vec<Trial> {
        let dice = &mut Dice(self.case.seed);
        let small = [0, 1, 1, 2, 2, 3, 3];
        let middle = [3, 4, 5, 7, 8, 9];
        // The sizes of `n` and `m`, and the most steps that the point before may have taken.
        let ladder: [(&[usize], &[usize], u64); 5] = [
            (&small, &small, u64::MAX),
            (&middle, &small, u64::MAX),
            (&middle, &middle, u64::MAX),
            (
                &[15, 16, 17, 31, 32, 33, 41],
                &[1, 2, 4, 8, 9, 16, 17],
                2_000,
            ),
            (&[67, 129], &middle, 1_500),
        ];
        let (mut trials, mut steps) = (Vec::new(), 0);
        for (rung, (n, m, most_steps)) in ladder.into_iter().enumerate() {
            if steps > most_steps && rung > 2 {
                break;
            }
            let (n, m) = (dice.pick(n), dice.pick(m));
            let is_awkward = rung == 1 || dice.below(8) == 0;
            let mut sampler = Sampler {
                dice,
                n,
                m,
                is_awkward,
            };
            let point: Vec<_> = self
                .case
                .params
                .iter()
                .map(|ty| sampler.value(ty))
                .collect();
            let tangent = map_floats(&Value::Tuple(point.clone()), &mut |_| dice.signed());
            let size = self.case.takes_m().then_some(Value::I64(m as i64));
            let arguments: Vec<_> = point.into_iter().chain(size).collect();
            let outcome;
            (outcome, steps) = self.subjects[0].expected(&arguments);
            let cotangent = match &outcome {
                _ if self.case.is_gradient => Some(1.0.into()),
                Outcome::Gave(value) => Some(map_floats(value, &mut |_| dice.signed())),
                _ => None,
            };
            let mut runs = vec![(arguments.clone(), outcome)];
            for (subject, seed) in self.subjects[1..]
                .iter()
                .zip([tangent].into_iter().chain(cotangent))
            {
                let arguments = [&arguments[..], &[seed]].concat();
                let (outcome, more) = subject.expected(&arguments);
                steps = steps.max(more / 4);
                runs.push((arguments, outcome));
            }
            trials.push(Trial {
                n,
                is_awkward,
                runs,
            });
        }
        trials
    }

    fn stages(&self, function: usize, setting: &Setting, trials: &[Trial]) -> Result<(), String> {
        let subject = &self.subjects[function];
        let (source, tamper) = (&subject.built.program, subject.tamper);
        let runs = trials.iter().take(3).filter_map(|t| t.runs.get(function));
        let runs = Vec::from_iter(runs.filter(|run| !matches!(run.1, Outcome::TooDear)));
        let interpret = |program: &Program, arguments| match subject.interpret(program, arguments) {
            Outcome::TooDear => {
                // Some passes leave dead code, which may take any number of steps.
                let mut pruned = program.clone();
                crate::passes::prune(&mut pruned);
                subject.interpret(&pruned, arguments)
            }
            found => found,
        };
        let (mut before, mut outcomes) = (String::new(), Vec::new());
        for (pass, program) in stages(source, setting.simplify, setting.fuse, tamper)? {
            let listing = program.to_string();
            // Most passes leave most programs as they are.
            if listing != before {
                outcomes = runs.iter().map(|run| interpret(&program, &run.0)).collect();
            }
            for (run, found) in runs.iter().zip(&outcomes) {
                self.compare(function, run, found)
                    .map_err(|why| format!("after `{pass}`: {why}\n{listing}"))?;
            }
            before = listing;
        }
        Ok(())
    }

    fn native(&self, function: usize, setting: &Setting, trials: &[Trial]) -> Result<(), String> {
        let executable = self.subjects[function].compile(&setting.options(trials[2].n))?;
        self.calls(function, setting, &executable, trials)
    }

    fn calls(
        &self,
        function: usize,
        setting: &Setting,
        executable: &Executable,
        trials: &[Trial],
    ) -> Result<(), String> {
        let (subject, n) = (&self.subjects[function], trials[2].n);
        let trials = trials
            .iter()
            .filter(|trial| !setting.is_fixed || trial.n == n);
        for run in trials.filter_map(|trial| trial.runs.get(function)) {
            if !matches!(run.1, Outcome::TooDear) {
                let found = subject.call(executable, setting.guard, &run.0)?;
                self.compare(function, run, &found)
                    .map_err(|why| format!("native: {why}"))?;
            }
        }
        Ok(())
    }
}
