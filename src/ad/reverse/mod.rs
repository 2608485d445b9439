//! Reverse mode: Efficient CHAD, with sparse cotangents and accumulators.
//!
//! A region is swept from its last statement to its first. The reverse code names primal variables
//! directly. That needs nothing more when both are in one region. When the reverse code is in a
//! separate region, `tape` restores each of those values by recomputing or taping it.

mod branch;
mod cotangents;
mod custom;
mod external;
mod looping;
mod preaccumulate;
mod prim;
mod rerun;

use std::collections::BTreeMap;

use super::tape::Taping;
use super::{Parted, floats};
use crate::analysis::{Activity, Shapes, consumed_arrays};
use crate::ir::*;
use cotangents::Sparse;

/// The function, and its reverse, which gives the cotangents of its parameters.
pub fn derive(
    e: &mut Emitter,
    derive: Derive,
    activity: &Activity,
    shapes: &Shapes,
    may_preaccumulate: bool,
) -> Parted {
    let function = derive.function;
    let mut reverse = Reverse {
        consumed: consumed_arrays(&function, &e.vars),
        e,
        activity,
        shapes,
        levels: Vec::new(),
        arrays: VarMap::default(),
        views: VarMap::default(),
        view_levels: VarMap::default(),
        totals: VarMap::default(),
        is_rerun: false,
        may_preaccumulate,
    };
    reverse.enter(&function, &[], Layout::Together);
    reverse.level().may_absorb = derive.directions.is_none();
    for (result, seed) in floats(reverse.e, &function.results)
        .into_iter()
        .zip(derive.seeds)
    {
        reverse.add(result, &[], seed);
    }
    let primal = reverse.sweep(function.stmts);
    let gradient = function
        .params
        .iter()
        .map(|&p| reverse.take_or_zero(p))
        .collect();
    let (_, stmts) = reverse.leave();
    let linear = Region {
        params: Vec::new(),
        stmts,
        results: gradient,
    };
    Parted { primal, linear }
}

#[derive(Clone, Copy, PartialEq)]
enum Layout {
    /// The reverse code follows the primal code in one region.
    Together,
    /// The reverse code is in a region of its own, and needs a tape.
    Apart,
}

/// A primal region that is being swept. Its reverse code goes to the matching open region.
struct Level {
    layout: Layout,
    /// Whether a reverse statement that recomputes its primal may replace that primal.
    may_absorb: bool,
    /// The index and count, if this is the body of a parallel loop.
    axis: Option<(Var, Var)>,
    /// The primal statements already swept, last first.
    swept: Vec<Stmt>,
    /// Primal statements to put before the one being swept.
    before_next: Vec<Stmt>,
    /// Cotangents of scalars. What is left at the end belongs to outer variables.
    scalars: BTreeMap<Var, Var>,
    /// Cotangents of the part of an outer array that this iteration alone reads.
    rows: BTreeMap<Var, Var>,
}

struct Reverse<'a> {
    e: &'a mut Emitter,
    activity: &'a Activity,
    shapes: &'a Shapes,
    consumed: VarSet,
    levels: Vec<Level>,
    /// The cotangent of each active array that is not a view.
    arrays: VarMap<Sparse>,
    /// How each view of an array or accumulator is made.
    views: VarMap<(Prim, VarList)>,
    /// The level that defines each view.
    view_levels: VarMap<usize>,
    /// For an accumulator of the primal code, the cotangent of its total.
    totals: VarMap<Var>,
    /// Whether the primal code being swept runs for the second time.
    is_rerun: bool,
    may_preaccumulate: bool,
}

impl Reverse<'_> {
    fn level(&mut self) -> &mut Level {
        self.levels.last_mut().expect("a region is being swept")
    }

    fn taping(&self) -> Taping<'_> {
        let (vars, consumed) = (&self.e.vars, &self.consumed);
        Taping { vars, consumed }
    }

    fn enter(&mut self, region: &Region, carried: &[Var], layout: Layout) {
        self.e.open();
        self.levels.push(Level {
            layout,
            may_absorb: layout == Layout::Together,
            axis: None,
            swept: Vec::new(),
            before_next: Vec::new(),
            scalars: BTreeMap::new(),
            rows: BTreeMap::new(),
        });
        region
            .params
            .iter()
            .chain(carried)
            .for_each(|&var| self.adopt(var));
        for stmt in &region.stmts {
            match stmt.prim() {
                Some((prim, args)) if prim.is_view() && !self.e.ty(stmt.results[0]).is_scalar() => {
                    self.views
                        .insert(stmt.results[0], (prim.clone(), args.into()));
                    self.view_levels
                        .insert(stmt.results[0], self.levels.len() - 1);
                }
                _ => stmt.results.iter().for_each(|&var| self.adopt(var)),
            }
        }
    }

    /// Gives the finished level and its reverse code.
    fn leave(&mut self) -> (Level, Vec<Stmt>) {
        let level = self.levels.pop().expect("a region is being swept");
        (level, self.e.close(Vec::new(), Vec::new()).stmts)
    }

    /// Emits the reverse of these statements, and gives them back with their tapes.
    fn sweep(&mut self, stmts: Vec<Stmt>) -> Vec<Stmt> {
        let outer = self.e.at;
        for stmt in stmts.into_iter().rev() {
            self.e.at = Position {
                phase: Phase::Reverse,
                ..stmt.at
            };
            let primal = self.stmt(stmt);
            let level = self.level();
            level.swept.extend(primal);
            level.swept.append(&mut level.before_next);
        }
        self.e.at = outer;
        let mut primal = std::mem::take(&mut self.level().swept);
        primal.reverse();
        primal
    }

    /// Gives the primal statement, unless its reverse has absorbed it.
    fn stmt(&mut self, stmt: Stmt) -> Option<Stmt> {
        // A gradient must fail where its function does, even if the value is not wanted. A region
        // apart gets its checks with its tape.
        if stmt.is_check() {
            if self.level().layout == Layout::Together {
                self.e.push(Stmt {
                    at: self.e.at,
                    ..stmt.clone()
                });
            }
            return Some(stmt);
        }
        if let Op::Prim(prim, args) = &stmt.op {
            self.prim(prim, args, stmt.results.first().copied());
            return Some(stmt);
        }
        let mut adds_to_total = false;
        if !self.totals.is_empty() {
            stmt.uses(&mut |var| adds_to_total |= self.totals.contains_key(&self.root(var)));
        }
        if !adds_to_total && !stmt.results.iter().any(|&var| self.has_cotangent(var)) {
            return Some(stmt);
        }
        match stmt.op {
            Op::If(..) => Some(self.branch(stmt)),
            Op::Loop(_) => self.repeat(stmt),
            Op::Recompute(_) => Some(self.recompute(stmt)),
            Op::Custom(_) => Some(self.custom(stmt)),
            Op::External(_) => Some(self.external(stmt)),
            Op::Prim(..) | Op::Derive(_) => unreachable!("inner derivatives go first"),
        }
    }
}
