//! The reverse of a branch is a branch on the same condition.
//!
//! ```text
//! y = if c { A } else { B }    =>    y, tape = if c { A; tape } else { B; tape }
//!                                    dx = if c { reverse A } else { reverse B }
//! ```
//! An outer array that a side hands on or updates has its cotangent threaded through the reverse
//! branch, where it is changed in place. One that is only read uses its accumulator.

use std::collections::BTreeSet;

use super::cotangents::Part;
use super::{Layout, Reverse};
use crate::ad::calls::advance_calls;
use crate::analysis::consumed;
use crate::ir::*;

impl Reverse<'_> {
    pub fn branch(&mut self, mut stmt: Stmt) -> Stmt {
        let threaded = self.threaded(&stmt);
        let seeds: Vec<Vec<Part>> = stmt
            .results
            .iter()
            .map(|&var| self.take_parts(var))
            .collect();
        let earlier: Vec<Vec<Part>> = threaded.iter().map(|&var| self.take_parts(var)).collect();
        let Op::If(condition, sides) = &mut stmt.op else {
            unreachable!("a branch");
        };
        let mut reversed = sides.each_mut().map(|side| {
            self.enter(side, &threaded, Layout::Apart);
            let results = side.results.iter().zip(&seeds);
            for (&var, parts) in results.chain(threaded.iter().zip(&earlier)) {
                parts
                    .iter()
                    .for_each(|(path, linear)| self.add(var, path, *linear));
            }
            side.stmts = self.sweep(std::mem::take(&mut side.stmts));
            let results = threaded.iter().map(|&var| self.take_or_zero(var)).collect();
            let (level, stmts) = self.leave();
            (
                level.scalars,
                Region {
                    params: Vec::new(),
                    stmts,
                    results,
                },
            )
        });
        let outer: BTreeSet<Var> = reversed
            .iter()
            .flat_map(|side| side.0.keys().copied())
            .collect();
        let absent = self.e.prim(Prim::Zero, &[]);
        for (k, (scalars, reverse)) in reversed.iter_mut().enumerate() {
            reverse
                .results
                .extend(outer.iter().map(|var| *scalars.get(var).unwrap_or(&absent)));
            advance_calls(&mut sides[k].stmts, reverse, &self.e.vars);
            let needs = self.taping().needs(&sides[k].stmts, &[], reverse, false);
            needs.supply_from_branch(self.e, (sides, &mut stmt.results), k, reverse);
        }
        let [then, otherwise] = reversed.map(|side| side.1);
        let cotangents = self.e.branch(*condition, then, otherwise);
        threaded.iter().for_each(|&var| self.adopt(var));
        for (&var, linear) in threaded.iter().chain(&outer).zip(cotangents) {
            self.add(var, &[], linear);
        }
        stmt
    }

    /// The arrays of the innermost level that a statement hands on or updates.
    pub fn threaded(&self, stmt: &Stmt) -> Vec<Var> {
        let consumed = consumed(stmt, &self.e.vars);
        let is_here = |var: &Var| {
            self.arrays
                .get(var)
                .is_some_and(|s| s.home + 1 == self.levels.len())
        };
        stmt.free()
            .into_iter()
            .filter(|var| consumed.contains(var) && is_here(var))
            .collect()
    }
}
