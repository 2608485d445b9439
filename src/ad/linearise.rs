//! Forward mode for many directions: the tangents get code of their own, after the function's.
//!
//! ```text
//! y, dy = loop |i| { A; dA }    =>    y, tape = loop |i| A;  dy = loop |i| dA(tape[i])
//! ```
//! The function's control never depends on a tangent, so each loop and branch splits into a primal
//! one and a linear one with the same control.

use super::tape::{Needs, Taping, drop_additions, trip_count};
use super::{Parted, forward};
use crate::analysis::{Activity, Shapes, consumed_arrays, influenced, sweeps_array};
use crate::ir::*;

/// The function, and the code that gives the tangents of its results that hold floats.
pub fn derive(e: &mut Emitter, derive: Derive, activity: &Activity, shapes: &Shapes) -> Parted {
    let seeds = derive.seeds.clone();
    let mut joint = e.region(|e| forward::derive(e, derive, activity, shapes));
    let mut parting = Parting {
        linear: influenced(&joint.stmts, seeds, &mut e.vars),
        consumed: consumed_arrays(&joint, &e.vars),
        is_in_loop: false,
        e,
    };
    let is_linear = vec![true; joint.results.len()];
    let linear = parting.region(&mut joint, &is_linear);
    let primal = joint.stmts;
    Parted { primal, linear }
}

struct Parting<'a> {
    e: &'a mut Emitter,
    /// The variables that depend on the direction.
    linear: VarSet,
    consumed: VarSet,
    is_in_loop: bool,
}

/// Takes out the items whose flag is set.
fn take<T>(items: &mut Vec<T>, flags: &[bool]) -> Vec<T> {
    let mut flags = flags.iter();
    items
        .extract_if(.., |_| flags.next() == Some(&true))
        .collect()
}

/// A branch's condition, or a loop's count.
fn decider(op: &Op) -> Option<Var> {
    match op {
        Op::If(condition, _) => Some(*condition),
        Op::Loop(looped) => looped.count(),
        _ => None,
    }
}

/// Whether a loop sweeps an array, and has no inner loop that would keep a tape.
fn tapes_an_iteration_for_each_element(looped: &Loop, vars: &Vars) -> bool {
    let mut tapes = |stmt: &Stmt| stmt.as_loop().is_some_and(|inner| !inner.is_reduction());
    sweeps_array(looped, vars) && !looped.body.any(&mut tapes)
}

impl Parting<'_> {
    fn needs(&self, primal: &[Stmt], carried: &[Var], linear: &mut Region) -> Needs {
        // They come back among the statements that are replayed.
        linear.stmts.retain(|stmt| !stmt.is_check());
        let (vars, consumed) = (&self.e.vars, &self.consumed);
        Taping { vars, consumed }.needs(primal, carried, linear, false)
    }

    /// Takes the linear statements and the flagged results out of a region.
    fn region(&mut self, region: &mut Region, is_linear: &[bool]) -> Region {
        let mut linear = Region {
            results: take(&mut region.results, is_linear),
            ..Region::default()
        };
        for mut stmt in std::mem::take(&mut region.stmts) {
            let mut has_linear = stmt.results.iter().any(|var| self.linear.contains(var));
            stmt.uses(&mut |var| has_linear |= self.linear.contains(&var));
            match stmt.op {
                // A derivative must fail where its function does, even if the value is not wanted.
                _ if stmt.is_check() => linear.stmts.push(stmt.clone()),
                _ if !has_linear => {}
                Op::Prim(..) | Op::Custom(_) | Op::Derive(_) | Op::External(_) => {
                    linear.stmts.push(stmt);
                    continue;
                }
                // Around an external operation's rule, control may depend on a tangent's size or
                // presence.
                _ if decider(&stmt.op).is_some_and(|var| self.linear.contains(&var)) => {
                    linear.stmts.push(stmt);
                    continue;
                }
                _ => {
                    let rerun = self.rerun(&stmt);
                    let taped = self.part(&mut stmt);
                    linear.stmts.push(rerun.unwrap_or(taped));
                }
            }
            region.stmts.push(stmt);
        }
        linear
    }

    /// A copy that computes its own primal values, for code that must keep no tape: a `recompute`,
    /// and a reduction whose tape would be larger than the arrays that it reads.
    fn rerun(&mut self, stmt: &Stmt) -> Option<Stmt> {
        let is_reduction = (stmt.as_loop()).is_some_and(|looped| {
            looped.is_reduction()
                && (self.is_in_loop || !tapes_an_iteration_for_each_element(looped, &self.e.vars))
        });
        if !is_reduction && !matches!(stmt.op, Op::Recompute(_)) {
            return None;
        }
        let mut primal = stmt.free();
        primal.retain(|var| !self.linear.contains(var));
        if is_reduction && primal.iter().any(|var| self.consumed.contains(var)) {
            return None;
        }
        let mut copy = Renamer::default().copy(&mut self.e.vars, stmt);
        for (copied, original) in copy.results.iter_mut().zip(&stmt.results) {
            if self.linear.contains(original) {
                *copied = *original;
            }
        }
        primal.retain(|var| self.e.ty(*var).is_accumulator());
        let mut totals = primal.into_iter().collect();
        for region in copy.op.regions_mut() {
            drop_additions(&mut region.stmts, &mut totals);
        }
        Some(copy)
    }

    /// Leaves the primal half of a statement with regions, and gives the linear half.
    fn part(&mut self, stmt: &mut Stmt) -> Stmt {
        let is_linear: Vec<bool> = (stmt.results.iter())
            .map(|var| self.linear.contains(var))
            .collect();
        let results;
        (results, stmt.results) =
            (stmt.results.iter().copied()).partition(|var| self.linear.contains(var));
        self.e.at = stmt.at;
        let op = match &mut stmt.op {
            Op::Loop(looped) => self.repeat(looped, &mut stmt.results, &is_linear),
            Op::If(condition, sides) => {
                let mut linear = sides.each_mut().map(|side| self.region(side, &is_linear));
                for (k, side) in linear.iter_mut().enumerate() {
                    let needs = self.needs(&sides[k].stmts, &[], side);
                    needs.supply_from_branch(self.e, (sides, &mut stmt.results), k, side);
                }
                Op::If(*condition, linear.into())
            }
            Op::Recompute(region) => Op::Recompute(self.region(region, &is_linear).into()),
            _ => unreachable!("a statement that has a primal half"),
        };
        let at = stmt.at;
        Stmt { results, op, at }
    }

    fn repeat(&mut self, looped: &mut Loop, results: &mut VarList, is_linear: &[bool]) -> Op {
        let was_in_loop = std::mem::replace(&mut self.is_in_loop, true);
        let mut body = self.region(&mut looped.body, is_linear);
        self.is_in_loop = was_in_loop;
        let outputs = take(&mut looped.outputs, is_linear);
        let iterations = Iterations::Count(trip_count(self.e, looped, results));
        let carried: Vec<Var> = looped.carried().map(|(param, ..)| param).collect();
        let needs = self.needs(&looped.body.stmts, &carried, &mut body);
        let iteration = self.e.vars.fresh(Type::I64);
        needs.supply_from_loop(self.e, (looped, results), |_| iteration, &mut body);
        body.params = vec![iteration];
        Op::Loop(Box::new(Loop {
            iterations,
            outputs,
            body,
            is_statement: false,
        }))
    }
}
