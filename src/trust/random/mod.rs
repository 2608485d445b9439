//! Random programs, on every back end.
//!
//! `COTANGENT_PROGRAMS` sets how many are tried, `COTANGENT_SEED` which, and `COTANGENT_FUEL` about
//! how many forms make up the largest. With `COTANGENT_VERBOSE=1` each is printed before it runs,
//! which shows the one behind a crash. `COTANGENT_SHRUNK` is how many failing programs to shrink,
//! and `COTANGENT_CASE` runs only the program with that seed.

#[cfg(feature = "test-aarch64")]
mod aarch64;
mod binding;
mod calculus;
mod check;
mod compare;
mod engine;
mod excuses;
mod failures;
mod form;
mod forms;
mod generate;
mod growth;
mod leaves;
mod mutate;
mod planted;
mod reach;
mod regrouping;
mod rounding;
mod runner;
mod sparse;
mod tally;
mod tape;
mod types;

use cotangent_runtime::GuardPages;

use crate::CpuLevel;
use engine::{Setting, UNTOUCHED};
use generate::Case;
use runner::require;
use tape::Dice;

fn try_programs(programs: u64, seed: u64, settings: impl Fn(&Case) -> Vec<Setting> + Sync) {
    let tally = require(programs, seed, |case, tally| {
        check::check(case, &settings(case), UNTOUCHED, tally)
    });
    tally.assert_thorough();
}

#[test]
fn programs_agree_under_each_setting() {
    try_programs(40, 1, |_| Setting::each());
}

#[test]
fn programs_agree_under_mixed_settings() {
    try_programs(400, 2, |case| vec![Setting::random(&mut Dice(!case.seed))]);
}

#[test]
fn programs_stay_between_guard_pages() {
    try_programs(60, 3, |case| {
        let setting = Setting::random(&mut Dice(!case.seed));
        [GuardPages::Start, GuardPages::End]
            .map(|guard| Setting { guard, ..setting })
            .into()
    });
}

#[test]
fn programs_agree_with_data_bound() {
    let tally = require(100, 7, binding::check);
    let programs = tally.programs.into_inner();
    assert!(programs == 0 || tally.results_compared.into_inner() > 2 * programs);
}

#[test]
fn programs_agree_as_native_code() {
    let tally = require(60, 8, |case, tally| {
        check::check_levels(case, &[Setting::random(&mut Dice(!case.seed))], tally)
    });
    assert!(tally.results_compared.into_inner() >= 7 * tally.programs.into_inner());
}

#[test]
fn programs_agree_at_each_wide_level() {
    let tally = require(60, 6, |case, tally| {
        let dice = &mut Dice(!case.seed);
        let settings = [CpuLevel::Avx2, CpuLevel::Avx512].map(|level| Setting {
            level,
            guard: dice.pick(&[GuardPages::Start, GuardPages::End]),
            ..Setting::DEFAULT
        });
        check::check_levels(case, &settings, tally)
    });
    assert!(tally.results_compared.into_inner() >= 15 * tally.programs.into_inner());
}

#[test]
fn no_pass_changes_the_growth() {
    let tally = require(30, 5, |case, tally| growth::check(case, UNTOUCHED, tally));
    let programs = tally.programs.into_inner();
    assert!(programs == 0 || tally.growths_compared.into_inner() > 5 * programs);
}
