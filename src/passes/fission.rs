//! Splits off the results of an inner loop or branch that are the same on every outer trip.
//!
//! Forward mode computes values and tangents together. In a loop over directions only the tangents
//! change, and once the values have a statement of their own the simplifier hoists it.

use crate::analysis::{Graph, has_effects};
use crate::ir::*;

/// Gives whether anything was split.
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
    let mut graph = Graph::default();
    link(&looped.body, None, &mut graph, vars);
    let changing = graph.downstream(looped.carried().map(|c| c.0).chain([looped.index()]));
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

/// Links each variable to all that depend on it. `control` stands for whether the region runs.
fn link(region: &Region, control: Option<Var>, graph: &mut Graph, vars: &mut Vars) {
    for stmt in &region.stmts {
        Graph::moves(stmt, |from, to| graph.link(from, to));
        let decider = match &stmt.op {
            Op::Prim(prim, args) => {
                let changes_total = *prim == Prim::Accumulate
                    || (prim.is_view() && vars.ty(args[0]).is_accumulator());
                let total = args.first().filter(|_| changes_total);
                for &target in stmt.results.iter().chain(total) {
                    args.iter()
                        .chain(&control)
                        .for_each(|&arg| graph.link(arg, target));
                }
                total
                    .iter()
                    .zip(&stmt.results)
                    .for_each(|(&&total, &part)| graph.link(part, total));
                continue;
            }
            Op::If(condition, _) => *condition,
            Op::Loop(looped) => {
                for (k, output) in looped.outputs.iter().enumerate() {
                    let operands = match output {
                        Output::Sum(init) => std::slice::from_ref(init),
                        Output::Stack(dims) => dims,
                        _ => &[],
                    };
                    let sources = operands.iter().chain([&looped.body.results[k]]);
                    sources.for_each(|&source| graph.link(source, stmt.results[k]));
                }
                let (Trips::Count(var) | Trips::While(var)) = looped.trips;
                var
            }
            _ => unreachable!("not an operation of the core stage"),
        };
        let runs = vars.fresh(Type::BOOL);
        control
            .into_iter()
            .chain([decider])
            .for_each(|source| graph.link(source, runs));
        stmt.results
            .iter()
            .for_each(|&result| graph.link(runs, result));
        for inner in stmt.op.regions() {
            link(inner, Some(runs), graph, vars);
        }
    }
}
