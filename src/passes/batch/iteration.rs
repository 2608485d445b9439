//! Cuts an iteration into stages, at the products that it must wait for.

use super::products::{Vectors, take_products};
use crate::analysis::{Matrix, Product};
use crate::ir::*;

pub struct Iteration {
    pub stages: Vec<Stage>,
    /// What to add to shared accumulators after the stages.
    pub additions: Vec<(Matrix, Product)>,
    /// The sizes of the shared matrices.
    pub matrix_sizes: Vec<[Var; 2]>,
}

#[derive(Default)]
pub struct Stage {
    /// From the loop's index and values of earlier stages, to values for later ones.
    pub body: Region,
    pub outputs: Vec<Output>,
    /// How many of the first outputs are the block's part of the loop's. Only the last stage has any.
    pub own_outputs: usize,
    /// What follows the stage, each with the vector that it gives.
    pub products: Vec<(Var, Product)>,
}

impl Iteration {
    /// `None` unless the loop has products, between which only scalars and vectors of
    /// one length in all iterations are passed.
    pub fn of(looped: &Loop, e: &mut Emitter) -> Option<Self> {
        let mut is_nest = |stmt: &Stmt| stmt.as_loop().is_some_and(Loop::has_loops);
        if !looped.body.any(&mut is_nest) {
            return None;
        }
        let mut iteration = Self::cut(looped, e);
        if iteration.matrix_sizes.is_empty() {
            return None;
        }
        let stage = iteration.stages.last_mut().expect("a stage");
        stage.body.results.clone_from(&looped.body.results);
        let part = |output: &Output| match *output {
            Output::Sum(init) if e.ty(init).holds_floats() => Output::Sum(e.constant(-0.0)),
            Output::Sum(_) => Output::Sum(e.constant(0_i64)),
            Output::Stack(_) => output.clone(),
            _ => Output::Collect,
        };
        stage.outputs = looped.outputs.iter().map(part).collect();
        stage.own_outputs = stage.outputs.len();
        iteration.reopen_accumulators(e);
        iteration.connect(looped.index(), &e.vars)?;
        Some(iteration)
    }

    fn cut(looped: &Loop, e: &mut Emitter) -> Self {
        let (mut stages, mut stmts, mut additions) = (Vec::new(), Vec::new(), Vec::new());
        let mut vectors = Vectors::default();
        let mut end_stage = |stmts: &mut Vec<Stmt>, products: Vec<_>| {
            let mut stage = Stage::default();
            (stage.body.stmts, stage.products) = (std::mem::take(stmts), products);
            stages.push(stage);
        };
        for stmt in &looped.body.stmts {
            let mut stmt = stmt.clone();
            e.at = stmt.at;
            let parts = take_products(e, looped, &mut stmt, &mut vectors);
            vectors.note(&stmt);
            stmts.extend(parts.copies);
            for (products, next) in [(parts.before, vec![stmt]), (parts.after, parts.delivery)] {
                if !products.is_empty() {
                    end_stage(&mut stmts, products);
                }
                stmts.extend(next);
            }
            additions.extend(parts.additions);
        }
        end_stage(&mut stmts, Vec::new());
        let mut iteration = Self {
            stages,
            additions,
            matrix_sizes: Vec::new(),
        };
        let sizes = |product: &Product| match product.indices.map(|i| i == looped.index()) {
            [true, ..] => [product.counts[1], product.counts[2]],
            _ => [product.counts[0], product.counts[1]],
        };
        iteration.matrix_sizes = iteration.products().map(sizes).collect();
        iteration
    }

    fn products(&self) -> impl Iterator<Item = &Product> {
        let awaited = self.stages.iter().flat_map(|stage| &stage.products);
        (awaited.map(|pair| &pair.1)).chain(self.additions.iter().map(|pair| &pair.1))
    }

