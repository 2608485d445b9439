//! Random programs, on every back end.
//!
//! `COTANGENT_PROGRAMS` sets how many are tried, `COTANGENT_SEED` which, and `COTANGENT_FUEL` about
//! how many forms make up the largest. With `COTANGENT_VERBOSE=1` each is printed before it runs,
//! which shows the one behind a crash.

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
mod tally;
mod tape;
mod types;

use std::cell::Cell;

use cotangent_runtime::GuardPages;
use proptest::test_runner::{Config, RngSeed, TestCaseError, TestError, TestRunner};

use super::count;
use crate::contain::contained;
use engine::{Setting, UNTOUCHED};
use generate::Case;
use tally::Tally;
use tape::{Cases, Dice};

/// Gives the first program that fails a check, shrunk. Those without `phrase` are passed over.
fn search(
    programs: u64,
    seed: u64,
    phrase: &str,
    check: impl Fn(&Case, &Tally) -> Result<(), String> + Sync,
) -> Result<Tally, TestError<Case>> {
    let mut runner = TestRunner::new(Config {
        cases: programs as u32,
        rng_seed: RngSeed::Fixed(seed),
        max_shrink_iters: 400,
        failure_persistence: None,
        ..Config::default()
    });
    let is_verbose = count("COTANGENT_VERBOSE", 0) != 0;
    // The programs that shrinking tries are not counted.
    let (tallies, is_shrinking) = (<[Tally; 2]>::default(), Cell::new(false));
    let outcome = runner.run(&Cases, |case| {
        if !case.body.contains(phrase) {
            return Ok(());
        }
        let tally = &tallies[usize::from(is_shrinking.get())];
        if is_verbose {
            eprintln!("{case:?}");
        }
        let verdict = contained(|| Ok(check(&case, tally)));
        let verdict = verdict.unwrap_or_else(|panic| Err(panic.to_string()));
        is_shrinking.set(is_shrinking.get() || verdict.is_err());
        verdict.map_err(TestCaseError::fail)
    });
    let [tally, _] = tallies;
    println!("{tally:?}");
    outcome.map(|()| tally)
}

fn require(
    programs: u64,
    seed: u64,
    check: impl Fn(&Case, &Tally) -> Result<(), String> + Sync,
) -> Tally {
    let (programs, seed) = (
        count("COTANGENT_PROGRAMS", programs),
        count("COTANGENT_SEED", seed),
    );
    search(programs, seed, "", check).unwrap_or_else(|failure| panic!("{failure}"))
}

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
    assert!(tally.results_compared.into_inner() > 2 * tally.programs.into_inner());
}

#[test]
fn no_pass_changes_the_growth() {
    let tally = require(30, 5, |case, tally| growth::check(case, UNTOUCHED, tally));
    assert!(tally.growths_compared.into_inner() > 5 * tally.programs.into_inner());
}
