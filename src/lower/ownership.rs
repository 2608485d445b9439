//! Who holds a reference to each buffer, and when it is given up.
//!
//! A region owns the arrays that its statements make, and releases each after its last use; a view
//! counts as a use of the array that it is of. Whatever takes an array at that last use takes the
//! reference with it, so the count stays 1 and an update is in place. Any other taker adds one.

use std::collections::BTreeSet;
use std::mem::offset_of;

use cotangent_runtime::Header;

use super::Lowering;
use super::value::Val;
use crate::ir::*;
use crate::lir::{Kind, Operand, Routine};
use crate::schedule::Buffers;

pub const REFERENCES: i64 = offset_of!(Header, references) as i64;

/// A region being lowered.
#[derive(Default)]
pub struct Frame {
    /// For each array, how many statements run until it is dead. The results count as one more.
    lifetimes: VarMap<usize>,
    /// How many statements have run.
    position: usize,
    /// Each after its lifetime.
    owned: BTreeSet<(usize, Var)>,
}

impl Frame {
    pub fn new(region: &Region, owned: Vec<Var>, buffers: &Buffers, vars: &Vars) -> Self {
        let mut frame = Self::default();
        let mut note = |var: Var, position: usize| {
            if !vars.ty(var).is_scalar() {
                frame.lifetimes.insert(buffers.root(var), position + 1);
            }
        };
        for (position, stmt) in region.stmts.iter().enumerate() {
            stmt.uses(&mut |var| note(var, position));
        }
        (region.results.iter()).for_each(|&var| note(var, region.stmts.len()));
        frame.owned = owned.into_iter().map(|var| frame.entry(var)).collect();
        frame
    }

    fn entry(&self, array: Var) -> (usize, Var) {
        (self.lifetimes.get(&array).copied().unwrap_or(0), array)
    }

    pub fn advance(&mut self) {
        self.position += 1;
    }

    /// Makes all of its arrays dead.
    pub fn end(&mut self) {
        self.position = usize::MAX;
    }

    pub fn owns(&self, array: Var) -> bool {
        self.owned.contains(&self.entry(array))
    }

    pub fn owned(&self) -> impl Iterator<Item = Var> {
        self.owned.iter().map(|entry| entry.1)
    }

    /// The arrays that it owns, but will not use again.
    pub fn dead(&self) -> Vec<Var> {
        let dead = self
            .owned
            .iter()
            .take_while(|entry| entry.0 <= self.position);
        dead.map(|entry| entry.1).collect()
    }

    /// Gives up the arrays that no statement after this one uses, for the statement to own.
    pub fn hand_over(&mut self) -> Vec<Var> {
        let ending = self
            .owned
            .iter()
            .take_while(|entry| entry.0 <= self.position + 1);
        let arrays: Vec<Var> = ending.map(|entry| entry.1).collect();
        arrays
            .iter()
            .for_each(|&array| _ = self.owned.remove(&self.entry(array)));
        arrays
    }

    /// Gives up an array, if it owns that and this statement is the last to use it.
    fn take(&mut self, array: Var) -> bool {
        self.owned.remove(&(self.position + 1, array))
    }
}

/// Makes the region the owner of a new value, if that is an array.
pub fn own(f: &mut Lowering, var: Var) {
    if !f.vars.ty(var).is_scalar() {
        f.frame.owned.insert(f.frame.entry(var));
    }
}

pub fn release_dead(f: &mut Lowering) {
    for array in f.frame.dead() {
        f.frame.owned.pop_first();
        if !f.schedule.buffers.lasting.contains(&array) {
            release(f, f.array(array).owner);
        }
    }
}

/// The values of variables, each array with a reference of its own. The arrays in `still_read`
/// must outlive them.
pub fn take_all(f: &mut Lowering, vars: &[Var], still_read: &[Var]) -> Vec<Val> {
    let buffers = &f.schedule.buffers;
    let take = |(k, &var): (usize, &Var)| {
        if f.vars.ty(var).is_scalar() {
            return f.val(var);
        }
        // A view that shares its array's buffer can take that array's reference.
        let (root, array) = (buffers.root(var), f.array(var));
        let shares = f.vars.ty(root).element() == f.vars.ty(var).element();
        let mut others = still_read.iter().chain(&vars[k + 1..]);
        if !(shares && !others.any(|&other| buffers.root(other) == root) && f.frame.take(root)) {
            retain(f, array.owner);
        }
        Val::Array(array)
    };
    vars.iter().enumerate().map(take).collect()
}

pub fn retain(f: &mut Lowering, owner: Operand) {
    let count = f.lir.load(Kind::Int, owner.plus(REFERENCES));
    f.lir.store_words(owner.plus(REFERENCES), &[count.plus(1)]);
}

pub fn release(f: &mut Lowering, owner: Operand) {
    f.lir.call(Routine::Release, &[f.context, owner], []);
}
