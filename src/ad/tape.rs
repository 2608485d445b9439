//! Restores the primal values that derivative code reads when it is in a separate region. Each is
//! recomputed or taped.

use super::calls::share_calls;
use crate::ir::*;

pub struct Taping<'a> {
    pub vars: &'a Vars,
    pub consumed: &'a VarSet,
}

/// The primal values of a region that its derivative code reads, by how each is restored.
#[derive(Default)]
pub struct Needs {
    /// The statements to run again, in order, with every check.
    replayed: Vec<Stmt>,
    /// The variables to tape, among them parameters of the region.
    taped: Vec<Var>,
}

impl Taping<'_> {
    /// `carried` may be taped. If the tape must stay `lean`, all that can be is replayed.
    pub fn needs(&self, primal: &[Stmt], carried: &[Var], later: &mut Region, lean: bool) -> Needs {
        share_calls(primal, later);
        let mut replayable: Vec<bool> =
            primal.iter().map(|s| self.is_replayable(s, lean)).collect();
        if lean {
            let needs = self.needs_given(primal, carried, later, &replayable);
            if needs.taped.is_empty() {
                return needs;
            }
        }
        // A replayed sum or call may round differently. A branch or index that follows from one
        // is taped, or it could disagree with the rest of the tape.
        let mut inexact = VarSet::default();
        for (stmt, replayable) in primal.iter().zip(&mut replayable).filter(|pair| *pair.1) {
            let follows = stmt.free().iter().any(|var| inexact.contains(var));
            let is_float = |var: &Var| self.vars.ty(*var).holds_floats();
            if !stmt.results.iter().all(is_float) {
                *replayable = !follows;
            }
            if *replayable && (follows || !matches!(stmt.prim(), Some((Prim::Index, _)))) {
                inexact.extend(stmt.results.iter().copied().filter(is_float));
            }
        }
        self.needs_given(primal, carried, later, &replayable)
    }

    fn needs_given(
        &self,
        primal: &[Stmt],
        carried: &[Var],
        later: &Region,
        replayable: &[bool],
    ) -> Needs {
        let mut local: VarSet = carried.iter().copied().collect();
        let mut is_stored = local.clone();
        for (stmt, &replayable) in primal.iter().zip(replayable) {
            local.extend(&stmt.results);
            is_stored.extend(stmt.results.iter().filter(|_| !replayable));
        }
        let mut needed = VarSet::default();
        later.uses(&mut |var| needed.extend(local.get(&var)));
        let mut needs = Needs::default();
        for (stmt, &replayable) in primal.iter().zip(replayable).rev() {
            let wanted: VarList = stmt
                .results
                .iter()
                .copied()
                .filter(|v| needed.contains(v))
                .collect();
            // A derivative must fail where its function does, and before any read that rests on that.
            let is_check = stmt.is_check();
            if wanted.is_empty() && !is_check {
                continue;
            }
            // Taping one element takes less memory than taping its array.
            let keeps_array = match stmt.prim() {
                Some((Prim::Dim(_), args)) => local.contains(&args[0]),
                Some((Prim::Index, args)) => {
                    is_stored.contains(&args[0]) && !needed.contains(&args[0])
                }
                _ => false,
            };
            if is_check || (replayable && !keeps_array) {
                stmt.uses(&mut |var| needed.extend(local.get(&var)));
                needs.replayed.push(stmt.clone());
            } else {
                needs.taped.extend(wanted);
            }
        }
        needs.replayed.reverse();
        needs
            .taped
            .extend(carried.iter().filter(|var| needed.contains(var)));
        needs
    }

    fn is_replayable(&self, stmt: &Stmt, lean: bool) -> bool {
        let allowed =
            |prim: &Prim| prim.is_cheap() || *prim == Prim::Fill || (lean && prim.is_call());
        let is_slow = matches!(stmt.prim(), Some((Prim::Unary(Unary::Sqrt) | Prim::Binary(Binary::Div), &[x, ..])) if self.vars.ty(x).holds_floats());
        stmt.is_made_of(allowed) && (lean || !is_slow) && self.can_run_later(stmt)
    }

    /// Whether all that a statement reads is still there, unchanged, after the function.
    pub fn can_run_later(&self, stmt: &Stmt) -> bool {
        let lasts =
            |var: &Var| !self.consumed.contains(var) && !self.vars.ty(*var).is_accumulator();
        stmt.free().iter().all(lasts)
    }
}

