//! Runs a loop over examples a block at a time, so that what each does with a shared matrix becomes
//! one matrix product for the block.
//!
//! ```text
//! sum i { v = ..;  p = w · v;  f(p) }
//!     =>    sum block { V = build i { v };  P = V · wᵀ;  sum i { f(P[i]) } }
//! ```
//! The plain loop stays beside it, for the sizes at which products do not pay. An output that is
//! not a sum is put together afterwards, from each block's part.

mod iteration;
mod products;

use super::contract::add_product;
use crate::analysis::Product;
use crate::ir::*;
use crate::settings::Batching;
use iteration::{Iteration, Stage};

/// Gives whether it batched any loop.
pub fn batch(program: &mut Program, batching: Batching) -> bool {
    let mut e = Emitter::new(std::mem::take(&mut program.vars));
    let changed = region(&mut e, &mut program.body, batching, false);
    program.vars = e.vars;
    changed
}

fn region(e: &mut Emitter, outer: &mut Region, batching: Batching, is_nested: bool) -> bool {
    let mut changed = false;
    e.open();
    for mut stmt in std::mem::take(&mut outer.stmts) {
        e.at = stmt.at;
        let looped = stmt.as_loop().filter(|looped| looped.is_parallel());
        // A reduction inside a parallel loop is not batched, so that the outer loop can be
        // vectorised.
        let candidate = looped.filter(|looped| {
            !(is_nested && looped.is_reduction()) && Product::built_by(looped, &e.vars).is_none()
        });
        if let Some(looped) = candidate
            && let Some((count, iteration)) = looped.count().zip(Iteration::of(looped, e))
        {
            let pays = pays(e, count, &iteration, batching);
            let batched = e.region(|e| blocks(e, looped, &iteration, count, batching.block));
            let plain = e.region(|e| e.emit(stmt.op.clone()).to_vec());
            (stmt.op, changed) = (Op::If(pays, Box::new([batched, plain])), true);
        } else {
            let is_nested = is_nested || looped.is_some();
            for inner in stmt.op.regions_mut() {
                changed |= region(e, inner, batching, is_nested);
            }
        }
        e.push(stmt);
    }
    outer.stmts = e.close(Vec::new(), Vec::new()).stmts;
    changed
}

/// Emits the test that batching pays. It also requires that no product is empty, since an empty one
/// could check a read that the plain loop never makes.
fn pays(e: &mut Emitter, count: Var, iteration: &Iteration, batching: Batching) -> Var {
    let at_least = |e: &mut Emitter, size: Var, least: i64| {
        let least = e.constant(least);
        e.binary(Binary::Le, least, size)
    };
    let (mut all, mut any) = (
        at_least(e, count, batching.least_iterations),
        e.constant(false),
    );
    for &[a, b] in &iteration.matrix_sizes {
        let [shorter, both] = [Binary::Min, Binary::Add].map(|op| e.binary(op, a, b));
        let [runs, is_thick] = [1, batching.least_size].map(|least| at_least(e, shorter, least));
        let is_long = at_least(e, both, 4 * batching.least_size);
        let is_large = e.binary(Binary::And, is_thick, is_long);
        // A thin matrix pays too, if it is much longer.
        let is_not_flat = at_least(e, shorter, batching.least_size / 2);
        let is_very_long = at_least(e, both, 32 * batching.least_size);
        let is_thin = e.binary(Binary::And, is_not_flat, is_very_long);
        let is_large = e.binary(Binary::Or, is_large, is_thin);
        all = e.binary(Binary::And, all, runs);
        any = e.binary(Binary::Or, any, is_large);
    }
    e.binary(Binary::And, all, any)
}

fn blocks(
    e: &mut Emitter,
    looped: &Loop,
    iteration: &Iteration,
    count: Var,
    size: i64,
) -> Vec<Var> {
    let [one, size] = [1, size].map(|k| e.constant(k));
    let last = e.binary(Binary::Sub, count, one);
    let before_last = e.binary(Binary::Div, last, size);
    let blocks = e.binary(Binary::Add, before_last, one);
    let is_sum = |output: &Output| matches!(output, Output::Sum(_));
    let parts = e.counted(blocks, |e, block| {
        let first = e.binary(Binary::Mul, block, size);
        let left = e.binary(Binary::Sub, count, first);
        let mut block = Block {
            index: looped.index(),
            first,
            rows: e.binary(Binary::Min, left, size),
            stacked: Renamer::default(),
        };
        let mut parts = VarList::new();
        for stage in &iteration.stages {
            parts = block.run(e, stage);
        }
        for (total, product) in &iteration.additions {
            add_product(e, total, &block.whole(product));
        }
        let yields = looped.outputs.iter().zip(parts);
        let kept = |(output, part): (&Output, Var)| match is_sum(output) {
            true => (output.clone(), part),
            false => block.padded(e, part, size, output),
        };
        yields.map(kept).collect()
    });
    let join = |(output, parts): (&Output, Var)| {
        if is_sum(output) {
            return parts;
        }
        let (zero, room) = (e.constant(0_i64), e.binary(Binary::Mul, blocks, size));
        let all = e.prim(Prim::Reshape, &[&[parts, room], output.row_dims()].concat());
        let values = e.prim(Prim::Slice, &[all, zero, count]);
        match output.is_array() {
            true => values,
            false => e.counted(count, |e, i| vec![(output.clone(), e.index(values, &[i]))])[0],
        }
    };
    looped.outputs.iter().zip(parts).map(join).collect()
}

/// The iterations from `first` on.
struct Block {
    index: Var,
    first: Var,
    rows: Var,
    /// For a value of one iteration, the array that has a row for each.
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
        let passed = stage.body.results.iter().copied().zip(results.clone());
        self.stacked.0.extend(passed.skip(stage.own_outputs));
        for (vector, product) in &stage.products {
            let matrix = self.whole(product).build(e);
            self.stacked.0.insert(*vector, matrix);
        }
        results
    }

    /// The block's part of an output, filled up with its last row. Parts of one size can be stacked,
    /// and so be made by several threads.
    fn padded(&self, e: &mut Emitter, part: Var, size: Var, output: &Output) -> (Output, Var) {
        let one = e.constant(1_i64);
        let last = e.binary(Binary::Sub, self.rows, one);
        let padded = e.counted(size, |e, row| {
            let row = e.binary(Binary::Min, row, last);
            vec![(Output::rows(output.row_dims()), e.index(part, &[row]))]
        });
        (
            Output::rows(&[&[size], output.row_dims()].concat()),
            padded[0],
        )
    }

    /// One iteration's product, for all of the block's.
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
