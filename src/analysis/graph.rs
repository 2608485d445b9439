//! Reachability among variables.

use crate::ir::{Op, Output, Stmt, Var, VarList, VarMap, VarSet};

#[derive(Default)]
pub struct Graph {
    successors: VarMap<VarList>,
    predecessors: VarMap<VarList>,
}

impl Graph {
    pub fn link(&mut self, from: Var, to: Var) {
        self.successors.entry(from).or_default().push(to);
        self.predecessors.entry(to).or_default().push(from);
    }

    pub fn downstream(&self, sources: impl IntoIterator<Item = Var>) -> VarSet {
        reach(&self.successors, sources)
    }

    pub fn upstream(&self, sinks: impl IntoIterator<Item = Var>) -> VarSet {
        reach(&self.predecessors, sinks)
    }

    /// Visits each `(from, to)` where a branch or loop passes `from` on unchanged as `to`.
    pub fn moves(stmt: &Stmt, mut visit: impl FnMut(Var, Var)) {
        let mut pair =
            |from: &[Var], to: &[Var]| from.iter().zip(to).for_each(|(&a, &b)| visit(a, b));
        match &stmt.op {
            Op::If(_, branches) => branches
                .iter()
                .for_each(|b| pair(&b.results, &stmt.results)),
            Op::Recompute(region) => pair(&region.results, &stmt.results),
            Op::Loop(looped) => {
                for (k, output) in looped.outputs.iter().enumerate() {
                    if let Output::Carry { param, init, .. } = *output {
                        let next = looped.body.results[k];
                        pair(&[init, next, param], &[param, param, stmt.results[k]]);
                    }
                }
            }
            _ => {}
        }
    }
}

fn reach(edges: &VarMap<VarList>, start: impl IntoIterator<Item = Var>) -> VarSet {
    let mut pending: Vec<Var> = start.into_iter().collect();
    let mut reached = VarSet::default();
    while let Some(var) = pending.pop() {
        if reached.insert(var) {
            pending.extend(edges.get(&var).into_iter().flatten());
        }
    }
    reached
}
