//! The local names that are visible at a point in a function.

use rustc_hash::FxHashMap;

use crate::syntax::ast::Local;

#[derive(Default)]
pub struct Scope<'a> {
    visible: FxHashMap<&'a str, Local>,
    /// Each binding in order, with the one that it shadows.
    bound: Vec<(&'a str, Option<Local>)>,
    /// The innermost closure or the function, and those around it, outermost first.
    current: Routine,
    outer: Vec<Routine>,
}

/// What is known so far of a function or closure.
#[derive(Default)]
pub struct Routine {
    locals: u32,
    pub captures: Vec<Local>,
    pub has_statements: bool,
}

/// A point to return to.
pub struct Mark(usize);

impl<'a> Scope<'a> {
    pub fn find(&self, name: &str) -> Option<Local> {
        self.visible.get(name).copied()
    }

    /// As `find`, for a name that an expression reads.
    pub fn mention(&mut self, name: &str) -> Option<Local> {
        let local = self.find(name)?;
        if local.is_mut && self.is_captured(local) {
            let inside = self.outer.get_mut(local.level as usize + 1);
            let captures = &mut inside.unwrap_or(&mut self.current).captures;
            if !captures.contains(&local) {
                captures.push(local);
            }
        }
        Some(local)
    }

    /// Whether it belongs to a function or closure around the innermost.
    pub fn is_captured(&self, local: Local) -> bool {
        (local.level as usize) < self.outer.len()
    }

    pub fn bind(&mut self, name: &'a str, is_mut: bool) -> Local {
        let local = Local {
            level: self.outer.len() as u32,
            index: self.current.locals,
            is_mut,
        };
        self.current.locals += 1;
        self.current.has_statements |= is_mut;
        self.bound.push((name, self.visible.insert(name, local)));
        local
    }

    pub fn note_statement(&mut self) {
        self.current.has_statements = true;
    }

    pub fn has_statements(&self) -> bool {
        self.current.has_statements
    }

    pub fn enter_block(&self) -> Mark {
        Mark(self.bound.len())
    }

    /// Forgets the names bound since the mark. Their indices are not used again.
    pub fn leave(&mut self, mark: Mark) {
        for (name, shadowed) in self.bound.drain(mark.0..).rev() {
            match shadowed {
                Some(local) => self.visible.insert(name, local),
                None => self.visible.remove(name),
            };
        }
    }

    pub fn enter_closure(&mut self) -> Mark {
        self.outer.push(std::mem::take(&mut self.current));
        self.enter_block()
    }

    pub fn leave_closure(&mut self, mark: Mark) -> Routine {
        self.leave(mark);
        let outer = self.outer.pop().expect("a closure is open");
        std::mem::replace(&mut self.current, outer)
    }
}
