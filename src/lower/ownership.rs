//! Who holds a reference to each buffer, and when it is given up.
//!
//! A region owns the arrays that its statements make, and releases each after its last use; a view
//! counts as a use of the array that it is of. Whatever takes an array at that last use takes the
//! reference with it, so the count stays 1 and an update is in place. Any other taker adds one.

use std::mem::offset_of;

use cotangent_runtime::{self as runtime, Header};

use super::Lowering;
use super::scalars::address;
use super::split::is_long;
use super::value::Val;
use crate::codegen::{Kind, Reg};
use crate::ir::*;

/// A region being lowered.
#[derive(Default)]
pub struct Frame {
    /// The last statement to use each array; the results come after all statements.
    last_use: VarMap<usize>,
    position: usize,
    owned: Vec<Var>,
}

pub const REFERENCES: i64 = offset_of!(Header, references) as i64;

impl Lowering<'_> {
    fn frame(&mut self) -> &mut Frame {
        self.frames.last_mut().expect("a region is being lowered")
    }

    /// Lowers a region's statements. The caller takes its results, and then calls `end_region`.
    pub fn run_region(&mut self, region: &Region, owned: Vec<Var>) {
        self.run_region_with(region, owned, |_, _| {});
    }

    /// As `run_region`, with code to run at the start and after each statement.
    pub fn run_region_with(
        &mut self,
        region: &Region,
        owned: Vec<Var>,
        mut after: impl FnMut(&mut Self, Option<&Stmt>),
    ) {
        let mut last_use = VarMap::default();
        let mut note = |var: Var, position: usize| {
            if !self.vars.ty(var).is_scalar() {
                last_use.insert(self.survey.root(var), position);
            }
        };
        for (position, stmt) in region.stmts.iter().enumerate() {
            stmt.uses(&mut |var| note(var, position));
        }
        region
            .results
            .iter()
            .for_each(|&var| note(var, region.stmts.len()));
        self.frames.push(Frame {
            last_use,
            position: 0,
            owned: owned.clone(),
        });
        let outer = self.at;
        after(self, None);
        let is_long = self.lanes.is_none() && is_long(region, self.settings);
        if is_long {
            self.run_in_pieces(region, &owned);
        }
        for stmt in &region.stmts {
            if !is_long {
                self.step(stmt);
            }
            after(self, Some(stmt));
        }
        self.test_vouched();
        self.at = outer;
    }

    pub fn step(&mut self, stmt: &Stmt) {
        self.release_dead();
        self.stmt(stmt);
        self.frame().position += 1;
    }

    pub fn end_region(&mut self) {
        self.frame().last_use.clear();
        self.release_dead();
        self.frames.pop();
    }

    /// The arrays that the region owns, but will not use again.
    pub fn dying(&mut self) -> Vec<Var> {
        let Frame {
            last_use,
            position,
            owned,
        } = self.frame();
        owned
            .iter()
            .copied()
            .filter(|var| last_use.get(var).is_none_or(|last| last < position))
            .collect()
    }

    pub fn release_dead(&mut self) {
        for var in self.dying() {
            self.frame().owned.retain(|&owned| owned != var);
            if !self.survey.lasting.contains(&var) {
                self.release(self.array(var).owner);
            }
        }
    }

    pub fn owns(&mut self, var: Var) -> bool {
        self.frame().owned.contains(&var)
    }

    pub fn own(&mut self, var: Var) {
        if !self.vars.ty(var).is_scalar() {
            self.frame().owned.push(var);
        }
    }

    /// Gives up the arrays that no statement after this one uses, for the statement to own.
    pub fn bequeath(&mut self) -> Vec<Var> {
        let Frame {
            last_use,
            position,
            owned,
        } = self.frame();
        owned
            .extract_if(.., |var| last_use.get(var) == Some(position))
            .collect()
    }

    /// The values of variables, each array with a reference of its own. The arrays in `still_read`
    /// must outlive them.
    pub fn take_all(&mut self, vars: &[Var], still_read: &[Var]) -> Vec<Val> {
        let take = |(k, &var): (usize, &Var)| {
            let value = self.val(var);
            let Val::Array(array) = &value else {
                return value;
            };
            // A view that shares its array's buffer can take that array's reference.
            let root = self.survey.root(var);
            let shares = self.vars.ty(root).element() == self.vars.ty(var).element();
            let mut others = still_read.iter().chain(&vars[k + 1..]);
            let is_read = others.any(|&other| self.survey.root(other) == root);
            let Frame {
                last_use,
                position,
                owned,
            } = self.frame();
            let is_last = shares && last_use.get(&root) == Some(position);
            match owned
                .iter()
                .position(|&owned| owned == root)
                .filter(|_| is_last && !is_read)
            {
                Some(slot) => _ = owned.remove(slot),
                None => self.retain(array.owner),
            }
            Val::Array(self.array(var))
        };
        vars.iter().enumerate().map(take).collect()
    }

    pub fn retain(&mut self, owner: Reg) {
        let count = self.asm.load(Kind::Int, owner.plus(REFERENCES));
        self.asm.store(owner.plus(REFERENCES), count.plus(1));
    }

    pub fn release(&mut self, owner: Reg) {
        self.asm.call(
            address(runtime::release as *const ()),
            &[self.context, owner],
            None,
        );
    }
}
