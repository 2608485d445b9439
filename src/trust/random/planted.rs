//! Faults planted on purpose, one for each check. Each is caught by that check, and shrunk.

use cotangent_runtime::math::Level;
use proptest::test_runner::TestError;

use super::engine::{NATIVE, Setting, Tamper};
use super::generate::Case;
use super::runner::search;
use super::tally::Tally;
use super::{check, growth};
use crate::CpuLevel;
use crate::ir::*;

/// The most characters in the body of a shrunk program.
const SMALL: usize = 200;

#[track_caller]
fn assert_caught(phrase: &str, verdict: &str, tamper: Tamper) {
    assert_caught_under(&[Setting::DEFAULT], phrase, verdict, tamper);
}

/// To save time, only the programs that have `phrase` are run.
#[track_caller]
fn assert_caught_under(settings: &[Setting], phrase: &str, verdict: &str, tamper: Tamper) {
    assert_caught_by(phrase, verdict, |case, tally| {
        check::check(case, settings, tamper, tally)
    });
}

#[track_caller]
fn assert_caught_by(
    phrase: &str,
    verdict: &str,
    check: impl Fn(&Case, &Tally) -> Result<(), String> + Sync,
) {
    // In some programs another check sees the fault first.
    let by_this_check = |case: &Case, tally: &Tally| match check(case, tally) {
        Err(why) if why.contains(verdict) => Err(why),
        _ => Ok(()),
    };
    let outcome = search(20_000, 4, phrase, by_this_check);
    let Some(TestError::Fail(reason, case)) = outcome else {
        panic!("no program showed the fault");
    };
    let is_named = reason.message().contains(verdict);
    assert!(is_named && case.body.len() <= SMALL, "{reason}\n{case:?}");
    println!("{}", case.body);
}

/// Replaces an operation wherever it is part of one of these phases.
fn replace(program: &mut Program, phases: &[Phase], old: Prim, new: Prim) {
    program.replace_stmts(|e, mut stmt| {
        if let Op::Prim(prim, _) = &mut stmt.op
            && *prim == old
            && phases.contains(&stmt.at.phase)
        {
            *prim = new.clone();
        }
        e.push(stmt);
    });
}

#[test]
fn a_pass_that_breaks_scopes() {
    assert_caught("", "invalid IR after `core`", |pass, program| {
        if pass == "core" {
            program.body.stmts.reverse();
        }
    });
}

#[test]
fn a_pass_that_misplaces_a_boundary() {
    assert_caught(
        "<= 1)",
        "after `horizontal-fusion`: expected",
        |pass, program| {
            if pass == "horizontal-fusion" {
                let [old, new] = [Binary::Le, Binary::Lt].map(Prim::Binary);
                replace(program, &[Phase::Primal], old, new);
            }
        },
    );
}

#[test]
fn a_reverse_mode_that_loses_an_addition() {
    assert_caught("", "and reverse mode", |_, program| {
        program.replace_stmts(|e, stmt| {
            if !matches!(stmt.op, Op::Prim(Prim::Accumulate, _)) {
                e.push(stmt);
            }
        });
    });
}

/// Both modes and all back ends share the table of rules, so finite differences must tell alone.
#[test]
fn a_wrong_scalar_rule() {
    assert_caught_under(&[], "sin(", "but the slope", |_, program| {
        let [old, new] = [Function::Cos, Function::Sin].map(|f| Prim::Unary(Unary::Call(f)));
        replace(program, &[Phase::Forward, Phase::Reverse], old, new);
    });
}

/// No excuse for rounding may cover it.
#[test]
fn native_code_that_is_off_in_the_ninth_digit() {
    assert_caught("tanh(", "native: expected", |pass, program| {
        program.replace_stmts(|e, mut stmt| {
            if pass == NATIVE
                && let Op::Prim(Prim::Unary(Unary::Call(Function::Tanh)), args) = &mut stmt.op
            {
                let factor = e.constant(1.0 + 1e-8);
                args[0] = e.binary(Binary::Mul, args[0], factor);
            }
            e.push(stmt);
        });
    });
}

/// Only a negative index is clamped, so that nothing changes where the program is right.
fn clamp_indices(program: &mut Program) {
    program.replace_stmts(|e, mut stmt| {
        if let Op::Prim(Prim::Index, args) = &mut stmt.op {
            let zero = e.constant(0_i64);
            args[1] = e.binary(Binary::Max, args[1], zero);
        }
        e.push(stmt);
    });
}

#[test]
fn native_code_that_clamps_an_index() {
    assert_caught(
        "risky_index",
        "native: expected the error",
        |pass, program| {
            if pass == NATIVE {
                clamp_indices(program);
            }
        },
    );
}

#[test]
fn native_code_that_gives_the_wrong_error() {
    assert_caught(
        "risky_error",
        "native: expected the error",
        |pass, program| {
            program.replace_stmts(|e, mut stmt| {
                if pass == NATIVE
                    && let Op::Prim(Prim::Check(failure @ Failure::Raised(_)), _) = &mut stmt.op
                {
                    *failure = Failure::DivisionByZero;
                }
                e.push(stmt);
            });
        },
    );
}

#[test]
fn every_back_end_clamping_an_index() {
    assert_caught("risky_index", "dropped a needed failure", |_, program| {
        clamp_indices(program)
    });
}

/// Each read of a number first copies its array, by an update that changes nothing.
#[test]
fn a_pass_that_copies_an_array_for_each_read() {
    let tamper: Tamper = |pass, program| {
        program.replace_stmts(|e, mut stmt| {
            if pass == "horizontal-fusion"
                && let Op::Prim(Prim::Index, args) = &mut stmt.op
                && e.ty(stmt.results[0]).is_scalar()
            {
                let same = e.prim(Prim::Index, args);
                args[0] = e.prim(Prim::Update, &[&args[..], &[same]].concat());
            }
            e.push(stmt);
        });
    };
    assert_caught_by(
        "",
        "`horizontal-fusion` multiplies the steps",
        |case, tally| growth::check(case, tamper, tally),
    );
}

#[test]
fn an_emitter_that_loses_lanes() {
    let levels = [
        (CpuLevel::Avx2, Level::Avx2),
        (CpuLevel::Avx512, Level::Avx512),
    ];
    for (level, _) in levels.into_iter().filter(|pair| pair.1 <= Level::host()) {
        let settings = [Setting {
            level,
            loses_lanes: true,
            ..Setting::DEFAULT
        }];
        assert_caught_by("sum(", "native: expected", |case, tally| {
            check::check_levels(case, &settings, tally)
        });
    }
}
