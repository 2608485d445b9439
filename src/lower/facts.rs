//! What the checks made so far have shown about sizes and indices.

use rustc_hash::{FxHashMap, FxHashSet};

use crate::codegen::Reg;
use crate::ir::{Region, Var, VarMap};

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub enum Fact {
    Natural(Reg),
    /// In every lane, `0 <= index < size`.
    Within(Var, Reg),
    /// The variable was computed before the loop that defines it.
    Done(Var),
    /// As `Within`, wherever this side of a branch runs.
    WithinSide(*const Region, Var, Reg),
    /// The register has an entry in `equal`.
    Replaced(Reg),
}

#[derive(Default)]
pub struct Facts {
    known: FxHashSet<Fact>,
    equal: FxHashMap<Reg, Reg>,
    /// The count of each loop index.
    pub counts: VarMap<Var>,
    /// What may be known of each side of a branch. It holds if it is in `known` too.
    sides: FxHashMap<*const Region, Vec<(Var, Reg)>>,
    log: Vec<Fact>,
    scopes: Vec<usize>,
}

impl Facts {
    pub fn open_scope(&mut self) {
        self.scopes.push(self.log.len());
    }

    pub fn close_scope(&mut self) {
        let start = self.scopes.pop().expect("a scope is open");
        for fact in self.log.split_off(start) {
            self.known.remove(&fact);
            if let Fact::Replaced(reg) = fact {
                self.equal.remove(&reg);
            }
        }
    }

    fn note(&mut self, fact: Fact) {
        if self.known.insert(fact) {
            self.log.push(fact);
        }
    }

    pub fn canonical(&self, mut size: Reg) -> Reg {
        while let Some(&equal) = self.equal.get(&size) {
            size = equal;
        }
        size
    }

    pub fn note_equal(&mut self, a: Reg, b: Reg) {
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

    pub fn note_natural(&mut self, size: Reg) {
        self.note(Fact::Natural(self.canonical(size)));
    }

    pub fn is_natural(&self, size: Reg) -> bool {
        let size = self.canonical(size);
        size.known().map_or_else(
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

    /// What the innermost scope has shown of branches, which holds beyond it.
    pub fn side_facts_in_scope(&self) -> Vec<Fact> {
        let own = self.log[self.scopes.last().copied().unwrap_or(0)..]
            .iter()
            .copied();
        own.filter(|fact| matches!(fact, Fact::WithinSide(..)))
            .collect()
    }

    pub fn note_in_sides(&mut self, inner: Vec<Fact>, side: &Region, shown: Vec<(Var, Reg)>) {
        inner.into_iter().for_each(|fact| self.note(fact));
        shown
            .iter()
            .for_each(|&(index, size)| self.note(Fact::WithinSide(side, index, size)));
        self.sides.entry(side).or_default().extend(shown);
    }

    pub fn enter_side(&mut self, side: &Region) {
        for (index, size) in self
            .sides
            .get(&(side as *const Region))
            .cloned()
            .unwrap_or_default()
        {
            if self.known.contains(&Fact::WithinSide(side, index, size)) {
                self.note_within(index, size);
            }
        }
    }

    pub fn note_within(&mut self, index: Var, size: Reg) {
        self.note(Fact::Within(index, self.canonical(size)));
    }

    pub fn is_within(&self, index: Var, size: Reg) -> bool {
        self.known
            .contains(&Fact::Within(index, self.canonical(size)))
    }
}
