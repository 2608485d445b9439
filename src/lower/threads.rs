//! Outlines a parallel loop as a task over a range of iterations, for the runtime to share out.
//!
//! A task only borrows what it finds in its environment. Each adds to totals of its own, which the
//! runtime merges in a fixed order.

use cotangent_runtime::Total;

use super::Lowering;
use super::bounds::{pass_on, sizes};
use super::buffers::{borrowed, element_count, length, record};
use super::loops::run_range;
use super::outputs::Running;
use super::scalars::empty_sum;
use super::value::{Array, Val};
use crate::analysis::cost::Work;
use crate::ir::*;
use crate::lir::{FunctionId, Kind, Operand, Routine, Symbol};

/// The operands that a task needs, each passed once so that equal sizes stay equal.
#[derive(Default)]
struct Environment(Vec<Operand>);

impl Environment {
    fn add(&mut self, operand: Operand) {
        if operand.known().is_none() && !self.0.contains(&operand) {
            self.0.push(operand);
        }
    }

    fn add_array(&mut self, array: &Array) {
        (array.dims.iter().chain([&array.data])).for_each(|&operand| self.add(operand));
    }

    fn translate(&self, operand: Operand, loaded: &[Operand]) -> Operand {
        let position = self.0.iter().position(|&passed| passed == operand);
        position.map_or(operand, |k| loaded[k])
    }
}

/// Runs so many iterations, each of this work, through the runtime. Gives the loop's last state.
pub fn share(
    f: &mut Lowering,
    stmt: &Stmt,
    running: &Running,
    (count, each): (Operand, &Work),
    state: &[Val],
) -> Vec<Val> {
    let each = evaluate(f, each);
    let work = element_count(f, &[count, each]);
    let value = |var: Var| match f.val(var) {
        Val::Uniform(scalar) => (var, Val::Uniform(f.facts.canonical(scalar))),
        _ => (var, Val::Array(f.array(var))),
    };
    let free = stmt
        .free()
        .into_iter()
        .filter(|&var| f.vars.literal(var).is_none());
    let captured: Vec<(Var, Val)> = free.map(value).collect();
    let (mut environment, mut totals) = (Environment::default(), Vec::new());
    for (var, value) in &captured {
        match value {
            Val::Array(array) => environment.add_array(array),
            _ => environment.add(value.scalar()),
        }
        if f.vars.ty(*var).is_accumulator() {
            totals.extend([value.array().data, length(f, &value.array().dims)]);
        }
    }
    (running.arrays.iter().flatten()).for_each(|array| environment.add_array(array));
    let task = outline(f, running, &captured, &environment);
    let task = f.lir.address(Symbol::Function(task));
    let sums: Vec<Operand> = state.iter().map(Val::scalar).collect();
    let [words, totals_at, sums_at] =
        [&environment.0, &totals, &sums].map(|words| record(f, words));
    let [total_count, sum_count] =
        [8 * totals.len() / size_of::<Total>(), sums.len()].map(|n| n as i64);
    let args = [
        f.context,
        task,
        words,
        count,
        work,
        totals_at,
        Operand::int(total_count),
        sums_at,
        Operand::int(sum_count),
    ];
    let [status] = f.lir.call(Routine::Share, &args, [(Kind::Int, 1)]);
    pass_on(f, status);
    (0..sum_count)
        .map(|k| Val::Uniform(f.lir.load(Kind::Float, sums_at.plus(8 * k))))
        .collect()
}

fn evaluate(f: &mut Lowering, work: &Work) -> Operand {
    work.0
        .iter()
        .fold(Operand::int(0), |sum, (counts, &times)| {
            let sizes = sizes(f, counts);
            let term = length(f, &[&sizes[..], &[Operand::int(times)]].concat());
            f.lir.add(sum, term)
        })
}

/// Makes a `runtime::Task`.
fn outline(
    f: &mut Lowering,
    running: &Running,
    captured: &[(Var, Val)],
    environment: &Environment,
) -> FunctionId {
    let (mut task, [_, words, from, to, mut totals, sums]) = f.callee();
    let load = |(k, operand): (i64, &Operand)| task.lir.load(operand.kind, words.plus(8 * k));
    let loaded: Vec<Operand> = (0..).zip(&environment.0).map(load).collect();
    let owner = borrowed(&mut task);
    let translate = |task: &mut Lowering, array: &Array| {
        let dims = array
            .dims
            .iter()
            .map(|&size| environment.translate(size, &loaded));
        Array {
            data: environment.translate(array.data, &loaded),
            owner,
            dims: dims
                .inspect(|&size| task.facts.note_natural(size))
                .collect(),
            wide: false,
            offsets: None,
        }
    };
    for (var, value) in captured {
        let value = match value {
            Val::Array(array) if task.vars.ty(*var).is_accumulator() => {
                let data = task.lir.load(Kind::Int, totals);
                totals = totals.plus(8);
                Val::Array(Array {
                    data,
                    ..translate(&mut task, array)
                })
            }
            Val::Array(array) => Val::Array(translate(&mut task, array)),
            _ => Val::Uniform(environment.translate(value.scalar(), &loaded)),
        };
        task.values.insert(*var, value);
    }
    let mut running = running.clone();
    (running.arrays.iter_mut().flatten()).for_each(|array| *array = translate(&mut task, array));
    task.facts.note_natural(from);
    let nothing = vec![Val::Uniform(empty_sum(Kind::Float)); running.forms.len()];
    for (k, sum) in (0..).zip(run_range(&mut task, &running, [from, to], nothing)) {
        task.lir.add_to(sums.plus(8 * k), &[sum.scalar()]);
    }
    task.finish()
}
