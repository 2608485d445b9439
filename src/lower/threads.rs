//! Outlines a parallel loop as a task over a range of trips, for the runtime to share out.
//!
//! Reference counts are not atomic, so a task only borrows what it finds in its environment. Each
//! task adds to totals of its own, which the runtime merges in a fixed order.

use std::mem::size_of;

use cotangent_runtime::{self as runtime, Total};

use super::Lowering;
use super::outputs::Running;
use super::scalars::address;
use super::value::{Array, Val};
use crate::codegen::{Kind, Reg};
use crate::ir::*;

/// The count assumed of an inner loop whose own is not known beforehand.
const UNKNOWN_COUNT: i64 = 8;
/// What a kernel is assumed to do, beside a step for each element of its results.
const KERNEL_WORK: i64 = 200;
/// Work that is known to be less than this is not worth outlining.
const LEAST_WORK: i64 = 100_000;

/// The registers that a task needs, each passed once so that equal sizes stay equal.
#[derive(Default)]
struct Environment(Vec<Reg>);

impl Environment {
    fn add(&mut self, reg: Reg) {
        if reg.known().is_none() && !self.0.contains(&reg) {
            self.0.push(reg);
        }
    }

    fn add_array(&mut self, array: &Array) {
        array
            .dims
            .iter()
            .chain([&array.data])
            .for_each(|&reg| self.add(reg));
    }

    fn translate(&self, reg: Reg, loaded: &[Reg]) -> Reg {
        self.0
            .iter()
            .position(|&passed| passed == reg)
            .map_or(reg, |k| loaded[k])
    }
}

