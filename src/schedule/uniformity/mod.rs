//! Which values differ between the lanes of a vectorised loop, or why it cannot be one.
//!
//! An array is *shared* by the lanes, or *wide*, with a word for each lane in place of each scalar.
//! A *lane view* is a part of either that starts elsewhere in each lane. It is only read, added to
//! or copied. An axis is *uneven* if its size differs between the lanes: any axis of a lane view, or
//! the first of another array, which then has room for the longest.

mod arrays;
mod ragged;

pub use ragged::Ragged;

use super::{Context, Reason, Split};
use crate::analysis::Graph;
use crate::ir::*;

/// How a value differs from lane to lane.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Spread {
    Uniform,
    /// An integer that grows evenly.
    Affine,
    /// Anything. Such an array is wide.
    Varying,
}

/// A bit for each axis of an array, lowest first, and then for each axis of the arrays in it. The
/// last bit stands for all further axes.
pub type Axes = i64;

#[derive(Default)]
pub struct Uniformity {
    spreads: VarMap<Spread>,
    local: VarSet,
    lane_views: VarSet,
    uneven: VarMap<Axes>,
    /// The arrays that are empty in all lanes.
    empty: VarSet,
    /// The inner loops that the lanes leave at different times, by their indices.
    pub ragged: VarMap<Ragged>,
    /// The outer matrices whose row for an iteration is read many times over. The lanes' rows are
    /// copied side by side first.
    pub staged: Vec<Var>,
}

type Verdict = Result<(), Reason>;

impl Uniformity {
    /// Of a parallel loop.
    pub(super) fn of(cx: &Context, looped: &Loop, splits: &[Split]) -> Result<Self, Reason> {
        let is_ragged = |(output, &value): (&Output, &Var)| {
            let ty = cx.vars.ty(value);
            ty.is_nested() || (*output == Output::Collect && !ty.is_scalar())
        };
        if (looped.outputs.iter().zip(&looped.body.results)).any(is_ragged) {
            return Err(Reason::RaggedResult);
        }
        let mut found = Self::default();
        looped.body.walk(&mut |stmt| {
            found.local.extend(&stmt.results);
            stmt.op.bound(|&var| _ = found.local.insert(var));
        });
        found.spreads.insert(looped.index(), Spread::Affine);
        let mut walk = Walk {
            found,
            cx,
            fixed: splits.iter().map(|split| split.result).collect(),
            index: looped.index(),
            changed: true,
        };
        while std::mem::take(&mut walk.changed) {
            walk.region(&looped.body, false, 0)?;
        }
        // A ragged loop may read far less of a row than there is to copy.
        if !walk.found.ragged.is_empty() {
            walk.found.staged.clear();
        }
        Ok(walk.found)
    }

    pub fn spread(&self, var: Var) -> Spread {
        self.spreads.get(&var).copied().unwrap_or(Spread::Uniform)
    }

    pub fn varies(&self, var: Var) -> bool {
        self.spreads.contains_key(&var)
    }

    pub fn is_lane_view(&self, array: Var) -> bool {
        self.lane_views.contains(&array)
    }

    /// Whether the lanes may see different values, or different elements of an array.
    pub fn differs(&self, var: Var) -> bool {
        self.varies(var) || self.is_lane_view(var)
    }

    pub fn uneven(&self, array: Var) -> Axes {
        self.uneven.get(&array).copied().unwrap_or(0)
    }

    pub fn is_empty(&self, array: Var) -> bool {
        self.empty.contains(&array)
    }

    /// Whether the loop's body defines it.
    pub fn is_local(&self, var: Var) -> bool {
        self.local.contains(&var)
    }
}

pub fn has_axis(axes: Axes, axis: usize) -> bool {
    axes >> axis.min(63) & 1 != 0
}

struct Walk<'a> {
    found: Uniformity,
    cx: &'a Context<'a>,
    /// The same in all lanes, though their operands are not.
    fixed: VarSet,
    index: Var,
    changed: bool,
}

