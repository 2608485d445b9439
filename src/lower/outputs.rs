//! What a loop keeps from one iteration to the next for each of its outputs, and how that changes.

use std::slice::from_ref;

use super::access::{Storage, row, write};
use super::bounds::{require_sizes, sizes};
use super::buffers::{Destination, copy_row, element_count, new_array, pooled, request};
use super::control::unless;
use super::lanes::{Lanes, apply, select};
use super::ownership::{own, take_all};
use super::scalars::{add_term, arithmetic};
use super::value::{Array, Form, Val, form_of, kind_of};
use super::{Lowering, regions};
use crate::ir::*;
use crate::lir::{Compare, Kind, Operand, Operands, Pressure, Routine};

/// The first room that a while loop's vectors get. Rows may be of any size, so they get none.
const FIRST_CAPACITY: i64 = 16;

/// A loop being lowered. Its state is a list of values, in which each output has a run.
#[derive(Clone)]
pub struct Running<'a> {
    pub looped: &'a Loop,
    pub results: &'a [Var],
    pub pressure: Pressure,
    pub forms: Vec<Form>,
    /// Where each output's run starts.
    pub slots: Vec<usize>,
    /// The arrays that a counted loop fills. A while loop's grow, and so are part of its state.
    pub arrays: Vec<Option<Array>>,
}

/// What a maximum or a search holds before its first iteration.
pub fn worst(output: &Output, kind: Kind) -> Operand {
    match (output, kind) {
        (Output::ArgMin, Kind::Int) => Operand::int(i64::MAX),
        (Output::ArgMin, _) => Operand::float(f64::INFINITY),
        (_, Kind::Int) => Operand::int(i64::MIN),
        _ => Operand::float(f64::NEG_INFINITY),
    }
}

/// Gives the loop, and its state before the first iteration.
pub fn start<'l>(
    f: &mut Lowering,
    stmt: &'l Stmt,
    looped: &'l Loop,
    count: Option<Operand>,
) -> (Running<'l>, Vec<Val>) {
    let inits: Vec<Var> = looped.carried().map(|(_, init, _)| init).collect();
    let mut read = Vec::new();
    if inits.iter().any(|&init| !f.vars.ty(init).is_scalar()) {
        looped.body.uses(&mut |var| read.push(var));
    }
    let mut inits = take_all(f, &inits, &read).into_iter();
    let (mut state, mut slots, mut arrays) =
        (Vec::new(), Vec::new(), vec![None; stmt.results.len()]);
    for (k, (output, &result)) in looped.outputs.iter().zip(&stmt.results).enumerate() {
        let (form, yielded) = (form_of(f, result), looped.body.results[k]);
        let worst = Val::Uniform(worst(output, kind_of(f.vars.ty(yielded).scalar())));
        slots.push(state.len());
        match output {
            Output::Carry { same_shape, .. } => {
                own(f, result);
                let init = inits.next().expect("a first value for each carry");
                let form = match (&init, same_shape) {
                    (&Val::Array(Array { ref dims, wide, .. }), true)
                        if f.uneven(result) & 1 == 0 =>
                    {
                        Form::Shaped {
                            dims: dims.clone(),
                            wide,
                        }
                    }
                    _ => form,
                };
                state.push((form, init));
            }
            Output::Sum(init) => state.push((form, f.val(*init))),
            Output::Max => state.push((form, worst)),
            Output::ArgMax | Output::ArgMin => {
                state.extend([(form.clone(), Val::Uniform(Operand::int(0))), (form, worst)]);
            }
            Output::Collect | Output::Stack(_) => {
                let mut dims = sizes(f, output.row_dims());
                let capacity = if dims.is_empty() { FIRST_CAPACITY } else { 0 };
                dims.insert(0, count.unwrap_or(Operand::int(capacity)));
                match count {
                    Some(_) => arrays[k] = Some(new_array(f, result, dims)),
                    None => {
                        let form = Form::even(dims.len(), f.varies(result));
                        state.push((form, growable(f, result, dims)));
                    }
                }
            }
        }
    }
    let (forms, state) = state.into_iter().unzip();
    let running = Running {
        looped,
        results: &stmt.results,
        pressure: f.schedule.of_loop(looped).pressure,
        forms,
        slots,
        arrays,
    };
    (running, state)
}

