//! Runs a sum over examples a block at a time, so that what each does with a shared matrix becomes
//! one matrix product for the block.
//!
//! ```text
//! sum i { v = ..;  p = w · v;  f(p) }
//!     =>    sum block { V = build i { v };  P = V · wᵀ;  sum i { f(P[i]) } }
//! ```
//! The plain loop stays beside it, for the sizes at which products do not pay.

mod products;
mod trip;

use super::contract::add_product;
use crate::analysis::Product;
use crate::ir::*;
use crate::settings::Batching;
use trip::{Stage, Trip};

/// Gives whether it batched any loop.
pub fn batch_products(program: &mut Program, batching: Batching) -> bool {
    let mut e = Emitter::new(std::mem::take(&mut program.vars));
    let changed = region(&mut e, &mut program.body, batching);
    program.vars = e.vars;
    changed
}

fn region(e: &mut Emitter, outer: &mut Region, batching: Batching) -> bool {
    let mut changed = false;
    e.open();
    for mut stmt in std::mem::take(&mut outer.stmts) {
        e.at = stmt.at;
        // Inside a parallel loop, lanes may run across that.
        let Some(looped) = stmt.as_loop().filter(|looped| looped.is_parallel()) else {
            for inner in stmt.op.regions_mut() {
                changed |= region(e, inner, batching);
            }
            e.push(stmt);
            continue;
        };
        if let Some((count, trip)) = looped.count().zip(Trip::of(looped, e)) {
            let pays = pays(e, count, &trip, batching);
            let batched = e.region(|e| blocks(e, looped, &trip, count, batching.block).to_vec());
            let plain = e.region(|e| e.emit(stmt.op.clone()).to_vec());
            (stmt.op, changed) = (Op::If(pays, Box::new([batched, plain])), true);
        }
        e.push(stmt);
    }
    outer.stmts = e.close(Vec::new(), Vec::new()).stmts;
    changed
}

/// No product may be empty, or a read that it checks might be one that never runs.
fn pays(e: &mut Emitter, count: Var, trip: &Trip, batching: Batching) -> Var {
    let at_least = |e: &mut Emitter, size: Var, least: i64| {
        let least = e.constant(least);
        e.binary(Binary::Le, least, size)
    };
    let (mut all, mut any) = (at_least(e, count, batching.least_trips), e.constant(false));
    for &[a, b] in &trip.matrix_sizes {
        let [shorter, both] = [Binary::Min, Binary::Add].map(|op| e.binary(op, a, b));
        let [runs, is_thick] = [1, batching.least_size].map(|least| at_least(e, shorter, least));
        let is_long = at_least(e, both, 4 * batching.least_size);
        let is_large = e.binary(Binary::And, is_thick, is_long);
        all = e.binary(Binary::And, all, runs);
        any = e.binary(Binary::Or, any, is_large);
    }
    e.binary(Binary::And, all, any)
}

fn blocks(e: &mut Emitter, looped: &Loop, trip: &Trip, count: Var, size: i64) -> VarList {
    let [one, size] = [1, size].map(|k| e.constant(k));
    let last = e.binary(Binary::Sub, count, one);
    let before_last = e.binary(Binary::Div, last, size);
    let blocks = e.binary(Binary::Add, before_last, one);
    e.counted(blocks, |e, block| {
        let first = e.binary(Binary::Mul, block, size);
        let left = e.binary(Binary::Sub, count, first);
        let mut block = Block {
            index: looped.index(),
            first,
            rows: e.binary(Binary::Min, left, size),
            stacked: Renamer::default(),
        };
        let mut sums = VarList::new();
        for stage in &trip.stages {
            sums = block.run(e, stage);
        }
        for (total, product) in &trip.additions {
            add_product(e, total, &block.whole(product));
        }
        looped.outputs.iter().cloned().zip(sums).collect()
    })
}

/// The trips from `first` on.
struct Block {
    index: Var,
    first: Var,
    rows: Var,
    /// For a value of one trip, the array that has a row for each.
    stacked: Renamer,
}

impl Block {
    /// Gives what the stage's loop gives.
    fn run(&mut self, e: &mut Emitter, stage: &Stage) -> VarList {
        let results = e.counted(self.rows, |e, row| {
            let mut args = vec![e.binary(Binary::Add, self.first, row)];
            let imports = stage.body.params[1..].iter();
            args.extend(imports.map(|&var| e.index(self.stacked.get(var), &[row])));
            let yields = e.inline(&stage.body, &args);
            stage.outputs.iter().cloned().zip(yields).collect()
        });
        for (k, output) in stage.outputs.iter().enumerate() {
            if output.is_array() {
                self.stacked.0.insert(stage.body.results[k], results[k]);
            }
        }
        for (vector, product) in &stage.products {
            let matrix = self.whole(product).build(e);
            self.stacked.0.insert(*vector, matrix);
        }
        results
    }

    /// One trip's product, for all of the block's.
    fn whole(&self, product: &Product) -> Product {
        let mut whole = product.clone();
        for factor in [&mut whole.left, &mut whole.right] {
            factor.array = self.stacked.get(factor.array);
        }
        let axes = whole.counts.iter_mut().zip(product.indices);
        axes.filter(|axis| axis.1 == self.index)
            .for_each(|(count, _)| *count = self.rows);
        whole
    }
}
