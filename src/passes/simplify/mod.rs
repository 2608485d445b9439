//! The simplifier: one walk that rebuilds a program, folding, sharing and hoisting as it goes.
//!
//! It also gives every array's sizes an identity, through branches and loops, so that equal sizes
//! become the same variable. It leaves dead code behind, for `prune`.

mod arrays;
mod branches;
mod choices;
mod loops;
mod place;
mod scalars;
#[cfg(test)]
mod tests;
mod unroll;

use rustc_hash::FxHashMap;

use super::producer_fusion;
use crate::analysis::Shapes;
use crate::ir::*;
use place::{Scope, ScopeKind};

#[derive(Clone, Copy)]
pub struct Goal {
    /// If not, the program is only copied, with its shapes found.
    pub rewrite: bool,
    pub fuse_producers: bool,
    /// No derivative is left to take, so `stop_gradient`, `recompute` and custom rules can be
    /// removed.
    pub is_last_order: bool,
}

pub struct Simplified {
    pub program: Program,
    pub shapes: Shapes,
    /// Whether something changed that may let another round do more.
    pub progressed: bool,
}

pub fn simplify(program: &Program, goal: Goal) -> Simplified {
    let mut simplifier = Simplifier::new(program, goal);
    let params = simplifier.bind_fresh(&program.body.params);
    params.iter().for_each(|&param| simplifier.measure(param));
    let results = simplifier.inline(&program.body);
    Simplified {
        program: simplifier.e.finish(params, results),
        shapes: simplifier.shapes,
        progressed: simplifier.progressed,
    }
}

type Expression = (Prim, VarList);

/// Variables in `old` and `renamed`'s keys belong to the input; all others to the output.
struct Simplifier<'a> {
    goal: Goal,
    old: &'a Vars,
    renamed: Vec<Option<Var>>,
    e: Emitter,
    scopes: Vec<Scope>,
    /// The depth of the region that defines each variable.
    depths: Vec<usize>,
    definitions: VarMap<Expression>,
    available: FxHashMap<Expression, Var>,
    /// Equalities that hold in the open regions only.
    assumed: VarMap<Var>,
    shapes: Shapes,
    /// The sizes that all rows of an array of arrays have.
    row_dims: VarMap<VarList>,
    /// The elements, in row-major order, of small arrays.
    elements: VarMap<Vec<Var>>,
    /// Hoisted arrays, which are empty if the loop that they came from does not run.
    hollow: VarSet,
    /// For a condition, the scalars that it selects, each with its value where it holds.
    selected: VarMap<Vec<(Var, Var)>>,
    /// The values that an integer may have, where they are a few constants.
    choices: VarMap<choices::Values>,
    /// The trip count of each loop index.
    counts: VarMap<Var>,
    to_inline: producer_fusion::Choice,
    /// The builds that producer fusion leaves unemitted, keyed by their results in the input.
    /// Unrolling and fusion visit a build many times, so each visit, or meeting, has a number.
    delayed: VarMap<(&'a Stmt, usize)>,
    meetings: usize,
    /// What a delayed build, named by its meeting, yields at these indices.
    instances: FxHashMap<(usize, VarList), Vec<Var>>,
    progressed: bool,
}

impl<'a> Simplifier<'a> {
    fn new(program: &'a Program, goal: Goal) -> Self {
        let to_inline =
            (goal.rewrite && goal.fuse_producers).then(|| producer_fusion::choose(program));
        let size = program.body.size();
        Self {
            goal,
            old: &program.vars,
            renamed: vec![None; program.vars.count()],
            e: Emitter::new(Vars::default()),
            scopes: vec![Scope::new(ScopeKind::Wall)],
            depths: Vec::new(),
            definitions: VarMap::with_capacity_and_hasher(size, Default::default()),
            available: FxHashMap::with_capacity_and_hasher(size, Default::default()),
            assumed: VarMap::default(),
            shapes: Shapes::default(),
            row_dims: VarMap::default(),
            elements: VarMap::default(),
            hollow: VarSet::default(),
            selected: VarMap::default(),
            choices: VarMap::default(),
            counts: VarMap::default(),
            to_inline: to_inline.unwrap_or_default(),
            delayed: VarMap::default(),
            meetings: 0,
            instances: FxHashMap::default(),
            progressed: false,
        }
    }

    fn get(&mut self, old: Var) -> Var {
        match self.renamed[old.as_u32() as usize] {
            Some(new) => self.canonical(new),
            None => self
                .e
                .constant(self.old.literal(old).expect("a variable in scope")),
        }
    }

    fn get_all<T: FromIterator<Var>>(&mut self, old: &[Var]) -> T {
        old.iter().map(|&var| self.get(var)).collect()
    }

    fn canonical(&self, mut var: Var) -> Var {
        while let Some(&equal) = self
            .shapes
            .equal
            .get(&var)
            .or_else(|| self.assumed.get(&var))
        {
            var = equal;
        }
        var
    }

    fn bind(&mut self, old: &[Var], new: &[Var]) {
        for (old, &new) in old.iter().zip(new) {
            self.renamed[old.as_u32() as usize] = Some(new);
        }
    }

    /// New parameters of the innermost open region.
    fn bind_fresh(&mut self, old: &[Var]) -> Vec<Var> {
        let fresh = |&var| self.e.vars.fresh(self.old.ty(var).clone());
        let new: Vec<Var> = old.iter().map(fresh).collect();
        self.set_depth(&new, self.depth());
        self.bind(old, &new);
        new
    }

    /// Emits a region's statements into the open one, and gives its results.
    fn inline(&mut self, region: &'a Region) -> Vec<Var> {
        self.stmts(&region.stmts);
        self.get_all(&region.results)
    }

