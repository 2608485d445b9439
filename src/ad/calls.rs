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

/// Takes from `later` the calls that `primal` has, or has most of.
pub fn share_calls(primal: &mut Vec<Stmt>, later: &mut Region, vars: &Vars) {
    let core = |stmt: &Stmt| -> Option<(Core, Var)> {
        let (core, operand) = Inlined::of_stmt(stmt, vars)?.core()?;
        Some((core, stmt.prim()?.1[operand]))
    };
    let call = |stmt: &Stmt| {
        let (prim, args) = stmt.prim().filter(|(prim, _)| prim.is_call())?;
        Some((prim.clone(), VarList::from_slice(args)))
    };
    let (mut made, mut partners) = (FxHashMap::default(), FxHashMap::default());
    for (place, stmt) in primal.iter().enumerate() {
        made.extend(call(stmt).map(|call| (call, stmt.results[0])));
        partners.extend(core(stmt).map(|core| (core, place)));
    }
    let (mut shared, mut moved) = (Renamer::default(), FxHashMap::<_, Vec<Stmt>>::default());
    later.stmts.retain(|stmt| {
        let Some(key) = call(stmt) else {
            return true;
        };
        if let Some(&known) = made.get(&key) {
            shared.0.insert(stmt.results[0], known);
            return false;
        }
        // Any other operand may not exist yet beside the partner.
        let is_alone = |&(_, x): &(Core, Var)| {
            vars.literal(x).is_none()
                && (key.1.iter()).all(|&y| y == x || vars.literal(y).is_some())
        };
        let Some(&place) = core(stmt).filter(is_alone).and_then(|c| partners.get(&c)) else {
            return true;
        };
        made.insert(key, stmt.results[0]);
        moved.entry(place).or_default().push(stmt.clone());
        false
    });
    later.substitute(&mut |var| shared.get(var));
    for (place, stmt) in std::mem::take(primal).into_iter().enumerate() {
        primal.push(stmt);
        primal.extend(moved.remove(&place).into_iter().flatten());
    }
}
