//! Rebuilds loops: drops state that never changes, and finds state that keeps its shape.

use rustc_hash::FxHashSet;

use super::Simplifier;
use super::place::ScopeKind;
use crate::ir::*;

impl<'a> Simplifier<'a> {
    pub fn repeat(&mut self, old: &'a Loop) -> VarList {
        let count = old.count().map(|count| self.get(count));
        match count.and_then(|count| self.e.vars.int(count)) {
            Some(count) if self.goal.rewrite && self.is_worth_unrolling(old, count) => {
                self.progressed = true;
                self.unroll(old, count)
            }
            _ => self.rebuild(old, count),
        }
    }

    fn rebuild(&mut self, old: &'a Loop, count: Option<Var>) -> VarList {
        let mut outputs: Vec<Output> = old.outputs.iter().map(|o| self.output(o)).collect();
        let first_test = old
            .carried()
            .find(|c| Iterations::While(c.0) == old.iterations)
            .map(|c| c.1);
        let entry = first_test.map(|test| Iterations::While(self.get(test)));
        self.enter(ScopeKind::Loop(
            entry
                .or(count.map(Iterations::Count))
                .expect("a count or a test"),
        ));
        let params = self.bind_fresh(&old.body.params);
        self.counts.extend(count.map(|count| (params[0], count)));
        count
            .into_iter()
            .for_each(|count| self.assume_iterations(count));
        let mut known = vec![None; outputs.len()];
        let mut iterations = count.map(Iterations::Count);
        for (k, output) in outputs.iter_mut().enumerate() {
            if let Output::Carry {
                param,
                init,
                same_shape,
            } = output
            {
                let old_param = std::mem::replace(param, self.bind_fresh(&[*param])[0]);
                if *same_shape {
                    self.shape_like(*param, *init);
                }
                self.measure(*param);
                if old.iterations == Iterations::While(old_param) {
                    iterations = Some(Iterations::While(*param));
                } else if self.goal.rewrite && is_constant(old, k) {
                    self.bind(&[old_param], &[*init]);
                    known[k] = Some(*init);
                }
            }
        }
        let yields = self.inline(&old.body);
        self.find_kept_shapes(&mut outputs, &yields);
        let body = self.leave(params, yields.clone());
        // A loop that raises an error must run even if its results are known.
        let raises = body.can_raise();
        let looped = Loop {
            iterations: iterations.expect("a count or a test"),
            outputs: outputs.clone(),
            body,
            is_statement: old.is_statement,
        };
        let mut results = self.place_compound(Op::Loop(Box::new(looped)));
        for k in 0..results.len() {
            self.describe_output(results[k], &outputs[k], yields[k], count);
            let is_twin = |j: &usize| yields[*j] == yields[k] && outputs[*j] == outputs[k];
            results[k] = match (known[k], &outputs[k]) {
                (Some(constant), _) if !raises || self.is_zero(constant) => constant,
                (_, &Output::Sum(init)) if self.is_zero(yields[k]) => init,
                (_, &Output::Sum(init))
                    if !raises && let Some(sum) = self.multiple(init, yields[k], count) =>
                {
                    sum
                }
                _ => (0..k).find(is_twin).map_or(results[k], |j| results[j]),
            };
        }
        results
    }

    /// The sum of a float that is the same in every iteration, if it is one.
    fn multiple(&mut self, init: Var, term: Var, count: Option<Var>) -> Option<Var> {
        let is_fixed = self.depth_of(term) <= self.depth() && *self.e.ty(term) == Type::F64;
        let count = count.filter(|_| is_fixed && self.goal.rewrite && self.goal.is_last_order)?;
        let (zero, iterations) = (
            self.e.constant(0_i64),
            self.prim(Prim::Cast(Scalar::F64), &[count]),
        );
        let all = self.binary(Binary::Mul, iterations, term);
        let (runs, sum) = (
            self.binary(Binary::Lt, zero, count),
            self.binary(Binary::Add, init, all),
        );
        Some(self.prim(Prim::Select, &[runs, sum, init]))
    }

    /// Inside a loop's body the loop is not empty, which decides what was selected on that
    /// condition: a size, or a value that was hoisted under it.
    fn assume_iterations(&mut self, count: Var) {
        let test = (
            Prim::Binary(Binary::Lt),
            [self.e.constant(0_i64), count][..].into(),
        );
        let chosen = (self.available.get(&test)).and_then(|runs| self.selected.get(runs));
        for (var, value) in chosen.cloned().unwrap_or_default() {
            if self.canonical(var) == var && self.canonical(value) != var {
                self.assume(var, value);
            }
        }
    }

    /// An output with its operands renamed, but for the carried parameter.
    pub fn output(&mut self, old: &Output) -> Output {
        let mut output = old.clone();
        match &mut output {
            Output::Carry { init, .. } | Output::Sum(init) => *init = self.get(*init),
            Output::Stack(dims) => *dims = self.get_all(dims),
            _ => {}
        }
        output
    }

    /// Marks the arrays that keep their first shape, by induction: if all of them have it before an
    /// iteration, they have it after. One may take a size from another, or from its other axis.
    fn find_kept_shapes(&mut self, outputs: &mut [Output], yields: &[Var]) {
        let mut kept = Vec::new();
        for (k, output) in outputs.iter().enumerate() {
            if let Output::Carry {
                param,
                init,
                same_shape: false,
            } = *output
                && !self.e.ty(param).is_scalar()
            {
                kept.push((k, [init, param, yields[k]].map(|array| self.dims(array))));
            }
        }
        loop {
            let axes =
                |first: &VarList, later: &VarList| first.clone().into_iter().zip(later.clone());
            let equal: FxHashSet<(Var, Var)> = (kept.iter())
                .flat_map(|(_, [first, before, _])| axes(first, before))
                .collect();
            let count = kept.len();
            kept.retain(|(_, [first, _, after])| {
                axes(first, after).all(|pair| pair.0 == pair.1 || equal.contains(&pair))
            });
            if kept.len() == count {
                break;
            }
        }
        for (k, _) in kept {
            if let Output::Carry { same_shape, .. } = &mut outputs[k] {
                (*same_shape, self.progressed) = (true, true);
            }
        }
    }

    fn describe_output(&mut self, result: Var, output: &Output, yielded: Var, count: Option<Var>) {
        let row = match output {
            Output::Carry {
                init,
                same_shape: true,
                ..
            } => return self.shape_like(result, *init),
            Output::Stack(dims) => dims.clone(),
            Output::Collect => {
                let row = self.dims(yielded);
                let is_outside = |&size: &Var| self.depth_of(size) <= self.depth_of(result);
                if !row.is_empty() && row.iter().all(is_outside) {
                    self.row_dims.insert(result, row);
                }
                VarList::new()
            }
            _ => return self.measure(result),
        };
        let length = count.or_else(|| self.place_prim(Prim::Dim(0), &[result]).0);
        self.set_dims(result, &length.into_iter().chain(row).collect::<VarList>());
    }
}

fn is_constant(looped: &Loop, k: usize) -> bool {
    let next = looped.body.results[k];
    matches!(looped.outputs[k], Output::Carry { param, init, .. } if next == param || next == init)
}
