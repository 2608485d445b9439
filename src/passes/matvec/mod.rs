//! Loops over a matrix's rows that multiply it, or its transpose, by a vector.
//!
//! The transpose adds every row to the same elements, so each addition waits for the last one's
//! store. In tiles of rows that stay in the cache, those sums are kept in registers instead:
//!
//! ```text
//! loop i { r = sum k { x[i, k] * b[k] };  loop k { t[k] += r * x[i, k] } }
//!     =>    loop tile { r = build i { sum k { .. } };  loop k { loop i { t[k] += r[i] * x[i, k] } } }
//! ```
//!
//! A narrow matrix that is constant, as bound data are, is also stored by columns. The loops along
//! its rows are then unrolled, so that the rows run side by side.

mod columns;

use crate::ir::*;
use columns::Columns;

/// The most statements for one element of the matrix.
const BODY_SIZE: usize = 8;
/// The elements of a tile, which fill half of a first-level cache.
const TILE_ELEMENTS: i64 = 2048;
/// The columns whose sums share one loop over a tile's rows.
const SUMS: usize = 12;

/// Gives whether it changed any loop. One of under `least` rows is left, and a tile has up to eight
/// times as many.
pub fn matvec(program: &mut Program, least: i64) -> bool {
    let nests = program.body.stmts.iter().filter_map(Stmt::as_loop);
    let outermost: VarSet = nests.filter(|l| l.has_loops()).map(Loop::index).collect();
    if outermost.is_empty() {
        return false;
    }
    let (mut columns, mut changed) = (Columns::new(program.tables()), false);
    program.replace_stmts(|e, mut stmt| {
        let Op::Loop(outer) = &mut stmt.op else {
            return e.push(stmt);
        };
        let is_long = |&count: &Var| e.vars.int(count).is_none_or(|count| count >= least);
        let Some(count) = outer
            .count()
            .filter(is_long)
            .filter(|_| is_flat_nest(outer))
        else {
            return e.push(stmt);
        };
        let by_columns = columns.transpose(e, outer);
        let only_sums = outer.outputs.iter().all(|o| matches!(o, Output::Sum(_)));
        let additions = match only_sums && (by_columns || outermost.contains(&outer.index())) {
            true => take_additions(outer, &e.vars),
            false => Vec::new(),
        };
        changed |= by_columns || !additions.is_empty();
        if by_columns {
            columns::unroll(e, &mut outer.body);
        }
        if !additions.is_empty() {
            let rows = tile_rows(e, count, &additions, by_columns, 8 * least);
            **outer = tiled(e, (**outer).clone(), rows, &additions, by_columns);
        }
        e.push(stmt);
    });
    changed
}

fn is_flat_nest(outer: &Loop) -> bool {
    let is_deep = |stmt: &Stmt| {
        stmt.op
            .regions()
            .iter()
            .any(|r| r.any(&mut |s| s.as_loop().is_some()))
    };
    outer.is_parallel() && outer.has_loops() && !outer.body.stmts.iter().any(is_deep)
}

fn is_light(inner: &Loop) -> bool {
    let is_light = |stmt: &Stmt| stmt.prim().is_some_and(|(prim, _)| !prim.is_call());
    inner.body.stmts.len() <= BODY_SIZE && inner.body.stmts.iter().all(is_light)
}

/// A loop that adds a multiple of a row to the same places in every outer iteration.
struct Addition {
    count: Var,
    /// Its parameters are the column, the row, and then the `factors`.
    body: Region,
    /// The floats that it takes from the outer iteration.
    factors: Vec<Var>,
    at: Position,
}

fn take_additions(outer: &mut Loop, vars: &Vars) -> Vec<Addition> {
    let row = outer.index();
    let local: VarSet = (outer.body.stmts.iter().flat_map(|s| s.results.clone())).collect();
    let addition = |stmt: &Stmt| {
        let inner = stmt
            .as_loop()
            .filter(|l| l.outputs.is_empty() && is_light(l))?;
        let count = inner.count().filter(|&count| count != row)?;
        let mut factors = stmt.free().to_vec();
        factors.retain(|var| local.contains(var));
        let mut of_row: VarSet = factors.iter().copied().chain([row]).collect();
        let mut reads_row = false;
        for stmt in &inner.body.stmts {
            match stmt.prim()? {
                (Prim::Accumulate, [place @ .., _]) if place.iter().any(|v| of_row.contains(v)) => {
                    return None;
                }
                (prim, args) if args.iter().any(|arg| of_row.contains(arg)) => {
                    of_row.extend(&stmt.results);
                    reads_row |= *prim == Prim::Index
                        && args.contains(&row)
                        && args.contains(&inner.index());
                }
                _ => {}
            }
        }
        let mut body = inner.body.clone();
        body.params.extend([row].iter().chain(&factors));
        let fits = reads_row && factors.iter().all(|&var| *vars.ty(var) == Type::F64);
        fits.then_some(Addition {
            count,
            body,
            factors,
            at: stmt.at,
        })
    };
    let mut additions = Vec::new();
    (outer.body.stmts).retain(|stmt| addition(stmt).map(|found| additions.push(found)).is_none());
    additions
}

