//! Where a new statement goes: shared with an equal one, or hoisted as far as it safely can be.

use super::{Expression, Simplifier};
use crate::analysis::{checks_sizes, has_effects};
use crate::ir::*;

const SMALL_BUILD: usize = 32;

#[derive(Clone, Copy)]
pub enum ScopeKind {
    /// No statement may be hoisted out of it.
    Wall,
    /// It runs exactly once.
    Once,
    Branch,
    /// A loop's body. `While` holds the first value of the test.
    Loop(Iterations),
}

/// An open region, with what must be forgotten when it closes.
pub struct Scope {
    pub kind: ScopeKind,
    checks_sizes: bool,
    expressions: Vec<Expression>,
    assumptions: Vec<Var>,
    pub instances: Vec<(usize, VarList)>,
}

impl Scope {
    pub fn new(kind: ScopeKind) -> Self {
        Self {
            kind,
            checks_sizes: false,
            expressions: Vec::new(),
            assumptions: Vec::new(),
            instances: Vec::new(),
        }
    }
}

#[derive(Clone, Copy, PartialEq)]
enum Mobility {
    Pinned,
    /// May leave a loop, under a test that the loop runs.
    Guarded,
    /// Cannot fail, and goes wherever that takes it out of a loop.
    Speculated,
    /// Costs almost nothing, so it is hoisted as far as its operands allow, out of branches too.
    Free,
}

