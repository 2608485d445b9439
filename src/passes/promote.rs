//! Keeps in a register what a loop adds to one element in every iteration.
//!
//! ```text
//! loop n |i| { total[k] += x }    =>    s = loop n (sum) |i| { yield x };  if n > 0 { total[k] += s }
//! ```

use crate::ir::*;

pub fn promote(mut program: Program) -> Program {
    program.replace_stmts(|e, mut stmt| {
        let after = take_additions(e, &mut stmt);
        let count = stmt.as_loop().and_then(Loop::count);
        e.push(stmt);
        if let Some(count) = count.filter(|_| !after.is_empty()) {
            let zero = e.constant(0_i64);
            let ran = e.binary(Binary::Lt, zero, count);
            let additions = Region {
                stmts: after,
                ..Region::default()
            };
            e.branch(ran, additions, Region::default());
        }
    });
    program
}

/// Gives the accumulations that were taken out of a counted loop.
fn take_additions(e: &mut Emitter, stmt: &mut Stmt) -> Vec<Stmt> {
    let Op::Loop(looped) = &mut stmt.op else {
        return Vec::new();
    };
    let mut local: VarSet = looped.carried().map(|(param, ..)| param).collect();
    local.insert(looped.index());
    local.extend(
        looped
            .body
            .stmts
            .iter()
            .flat_map(|s| s.results.iter().copied()),
    );
    let is_counted = looped.count().is_some();
    let is_fixed = |stmt: &mut Stmt| match stmt.prim() {
        Some((Prim::Accumulate, [place @ .., _])) => {
            is_counted && !place.iter().any(|var| local.contains(var))
        }
        _ => false,
    };
    let mut additions: Vec<Stmt> = looped.body.stmts.extract_if(.., is_fixed).collect();
    for addition in &mut additions {
        if let Op::Prim(_, args) = &mut addition.op
            && let Some(value) = args.last_mut()
        {
            let sum = e.vars.fresh(Type::F64);
            looped.outputs.push(Output::Sum(e.constant(-0.0)));
            looped.body.results.push(std::mem::replace(value, sum));
            stmt.results.push(sum);
        }
    }
    additions
}
