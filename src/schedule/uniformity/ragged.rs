//! Inner loops that the lanes leave at different times.

use super::{Reason, Walk};
use crate::ir::*;
use crate::schedule::Context;

/// It runs until the last lane has left, with the others masked.
pub struct Ragged {
    /// The integers that are the iterations left plus a constant, as the reverse of a recurrence
    /// has. If there are any, the lanes start at different times and end together. These are then
    /// the same in all lanes, so a tape is read with no gather.
    pub countdowns: Vec<(Var, i64)>,
}

/// Gives whether the loop is ragged.
pub(super) fn note(walk: &mut Walk, looped: &Loop) -> Result<bool, Reason> {
    let (Iterations::Count(limit) | Iterations::While(limit)) = looped.iterations;
    if !walk.varies(limit) {
        return Ok(false);
    }
    if !walk.found.ragged.contains_key(&looped.index()) {
        if !can_keep_arrays(looped, walk.cx.vars) {
            return Err(Reason::InnerLengthVaries);
        }
        let countdowns = countdowns(walk.cx, looped);
        walk.fixed.extend(countdowns.iter().map(|pair| pair.0));
        walk.vary_if(!countdowns.is_empty(), looped.index())?;
        (walk.found.ragged).insert(looped.index(), Ragged { countdowns });
        walk.changed = true;
    }
    for (param, ..) in looped.carried() {
        walk.vary_if(true, param)?;
        if walk.found.uneven(param) != 0 {
            return Err(Reason::SizeVaries);
        }
    }
    Ok(true)
}

/// A lane that has left copies its state into each next one. Scalar code hands an array on in
/// constant time, so that is allowed only where each iteration makes a new one anyway.
fn can_keep_arrays(looped: &Loop, vars: &Vars) -> bool {
    let mut new = VarSet::default();
    for stmt in &looped.body.stmts {
        match &stmt.op {
            Op::Prim(Prim::Fill | Prim::Pack, _) => new.extend(&stmt.results),
            Op::Prim(prim, args) if prim.takes_over() && new.contains(&args[0]) => {
                new.remove(&args[0]);
                new.extend(&stmt.results);
            }
            Op::Loop(inner) => {
                let built = inner.outputs.iter().zip(&stmt.results);
                new.extend(built.filter(|pair| pair.0.is_array()).map(|pair| pair.1));
            }
            _ => {}
        }
    }
    let mut yields = looped.outputs.iter().zip(&looped.body.results);
    yields.all(|(output, next)| match *output {
        Output::Carry { same_shape, .. } if !vars.ty(*next).is_scalar() => {
            same_shape && !vars.ty(*next).is_nested() && new.remove(next)
        }
        _ => true,
    })
}

/// A loop that builds an array has none, since it writes that from the start.
fn countdowns(cx: &Context, looped: &Loop) -> Vec<(Var, i64)> {
    let builds = looped.outputs.iter().any(Output::is_array);
    let (Some(count), false) = (looped.count(), builds) else {
        return Vec::new();
    };
    let mut found = Vec::new();
    looped.body.walk(&mut |stmt| {
        if let Some((Prim::Binary(Binary::Add | Binary::Sub), _)) = stmt.prim()
            && cx.vars.ty(stmt.results[0]).is(Scalar::I64)
        {
            let beyond_left = [(stmt.results[0], 1), (count, -1), (looped.index(), 1)];
            let constant = cx.affine.constant_sum(&beyond_left, |var| var, cx.vars);
            found.extend(constant.map(|constant| (stmt.results[0], constant)));
        }
    });
    found
}
