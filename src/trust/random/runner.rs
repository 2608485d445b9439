//! Runs a check on many programs, and shrinks those that fail.

use std::cell::RefCell;

use proptest::test_runner::{Config, RngSeed, TestCaseError, TestError, TestRunner};

use super::generate::Case;
use super::tally::Tally;
use super::tape::{Cases, Shrinker};
use crate::contain::contained;
use crate::trust::count;

/// Shrinking is slow, so a run's later failures are reported as they are.
const SHRUNK: u64 = 4;

pub trait Check: Fn(&Case, &Tally) -> Result<(), String> + Sync {}

impl<F: Fn(&Case, &Tally) -> Result<(), String> + Sync> Check for F {}

fn runner(programs: u64, seed: u64) -> TestRunner {
    TestRunner::new(Config {
        cases: programs as u32,
        rng_seed: RngSeed::Fixed(seed),
        max_shrink_iters: 1000,
        failure_persistence: None,
        ..Config::default()
    })
}

fn verdict(check: &impl Check, case: &Case, tally: &Tally) -> Result<(), TestCaseError> {
    if count("COTANGENT_VERBOSE", 0) != 0 {
        eprintln!("{case:?}");
    }
    let verdict = contained(|| Ok(check(case, tally)));
    let verdict = verdict.unwrap_or_else(|panic| Err(panic.to_string()));
    verdict.map_err(TestCaseError::fail)
}

/// The first program that fails, shrunk. Those without `phrase` are passed over.
pub fn search(
    programs: u64,
    seed: u64,
    phrase: &str,
    check: impl Check,
) -> Option<TestError<Case>> {
    let test = |case: Case| match case.body.contains(phrase) {
        true => verdict(&check, &case, &Tally::default()),
        false => Ok(()),
    };
    runner(programs, seed).run(&Cases, test).err()
}

/// The failure of the program with this seed, shrunk.
fn shrunk(seed: u64, check: &impl Check) -> Option<TestError<Case>> {
    let test = |case| verdict(check, &case, &Tally::default());
    runner(1, 0).run_one(Shrinker::new(seed), test).err()
}

/// Prints each program that fails as it is met, and gives their seeds.
fn survey(programs: u64, seed: u64, check: &impl Check, tally: &Tally) -> Vec<u64> {
    let failed = RefCell::new(Vec::new());
    let test = |case: Case| {
        if let Err(failure) = verdict(check, &case, tally) {
            println!("COTANGENT_CASE={} fails", case.seed);
            let is_early = (failed.borrow().len() as u64) < count("COTANGENT_SHRUNK", SHRUNK);
            match is_early.then(|| shrunk(case.seed, check)).flatten() {
                Some(failure) => println!("{failure}"),
                None => println!("{failure:.500}", failure = failure.to_string()),
            }
            failed.borrow_mut().push(case.seed);
        }
        Ok(())
    };
    runner(programs, seed).run(&Cases, test).unwrap();
    failed.into_inner()
}

/// Fails if any program does, once all have run.
pub fn require(programs: u64, seed: u64, check: impl Check) -> Tally {
    let tally = Tally::default();
    if std::env::var_os("COTANGENT_CASE").is_some() {
        return match shrunk(count("COTANGENT_CASE", 0), &check) {
            Some(failure) => panic!("{failure}"),
            None => tally,
        };
    }
    let programs = count("COTANGENT_PROGRAMS", programs);
    assert!(programs > 0, "COTANGENT_PROGRAMS is 0");
    let failed = survey(programs, count("COTANGENT_SEED", seed), &check, &tally);
    println!("{tally:?}");
    assert!(failed.is_empty(), "of {programs}, these fail: {failed:?}");
    tally
}

#[test]
fn a_run_goes_on_after_a_failure_and_each_seed_fails_again() {
    let check = |case: &Case, tally: &Tally| {
        super::tally::note(&tally.programs);
        match case.body.contains("sum(") {
            true => Err("it has a sum".to_owned()),
            false => Ok(()),
        }
    };
    let tally = Tally::default();
    let failed = survey(60, 1, &check, &tally);
    assert_eq!(tally.programs.into_inner(), 60);
    assert!(
        failed.len() as u64 > SHRUNK && failed.len() < 60,
        "{failed:?}"
    );
    assert!(failed.iter().all(|&seed| shrunk(seed, &check).is_some()));
}
