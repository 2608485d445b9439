//! Splits off the outputs of a loop that only scale or copy another array, so that producer fusion
//! can compute them where they are read.
//!
//! ```text
//! a, s = loop i { c * x[i], .. }    =>    a = build i { c * x[i] };  s = loop i { .. }
//! ```

use crate::analysis::has_effects;
use crate::ir::*;

/// The most statements of an array that is cheaper to recompute than to store.
const COPY_SIZE: usize = 3;

/// Gives whether it split anything.
pub fn copy_fission(program: &mut Program) -> bool {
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

/// The loop with its `k`th output alone, if that takes one read and a little multiplying. A
/// check may be all that is left of a read that the output needs, so a loop with one stays whole.
fn as_copy(stmt: &Stmt, k: usize, vars: &Vars) -> Option<Stmt> {
    let looped = stmt
        .as_loop()
        .filter(|l| l.is_parallel() && l.outputs[k] == Output::Collect)?;
    if looped.body.stmts.iter().any(Stmt::is_check) {
        return None;
    }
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
                iterations: looped.iterations,
                outputs: vec![Output::Collect],
                body,
                is_statement: false,
            })),
            at: stmt.at,
        },
    )
}
