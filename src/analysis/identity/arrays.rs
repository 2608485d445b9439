//! Where each array of a function is defined, where it comes from, and whether it is used whole.

use crate::analysis::Graph;
use crate::ir::*;

/// How many regions, and of those how many loops, lie around a definition.
#[derive(Clone, Copy, Default)]
pub struct Depth {
    pub regions: usize,
    pub loops: usize,
}

impl Depth {
    pub fn inside(self, op: &Op) -> Self {
        Self {
            regions: self.regions + 1,
            loops: self.loops + usize::from(matches!(op, Op::Loop(_))),
        }
    }
}

#[derive(Default)]
pub struct Aliases {
    depths: VarMap<Depth>,
    /// The arrays that one may be, or be a view of. An array that is made afresh has no entry.
    sources: VarMap<VarList>,
    /// The arrays that may be written, stored, returned, or handed to a loop's next iteration.
    pub escaping: VarSet,
    /// The arrays that may be a loop's state, written or not, and so are not made anew by each
    /// iteration.
    pub carried: VarSet,
}

/// What a loop's state may be after an iteration.
#[derive(Default)]
pub struct Origins {
    /// Arrays from outside the loop.
    pub outer: Vec<Var>,
    /// The outputs whose first state it may be, its own among them.
    pub states: Vec<usize>,
    /// Whether it may be an array that an iteration makes.
    pub is_made: bool,
}

pub fn is_float_array(ty: &Type) -> bool {
    matches!(ty, Type::Array(..)) && ty.holds_floats()
}

impl Aliases {
    pub fn of(function: &Region, vars: &Vars) -> Self {
        let mut aliases = Self::default();
        let mut whole = function.results.clone();
        aliases.region(function, Depth::default(), vars, &mut whole);
        let mut graph = Graph::default();
        for (&to, sources) in &aliases.sources {
            sources.iter().for_each(|&from| graph.link(from, to));
        }
        aliases.escaping = graph.upstream(whole);
        let mut states = Vec::new();
        function.walk(&mut |stmt| match &stmt.op {
            Op::Prim(prim, args) if prim.takes_over() => graph.link(args[0], stmt.results[0]),
            Op::Loop(looped) => states.extend(looped.carried().map(|(param, ..)| param)),
            _ => {}
        });
        aliases.carried = graph.downstream(states);
        aliases
    }

    fn region(&mut self, region: &Region, depth: Depth, vars: &Vars, whole: &mut Vec<Var>) {
        let is_array = |var: &Var| is_float_array(vars.ty(*var));
        for stmt in &region.stmts {
            let mut link = |from, to| {
                if is_array(&to) {
                    self.sources.entry(to).or_default().push(from);
                }
            };
            Graph::moves(stmt, &mut link);
            match &stmt.op {
                Op::Prim(prim, args) if prim.is_view() => link(args[0], stmt.results[0]),
                Op::Prim(Prim::Empty(_), _) => _ = self.sources.entry(stmt.results[0]).or_default(),
                Op::Prim(Prim::Dim(_), _) | Op::If(..) | Op::Recompute(_) => {}
                Op::Loop(looped) => {
                    whole.extend(looped.body.results.iter().copied().filter(is_array))
                }
                op => op.operands(|var| whole.extend(Some(*var).filter(is_array))),
            }
            let inside = depth.inside(&stmt.op);
            let results = stmt.results.iter().copied().filter(is_array);
            self.depths.extend(results.map(|var| (var, depth)));
            stmt.op.bound(|&var| _ = self.depths.insert(var, inside));
            for inner in stmt.op.regions() {
                self.region(inner, inside, vars, whole);
            }
        }
    }

    pub fn depth(&self, array: Var) -> Depth {
        self.depths.get(&array).copied().unwrap_or_default()
    }

    /// Follows the state `param` of a loop at this depth back through every iteration.
    pub fn origins(&self, looped: &Loop, param: Var, depth: Depth) -> Origins {
        let (mut origins, mut seen) = (Origins::default(), VarSet::default());
        let mut pending = vec![param];
        while let Some(var) = pending.pop() {
            if !seen.insert(var) {
                continue;
            }
            let carries = |o: &Output| matches!(*o, Output::Carry { param, .. } if param == var);
            if self.depth(var).regions <= depth.regions {
                origins.outer.push(var);
            } else if let Some(k) = looped.outputs.iter().position(carries) {
                origins.states.push(k);
                pending.push(looped.body.results[k]);
            } else if let Some(sources) = self.sources.get(&var) {
                pending.extend(sources);
            } else {
                origins.is_made = true;
            }
        }
        origins
    }
}
