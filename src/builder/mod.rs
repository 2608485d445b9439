//! Turns every operation of the language into IR, for both front ends.
//!
//! Each operation checks its operands' types first, so the emitter never sees an ill-typed one.
//! Nothing is optimised: operations are plain loops over indices, which the passes fuse.
//!
//! A [`Builder`] is a handle. No method holds its state while a closure runs, so closures may call
//! back into it. A closure may be called more than once.

mod annotation;
mod arrays;
mod bound;
mod checks;
mod compressed;
mod control;
mod custom;
mod derive;
pub mod flat;
mod function;
pub mod integers;
mod jacobian;
pub mod library;
mod linear_algebra;
mod reduce;
// Its operators are public for the expansion of `#[differentiable]` alone.
#[allow(missing_docs)]
mod scalar;
mod shapes;
pub mod statements;
mod terms;
mod ty;

use std::cell::RefCell;
use std::rc::Rc;

pub use annotation::{Annotation, Size};
pub use derive::not_one_float;
pub use function::Built;
pub use reduce::{Extreme, Order};
pub use scalar::{BinaryOp, Comparison, Domain, UnaryOp};
pub use ty::{Term, Ty};

use crate::error::{Error, ErrorKind, Location, Result};
use crate::ir::{Emitter, Failure, Literal, Region, Stmt, Var, VarMap, Vars};
use crate::limits;

#[derive(Clone)]
pub struct Builder(Rc<RefCell<State>>);

struct State {
    emitter: Emitter,
    /// What `Position::location` indexes.
    locations: Vec<Location>,
    /// The open regions, outermost first, and so in increasing order.
    open: Vec<RegionId>,
    regions_made: u64,
    /// Operations that define no variable, and that `Vars::count` therefore misses.
    checks: usize,
    /// For each result of `stack`, how many of its axes were there before.
    stacked: VarMap<usize>,
}

/// One of a builder's regions. A term is in scope for as long as the region that made it is open.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct RegionId(u64);

impl Builder {
    pub fn new(location: Location) -> Self {
        Self(Rc::new(RefCell::new(State {
            emitter: Emitter::new(Vars::default()),
            locations: vec![location],
            open: vec![RegionId(0)],
            regions_made: 1,
            checks: 0,
            stacked: VarMap::default(),
        })))
    }

    /// Sets the place that new statements and errors get. It is restored after each closure.
    pub fn locate(&self, location: Location) {
        let state = &mut *self.0.borrow_mut();
        state.emitter.at.location = state.locations.len() as u32;
        state.locations.push(location);
    }

    pub fn location(&self) -> Location {
        let state = self.0.borrow();
        state.locations[state.emitter.at.location as usize].clone()
    }

    /// The region that new terms belong to.
    pub fn region(&self) -> RegionId {
        *self.0.borrow().open.last().expect("a region is open")
    }

    pub fn is_open(&self, region: RegionId) -> bool {
        self.0.borrow().open.binary_search(&region).is_ok()
    }

    /// An error in the program, at the current location.
    pub fn error(&self, message: impl Into<String>) -> Error {
        Error::new(ErrorKind::Program, message).at(self.location())
    }

    fn past_limit(&self, message: String) -> Error {
        Error::new(ErrorKind::Limit, message).at(self.location())
    }

    fn mismatch(&self, what: &str, expected: &str, found: &Ty) -> Error {
        self.error(format!("{what}: expected {expected}, found `{found}`"))
    }

    fn expect(&self, what: &str, expected: &Ty, found: &Term) -> Result<()> {
        if found.ty == *expected {
            return Ok(());
        }
        Err(self.mismatch(what, &format!("`{expected}`"), &found.ty))
    }

    /// The closure must not call back into the builder.
    fn emit<T>(&self, write: impl FnOnce(&mut Emitter) -> T) -> T {
        write(&mut self.0.borrow_mut().emitter)
    }

    fn literal(&self, value: impl Into<Literal>) -> Var {
        self.emit(|e| e.constant(value))
    }

    fn check(&self, failure: Failure, a: Var, b: Var) {
        self.0.borrow_mut().checks += 1;
        self.emit(|e| e.check(failure, a, b));
    }

    /// Fails unless `more` operations fit within the limit.
    fn reserve(&self, more: usize) -> Result<()> {
        let used = self.emit(|e| e.vars.count()) + self.0.borrow().checks;
        if used + more <= limits::OPERATIONS {
            return Ok(());
        }
        Err(self.past_limit(format!(
            "the function is too large: it passes the limit of {} operations; use a loop in place of repeated code",
            limits::OPERATIONS
        )))
    }

    /// The result of an operation, provided that the function is still within its limit.
    fn term(&self, ty: Ty, leaves: Vec<Var>) -> Result<Term> {
        self.reserve(0)?;
        Ok(Term { ty, leaves })
    }

    /// Fails unless `more` regions can be nested here.
    fn reserve_depth(&self, more: usize) -> Result<()> {
        if self.0.borrow().open.len() - 1 + more <= limits::REGION_DEPTH {
            return Ok(());
        }
        Err(self.past_limit(format!(
            "loops, branches and derivatives are nested too deeply: the limit is {}",
            limits::REGION_DEPTH
        )))
    }

    /// Runs `fill` in a new region, whose results are the leaves of the term that it gives.
    fn enclose(
        &self,
        params: Vec<Var>,
        fill: impl FnOnce() -> Result<Term>,
    ) -> Result<(Region, Ty)> {
        self.open_region()?;
        let filled = self.keeping_location(fill);
        let (_, stmts) = self.close_region();
        let Term { ty, leaves } = filled?;
        let region = Region {
            params,
            stmts,
            results: leaves,
        };
        Ok((region, ty))
    }

    fn open_region(&self) -> Result<()> {
        self.reserve_depth(1)?;
        let state = &mut *self.0.borrow_mut();
        state.open.push(RegionId(state.regions_made));
        state.regions_made += 1;
        state.emitter.open();
        Ok(())
    }

    fn close_region(&self) -> (RegionId, Vec<Stmt>) {
        let state = &mut *self.0.borrow_mut();
        let id = state.open.pop().expect("a region is open");
        (id, state.emitter.close(Vec::new(), Vec::new()).stmts)
    }

    /// Runs a user's closure in the current region, and restores the location afterwards.
    fn keeping_location<T>(&self, run: impl FnOnce() -> T) -> T {
        let at = self.emit(|e| e.at);
        let result = run();
        self.emit(|e| e.at = at);
        result
    }
}
