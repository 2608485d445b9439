//! Merges branches on one condition, and parallel loops of one count, so that they share work and
//! pass values directly.
//!
//! ```text
//! a = loop n |i| A;  X;  b = loop n |j| B(a[j])    =>    X';  a, b = loop n |i| { A; B(A) };  X''
//! ```
//! where `X''` is the part of `X` that depends on the first loop.

use crate::analysis::{Dependents, Product};
use crate::ir::*;

/// How many statements back to look for a partner.
const WINDOW: usize = 256;
/// Beyond this size a body runs out of registers, and gains nothing from sharing reads.
const MERGED_SIZE: usize = 64;

/// Gives whether anything was merged.
pub fn merge_siblings(program: &mut Program) -> bool {
    let mut merged = false;
    let vars = &program.vars;
    program.body.rewrite(&mut |region| {
        let mut stmts: Vec<Stmt> = Vec::with_capacity(region.stmts.len());
        for stmt in std::mem::take(&mut region.stmts) {
            let window = if stmt.prim().is_some() { 0 } else { WINDOW };
            // The earliest partner, so that a branch joins its twin and not its twin's successor.
            let mut nearby = stmts.len().saturating_sub(window)..stmts.len();
            let partner = nearby.find_map(|at| Some((at, plan(&stmts[at..], &stmt, vars)?)));
            let Some((at, delayed)) = partner else {
                stmts.push(stmt);
                continue;
            };
            let mut between = stmts.split_off(at).into_iter();
            let first = between.next().expect("the partner");
            let (after, before): (Vec<_>, Vec<_>) = between.zip(delayed).partition(|pair| pair.1);
            stmts.extend(before.into_iter().map(|pair| pair.0));
            stmts.push(join(first, stmt));
            stmts.extend(after.into_iter().map(|pair| pair.0));
            merged = true;
        }
        region.stmts = stmts;
    });
    merged
}

/// If `second` should join the first of `earlier`: which of the others must move behind it.
fn plan(earlier: &[Stmt], second: &Stmt, vars: &Vars) -> Option<Vec<bool>> {
    let (first, between) = earlier.split_first()?;
    let pays = match (&first.op, &second.op) {
        (Op::If(a, _), Op::If(b, _)) => {
            a == b && !first.results.is_empty() && !second.results.is_empty()
        }
        (Op::Loop(a), Op::Loop(b)) => loops_fit([first, second], [a, b], vars),
        _ => false,
    };
    if !pays {
        return None;
    }
    let mut all = Dependents::of(first, vars);
    let mut moved = Dependents::default();
    let mut delayed = Vec::new();
    for stmt in between {
        delayed.push(all.admit(stmt, vars));
        if delayed.last() == Some(&true) {
            moved.add(stmt, vars);
        }
    }
    (!moved.must_precede(second, vars)).then_some(delayed)
}

fn loops_fit([first, second]: [&Stmt; 2], [a, b]: [&Loop; 2], vars: &Vars) -> bool {
    if a.trips != b.trips
        || !a.is_parallel()
        || !b.is_parallel()
        || Product::built_by(a, vars).is_some()
    {
        return false;
    }
    let (mut uses, mut aligned) = (0, 0);
    second.uses(&mut |var| uses += usize::from(first.results.contains(&var)));
    second.walk(&mut |stmt| aligned += usize::from(aligned_read(stmt, first, b.index()).is_some()));
    let is_flat = |looped: &Loop| !looped.body.any(&mut |stmt| stmt.as_loop().is_some());
    let shares_reads = || {
        let read = first.free();
        (second.free().iter()).any(|var| !vars.ty(*var).is_scalar() && read.contains(var))
    };
    let is_small = is_flat(a) && is_flat(b) && first.size() + second.size() <= MERGED_SIZE;
    uses == aligned && ((aligned > 0 && is_flat(b)) || (is_small && shares_reads()))
}

/// If the statement reads what `producer` yields on trip `index`: the yielded variable.
fn aligned_read(stmt: &Stmt, producer: &Stmt, index: Var) -> Option<Var> {
    let (Prim::Index, &[array, first, ..]) = stmt.prim()? else {
        return None;
    };
    let k = producer
        .results
        .iter()
        .position(|&result| result == array)?;
    let looped = producer.as_loop()?;
    (first == index && looped.outputs[k].is_array()).then(|| looped.body.results[k])
}

fn join(mut first: Stmt, mut second: Stmt) -> Stmt {
    if let (Op::If(_, sides), Op::If(_, later)) = (&mut first.op, &mut second.op) {
        for (side, later) in sides.iter_mut().zip(later.iter_mut()) {
            let yielded = Renamer(
                first
                    .results
                    .iter()
                    .copied()
                    .zip(side.results.clone())
                    .collect(),
            );
            later.substitute(&mut |var| yielded.get(var));
            side.stmts.append(&mut later.stmts);
            side.results.append(&mut later.results);
        }
        first.results.extend(second.results);
        return first;
    }
    let Op::Loop(mut b) = second.op else {
        unreachable!("only loops are merged");
    };
    let index = b.index();
    let mut renamer = Renamer::default();
    b.body.rewrite(&mut |region| {
        region.stmts.retain_mut(|stmt| {
            let Some(yielded) = aligned_read(stmt, &first, index) else {
                return true;
            };
            match &mut stmt.op {
                Op::Prim(_, args) if args.len() > 2 => {
                    args.remove(0);
                    args[0] = yielded;
                    true
                }
                _ => renamer.0.insert(stmt.results[0], yielded).is_some(),
            }
        });
    });
    let Op::Loop(a) = &mut first.op else {
        unreachable!("only loops are merged");
    };
    renamer.0.insert(index, a.index());
    b.body.substitute(&mut |var| renamer.get(var));
    a.body.stmts.extend(b.body.stmts);
    a.body.results.extend(b.body.results);
    a.outputs.extend(b.outputs);
    first.results.extend(second.results);
    first
}
