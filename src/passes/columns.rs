//! Unrolls the loops along the rows of a narrow matrix of bound data.
//!
//! ```text
//! loop i { r = sum k { x[i, k] * b[k] };  loop k { t[k] += r * x[i, k] } }
//!     =>    loop i { r = x[i, 0] * b[0] + ..;  t[0] += r * x[i, 0];  .. }
//! ```
//!
//! `precompute` then stores each column on its own, and `promote` keeps each `t[k]` in a register.
//! So the rows run side by side, and no lanes are summed until the last.

use crate::ir::*;

/// The most columns. A wider row fills enough vectors by itself.
const COLUMNS: i64 = 32;
/// The most statements for one column.
const BODY_SIZE: usize = 8;
/// The partial sums of a row, which hide the latency of its additions.
const CHAINS: usize = 4;

/// Gives whether it unrolled any. The matrix must have `least` rows.
pub fn columns(program: &mut Program, least: usize) -> bool {
    let (tables, mut changed) = (program.tables(), false);
    program.replace_stmts(|e, mut stmt| {
        if let Op::Loop(outer) = &mut stmt.op
            && let Some(rows) = outer.count().and_then(|count| e.vars.int(count))
            && rows >= least as i64
            && outer.is_parallel()
        {
            let width = |inner| narrow_width(inner, outer.index(), &tables, &e.vars);
            let widths = outer
                .body
                .stmts
                .iter()
                .map(|stmt| stmt.as_loop().map(width));
            let widths: Vec<_> = widths.collect();
            // A loop that stayed would take the lanes, and the rows with them.
            if widths.iter().any(Option::is_some) && !widths.contains(&Some(None)) {
                e.open();
                for (inner, width) in outer.body.stmts.drain(..).zip(widths) {
                    match width.flatten() {
                        Some(width) => unroll(e, &inner, width),
                        None => e.push(inner),
                    }
                }
                outer.body.stmts = e.close(Vec::new(), Vec::new()).stmts;
                changed = true;
            }
        }
        e.push(stmt);
    });
    changed
}

/// The trip count of a small loop that reads along a table's row, and only sums.
fn narrow_width(inner: &Loop, row: Var, tables: &VarMap<Table>, vars: &Vars) -> Option<i64> {
    let reads_row = |stmt: &Stmt| match stmt.prim() {
        Some((Prim::Index, &[table, i, k])) => {
            tables.contains_key(&table) && [i, k] == [row, inner.index()]
        }
        _ => false,
    };
    let stmts = &inner.body.stmts;
    let is_light = |stmt: &Stmt| stmt.prim().is_some_and(|(prim, _)| !prim.is_call());
    let fits = stmts.len() <= BODY_SIZE
        && stmts.iter().all(is_light)
        && stmts.iter().any(reads_row)
        && inner.outputs.iter().all(|o| matches!(o, Output::Sum(_)));
    (vars.int(inner.count()?)).filter(|width| fits && (1..=COLUMNS).contains(width))
}

fn unroll(e: &mut Emitter, stmt: &Stmt, width: i64) {
    let inner = stmt.as_loop().expect("a loop");
    let mut sums = vec![Vec::new(); inner.outputs.len()];
    for column in 0..width {
        let index = e.constant(column);
        for (chains, term) in sums.iter_mut().zip(e.inline(&inner.body, &[index])) {
            match chains.get_mut(column as usize % CHAINS) {
                Some(sum) => *sum = e.binary(Binary::Add, *sum, term),
                None => chains.push(term),
            }
        }
    }
    for ((output, chains), &result) in inner.outputs.iter().zip(sums).zip(&stmt.results) {
        let &Output::Sum(init) = output else {
            unreachable!("it only sums");
        };
        (chains.into_iter()).fold(init, |sum, chain| e.binary(Binary::Add, sum, chain));
        let last = e.frames.last_mut().and_then(|stmts| stmts.last_mut());
        last.expect("an addition").results[0] = result;
    }
}
