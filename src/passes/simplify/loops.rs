//! Unrolls short loops, drops state that never changes, and finds state that keeps its shape.

use super::Simplifier;
use super::arrays::SMALL;
use super::place::ScopeKind;
use crate::ir::*;

const UNROLLED_ITERATIONS: i64 = 16;
/// Beyond this many iterations, calls and inner loops are faster side by side in a vector.
const UNROLLED_HEAVY_ITERATIONS: i64 = 4;
const UNROLLED_SIZE: usize = 400;
const UNROLLED_SIZE_WITH_LOOPS: usize = 64;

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
        for (output, &next) in outputs.iter_mut().zip(&yields) {
            self.note_progress(output, next);
        }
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

    /// Inside a loop's body the loop is not empty, which decides any size that was selected on that
    /// condition.
    fn assume_iterations(&mut self, count: Var) {
        let test = (
            Prim::Binary(Binary::Lt),
            [self.e.constant(0_i64), count][..].into(),
        );
        let chosen = self
            .available
            .get(&test)
            .and_then(|runs| self.chosen_sizes.get(runs));
        for (size, value) in chosen.cloned().unwrap_or_default() {
            if self.canonical(size) == size && self.canonical(value) != size {
                self.assume(size, value);
            }
        }
    }

    /// An output with its operands renamed, but for the carried parameter.
    fn output(&mut self, old: &Output) -> Output {
        let mut output = old.clone();
        match &mut output {
            Output::Carry { init, .. } | Output::Sum(init) => *init = self.get(*init),
            Output::Stack(dims) => *dims = self.get_all(dims),
            _ => {}
        }
        output
    }

    fn note_progress(&mut self, output: &mut Output, next: Var) {
        let Output::Carry {
            param,
            init,
            same_shape,
        } = output
        else {
            return;
        };
        let (before, first, after) = (self.dims(*param), self.dims(*init), self.dims(next));
        let stays = |k: usize| after[k] == before[k] || after[k] == first[k];
        if !*same_shape && !after.is_empty() && (0..after.len()).all(stays) {
            *same_shape = true;
            self.progressed = true;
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

    fn is_worth_unrolling(&mut self, old: &Loop, count: i64) -> bool {
        let (has_loops, has_calls) = (old.has_loops(), old.has_calls());
        let iterations = if has_calls || has_loops {
            UNROLLED_HEAVY_ITERATIONS
        } else {
            UNROLLED_ITERATIONS
        };
        let size = if has_loops {
            UNROLLED_SIZE_WITH_LOOPS
        } else {
            UNROLLED_SIZE
        };
        let can_unroll = |output: &Output| match self.output(output) {
            Output::Stack(dims) => (self.constant_dims(&dims))
                .and_then(|dims| {
                    dims.into_iter()
                        .try_fold(count as usize, usize::checked_mul)
                })
                .is_some_and(|elements| (1..=SMALL).contains(&elements)),
            _ => true,
        };
        (1..=iterations).contains(&count)
            && (count == 1 || count as usize * old.body.size() <= size)
            && old.outputs.iter().all(can_unroll)
    }

    fn unroll(&mut self, old: &'a Loop, count: i64) -> VarList {
        let outputs: Vec<Output> = old.outputs.iter().map(|o| self.output(o)).collect();
        let mut yields = vec![Vec::new(); outputs.len()];
        for iteration in 0..count {
            let index = self.e.constant(iteration);
            self.bind(&old.body.params, &[index]);
            for (output, earlier) in outputs.iter().zip(&yields) {
                if let Output::Carry { param, init, .. } = output {
                    self.bind(&[*param], &[*earlier.last().unwrap_or(init)]);
                }
            }
            for (k, value) in self.inline(&old.body).into_iter().enumerate() {
                self.check_row(&old.outputs[k], value);
                yields[k].push(value);
            }
        }
        let gather = |(output, values): (&Output, &Vec<Var>)| self.gather(output, values);
        outputs.iter().zip(&yields).map(gather).collect()
    }

    /// What a loop would make of these values, one from each iteration.
    fn gather(&mut self, output: &Output, values: &[Var]) -> Var {
        let (&first, rest) = values.split_first().expect("at least one iteration");
        match output {
            Output::Carry { .. } => *rest.last().unwrap_or(&first),
            Output::Sum(init) => {
                (values.iter()).fold(*init, |sum, &v| self.binary(Binary::Add, sum, v))
            }
            Output::Max => (rest.iter()).fold(first, |max, &v| self.binary(Binary::Max, max, v)),
            Output::ArgMax | Output::ArgMin => {
                let (mut best, mut winner) = (first, self.e.constant(0_i64));
                for (iteration, &value) in (1_i64..).zip(rest) {
                    let no_better = match output {
                        Output::ArgMax => self.binary(Binary::Le, value, best),
                        _ => self.binary(Binary::Le, best, value),
                    };
                    let is_nan = self.binary(Binary::Ne, best, best);
                    let stays = self.binary(Binary::Or, no_better, is_nan);
                    let iteration = self.e.constant(iteration);
                    winner = self.prim(Prim::Select, &[stays, winner, iteration]);
                    best = self.prim(Prim::Select, &[stays, best, value]);
                }
                winner
            }
            Output::Collect => self.prim(Prim::Pack, values),
            Output::Stack(dims) => {
                let mut elements = Vec::new();
                for &row in values {
                    elements.extend(self.unpack(row, dims));
                }
                let count = self.e.constant(values.len() as i64);
                self.pack(&elements, &[&[count], &dims[..]].concat())
            }
        }
    }
}

fn is_constant(looped: &Loop, k: usize) -> bool {
    let next = looped.body.results[k];
    matches!(looped.outputs[k], Output::Carry { param, init, .. } if next == param || next == init)
}
