//! Removes the statements, branch results and loop outputs that the results do not need.

use rustc_hash::FxHashSet;

use crate::ir::*;

pub fn prune(program: &mut Program) {
    let mut marker = Marker::new(program);
    marker.index(&program.body, None);
    marker.keep_checks(&program.body);
    for site in std::mem::take(&mut marker.premises) {
        marker.keep_with_owners(site);
    }
    marker.pending.extend(&program.body.results);
    marker.run();
    let Marker { live, kept, .. } = marker;
    sweep(&mut program.body, &live, &kept);
}

/// A statement's address, which identifies it from the mark phase to the sweep phase.
type Id = *const Stmt;

#[derive(Clone, Copy)]
struct Site<'a> {
    stmt: &'a Stmt,
    /// An index into `Marker::owners`.
    owner: Option<usize>,
}

struct Marker<'a> {
    vars: &'a Vars,
    /// The statement and the result that a variable is, or is the carried parameter of.
    definitions: Vec<Option<(&'a Stmt, usize)>>,
    /// Every statement that has regions.
    owners: Vec<Site<'a>>,
    roots: VarMap<Var>,
    additions: VarMap<Vec<Site<'a>>>,
    /// Checks that a size is a constant. Code after one may be dead only because it was folded
    /// with that constant, so the check must outlive it.
    premises: Vec<Site<'a>>,
    live: Vec<bool>,
    kept: FxHashSet<Id>,
    pending: Vec<Var>,
}

impl<'a> Marker<'a> {
    fn new(program: &'a Program) -> Self {
        Self {
            vars: &program.vars,
            definitions: vec![None; program.vars.count()],
            owners: Vec::new(),
            roots: VarMap::default(),
            additions: VarMap::default(),
            premises: Vec::new(),
            live: vec![false; program.vars.count()],
            kept: FxHashSet::default(),
            pending: Vec::new(),
        }
    }

    fn root(&self, total: Var) -> Var {
        self.roots.get(&total).copied().unwrap_or(total)
    }

    fn index(&mut self, region: &'a Region, owner: Option<usize>) {
        for stmt in &region.stmts {
            for (k, result) in stmt.results.iter().enumerate() {
                self.definitions[result.as_u32() as usize] = Some((stmt, k));
            }
            match &stmt.op {
                Op::Prim(Prim::Accumulate, args) => {
                    let additions = self.additions.entry(self.root(args[0]));
                    additions.or_default().push(Site { stmt, owner });
                }
                Op::Prim(prim, args)
                    if prim.is_view() && self.vars.ty(args[0]).is_accumulator() =>
                {
                    self.roots.insert(stmt.results[0], self.root(args[0]));
                }
                Op::Prim(Prim::Check(failure), args)
                    if failure.test() == Test::Equal
                        && args.iter().any(|&arg| self.vars.int(arg).is_some()) =>
                {
                    self.premises.push(Site { stmt, owner });
                }
                Op::Prim(..) => {}
                op => {
                    let outputs = stmt.as_loop().into_iter().flat_map(|l| &l.outputs);
                    for (k, output) in outputs.enumerate() {
                        if let Output::Carry { param, .. } = output {
                            self.definitions[param.as_u32() as usize] = Some((stmt, k));
                        }
                    }
                    let id = self.owners.len();
                    self.owners.push(Site { stmt, owner });
                    for inner in op.regions() {
                        self.index(inner, Some(id));
                    }
                }
            }
        }
    }

    fn run(&mut self) {
        while let Some(var) = self.pending.pop() {
            let slot = var.as_u32() as usize;
            if std::mem::replace(&mut self.live[slot], true) {
                continue;
            }
            if let Some((stmt, k)) = self.definitions[slot] {
                self.need_result(stmt, k);
            }
        }
    }

    fn need_result(&mut self, stmt: &'a Stmt, k: usize) {
        self.pending.push(stmt.results[k]);
        match &stmt.op {
            Op::Prim(prim, args) => {
                self.pending.extend(args);
                if *prim == Prim::Close {
                    for addition in self.additions.remove(&args[0]).unwrap_or_default() {
                        self.keep_with_owners(addition);
                    }
                }
                return;
            }
            Op::Loop(looped) => {
                self.pending.push(looped.body.results[k]);
                match &looped.outputs[k] {
                    Output::Carry { init, .. } | Output::Sum(init) => self.pending.push(*init),
                    Output::Stack(dims) => self.pending.extend(dims),
                    _ => {}
                }
            }
            Op::If(..) | Op::Recompute(_) => {
                self.pending
                    .extend(stmt.op.regions().iter().map(|r| r.results[k]));
            }
            Op::Custom(_) | Op::Derive(_) | Op::External(_) => {}
        }
        self.keep(stmt);
    }

    fn keep_with_owners(&mut self, mut site: Site<'a>) {
        self.keep(site.stmt);
        while let Some(owner) = site.owner {
            site = self.owners[owner];
            self.keep(site.stmt);
        }
    }

    /// Marks what the statement needs to run at all.
    fn keep(&mut self, stmt: &'a Stmt) {
        if !self.kept.insert(stmt) {
            return;
        }
        match &stmt.op {
            Op::Loop(looped) => {
                let (Iterations::Count(var) | Iterations::While(var)) = looped.iterations;
                self.pending.push(var);
            }
            op => op.operands(|&var| self.pending.push(var)),
        }
        for region in stmt.op.regions() {
            self.keep_checks(region);
        }
        if is_indivisible(stmt) {
            let inner = stmt.op.regions().into_iter().flat_map(|r| &r.results);
            self.pending.extend(inner.chain(&stmt.results));
        }
    }

    fn keep_checks(&mut self, region: &'a Region) {
        let checks = region.stmts.iter().filter(|stmt| stmt.is_check());
        checks.for_each(|check| self.keep(check));
    }
}

/// Whether a statement keeps all of its results, or none.
fn is_indivisible(stmt: &Stmt) -> bool {
    matches!(stmt.op, Op::Custom(_) | Op::Derive(_) | Op::External(_))
}

fn sweep(region: &mut Region, live: &[bool], kept: &FxHashSet<Id>) {
    let is_live = |var: &Var| live[var.as_u32() as usize];
    let stays = |stmt: &Stmt| stmt.results.iter().any(is_live) || kept.contains(&(stmt as Id));
    let flags: Vec<bool> = region.stmts.iter().map(stays).collect();
    retain(&mut region.stmts, &flags);
    for stmt in &mut region.stmts {
        if stmt.prim().is_some() {
            continue;
        }
        let flags: Vec<bool> = stmt.results.iter().map(is_live).collect();
        stmt.results.retain(|var| is_live(var));
        if let Op::Loop(looped) = &mut stmt.op {
            retain(&mut looped.outputs, &flags);
        }
        let trims = !is_indivisible(stmt);
        for inner in stmt.op.regions_mut() {
            sweep(inner, live, kept);
            if trims {
                retain(&mut inner.results, &flags);
            }
        }
    }
}

fn retain<T>(items: &mut Vec<T>, flags: &[bool]) {
    let mut flags = flags.iter();
    items.retain(|_| flags.next() == Some(&true));
}
