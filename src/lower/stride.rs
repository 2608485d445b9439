//! The integers of a loop's body that move by one with its index.

use crate::codegen::Reg;
use crate::ir::*;

use super::Lowering;
use super::value::Val;

/// `index + offset` or `offset - index`, where the offset comes from outside the loop.
pub struct Strides {
    index: Var,
    /// The variables that the loop defines, at any depth.
    local: VarSet,
    /// Each one's definition, and whether it rises with the index.
    moving: VarMap<(Binary, [Var; 2], bool)>,
}

impl Strides {
    pub fn of(looped: &Loop) -> Self {
        let index = looped.index();
        let mut strides = Self {
            index,
            local: looped
                .carried()
                .map(|(param, ..)| param)
                .chain([index])
                .collect(),
            moving: VarMap::default(),
        };
        looped.body.walk(&mut |stmt| {
            strides.local.extend(&stmt.results);
            stmt.op.bound(|&var| _ = strides.local.insert(var));
        });
        for stmt in &looped.body.stmts {
            let Some((&Prim::Binary(op @ (Binary::Add | Binary::Sub)), &[a, b])) = stmt.prim()
            else {
                continue;
            };
            let rises = match (strides.rises(a), strides.rises(b)) {
                (Some(rises), _) if strides.is_outer(b) => rises,
                (_, Some(rises)) if strides.is_outer(a) => rises == (op == Binary::Add),
                _ => continue,
            };
            strides.moving.insert(stmt.results[0], (op, [a, b], rises));
        }
        strides
    }

    /// The constant by which a variable exceeds the index.
    pub fn offset(&self, var: Var, vars: &Vars) -> Option<i64> {
        match self.moving.get(&var) {
            Some(&(Binary::Add, [index, by], _)) if index == self.index => vars.int(by),
            _ => (var == self.index).then_some(0),
        }
    }

    pub fn is_outer(&self, var: Var) -> bool {
        !self.local.contains(&var)
    }

    /// Whether a variable rises or falls, if it moves by one.
    pub fn rises(&self, var: Var) -> Option<bool> {
        let moving = self.moving.get(&var).map(|definition| definition.2);
        moving.or((var == self.index).then_some(true))
    }
}

impl Lowering<'_> {
    /// The value of a moving or outer variable on a given trip.
    pub fn on_trip(&mut self, strides: &Strides, var: Var, trip: Reg) -> Val {
        let mut chain = Vec::new();
        let mut moving = var;
        while let Some(&(op, [a, b], _)) = strides.moving.get(&moving) {
            chain.push((op, a, b));
            moving = if strides.is_outer(a) { b } else { a };
        }
        let start = if moving == strides.index {
            Val::One(trip)
        } else {
            self.val(moving)
        };
        chain
            .into_iter()
            .rev()
            .fold(start, |value, (op, a, b)| match strides.is_outer(a) {
                true => self.integer(op, &self.val(a), &value),
                false => self.integer(op, &value, &self.val(b)),
            })
    }
}