impl Walk<'_> {
    fn varies(&self, var: Var) -> bool {
        self.found.varies(var)
    }

    fn set(&mut self, var: Var, spread: Spread) -> Verdict {
        if !self.found.is_local(var) {
            return Err(Reason::SharedArrayVaries);
        }
        self.changed |= self.found.spreads.insert(var, spread) != Some(spread);
        Ok(())
    }

    fn vary_if(&mut self, varies: bool, var: Var) -> Verdict {
        if varies {
            self.set(var, Spread::Varying)
        } else {
            Ok(())
        }
    }

    fn region(&mut self, region: &Region, diverges: bool, depth: usize) -> Verdict {
        for stmt in &region.stmts {
            match &stmt.op {
                Op::Prim(prim, args) => {
                    self.prim(prim, args, stmt.results.first().copied(), diverges, depth)?
                }
                Op::If(condition, sides) => {
                    let disagree = self.varies(*condition);
                    for side in sides.iter() {
                        self.region(side, diverges || disagree, depth)?;
                    }
                    for (k, &result) in stmt.results.iter().enumerate() {
                        let given = sides.each_ref().map(|side| side.results[k]);
                        arrays::join(self, given, result, disagree)?;
                    }
                }
                Op::Loop(looped) => {
                    self.states(stmt)?;
                    let is_ragged = ragged::note(self, looped)?;
                    self.region(&looped.body, diverges || is_ragged, depth + 1)?;
                    self.states(stmt)?;
                    self.outputs(looped, &stmt.results, is_ragged)?;
                }
                Op::External(_) => return Err(Reason::External),
                _ => unreachable!("not an operation of the core stage"),
            }
        }
        Ok(())
    }

    fn states(&mut self, stmt: &Stmt) -> Verdict {
        let mut verdict = Ok(());
        Graph::moves(stmt, |from, to| {
            verdict = verdict.and_then(|()| arrays::flow(self, from, to))
        });
        verdict
    }

    fn outputs(&mut self, looped: &Loop, results: &[Var], is_ragged: bool) -> Verdict {
        let yields = looped.outputs.iter().zip(&looped.body.results);
        for ((output, &yielded), &result) in yields.zip(results) {
            self.vary_if(is_ragged, result)?;
            match output {
                Output::Collect | Output::Stack(_) => {
                    arrays::rows(self, output, yielded, result, is_ragged)?
                }
                &Output::Sum(init) if self.varies(init) => self.set(result, Spread::Varying)?,
                _ => self.vary_if(self.varies(yielded), result)?,
            }
        }
        Ok(())
    }

    fn prim(
        &mut self,
        prim: &Prim,
        args: &[Var],
        result: Option<Var>,
        diverges: bool,
        depth: usize,
    ) -> Verdict {
        let any_differs = args.iter().any(|&arg| self.found.differs(arg));
        let Some(result) = result else {
            let adds_to_own = *prim == Prim::Accumulate
                && self.found.is_local(self.cx.schedule.buffers.root(args[0]));
            return self.vary_if(adds_to_own && (any_differs || diverges), args[0]);
        };
        match (prim, args) {
            _ if !self.cx.vars.ty(result).is_scalar() => arrays::prim(self, prim, args, result),
            (&Prim::Dim(axis), &[array]) => {
                self.vary_if(has_axis(self.found.uneven(array), axis), result)
            }
            (Prim::Index, &[matrix, row, column]) if row == self.index && !self.varies(column) => {
                let is_new = !self.found.is_local(matrix) && !self.found.staged.contains(&matrix);
                self.found
                    .staged
                    .extend((depth >= 2 && is_new).then_some(matrix));
                self.set(result, Spread::Varying)
            }
            _ if !any_differs || self.fixed.contains(&result) => Ok(()),
            _ => self.set(result, self.spread_of(prim, args)),
        }
    }

    fn spread_of(&self, prim: &Prim, args: &[Var]) -> Spread {
        use Binary::{Add, Mul, Sub};
        use Spread::*;
        let (Prim::Binary(op), &[a, b]) = (prim, args) else {
            return Varying;
        };
        match (op, self.found.spread(a), self.found.spread(b)) {
            (_, Varying, _) | (_, _, Varying) => Varying,
            (Add | Sub, ..) | (Mul, Uniform, _) | (Mul, _, Uniform) => Affine,
            _ => Varying,
        }
    }
}
