//! Which statements and values depend on given ones.

use super::{Graph, consumed};
use crate::ir::*;

/// Whether a statement touches an accumulator from outside itself.
pub fn has_effects(stmt: &Stmt, vars: &Vars) -> bool {
    stmt.free().iter().any(|&var| vars.ty(var).is_accumulator())
}

/// Whether it is a check of sizes or of a slice's end, guarded or not. Later reads rest on it: ahead
/// of it they would fail at an index that the user never wrote.
pub fn checks_sizes(stmt: &Stmt) -> bool {
    use Failure::{Sizes, SliceEnd};
    let mut is_of_sizes =
        |check: &Stmt| matches!(check.prim(), Some((Prim::Check(Sizes(_) | SliceEnd), _)));
    stmt.is_check() && stmt.any(&mut is_of_sizes)
}

/// A statement and those that depend on it, gathered in program order.
#[derive(Default)]
pub struct Dependents {
    defined: VarSet,
    arrays_read: VarSet,
    accumulates: bool,
    checks_sizes: bool,
}

impl Dependents {
    pub fn of(stmt: &Stmt, vars: &Vars) -> Self {
        let mut dependents = Self::default();
        dependents.add(stmt, vars);
        dependents
    }

    pub fn defines(&self, var: Var) -> bool {
        self.defined.contains(&var)
    }

    pub fn must_precede(&self, stmt: &Stmt, vars: &Vars) -> bool {
        let mut reads = false;
        stmt.uses(&mut |var| reads |= self.defines(var));
        reads
            || self.checks_sizes
            || (self.accumulates && matches!(stmt.prim(), Some((Prim::Close, _))))
            || !consumed(stmt, vars).is_disjoint(&self.arrays_read)
    }

    /// Adds the next statement to the set, if it depends on a statement in the set.
    pub fn admit(&mut self, stmt: &Stmt, vars: &Vars) -> bool {
        let depends = self.must_precede(stmt, vars);
        if depends {
            self.add(stmt, vars);
        }
        depends
    }

    pub fn add(&mut self, stmt: &Stmt, vars: &Vars) {
        self.defined.extend(stmt.results.iter().copied());
        self.checks_sizes |= checks_sizes(stmt);
        for var in stmt.free() {
            match vars.ty(var) {
                Type::Scalar(_) => {}
                Type::Array(..) => _ = self.arrays_read.insert(var),
                Type::Accumulator(..) => self.accumulates = true,
            }
        }
    }
}

/// What a statement reads and consumes, which decides what it may be reordered with. Cache it for a
/// statement that is tested often.
pub struct Footprint {
    free: VarList,
    consumed: VarSet,
    closes: bool,
}

impl Footprint {
    pub fn of(stmt: &Stmt, vars: &Vars) -> Self {
        Self {
            free: stmt.free(),
            consumed: consumed(stmt, vars),
            closes: matches!(stmt.prim(), Some((Prim::Close, _))),
        }
    }
}

/// [`Dependents`] the other way round: statements gathered from the last to the first.
#[derive(Default)]
pub struct Prerequisites {
    read: VarSet,
    consumed: VarSet,
    closes: bool,
}

impl Prerequisites {
    /// Whether one of those gathered must follow this earlier statement.
    pub fn must_follow(&self, stmt: &Stmt, footprint: &Footprint, vars: &Vars) -> bool {
        let clashes = |var: &Var| match vars.ty(*var) {
            Type::Scalar(_) => false,
            Type::Array(..) => self.consumed.contains(var),
            Type::Accumulator(..) => self.closes,
        };
        stmt.results.iter().any(|var| self.read.contains(var)) || footprint.free.iter().any(clashes)
    }

    pub fn add(&mut self, footprint: &Footprint) {
        self.read.extend(&footprint.free);
        self.consumed.extend(&footprint.consumed);
        self.closes |= footprint.closes;
    }
}

/// The sources, and every variable of the statements whose value may depend on one.
pub fn influenced(
    stmts: &[Stmt],
    sources: impl IntoIterator<Item = Var>,
    vars: &mut Vars,
) -> VarSet {
    let mut graph = Graph::default();
    link(stmts, None, &mut graph, vars);
    graph.downstream(sources)
}

/// Links each variable to all that depend on it. `control` stands for whether the region runs.
fn link(stmts: &[Stmt], control: Option<Var>, graph: &mut Graph, vars: &mut Vars) {
    for stmt in stmts {
        Graph::moves(stmt, |from, to| graph.link(from, to));
        let decider = match &stmt.op {
            Op::Prim(prim, args) => {
                let changes_total = *prim == Prim::Accumulate
                    || (prim.is_view() && vars.ty(args[0]).is_accumulator());
                let total = args.first().filter(|_| changes_total);
                for &target in stmt.results.iter().chain(total) {
                    args.iter()
                        .chain(&control)
                        .for_each(|&arg| graph.link(arg, target));
                }
                total
                    .iter()
                    .zip(&stmt.results)
                    .for_each(|(&&total, &part)| graph.link(part, total));
                continue;
            }
            Op::If(condition, _) => *condition,
            Op::Loop(looped) => {
                for (k, output) in looped.outputs.iter().enumerate() {
                    let operands = match output {
                        Output::Sum(init) => std::slice::from_ref(init),
                        Output::Stack(dims) => dims,
                        _ => &[],
                    };
                    let sources = operands.iter().chain([&looped.body.results[k]]);
                    sources.for_each(|&source| graph.link(source, stmt.results[k]));
                }
                let (Iterations::Count(var) | Iterations::While(var)) = looped.iterations;
                var
            }
            Op::Recompute(inner) => {
                link(&inner.stmts, control, graph, vars);
                continue;
            }
            Op::Custom(_) | Op::Derive(_) | Op::External(_) => {
                for source in stmt.free().into_iter().chain(control) {
                    (stmt.results.iter()).for_each(|&result| graph.link(source, result));
                }
                continue;
            }
        };
        let runs = vars.fresh(Type::BOOL);
        control
            .into_iter()
            .chain([decider])
            .for_each(|source| graph.link(source, runs));
        stmt.results
            .iter()
            .for_each(|&result| graph.link(runs, result));
        for inner in stmt.op.regions() {
            link(&inner.stmts, Some(runs), graph, vars);
        }
    }
}
