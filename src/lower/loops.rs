//! The control flow of loops, one iteration at a time.

use std::mem::offset_of;

use cotangent_runtime::Context;

use super::bounds::{forbid, size};
use super::buffers::with_scratch;
use super::outputs::{Running, iteration};
use super::scalars::{arithmetic, empty_sum};
use super::value::{Val, flatten, unflatten};
use super::{Lowering, control, outputs, preheader, product, ragged, threads, vectorise};
use crate::ir::*;
use crate::lir::{Compare, Kind, Operand, Operands, Pressure};
use crate::schedule::{Execution, LEAST_ALTERNATING};

/// A loop's next index, and its state before that iteration.
pub type Progress = (Operand, Vec<Val>);

pub fn repeat(f: &mut Lowering, stmt: &Stmt, looped: &Loop) -> Vec<Val> {
    let (own, is_alone) = (f.schedule.of_loop(looped), f.lanes.is_none());
    if let (Execution::Product(nest), true) = (&own.execution, is_alone) {
        return vec![product::multiply(f, nest, stmt.results[0])];
    }
    if let Some(plan) = f
        .uniformity()
        .and_then(|found| found.ragged.get(&looped.index()))
    {
        return ragged::repeat(f, stmt, looped, plan);
    }
    let count = looped.count().map(|count| size(f, f.scalar(count)));
    let (running, state) = outputs::start(f, stmt, looped, count);
    let (count, state) = match (count, own.shared.as_ref().filter(|_| is_alone)) {
        (Some(count), Some(work)) => (
            count,
            threads::share(f, stmt, &running, (count, work), &state),
        ),
        (Some(count), None) => (
            count,
            run_range(f, &running, [Operand::int(0), count], state),
        ),
        (None, _) => run_while(f, &running, state),
    };
    f.facts.note_natural(count);
    outputs::results(&running, &state, count)
}

/// Where in its state a while loop has its test.
pub fn test_slot(running: &Running) -> usize {
    let looped = running.looped;
    let is_test = |o: &Output| matches!(*o, Output::Carry { param, .. } if Iterations::While(param) == looped.iterations);
    let test = looped.outputs.iter().position(is_test);
    running.slots[test.expect("a carried test")]
}

pub fn interruption_flag(f: &mut Lowering) -> Operand {
    let offset = offset_of!(Context, interrupted) as i64;
    f.lir.load(Kind::Int, f.context.plus(offset))
}

pub fn check_interruption(f: &mut Lowering, flag: Operand) {
    let is_interrupted = f.lir.load(Kind::Bool, flag);
    forbid(f, is_interrupted, Failure::Interrupted);
}

fn run_while(f: &mut Lowering, running: &Running, state: Vec<Val>) -> Progress {
    let test = test_slot(running);
    let runs = state[test].scalar();
    only_if(f, running, runs, (Operand::int(0), state), |f, start| {
        let flag = interruption_flag(f);
        do_while(f, running, start, running.pressure, |f, (index, state)| {
            check_interruption(f, flag);
            let next = iteration(f, running, &Val::Uniform(index), &state);
            (next[test].scalar(), (index.plus(1), next))
        })
    })
}

/// Runs the iterations from `from` up to `to`.
pub fn run_range(
    f: &mut Lowering,
    running: &Running,
    [from, to]: [Operand; 2],
    state: Vec<Val>,
) -> Vec<Val> {
    let (looped, own) = (running.looped, f.schedule.of_loop(running.looped));
    let runs = f.lir.compare(Compare::Lt, from, to);
    let finished = only_if(f, running, runs, (from, state), |f, start| {
        (f.facts.counts).extend(looped.count().map(|count| (looped.index(), count)));
        preheader::run(f, looped, &own.preheader, [from, to.plus(-1)]);
        match &own.execution {
            Execution::Vector(plan) if f.lanes.is_none() => {
                vectorise::run(f, running, plan, start, to)
            }
            _ if f.lanes.is_none() => with_scratch(f, &own.scratch, |f| {
                run_singly(f, running, start, to, running.pressure)
            }),
            _ if alternates(f, looped) => {
                let is_long = (f.lir).compare(Compare::Le, from.plus(LEAST_ALTERNATING), to);
                let rest = only_if(f, running, is_long, start, |f, start| {
                    run_alternately(f, running, start, to)
                });
                let is_short = f.lir.not(is_long);
                only_if(f, running, is_short, rest, |f, start| {
                    run_singly(f, running, start, to, running.pressure)
                })
            }
            _ => run_singly(f, running, start, to, running.pressure),
        }
    });
    finished.1
}

