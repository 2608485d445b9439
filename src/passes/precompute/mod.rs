//! Computes, while compiling, what depends on no argument. With bound data that is much.
//!
//! ```text
//! loop i { f(x[i]) - lgamma(y[i] + 1) }    =>    t = table;  loop i { f(x[i]) - t[i] }
//! ```
//!
//! Such a value is *static*. Each that is worth it becomes a constant, or inside loops a read of a
//! table with an axis for each loop that it depends on. Static checks are made once and dropped.
//! If the static part fails nothing changes, so every error still comes from a call.

mod slice;
mod survey;

use std::sync::Arc;

use super::prune;
use crate::ir::*;
use survey::{Candidate, Survey};

/// Runs a program that takes no arguments. It gives nothing if that fails.
pub type Evaluator<'a> = &'a dyn Fn(Program) -> Option<Vec<Datum>>;

/// Gives whether it changed anything.
pub fn precompute(program: &mut Program, evaluate: Evaluator) -> bool {
    let survey = Survey::of(program);
    let (mut rest, holders) = remainder(program.clone(), &survey);
    let mut read = VarSet::default();
    rest.body.uses(&mut |var| _ = read.insert(var));
    let mut needed: Vec<(Var, Var)> = holders.into_iter().collect();
    needed.retain(|(_, holder)| read.contains(holder));
    needed.sort();
    if needed.is_empty() && !survey.has_static_checks {
        return false;
    }
    let wanted: Vec<Var> = needed.iter().map(|pair| pair.0).collect();
    let Some(values) = evaluate(slice::static_part(program.clone(), &survey, &wanted)) else {
        return false;
    };
    let (mut e, mut tables) = (Emitter::new(rest.vars), Vec::new());
    let mut known = Renamer::default();
    for ((_, holder), value) in needed.into_iter().zip(values) {
        let constant = match value {
            Datum::Scalar(literal) => e.constant(literal),
            Datum::Array(array) => {
                let table = Table(e.ty(holder).scalar(), shared(array, &mut tables));
                e.prim(Prim::Table(table), &[])
            }
        };
        known.0.insert(holder, constant);
    }
    rest.body.substitute(&mut |var| known.get(var));
    rest.body.stmts.into_iter().for_each(|stmt| e.push(stmt));
    *program = e.finish(rest.body.params, rest.body.results);
    true
}

/// The program without its static checks, in which each candidate comes from a *holder*: a variable
/// that is still to be defined. Also gives each candidate's holder.
fn remainder(mut program: Program, survey: &Survey) -> (Program, VarMap<Var>) {
    let (mut holders, mut replaced) = (VarMap::default(), Renamer::default());
    slice::retain_checks(&mut program.body, survey, false);
    let mut replace = |e: &mut Emitter, var: Var| {
        if let Some(Candidate { axes }) = survey.candidates.get(&var) {
            let ty = e.ty(var);
            let holder = e.vars.fresh(ty.with_rank(ty.rank() + axes.len()));
            holders.insert(var, holder);
            let value = match axes[..] {
                [] => holder,
                _ => e.index(holder, axes),
            };
            replaced.0.insert(var, value);
        }
    };
    program.replace_stmts(|e, mut stmt| {
        if let Op::Loop(looped) = &mut stmt.op {
            let state: Vec<Var> = looped.carried().map(|(param, ..)| param).collect();
            let reads = e.region(|e| {
                state.into_iter().for_each(|param| replace(e, param));
                Vec::new()
            });
            looped.body.stmts.splice(..0, reads.stmts);
        }
        stmt.results.iter().for_each(|&result| replace(e, result));
        e.push(stmt);
    });
    program.body.substitute(&mut |var| replaced.get(var));
    prune(&mut program);
    (program, holders)
}

/// An equal table that is there already, so that a loop and its reverse read the same memory.
fn shared(array: Arc<Array>, tables: &mut Vec<Arc<Array>>) -> Arc<Array> {
    let is_same = |other: &&Arc<Array>| {
        other.shape == array.shape
            && match (&other.elements, &array.elements) {
                (Elements::F64(a), Elements::F64(b)) => {
                    a.iter().zip(b).all(|(a, b)| a.to_bits() == b.to_bits())
                }
                (Elements::I64(a), Elements::I64(b)) => a == b,
                _ => false,
            }
    };
    let earlier = tables.iter().find(is_same).cloned();
    earlier.unwrap_or_else(|| tables.push_mut(array).clone())
}
