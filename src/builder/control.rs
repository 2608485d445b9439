//! Branches, and loops that carry a state.

use super::{Builder, Term, Ty};
use crate::error::Result;
use crate::ir::{Iterations, Op, Output, Region, Type, Var};

fn carries(state: &Term, init: &Term) -> Vec<Output> {
    let pairs = state.leaves.iter().zip(&init.leaves);
    pairs.map(|(&p, &init)| Output::carry(p, init)).collect()
}

impl Builder {
    pub fn branch(
        &self,
        condition: &Term,
        then: impl FnOnce() -> Result<Term>,
        otherwise: impl FnOnce() -> Result<Term>,
    ) -> Result<Term> {
        self.expect("a condition", &Ty::BOOL, condition)?;
        self.branch_on(condition.var(), then, otherwise)
    }

    pub(super) fn branch_on(
        &self,
        condition: Var,
        then: impl FnOnce() -> Result<Term>,
        otherwise: impl FnOnce() -> Result<Term>,
    ) -> Result<Term> {
        let (then, ty) = self.enclose(Vec::new(), then)?;
        let (otherwise, other_ty) = self.enclose(Vec::new(), otherwise)?;
        if ty != other_ty {
            return Err(self.mismatch("the branches differ", &format!("`{ty}`"), &other_ty));
        }
        let leaves = self.emit(|e| e.branch(condition, then, otherwise));
        self.term(ty, leaves.to_vec())
    }

    pub fn match_option(
        &self,
        option: &Term,
        some: impl FnOnce(Term) -> Result<Term>,
        none: impl FnOnce() -> Result<Term>,
    ) -> Result<Term> {
        let Ty::Option(_) = option.ty else {
            return Err(self.mismatch("a match", "an `Option`", &option.ty));
        };
        self.branch_on(option.var(), || some(option.children().remove(0)), none)
    }

    pub fn match_either(
        &self,
        either: &Term,
        left: impl FnOnce(Term) -> Result<Term>,
        right: impl FnOnce(Term) -> Result<Term>,
    ) -> Result<Term> {
        let Ty::Either(_) = either.ty else {
            return Err(self.mismatch("a match", "an `Either`", &either.ty));
        };
        let payload = |side| either.children().remove(side);
        self.branch_on(either.var(), || left(payload(0)), || right(payload(1)))
    }

    /// The body of a loop, given the iteration's index.
    pub(super) fn loop_body(&self, body: impl FnOnce(Var) -> Result<Term>) -> Result<(Region, Ty)> {
        let index = self.emit(|e| e.vars.fresh(Type::I64));
        self.enclose(vec![index], || body(index))
    }

    /// A counted loop that does the same with each leaf that its body yields.
    pub(super) fn gather(
        &self,
        count: Var,
        output: Output,
        body: impl FnOnce(Var) -> Result<Term>,
    ) -> Result<(Vec<Var>, Ty)> {
        let (body, ty) = self.loop_body(body)?;
        let outputs = vec![output; body.results.len()];
        let leaves = self.emit(|e| e.repeat(Iterations::Count(count), outputs, body));
        Ok((leaves.to_vec(), ty))
    }

    /// A counted loop whose `step` takes the state and the iteration's index.
    pub(super) fn carry(
        &self,
        count: Var,
        init: &Term,
        step: impl FnOnce(Term, Var) -> Result<Term>,
    ) -> Result<Term> {
        let state = self.parameter(&init.ty);
        let outputs = carries(&state, init);
        let (body, ty) = self.loop_body(|index| step(state, index))?;
        self.expect_state(&init.ty, &ty)?;
        let leaves = self.emit(|e| e.repeat(Iterations::Count(count), outputs, body));
        self.term(ty, leaves.to_vec())
    }

    pub(super) fn expect_state(&self, init: &Ty, next: &Ty) -> Result<()> {
        if init == next {
            return Ok(());
        }
        Err(self.mismatch("a loop's next state", &format!("`{init}`"), next))
    }

    /// `step` takes the state and the iteration's index.
    pub fn iterate(
        &self,
        count: &Term,
        init: &Term,
        mut step: impl FnMut(Term, Term) -> Result<Term>,
    ) -> Result<Term> {
        let count = self.size(count)?;
        self.carry(count, init, |state, index| step(state, Term::int(index)))
    }

    /// `step` takes the state and an element.
    pub fn fold(
        &self,
        array: &Term,
        init: &Term,
        mut step: impl FnMut(Term, Term) -> Result<Term>,
    ) -> Result<Term> {
        let [count] = self.dims_of_rank("`fold`", array)?;
        self.carry(count, init, |state, i| step(state, self.read(array, &[i])))
    }

    /// As [`Builder::fold`], but gives the state after every step.
    pub fn scan(
        &self,
        array: &Term,
        init: &Term,
        mut step: impl FnMut(Term, Term) -> Result<Term>,
    ) -> Result<Term> {
        let [count] = self.dims_of_rank("`scan`", array)?;
        let state = self.parameter(&init.ty);
        let mut outputs = carries(&state, init);
        let (mut body, ty) = self.loop_body(|i| step(state, self.read(array, &[i])))?;
        self.expect_state(&init.ty, &ty)?;
        let width = outputs.len();
        outputs.resize(2 * width, Output::Collect);
        body.results.extend_from_within(..);
        let leaves = self.emit(|e| e.repeat(Iterations::Count(count), outputs, body));
        self.term(Ty::array(ty, 1), leaves[width..].to_vec())
    }

    pub fn while_loop(
        &self,
        init: &Term,
        mut test: impl FnMut(Term) -> Result<Term>,
        mut step: impl FnMut(Term) -> Result<Term>,
    ) -> Result<Term> {
        let mut tested = |state: Term| {
            let go = self.keeping_location(|| test(state.clone()))?;
            self.expect("the test of `while_loop`", &Ty::BOOL, &go)?;
            Ok(self.tuple(&[go, state]))
        };
        let first = tested(init.clone())?;
        let current = self.parameter(&first.ty);
        let outputs = carries(&current, &first);
        let (body, _) = self.loop_body(|_| {
            let next = self.keeping_location(|| step(current.children().remove(1)))?;
            self.expect_state(&init.ty, &next.ty)?;
            tested(next)
        })?;
        let leaves = self.emit(|e| e.repeat(Iterations::While(current.var()), outputs, body));
        self.term(init.ty.clone(), leaves[1..].to_vec())
    }

    pub fn recompute(&self, body: impl FnOnce() -> Result<Term>) -> Result<Term> {
        let (region, ty) = self.enclose(Vec::new(), body)?;
        let leaves = self.emit(|e| e.emit(Op::Recompute(Box::new(region))));
        self.term(ty, leaves.to_vec())
    }
}