fn tile_rows(
    e: &mut Emitter,
    count: Var,
    additions: &[Addition],
    by_columns: bool,
    most: i64,
) -> Var {
    match e.vars.int(count) {
        Some(rows) if by_columns && rows <= 2 * most => count,
        _ if by_columns => e.constant(most),
        _ => {
            let [one, elements, fewest, most] =
                [1, TILE_ELEMENTS, most / 16, most].map(|k| e.constant(k));
            let width = (additions.iter()).fold(one, |all, a| e.binary(Binary::Max, all, a.count));
            let fitting = e.binary(Binary::Div, elements, width);
            // Whole vectors of rows.
            let spare = e.binary(Binary::Rem, fitting, fewest);
            let rows = e.binary(Binary::Sub, fitting, spare);
            let rows = e.binary(Binary::Max, rows, fewest);
            e.binary(Binary::Min, rows, most)
        }
    }
}

/// The loop over tiles of so many rows, with the outputs of `outer`.
fn tiled(
    e: &mut Emitter,
    mut outer: Loop,
    rows: Var,
    additions: &[Addition],
    by_columns: bool,
) -> Loop {
    let [zero, one] = [0_i64, 1].map(|k| e.constant(k));
    let count = e.binary(Binary::Max, outer.count().expect("a counted loop"), zero);
    let (whole, rest) = (
        e.binary(Binary::Div, count, rows),
        e.binary(Binary::Rem, count, rows),
    );
    let rest = e.binary(Binary::Min, rest, one);
    let tiles = e.binary(Binary::Add, whole, rest);

    let tile = e.vars.fresh(Type::I64);
    e.open();
    let first = e.binary(Binary::Mul, tile, rows);
    let left = e.binary(Binary::Sub, count, first);
    let rows = e.binary(Binary::Min, left, rows);
    let factors: Vec<Var> = additions.iter().flat_map(|a| a.factors.clone()).collect();
    let sum_count = outer.outputs.len();
    outer.body.results.extend(&factors);
    let results = e.counted(rows, |e, offset| {
        let row = e.binary(Binary::Add, first, offset);
        let yields = e.inline(&outer.body, &[row]).into_iter().enumerate();
        let output = |(k, value): (usize, Var)| match e.ty(value).holds_floats() {
            _ if k >= sum_count => (Output::Collect, value),
            true => (Output::Sum(e.constant(-0.0)), value),
            false => (Output::Sum(zero), value),
        };
        yields.map(output).collect()
    });
    let stored: VarMap<Var> = factors
        .into_iter()
        .zip(results[sum_count..].to_vec())
        .collect();
    for addition in additions {
        let outside = std::mem::replace(&mut e.at, addition.at);
        let down = |e: &mut Emitter, columns: &[Var]| {
            e.counted(rows, |e, offset| {
                let mut args = vec![zero, e.binary(Binary::Add, first, offset)];
                args.extend(
                    addition
                        .factors
                        .iter()
                        .map(|f| e.index(stored[f], &[offset])),
                );
                for &column in columns {
                    args[0] = column;
                    e.inline(&addition.body, &args);
                }
                Vec::new()
            });
            Vec::new()
        };
        match e.vars.int(addition.count).filter(|_| by_columns) {
            Some(width) => {
                let columns: Vec<Var> = (0..width).map(|k| e.constant(k)).collect();
                let each = columns.len().div_ceil(columns.len().div_ceil(SUMS));
                columns
                    .chunks(each)
                    .for_each(|columns| _ = down(e, columns));
            }
            None => _ = e.counted(addition.count, |e, column| down(e, &[column])),
        }
        e.at = outside;
    }
    Loop {
        iterations: Iterations::Count(tiles),
        body: e.close(vec![tile], results[..sum_count].to_vec()),
        ..outer
    }
}
