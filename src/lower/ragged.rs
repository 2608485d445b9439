//! Inner loops that the lanes leave at different times.
//!
//! ```text
//! while some lane has an iteration left {
//!     next = body(state), under the mask of those lanes
//!     state = next in those lanes, and as it was in the others
//! }
//! ```

use super::Lowering;
use super::access::{read, write};
use super::bounds::size_in_lanes;
use super::buffers::length;
use super::control::{self, count_to};
use super::lanes::{longest, select, under, vector};
use super::loops::{check_interruption, do_while, interruption_flag, only_if, test_slot};
use super::outputs::{self, Running, iteration};
use super::ownership::{release, retain};
use super::value::{Array, Form, Val};
use crate::ir::*;
use crate::lir::{Compare, Operand, Operands, Pure};
use crate::schedule::Ragged;

pub fn repeat(f: &mut Lowering, stmt: &Stmt, looped: &Loop, plan: &Ragged) -> Vec<Val> {
    let counts = looped.count().map(|count| size_in_lanes(f, &f.val(count)));
    let (mut running, state) = outputs::start(f, stmt, looped, counts);
    let (counts, state) = match counts {
        Some(counts) => (counts, counted(f, &running, plan, counts, state)),
        None => until_done(f, &mut running, state),
    };
    outputs::results(&running, &state, counts)
}

fn counted(
    f: &mut Lowering,
    running: &Running,
    plan: &Ragged,
    counts: Operand,
    state: Vec<Val>,
) -> Vec<Val> {
    let (looped, zero, most) = (running.looped, Operand::int(0), longest(f, counts));
    let given = vector(f, &f.val(looped.count().expect("a counted loop")));
    f.facts.counts.remove(&looped.index());
    let body = |f: &mut Lowering, (step, state): (Operand, Vec<Val>)| {
        let left = f.lir.sub(most, step);
        let (index, runs) = if plan.countdowns.is_empty() {
            let steps = f.lir.splat(step, f.width());
            (
                Val::Uniform(step),
                f.lir.compare(Compare::Lt, steps, counts),
            )
        } else {
            let left = f.lir.splat(left, f.width());
            let index = f.lir.sub(counts, left);
            (
                Val::Varying(index),
                f.lir.compare(Compare::Le, left, counts),
            )
        };
        let mut within = vec![looped.index()];
        for &(var, constant) in &plan.countdowns {
            f.values.insert(var, Val::Uniform(left.plus(constant)));
            f.facts.note_done(var);
            within.extend((constant == -1).then_some(var));
        }
        for (var, size) in within.into_iter().flat_map(|x| [(x, counts), (x, given)]) {
            f.facts.note_within_active(var, size);
        }
        let next = masked_iteration(f, running, runs, &index, &state);
        let again = f.lir.compare(Compare::Lt, step.plus(1), most);
        (again, (step.plus(1), next))
    };
    let runs = f.lir.compare(Compare::Lt, zero, most);
    let finished = only_if(f, running, runs, (zero, state), |f, start| {
        do_while(f, running, start, running.pressure, body)
    });
    finished.1
}

/// Also gives each lane's trip count, if an array needs it.
fn until_done(f: &mut Lowering, running: &mut Running, mut state: Vec<Val>) -> (Operand, Vec<Val>) {
    let (test, zero) = (test_slot(running), Operand::int(0));
    let builds = running.looped.outputs.iter().any(Output::is_array);
    if builds {
        running.forms.push(Form::Varying);
        state.push(Val::Uniform(zero));
    }
    // A lane that has left keeps its failed test, so the test is the mask.
    let holds = vector(f, &state[test]);
    let holds = f.active().map_or(holds, |active| f.lir.and(active, holds));
    state[test] = Val::Varying(holds);
    let flag = interruption_flag(f);
    let body = |f: &mut Lowering, (step, state): (Operand, Vec<Val>)| {
        check_interruption(f, flag);
        let runs = vector(f, &state[test]);
        let mut next = masked_iteration(f, running, runs, &Val::Uniform(step), &state);
        if let Some(counts) = next.last_mut().filter(|_| builds) {
            *counts = select(f, &state[test], &Val::Uniform(step.plus(1)), counts);
        }
        let holds = vector(f, &next[test]);
        (f.lir.pure(Pure::Any, &[holds]), (step.plus(1), next))
    };
    let runs = f.lir.pure(Pure::Any, &[holds]);
    let (_, state) = only_if(f, running, runs, (zero, state), |f, start| {
        do_while(f, running, start, running.pressure, body)
    });
    let counts = state.last().filter(|_| builds);
    (counts.map_or(zero, |counts| vector(f, counts)), state)
}

/// Runs the body for the lanes of the mask, all of which are active. Gives the next state.
fn masked_iteration(
    f: &mut Lowering,
    running: &Running,
    runs: Operand,
    index: &Val,
    state: &[Val],
) -> Vec<Val> {
    let outputs = running.looped.outputs.iter().zip(&running.slots);
    let arrays = outputs.filter_map(|(output, &slot)| match (output, state.get(slot)) {
        (&Output::Carry { param, .. }, Some(Val::Array(old))) => Some((param, slot, old)),
        _ => None,
    });
    (arrays.clone()).for_each(|(.., old)| retain(f, old.owner));
    let mut next = under(f, runs, |f| iteration(f, running, index, state));
    for (new, old) in next.iter_mut().zip(state) {
        if !matches!(new, Val::Array(_)) {
            *new = select(f, &Val::Varying(runs), new, old);
        }
    }
    for (param, slot, old) in arrays {
        keep_idle_lanes(f, runs, f.vars.ty(param), old, next[slot].array());
        release(f, old.owner);
    }
    next
}

/// The new array was made under the mask, so nothing has a use for its other lanes.
fn keep_idle_lanes(f: &mut Lowering, runs: Operand, ty: &Type, old: &Array, new: &Array) {
    let (count, idle) = (length(f, &old.dims), f.lir.not(runs));
    let [old, new] = [old, new].map(|array| Array {
        dims: [count][..].into(),
        ..array.clone()
    });
    let is_any_idle = f.lir.pure(Pure::Any, &[idle]);
    control::only_if(f, is_any_idle, &[], |f| {
        count_to(f, count, |f, k| {
            let at = [Val::Uniform(k)];
            let [kept, made] = [&old, &new].map(|array| read(f, array, ty, &at));
            let element = select(f, &Val::Varying(runs), &made, &kept);
            write(f, &new, ty, &at, &element);
        });
        Operands::new()
    });
}
