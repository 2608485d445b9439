//! Splits off the results of an inner loop or branch that are the same in every outer iteration, so
//! that the simplifier can hoist them.
//!
//! ```text
//! loop i { a, b = loop j { f(j), g(i, j) } }    =>    loop i { a = loop j { f(j) };  b = loop j { g(i, j) } }
//! ```

use crate::analysis::{has_effects, influenced};
use crate::ir::*;

const LANES: i64 = 8;

/// Gives whether it split anything.
pub fn invariant_fission(program: &mut Program) -> bool {
    let Program { vars, body } = program;
    let mut found = false;
    body.rewrite(&mut |region| {
        for stmt in &mut region.stmts {
            if let Op::Loop(looped) = &mut stmt.op
                && looped.body.stmts.iter().any(is_candidate)
                && !is_one_block(looped, vars)
            {
                found |= split(looped, vars);
            }
        }
    });
    found
}

/// Whether all the iterations fit in one vector, where what they share is computed once anyway.
fn is_one_block(looped: &Loop, vars: &Vars) -> bool {
    let count = looped.count().and_then(|count| vars.int(count));
    looped.is_parallel() && count.is_some_and(|count| count <= LANES)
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
