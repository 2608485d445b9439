//! What the checks made so far have shown about sizes and indices.

use rustc_hash::{FxHashMap, FxHashSet};

use crate::codegen::Reg;
use crate::ir::{Var, VarMap};

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Fact {
    Natural(Reg),
    /// In every lane, `0 <= index < size`.
    Within(Var, Reg),
    /// The register has an entry in `equal`.
    Replaced(Reg),
}

#[derive(Default)]
pub struct Facts {
    known: FxHashSet<Fact>,
    equal: FxHashMap<Reg, Reg>,
    /// The count of each loop index.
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

    pub fn note_within(&mut self, index: Var, size: Reg) {
        self.note(Fact::Within(index, self.canonical(size)));
    }

    pub fn is_within(&self, index: Var, size: Reg) -> bool {
        self.known
            .contains(&Fact::Within(index, self.canonical(size)))
    }
}
