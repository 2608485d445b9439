//! The control flow of loops, one trip at a time.

use std::mem::offset_of;

use cotangent_runtime::Context;

use super::Lowering;
use super::outputs::Running;
use super::stride::Strides;
use super::value::Val;
use crate::codegen::{Body, Compare, Kind, Reg};
use crate::ir::*;

/// A larger body needs its registers for itself.
const TIGHT_SIZE: usize = 48;

/// A loop's next trip, and its state before that trip.
pub type Progress = (Reg, Vec<Val>);

impl Lowering<'_> {
    pub fn repeat(&mut self, stmt: &Stmt, looped: &Loop) -> Vec<Val> {
        if let Some(product) = self.product(looped).filter(|_| self.lanes.is_none()) {
            self.remark("a matrix product".into());
            return vec![self.multiply(&product, stmt.results[0])];
        }
        let count = looped.count().map(|count| self.size(self.reg(count)));
        let (running, state) = self.start(stmt, looped, count);
        let (trips, state) = match count {
            Some(count) => {
                let shared = self.share(stmt, &running, count, &state);
                (
                    count,
                    shared.unwrap_or_else(|| self.run_range(&running, [Reg::int(0), count], state)),
                )
            }
            None => self.run_while(&running, state),
        };
        self.facts.note_natural(trips);
        self.results(&running, &state, trips)
    }

    fn run_while(&mut self, running: &Running, state: Vec<Val>) -> Progress {
        let looped = running.looped;
        let is_test = |o: &Output| matches!(*o, Output::Carry { param, .. } if Trips::While(param) == looped.trips);
        let test = running.slots[looped
            .outputs
            .iter()
            .position(is_test)
            .expect("a carried test")];
        self.only_if(
            running,
            state[test].reg(),
            (Reg::int(0), state),
            |this, start| {
                let flag = this.asm.load(
                    Kind::Int,
                    this.context.plus(offset_of!(Context, interrupted) as i64),
                );
                this.do_while(
                    running,
                    start,
                    body_of(looped, this.vars),
                    |this, (index, state)| {
                        let is_interrupted = this.asm.load(Kind::Bool, flag);
                        this.forbid(is_interrupted, Failure::Interrupted);
                        let next = this.trip(running, &Val::One(index), &state);
                        (next[test].reg(), (index.plus(1), next))
                    },
                )
            },
        )
    }

    /// Runs the trips from `from` up to `to`.
    pub fn run_range(
        &mut self,
        running: &Running,
        [from, to]: [Reg; 2],
        state: Vec<Val>,
    ) -> Vec<Val> {
        let looped = running.looped;
        let runs = self.asm.compare(Compare::Lt, from, to);
        let finished = self.only_if(running, runs, (from, state), |this, start| {
            this.facts
                .counts
                .extend(looped.count().map(|count| (looped.index(), count)));
            let strides = Strides::of(looped);
            this.hoist(looped, &strides, &[], [from, to.plus(-1)]);
            match this.vector_plan(looped) {
                Some(plan) => this.run_vectorised(running, &plan, &strides, start, [from, to]),
                None => this.run_singly(running, start, to, body_of(looped, this.vars)),
            }
        });
        finished.1
    }

    /// Runs at least one trip.
    pub fn run_singly(
        &mut self,
        running: &Running,
        start: Progress,
        to: Reg,
        kind: Body,
    ) -> Progress {
        self.do_while(running, start, kind, |this, (index, state)| {
            let next = this.trip(running, &Val::One(index), &state);
            (
                this.asm.compare(Compare::Lt, index.plus(1), to),
                (index.plus(1), next),
            )
        })
    }

    fn progress_regs(&mut self, running: &Running, (index, state): &Progress) -> Vec<Reg> {
        let mut regs = self.flatten(&running.forms, state);
        regs.push(*index);
        regs
    }

    fn progress_from(&mut self, running: &Running, regs: &[Reg]) -> Progress {
        let (&index, state) = regs.split_last().expect("an index");
        self.facts.note_natural(index);
        (index, self.unflatten(&running.forms, state))
    }

    /// The body gives whether to go round again, and with what.
    pub fn do_while(
        &mut self,
        running: &Running,
        start: Progress,
        kind: Body,
        body: impl FnOnce(&mut Self, Progress) -> (Reg, Progress),
    ) -> Progress {
        let initial = self.progress_regs(running, &start);
        let (head, regs) = self.asm.begin_loop(&initial, kind);
        self.facts.open_scope();
        let before = self.progress_from(running, &regs);
        let (again, after) = body(self, before);
        let next = self.progress_regs(running, &after);
        self.facts.close_scope();
        let regs = self.asm.end_loop(head, again, &next);
        self.progress_from(running, &regs)
    }

    pub fn only_if(
        &mut self,
        running: &Running,
        condition: Reg,
        start: Progress,
        code: impl FnOnce(&mut Self, Progress) -> Progress,
    ) -> Progress {
        if condition.known() == Some(0) {
            return start;
        }
        let skipped = self.progress_regs(running, &start);
        let done = self.asm.label(skipped.iter().map(|reg| reg.kind));
        self.asm.jump_unless(condition, done, &skipped);
        self.open_scope();
        let end = code(self, start);
        let regs = self.progress_regs(running, &end);
        self.asm.jump(done, &regs);
        self.close_scope();
        let regs = self.asm.enter(done);
        self.progress_from(running, &regs)
    }
}

pub fn body_of(looped: &Loop, vars: &Vars) -> Body {
    let is_array = |&var: &Var| matches!(vars.ty(var), Type::Array(..));
    let is_light = !looped.has_calls()
        && !looped
            .body
            .any(&mut |stmt| stmt.results.iter().any(is_array));
    let is_deep = looped
        .body
        .any(&mut |stmt| stmt.as_loop().is_some_and(Loop::has_loops));
    match (looped.has_loops(), is_light) {
        (false, true) if looped.body.size() <= TIGHT_SIZE => Body::Tight,
        (false, _) => Body::Loose,
        (true, true) if !is_deep => Body::Loose,
        _ => Body::Nest,
    }
}

/// For a loop of few trips, which is not worth copies of what it reads.
pub fn loose_body_of(looped: &Loop, vars: &Vars) -> Body {
    body_of(looped, vars).max(Body::Loose)
}
