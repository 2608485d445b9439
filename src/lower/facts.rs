//! What the checks made so far have shown about sizes and indices.

use rustc_hash::{FxHashMap, FxHashSet};

use crate::ir::{Var, VarMap};
use crate::lir::Operand;
use crate::schedule::Guards;

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Fact {
    Natural(Operand),
    /// In every lane, `0 <= index < size`.
    Within(Var, Operand),
    /// The same in every active lane. The size may be a vector.
    WithinActive(Var, Operand),
    /// The variable was computed before the loop that defines it.
    Done(Var),
    /// The code is in this side of a branch on the variable.
    Side(Var, bool),
    /// The size has an entry in `equal`.
    Replaced(Operand),
    /// The last entry for this side in `guarded` holds.
    Guarded(Var, bool),
}

/// Indices that are within these sizes, wherever the guards hold.
type Guarded = (Guards, Vec<(Var, Operand)>);

#[derive(Default)]
pub struct Facts {
    known: FxHashSet<Fact>,
    equal: FxHashMap<Operand, Operand>,
    /// By the innermost guard.
    guarded: FxHashMap<(Var, bool), Vec<Guarded>>,
    /// The trip count of each loop index.
    pub counts: VarMap<Var>,
    log: Vec<Fact>,
    scopes: Vec<usize>,
}

impl Facts {
    pub fn open_scope(&mut self) {
        self.scopes.push(self.log.len());
    }

    pub fn close_scope(&mut self) {
        let start = self.scopes.pop().expect("a scope is open");
        for fact in self.log.drain(start..) {
            self.known.remove(&fact);
            match fact {
                Fact::Replaced(size) => _ = self.equal.remove(&size),
                Fact::Guarded(var, holds) => {
                    _ = self.guarded.entry((var, holds)).or_default().pop()
                }
                _ => {}
            }
        }
    }

    fn note(&mut self, fact: Fact) {
        if self.known.insert(fact) {
            self.log.push(fact);
        }
    }

    pub fn canonical(&self, mut size: Operand) -> Operand {
        while let Some(&equal) = self.equal.get(&size) {
            size = equal;
        }
        size
    }

    pub fn note_equal(&mut self, a: Operand, b: Operand) {
        let (a, b) = (self.canonical(a), self.canonical(b));
        let (kept, replaced) = if b.known().is_some() { (b, a) } else { (a, b) };
        if kept != replaced && replaced.known().is_none() {
            if self.is_natural(replaced) {
                self.note_natural(kept);
            }
            self.equal.insert(replaced, kept);
            self.note(Fact::Replaced(replaced));
        }
    }

    pub fn note_natural(&mut self, size: Operand) {
        self.note(Fact::Natural(self.canonical(size)));
    }

    pub fn is_natural(&self, size: Operand) -> bool {
        let size = self.canonical(size);
        (size.known()).map_or_else(
            || self.known.contains(&Fact::Natural(size)),
            |size| size >= 0,
        )
    }

    pub fn note_done(&mut self, var: Var) {
        self.note(Fact::Done(var));
    }

    pub fn is_done(&self, var: Var) -> bool {
        self.known.contains(&Fact::Done(var))
    }

    pub fn note_within(&mut self, index: Var, size: Operand) {
        self.note(Fact::Within(index, self.canonical(size)));
    }

    pub fn is_within(&self, index: Var, size: Operand) -> bool {
        (self.known).contains(&Fact::Within(index, self.canonical(size)))
    }

    pub fn note_within_active(&mut self, index: Var, size: Operand) {
        self.note(Fact::WithinActive(index, self.canonical(size)));
    }

    pub fn is_within_active(&self, index: Var, size: Operand) -> bool {
        (self.known).contains(&Fact::WithinActive(index, self.canonical(size)))
    }

    /// As `note_within`, for the code that lies inside all of these sides.
    pub fn note_guarded(&mut self, guards: Guards, within: Vec<(Var, Operand)>) {
        let Some(&(var, holds)) = guards.last() else {
            return (within.into_iter()).for_each(|(index, size)| self.note_within(index, size));
        };
        self.guarded
            .entry((var, holds))
            .or_default()
            .push((guards, within));
        self.log.push(Fact::Guarded(var, holds));
    }

    pub fn enter_side(&mut self, condition: Var, holds: bool) {
        self.note(Fact::Side(condition, holds));
        let is_inside = |&(var, holds): &(Var, bool)| self.known.contains(&Fact::Side(var, holds));
        let entries = self.guarded.get(&(condition, holds)).into_iter().flatten();
        let holding = entries.filter(|(guards, _)| guards.iter().all(is_inside));
        for (index, size) in holding
            .flat_map(|entry| entry.1.clone())
            .collect::<Vec<_>>()
        {
            self.note_within(index, size);
        }
    }
}