impl Needs {
    /// Adds outputs to the loop that store its tape, and makes `later` read the tape at the
    /// iteration that `index` emits.
    pub fn supply_from_loop(
        self,
        e: &mut Emitter,
        (looped, results): (&mut Loop, &mut VarList),
        index: impl FnOnce(&mut Emitter) -> Var,
        later: &mut Region,
    ) {
        let mut restored = Renamer::default();
        e.open();
        let index = index(e);
        restored.0.insert(looped.index(), index);
        for &var in &self.taped {
            let tape = add_output(e, looped, results, tape_output(looped, var), var);
            restored.0.insert(var, e.index(tape, &[index]));
        }
        let prologue = e.close(Vec::new(), Vec::new()).stmts;
        self.supply(&mut e.vars, prologue, restored, later);
    }

    /// Adds results to the branch that carry one side's tape, and makes `later` read them.
    pub fn supply_from_branch(
        self,
        e: &mut Emitter,
        (sides, results): (&mut [Region; 2], &mut VarList),
        side: usize,
        later: &mut Region,
    ) {
        let mut restored = Renamer::default();
        for &var in &self.taped {
            let exported = e.export(sides, side, var);
            results.push(exported);
            restored.0.insert(var, exported);
        }
        self.supply(&mut e.vars, Vec::new(), restored, later);
    }

    /// Puts the replayed statements before `later`, and renames what it reads. `restored` gives
    /// the values of the taped variables, and `prologue` the statements that define them.
    fn supply(
        self,
        vars: &mut Vars,
        mut prologue: Vec<Stmt>,
        mut restored: Renamer,
        later: &mut Region,
    ) {
        prologue.extend(self.replayed.iter().map(|stmt| restored.copy(vars, stmt)));
        later.substitute(&mut |var| restored.get(var));
        prologue.append(&mut later.stmts);
        later.stmts = prologue;
    }
}

/// The loop's trip count. A while loop gains a result for it.
pub fn trip_count(e: &mut Emitter, looped: &mut Loop, results: &mut VarList) -> Var {
    looped.count().unwrap_or_else(|| {
        let (zero, one) = (e.constant(0_i64), e.constant(1_i64));
        add_output(e, looped, results, Output::Sum(zero), one)
    })
}

fn add_output(
    e: &mut Emitter,
    looped: &mut Loop,
    results: &mut VarList,
    output: Output,
    value: Var,
) -> Var {
    let result = e.vars.fresh(output.result_type(e.ty(value)));
    looped.outputs.push(output);
    looped.body.results.push(value);
    results.push(result);
    result
}

/// An array that each iteration builds in one shape is written straight into a flat tape. Any other
/// is taped by reference, in O(1).
fn tape_output(looped: &Loop, var: Var) -> Output {
    let defines = |var: &Var| {
        looped
            .body
            .stmts
            .iter()
            .find(|stmt| stmt.results.contains(var))
    };
    let dims = defines(&var).and_then(|stmt| {
        let inner = stmt.as_loop()?;
        let mut dims = VarList::from_slice(&[inner.count()?]);
        match &inner.outputs[stmt.results.iter().position(|&result| result == var)?] {
            Output::Collect => {}
            Output::Stack(rest) => dims.extend_from_slice(rest),
            _ => return None,
        }
        Some(dims)
    });
    let varies = |size: &Var| {
        defines(size).is_some() || *size == looped.index() || looped.carried().any(|c| c.0 == *size)
    };
    let is_handed_on = looped.carried().any(|(.., next)| next == var);
    dims.filter(|dims| !dims.iter().any(varies) && !is_handed_on)
        .map_or(Output::Collect, Output::Stack)
}

/// Drops replayed additions to the `outer` accumulators: the first run made them, and those
/// accumulators are closed.
pub fn drop_additions(stmts: &mut Vec<Stmt>, outer: &mut VarSet) {
    stmts.retain_mut(|stmt| {
        if let Some((_, [first, ..])) = stmt.prim()
            && outer.contains(first)
        {
            outer.extend(stmt.results.iter().copied());
            return false;
        }
        for region in stmt.op.regions_mut() {
            drop_additions(&mut region.stmts, outer);
        }
        true
    });
}
