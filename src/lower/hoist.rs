//! What is done once before a loop that is known to run: bounds checks, views and conditions.

use super::Lowering;
use super::stride::Strides;
use super::value::Val;
use super::variance::Boundary;
use crate::codegen::Reg;
use crate::ir::*;

/// The trips that are about to run, from `first` to `last`.
struct Stretch<'a> {
    looped: &'a Loop,
    strides: &'a Strides,
    ends: [Reg; 2],
}

impl Lowering<'_> {
    /// The trips must all lie on one side of each of the `boundaries`. What is found holds until
    /// the current scope closes.
    pub fn hoist(
        &mut self,
        looped: &Loop,
        strides: &Strides,
        boundaries: &[Boundary],
        ends: [Reg; 2],
    ) {
        let outer = self.at;
        for stmt in &looped.body.stmts {
            let Some(((prim, args), &result)) = stmt.prim().zip(stmt.results.first()) else {
                continue;
            };
            let ty = self.vars.ty(result);
            let is_early = *ty == Type::BOOL
                || matches!(prim, Prim::Dim(_))
                || (prim.is_view()
                    && !ty.is_scalar()
                    && !self.survey.counted_rows.contains(&result));
            if let Some(boundary) = boundaries.iter().find(|boundary| boundary.result == result) {
                let holds = boundary
                    .usually
                    .map_or_else(|| self.test_on_trip(strides, boundary, ends[0]), Reg::bool);
                self.values.insert(result, Val::One(holds));
            } else if is_early
                && !self.facts.is_done(result)
                && args.iter().all(|&arg| self.is_fixed(strides, arg))
            {
                self.stmt(stmt);
            } else {
                continue;
            }
            self.facts.note_done(result);
        }
        self.hoist_checks(
            &Stretch {
                looped,
                strides,
                ends,
            },
            &looped.body,
        );
        self.at = outer;
    }

    pub fn test_on_trip(&mut self, strides: &Strides, boundary: &Boundary, trip: Reg) -> Reg {
        let [a, b] = boundary.test.1.map(|var| self.on_trip(strides, var, trip));
        self.arithmetic(boundary.test.0, &a, &b).reg()
    }

    fn is_fixed(&self, strides: &Strides, var: Var) -> bool {
        strides.is_outer(var) || self.facts.is_done(var)
    }

    /// Gives the indices that were shown to be within these sizes.
    fn hoist_checks(&mut self, stretch: &Stretch, region: &Region) -> Vec<(Var, Reg)> {
        let mut shown = Vec::new();
        for stmt in &region.stmts {
            self.at = stmt.at;
            if let Op::If(condition, sides) = &stmt.op
                && self.is_fixed(stretch.strides, *condition)
                && let Val::One(condition) = self.val(*condition)
            {
                match condition.known() {
                    Some(holds) => {
                        shown.extend(self.hoist_checks(stretch, &sides[usize::from(holds == 0)]))
                    }
                    None => self.hoist_branch(stretch, condition, sides),
                }
            }
            for (index, size) in self.bounds_of(stmt, stretch) {
                if !self.is_proved(index, size) && self.hoist_check(stretch, index, size) {
                    self.facts.note_within(index, size);
                    shown.push((index, size));
                }
            }
        }
        shown
    }

    fn hoist_branch(&mut self, stretch: &Stretch, condition: Reg, sides: &[Region; 2]) {
        let (done, labels) = (self.asm.label([]), [self.asm.label([]), self.asm.label([])]);
        self.asm
            .branch(condition, (labels[0], &[]), (labels[1], &[]));
        for (side, label) in sides.iter().zip(labels) {
            self.asm.enter(label);
            self.open_scope();
            let shown = self.hoist_checks(stretch, side);
            let inner = self.facts.side_facts_in_scope();
            self.asm.jump(done, &[]);
            self.close_scope();
            self.facts.note_in_sides(inner, side, shown);
        }
        self.asm.enter(done);
    }

    fn hoist_check(
        &mut self,
        Stretch { strides, ends, .. }: &Stretch,
        index: Var,
        size: Reg,
    ) -> bool {
        let values = match strides.rises(index) {
            Some(rises) => {
                let ends = if rises { *ends } else { [ends[1], ends[0]] };
                let [low, high] = ends.map(|trip| self.on_trip(strides, index, trip));
                let is_implied = low.is_one() && self.facts.is_natural(low.reg());
                if is_implied {
                    vec![high]
                } else {
                    vec![low, high]
                }
            }
            None if strides.is_outer(index) => vec![self.val(index)],
            None => return false,
        };
        // Under a mask, nothing is shown of the inactive lanes.
        let holds_for_all = values[0].is_one() || !self.is_masked();
        for value in values.iter().filter(|_| holds_for_all) {
            self.require_value_within(value, size, &Failure::Index);
        }
        holds_for_all
    }

    /// The indices that a statement checks against sizes that are known before its loop.
    fn bounds_of(
        &self,
        stmt: &Stmt,
        Stretch {
            looped, strides, ..
        }: &Stretch,
    ) -> Vec<(Var, Reg)> {
        let (array, indices) = match stmt.prim() {
            Some((Prim::Index, [array, indices @ ..])) => (*array, indices),
            Some((Prim::Accumulate | Prim::Update, [array, indices @ .., _])) => (*array, indices),
            Some((Prim::Check(Failure::Index), &[index, size])) if self.is_fixed(strides, size) => {
                return match self.val(size) {
                    Val::One(size) if self.facts.is_natural(size) => vec![(index, size)],
                    _ => Vec::new(),
                };
            }
            _ => return Vec::new(),
        };
        let first_state = looped.outputs.iter().find_map(|output| match *output {
            Output::Carry {
                param,
                init,
                same_shape: true,
            } if param == array => Some(init),
            _ => None,
        });
        let outer = first_state.or(self.is_fixed(strides, array).then_some(array));
        let dims = outer
            .map(|array| self.array(array).dims)
            .unwrap_or_default();
        indices.iter().copied().zip(dims).collect()
    }
}