/// An array whose first size is its capacity.
fn growable(f: &mut Lowering, result: Var, dims: Operands) -> Val {
    let (wide, count) = (f.varies(result), element_count(f, &dims));
    let buffer = pooled(f, count, Storage::of(f, f.vars.ty(result), wide));
    own(f, result);
    Val::Array(Array::new(buffer, dims, wide))
}

fn with_room_for(f: &mut Lowering, array: &Array, index: Operand) -> Array {
    let Array {
        data,
        owner,
        mut dims,
        wide,
        ..
    } = array.clone();
    let has_room = f.lir.compare(Compare::Lt, index, dims[0]);
    let [data, owner, capacity] = unless(f, has_room, [data, owner, dims[0]], |f| {
        dims[0] = f.lir.add(dims[0], dims[0]).plus(1);
        let count = element_count(f, &dims);
        let [data, owner] = request(f, Routine::Grow, &[owner, count]);
        [data, owner, dims[0]]
    });
    dims[0] = capacity;
    Array::new([data, owner], dims, wide)
}

/// Runs the body once, and gives the next state.
pub fn iteration(f: &mut Lowering, running: &Running, index: &Val, state: &[Val]) -> Vec<Val> {
    let (looped, body, vars) = (running.looped, &running.looped.body, f.vars);
    let owned = bind(f, running, index, state);
    // A scalar is stored as soon as it is known, which frees its register.
    let is_early = |&k: &usize| running.arrays[k].is_some() && vars.ty(body.results[k]).is_scalar();
    let early: Vec<usize> = (0..body.results.len()).filter(is_early).collect();
    let defined: VarSet = (body
        .stmts
        .iter()
        .flat_map(|stmt| stmt.results.iter().copied()))
    .collect();
    let outer = regions::enter(f, body, owned, |f, done| {
        let is_known = |var| done.map_or(!defined.contains(var), |stmt| stmt.results.contains(var));
        for &k in early.iter().filter(|&&k| is_known(&body.results[k])) {
            let array = running.arrays[k].as_ref().expect("a counted loop's array");
            write(
                f,
                array,
                vars.ty(running.results[k]),
                from_ref(index),
                &f.val(body.results[k]),
            );
        }
    });
    let yields = looped.outputs.iter().zip(body.results.iter().copied());
    let is_taken =
        |(output, _): &(&Output, Var)| matches!(output, Output::Carry { .. } | Output::Collect);
    let taken: Vec<Var> = yields.clone().filter(is_taken).map(|pair| pair.1).collect();
    let mut taken = take_all(f, &taken, &[]).into_iter();
    let mut take = || taken.next().expect("a value for each carry and collection");
    let mut next = state.to_vec();
    for (k, (output, yielded)) in yields.enumerate() {
        let slot = running.slots[k];
        match output {
            Output::Carry { .. } => next[slot] = carried(f, &running.forms[slot], take()),
            Output::Sum(_) => {
                let counted = own_lanes(f, looped).and_then(|lanes| lanes.counted);
                next[slot] = add_term(f, &state[slot], yielded, counted);
            }
            Output::Max => {
                let value = candidate(f, looped, output, yielded);
                next[slot] = arithmetic(f, Binary::Max, &state[slot], &value);
            }
            Output::ArgMax | Output::ArgMin => {
                let value = candidate(f, looped, output, yielded);
                let found = search(f, output, [&state[slot], &state[slot + 1]], [index, &value]);
                next[slot..slot + 2].clone_from_slice(&found);
            }
            Output::Collect if is_early(&k) => _ = take(),
            Output::Collect | Output::Stack(_) => {
                let array = running.arrays[k].clone().unwrap_or_else(|| {
                    let grown = with_room_for(f, state[slot].array(), index.scalar());
                    next[slot] = Val::Array(grown.clone());
                    grown
                });
                let ty = vars.ty(running.results[k]);
                if *output == Output::Collect {
                    write(f, &array, ty, from_ref(index), &take());
                } else {
                    f.destinations
                        .remove(&f.schedule.buffers.unreshaped(yielded));
                    copy_row(f, &array, ty, from_ref(index), &f.array(yielded));
                }
            }
        }
    }
    regions::leave(f, outer);
    next
}

