//! What is done once before a loop that is known to run: conditions, views and bounds checks.

use smallvec::SmallVec;

use super::{Context, Split};
use crate::analysis::{Linear, checks_sizes};
use crate::ir::*;

#[derive(Default)]
pub struct Preheader {
    /// The statements of the body to run early, by position.
    pub statements: Vec<usize>,
    pub premises: Vec<Premise>,
    pub checks: Vec<HoistedCheck>,
}

/// The branches around a statement: each condition, and whether it holds.
pub type Guards = SmallVec<[(Var, bool); 2]>;

/// An index that is fixed or moves by one, so that checking its ends checks it on every iteration.
pub struct HoistedCheck {
    /// These are the same on every iteration.
    pub guards: Guards,
    pub index: Var,
    pub linear: Linear,
    pub extent: Extent,
    pub at: Position,
}

/// A check of sizes or of a slice, on which a hoisted check may rest. It stays in the body, but also
/// runs first, so that the error is its own and not that of an index that the user never wrote.
pub struct Premise {
    pub guards: Guards,
    pub failure: Failure,
    pub operands: [Linear; 2],
    pub at: Position,
}

/// What an index must lie below.
#[derive(Clone, Copy)]
pub enum Extent {
    Size(Var),
    /// An axis of an array.
    Axis(Var, usize),
}

struct Search<'a> {
    cx: &'a Context<'a>,
    looped: &'a Loop,
    /// The body's values that are known before the loop.
    early: VarSet,
    guards: Guards,
    /// The premises that no hoisted check has followed yet.
    unneeded: Vec<Premise>,
    /// Whether a check of sizes has been met that cannot run first. A fixed index may rest on it.
    has_late_premise: bool,
    found: Preheader,
}

impl Preheader {
    /// For iterations that lie on one side of each of the `splits`, and after an `earlier` one.
    pub(super) fn of(
        cx: &Context,
        looped: &Loop,
        splits: &[Split],
        earlier: Option<&Self>,
    ) -> Self {
        let stmts = &looped.body.stmts;
        let done = earlier.into_iter().flat_map(|earlier| &earlier.statements);
        let known = done.map(|&at| stmts[at].results[0]);
        let mut search = Search {
            cx,
            looped,
            early: known
                .chain(splits.iter().map(|split| split.result))
                .collect(),
            guards: Guards::new(),
            unneeded: Vec::new(),
            has_late_premise: false,
            found: Self::default(),
        };
        search.found.statements = (0..stmts.len())
            .filter(|&at| search.takes(&stmts[at]))
            .collect();
        search.region(&looped.body);
        search.found
    }
}

impl Search<'_> {
    fn is_fixed(&self, var: Var) -> bool {
        self.cx.affine.is_outside(var, self.looped.index()) || self.early.contains(&var)
    }

    /// Whether a statement runs early, because checks may rest on it.
    fn takes(&mut self, stmt: &Stmt) -> bool {
        let (Some((prim, args)), &[result]) = (stmt.prim(), &stmt.results[..]) else {
            return false;
        };
        let (ty, buffers) = (self.cx.vars.ty(result), &self.cx.schedule.buffers);
        let is_view = prim.is_view() && !ty.is_scalar() && !buffers.counted_rows.contains(&result);
        (ty.is(Scalar::Bool) || matches!(prim, Prim::Dim(_)) || is_view)
            && args.iter().all(|&arg| self.is_fixed(arg))
            && self.early.insert(result)
    }

    fn region(&mut self, region: &Region) {
        for stmt in &region.stmts {
            match (&stmt.op, stmt.prim()) {
                (&Op::If(condition, ref sides), _) if self.is_fixed(condition) => {
                    for (side, holds) in sides.iter().zip([true, false]) {
                        self.guards.push((condition, holds));
                        self.region(side);
                        self.guards.pop();
                    }
                }
                (_, Some((Prim::Check(Failure::Index), &[index, size]))) if self.is_fixed(size) => {
                    self.check(index, Extent::Size(size), stmt.at);
                }
                (_, Some((Prim::Check(failure), &[a, b])))
                    if matches!(failure.test(), Test::Equal | Test::AtMost)
                        && let [Some(a), Some(b)] = [a, b].map(|var| self.linear(var)) =>
                {
                    self.unneeded.push(Premise {
                        guards: self.guards.clone(),
                        failure: failure.clone(),
                        operands: [a, b],
                        at: stmt.at,
                    });
                }
                (_, Some((Prim::Index, &[array, ref indices @ ..])))
                | (_, Some((Prim::Accumulate | Prim::Update, &[array, ref indices @ .., _]))) => {
                    if let Some(array) = self.same_shape_outside(array) {
                        for (axis, &index) in indices.iter().enumerate() {
                            self.check(index, Extent::Axis(array, axis), stmt.at);
                        }
                    }
                }
                _ => self.has_late_premise |= checks_sizes(stmt),
            }
        }
    }

    /// An array that is known before the loop, and has this one's shape.
    fn same_shape_outside(&self, array: Var) -> Option<Var> {
        let first_state = self.looped.outputs.iter().find_map(|output| match *output {
            Output::Carry {
                param,
                init,
                same_shape: true,
            } if param == array => Some(init),
            _ => None,
        });
        first_state.or(self.is_fixed(array).then_some(array))
    }

    fn linear(&self, var: Var) -> Option<Linear> {
        (self.cx.affine).along(var, self.looped.index(), self.cx.vars)
    }

    fn check(&mut self, index: Var, extent: Extent, at: Position) {
        let strides = u64::from(self.has_late_premise)..=1;
        if let Some(linear) = self.linear(index)
            && strides.contains(&linear.stride.unsigned_abs())
        {
            self.found.premises.append(&mut self.unneeded);
            self.found.checks.push(HoistedCheck {
                guards: self.guards.clone(),
                index,
                linear,
                extent,
                at,
            });
        }
    }
}
