//! Finds where each array variable dies, so that its last user can have the array to itself.

use crate::ir::{Op, Region, Stmt, Var, VarList, VarSet, Vars};

/// A region, with the places at which to empty variables.
pub struct Plan<'a> {
    pub region: &'a Region,
    /// What the region was handed and never reads.
    pub unread: VarList,
    pub steps: Vec<Step<'a>>,
    /// What dies once the results are read.
    pub yielded: VarList,
}

pub struct Step<'a> {
    pub stmt: &'a Stmt,
    /// What dies once the operands are read.
    pub consumed: VarList,
    /// What dies once the statement has run: unused results, and what a loop's body read last.
    pub finished: VarList,
    /// The regions that can run.
    pub plans: Vec<Plan<'a>>,
}

/// `handed` are the variables from outside that nothing reads after this region.
pub fn plan<'a>(vars: &Vars, region: &'a Region, handed: &[Var]) -> Plan<'a> {
    let given = || handed.iter().chain(&region.params);
    let defined = region.stmts.iter().flat_map(|stmt| &stmt.results);
    let own = given().chain(defined).copied();
    // Going backwards, these are the region's own arrays that no later statement reads.
    let mut unread: VarSet = own.filter(|&var| !vars.ty(var).is_scalar()).collect();
    let mut claim = |read: &[Var]| -> VarList {
        let read = read.iter().copied();
        read.filter(|var| unread.remove(var)).collect()
    };
    let yielded = claim(&region.results);
    let backwards = region.stmts.iter().rev();
    let mut steps: Vec<Step> = backwards
        .map(|stmt| step(vars, stmt, claim(&stmt.free()), claim(&stmt.results)))
        .collect();
    steps.reverse();
    Plan {
        region,
        unread: claim(&given().copied().collect::<VarList>()),
        steps,
        yielded,
    }
}

fn step<'a>(vars: &Vars, stmt: &'a Stmt, dying: VarList, mut finished: VarList) -> Step<'a> {
    let mut consumed = VarList::new();
    let plans = match &stmt.op {
        Op::Prim(..) | Op::External(_) | Op::Derive(_) => {
            consumed = dying;
            Vec::new()
        }
        Op::If(_, branches) => branches.iter().map(|b| plan(vars, b, &dying)).collect(),
        Op::Recompute(region) => vec![plan(vars, region, &dying)],
        Op::Custom(custom) => vec![plan(vars, &custom.forward, &dying)],
        Op::Loop(looped) => {
            let mut inside = VarSet::default();
            looped.body.uses(&mut |var| _ = inside.insert(var));
            finished.extend(dying.iter().copied().filter(|var| inside.contains(var)));
            consumed.extend(dying.iter().copied().filter(|var| !inside.contains(var)));
            let state: VarList = looped.carried().map(|(param, ..)| param).collect();
            vec![plan(vars, &looped.body, &state)]
        }
    };
    Step {
        stmt,
        consumed,
        finished,
        plans,
    }
}
