//! The statements and bounds checks that the schedule moves before a loop.

use super::Lowering;
use super::bounds::{is_proved, require_of_values, require_value_within};
use super::control::only_if;
use super::regions::statement;
use super::scalars::integer;
use super::value::Val;
use crate::analysis::Linear;
use crate::ir::*;
use crate::lir::{Operand, Operands};
use crate::schedule::{Extent, Guards, HoistedCheck, Preheader, Premise};

/// For the iterations from one end to the other, which are about to run. What is found holds until
/// the current scope closes.
pub fn run(f: &mut Lowering, looped: &Loop, preheader: &Preheader, ends: [Operand; 2]) {
    let outer = f.at;
    for stmt in preheader
        .statements
        .iter()
        .map(|&at| &looped.body.stmts[at])
    {
        statement(f, stmt);
        f.facts.note_done(stmt.results[0]);
    }
    for premise in &preheader.premises {
        if let Some((condition, _)) = condition(f, &premise.guards) {
            only_if(f, condition, &[], |f| {
                check_premise(f, premise, ends);
                Operands::new()
            });
        }
    }
    for checks in preheader.checks.chunk_by(|a, b| a.guards == b.guards) {
        let Some((condition, guards)) = condition(f, &checks[0].guards) else {
            continue;
        };
        let mut within = Vec::new();
        only_if(f, condition, &[], |f| {
            within.extend(checks.iter().filter_map(|hoisted| check(f, hoisted, ends)));
            Operands::new()
        });
        f.facts.note_guarded(guards, within);
    }
    f.at = outer;
}

/// Whether all the guards hold, and those that are not constant. `None` if lanes may disagree.
fn condition(f: &mut Lowering, guards: &Guards) -> Option<(Operand, Guards)> {
    let (mut all, mut open) = (Operand::bool(true), Guards::new());
    for &(var, holds) in guards {
        let Val::Uniform(value) = f.val(var) else {
            return None;
        };
        open.extend(value.known().is_none().then_some((var, holds)));
        let value = if holds { value } else { f.lir.not(value) };
        all = f.lir.and(all, value);
    }
    Some((all, open))
}

/// On the first iteration, or on the last if the check gets harder to pass.
fn check_premise(f: &mut Lowering, premise: &Premise, ends: [Operand; 2]) {
    let [a, b] = &premise.operands;
    let tightens = premise.failure.test() == Test::AtMost && a.stride > b.stride;
    let iteration = ends[usize::from(tightens)];
    let [a, b] = [a, b].map(|linear| evaluate(f, linear, iteration));
    // Under a mask, a lane may not reach that iteration.
    if (a.is_uniform() && b.is_uniform()) || !f.diverges() {
        f.at = premise.at;
        require_of_values(f, &premise.failure, &a, &b);
    }
}

/// Gives the index and the size, if this has shown the one to be within the other.
fn check(
    f: &mut Lowering,
    hoisted: &HoistedCheck,
    [first, last]: [Operand; 2],
) -> Option<(Var, Operand)> {
    let HoistedCheck { index, linear, .. } = hoisted;
    let size = match hoisted.extent {
        Extent::Axis(array, axis) => {
            Some(f.array(array).dims[axis]).filter(|size| !size.is_vector())?
        }
        Extent::Size(size) if f.varies(size) => return None,
        Extent::Size(size) => Some(f.scalar(size)).filter(|&size| f.facts.is_natural(size))?,
    };
    if is_proved(f, *index, size) {
        return None;
    }
    let ends = if linear.stride < 0 {
        [last, first]
    } else {
        [first, last]
    };
    let [low, high] = ends.map(|iteration| evaluate(f, linear, iteration));
    // Under a mask, nothing is shown of the inactive lanes.
    if !high.is_uniform() && f.diverges() {
        return None;
    }
    f.at = hoisted.at;
    if linear.stride != 0 && !(low.is_uniform() && f.facts.is_natural(low.scalar())) {
        require_value_within(f, &low, size, &Failure::Index);
    }
    require_value_within(f, &high, size, &Failure::Index);
    f.facts.note_within(*index, size);
    Some((*index, size))
}

/// An integer on a given iteration.
pub fn evaluate(f: &mut Lowering, linear: &Linear, iteration: Operand) -> Val {
    let constant = |value| Val::Uniform(Operand::int(value));
    let terms = linear.terms.iter().map(|&(var, times)| (f.val(var), times));
    let terms: Vec<_> = terms
        .chain([(Val::Uniform(iteration), linear.stride)])
        .collect();
    terms
        .into_iter()
        .fold(constant(linear.constant), |sum, term| match term {
            (value, 1) if matches!(sum, Val::Uniform(x) if x == Operand::int(0)) => value,
            (_, 0) => sum,
            (value, 1) => integer(f, Binary::Add, &sum, &value),
            (value, -1) => integer(f, Binary::Sub, &sum, &value),
            (value, times) => {
                let multiple = integer(f, Binary::Mul, &value, &constant(times));
                integer(f, Binary::Add, &sum, &multiple)
            }
        })
}