/// The lanes, if they lie across this loop.
fn own_lanes<'f, 'a>(f: &'f Lowering<'a>, looped: &Loop) -> Option<&'f Lanes<'a>> {
    (f.lanes.as_ref()).filter(|lanes| lanes.index == looped.index())
}

/// What an iteration offers to a maximum or a search. A lane past the end of the loop never wins.
fn candidate(f: &mut Lowering, looped: &Loop, output: &Output, yielded: Var) -> Val {
    let (value, kind) = (f.val(yielded), kind_of(f.vars.ty(yielded).scalar()));
    match own_lanes(f, looped).and(f.present()) {
        Some(present) => select(
            f,
            &Val::Varying(present),
            &value,
            &Val::Uniform(worst(output, kind)),
        ),
        None => value,
    }
}

/// Gives the body its parameters, and its rows their places. Returns the arrays that it owns.
fn bind(f: &mut Lowering, running: &Running, index: &Val, state: &[Val]) -> Vec<Var> {
    let (looped, buffers, mut owned) = (running.looped, &f.schedule.buffers, Vec::new());
    f.values.insert(looped.index(), index.clone());
    for (k, output) in looped.outputs.iter().enumerate() {
        let built = buffers.unreshaped(looped.body.results[k]);
        match (output, &running.arrays[k], index) {
            (&Output::Carry { param, .. }, ..) => {
                f.values.insert(param, state[running.slots[k]].clone());
                owned.extend((!f.vars.ty(param).is_scalar()).then_some(param));
            }
            (Output::Stack(_), Some(array), Val::Uniform(_))
                if buffers.in_place.contains(&built) =>
            {
                let row = row(f, array, f.vars.ty(running.results[k]), from_ref(index));
                f.destinations.insert(built, Destination::Row(row));
            }
            _ => {}
        }
    }
    owned
}

/// Memory safety does not rest on the simplifier's word that a shape stays the same.
fn carried(f: &mut Lowering, form: &Form, next: Val) -> Val {
    if let Form::Shaped { dims, .. } = form {
        for (&expected, &found) in dims.iter().zip(&next.array().dims) {
            require_sizes(f, Failure::Sizes("a loop's state".into()), expected, found);
        }
    }
    next
}

/// The winner so far and a later candidate, each as its index and value, give the new winner.
pub fn search(
    f: &mut Lowering,
    output: &Output,
    [winner, best]: [&Val; 2],
    [index, value]: [&Val; 2],
) -> [Val; 2] {
    let stays = apply(f, [best, value], |lir, [best, value]| {
        let (low, high) = if *output == Output::ArgMax {
            (value, best)
        } else {
            (best, value)
        };
        let no_better = lir.compare(Compare::Le, low, high);
        if best.kind != Kind::Float {
            return no_better;
        }
        let is_nan = lir.compare(Compare::Unordered, best, best);
        lir.or(no_better, is_nan)
    });
    [
        select(f, &stays, winner, index),
        select(f, &stays, best, value),
    ]
}

/// The loop's results, from its last state and its trip count.
pub fn results(running: &Running, state: &[Val], count: Operand) -> Vec<Val> {
    let result = |(k, output): (usize, &Output)| match &running.arrays[k] {
        Some(array) => Val::Array(array.clone()),
        None if output.is_array() => {
            let mut array = state[running.slots[k]].array().clone();
            array.dims[0] = count;
            Val::Array(array)
        }
        None => state[running.slots[k]].clone(),
    };
    running
        .looped
        .outputs
        .iter()
        .enumerate()
        .map(result)
        .collect()
}