/// Runs at least one iteration.
pub fn run_singly(
    f: &mut Lowering,
    running: &Running,
    start: Progress,
    to: Operand,
    pressure: Pressure,
) -> Progress {
    do_while(f, running, start, pressure, |f, (index, state)| {
        let next = iteration(f, running, &Val::Uniform(index), &state);
        (
            f.lir.compare(Compare::Lt, index.plus(1), to),
            (index.plus(1), next),
        )
    })
}

fn alternates(f: &Lowering, looped: &Loop) -> bool {
    f.lanes.as_ref().is_some_and(|lanes| {
        lanes.width <= f.schedule.isa.lanes() && lanes.plan.alternating.contains(&looped.index())
    })
}

/// As [`run_singly`], for a loop of sums. Each has a second part, and the two take turns, so that an
/// addition need not wait for the last.
fn run_alternately(
    f: &mut Lowering,
    running: &Running,
    (from, mut sums): Progress,
    to: Operand,
) -> Progress {
    let (count, mut doubled) = (sums.len(), running.clone());
    doubled.forms.extend_from_within(..);
    sums.resize(2 * count, Val::Uniform(empty_sum(Kind::Float)));
    let (end, parts) = do_while(
        f,
        &doubled,
        (from, sums),
        running.pressure,
        |f, (index, parts)| {
            let added = iteration(f, running, &Val::Uniform(index), &parts[..count]);
            let again = f.lir.compare(Compare::Lt, index.plus(1), to);
            (again, (index.plus(1), [&parts[count..], &added].concat()))
        },
    );
    let total = |k: usize| arithmetic(f, Binary::Add, &parts[k], &parts[count + k]);
    (end, (0..count).map(total).collect())
}

fn operands(f: &mut Lowering, running: &Running, (index, state): &Progress) -> Operands {
    let mut operands = flatten(f, &running.forms, state);
    operands.push(*index);
    operands
}

fn progress(f: &mut Lowering, running: &Running, operands: &[Operand]) -> Progress {
    let (&index, state) = operands.split_last().expect("an index");
    f.facts.note_natural(index);
    (index, unflatten(f, &running.forms, state))
}

/// As [`control::do_while`], on a loop's progress.
pub fn do_while<'a>(
    f: &mut Lowering<'a>,
    running: &Running,
    start: Progress,
    pressure: Pressure,
    body: impl FnOnce(&mut Lowering<'a>, Progress) -> (Operand, Progress),
) -> Progress {
    let first = operands(f, running, &start);
    let last = control::do_while(f, &first, pressure, |f, params| {
        let before = progress(f, running, params);
        let (again, after) = body(f, before);
        (again, operands(f, running, &after))
    });
    progress(f, running, &last)
}

/// As [`control::only_if`], on a loop's progress.
pub fn only_if<'a>(
    f: &mut Lowering<'a>,
    running: &Running,
    condition: Operand,
    start: Progress,
    code: impl FnOnce(&mut Lowering<'a>, Progress) -> Progress,
) -> Progress {
    let skipped = operands(f, running, &start);
    let end = control::only_if(f, condition, &skipped, |f| {
        let end = code(f, start);
        operands(f, running, &end)
    });
    progress(f, running, &end)
}
