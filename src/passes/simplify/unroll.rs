//! Unrolls short loops, and whole nests of them, so that small arrays become scalars.
//!
//! A nest is measured by running its integers. That follows counts that depend on an outer index,
//! as in a triangular solve, and leaves out the reads and branches that will fold away.

use super::Simplifier;
use super::arrays::SMALL;
use super::place::ScopeKind;
use crate::interp;
use crate::ir::*;

const ITERATIONS: i64 = 16;
/// Beyond this many iterations, calls and inner loops are faster side by side in a vector.
const HEAVY_ITERATIONS: i64 = 4;
/// The most statements in all the copies of a body, and of one that will keep its inner loops.
const SIZE: usize = 400;
const SIZE_WITH_LOOPS: usize = 64;

/// The most iterations of each loop of a nest.
const NEST_ITERATIONS: i64 = 8;
/// The most operations that a nest may leave: one that runs once, and one inside a loop. The second
/// admits a product of 6 by 6 matrices.
const NEST_OPERATIONS: [usize; 2] = [256, 640];
/// The most statements that unrolling a nest may visit, for each of those operations.
const VISITS: usize = 8;

/// The unrolling of a nest, with nothing emitted. Its variables are those of the input.
struct Trial<'s, 'a> {
    simplifier: &'s Simplifier<'a>,
    /// The variables of the nest, with the values of those that are constant.
    local: VarMap<Option<Literal>>,
    operations_left: usize,
    visits_left: usize,
}

impl Trial<'_, '_> {
    fn outer(&self, var: Var) -> Option<Var> {
        let renamed = self.simplifier.renamed[var.as_u32() as usize];
        renamed.filter(|_| !self.local.contains_key(&var))
    }

    fn value(&self, var: Var) -> Option<Literal> {
        let s = self.simplifier;
        match self.outer(var) {
            Some(new) => s.e.vars.literal(s.canonical(new)),
            None => (s.old.literal(var)).or_else(|| *self.local.get(&var)?),
        }
    }

    /// This and the next two give `None` if a loop would stay, or the code be too long.
    fn repeat(&mut self, looped: &Loop, count: i64) -> Option<()> {
        let gains_lanes = || count > HEAVY_ITERATIONS && looped.is_parallel() && looped.has_calls();
        if count > NEST_ITERATIONS || gains_lanes() {
            return None;
        }
        (self.local).extend(looped.carried().map(|(param, ..)| (param, None)));
        let reductions = looped
            .outputs
            .iter()
            .filter(|o| matches!(o, Output::Sum(_)));
        let reductions = reductions.count();
        for iteration in 0..count {
            self.local.insert(looped.index(), Some(iteration.into()));
            self.operations_left = self.operations_left.checked_sub(reductions)?;
            self.region(&looped.body)?;
        }
        Some(())
    }

    fn region(&mut self, region: &Region) -> Option<()> {
        self.visits_left = self.visits_left.checked_sub(region.stmts.len() + 1)?;
        for stmt in &region.stmts {
            let mut value = None;
            match &stmt.op {
                Op::Prim(prim, args) => value = self.prim(prim, args)?,
                Op::If(condition, sides) => match self.value(*condition) {
                    Some(known) => self.region(&sides[usize::from(!known.is_true())])?,
                    None => sides.iter().try_for_each(|side| self.region(side))?,
                },
                Op::Loop(looped) => self.repeat(looped, self.value(looped.count()?)?.int())?,
                _ => return None,
            }
            (self.local).extend(stmt.results.iter().map(|&result| (result, value)));
        }
        Some(())
    }

    /// Gives the result, if it is a constant.
    fn prim(&mut self, prim: &Prim, args: &[Var]) -> Option<Option<Literal>> {
        let s = self.simplifier;
        let values = |list: &[Var]| -> Option<Vec<Literal>> {
            list.iter().map(|&var| self.value(var)).collect()
        };
        let is_free = match prim {
            Prim::Dim(axis) => {
                let size = self
                    .outer(args[0])
                    .and_then(|array| s.dims(array).get(*axis).copied());
                return Some(size.and_then(|size| s.e.vars.literal(size)));
            }
            Prim::Pack | Prim::Reshape | Prim::Slice | Prim::Zero | Prim::Check(_) => true,
            Prim::Index => values(&args[1..]).is_some(),
            Prim::Select if let Some(known) = self.value(args[0]) => {
                return Some(self.value(args[if known.is_true() { 1 } else { 2 }]));
            }
            _ => match values(args).filter(|_| !prim.is_monoid()) {
                Some(known) if let Some(value) = interp::scalar(prim, &known) => {
                    return Some(Some(value));
                }
                _ => false,
            },
        };
        self.operations_left = self.operations_left.checked_sub(usize::from(!is_free))?;
        Some(None)
    }
}

impl<'a> Simplifier<'a> {
    pub fn is_worth_unrolling(&mut self, old: &Loop, count: i64) -> bool {
        if count <= 0 {
            return !old.outputs.iter().any(Output::is_array);
        }
        let can_unroll = |output: &Output| match self.output(output) {
            Output::Stack(dims) => (self.constant_dims(&dims))
                .and_then(|dims| {
                    dims.into_iter()
                        .try_fold(count as usize, usize::checked_mul)
                })
                .is_some_and(|elements| (1..=SMALL).contains(&elements)),
            _ => true,
        };
        count <= ITERATIONS
            && old.outputs.iter().all(can_unroll)
            && (is_short(old, count) || self.unrolls_whole(old, count))
    }

    fn unrolls_whole(&self, old: &Loop, count: i64) -> bool {
        let is_in_loop = (self.scopes.iter()).any(|scope| matches!(scope.kind, ScopeKind::Loop(_)));
        let operations = NEST_OPERATIONS[usize::from(is_in_loop)];
        let mut trial = Trial {
            simplifier: self,
            local: VarMap::default(),
            operations_left: operations,
            visits_left: VISITS * operations,
        };
        trial.repeat(old, count).is_some()
    }

    pub fn unroll(&mut self, old: &'a Loop, count: i64) -> VarList {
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
        let Some((&first, rest)) = values.split_first() else {
            return match *output {
                Output::Carry { init, .. } | Output::Sum(init) => init,
                Output::Max => self.e.constant(f64::NEG_INFINITY),
                _ => self.e.constant(0_i64),
            };
        };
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

fn is_short(looped: &Loop, count: i64) -> bool {
    let has_loops = looped.has_loops();
    let size = if has_loops { SIZE_WITH_LOOPS } else { SIZE };
    let is_heavy = has_loops || looped.has_calls();
    let is_few = count <= HEAVY_ITERATIONS || !is_heavy;
    count == 1
        || (is_few
            && count as usize * looped.body.size() <= size
            // In lanes its recurrences run side by side. Unrolled, each would wait for the last.
            && !(looped.is_parallel() && looped.has_recurrences()))
}
