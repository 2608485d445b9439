//! Sends a call to the fallback unless the factors of the dropped products are finite.
//!
//! Arithmetic hands on what is not finite, so a factor that flows into another needs no test of its
//! own. In a loop, nor does one that flows into state which then stays so. A recurrence thus often
//! has a single test, of its last state. The rest are added up, and their sum is tested.
//!
//! Until its test, a value may be wrong. So no test waits beyond a statement that a wrong value
//! could make fail, or run for ever.

use crate::ir::*;

/// The most rounds of the search for state that stays not finite.
const ROUNDS: usize = 8;

/// `factors` has the factor of each product that was dropped, by that product's result.
pub fn add(program: &mut Program, factors: &VarMap<Var>) {
    let mut guards = Guards {
        e: Emitter::new(std::mem::take(&mut program.vars)),
        factors,
        decided: VarSet::default(),
    };
    guards.region(&mut program.body);
    program.vars = guards.e.vars;
}

struct Guards<'a> {
    e: Emitter,
    factors: &'a VarMap<Var>,
    /// The integers and conditions that may follow from an untested float.
    decided: VarSet,
}

/// Adds to `covered` the floats from which the statement would hand one of them a value that is
/// not finite.
fn cover(covered: &mut VarSet, stmt: &Stmt) {
    use {Binary::*, Unary::*};
    let operands = match stmt.prim() {
        Some((Prim::Binary(Add | Sub | Mul) | Prim::Unary(Neg | Abs | Sqrt), args)) => args,
        Some((Prim::Binary(Div) | Prim::NanGuard, args)) => &args[..1],
        _ => return,
    };
    if covered.contains(&stmt.results[0]) {
        covered.extend(operands);
    }
}

