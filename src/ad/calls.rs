//! Shares calls between primal code and derivative code that is in a separate region.
//!
//! ```text
//! y = sin(x);  ...;  later { cos(x) }    =>    y = sin(x);  c = cos(x);  ...;  later { c }
//! ```
//! Beside the sine, the cosine costs little more than its place on the tape. So does the logarithm
//! of a power's base, and the sigmoid beside a softplus.

use rustc_hash::FxHashMap;

use crate::analysis::inlined::{Core, Inlined};
use crate::ir::*;

/// Drops from `later` the calls that `primal` has.
pub fn share_calls(primal: &[Stmt], later: &mut Region) {
    fn call(stmt: &Stmt) -> Option<(&Prim, &[Var])> {
        stmt.prim().filter(|(prim, _)| prim.is_call())
    }
    let made = primal
        .iter()
        .filter_map(|stmt| Some((call(stmt)?, stmt.results[0])));
    let (made, mut shared): (FxHashMap<_, Var>, _) = (made.collect(), Renamer::default());
    later.stmts.retain(|stmt| {
        let known = call(stmt).and_then(|call| made.get(&call).copied());
        shared.0.extend(known.map(|known| (stmt.results[0], known)));
        known.is_none()
    });
    later.substitute(&mut |var| shared.get(var));
}

/// Moves each call of `later` that `primal` has most of beside its partner there. That makes the
/// tape longer.
pub fn advance_calls(primal: &mut Vec<Stmt>, later: &mut Region, vars: &Vars) {
    let core = |stmt: &Stmt| -> Option<(Core, Var)> {
        let (core, operand) = Inlined::of_stmt(stmt, vars)?.core()?;
        let x = stmt.prim()?.1[operand];
        vars.literal(x).is_none().then_some((core, x))
    };
    let places = primal.iter().enumerate();
    let partners: FxHashMap<_, _> = places.filter_map(|(at, s)| Some((core(s)?, at))).collect();
    if partners.is_empty() {
        return;
    }
    share_calls(primal, later);
    let mut moved = FxHashMap::<usize, Vec<Stmt>>::default();
    later.stmts.retain(|stmt| {
        // Any other operand may not exist yet beside the partner.
        let is_alone = |&(_, x): &(Core, Var)| {
            (stmt.free().iter()).all(|&y| y == x || vars.literal(y).is_some())
        };
        let place = core(stmt)
            .filter(is_alone)
            .and_then(|core| partners.get(&core));
        if let Some(&place) = place {
            moved.entry(place).or_default().push(stmt.clone());
        }
        place.is_none()
    });
    for (place, stmt) in std::mem::take(primal).into_iter().enumerate() {
        primal.push(stmt);
        primal.extend(moved.remove(&place).into_iter().flatten());
    }
}