impl Lowering<'_> {
    /// Runs the loop through the runtime's `share`, if it can be, and gives its last state.
    pub fn share(
        &mut self,
        stmt: &Stmt,
        running: &Running,
        count: Reg,
        state: &[Val],
    ) -> Option<Vec<Val>> {
        if !self.settings.parallel
            || self.is_task
            || self.lanes.is_some()
            || !self.can_share(stmt, running.looped)
        {
            return None;
        }
        let free: Vec<Var> = stmt
            .free()
            .into_iter()
            .filter(|&v| self.vars.literal(v).is_none())
            .collect();
        let trip = self.work(&running.looped.body, &free);
        let work = self.element_count(&[count, trip]);
        if work
            .known()
            .is_some_and(|work| (0..LEAST_WORK).contains(&work))
        {
            return None;
        }
        let value = |&var: &Var| match self.val(var) {
            Val::One(reg) => (var, Val::One(self.facts.canonical(reg))),
            _ => (var, Val::Array(self.array(var))),
        };
        let captured: Vec<(Var, Val)> = free.iter().map(value).collect();
        let mut environment = Environment::default();
        let mut totals = Vec::new();
        for (var, value) in &captured {
            match value {
                Val::Array(array) => environment.add_array(array),
                _ => environment.add(value.reg()),
            }
            if self.vars.ty(*var).is_accumulator() {
                totals.extend([value.array().data, self.length(&value.array().dims)]);
            }
        }
        running
            .arrays
            .iter()
            .flatten()
            .for_each(|array| environment.add_array(array));
        let task = self.outline(running, &captured, &environment);
        let sums: Vec<Reg> = state.iter().map(Val::reg).collect();
        let [environment, totals_at, sums_at] =
            [&environment.0, &totals, &sums].map(|regs| self.spill(regs));
        let total_count = Reg::int((8 * totals.len() / size_of::<Total>()) as i64);
        let args = [
            self.context,
            task,
            environment,
            count,
            work,
            totals_at,
            total_count,
            sums_at,
            Reg::int(sums.len() as i64),
        ];
        let status = self
            .asm
            .call(address(runtime::share as *const ()), &args, Some(Kind::Int))?;
        self.pass_on(status);
        Some(
            (0..sums.len() as i64)
                .map(|k| Val::One(self.asm.load(Kind::Float, sums_at.plus(8 * k))))
                .collect(),
        )
    }

    fn can_share(&self, stmt: &Stmt, looped: &Loop) -> bool {
        let merges = |(output, &result): (&Output, &Var)| match output {
            Output::Sum(_) => *self.vars.ty(result) == Type::F64,
            _ => output.is_array() && !self.vars.ty(result).is_nested(),
        };
        let free = stmt.free();
        let is_outer_array = |var: Var| {
            !self.vars.ty(var).is_scalar() && {
                self.survey.parents(var).any(|array| free.contains(&array))
            }
        };
        let mut takes_outer = |inner: &Stmt| {
            let mut takes = false;
            match inner.prim() {
                Some((prim, args))
                    if prim.is_view() || matches!(prim, Prim::Dim(_) | Prim::Accumulate) =>
                {
                    let ty = self.vars.ty(args[0]);
                    let is_counted = inner
                        .results
                        .iter()
                        .any(|row| self.survey.counted_rows.contains(row));
                    takes = (is_counted || (ty.is_accumulator() && ty.is_nested()))
                        && is_outer_array(args[0]);
                }
                // A kernel only reads its arguments.
                _ if inner.as_external().is_some() => {}
                _ => inner.op.operands(|&var| takes |= is_outer_array(var)),
            }
            takes
                || inner
                    .op
                    .regions()
                    .iter()
                    .any(|region| region.results.iter().any(|&var| is_outer_array(var)))
        };
        looped.outputs.iter().zip(&stmt.results).all(merges) && !looped.body.any(&mut takes_outer)
    }

    /// A rough count of the statements that a region runs.
    fn work(&mut self, region: &Region, known: &[Var]) -> Reg {
        let mut work = Reg::int(0);
        for stmt in &region.stmts {
            work = work.plus(if stmt.prim().is_some_and(|(prim, _)| prim.is_call()) {
                10
            } else {
                1
            });
            if let Some(call) = stmt.as_external() {
                let is_known = |var: &&Var| known.contains(var) || self.vars.int(**var).is_some();
                let sizes = call.results.iter().flat_map(|(_, dims)| dims);
                let sizes: Vec<Reg> = sizes
                    .filter(is_known)
                    .take(3)
                    .map(|&n| self.reg(n))
                    .collect();
                let elements = self.length(&sizes);
                work = self.asm.add(work, elements).plus(KERNEL_WORK);
            }
            let trips = match stmt.as_loop().map(Loop::count) {
                None => Reg::int(1),
                Some(Some(count))
                    if known.contains(&count) || self.vars.literal(count).is_some() =>
                {
                    self.size(self.reg(count))
                }
                Some(_) => Reg::int(UNKNOWN_COUNT),
            };
            for inner in stmt.op.regions() {
                let each = self.work(inner, known);
                let all = self.asm.mul(trips, each);
                work = self.asm.add(work, all);
            }
        }
        work
    }

    fn spill(&mut self, regs: &[Reg]) -> Reg {
        let slot = self.asm.reserve(8 * regs.len());
        let address = self.asm.slot_address(slot);
        (0..)
            .zip(regs)
            .for_each(|(k, &reg)| self.asm.store(address.plus(8 * k), reg));
        address
    }

    /// Compiles a `runtime::Task`, and gives its address.
    fn outline(
        &mut self,
        running: &Running,
        captured: &[(Var, Val)],
        environment: &Environment,
    ) -> Reg {
        let (asm, params) = self.unit.module.begin(6);
        let &[context, words, from, to, mut totals, sums] = &params[..] else {
            unreachable!("a task has six parameters");
        };
        let mut task = Lowering::new(
            asm,
            context,
            self.unit,
            self.vars,
            self.survey,
            self.settings,
        );
        (task.is_task, task.at) = (true, self.at);
        let loaded: Vec<Reg> = (0..)
            .zip(&environment.0)
            .map(|(k, reg)| task.asm.load(reg.kind, words.plus(8 * k)))
            .collect();
        let owner = task.borrowed();
        let translate = |task: &mut Lowering, array: &Array| {
            let dims = array
                .dims
                .iter()
                .map(|&size| environment.translate(size, &loaded))
                .collect();
            let array = Array {
                data: environment.translate(array.data, &loaded),
                owner,
                dims,
                wide: false,
            };
            array
                .dims
                .iter()
                .for_each(|&size| task.facts.note_natural(size));
            array
        };
        for (var, value) in captured {
            let value = match value {
                Val::Array(array) if task.vars.ty(*var).is_accumulator() => {
                    let data = task.asm.load(Kind::Int, totals);
                    totals = totals.plus(8);
                    Val::Array(Array {
                        data,
                        ..translate(&mut task, array)
                    })
                }
                Val::Array(array) => Val::Array(translate(&mut task, array)),
                _ => Val::One(environment.translate(value.reg(), &loaded)),
            };
            task.values.insert(*var, value);
        }
        let mut running = running.clone();
        running
            .arrays
            .iter_mut()
            .flatten()
            .for_each(|array| *array = translate(&mut task, array));
        task.facts.note_natural(from);
        let nothing = vec![Val::One(Reg::float(-0.0)); running.forms.len()];
        for (k, sum) in (0..).zip(task.run_range(&running, [from, to], nothing)) {
            task.add_at(sums.plus(8 * k), &[sum.reg()]);
        }
        let asm = task.finish();
        let routine = self.unit.module.define(asm);
        self.unit.module.address(&mut self.asm, routine)
    }
}
