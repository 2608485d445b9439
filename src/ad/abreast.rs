//! Forward mode for a few directions through a recurrence, with a direction in each lane.
//!
//! ```text
//! y, dy = loop directions |k| { A; dA(k) }
//! ```
//! The function's own code is the same in every lane, so it runs once, beside its tangents. A tape
//! between the two would cost more than a step of a small recurrence does.

use super::forward;
use crate::analysis::cost::Work;
use crate::analysis::{Activity, Shapes};
use crate::ir::*;

/// They must fit in one block of lanes.
const MOST_DIRECTIONS: i64 = 8;
/// A longer function with its tangents would be too long to vectorise.
const MOST_STATEMENTS: usize = 1000;

/// Whether most of the function's work is in recurrences that have no other use for lanes.
pub fn pays(e: &Emitter, derive: &Derive) -> bool {
    let (function, vars) = (&derive.function, &e.vars);
    let directions = derive.directions.and_then(|count| vars.int(count));
    let mut bars_lanes = |stmt: &Stmt| match &stmt.op {
        // One that has functions will unfold.
        Op::External(call) => !call.operation.is_attachment() && call.functions.is_empty(),
        op => matches!(op, Op::Custom(_)),
    };
    if derive.mode != Mode::Forward
        || e.is_inside_derivative
        || !directions.is_some_and(|count| (2..=MOST_DIRECTIONS).contains(&count))
        || function.size() > MOST_STATEMENTS
        || function.any(&mut bars_lanes)
        || function.results.iter().any(|&var| vars.ty(var).is_nested())
    {
        return false;
    }
    let work = |stmts: &[Stmt]| Work::of(stmts, &|_| false, vars).constant().unwrap_or(0);
    let mut is_parallel = |stmt: &Stmt| stmt.as_loop().is_some_and(Loop::is_parallel);
    let stmts = function.stmts.iter();
    let recurrences = stmts.filter(|stmt| stmt.as_loop().is_some() && !stmt.any(&mut is_parallel));
    let works = recurrences.map(|stmt| work(std::slice::from_ref(stmt)));
    works.fold(0, i64::saturating_add) > work(&function.stmts) / 2
}

/// Gives the function's results, and then the derived values.
pub fn derive(
    e: &mut Emitter,
    mut derive: Derive,
    activity: &Activity,
    shapes: &Shapes,
) -> Vec<Var> {
    let count = derive.directions.expect("directions");
    // A copy gives the results' sizes. Little else of it is needed.
    let mut copy = Renamer::default();
    for stmt in &derive.function.stmts {
        let stmt = copy.copy(&mut e.vars, stmt);
        e.push(stmt);
    }
    let results = derive.function.results.clone();
    let output = |var: Var| match e.ty(var).is_scalar() {
        true => Output::Collect,
        false => Output::Stack(shapes.of(var).iter().map(|&size| copy.get(size)).collect()),
    };
    let all = [&results[..], &super::floats(e, &results)].concat();
    let outputs: Vec<Output> = all.into_iter().map(output).collect();
    let mut derived = e.counted(count, |e, direction| {
        let seeds = derive
            .seeds
            .iter()
            .map(|&seeds| e.index(seeds, &[direction]));
        derive.seeds = seeds.collect();
        let tangents = forward::derive(e, derive, activity, shapes);
        let yields = results.iter().copied().chain(tangents);
        outputs.into_iter().zip(yields).collect()
    });
    let first = e.constant(0_i64);
    for value in &mut derived[..results.len()] {
        *value = e.index(*value, &[first]);
    }
    derived.to_vec()
}
