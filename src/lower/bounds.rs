//! Checks: leaving out those that are proved, hoisting those that can be, and failing.

use super::Lowering;
use super::value::Val;
use crate::codegen::{Compare, Kind, Reg};
use crate::ir::*;

impl Lowering<'_> {
    pub fn status(&mut self, failure: Failure) -> Reg {
        self.unit.failures.push((failure, self.at));
        Reg::int(self.unit.failures.len() as i64)
    }

    /// Fails unless the condition holds, or the lane that it is about is inactive.
    pub fn require(&mut self, holds: Reg, lane: Option<usize>, failure: Failure, values: [Reg; 2]) {
        let holds = match lane.and_then(|lane| self.is_active(lane)) {
            Some(active) => {
                let inactive = self.asm.not(active);
                self.asm.or(holds, inactive)
            }
            None => holds,
        };
        if holds.known() != Some(1) {
            self.fail_if(holds, false, failure, Some(values));
        }
    }

    /// Fails, with no values to report, if the condition holds.
    pub fn forbid(&mut self, condition: Reg, failure: Failure) {
        self.fail_if(condition, true, failure, Some([Reg::int(0); 2]));
    }

    /// Fails if the condition is as given. Without `values`, a callee has reported them.
    pub fn fail_if(
        &mut self,
        condition: Reg,
        is: bool,
        failure: Failure,
        values: Option<[Reg; 2]>,
    ) {
        let (passed, failed) = (self.asm.label([]), self.asm.label([]));
        let (then, otherwise) = if is {
            (failed, passed)
        } else {
            (passed, failed)
        };
        self.asm.branch(condition, (then, &[]), (otherwise, &[]));
        self.asm.enter(failed);
        self.asm.set_cold();
        let status = self.status(failure);
        match values {
            Some([a, b]) => self.asm.jump(self.failed, &[status, a, b]),
            None => self.asm.jump(self.reported, &[status]),
        }
        self.asm.enter(passed);
    }

    /// Whether a lane took the branches around this point, unless all did.
    pub fn is_active(&mut self, lane: usize) -> Option<Reg> {
        let mask = self.lanes.as_ref()?.active.as_ref()?[lane / 2];
        Some(self.asm.lane(mask, lane % 2, Kind::Bool))
    }

    pub fn is_masked(&self) -> bool {
        self.lanes
            .as_ref()
            .is_some_and(|lanes| lanes.active.is_some())
    }

    /// A count as a size: 0 if it is negative.
    pub fn size(&mut self, count: Reg) -> Reg {
        if self.facts.is_natural(count) {
            return self.facts.canonical(count);
        }
        let is_negative = self.asm.compare(Compare::Lt, count, Reg::int(0));
        let size = self.asm.select(is_negative, Reg::int(0), count);
        self.facts.note_natural(size);
        size
    }

    pub fn check(&mut self, failure: &Failure, a: Var, b: Var) {
        match (failure.test(), self.val(a), self.val(b)) {
            (Test::Within, _, Val::One(size)) if self.facts.is_natural(size) => {
                self.require_within(a, size, failure);
            }
            (_, Val::One(a), Val::One(b)) => self.require_test(failure.clone(), a, b, None),
            (_, a, b) => {
                for lane in 0..self.width() {
                    let [a, b] = [&a, &b].map(|value| self.lane(value, lane, Kind::Int));
                    self.require_test(failure.clone(), a, b, Some(lane));
                }
            }
        }
    }

    pub fn require_test(&mut self, failure: Failure, a: Reg, b: Reg, lane: Option<usize>) {
        let test = failure.test();
        let (a, b) = (self.facts.canonical(a), self.facts.canonical(b));
        let holds = match test {
            Test::Within => {
                let size = self.size(b);
                self.asm.compare(Compare::Below, a, size)
            }
            Test::AtMost if a == Reg::int(0) && self.facts.is_natural(b) => Reg::bool(true),
            Test::AtMost => self.asm.compare(Compare::Le, a, b),
            Test::Equal => self.asm.compare(Compare::Eq, a, b),
            Test::Never => Reg::bool(false),
        };
        self.require(holds, lane, failure, [a, b]);
        match test {
            Test::Equal if lane.is_none() => self.facts.note_equal(a, b),
            Test::AtMost if lane.is_none() && self.facts.is_natural(a) => {
                self.facts.note_natural(b)
            }
            _ => {}
        }
    }

    pub fn is_proved(&self, index: Var, size: Reg) -> bool {
        let size = self.facts.canonical(size);
        let is_below_count = |&count: &Var| {
            let trips = self.facts.canonical(self.reg(count));
            size.minus(trips).is_some_and(|spare| {
                spare == 0 || ((0..1 << 32).contains(&spare) && self.facts.is_natural(trips))
            }) || self.is_proved(count, size)
        };
        self.facts.is_within(index, size)
            || self.facts.counts.get(&index).is_some_and(is_below_count)
    }

    /// Gives whether the index is then within bounds in inactive lanes too.
    pub fn require_within(&mut self, index: Var, size: Reg, failure: &Failure) -> bool {
        if self.is_proved(index, size) {
            return true;
        }
        let value = self.val(index);
        self.require_value_within(&value, size, failure);
        let is_safe = value.is_one() || !self.is_masked();
        if is_safe {
            self.facts.note_within(index, size);
        }
        is_safe
    }

    pub fn require_value_within(&mut self, index: &Val, size: Reg, failure: &Failure) {
        let last = self.width() - 1;
        let is_short = |step: &Reg| step.known().is_some_and(|step| i32::try_from(step).is_ok());
        let lanes: Vec<usize> = match index {
            Val::One(index) => return self.require_test(failure.clone(), *index, size, None),
            Val::Stepped { step, .. } if is_short(step) && !self.is_masked() => vec![0, last],
            _ => (0..=last).collect(),
        };
        for lane in lanes {
            let index = self.lane(index, lane, Kind::Int);
            self.require_test(failure.clone(), index, size, Some(lane));
        }
    }
}