    /// An accumulator never leaves its region. So one that is open at the end of a stage is closed
    /// there, and opened again in the next.
    fn reopen_accumulators(&mut self, e: &mut Emitter) {
        let (mut opening, mut renamer) = (Vec::new(), Renamer::default());
        for Stage { body, .. } in &mut self.stages {
            body.substitute(&mut |var| renamer.get(var));
            body.stmts.splice(..0, opening.drain(..));
            let (mut used, mut closed) = (VarSet::default(), VarSet::default());
            body.uses(&mut |var| _ = used.insert(var));
            closed.extend(body.stmts.iter().filter_map(|s| operand(s, Prim::Close)));
            let is_open = |stmt: &Stmt| {
                operand(stmt, Prim::Open).is_some() && !closed.contains(&stmt.results[0])
            };
            let is_idle = |stmt: &mut Stmt| is_open(stmt) && !used.contains(&stmt.results[0]);
            opening.extend(body.stmts.extract_if(.., is_idle));
            let open = body.stmts.iter().filter(|stmt| is_open(stmt));
            for total in open.map(|stmt| stmt.results[0]).collect::<Vec<_>>() {
                let close = e.statement(Op::Prim(Prim::Close, [total][..].into()));
                let again = e.statement(Op::Prim(Prim::Open, close.results.clone()));
                let names = renamer.0.values_mut().filter(|name| **name == total);
                names.for_each(|name| *name = again.results[0]);
                renamer.0.insert(total, again.results[0]);
                body.stmts.push(close);
                opening.push(again);
            }
        }
    }

    /// Gives each stage its parameters, and the earlier ones the results to match.
    fn connect(&mut self, index: Var, vars: &Vars) -> Option<()> {
        let (mut homes, mut vectors) = (VarMap::default(), Vectors::default());
        let mut repeatable = VarMap::default();
        for (at, stage) in self.stages.iter().enumerate() {
            for stmt in &stage.body.stmts {
                let is_local = |var: &Var| homes.contains_key(var);
                if let Some((Prim::Index | Prim::Fill, args)) = stmt.prim()
                    && !args.iter().any(is_local)
                {
                    repeatable.insert(stmt.results[0], stmt.clone());
                }
                vectors.note(stmt);
                homes.extend(stmt.results.iter().map(|&var| (var, Some(at))));
            }
            homes.extend(stage.products.iter().map(|pair| (pair.0, None)));
        }
        let factors = self.products().flat_map(|p| [p.left.array, p.right.array]);
        let mut passed: Vec<Var> = factors.collect();
        for (at, Stage { body, .. }) in self.stages.iter_mut().enumerate() {
            let mut imports = Vec::new();
            body.uses(&mut |var| {
                imports.extend(homes.get(&var).filter(|&&h| h != Some(at)).map(|_| var))
            });
            imports.sort();
            imports.dedup();
            let repeated = imports.extract_if(.., |var| repeatable.contains_key(var));
            body.stmts
                .splice(..0, repeated.map(|var| repeatable[&var].clone()));
            body.params = [&[index], &imports[..]].concat();
            passed.extend(imports);
        }
        passed.sort();
        passed.dedup();
        for var in passed {
            let Some(&Some(home)) = homes.get(&var) else {
                continue;
            };
            let ty = vars.ty(var);
            let is_vector = !ty.is_accumulator() && !ty.is_nested() && ty.rank() == 1;
            let is_fixed = |length: &&Var| **length != index && !homes.contains_key(length);
            let length = vectors.lengths.get(&var).filter(is_fixed);
            self.stages[home].body.results.push(var);
            self.stages[home].outputs.push(match ty.is_scalar() {
                true => Output::Collect,
                false => Output::rows(&[*length.filter(|_| is_vector)?]),
            });
        }
        Some(())
    }
}

fn operand(stmt: &Stmt, of: Prim) -> Option<Var> {
    let (prim, args) = stmt.prim()?;
    (*prim == of).then(|| args[0])
}
