//! Decides which of the primal values that reverse code names are recomputed, and which are taped.

use rustc_hash::FxHashMap;

use super::Reverse;
use crate::ir::*;

/// What the reverse of a region needs of it.
#[derive(Default)]
pub struct Needs {
    /// The statements to run again, in order.
    replayed: Vec<Stmt>,
    /// The variables to tape, among them parameters of the region.
    pub taped: Vec<Var>,
}

impl Reverse<'_> {
    /// `carried` may be taped. If the tape must stay `lean`, all that can be is replayed.
    pub fn needs(
        &self,
        primal: &[Stmt],
        carried: &[Var],
        reverse: &mut Region,
        lean: bool,
    ) -> Needs {
        share_calls(primal, reverse);
        let mut replayable: Vec<bool> =
            primal.iter().map(|s| self.is_replayable(s, lean)).collect();
        if lean {
            let needs = self.needs_given(primal, carried, reverse, &replayable);
            if needs.taped.is_empty() {
                return needs;
            }
        }
        // A replayed sum or call may round differently. A branch or index that follows from one
        // is taped, or it could disagree with the rest of the tape.
        let mut inexact = VarSet::default();
        for (stmt, replayable) in primal.iter().zip(&mut replayable).filter(|pair| *pair.1) {
            let follows = stmt.free().iter().any(|var| inexact.contains(var));
            let is_float = |var: &Var| self.e.ty(*var).holds_floats();
            if !stmt.results.iter().all(is_float) {
                *replayable = !follows;
            }
            if *replayable && (follows || !matches!(stmt.prim(), Some((Prim::Index, _)))) {
                inexact.extend(stmt.results.iter().copied().filter(is_float));
            }
        }
        self.needs_given(primal, carried, reverse, &replayable)
    }

    fn needs_given(
        &self,
        primal: &[Stmt],
        carried: &[Var],
        reverse: &Region,
        replayable: &[bool],
    ) -> Needs {
        let mut local: VarSet = carried.iter().copied().collect();
        let mut is_stored = local.clone();
        for (stmt, &replayable) in primal.iter().zip(replayable) {
            local.extend(&stmt.results);
            is_stored.extend(stmt.results.iter().filter(|_| !replayable));
        }
        let mut needed = VarSet::default();
        reverse.uses(&mut |var| needed.extend(local.get(&var)));
        let mut needs = Needs::default();
        for (stmt, &replayable) in primal.iter().zip(replayable).rev() {
            let wanted: VarList = stmt
                .results
                .iter()
                .copied()
                .filter(|v| needed.contains(v))
                .collect();
            if wanted.is_empty() {
                continue;
            }
            // One number of an array is less to keep than the array.
            let keeps_array = match stmt.prim() {
                Some((Prim::Dim(_), args)) => local.contains(&args[0]),
                Some((Prim::Index, args)) => {
                    is_stored.contains(&args[0]) && !needed.contains(&args[0])
                }
                _ => false,
            };
            if replayable && !keeps_array {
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
        let is_slow = matches!(stmt.prim(), Some((Prim::Unary(Unary::Sqrt) | Prim::Binary(Binary::Div), &[x, ..])) if self.e.ty(x).holds_floats());
        stmt.is_made_of(allowed) && (lean || !is_slow) && self.can_run_later(stmt)
    }

    /// Whether all that a statement reads is still there, unchanged, in the reverse pass.
    pub fn can_run_later(&self, stmt: &Stmt) -> bool {
        let lasts = |var: &Var| !self.volatile.contains(var) && !self.e.ty(*var).is_accumulator();
        stmt.free().iter().all(lasts)
    }
}

/// A rule may call what the primal code calls too, as that of `sin(x)` does beside `cos(x)`.
fn share_calls(primal: &[Stmt], reverse: &mut Region) {
    fn call(stmt: &Stmt) -> Option<(&Prim, &[Var])> {
        stmt.prim().filter(|(prim, _)| prim.is_call())
    }
    let made: FxHashMap<_, Var> = primal
        .iter()
        .filter_map(|stmt| Some((call(stmt)?, stmt.results[0])))
        .collect();
    let mut shared = Renamer::default();
    for stmt in &reverse.stmts {
        shared
            .0
            .extend(call(stmt).and_then(|call| Some((stmt.results[0], *made.get(&call)?))));
    }
    reverse
        .stmts
        .retain(|stmt| !stmt.results.iter().any(|var| shared.0.contains_key(var)));
    reverse.substitute(&mut |var| shared.get(var));
}

impl Needs {
    /// Puts the replayed statements before `reverse`, and renames what it reads. `restored` gives
    /// the values of the taped variables, and `prologue` the statements that define them.
    pub fn supply(
        self,
        vars: &mut Vars,
        mut prologue: Vec<Stmt>,
        mut restored: Renamer,
        reverse: &mut Region,
    ) {
        prologue.extend(self.replayed.iter().map(|stmt| restored.copy(vars, stmt)));
        reverse.substitute(&mut |var| restored.get(var));
        prologue.append(&mut reverse.stmts);
        reverse.stmts = prologue;
    }
}
