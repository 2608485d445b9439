//! What the solvers are built from: users' closures as regions, their derivatives, and loops.

use super::external::vars;
use crate::builder::library::formula::Num;
use crate::builder::{Builder, Term};
use crate::error::Result;
use crate::ir::{Iterations, Mode, Output, Prim, Region};

/// Code from some numbers to others.
pub type Formula<'b, 'f> = &'f dyn Fn(&[Num<'b>]) -> Result<Vec<Num<'b>>>;

impl Builder {
    fn tuple_of(&self, nums: &[Num]) -> Term {
        self.tuple(&nums.iter().map(|num| num.term()).collect::<Vec<_>>())
    }

    fn fresh_like(&self, like: &[Num]) -> Vec<Num<'_>> {
        self.nums(&self.parameter(&self.tuple_of(like).ty).leaves)
    }

    /// A region whose parameters have the types of `like`.
    pub(super) fn function<'b>(
        &'b self,
        like: &[Num],
        body: impl FnOnce(&[Num<'b>]) -> Result<Vec<Num<'b>>>,
    ) -> Result<Region> {
        let params = self.fresh_like(like);
        let (region, _) = self.enclose(vars(&params), || Ok(self.tuple_of(&body(&params)?)))?;
        Ok(region)
    }

    /// Copies a region's code here.
    pub(super) fn apply(&self, function: &Region, args: &[Num]) -> Result<Vec<Num<'_>>> {
        self.reserve_copy(function)?;
        Ok(self.nums(&self.emit(|e| e.inline(function, &vars(args)))))
    }

    /// A branch with several results.
    pub(super) fn either<'b>(
        &'b self,
        condition: Num,
        then: impl FnOnce() -> Result<Vec<Num<'b>>>,
        otherwise: impl FnOnce() -> Result<Vec<Num<'b>>>,
    ) -> Result<Vec<Num<'b>>> {
        let (then, otherwise) = (
            || Ok(self.tuple_of(&then()?)),
            || Ok(self.tuple_of(&otherwise()?)),
        );
        Ok(self.nums(&self.branch_on(condition.var, then, otherwise)?.leaves))
    }

    /// Code that reverse mode runs again, and keeps no tape of.
    pub(super) fn untaped<'b>(
        &'b self,
        body: impl FnOnce() -> Result<Vec<Num<'b>>>,
    ) -> Result<Vec<Num<'b>>> {
        Ok(self.nums(&self.recompute(|| Ok(self.tuple_of(&body()?)))?.leaves))
    }

    /// The results of `f`, and then their derivatives along `direction`.
    pub(super) fn with_tangents<'b>(
        &'b self,
        at: &[Num],
        direction: &[Num],
        f: Formula<'b, '_>,
    ) -> Result<Vec<Num<'b>>> {
        let (y, dy) = self.jvp(&self.tuple_of(at), &self.tuple_of(direction), |x| {
            Ok(self.tuple_of(&f(&self.nums(&x.leaves))?))
        })?;
        Ok(self.nums(&[y.leaves, dy.leaves].concat()))
    }

    /// The vector that `f` makes of a vector, and the transpose of its Jacobian.
    pub(super) fn with_jacobian<'b>(
        &'b self,
        x: Num<'b>,
        f: Formula<'b, '_>,
    ) -> Result<[Num<'b>; 2]> {
        let function = self.function_at(&x.term(), |x| Ok(f(&self.nums(&x.leaves))?[0].term()))?;
        let (n, one) = (x.rows(), self.seeds(&self.constant(1.0))[0]);
        let absent = self.emit(|e| e.prim(Prim::Zero, &[]));
        let seeds = n.grid(n, |i, j| i.eq(j).select(one, absent));
        let (y, linear) = self.derive(
            Mode::Forward,
            function,
            &x.term(),
            vec![seeds.var],
            Some(n.var),
        );
        let columns = self.totals_like(&seeds.term(), &linear)?;
        Ok([y.var(), columns.var()].map(|var| self.num(var)))
    }

    /// A loop that runs while the first part of its state holds.
    pub(super) fn while_first<'b>(
        &'b self,
        init: &[Num],
        step: impl FnOnce(&[Num<'b>]) -> Result<Vec<Num<'b>>>,
    ) -> Result<Vec<Num<'b>>> {
        let state = self.fresh_like(init);
        self.carrying(
            Iterations::While(state[0].var),
            [&state, init],
            None,
            |_| step(&state),
        )
    }

    /// A loop of so many steps. Each gives the next state and then a row of this length, and the
    /// result is the matrix of those.
    pub(super) fn scan_rows<'b>(
        &'b self,
        [count, length]: [Num; 2],
        init: &[Num],
        step: impl FnOnce(Num<'b>, &[Num<'b>]) -> Result<Vec<Num<'b>>>,
    ) -> Result<Num<'b>> {
        let (state, rows) = (self.fresh_like(init), Output::rows(&[length.var]));
        let all = self.carrying(
            Iterations::Count(count.var),
            [&state, init],
            Some(rows),
            |i| step(i, &state),
        )?;
        Ok(all[init.len()])
    }

    fn carrying<'b>(
        &'b self,
        iterations: Iterations,
        [state, init]: [&[Num]; 2],
        more: Option<Output>,
        step: impl FnOnce(Num<'b>) -> Result<Vec<Num<'b>>>,
    ) -> Result<Vec<Num<'b>>> {
        let (body, _) = self.loop_body(|i| Ok(self.tuple_of(&step(self.num(i))?)))?;
        let carries = state
            .iter()
            .zip(init)
            .map(|(s, init)| Output::carry(s.var, init.var));
        let outputs = carries.chain(more).collect();
        Ok(self.nums(&self.emit(|e| e.repeat(iterations, outputs, body))))
    }
}
