//! Branches: a jump where all lanes agree, and otherwise both sides under masks.

use super::buffers::empty;
use super::control::{only_if, side};
use super::lanes::{select, under, vector};
use super::ownership::own;
use super::value::{Form, Val, flatten, form_of, kind_of, unflatten};
use super::{Lowering, regions};
use crate::ir::*;
use crate::lir::{Operand, Pure};

pub fn branch(f: &mut Lowering, stmt: &Stmt, var: Var, sides: &[Region; 2]) -> Vec<Val> {
    let (forms, value): (Vec<Form>, _) = (
        stmt.results.iter().map(|&v| form_of(f, v)).collect(),
        f.val(var),
    );
    let Val::Uniform(condition) = value else {
        stmt.results.iter().for_each(|&result| own(f, result));
        return divergent(f, &value, sides, &forms);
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

/// Runs both sides, each for its own lanes.
fn divergent(f: &mut Lowering, condition: &Val, sides: &[Region; 2], forms: &[Form]) -> Vec<Val> {
    let takes = vector(f, condition);
    let masks = [takes, f.lir.not(takes)];
    let given = [0, 1].map(|side| masked(f, masks[side], &sides[side], forms));
    let join = |k: usize| {
        if !matches!(forms[k], Form::Array { .. }) {
            return select(f, condition, &given[0][k], &given[1][k]);
        }
        // One side's array is empty, and has no buffer to release.
        let is_empty = |var| f.uniformity().is_some_and(|found| found.is_empty(var));
        let side = usize::from(is_empty(sides[0].results[k]));
        let mut array = given[side][k].array().clone();
        for size in &mut array.dims {
            *size = f.lir.select(masks[side], *size, size.like(0));
        }
        Val::Array(array)
    };
    (0..forms.len()).map(join).collect()
}

/// Runs a side for the lanes that take it, if there are any. So what fails there in all lanes alike
/// does fail in some iteration.
fn masked(f: &mut Lowering, takes: Operand, side: &Region, forms: &[Form]) -> Vec<Val> {
    if side.stmts.is_empty() && side.results.iter().all(|&var| f.vars.ty(var).is_scalar()) {
        return side.results.iter().map(|&var| f.val(var)).collect();
    }
    let active = f.active().map_or(takes, |mask| f.lir.and(takes, mask));
    let nothing = |&var: &Var| match f.vars.ty(var) {
        ty if ty.is_scalar() => Val::Uniform(Operand::constant(kind_of(ty.scalar()), 0)),
        ty => Val::Array(empty(f, ty, false)),
    };
    let skipped: Vec<Val> = side.results.iter().map(nothing).collect();
    let (skipped, is_taken) = (
        flatten(f, forms, &skipped),
        f.lir.pure(Pure::Any, &[active]),
    );
    let results = only_if(f, is_taken, &skipped, |f| {
        let results = under(f, active, |f| regions::run(f, side, Vec::new()));
        flatten(f, forms, &results)
    });
    unflatten(f, forms, &results)
}
