//! Branches: a jump where all lanes agree, and otherwise both sides under masks.

use super::Lowering;
use super::value::{Form, Val};
use crate::codegen::{Reg, Regs};
use crate::ir::*;

impl Lowering<'_> {
    pub fn branch(&mut self, stmt: &Stmt, condition: Var, sides: &[Region; 2]) -> Vec<Val> {
        let forms: Vec<Form> = stmt.results.iter().map(|&var| self.form(var)).collect();
        let condition = self.val(condition);
        let Val::One(condition) = condition else {
            let opposite = self.apply([&condition], |asm, [mask]| asm.not(mask));
            let then = self.masked(&condition, &sides[0], &forms);
            let otherwise = self.masked(&opposite, &sides[1], &forms);
            let blend = |(a, b)| self.select(&condition, a, b);
            return then.iter().zip(&otherwise).map(blend).collect();
        };
        let inherited = self.bequeath();
        if let Some(holds) = condition.known() {
            let side = &sides[usize::from(holds == 0)];
            self.facts.enter_side(side);
            let results = self.side(side, inherited, &forms);
            stmt.results.iter().for_each(|&var| self.own(var));
            return self.unflatten(&forms, &results);
        }
        let done = self.asm.label(self.kinds(&forms));
        let labels = [self.asm.label([]), self.asm.label([])];
        self.asm
            .branch(condition, (labels[0], &[]), (labels[1], &[]));
        for (side, label) in sides.iter().zip(labels) {
            self.asm.enter(label);
            self.open_scope();
            self.facts.enter_side(side);
            let results = self.side(side, inherited.clone(), &forms);
            self.asm.jump(done, &results);
            self.close_scope();
        }
        stmt.results.iter().for_each(|&var| self.own(var));
        let results = self.asm.enter(done);
        self.unflatten(&forms, &results)
    }

    fn side(&mut self, side: &Region, owned: Vec<Var>, forms: &[Form]) -> Vec<Reg> {
        self.run_region(side, owned);
        let results = self.take_all(&side.results, &[]);
        self.end_region();
        self.flatten(forms, &results)
    }

    /// Runs a side for the lanes that take it, if there are any. So what fails there in all lanes
    /// alike does fail in some trip.
    fn masked(&mut self, takes: &Val, side: &Region, forms: &[Form]) -> Vec<Val> {
        if side.stmts.is_empty() {
            return side.results.iter().map(|&var| self.val(var)).collect();
        }
        let outer = self.lanes.clone().expect("lanes that disagree");
        let [active, counted] = [&outer.active, &outer.counted].map(|mask: &Option<Regs>| {
            let narrowed = mask
                .clone()
                .map(|mask| self.arithmetic(Binary::And, takes, &Val::Each(mask)));
            self.regs(narrowed.as_ref().unwrap_or(takes))
        });
        let kinds = self.kinds(forms);
        let skipped: Vec<Reg> = kinds.iter().map(|&kind| Reg::constant(kind, 0)).collect();
        let (done, is_taken) = (self.asm.label(kinds), self.any(&active));
        self.asm.jump_unless(is_taken, done, &skipped);
        self.open_scope();
        self.lanes = Some(super::value::Lanes {
            active: Some(active),
            counted: Some(counted),
            ..outer.clone()
        });
        let results = self.side(side, Vec::new(), forms);
        self.lanes = Some(outer);
        self.asm.jump(done, &results);
        self.close_scope();
        let results = self.asm.enter(done);
        self.unflatten(forms, &results)
    }
}
