//! A region, statement by statement.

use std::mem::replace;

use super::ownership::{Frame, release_dead, take_all};
use super::value::Val;
use super::*;
use crate::ir::{Op, Prim, Region, Stmt, Var};

/// Lowers a region, which takes over the `owned` arrays, and gives its results.
pub fn run(f: &mut Lowering, region: &Region, owned: Vec<Var>) -> Vec<Val> {
    let outer = enter(f, region, owned, |_, _| {});
    let results = take_all(f, &region.results, &[]);
    leave(f, outer);
    results
}

/// Lowers a region's statements, and calls `after` at the start and after each. The caller takes
/// the results, and then hands what this gives to `leave`.
pub fn enter(
    f: &mut Lowering,
    region: &Region,
    owned: Vec<Var>,
    mut after: impl FnMut(&mut Lowering, Option<&Stmt>),
) -> Frame {
    let frame = Frame::new(region, owned, &f.schedule.buffers, f.vars);
    let (outer, at) = (replace(&mut f.frame, frame), f.at);
    after(f, None);
    let lengths = f
        .schedule
        .pieces
        .of_region(region)
        .filter(|_| f.lanes.is_none());
    if let Some(lengths) = lengths {
        pieces::run(f, region, lengths);
    }
    for stmt in &region.stmts {
        if lengths.is_none() {
            step(f, stmt);
        }
        after(f, Some(stmt));
    }
    nan_guards::test(f);
    f.at = at;
    outer
}

pub fn leave(f: &mut Lowering, outer: Frame) {
    f.frame.end();
    release_dead(f);
    f.frame = outer;
}

/// Lowers the region's next statement.
pub fn step(f: &mut Lowering, stmt: &Stmt) {
    release_dead(f);
    statement(f, stmt);
    f.frame.advance();
}

pub fn statement(f: &mut Lowering, stmt: &Stmt) {
    f.at = stmt.at;
    nan_guards::before(f, stmt);
    let results = match &stmt.op {
        Op::Prim(Prim::Check(failure), args) => return bounds::check(f, failure, args[0], args[1]),
        Op::Prim(Prim::Accumulate, args) => return accumulate::accumulate(f, args),
        Op::Prim(prim, args) => {
            let result = stmt.results[0];
            if !f.schedule.contractions.products.contains_key(&result) && !f.facts.is_done(result) {
                let value = primitive(f, prim, args, result);
                f.values.insert(result, value);
            }
            return;
        }
        Op::If(condition, sides) => branch::branch(f, stmt, *condition, sides),
        Op::Loop(looped) => loops::repeat(f, stmt, looped),
        Op::External(call) => external::call(f, stmt, call),
        _ => unreachable!("not an operation of the core stage"),
    };
    f.values.extend(stmt.results.iter().copied().zip(results));
}

fn primitive(f: &mut Lowering, prim: &Prim, args: &[Var], result: Var) -> Val {
    if let Some(value) =
        singles::primitive(f, args, result).or_else(|| calls::inlined(f, prim, args))
    {
        return value;
    }
    match (prim, args) {
        (Prim::Unary(op), &[x]) => scalars::unary(f, *op, x, result),
        (Prim::Binary(op), &[a, b]) => scalars::binary(f, *op, a, b),
        (Prim::Call(function), _) => calls::special(f, *function, args),
        (Prim::Cast(to), &[x]) => scalars::cast(f, *to, x),
        (Prim::Select, &[condition, a, b]) => {
            let [condition, a, b] = [condition, a, b].map(|var| f.val(var));
            lanes::select(f, &condition, &a, &b)
        }
        (Prim::NanGuard, &[x]) => nan_guards::guard(f, x),
        _ => arrays::primitive(f, prim, args, result),
    }
}
