//! The one traversal of operands, bindings and regions.

use smallvec::{SmallVec, smallvec};

use super::*;

/// Defines a traversal twice, by shared and by unique reference.
macro_rules! traversals {
    ($regions:ident, $operands:ident, $bound:ident, $iter:ident $(, $mut:tt)?) => {
        pub fn $regions(&$($mut)? self) -> SmallVec<[&$($mut)? Region; 2]> {
            match self {
                Self::Prim(..) => SmallVec::new(),
                Self::If(_, branches) => branches.$iter().collect(),
                Self::Loop(looped) => smallvec![&$($mut)? looped.body],
                Self::Recompute(region) => smallvec![&$($mut)? **region],
                Self::Custom(custom) => smallvec![&$($mut)? custom.forward, &$($mut)? custom.backward],
                Self::Derive(derive) => smallvec![&$($mut)? derive.function],
                Self::External(call) => call.functions.$iter().collect(),
            }
        }

        /// Visits the variables that the operation itself reads, outside its regions.
        pub fn $operands(&$($mut)? self, mut visit: impl FnMut(&$($mut)? Var)) {
            match self {
                Self::Prim(_, args) => args.$iter().for_each(visit),
                Self::If(condition, _) => visit(condition),
                Self::Loop(looped) => {
                    if let Iterations::Count(count) = &$($mut)? looped.iterations {
                        visit(count);
                    }
                    for output in looped.outputs.$iter() {
                        match output {
                            Output::Carry { init, .. } | Output::Sum(init) => visit(init),
                            Output::Stack(dims) => dims.$iter().for_each(&mut visit),
                            _ => {}
                        }
                    }
                }
                Self::Recompute(_) => {}
                Self::Custom(custom) => custom.args.$iter().for_each(visit),
                Self::External(call) => {
                    let sizes = call.results.$iter().flat_map(|(_, dims)| dims.$iter());
                    call.args.$iter().chain(sizes).for_each(visit);
                }
                Self::Derive(derive) => {
                    let seeds = derive.seeds.$iter().chain(derive.directions.$iter());
                    derive.at.$iter().chain(seeds).for_each(visit);
                }
            }
        }

        /// Visits the variables that the operation binds for its regions.
        pub fn $bound(&$($mut)? self, mut visit: impl FnMut(&$($mut)? Var)) {
            if let Self::Loop(looped) = self {
                for output in looped.outputs.$iter() {
                    if let Output::Carry { param, .. } = output {
                        visit(param);
                    }
                }
            }
            for region in self.$regions() {
                region.params.$iter().for_each(&mut visit);
            }
        }
    };
}

impl Op {
    traversals!(regions, operands, bound, iter);
    traversals!(regions_mut, operands_mut, bound_mut, iter_mut, mut);
}

impl Stmt {
    /// Visits this statement and every one inside it, in order.
    pub fn walk<'a>(&'a self, visit: &mut impl FnMut(&'a Stmt)) {
        visit(self);
        for region in self.op.regions() {
            region.walk(visit);
        }
    }

    /// Whether this statement or one inside it passes the test.
    pub fn any(&self, test: &mut impl FnMut(&Stmt) -> bool) -> bool {
        test(self) || self.op.regions().iter().any(|region| region.any(test))
    }

    /// Visits every read of a variable, at any depth, whether it is bound inside or not.
    pub fn uses(&self, visit: &mut impl FnMut(Var)) {
        self.op.operands(|&var| visit(var));
        for region in self.op.regions() {
            region.uses(visit);
        }
    }

    /// The variables that the statement reads from outside itself, each once, literals too.
    pub fn free(&self) -> VarList {
        let mut free = VarList::new();
        if let Op::Prim(_, args) = &self.op
            && args.len() <= free.inline_size()
        {
            for &arg in args {
                if !free.contains(&arg) {
                    free.push(arg);
                }
            }
            return free;
        }
        let mut seen = VarSet::with_capacity_and_hasher(2 * self.size(), Default::default());
        self.walk(&mut |stmt| {
            seen.extend(stmt.results.iter().copied());
            stmt.op.bound(|&var| _ = seen.insert(var));
        });
        self.uses(&mut |var| free.extend(seen.insert(var).then_some(var)));
        free
    }

    /// The number of statements, this one included.
    pub fn size(&self) -> usize {
        let mut size = 0;
        self.walk(&mut |_| size += 1);
        size
    }

    /// Whether this is made of cheap operations only, with no loop but those that build arrays.
    pub fn is_cheap(&self) -> bool {
        self.is_made_of(Prim::is_cheap)
    }

    pub fn is_made_of(&self, allowed: impl Fn(&Prim) -> bool) -> bool {
        !self.any(&mut |stmt| match &stmt.op {
            Op::Prim(prim, _) => !allowed(prim),
            Op::If(..) => false,
            Op::Loop(looped) => !looped.outputs.iter().all(Output::is_array),
            _ => true,
        })
    }

