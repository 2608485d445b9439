//! The reverse of a loop is a loop with as many iterations, backwards if they depend on each other.
//!
//! ```text
//! carry s      carry ds, from the result's cotangent to that of the first state
//! sum x        dx is the result's cotangent in every iteration
//! collect x    dx is an element of the result's cotangent
//! outer x      sum dx, or collect it if x is an array that the loop sweeps
//! ```

use super::rerun::Plan;
use super::{Layout, Level, Reverse};
use crate::ad::calls::advance_calls;
use crate::ad::tape::trip_count;
use crate::ir::*;

/// The reverse of a loop's body, and where the reverse loop's results go.
pub struct Reversed {
    pub body: Region,
    pub outputs: Vec<Output>,
    /// For each output, the primal variable and the path within it.
    pub targets: Vec<(Var, VarList)>,
}

impl Reverse<'_> {
    pub fn repeat(&mut self, mut stmt: Stmt) -> Option<Stmt> {
        let seeds: Vec<Option<Var>> = stmt.results.iter().map(|&var| self.take(var)).collect();
        if let Some(inputs) = self.few_inputs(&stmt) {
            self.preaccumulate(stmt, &inputs, &seeds);
            return None;
        }
        let outputs = stmt
            .as_loop()
            .into_iter()
            .flat_map(|looped| &looped.outputs);
        for (output, seed) in outputs.zip(&seeds) {
            if let (&Output::Sum(init), &Some(seed)) = (output, seed) {
                self.add(init, &[], seed);
            }
        }
        let lean = match self.plan(&stmt, &seeds) {
            Plan::Tape { lean } => lean,
            plan => return self.rerun(stmt, &seeds, plan),
        };
        let Stmt {
            results,
            op: Op::Loop(looped),
            ..
        } = &mut stmt
        else {
            unreachable!("a loop");
        };
        let mut reversed = self.reverse_body(looped, results, &seeds, Layout::Apart);
        let count = trip_count(self.e, looped, results);
        self.fold1_inner_d1((looped, results), count, &mut reversed.body, lean);
        self.fold1_inner_d2(count, reversed);
        Some(stmt)
    }

    /// `Fold1InnerD1`, for any loop: makes it also store what `reverse`, the body of its reverse
    /// loop, reads. That body gains its counter, and the reads of the stores.
    fn fold1_inner_d1(
        &mut self,
        (looped, results): (&mut Loop, &mut VarList),
        count: Var,
        reverse: &mut Region,
        lean: bool,
    ) {
        let carried: Vec<Var> = looped.carried().map(|(param, ..)| param).collect();
        // A parallel loop has lanes, in which a call is too cheap to be worth another array.
        if !looped.is_parallel() {
            advance_calls(&mut looped.body.stmts, reverse, &self.e.vars);
        }
        let needs = (self.taping()).needs(&looped.body.stmts, &carried, reverse, lean);
        let (counter, is_parallel) = (self.e.vars.fresh(Type::I64), looped.is_parallel());
        let index = |e: &mut Emitter| {
            if is_parallel {
                return counter;
            }
            let one = e.constant(1_i64);
            let last = e.binary(Binary::Sub, count, one);
            e.binary(Binary::Sub, last, counter)
        };
        needs.supply_from_loop(self.e, (looped, results), index, reverse);
        reverse.params = vec![counter];
    }

    /// `Fold1InnerD2`, for any loop: emits the reverse loop, which runs over the stores.
    fn fold1_inner_d2(&mut self, count: Var, reversed: Reversed) {
        let cotangents = (self.e).repeat(Iterations::Count(count), reversed.outputs, reversed.body);
        self.deliver(&reversed.targets, &cotangents);
    }

    pub fn deliver(&mut self, targets: &[(Var, VarList)], cotangents: &[Var]) {
        for ((var, path), &linear) in targets.iter().zip(cotangents) {
            self.add(*var, path, linear);
        }
    }

    /// Sweeps the body, which gains the tapes of the statements in it.
    pub fn reverse_body(
        &mut self,
        looped: &mut Loop,
        results: &[Var],
        seeds: &[Option<Var>],
        layout: Layout,
    ) -> Reversed {
        let (mut outputs, mut targets, mut states) = (Vec::new(), Vec::new(), Vec::new());
        for (k, output) in looped.outputs.iter().enumerate() {
            if let Output::Carry {
                param,
                init,
                same_shape,
            } = *output
                && self.activity.includes(param)
            {
                let last = seeds[k].unwrap_or_else(|| self.take_or_zero(results[k]));
                let state = self.e.vars.fresh_like(last);
                outputs.push(Output::Carry {
                    param: state,
                    init: last,
                    same_shape,
                });
                targets.push((init, VarList::new()));
                states.push((param, looped.body.results[k], state));
            }
        }
        let carried: Vec<Var> = states.iter().map(|state| state.0).collect();
        self.enter(&looped.body, &carried, layout);
        let index = looped.index();
        self.level().axis = looped
            .count()
            .filter(|_| looped.is_parallel())
            .map(|count| (index, count));
        states
            .iter()
            .for_each(|&(_, next, state)| self.add(next, &[], state));
        for ((output, &yielded), seed) in looped.outputs.iter().zip(&looped.body.results).zip(seeds)
        {
            match (output, *seed) {
                (Output::Sum(_), Some(seed)) => self.add(yielded, &[], seed),
                (Output::Collect | Output::Stack(_), Some(seed)) => {
                    let element = self.e.index(seed, &[index]);
                    self.add(yielded, &[], element);
                }
                _ => {}
            }
        }
        looped.body.stmts = self.sweep(std::mem::take(&mut looped.body.stmts));
        let results = carried
            .iter()
            .map(|&param| self.take_or_zero(param))
            .collect();
        let (level, stmts) = self.leave();
        let body = Region {
            params: vec![index],
            stmts,
            results,
        };
        let mut reversed = Reversed {
            body,
            outputs,
            targets,
        };
        self.gather_outer(level, &mut reversed);
        reversed
    }

    /// Adds the outputs that carry out the cotangents of outer variables.
    fn gather_outer(&mut self, level: Level, reversed: &mut Reversed) {
        for (var, linear) in level.scalars {
            reversed
                .outputs
                .push(Output::Sum(self.e.prim(Prim::Zero, &[])));
            reversed.body.results.push(linear);
            reversed.targets.push((var, VarList::new()));
        }
        for (array, linear) in level.rows {
            let around = self.levels[self.arrays[&array].home + 1..].iter();
            let path: VarList = around.filter_map(|level| Some(level.axis?.0)).collect();
            reversed
                .outputs
                .push(Output::rows(&self.shapes.of(array)[path.len() + 1..]));
            reversed.body.results.push(linear);
            reversed.targets.push((array, path));
        }
    }
}
