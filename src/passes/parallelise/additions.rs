//! An array whose elements are only added to becomes an accumulator.

use super::sums::{Escape, Uses, nothing};
use super::{Carried, defining, replace_stmts};
use crate::ir::*;

/// Gives the statements that must follow the loop, or none if it has not been changed.
pub fn accumulate(
    e: &mut Emitter,
    looped: &mut Loop,
    results: &mut VarList,
    carried: &Carried,
) -> Vec<Stmt> {
    let Some(reads) = old_values(&e.vars, looped, carried) else {
        return Vec::new();
    };
    let versions = &carried.versions.all;
    let (total, nothing) = (e.prim(Prim::Open, &[carried.init]), nothing(e, Scalar::F64));
    looped.outputs.remove(carried.output);
    looped.body.results.remove(carried.output);
    results.remove(carried.output);
    replace_stmts(e, &mut looped.body, |e, stmt| match stmt.prim() {
        Some((Prim::Update, [array, indices @ .., value])) if versions.contains(array) => {
            e.accumulate(total, indices, *value);
        }
        _ => e.push(stmt),
    });
    // The reads, and the branches and loops that hand the array on, are left as dead code.
    looped.body.substitute(&mut |var| match var {
        _ if reads.contains(&var) => nothing,
        _ if versions.contains(&var) => carried.init,
        _ => var,
    });
    defining(e, carried.result, |e| e.prim(Prim::Close, &[total]))
}

/// The elements that are read, if each is only added to and written back, and nothing else is
/// written.
fn old_values(vars: &Vars, looped: &Loop, carried: &Carried) -> Option<VarSet> {
    let ty = vars.ty(carried.param);
    if ty.scalar() != Scalar::F64 || ty.is_nested() {
        return None;
    }
    let (mut reads, mut writes) = (Vec::new(), VarMap::default());
    for stmt in &carried.versions.accesses {
        match stmt.prim()? {
            (Prim::Index, place) if place.len() == 1 + ty.rank() => {
                reads.push((stmt.results[0], place))
            }
            (Prim::Update, [place @ .., _]) => _ = writes.insert(stmt.results[0], place),
            _ => return None,
        }
    }
    let uses = Uses::of(&looped.body);
    for &(read, place) in &reads {
        for escape in uses.of_total(vars, read)? {
            let Escape::Written(write) = escape else {
                return None;
            };
            writes.remove(&write).filter(|&written| written == place)?;
        }
    }
    writes
        .is_empty()
        .then(|| reads.iter().map(|&(read, _)| read).collect())
}
