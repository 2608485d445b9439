//! The local names that are visible at a point in a function.

use rustc_hash::FxHashMap;

use crate::syntax::ast::Local;

#[derive(Default)]
pub struct Scope<'a> {
    visible: FxHashMap<&'a str, Local>,
    /// Each binding in order, with the one that it shadows.
    bound: Vec<(&'a str, Option<Local>)>,
    /// How many closures are open.
    level: u32,
    /// How many locals the innermost closure, or the function, has so far.
    count: u32,
}

/// A point to return to.
pub struct Mark {
    bound: usize,
    level: u32,
    count: u32,
}

impl<'a> Scope<'a> {
    pub fn find(&self, name: &str) -> Option<Local> {
        self.visible.get(name).copied()
    }

    pub fn bind(&mut self, name: &'a str) -> Local {
        let local = Local {
            level: self.level,
            index: self.count,
        };
        self.count += 1;
        self.bound.push((name, self.visible.insert(name, local)));
        local
    }

    pub fn enter_block(&self) -> Mark {
        Mark {
            bound: self.bound.len(),
            level: self.level,
            count: self.count,
        }
    }

    pub fn enter_closure(&mut self) -> Mark {
        let mark = self.enter_block();
        (self.level, self.count) = (self.level + 1, 0);
        mark
    }

    /// Forgets the names bound since the mark. Their indices are not used again.
    pub fn leave(&mut self, mark: Mark) {
        for (name, shadowed) in self.bound.drain(mark.bound..).rev() {
            match shadowed {
                Some(local) => self.visible.insert(name, local),
                None => self.visible.remove(name),
            };
        }
        if mark.level != self.level {
            (self.level, self.count) = (mark.level, mark.count);
        }
    }
}
