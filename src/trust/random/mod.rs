//! Random programs, on every back end.
//!
//! `COTANGENT_PROGRAMS` sets how many are tried, `COTANGENT_SEED` which, and `COTANGENT_FUEL` about
//! how many forms make up the largest. With `COTANGENT_VERBOSE=1` each is printed before it runs,
//! which shows the one behind a crash.

#[cfg(feature = "test-aarch64")]
mod aarch64;
mod calculus;
mod check;
mod compare;
mod engine;
mod form;
mod forms;
mod generate;
mod leaves;
mod mutate;
mod planted;
mod reach;
mod rounding;
mod tally;
mod tape;
mod types;

use std::cell::Cell;

use cotangent_runtime::GuardPages;
use proptest::test_runner::{Config, RngSeed, TestCaseError, TestError, TestRunner};

use super::count;
use crate::call::contained;
use engine::{Setting, Tamper, UNTOUCHED};
use generate::Case;
use tally::Tally;
use tape::{Cases, Dice};

/// Gives the first program that fails a check, shrunk. Those without `phrase` are passed over.
fn search(
    programs: u64,
    seed: u64,
    phrase: &str,
    settings: impl Fn(&Case) -> Vec<Setting>,
    tamper: Tamper,
) -> Result<(), TestError<Case>> {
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
        let (settings, tally) = (settings(&case), &tallies[usize::from(is_shrinking.get())]);
        if is_verbose {
            eprintln!("{settings:?}\n{case:?}");
        }
        let verdict = contained(|| Ok(check::check(&case, &settings, tamper, tally)));
        let verdict = verdict.unwrap_or_else(|panic| Err(panic.to_string()));
        is_shrinking.set(is_shrinking.get() || verdict.is_err());
        verdict.map_err(TestCaseError::fail)
    });
    println!("{:?}", tallies[0]);
    outcome
}

fn try_programs(programs: u64, seed: u64, settings: impl Fn(&Case) -> Vec<Setting>) {
    let (programs, seed) = (
        count("COTANGENT_PROGRAMS", programs),
        count("COTANGENT_SEED", seed),
    );
    if let Err(failure) = search(programs, seed, "", settings, UNTOUCHED) {
        panic!("{failure}");
    }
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
