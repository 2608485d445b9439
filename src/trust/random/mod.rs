//! Random programs, on every back end.
//!
//! `COTANGENT_PROGRAMS` sets how many are tried, and `COTANGENT_SEED` which. With
//! `COTANGENT_VERBOSE=1` each is printed before it runs, which shows the one behind a crash.

mod aarch64;
mod calculus;
mod check;
mod engine;
mod form;
mod forms;
mod generate;
mod leaves;
mod mutate;
mod reach;
mod rounding;
mod tape;
mod types;

use proptest::test_runner::{Config, RngSeed, TestCaseError, TestRunner};

use super::count;
use crate::call::contained;
use check::Tally;
use engine::Setting;
use generate::Case;
use tape::{Cases, Dice};

fn try_programs(
    programs: u64,
    seed: u64,
    settings: impl Fn(&Case) -> Vec<Setting> + Sync,
) -> Tally {
    let mut runner = TestRunner::new(Config {
        cases: count("COTANGENT_PROGRAMS", programs) as u32,
        rng_seed: RngSeed::Fixed(count("COTANGENT_SEED", seed)),
        max_shrink_iters: 2_000,
        max_shrink_time: 10_000,
        failure_persistence: None,
        ..Config::default()
    });
    let (tally, is_verbose) = (Tally::default(), count("COTANGENT_VERBOSE", 0) != 0);
    let outcome = runner.run(&Cases, |case| {
        let settings = settings(&case);
        if is_verbose {
            eprintln!("{settings:?}\n{case:?}");
        }
        let verdict = contained(|| Ok(check::check(&case, &settings, &tally)));
        let verdict = verdict.unwrap_or_else(|panic| Err(panic.to_string()));
        verdict.map_err(TestCaseError::fail)
    });
    println!("{tally:?}");
    if let Err(failure) = outcome {
        panic!("{failure}");
    }
    tally
}

#[test]
fn programs_agree_under_each_setting() {
    try_programs(40, 1, |_| Setting::each());
}

#[test]
fn programs_agree_under_mixed_settings() {
    try_programs(400, 2, |case| vec![Setting::random(&mut Dice(!case.seed))]);
}
