//! Folds branches on known conditions, and turns small ones into selects.

use super::Simplifier;
use super::place::ScopeKind;
use crate::ir::*;

/// The most statements that are worth running needlessly, to save a branch.
const SPECULATED: usize = 12;

impl<'a> Simplifier<'a> {
    pub fn branch(&mut self, condition: Var, old: &'a [Region; 2]) -> VarList {
        let condition = self.get(condition);
        if let Some(known) = self.e.vars.literal(condition) {
            return self.inline(&old[usize::from(!known.is_true())]).into();
        }
        let branches = [(&old[0], true), (&old[1], false)].map(|(region, holds)| {
            self.enter(ScopeKind::Branch);
            if self.goal.rewrite {
                let known = self.e.constant(holds);
                self.assume(condition, known);
            }
            let results = self.inline(region);
            self.leave(Vec::new(), results)
        });
        let pairs: Vec<(Var, Var)> = (branches[0].results.iter().copied())
            .zip(branches[1].results.iter().copied())
            .collect();
        if self.goal.rewrite && self.is_worth_selecting(&branches) {
            for stmt in branches.into_iter().flat_map(|branch| branch.stmts) {
                self.put(stmt, self.depth());
            }
            self.progressed = true;
            let select = |&(a, b)| self.prim(Prim::Select, &[condition, a, b]);
            return pairs.iter().map(select).collect();
        }
        // A branch that raises an error must run even if both sides give the same.
        let merges = self.goal.rewrite && !branches.iter().any(Region::can_raise);
        let results = self.place_compound(Op::If(condition, Box::new(branches)));
        let merge = |(result, (a, b))| {
            if !self.e.ty(result).is_scalar() && self.shapes.of(a) == self.shapes.of(b) {
                self.shape_like(result, a);
            }
            self.measure(result);
            if !self.hollow.contains(&result) {
                self.note_either(result, [a, b]);
            }
            if a == b && merges { a } else { result }
        };
        results.into_iter().zip(pairs).map(merge).collect()
    }

    /// Operations with poles stay in their branch, where their partials can do no harm.
    fn is_worth_selecting(&self, branches: &[Region; 2]) -> bool {
        let is_tame = |stmt: &Stmt| {
            let has_pole =
                |prim: &Prim| matches!(prim, Prim::Unary(Unary::Sqrt) | Prim::Binary(Binary::Div));
            self.can_speculate(stmt)
                && stmt
                    .prim()
                    .is_some_and(|(prim, _)| prim.is_cheap() && !has_pole(prim))
                && stmt.results.iter().all(|&var| self.e.ty(var).is_scalar())
        };
        branches[0].stmts.len() + branches[1].stmts.len() <= SPECULATED
            && branches[0]
                .results
                .iter()
                .all(|&var| self.e.ty(var).is_scalar())
            && branches
                .iter()
                .flat_map(|branch| &branch.stmts)
                .all(is_tame)
    }
}
