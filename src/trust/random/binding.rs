//! A program with some of its arguments bound gives what the reference gives for them all.

use super::check::{Checker, NAMES};
use super::engine::{Outcome, Setting, UNTOUCHED};
use super::generate::Case;
use super::tally::{Tally, note};
use super::tape::Dice;

pub fn check(case: &Case, tally: &Tally) -> Result<(), String> {
    let checker = Checker::new(case, UNTOUCHED, tally)?;
    let (trials, dice) = (checker.trials(), &mut Dice(!case.seed));
    let setting = Setting::random(dice);
    for (function, subject) in checker.subjects.iter().enumerate() {
        // Each point needs its own compilation, so this takes one, and more often a large one.
        let trial = &trials[dice.below(trials.len()).max(dice.below(trials.len()))];
        let Some(run) = (trial.runs.get(function)).filter(|run| !matches!(run.1, Outcome::TooDear))
        else {
            continue;
        };
        let is_bound: Vec<bool> = run.0.iter().map(|_| dice.below(3) != 0).collect();
        let is_fixed = !is_bound[0] && dice.below(4) != 0;
        let options = Setting {
            is_fixed,
            ..setting
        }
        .options(trial.n);
        let found = subject.call_bound(&is_bound, options, setting.guard, &run.0);
        found
            .and_then(|found| checker.compare(function, run, &found))
            .map_err(|why| {
                let name = NAMES[function];
                format!("`{name}`, bound at {is_bound:?}: {why}\nwith {setting:?}")
            })?;
    }
    note(&tally.programs);
    Ok(())
}
