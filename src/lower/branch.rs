//! Branches: a jump where all lanes agree, and otherwise both sides under masks.

use super::control::{only_if, side};
use super::lanes::{Lanes, select, vector};
use super::ownership::own;
use super::value::{Form, Val, flatten, form_of, kind_of, unflatten};
use super::{Lowering, regions};
use crate::ir::*;
use crate::lir::{Operand, Operands, Pure};

pub fn branch(f: &mut Lowering, stmt: &Stmt, var: Var, sides: &[Region; 2]) -> Vec<Val> {
    let (forms, value): (Vec<Form>, _) = (
        stmt.results.iter().map(|&v| form_of(f, v)).collect(),
        f.val(var),
    );
    let Val::Uniform(condition) = value else {
        let takes = vector(f, &value);
        let opposite = f.lir.not(takes);
        let then = masked(f, takes, &sides[0], &forms);
        let otherwise = masked(f, opposite, &sides[1], &forms);
        return (then.iter().zip(&otherwise))
            .map(|(a, b)| select(f, &value, a, b))
            .collect();
    };
    let inherited = f.frame.hand_over();
    let run = |f: &mut Lowering, holds: bool| {
        f.facts.enter_side(var, holds);
        let results = regions::run(f, &sides[usize::from(!holds)], inherited.clone());
        flatten(f, &forms, &results)
    };
    let results = match condition.known() {
        Some(holds) => run(f, holds != 0),
        None => {
            let sides = [true, false].map(|holds| side(f, false, |f| run(f, holds)));
            f.lir.branch(condition, sides, false)
        }
    };
    stmt.results.iter().for_each(|&result| own(f, result));
    unflatten(f, &forms, &results)
}

/// Runs a side for the lanes that take it, if there are any. So what fails there in all lanes alike
/// does fail in some iteration.
fn masked(f: &mut Lowering, takes: Operand, side: &Region, forms: &[Form]) -> Vec<Val> {
    if side.stmts.is_empty() {
        return side.results.iter().map(|&var| f.val(var)).collect();
    }
    let outer = f.lanes.clone().expect("lanes that disagree");
    let [active, counted] =
        [outer.active, outer.counted].map(|mask| mask.map_or(takes, |mask| f.lir.and(takes, mask)));
    let zero = |&var: &Var| Operand {
        kind: kind_of(f.vars.ty(var).scalar()),
        ..takes.like(0)
    };
    let skipped: Operands = side.results.iter().map(zero).collect();
    let is_taken = f.lir.pure(Pure::Any, &[active]);
    f.lanes = Some(Lanes {
        active: Some(active),
        counted: Some(counted),
        ..outer.clone()
    });
    let results = only_if(f, is_taken, &skipped, |f| {
        let results = regions::run(f, side, Vec::new());
        flatten(f, forms, &results)
    });
    f.lanes = Some(outer);
    unflatten(f, forms, &results)
}