    /// Whether the statement is only there to fail.
    pub fn is_check(&self) -> bool {
        match &self.op {
            Op::Prim(Prim::Check(_), _) => true,
            Op::If(_, branches) if self.results.is_empty() => {
                let mut inside = branches.iter().flat_map(|branch| &branch.stmts).peekable();
                inside.peek().is_some() && inside.all(Self::is_check)
            }
            _ => false,
        }
    }

    pub fn prim(&self) -> Option<(&Prim, &[Var])> {
        match &self.op {
            Op::Prim(prim, args) => Some((prim, args)),
            _ => None,
        }
    }

    pub fn as_loop(&self) -> Option<&Loop> {
        match &self.op {
            Op::Loop(looped) => Some(looped),
            _ => None,
        }
    }

    /// Replaces every read of a variable, at any depth.
    pub fn substitute(&mut self, replace: &mut impl FnMut(Var) -> Var) {
        self.op.operands_mut(|var| *var = replace(*var));
        for region in self.op.regions_mut() {
            region.substitute(replace);
        }
    }
}

impl Region {
    pub fn walk<'a>(&'a self, visit: &mut impl FnMut(&'a Stmt)) {
        self.stmts.iter().for_each(|stmt| stmt.walk(visit));
    }

    pub fn any(&self, test: &mut impl FnMut(&Stmt) -> bool) -> bool {
        self.stmts.iter().any(|stmt| stmt.any(test))
    }

    pub fn uses(&self, visit: &mut impl FnMut(Var)) {
        self.stmts.iter().for_each(|stmt| stmt.uses(visit));
        self.results.iter().for_each(|&var| visit(var));
    }

    /// Whether it holds a check, at any depth.
    pub fn can_raise(&self) -> bool {
        self.any(&mut |stmt| matches!(stmt.prim(), Some((Prim::Check(_), _))))
    }

    pub fn size(&self) -> usize {
        self.stmts.iter().map(Stmt::size).sum()
    }

    pub fn substitute(&mut self, replace: &mut impl FnMut(Var) -> Var) {
        self.stmts.iter_mut().for_each(|s| s.substitute(replace));
        self.results.iter_mut().for_each(|v| *v = replace(*v));
    }

    /// Rewrites every region, the inner ones first and this one last.
    pub fn rewrite(&mut self, rewrite: &mut impl FnMut(&mut Region)) {
        for stmt in &mut self.stmts {
            for region in stmt.op.regions_mut() {
                region.rewrite(rewrite);
            }
        }
        rewrite(self);
    }
}

impl Program {
    /// The constant arrays, by their variables.
    pub fn tables(&self) -> VarMap<Table> {
        let mut tables = VarMap::default();
        self.body.walk(&mut |stmt| {
            if let Some((Prim::Table(table), _)) = stmt.prim() {
                tables.insert(stmt.results[0], table.clone());
            }
        });
        tables
    }
}

/// Copies code with fresh variables for all that it defines. Holds the old names' new ones.
#[derive(Default)]
pub struct Renamer(pub VarMap<Var>);

impl Renamer {
    pub fn get(&self, var: Var) -> Var {
        self.0.get(&var).copied().unwrap_or(var)
    }

    pub fn copy(&mut self, vars: &mut Vars, stmt: &Stmt) -> Stmt {
        let mut copy = stmt.clone();
        self.rename(vars, &mut copy);
        copy
    }

    pub fn copy_region(&mut self, vars: &mut Vars, region: &Region) -> Region {
        let mut copy = region.clone();
        copy.params.iter_mut().for_each(|v| self.bind(vars, v));
        self.rename_region(vars, &mut copy);
        copy
    }

    fn bind(&mut self, vars: &mut Vars, var: &mut Var) {
        let fresh = vars.fresh_like(*var);
        self.0.insert(std::mem::replace(var, fresh), fresh);
    }

    fn rename(&mut self, vars: &mut Vars, stmt: &mut Stmt) {
        stmt.op.operands_mut(|var| *var = self.get(*var));
        stmt.op.bound_mut(|var| self.bind(vars, var));
        if let Op::Loop(looped) = &mut stmt.op
            && let Iterations::While(test) = &mut looped.iterations
        {
            *test = self.get(*test);
        }
        for region in stmt.op.regions_mut() {
            self.rename_region(vars, region);
        }
        stmt.results.iter_mut().for_each(|v| self.bind(vars, v));
    }

    fn rename_region(&mut self, vars: &mut Vars, region: &mut Region) {
        region.stmts.iter_mut().for_each(|s| self.rename(vars, s));
        region.results.iter_mut().for_each(|v| *v = self.get(*v));
    }
}
