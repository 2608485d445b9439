//! Mutable variables and structured jumps, as the branches and loops of the IR.
//!
//! A variable holds the term last assigned to it on the path being built. A branch gives as results
//! the leaves on which its sides differ, and a loop carries those that its body changes.
//!
//! `break`, `continue` and `return` all leave a labelled block. Code that a jump skips goes into
//! the branch's other side, whose region stays open until the block ends:
//!
//! ```text
//! if c { continue; } rest        =>        if c { } else { rest }
//! ```
//!
//! A label is itself a variable, which a jump sets to `Some` of the value that it takes along. Where
//! a jump crosses a loop, or both sides of a branch may also go on, the code after it tests that
//! tag. On a path that is still running, no label is set.

mod branches;
mod loops;
mod places;

use std::cell::RefCell;
use std::rc::Rc;

pub use loops::Loop;
pub use places::Access;

use super::{Builder, Term};
use crate::error::{Error, Result};
use branches::Fork;

/// Why a statement gives no value.
#[derive(Debug)]
pub enum Stop {
    /// The path has jumped away, so nothing more is built on it.
    Left,
    Error(Error),
}

pub type Flow<T> = std::result::Result<T, Stop>;

impl From<Error> for Stop {
    fn from(error: Error) -> Self {
        Self::Error(error)
    }
}

/// It lasts until the end of the block, loop body or side of a branch that declared it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Variable(usize);

/// The end of a block, to which [`Statements::leave`] jumps.
#[derive(Clone, Copy, Debug)]
pub struct Label(Variable);

/// The value of each variable on one path, if it has one yet.
type Values = Vec<Option<Rc<Term>>>;

/// Builds statements. As with a [`Builder`], closures may call back into it.
pub struct Statements {
    b: Builder,
    values: RefCell<Values>,
    /// Those of the open blocks.
    labels: RefCell<Vec<Label>>,
    /// The branches whose second side is the code being built, outermost first.
    forks: RefCell<Vec<Fork>>,
}

/// A value, or `None` if the path has jumped away.
fn reached<T>(flow: Flow<T>) -> Result<Option<T>> {
    match flow {
        Ok(value) => Ok(Some(value)),
        Err(Stop::Left) => Ok(None),
        Err(Stop::Error(error)) => Err(error),
    }
}

impl Statements {
    pub fn new(builder: &Builder) -> Self {
        Self {
            b: builder.clone(),
            values: RefCell::default(),
            labels: RefCell::default(),
            forks: RefCell::default(),
        }
    }

    pub fn declare(&self, value: Option<Term>) -> Variable {
        let mut values = self.values.borrow_mut();
        values.push(value.map(Rc::new));
        Variable(values.len() - 1)
    }

    pub fn get(&self, variable: Variable) -> Result<Term> {
        let unset = || self.b.error("a variable is read before it has a value");
        self.peek(variable).ok_or_else(unset)
    }

    pub fn set(&self, variable: Variable, value: Term) -> Result<()> {
        let held = &mut self.values.borrow_mut()[variable.0];
        if let Some(old) = held {
            self.b.expect("mismatched assignment", &old.ty, &value)?;
        }
        *held = Some(Rc::new(value));
        Ok(())
    }

    fn peek(&self, variable: Variable) -> Option<Term> {
        self.values.borrow().get(variable.0)?.as_deref().cloned()
    }

    /// Ends the scope of a variable, and of all later ones. Gives its last value.
    fn undeclare(&self, variable: Variable) -> Option<Term> {
        let last = self.peek(variable);
        self.values.borrow_mut().truncate(variable.0);
        last
    }

    /// A block whose value is that of `body`, or of a jump to its label.
    pub fn block(&self, body: impl FnOnce(Label) -> Flow<Term>) -> Flow<Term> {
        let value = self.closed_block(body)?.ok_or(Stop::Left)?;
        self.go_on_unless_left()?;
        Ok(value)
    }

    /// The value, unless every path leaves for an outer label. Some may have done so anyway.
    fn closed_block(&self, body: impl FnOnce(Label) -> Flow<Term>) -> Result<Option<Term>> {
        let (label, outer_forks) = (Label(self.declare(None)), self.forks.borrow().len());
        self.labels.borrow_mut().push(label);
        if let Some(value) = reached(self.b.keeping_location(|| body(label)))? {
            self.leave(label, &value);
        }
        self.labels.borrow_mut().pop();
        self.values.borrow_mut().truncate(label.0.0 + 1);
        self.join_forks(outer_forks)?;
        let taken = self.undeclare(label.0);
        Ok(taken.map(|taken| taken.children().remove(0)))
    }

    /// The body of a function or closure, which no jump may cross. The label is for `return`.
    pub fn function(&self, body: impl FnOnce(Label) -> Flow<Term>) -> Result<Term> {
        let value = self.closed_block(body)?;
        value.ok_or_else(|| self.b.error("this function never gives a value"))
    }

    /// Jumps to the end of a block, with its value.
    pub fn leave(&self, label: Label, value: &Term) -> Stop {
        self.values.borrow_mut()[label.0.0] = Some(Rc::new(self.b.some(value)));
        Stop::Left
    }

    /// The labels that the path may have jumped to.
    fn taken_labels(&self) -> Vec<(Label, Term)> {
        let labels = self.labels.borrow();
        let taken = |&label: &Label| Some((label, self.peek(label.0)?));
        labels.iter().filter_map(taken).collect()
    }
}
