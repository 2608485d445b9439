//! Horizontal fusion: joins branches on one condition, and parallel loops of one count, so that they
//! share work and pass values directly.
//!
//! ```text
//! a = loop n |i| A;  X;  b = loop n |j| B(a[j])    =>    X';  a, b = loop n |i| { A; B(A) };  X''
//! ```
//! where `X''` is the part of `X` that depends on the first loop.

use std::cell::OnceCell;

use rustc_hash::FxHashMap;

use crate::analysis::{Dependents, Footprint, Prerequisites, Product, checks_sizes};
use crate::ir::*;

/// How many statements back to look for a partner.
const WINDOW: usize = 256;
/// Beyond this size a body runs out of registers, and gains nothing from sharing reads.
const MERGED_SIZE: usize = 64;

/// A shared call saves more than the registers cost.
const SIZE_WITH_CALLS: usize = 512;

/// A statement, with its footprint once that has been needed.
type Placed = (Stmt, OnceCell<Footprint>);

/// Gives whether anything was merged.
pub fn horizontal_fusion(program: &mut Program) -> bool {
    let mut merged = false;
    let vars = &program.vars;
    program.body.rewrite(&mut |region| {
        let mut placed: Vec<Placed> = Vec::with_capacity(region.stmts.len());
        for stmt in std::mem::take(&mut region.stmts) {
            let Some(at) = partner(&placed, &stmt, vars) else {
                placed.push((stmt, OnceCell::new()));
                continue;
            };
            let mut between = placed.split_off(at).into_iter();
            let (first, _) = between.next().expect("the partner");
            let mut dependents = Dependents::of(&first, vars);
            let (after, before): (Vec<_>, Vec<_>) =
                between.partition(|(stmt, _)| dependents.admit(stmt, vars));
            placed.extend(before);
            placed.push((join(first, stmt), OnceCell::new()));
            placed.extend(after);
            merged = true;
        }
        region.stmts = placed.into_iter().map(|(stmt, _)| stmt).collect();
    });
    merged
}

/// The earliest statement that `second` should join, so that a reverse branch joins its own primal
/// branch and not a later one on the same condition. No statement between the two may depend on the
/// first and be needed by the second.
fn partner(earlier: &[Placed], second: &Stmt, vars: &Vars) -> Option<usize> {
    let is_alike = |first: &Stmt| match (&first.op, &second.op) {
        (Op::If(a, _), Op::If(b, _)) => {
            a == b && !first.results.is_empty() && !second.results.is_empty()
        }
        (Op::Loop(a), Op::Loop(b)) => {
            a.iterations == b.iterations && a.is_parallel() && b.is_parallel()
        }
        _ => false,
    };
    let window = if second.prim().is_some() { 0 } else { WINDOW };
    let mut nearby = earlier.len().saturating_sub(window)..earlier.len();
    let start = nearby.find(|&at| is_alike(&earlier[at].0))?;
    let [mut direct, mut between] = [(); 2].map(|()| Prerequisites::default());
    direct.add(&Footprint::of(second, vars));
    let mut candidates = Vec::new();
    for (at, (stmt, footprint)) in earlier.iter().enumerate().skip(start).rev() {
        let footprint = footprint.get_or_init(|| Footprint::of(stmt, vars));
        let is_blocked = between.must_follow(stmt, footprint, vars);
        if is_blocked || checks_sizes(stmt) || direct.must_follow(stmt, footprint, vars) {
            between.add(footprint);
        }
        candidates.extend((!is_blocked && is_alike(stmt)).then_some(at));
    }
    candidates.into_iter().rfind(|&at| {
        let loops = earlier[at].0.as_loop().zip(second.as_loop());
        loops.is_none_or(|(a, b)| loops_fit([&earlier[at].0, second], [a, b], vars))
    })
}

fn loops_fit([first, second]: [&Stmt; 2], [a, b]: [&Loop; 2], vars: &Vars) -> bool {
    if Product::built_by(a, vars).is_some() {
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
    let is_small = || {
        let size = first.size() + second.size();
        is_flat(a) && (size <= MERGED_SIZE || (size <= SIZE_WITH_CALLS && may_share_a_call(a, b)))
    };
    uses == aligned && is_flat(b) && (aligned > 0 || (is_small() && shares_reads()))
}

/// Whether two loops make the same call in each iteration, as a function and its Jacobian do.
fn may_share_a_call(a: &Loop, b: &Loop) -> bool {
    let mut same = Renamer([(b.index(), a.index())].into_iter().collect());
    let mut made = FxHashMap::default();
    for stmt in &a.body.stmts {
        made.extend(
            stmt.prim()
                .zip(stmt.results.first())
                .map(|((prim, args), &result)| ((prim, VarList::from_slice(args)), result)),
        );
    }
    b.body.stmts.iter().any(|stmt| {
        let Some((prim, args)) = stmt.prim() else {
            return false;
        };
        let args: VarList = args.iter().map(|&arg| same.get(arg)).collect();
        let equal = made.get(&(prim, args));
        same.0.extend(equal.map(|&equal| (stmt.results[0], equal)));
        equal.is_some() && prim.is_call()
    })
}

/// If the statement reads what `producer` yields in iteration `index`: the yielded variable.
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