    fn stmts(&mut self, stmts: &'a [Stmt]) {
        let outer = self.e.at;
        for stmt in stmts {
            self.e.at = stmt.at;
            let results = self.stmt(stmt);
            self.bind(&stmt.results, &results);
        }
        self.e.at = outer;
    }

    fn stmt(&mut self, stmt: &'a Stmt) -> VarList {
        let rows = stmt
            .as_loop()
            .and_then(|l| self.to_inline.rows.get(&l.index()));
        for (array, index) in rows.cloned().unwrap_or_default() {
            let index = self.get(index);
            self.element_of_delayed(array, &[index]);
        }
        match &stmt.op {
            Op::Prim(Prim::Index, args) if self.delayed.contains_key(&args[0]) => {
                let indices: VarList = self.get_all(&args[1..]);
                [self.element_of_delayed(args[0], &indices)][..].into()
            }
            Op::Prim(Prim::Check(failure), args) => {
                let (a, b) = (self.get(args[0]), self.get(args[1]));
                self.check(failure.clone(), a, b);
                VarList::new()
            }
            Op::Prim(Prim::Accumulate, args) => {
                let args: VarList = self.get_all(args);
                self.accumulate(&args);
                VarList::new()
            }
            Op::Prim(prim, args) => {
                let args: VarList = self.get_all(args);
                VarList::from_slice(&[self.prim(prim.clone(), &args)])
            }
            Op::If(condition, branches) => self.branch(*condition, branches),
            Op::Loop(_)
                if stmt
                    .results
                    .first()
                    .is_some_and(|v| self.to_inline.builds.contains(v)) =>
            {
                self.meetings += 1;
                self.delayed
                    .extend(stmt.results.iter().map(|&v| (v, (stmt, self.meetings))));
                self.progressed = true;
                VarList::new()
            }
            Op::Loop(looped) => self.repeat(looped),
            Op::Recompute(region) if self.goal.is_last_order => self.inline(region).into(),
            Op::Recompute(region) => {
                let region = self.function(ScopeKind::Wall, region, &[]);
                let like = region.results.clone();
                self.compound(Op::Recompute(Box::new(region)), &like)
            }
            Op::Custom(custom) => self.custom(custom),
            Op::Derive(derive) => self.derive(derive),
            Op::External(call) => self.external(call),
        }
    }

    /// Rebuilds a region whose leading parameters have the shapes of `args`.
    fn function(&mut self, kind: ScopeKind, region: &'a Region, args: &[Var]) -> Region {
        self.enter(kind);
        let params = self.bind_fresh(&region.params);
        for (k, &param) in params.iter().enumerate() {
            if let Some(&arg) = args.get(k) {
                self.shape_like(param, arg);
            }
            self.measure(param);
        }
        let results = self.inline(region);
        self.leave(params, results)
    }

    /// Emits an operation with regions, whose leading results have the shapes of `like`.
    fn compound(&mut self, op: Op, like: &[Var]) -> VarList {
        let results = self.place_compound(op);
        for (k, &result) in results.iter().enumerate() {
            if let Some(&like) = like.get(k) {
                self.shape_like(result, like);
            }
            self.measure(result);
        }
        results
    }

    fn custom(&mut self, custom: &'a Custom) -> VarList {
        let args: Vec<Var> = self.get_all(&custom.args);
        if self.goal.is_last_order {
            self.bind(&custom.forward.params, &args);
            return self.inline(&custom.forward).into();
        }
        let forward = self.function(ScopeKind::Wall, &custom.forward, &args);
        let like = forward.results.clone();
        let custom = Custom {
            args,
            forward,
            value_count: custom.value_count,
            backward: self.function(ScopeKind::Wall, &custom.backward, &[]),
        };
        self.compound(Op::Custom(Box::new(custom)), &like)
    }

    fn external(&mut self, old: &'a External) -> VarList {
        let args: Vec<Var> = self.get_all(&old.args);
        let function = |region| self.function(ScopeKind::Wall, region, &args);
        let functions = old.functions.iter().map(function).collect();
        let shape = |(scalar, dims): &(Scalar, VarList)| (*scalar, self.get_all(dims));
        let shapes: Vec<(Scalar, VarList)> = old.results.iter().map(shape).collect();
        let results = self.place_compound(Op::External(Box::new(External {
            operation: old.operation.clone(),
            args,
            constants: old.constants,
            results: shapes.clone(),
            functions,
        })));
        for (&result, (_, dims)) in results.iter().zip(&shapes) {
            if !dims.is_empty() {
                self.set_dims(result, dims);
            }
        }
        results
    }

    fn derive(&mut self, derive: &'a Derive) -> VarList {
        let at: Vec<Var> = self.get_all(&derive.at);
        let function = self.function(ScopeKind::Once, &derive.function, &at);
        let like = function.results.clone();
        let mut derived = match derive.mode {
            Mode::Forward => like.clone(),
            Mode::Reverse => at.clone(),
        };
        derived.retain(|&var| self.e.ty(var).holds_floats());
        let directions = derive.directions.map(|count| self.get(count));
        let derive = Derive {
            mode: derive.mode,
            function,
            at,
            seeds: self.get_all(&derive.seeds),
            directions,
        };
        let results = self.place_compound(Op::Derive(Box::new(derive)));
        let values = like.iter().map(|&var| (None, var));
        let linear = derived.iter().map(|&var| (directions, var));
        for (&result, (first, like)) in results.iter().zip(values.chain(linear)) {
            if !self.e.ty(result).is_scalar() {
                let dims: VarList = first.into_iter().chain(self.dims(like)).collect();
                self.set_dims(result, &dims);
            }
        }
        results
    }
}