impl Simplifier<'_> {
    pub fn depth(&self) -> usize {
        self.scopes.len() - 1
    }

    pub fn depth_of(&self, var: Var) -> usize {
        self.depths.get(var.as_u32() as usize).copied().unwrap_or(0)
    }

    pub fn set_depth(&mut self, vars: &[Var], depth: usize) {
        self.depths.resize(self.e.vars.count(), 0);
        for var in vars {
            self.depths[var.as_u32() as usize] = depth;
        }
    }

    pub fn enter(&mut self, kind: ScopeKind) {
        self.e.open();
        self.scopes.push(Scope::new(kind));
    }

    pub fn leave(&mut self, params: Vec<Var>, results: Vec<Var>) -> Region {
        let scope = self.scopes.pop().expect("a scope is open");
        scope
            .expressions
            .iter()
            .for_each(|key| _ = self.available.remove(key));
        scope
            .assumptions
            .iter()
            .for_each(|key| _ = self.assumed.remove(key));
        scope
            .instances
            .iter()
            .for_each(|key| _ = self.instances.remove(key));
        self.e.close(params, results)
    }

    /// From here to the end of the open region, `var` is `value`.
    pub fn assume(&mut self, var: Var, value: Var) {
        let depth = self.depth();
        self.assumed.insert(var, value);
        self.scopes[depth].assumptions.push(var);
    }

    /// Emits a primitive as it is, unless an equal one is in scope. Gives its result, if it has
    /// one, and the depth down to which it is known to have run.
    pub fn place_prim(&mut self, prim: Prim, args: &[Var]) -> (Option<Var>, usize) {
        let key: Expression = (prim, VarList::from_slice(args));
        if let Some(&known) = self.available.get(&key) {
            return (Some(known), self.depth());
        }
        // Much faster than a clone of the list.
        let copy = || (key.0.clone(), VarList::from_slice(args));
        let mobility = self.mobility(&key.0, args);
        let stmt = self
            .e
            .statement(Op::Prim(key.0.clone(), VarList::from_slice(args)));
        let own = stmt.results.first().copied();
        let (results, depth) = self.place(stmt, mobility);
        let result = results.first().copied();
        if let Some(own) = own.filter(|&own| result == Some(own)) {
            self.definitions.insert(own, copy());
        }
        if self.goal.rewrite && key.0.effects().placement != Placement::Unique {
            let entry = result.unwrap_or_else(|| self.e.constant(true));
            self.available.insert(copy(), entry);
            // The outermost region never closes.
            self.scopes[depth]
                .expressions
                .extend((depth > 0).then_some(key));
        }
        (result, depth)
    }

    pub fn place_compound(&mut self, op: Op) -> VarList {
        let stmt = self.e.statement(op);
        let makes_arrays = stmt.results.iter().any(|&v| !self.e.ty(v).is_scalar());
        // A small build is not hoisted, so that it can be fused into its readers.
        let stays = has_effects(&stmt, &self.e.vars)
            || (makes_arrays && stmt.is_cheap() && stmt.size() <= SMALL_BUILD);
        let mobility = if stays {
            Mobility::Pinned
        } else {
            Mobility::Guarded
        };
        self.place(stmt, mobility).0
    }

    pub fn can_speculate(&self, stmt: &Stmt) -> bool {
        stmt.prim().is_some_and(|(prim, args)| {
            matches!(
                self.mobility(prim, args),
                Mobility::Speculated | Mobility::Free
            )
        })
    }

    fn mobility(&self, prim: &Prim, args: &[Var]) -> Mobility {
        let effects = prim.effects();
        if effects.placement != Placement::Movable {
            return Mobility::Pinned;
        }
        if prim.is_view() && !self.reads_a_scalar(prim, args) {
            // Differentiation cannot see through a view that is behind a guard, and would give it a
            // whole array of cotangents.
            let may_move = *prim == Prim::Reshape
                && self.goal.is_last_order
                && !self.e.ty(args[0]).is_accumulator();
            if !may_move {
                return Mobility::Pinned;
            }
        }
        let is_float = |&var: &Var| self.e.ty(var).holds_floats();
        let is_safe = match effects.fails {
            Fails::Never if effects.work == Work::Nothing || !args.iter().any(is_float) => {
                return Mobility::Free;
            }
            Fails::Never => true,
            Fails::OutOfBounds => self.is_in_bounds(args[0], &args[1..]),
            Fails::ZeroDivisor => {
                is_float(&args[0]) || self.e.vars.int(args[1]).is_some_and(|divisor| divisor != 0)
            }
            Fails::Possibly => false,
        };
        match is_safe {
            true => Mobility::Speculated,
            false => Mobility::Guarded,
        }
    }

    fn reads_a_scalar(&self, prim: &Prim, args: &[Var]) -> bool {
        let array = self.e.ty(args[0]);
        *prim == Prim::Index && args.len() > array.rank() && !array.is_nested()
    }

    /// The depth of the outermost region that a statement with these operands could go in.
    fn floor(&self, operands: &[Var]) -> usize {
        let wall = self
            .scopes
            .iter()
            .rposition(|s| matches!(s.kind, ScopeKind::Wall));
        let depths = operands.iter().map(|&var| self.depth_of(var));
        depths.chain(wall).max().unwrap_or(0)
    }

    fn place(&mut self, stmt: Stmt, mobility: Mobility) -> (VarList, usize) {
        let here = self.depth();
        if mobility == Mobility::Pinned || !self.goal.rewrite || here == 0 {
            return (self.put(stmt, here), here);
        }
        let floor = self.floor(&stmt.free());
        let depth = match mobility {
            Mobility::Guarded => return self.place_guarded(stmt, floor),
            Mobility::Free => floor,
            _ => (floor..here)
                .find(|&outside| !matches!(self.scopes[outside + 1].kind, ScopeKind::Branch))
                .unwrap_or(here),
        };
        (self.put(stmt, depth), depth)
    }

    fn place_guarded(&mut self, mut stmt: Stmt, mut floor: usize) -> (VarList, usize) {
        let (mut depth, mut ran_at) = (self.depth(), None);
        // The reverse of a branch that chose an array checks the indices that were read of it.
        let rests_on_sizes = matches!(stmt.op, Op::If(..))
            && self.scopes[floor..].iter().any(|scope| scope.checks_sizes)
            && stmt
                .any(&mut |inner| matches!(inner.prim(), Some((Prim::Check(Failure::Index), _))));
        while depth > floor && !(rests_on_sizes && self.scopes[depth].checks_sizes) {
            match self.scopes[depth].kind {
                ScopeKind::Once => {}
                ScopeKind::Loop(iterations) => {
                    let runs = self.runs(iterations, depth);
                    if !self.e.vars.literal(runs).is_some_and(Literal::is_true) {
                        floor = floor.max(self.depth_of(runs));
                        stmt = self.guard(stmt, runs);
                        ran_at.get_or_insert(depth);
                    }
                }
                ScopeKind::Wall | ScopeKind::Branch => break,
            }
            depth -= 1;
        }
        (self.put(stmt, depth), ran_at.unwrap_or(depth))
    }

    /// Whether the loop whose body is at `depth` runs an iteration, as known outside it.
    fn runs(&mut self, iterations: Iterations, depth: usize) -> Var {
        let count = match iterations {
            Iterations::While(first_test) => return first_test,
            Iterations::Count(count) => count,
        };
        if let Some(count) = self.e.vars.int(count) {
            return self.e.constant(count > 0);
        }
        if self.is_inside_loop_of(count, depth) {
            return self.e.constant(true);
        }
        let zero = self.e.constant(0_i64);
        let (test, _) = self.place_prim(Prim::Binary(Binary::Lt), &[zero, count]);
        test.expect("a comparison has a result")
    }

    /// Whether a loop of `count` iterations lies outside the region at `depth`.
    pub fn is_inside_loop_of(&self, count: Var, depth: usize) -> bool {
        let counts = |scope: &Scope| matches!(scope.kind, ScopeKind::Loop(Iterations::Count(n)) if n == count);
        self.scopes[..depth].iter().any(counts)
    }

    fn guard(&mut self, stmt: Stmt, runs: Var) -> Stmt {
        let results = stmt.results.to_vec();
        let types: Vec<Type> = results.iter().map(|&v| self.e.ty(v).clone()).collect();
        let skipped = self.measured(|e| types.iter().map(|ty| e.placeholder(ty)).collect());
        let taken = self.measured(|e| {
            e.push(stmt);
            results
        });
        let guarded = self.e.statement(Op::If(runs, Box::new([taken, skipped])));
        self.hollow.extend(guarded.results.iter().copied());
        guarded
    }

    /// Emits a region without simplifying it, and records the sizes of its array results, which
    /// differentiation needs.
    fn measured(&mut self, fill: impl FnOnce(&mut Emitter) -> Vec<Var>) -> Region {
        self.e.region(|e| {
            let results = fill(e);
            for &result in &results {
                if !e.ty(result).is_scalar() {
                    self.shapes.dims.insert(result, e.dims(result));
                }
            }
            results
        })
    }

    pub fn put(&mut self, stmt: Stmt, depth: usize) -> VarList {
        let results = VarList::from_slice(&stmt.results);
        self.set_depth(&results, depth);
        self.scopes[depth].checks_sizes |= checks_sizes(&stmt);
        self.e.frames[depth].push(stmt);
        results
    }
}