impl Guards<'_> {
    fn factor(&self, stmt: &Stmt) -> Option<Var> {
        self.factors.get(stmt.results.first()?).copied()
    }

    fn decide(&mut self, vars: impl IntoIterator<Item = Var>) {
        let others = (vars.into_iter()).filter(|&var| !self.e.ty(var).holds_floats());
        self.decided.extend(others);
    }

    /// Whether the tests must come before this statement. Call it on each in order.
    fn cannot_wait(&mut self, stmt: &Stmt) -> bool {
        let Some((prim, args)) = stmt.prim() else {
            return true;
        };
        let is_decided = args.iter().any(|arg| self.decided.contains(arg));
        let reads_floats = args.iter().any(|&arg| self.e.ty(arg).holds_floats());
        if (is_decided || reads_floats) && !matches!(prim, Prim::Dim(_)) {
            self.decide(stmt.results.iter().copied());
        }
        let effects = prim.effects();
        is_decided && (effects.fails != Fails::Never || effects.work == Work::Memory)
    }

    fn region(&mut self, region: &mut Region) {
        let (mut waiting, mut untested) = (Vec::new(), Vec::new());
        self.e.open();
        for mut stmt in std::mem::take(&mut region.stmts) {
            if self.cannot_wait(&stmt) {
                self.test(std::mem::take(&mut waiting), std::mem::take(&mut untested));
                self.decided = VarSet::default();
            }
            untested.extend(self.factor(&stmt));
            match &mut stmt.op {
                Op::Loop(looped) => untested.extend(self.repeat(looped, &mut stmt.results)),
                op => (op.regions_mut().into_iter()).for_each(|inner| self.region(inner)),
            }
            if stmt.prim().is_none() {
                self.decide(stmt.results.iter().copied());
            }
            waiting.push(stmt);
        }
        self.test(waiting, untested);
        region.stmts = self.e.close(Vec::new(), Vec::new()).stmts;
    }

    /// Gives the results that must be tested after the loop.
    fn repeat(&mut self, looped: &mut Loop, results: &mut VarList) -> Vec<Var> {
        self.decide(looped.carried().map(|(param, ..)| param));
        let stmts = &looped.body.stmts;
        let mut untested: Vec<Var> = stmts.iter().filter_map(|stmt| self.factor(stmt)).collect();
        if untested.is_empty()
            || looped.count().is_none()
            || stmts.iter().any(|stmt| self.cannot_wait(stmt))
        {
            self.region(&mut looped.body);
            return Vec::new();
        }
        let (lasting, covered) = self.lasting(looped);
        let mut later = Vec::new();
        if untested.iter().any(|var| covered.contains(var)) {
            untested.retain(|var| !covered.contains(var));
            later.extend(lasting.into_iter().map(|k| results[k]));
        }
        self.e.open();
        let sum = self.add_up(std::mem::take(&mut looped.body.stmts), untested);
        looped.body.stmts = self.e.close(Vec::new(), Vec::new()).stmts;
        if let Some(sum) = sum {
            let total = self.e.vars.fresh(Type::F64);
            looped.outputs.push(Output::Sum(self.e.constant(0.0)));
            looped.body.results.push(sum);
            results.push(total);
            later.push(total);
        }
        later
    }

    /// The outputs of which one ends up not finite if one ever is, and the floats that they cover.
    fn lasting(&self, looped: &Loop) -> (Vec<usize>, VarSet) {
        let Loop { outputs, body, .. } = looped;
        let is_state = |&k: &usize| {
            matches!(outputs[k], Output::Carry { .. } | Output::Sum(_))
                && *self.e.ty(body.results[k]) == Type::F64
        };
        let mut lasting: Vec<usize> = (0..outputs.len()).filter(is_state).collect();
        for _ in 0..ROUNDS {
            let mut covered: VarSet = lasting.iter().map(|&k| body.results[k]).collect();
            (body.stmts.iter().rev()).for_each(|stmt| cover(&mut covered, stmt));
            let before = lasting.len();
            lasting.retain(|&k| match &outputs[k] {
                Output::Carry { param, .. } => covered.contains(param),
                _ => true,
            });
            if lasting.len() == before {
                return (lasting, covered);
            }
        }
        Default::default()
    }

    /// Emits the statements, and a sum that is finite only if the `untested` floats are. Each term
    /// is added as soon as it is known, which frees its register.
    fn add_up(&mut self, stmts: Vec<Stmt>, mut untested: Vec<Var>) -> Option<Var> {
        if untested.is_empty() {
            stmts.into_iter().for_each(|stmt| self.e.push(stmt));
            return None;
        }
        let wanted: VarSet = untested.iter().copied().collect();
        let (mut covered, mut terms) = (VarSet::default(), VarSet::default());
        for stmt in stmts.iter().rev() {
            let results = stmt.results.iter().filter(|var| wanted.contains(var));
            terms.extend(results.filter(|&&var| covered.insert(var)));
            cover(&mut covered, stmt);
        }
        untested.retain(|&var| covered.insert(var));
        let mut sum = None;
        let mut add = |e: &mut Emitter, term| {
            sum = Some(sum.map_or(term, |sum| e.binary(Binary::Add, sum, term)));
        };
        untested.into_iter().for_each(|var| add(&mut self.e, var));
        for stmt in stmts {
            let mut results = stmt.results.clone();
            results.retain(|var| terms.contains(var));
            self.e.at = stmt.at;
            self.e.push(stmt);
            results.into_iter().for_each(|var| add(&mut self.e, var));
        }
        sum
    }

    /// Emits the statements, and then the test.
    fn test(&mut self, stmts: Vec<Stmt>, untested: Vec<Var>) {
        let Some(sum) = self.add_up(stmts, untested) else {
            return;
        };
        let e = &mut self.e;
        let size = e.unary(Unary::Abs, sum);
        let (is_finite, zero) = (e.op(size, Binary::Lt, f64::INFINITY), e.constant(0_i64));
        let failing = e.region(|e| {
            e.check(Failure::Fallback, zero, zero);
            Vec::new()
        });
        e.branch(is_finite, Region::default(), failing);
    }
}
