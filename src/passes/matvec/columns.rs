//! Stores a narrow constant matrix by columns, and unrolls the loops along its rows.

use std::sync::Arc;

use super::is_light;
use crate::ir::*;

/// The most columns. A wider row fills enough vectors by itself.
const COLUMNS: i64 = 64;
/// The partial sums of a row, which hide the latency of its additions.
const CHAINS: usize = 4;
/// The floats in a cache line.
const LINE: usize = 8;

pub struct Columns {
    tables: VarMap<Table>,
    transposed: VarMap<Table>,
}

impl Columns {
    pub fn new(tables: VarMap<Table>) -> Self {
        let transposed = VarMap::default();
        Self { tables, transposed }
    }

    /// If every inner loop runs along the row of a narrow table, makes them read its transpose. One
    /// that did not would take the lanes from the rows.
    pub fn transpose(&mut self, e: &mut Emitter, outer: &mut Loop) -> bool {
        let Some(rows) = outer.count().and_then(|count| e.vars.int(count)) else {
            return false;
        };
        let (row, tables) = (outer.index(), &self.tables);
        let matrix = |stmt: &Stmt, column: Var| match stmt.prim()? {
            (Prim::Index, &[array, i, k]) if [i, k] == [row, column] => {
                let shape = &tables.get(&array)?.1.shape;
                (shape.len() == 2 && shape[0] as i64 >= rows).then_some(array)
            }
            _ => None,
        };
        let is_narrow = |inner: &Loop| {
            let width = inner.count().and_then(|count| e.vars.int(count));
            width.is_some_and(|width| (1..=COLUMNS).contains(&width))
                && is_light(inner)
                && inner.outputs.iter().all(|o| matches!(o, Output::Sum(_)))
                && (inner.body.stmts.iter()).any(|stmt| matrix(stmt, inner.index()).is_some())
        };
        if !(outer.body.stmts.iter().filter_map(Stmt::as_loop)).all(is_narrow) {
            return false;
        }
        for stmt in &mut outer.body.stmts {
            let Op::Loop(inner) = &mut stmt.op else {
                continue;
            };
            let column = inner.index();
            for read in &mut inner.body.stmts {
                if let Some(array) = matrix(read, column) {
                    let table = self.transposed.entry(array);
                    let table = table.or_insert_with(|| transposed(&tables[&array]));
                    let table = e.prim(Prim::Table(table.clone()), &[]);
                    read.op = Op::Prim(Prim::Index, [table, column, row][..].into());
                }
            }
        }
        true
    }
}

/// Each column is padded to an odd number of cache lines, which spreads them over the cache's sets.
fn transposed(Table(scalar, matrix): &Table) -> Table {
    let (height, width) = (matrix.shape[0], matrix.shape[1]);
    let padded = height.next_multiple_of(LINE) | LINE;
    let column = |k| (0..padded).map(move |i| i.min(height - 1) * width + k);
    let offsets: Vec<usize> = (0..width).flat_map(column).collect();
    let (shape, elements) = (vec![width, padded], matrix.elements.pick(1, &offsets));
    Table(*scalar, Arc::new(Array { shape, elements }))
}

/// Unrolls each loop of a region for which `transpose` held.
pub fn unroll(e: &mut Emitter, region: &mut Region) {
    e.open();
    let outside = e.at;
    for stmt in region.stmts.drain(..) {
        e.at = stmt.at;
        match stmt.as_loop() {
            Some(inner) => unroll_sums(e, inner, &stmt.results),
            None => e.push(stmt),
        }
    }
    e.at = outside;
    region.stmts = e.close(Vec::new(), Vec::new()).stmts;
}

fn unroll_sums(e: &mut Emitter, inner: &Loop, results: &[Var]) {
    let width = inner.count().and_then(|count| e.vars.int(count));
    let mut sums = vec![Vec::new(); inner.outputs.len()];
    for column in 0..width.expect("a constant count") {
        let index = e.constant(column);
        for (chains, term) in sums.iter_mut().zip(e.inline(&inner.body, &[index])) {
            match chains.get_mut(column as usize % CHAINS) {
                Some(sum) => *sum = e.binary(Binary::Add, *sum, term),
                None => chains.push(term),
            }
        }
    }
    for ((output, chains), &result) in inner.outputs.iter().zip(sums).zip(results) {
        let &Output::Sum(init) = output else {
            unreachable!("it only sums");
        };
        (chains.into_iter()).fold(init, |sum, chain| e.binary(Binary::Add, sum, chain));
        let last = e.frames.last_mut().and_then(|stmts| stmts.last_mut());
        last.expect("an addition").results[0] = result;
    }
}
