//! Preaccumulation: a small recurrence over data, with few inputs, finds its own partials in forward
//! mode, with an input in each lane.
//!
//! ```text
//! y = loop |i| A(x)    =>    y, partials = loop inputs |k| { loop |i| { A; dA(k) } };  ...;  dx += dy * partials
//! ```
//! A step waits for the one before, so the processor has room for the tangents, and there is neither
//! a tape nor a second loop. The partials do not say what is absent, so this is for the fast version.

use super::Reverse;
use crate::ad::forward;
use crate::analysis::cost::{CALL, latency};
use crate::analysis::{Activity, sweeps_array};
use crate::ir::*;

/// They must fit in one block of lanes.
const MOST_INPUTS: usize = 8;
/// With more statements times inputs, the tangents would take longer than the step.
const MOST_WORK: usize = 256;

impl Reverse<'_> {
    /// The numbers by which the loop is differentiated, if preaccumulation pays.
    pub fn few_inputs(&self, stmt: &Stmt) -> Option<Vec<Var>> {
        let (looped, vars) = (stmt.as_loop()?, &self.e.vars);
        let is_outermost = self.levels.len() == 1;
        if !self.may_preaccumulate || !is_outermost || looped.is_parallel() {
            return None;
        }
        let is_scalar = |var: &Var| vars.ty(*var).is_scalar();
        let is_plain = |inner: &Stmt| {
            matches!(inner.op, Op::Prim(..) | Op::If(..)) && inner.results.iter().all(is_scalar)
        };
        let mut inputs = stmt.free().to_vec();
        let adds = inputs.iter().any(|&var| vars.ty(var).is_accumulator());
        inputs.retain(|&var| self.activity.includes(var));
        let pays = looped.count().is_some()
            && !adds
            && (1..=MOST_INPUTS).contains(&inputs.len())
            && inputs.iter().chain(&stmt.results).all(is_scalar)
            && looped.body.size() * inputs.len() <= MOST_WORK
            && !looped.body.any(&mut |inner| !is_plain(inner))
            && sweeps_array(looped, vars)
            && hides_its_calls(looped, vars);
        pays.then_some(inputs)
    }

    /// Replaces the loop with one that also gives its partials.
    pub fn preaccumulate(&mut self, mut stmt: Stmt, inputs: &[Var], seeds: &[Option<Var>]) {
        let (names, shapes) = (stmt.results.clone(), self.shapes);
        let e = &mut *self.e;
        let reverse = std::mem::replace(&mut e.at, stmt.at);
        stmt.results = names.iter().map(|&var| e.vars.fresh_like(var)).collect();
        let values = stmt.results.clone();
        let seeded = values.iter().zip(seeds);
        let (results, seeds): (Vec<Var>, Vec<Var>) = seeded
            .filter_map(|(&value, &seed)| Some((value, seed?)))
            .unzip();
        let function = Region {
            params: inputs.to_vec(),
            stmts: vec![stmt],
            results,
        };
        let activity = Activity::of(&function, &e.vars);
        e.open();
        let count = e.constant(inputs.len() as i64);
        let columns = e.counted(count, |e, direction| {
            let unit = |k: usize| {
                let is_own = e.op(direction, Binary::Eq, k as i64);
                e.choose(is_own, 1.0, 0.0)
            };
            let derive = Derive {
                mode: Mode::Forward,
                at: inputs.to_vec(),
                seeds: (0..inputs.len()).map(unit).collect(),
                directions: None,
                function,
            };
            let tangents = forward::derive(e, derive, &activity, shapes);
            let yields = values.iter().copied().chain(tangents);
            yields.map(|var| (Output::Collect, var)).collect()
        });
        let first = e.constant(0_i64);
        for (&name, &column) in names.iter().zip(&columns) {
            let mut value = e.statement(Op::Prim(Prim::Index, [column, first][..].into()));
            value.results[0] = name;
            e.push(value);
        }
        let primal = e.close(Vec::new(), Vec::new()).stmts;
        e.at = reverse;
        self.level().before_next.extend(primal.into_iter().rev());
        for (&seed, &column) in seeds.iter().zip(&columns[names.len()..]) {
            for (k, &input) in inputs.iter().enumerate() {
                let k = self.e.constant(k as i64);
                let partial = self.e.index(column, &[k]);
                // A tangent may overflow where no cotangent would, so the fallback decides.
                let partial = self.e.nan_unless_finite(partial);
                let linear = self.e.prim(Prim::Scale, &[seed, partial]);
                self.add(input, &[], linear);
            }
        }
    }
}

/// Whether a step waits long enough for the calls that the next one does not need. With a tape they
/// would run in lanes, after the loop.
fn hides_its_calls(looped: &Loop, vars: &Vars) -> bool {
    let (stmts, mut longest, mut chained) = (&looped.body.stmts, 0.0, VarSet::default());
    for (param, _, next) in looped.carried() {
        let mut ready = VarMap::from_iter([(param, 0.0)]);
        for stmt in stmts {
            let operands = stmt.free().into_iter().filter_map(|var| ready.get(&var));
            if let Some(start) = operands.copied().reduce(f64::max) {
                let own = (stmt.prim()).map_or(0.0, |(prim, args)| latency(prim, args, vars));
                ready.extend(stmt.results.iter().map(|&var| (var, start + own)));
            }
        }
        longest = ready.get(&next).map_or(longest, |own| own.max(longest));
        let mut awaited = VarSet::from_iter([next]);
        for stmt in stmts.iter().rev() {
            if (stmt.results.iter()).any(|var| awaited.contains(var) && ready.contains_key(var)) {
                awaited.extend(stmt.free());
                chained.extend(&stmt.results);
            }
        }
    }
    let is_call = |stmt: &&Stmt| stmt.prim().is_some_and(|(prim, _)| prim.is_call());
    let aside = (stmts.iter().filter(is_call)).filter(|stmt| !chained.contains(&stmt.results[0]));
    aside.count() as f64 * CALL <= longest
}
