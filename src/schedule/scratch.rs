//! The buffers that a recurrence takes once, for the vectors that each step makes and drops.

use super::Context;
use crate::ir::*;

/// Room for one vector.
pub struct Scratch {
    /// It is known before the loop.
    pub length: Var,
    /// They hold floats, and each is dead before the next is made.
    pub vectors: Vec<Var>,
}

pub(super) fn of(cx: &Context, looped: &Loop) -> Vec<Scratch> {
    let (body, buffers) = (&looped.body, &cx.schedule.buffers);
    let is_split = cx.schedule.pieces.of_region(body).is_some();
    if looped.is_parallel() || looped.count().is_none() || !looped.has_loops() || is_split {
        return Vec::new();
    }
    let mut last_uses = VarMap::default();
    for (at, stmt) in body.stmts.iter().enumerate() {
        let arrays = |var: &Var| !cx.vars.ty(*var).is_scalar();
        last_uses.extend(
            stmt.results
                .iter()
                .copied()
                .filter(arrays)
                .map(|var| (var, at)),
        );
        stmt.uses(&mut |var| {
            _ = last_uses
                .entry(buffers.root(var))
                .and_modify(|last| *last = at)
        });
    }
    for &result in &body.results {
        last_uses.remove(&buffers.root(result));
    }
    let mut found: Vec<Scratch> = Vec::new();
    for (at, stmt) in body.stmts.iter().enumerate() {
        let length = stmt.as_loop().and_then(Loop::count);
        let Some(length) = length.filter(|&n| cx.affine.is_outside(n, looped.index())) else {
            continue;
        };
        let is_temporary = |var: &Var| {
            *cx.vars.ty(*var) == Type::array(Type::F64, 1)
                && last_uses.contains_key(var)
                && !buffers.escaping.contains(var)
                && !buffers.on_stack.contains_key(var)
        };
        let outputs = stmt.as_loop().into_iter().flat_map(|inner| &inner.outputs);
        let built = outputs
            .zip(&stmt.results)
            .filter(|(o, _)| **o == Output::Collect);
        for vector in built.map(|pair| *pair.1).filter(is_temporary) {
            let is_free = |own: &&mut Scratch| {
                own.length == length && own.vectors.last().is_some_and(|v| last_uses[v] < at)
            };
            match found.iter_mut().find(is_free) {
                Some(own) => own.vectors.push(vector),
                None => found.push(Scratch {
                    length,
                    vectors: vec![vector],
                }),
            }
        }
    }
    found
}
