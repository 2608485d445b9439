//! Reverse code that keeps no tape, but runs the primal code again beside it.
//!
//! ```text
//! y = loop |i| A    =>    y = loop |i| A;  ...;  dx = loop |i| { A; reverse A }
//! ```
//! Where the loop's cotangent does not depend on its result, as for the sum at the top of most
//! objectives, the second loop gives `y` too, and absorbs the first. Nothing then runs twice.

use super::{Layout, Reverse};
use crate::ad::tape::drop_additions;
use crate::analysis::Dependents;
use crate::ir::*;

/// How many statements past a loop to search for those that depend on it.
const SEARCHED: usize = 2000;

#[derive(Clone, Copy, PartialEq)]
pub enum Plan {
    /// If `lean`, even calls are recomputed, so that a reduction stores nothing per element.
    Tape {
        lean: bool,
    },
    Rerun,
    Absorb,
}

impl Reverse<'_> {
    pub fn plan(&self, stmt: &Stmt, seeds: &[Option<Var>]) -> Plan {
        let looped = stmt.as_loop().expect("a loop");
        if !looped.is_parallel() {
            return Plan::Tape { lean: false };
        }
        let reduces = looped.is_reduction();
        let would_tape_much = looped.body.any(&mut |inner| {
            let is_total = |o: &Output| matches!(o, Output::Sum(_) | Output::Max);
            (inner.as_loop()).is_some_and(|inner| reduces || !inner.outputs.iter().all(is_total))
        });
        if self.taping().can_run_later(stmt) {
            let is_early =
                |(after, _): (Dependents, _)| !seeds.iter().flatten().any(|&s| after.defines(s));
            if self.dependents(stmt).is_some_and(is_early) {
                return Plan::Absorb;
            }
            // Reruns do not nest, or the innermost code would run once more for each loop around it.
            if would_tape_much && !self.is_rerun && !self.is_tape_small(stmt) {
                return Plan::Rerun;
            }
        }
        Plan::Tape {
            lean: reduces && !self.reads_array_as_long(stmt, looped),
        }
    }

    /// Whether a tape would last for one iteration of an outer loop, and be no larger than an array
    /// that the nest reads: for each inner loop, one read uses all the indices that its tape needs.
    fn is_tape_small(&self, stmt: &Stmt) -> bool {
        let taping = self
            .levels
            .iter()
            .rev()
            .take_while(|level| level.layout == Layout::Apart);
        let around: Option<Vec<Var>> = taping.map(|level| Some(level.axis?.0)).collect();
        let mut reads = Vec::new();
        stmt.walk(&mut |inner| {
            if let Some((Prim::Index, args)) = inner.prim() {
                reads.push(args);
            }
        });
        around.is_some_and(|mut indices| {
            indices.len() + 1 < self.levels.len() && is_spanned(stmt, &mut indices, &reads)
        })
    }

    /// If so, a tape of the loop takes no more memory than is in use already.
    fn reads_array_as_long(&self, stmt: &Stmt, looped: &Loop) -> bool {
        let here = self.levels.len() - 1;
        let is_brief = self.levels[here].layout == Layout::Together;
        stmt.free().iter().any(|array| {
            let is_count = |&size: &Var| {
                looped
                    .count()
                    .is_some_and(|count| self.shapes.same(size, count))
            };
            self.shapes
                .dims
                .get(array)
                .is_some_and(|dims| dims.iter().any(is_count))
                && (is_brief
                    || self
                        .arrays
                        .get(array)
                        .is_some_and(|sparse| sparse.home == here))
        })
    }

    /// What depends on `stmt` among the later primal statements and then the reverse ones, and
    /// which those are. `None` where nothing can be absorbed.
    fn dependents(&self, stmt: &Stmt) -> Option<(Dependents, Vec<bool>)> {
        let (level, reverse) = (self.levels.last()?, self.e.frames.last()?);
        if !level.may_absorb || level.swept.len() + reverse.len() > SEARCHED {
            return None;
        }
        let mut dependents = Dependents::of(stmt, &self.e.vars);
        let later = level.swept.iter().rev().chain(reverse);
        let flags = later
            .map(|stmt| dependents.admit(stmt, &self.e.vars))
            .collect();
        Some((dependents, flags))
    }

    pub fn rerun(&mut self, stmt: Stmt, seeds: &[Option<Var>], plan: Plan) -> Option<Stmt> {
        // The copy becomes the primal statement and the original is differentiated, because the
        // analyses describe the original's variables.
        let mut primal = Renamer::default().copy(&mut self.e.vars, &stmt);
        primal.results.clone_from(&stmt.results);
        let Op::Loop(mut looped) = stmt.op else {
            unreachable!("a loop");
        };
        let was_rerun = self.is_rerun;
        self.is_rerun |= plan == Plan::Rerun;
        let mut reversed = self.reverse_body(&mut looped, &stmt.results, seeds, Layout::Together);
        self.is_rerun = was_rerun;
        looped.body.stmts.append(&mut reversed.body.stmts);
        looped.body.results.append(&mut reversed.body.results);
        looped.outputs.append(&mut reversed.outputs);
        let mut joint = self.e.statement(Op::Loop(looped));
        let cotangents = joint.results[stmt.results.len()..].to_vec();
        let absorbs = |(after, _): &(Dependents, _)| !after.must_precede(&joint, &self.e.vars);
        let kept = match self.dependents(&primal).filter(absorbs) {
            Some((_, delayed)) => {
                joint.results[..stmt.results.len()].copy_from_slice(&stmt.results);
                self.insert_before_dependents(joint, &delayed);
                None
            }
            None => {
                self.e.push(joint);
                Some(primal)
            }
        };
        self.deliver(&reversed.targets, &cotangents);
        kept
    }

    fn insert_before_dependents(&mut self, joint: Stmt, delayed: &[bool]) {
        let swept = std::mem::take(&mut self.level().swept);
        let primal_count = swept.len();
        let reverse = self.e.close(Vec::new(), Vec::new()).stmts;
        self.e.open();
        let mut after = vec![joint];
        for (k, stmt) in swept.into_iter().rev().chain(reverse).enumerate() {
            match (delayed[k], k < primal_count) {
                (true, _) => after.push(stmt),
                (false, true) => self.level().swept.push(stmt),
                (false, false) => self.e.push(stmt),
            }
        }
        self.level().swept.reverse();
        after.into_iter().for_each(|stmt| self.e.push(stmt));
    }

    pub fn recompute(&mut self, stmt: Stmt) -> Stmt {
        let mut primal = Renamer::default().copy(&mut self.e.vars, &stmt);
        primal.results.clone_from(&stmt.results);
        let threaded = self.threaded(&stmt);
        let seeds: Vec<_> = stmt
            .results
            .iter()
            .chain(&threaded)
            .map(|&v| self.take_parts(v))
            .collect();
        let Op::Recompute(region) = stmt.op else {
            unreachable!("a recompute");
        };
        self.enter(&region, &threaded, Layout::Together);
        for (&var, parts) in region.results.iter().chain(&threaded).zip(&seeds) {
            parts
                .iter()
                .for_each(|(path, linear)| self.add(var, path, *linear));
        }
        let mut stmts = self.sweep(region.stmts);
        let mut results: Vec<Var> = threaded.iter().map(|&var| self.take_or_zero(var)).collect();
        let (level, reverse) = self.leave();
        let outer = primal
            .free()
            .into_iter()
            .filter(|&var| self.e.ty(var).is_accumulator());
        // When a reverse loop absorbs its primal, the primal statements that depend on that loop
        // have been moved into the reverse code.
        stmts.extend(reverse);
        drop_additions(&mut stmts, &mut outer.collect());
        results.extend(level.scalars.values());
        // Still a `Recompute`, so that a higher order keeps no tape of it either.
        let again = Region {
            params: Vec::new(),
            stmts,
            results,
        };
        let cotangents = self.e.emit(Op::Recompute(Box::new(again)));
        threaded.iter().for_each(|&var| self.adopt(var));
        for (&var, linear) in threaded.iter().chain(level.scalars.keys()).zip(cotangents) {
            self.add(var, &[], linear);
        }
        primal
    }
}

fn is_spanned(stmt: &Stmt, indices: &mut Vec<Var>, reads: &[&[Var]]) -> bool {
    let looped = stmt.as_loop();
    let around = indices.len();
    indices.extend(looped.map(Loop::index));
    let is_sum = |looped: &Loop| looped.outputs.iter().all(|o| matches!(o, Output::Sum(_)));
    let needed = &indices[..if looped.is_some_and(is_sum) {
        around
    } else {
        indices.len()
    }];
    let fits = looped.is_none()
        || reads
            .iter()
            .any(|read| needed.iter().all(|i| read.contains(i)));
    let regions = stmt.op.regions();
    let all = fits
        && regions
            .iter()
            .flat_map(|r| &r.stmts)
            .all(|inner| is_spanned(inner, indices, reads));
    indices.truncate(around);
    all
}
