//! Gives some results of a loop or branch a statement of their own, which can then go elsewhere.

use crate::analysis::{has_effects, influenced};
use crate::ir::*;

/// The most statements of an array that is cheaper to recompute than to store.
const COPY_SIZE: usize = 3;

/// Splits off the arrays that only scale or copy another, so that their readers can inline them.
/// Gives whether there were any.
pub fn split_copies(program: &mut Program) -> bool {
    let Program { vars, body } = program;
    let mut found = false;
    body.rewrite(&mut |region| {
        for mut stmt in std::mem::take(&mut region.stmts) {
            for k in 0..stmt.results.len() {
                if let Some(copy) = as_copy(&stmt, k, vars) {
                    let mut copy = Renamer::default().copy(vars, &copy);
                    std::mem::swap(&mut stmt.results[k], &mut copy.results[0]);
                    region.stmts.push(copy);
                    found = true;
                }
            }
            region.stmts.push(stmt);
        }
    });
    found
}

/// The loop with its `k`th output alone, if that takes one read and a little multiplying.
fn as_copy(stmt: &Stmt, k: usize, vars: &Vars) -> Option<Stmt> {
    let looped = stmt
        .as_loop()
        .filter(|l| l.is_parallel() && l.outputs[k] == Output::Collect)?;
    let yielded = looped.body.results[k];
    let (mut needed, mut stmts, mut reads) = (vec![yielded], Vec::new(), 0);
    for inner in looped.body.stmts.iter().rev() {
        if inner.results.iter().any(|var| needed.contains(var)) {
            let (prim @ (Prim::Index | Prim::Binary(Binary::Mul) | Prim::Unary(Unary::Neg)), args) =
                inner.prim()?
            else {
                return None;
            };
            reads += usize::from(*prim == Prim::Index);
            needed.extend(args);
            stmts.insert(0, inner.clone());
        }
    }
    let does_more = looped.outputs.len() > 1 || has_effects(stmt, vars);
    let body = Region {
        params: vec![looped.index()],
        stmts,
        results: vec![yielded],
    };
    (does_more && reads == 1 && body.stmts.len() <= COPY_SIZE && vars.ty(yielded).is_scalar()).then(
        || Stmt {
            results: stmt.results[k..=k].into(),
            op: Op::Loop(Box::new(Loop {
                trips: looped.trips,
                outputs: vec![Output::Collect],
                body,
            })),
            at: stmt.at,
        },
    )
}

/// Splits off the results of an inner loop or branch that are the same on every outer trip, for
/// the simplifier to hoist. Gives whether there were any.
pub fn split_invariants(program: &mut Program) -> bool {
    let Program { vars, body } = program;
    let mut found = false;
    body.rewrite(&mut |region| {
        for stmt in &mut region.stmts {
            if let Op::Loop(looped) = &mut stmt.op
                && looped.body.stmts.iter().any(is_candidate)
            {
                found |= split(looped, vars);
            }
        }
    });
    found
}

fn is_candidate(stmt: &Stmt) -> bool {
    stmt.results.len() > 1 && stmt.any(&mut |inner| inner.as_loop().is_some())
}

fn split(looped: &mut Loop, vars: &mut Vars) -> bool {
    let sources = looped.carried().map(|c| c.0).chain([looped.index()]);
    let changing = influenced(&looped.body.stmts, sources, vars);
    let mut found = false;
    for mut stmt in std::mem::take(&mut looped.body.stmts) {
        let is_fixed = |var: &Var| !changing.contains(var);
        let is_mixed = stmt.results.iter().any(is_fixed) && !stmt.results.iter().all(is_fixed);
        if is_mixed && is_candidate(&stmt) && !has_effects(&stmt, vars) {
            let mut copy = Renamer::default().copy(vars, &stmt);
            for (original, copied) in stmt.results.iter_mut().zip(&mut copy.results) {
                if is_fixed(original) {
                    std::mem::swap(original, copied);
                }
            }
            looped.body.stmts.push(copy);
            found = true;
        }
        looped.body.stmts.push(stmt);
    }
    found
}
