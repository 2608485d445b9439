//! Which statements must stay after a given one.

use super::consumed;
use crate::ir::*;

/// Whether a statement touches an accumulator from outside itself.
pub fn has_effects(stmt: &Stmt, vars: &Vars) -> bool {
    stmt.free().iter().any(|&var| vars.ty(var).is_accumulator())
}

/// A statement and those that depend on it, gathered in program order.
#[derive(Default)]
pub struct Dependents {
    defined: VarSet,
    arrays_read: VarSet,
    accumulates: bool,
}

impl Dependents {
    pub fn of(stmt: &Stmt, vars: &Vars) -> Self {
        let mut dependents = Self::default();
        dependents.add(stmt, vars);
        dependents
    }

    pub fn defines(&self, var: Var) -> bool {
        self.defined.contains(&var)
    }

    pub fn must_precede(&self, stmt: &Stmt, vars: &Vars) -> bool {
        let mut reads = false;
        stmt.uses(&mut |var| reads |= self.defines(var));
        reads
            || (self.accumulates && matches!(stmt.prim(), Some((Prim::Close, _))))
            || !consumed(stmt, vars).is_disjoint(&self.arrays_read)
    }

    /// Takes the next statement in, if it depends on those gathered.
    pub fn admit(&mut self, stmt: &Stmt, vars: &Vars) -> bool {
        let depends = self.must_precede(stmt, vars);
        if depends {
            self.add(stmt, vars);
        }
        depends
    }

    pub fn add(&mut self, stmt: &Stmt, vars: &Vars) {
        self.defined.extend(stmt.results.iter().copied());
        for var in stmt.free() {
            match vars.ty(var) {
                Type::Scalar(_) => {}
                Type::Array(..) => _ = self.arrays_read.insert(var),
                Type::Accumulator(..) => self.accumulates = true,
            }
        }
    }
}
