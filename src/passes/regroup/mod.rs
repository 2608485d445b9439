//! Rearranges the iterations of a parallel loop by the bound data that they read.
//!
//! Iterations that read the same data do the same work, so one of them runs, with a weight:
//!
//! ```text
//! sum i { f(group[i], y[i]) }    =>    sum j { count[j] * f(group'[j], y'[j]) }
//! ```
//!
//! Where the data choose among a few inner lengths or sides of a branch, each choice gets a loop of
//! its own, in which it is a constant:
//!
//! ```text
//! loop i { loop m[i] { .. } }    =>    loop j { loop 2 { .. } };  loop k { loop 3 { .. } }
//! ```

mod plan;

use std::sync::Arc;

use crate::ir::*;
use plan::{Group, Plan};

/// Gives whether it changed any loop. The groups have `least` iterations on average, or more.
pub fn regroup(program: &mut Program, least: usize) -> bool {
    let (tables, mut changed) = (program.tables(), false);
    program.replace_stmts(|e, stmt| {
        let planned = |looped| Some((looped, Plan::of(looped, &tables, &e.vars, least)?));
        match stmt.as_loop().and_then(planned) {
            Some((looped, plan)) => {
                emit(e, looped, &stmt.results, &plan);
                changed = true;
            }
            None => e.push(stmt),
        }
    });
    changed
}

/// Each output passes from one group's loop to the next. An array is filled as an accumulator.
fn emit(e: &mut Emitter, looped: &Loop, results: &[Var], plan: &Plan) {
    let start = |output: &Output| match *output {
        Output::Sum(init) => init,
        Output::Max => e.constant(f64::NEG_INFINITY),
        _ => {
            let (zero, count) = (e.constant(-0.0), looped.count().expect("a counted loop"));
            let zeros = e.prim(Prim::Fill, &[zero, count]);
            e.prim(Prim::Open, &[zeros])
        }
    };
    let mut totals: Vec<Var> = looped.outputs.iter().map(start).collect();
    for group in &plan.groups {
        let count = e.constant(group.iterations.len() as i64);
        let found = e.counted(count, |e, index| {
            let (original, yields) = iteration(e, looped, plan, group, index);
            let mut outputs = Vec::new();
            for ((output, &total), value) in looped.outputs.iter().zip(&totals).zip(yields) {
                match output {
                    Output::Sum(_) => outputs.push((Output::Sum(total), value)),
                    Output::Max => outputs.push((Output::Max, value)),
                    _ => e.accumulate(total, &[original], value),
                }
            }
            outputs
        });
        let reductions = looped.outputs.iter().zip(&mut totals);
        for ((output, total), found) in reductions.filter(|pair| !pair.0.is_array()).zip(found) {
            *total = match output {
                Output::Max => e.binary(Binary::Max, *total, found),
                _ => found,
            };
        }
    }
    for (&result, total) in results.iter().zip(totals) {
        let op = match e.ty(total) {
            Type::Scalar(scalar) => Prim::Cast(*scalar),
            _ => Prim::Close,
        };
        let mut stmt = e.statement(Op::Prim(op, [total][..].into()));
        stmt.results[0] = result;
        e.push(stmt);
    }
}

/// Emits the body for one of a group's iterations. Gives its index in the whole loop, and its yields.
fn iteration(
    e: &mut Emitter,
    looped: &Loop,
    plan: &Plan,
    group: &Group,
    index: Var,
) -> (Var, Vec<Var>) {
    let original = read(
        e,
        group.iterations.iter().map(|&i| i as i64).collect(),
        index,
    );
    let mut columns = VarMap::default();
    for (var, Table(scalar, array)) in &plan.columns {
        let rows = Table(*scalar, Arc::new(array.rows(&group.iterations)));
        columns.insert(*var, e.prim(Prim::Table(rows), &[]));
    }
    let mut renamer = Renamer::default();
    let mut body = renamer.copy_region(&mut e.vars, &looped.body);
    let old = body.params[0];
    body.rewrite(&mut |region| {
        for stmt in &mut region.stmts {
            if let Op::Prim(Prim::Index, args) = &mut stmt.op
                && let Some(&column) = columns.get(&args[0]).filter(|_| args[1] == old)
            {
                args[..2].copy_from_slice(&[column, index]);
            }
        }
    });
    let keys = plan.keys.iter().zip(&group.values);
    let mut known = Renamer(
        keys.map(|(&key, &x)| (renamer.get(key), e.constant(x)))
            .collect(),
    );
    known.0.insert(old, original);
    body.substitute(&mut |var| known.get(var));
    if let Some(weights) = &plan.weights {
        let weight = read(
            e,
            group.iterations.iter().map(|&i| weights[i]).collect(),
            index,
        );
        weigh(e, &mut body, &looped.outputs, weight);
    }
    body.stmts.into_iter().for_each(|stmt| e.push(stmt));
    (original, body.results)
}

fn read(e: &mut Emitter, column: Vec<i64>, index: Var) -> Var {
    let (shape, elements) = (vec![column.len()], Elements::I64(column));
    let table = Table(Scalar::I64, Arc::new(Array { shape, elements }));
    let table = e.prim(Prim::Table(table), &[]);
    e.index(table, &[index])
}

/// Makes a body count so many times in its sums, and in what it adds to outer accumulators.
fn weigh(e: &mut Emitter, body: &mut Region, outputs: &[Output], count: Var) {
    let weight = e.cast(Scalar::F64, count);
    let mut own = VarSet::default();
    body.walk(&mut |stmt| match stmt.prim() {
        Some((Prim::Open, _)) => own.extend(&stmt.results),
        Some((prim, args)) if prim.is_view() && own.contains(&args[0]) => own.extend(&stmt.results),
        _ => {}
    });
    body.rewrite(&mut |region| {
        e.open();
        for mut stmt in std::mem::take(&mut region.stmts) {
            if let Op::Prim(Prim::Accumulate, args) = &mut stmt.op
                && let [total, .., value] = &mut args[..]
                && !own.contains(total)
            {
                *value = e.binary(Binary::Mul, *value, weight);
            }
            e.push(stmt);
        }
        region.stmts = e.close(Vec::new(), Vec::new()).stmts;
    });
    e.open();
    for (output, value) in outputs.iter().zip(&mut body.results) {
        if let Output::Sum(_) = output {
            let times = if e.ty(*value).holds_floats() {
                weight
            } else {
                count
            };
            *value = e.binary(Binary::Mul, *value, times);
        }
    }
    body.stmts.extend(e.close(Vec::new(), Vec::new()).stmts);
}
