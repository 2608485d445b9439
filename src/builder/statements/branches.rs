//! Branches, and joining the variables of their sides.

use std::rc::Rc;

use super::{Flow, Statements, Stop, Values, Variable, reached};
use crate::builder::{RegionId, Term, Ty};
use crate::error::Result;
use crate::ir::{Binary, Position, Region, Stmt, Var};

/// A finished side of a branch.
struct Side {
    stmts: Vec<Stmt>,
    values: Values,
}

/// A branch of which one side has jumped away, and the other is still open.
pub(super) struct Fork {
    condition: Var,
    /// The value of the condition that leads to `left`.
    leaves_if: bool,
    left: Side,
    at: Position,
}

/// A side that has been built and set aside with its regions open, until the other is known.
struct Suspended {
    regions: Vec<(RegionId, Vec<Stmt>)>,
    forks: Vec<Fork>,
    values: Values,
    goes_on: bool,
}

impl Statements {
    pub fn branch(
        &self,
        condition: &Term,
        then: impl FnOnce() -> Flow<Term>,
        otherwise: impl FnOnce() -> Flow<Term>,
    ) -> Flow<Term> {
        self.b.expect("a condition", &Ty::BOOL, condition)?;
        let (condition, result) = (condition.var(), self.declare(None));
        let (then, otherwise) = (self.side(result, then)?, self.side(result, otherwise)?);
        if then.goes_on == otherwise.goes_on {
            let sides = [self.finish(then)?, self.finish(otherwise)?];
            self.join(condition, sides)?;
            let value = self.undeclare(result).ok_or(Stop::Left)?;
            self.go_on_unless_left()?;
            return Ok(value);
        }
        let (leaves_if, left, mut open) = match then.goes_on {
            true => (false, otherwise, then),
            false => (true, then, otherwise),
        };
        let mut left = self.finish(left)?;
        // Later variables will take the places of the branch's own.
        left.values.truncate(result.0);
        for fork in &mut open.forks {
            fork.left.values.truncate(result.0);
        }
        self.fork(condition, leaves_if, left);
        self.resume(open);
        self.undeclare(result).ok_or(Stop::Left)
    }

    /// Puts what follows under a test that no jump has been taken, if one may have been.
    pub(super) fn go_on_unless_left(&self) -> Result<()> {
        let taken = self.taken_labels();
        let tags = taken.iter().map(|(_, value)| value.var());
        let Some(has_left) = tags.reduce(|a, b| self.b.operate(Binary::Or, a, b)) else {
            return Ok(());
        };
        let (stmts, values) = (Vec::new(), self.values.borrow().clone());
        self.fork(has_left, true, Side { stmts, values });
        for (label, _) in taken {
            self.values.borrow_mut()[label.0.0] = None;
        }
        self.b.open_region()
    }

    fn fork(&self, condition: Var, leaves_if: bool, left: Side) {
        self.forks.borrow_mut().push(Fork {
            condition,
            leaves_if,
            left,
            at: self.b.emit(|e| e.at),
        });
    }

    /// Closes the open sides of all but the first `kept` forks.
    pub(super) fn join_forks(&self, kept: usize) -> Result<()> {
        let forks = self.forks.borrow_mut().split_off(kept);
        for fork in forks.into_iter().rev() {
            let mut sides = [self.close_side(), fork.left];
            if fork.leaves_if {
                sides.reverse();
            }
            self.b.keeping_location(|| {
                self.b.emit(|e| e.at = fork.at);
                self.join(fork.condition, sides)
            })?;
        }
        Ok(())
    }

    /// Builds a side, whose value goes to `result`, and puts the variables back as they were.
    fn side(&self, result: Variable, fill: impl FnOnce() -> Flow<Term>) -> Result<Suspended> {
        let (before, outer_forks) = (self.values.borrow().clone(), self.forks.borrow().len());
        self.b.open_region()?;
        let value = reached(self.b.keeping_location(fill))?;
        let (goes_on, mut values) = (value.is_some(), self.values.replace(before));
        values.truncate(result.0);
        values.push(value.map(Rc::new));
        let forks = self.forks.borrow_mut().split_off(outer_forks);
        let regions = (0..=forks.len()).map(|_| self.b.close_region()).collect();
        Ok(Suspended {
            regions,
            forks,
            values,
            goes_on,
        })
    }

    fn resume(&self, side: Suspended) {
        let state = &mut *self.b.0.borrow_mut();
        for (id, stmts) in side.regions.into_iter().rev() {
            state.open.push(id);
            state.emitter.frames.push(stmts);
        }
        self.forks.borrow_mut().extend(side.forks);
        self.values.replace(side.values);
    }

    fn finish(&self, side: Suspended) -> Result<Side> {
        let outer_forks = self.forks.borrow().len();
        self.resume(side);
        self.join_forks(outer_forks)?;
        Ok(self.close_side())
    }

    fn close_side(&self) -> Side {
        Side {
            stmts: self.b.close_region().1,
            values: self.values.take(),
        }
    }

    /// Emits the branch, and gives each variable of both sides its value after it.
    fn join(&self, condition: Var, [then, otherwise]: [Side; 2]) -> Result<()> {
        let mut regions = [Region::default(), Region::default()];
        let mut values = Values::new();
        // The variable and the leaf that each result of the branch becomes.
        let mut targets = Vec::new();
        for (variable, (a, b)) in then.values.into_iter().zip(otherwise.values).enumerate() {
            let (a, b) = match (a, b) {
                (Some(a), Some(b)) => (a, b),
                (Some(a), None) => (a.clone(), Rc::new(self.b.placeholder(&a.ty))),
                (None, Some(b)) => (Rc::new(self.b.placeholder(&b.ty)), b),
                (None, None) => {
                    values.push(None);
                    continue;
                }
            };
            if !Rc::ptr_eq(&a, &b) {
                self.b.expect("the branches differ", &a.ty, &b)?;
                for leaf in (0..a.leaves.len()).filter(|&k| a.leaves[k] != b.leaves[k]) {
                    regions[0].results.push(a.leaves[leaf]);
                    regions[1].results.push(b.leaves[leaf]);
                    targets.push((variable, leaf));
                }
            }
            values.push(Some(a));
        }
        let [mut first, mut second] = regions;
        (first.stmts, second.stmts) = (then.stmts, otherwise.stmts);
        let results = self.b.emit(|e| e.branch(condition, first, second));
        for ((variable, leaf), result) in targets.into_iter().zip(results) {
            let value = values[variable].as_mut().expect("a side has set it");
            Rc::make_mut(value).leaves[leaf] = result;
        }
        self.values.replace(values);
        self.b.reserve(0)
    }
}
