//! Takes the calls that a recurrence need not wait for out of it, into loops that can be vectorised.
//!
//! ```text
//! loop |i| { s = f(s, exp(x[i])); total += log(s) }
//!     =>    a = build i { exp(x[i]) };  b = loop |i| { s = f(s, a[i]); collect s };  total = sum i { log(b[i]) }
//! ```
//! Only outermost loops are treated. An inner one may be short, or run in another's lanes.

use super::parallelise::with_sums;
use crate::analysis::inlined::Inlined;
use crate::analysis::sweeps_array;
use crate::ir::*;

/// The most arrays that are put on either side of one loop.
const ARRAYS: usize = 4;
/// A loop that is known to be shorter fills no vector.
const ITERATIONS: i64 = 8;

/// Gives whether it changed anything. Dead code is left behind.
pub fn distribute(program: &mut Program) -> bool {
    let mut e = Emitter::new(std::mem::take(&mut program.vars));
    let changed = region(&mut e, &mut program.body);
    program.vars = e.vars;
    changed
}

fn region(e: &mut Emitter, outer: &mut Region) -> bool {
    let mut changed = false;
    e.open();
    for mut stmt in std::mem::take(&mut outer.stmts) {
        e.at = stmt.at;
        let mut after = None;
        match &mut stmt.op {
            Op::If(_, sides) => sides.iter_mut().for_each(|side| changed |= region(e, side)),
            Op::Loop(looped) if is_long_recurrence(looped, &e.vars) => {
                let mut parted = with_sums(e, looped);
                let is_early = call_before(e, &mut parted);
                after = call_after(e, &mut parted, &mut stmt.results);
                if is_early || after.is_some() {
                    (**looped, changed) = (parted, true);
                }
            }
            _ => {}
        }
        e.push(stmt);
        after.into_iter().for_each(|stmt| e.push(stmt));
    }
    outer.stmts = e.close(Vec::new(), Vec::new()).stmts;
    changed
}

/// Whether it is dear, and runs in all lanes at once.
fn is_wide_call(stmt: &Stmt, vars: &Vars) -> bool {
    Inlined::of_stmt(stmt, vars).is_some_and(|function| !function.is_short())
}

/// It must read or build an array with an element for each iteration, so that the new arrays are no
/// larger.
fn is_long_recurrence(looped: &Loop, vars: &Vars) -> bool {
    let is_long = |count| vars.int(count).is_none_or(|count| count >= ITERATIONS);
    (looped.outputs.iter().any(Output::is_array) || sweeps_array(looped, vars))
        && !looped.is_parallel()
        && looped.count().is_some_and(is_long)
        && looped
            .body
            .stmts
            .iter()
            .any(|stmt| is_wide_call(stmt, vars))
}

/// How a loop's values stand to its state.
struct Roles {
    /// The state, and the results of the statements that cannot leave the loop.
    fixed: VarSet,
    /// Those, and all that depends on them.
    stateful: VarSet,
    /// What the next state and the statements that cannot leave depend on.
    awaited: VarSet,
}

impl Roles {
    fn of(looped: &Loop, vars: &Vars) -> Self {
        let mut fixed: VarSet = looped.carried().map(|(param, ..)| param).collect();
        let mut roots: Vec<Var> = looped.carried().map(|(.., next)| next).collect();
        let mut stateful = fixed.clone();
        for stmt in &looped.body.stmts {
            let reads = stmt.free();
            let is_own_array = |var: &Var| !vars.ty(*var).is_scalar() && fixed.contains(var);
            let can_leave = stmt.prim().is_some()
                && matches!(stmt.results[..], [result] if vars.ty(result).is_scalar())
                && !reads.iter().any(is_own_array);
            if !can_leave || reads.iter().any(|var| stateful.contains(var)) {
                stateful.extend(&stmt.results);
            }
            if !can_leave {
                fixed.extend(&stmt.results);
                roots.extend(reads);
            }
        }
        Self {
            awaited: needed(looped, &roots, |_| false),
            fixed,
            stateful,
        }
    }
}

/// The roots and all that they depend on within an iteration, as far back as the `stops`.
fn needed(looped: &Loop, roots: &[Var], stops: impl Fn(Var) -> bool) -> VarSet {
    let mut needed: VarSet = roots.iter().copied().collect();
    for stmt in looped.body.stmts.iter().rev() {
        if (stmt.results.iter()).any(|&var| needed.contains(&var) && !stops(var)) {
            stmt.uses(&mut |var| _ = needed.insert(var));
        }
    }
    needed
}

/// A parallel loop with these outputs. It reads each variable in `stored` from its array.
fn parallel_part(
    e: &mut Emitter,
    looped: &Loop,
    yields: Vec<(Output, Var)>,
    stored: &[(Var, Var)],
) -> Stmt {
    let (outputs, results): (_, Vec<Var>) = yields.into_iter().unzip();
    let is_stored = |var| stored.iter().any(|pair| pair.0 == var);
    let needed = needed(looped, &results, is_stored);
    let is_wanted =
        |stmt: &&Stmt| (stmt.results.iter()).any(|&v| needed.contains(&v) && !is_stored(v));
    let iteration = Region {
        params: stored
            .iter()
            .map(|pair| pair.0)
            .chain([looped.index()])
            .collect(),
        stmts: looped
            .body
            .stmts
            .iter()
            .filter(is_wanted)
            .cloned()
            .collect(),
        results,
    };
    let index = e.vars.fresh(Type::I64);
    let mut body = e.region(|e| {
        let reads = stored.iter().map(|pair| e.index(pair.1, &[index]));
        let args: Vec<Var> = reads.chain([index]).collect();
        e.inline(&iteration, &args)
    });
    body.params = vec![index];
    e.statement(Op::Loop(Box::new(Loop {
        iterations: looped.iterations,
        outputs,
        body,
        is_statement: looped.is_statement,
    })))
}

/// Emits a table of the calls that the state awaits, but that do not depend on it.
fn call_before(e: &mut Emitter, looped: &mut Loop) -> bool {
    let roles = Roles::of(looped, &e.vars);
    let calls = looped
        .body
        .stmts
        .iter()
        .filter(|stmt| is_wide_call(stmt, &e.vars));
    let mut early: Vec<Var> = calls.map(|stmt| stmt.results[0]).collect();
    early.retain(|var| roles.awaited.contains(var) && !roles.stateful.contains(var));
    if !(1..=ARRAYS).contains(&early.len()) {
        return false;
    }
    let yields = early.iter().map(|&var| (Output::Collect, var)).collect();
    let (tables, index) = (parallel_part(e, looped, yields, &[]), looped.index());
    for stmt in &mut looped.body.stmts {
        if let Some(k) = early.iter().position(|var| stmt.results.contains(var)) {
            stmt.op = Op::Prim(Prim::Index, [tables.results[k], index][..].into());
        }
    }
    e.push(tables);
    true
}

/// Gives a loop for the outputs that depend on calls that the state does not await. It takes over
/// their names among the `results`.
fn call_after(e: &mut Emitter, looped: &mut Loop, results: &mut VarList) -> Option<Stmt> {
    let roles = Roles::of(looped, &e.vars);
    let mut late = VarSet::default();
    for stmt in &looped.body.stmts {
        let follows =
            is_wide_call(stmt, &e.vars) || stmt.free().iter().any(|var| late.contains(var));
        let is_free = |var: &&Var| !roles.awaited.contains(var) && !roles.fixed.contains(var);
        late.extend(stmt.results.iter().filter(|var| follows && is_free(var)));
    }
    let yielded = looped.body.results.clone();
    let (moved, staying): (Vec<usize>, Vec<usize>) =
        (0..results.len()).partition(|&k| late.contains(&yielded[k]));
    let values = |outputs: &[usize]| outputs.iter().map(|&k| yielded[k]).collect::<Vec<_>>();
    let kept = needed(looped, &values(&staying), |_| false);
    let is_stored = |var: Var| {
        let stays = kept.contains(&var) || roles.awaited.contains(&var);
        roles.fixed.contains(&var) || (stays && roles.stateful.contains(&var))
    };
    let mut inputs = Vec::from_iter(needed(looped, &values(&moved), is_stored));
    inputs.retain(|&var| is_stored(var));
    inputs.sort();
    if moved.is_empty() || inputs.len() > ARRAYS {
        return None;
    }
    let array = |&var: &Var| (var, e.vars.fresh(Type::array(e.ty(var).clone(), 1)));
    let stored: Vec<(Var, Var)> = inputs.iter().map(array).collect();
    let yields = moved
        .iter()
        .map(|&k| (looped.outputs[k].clone(), yielded[k]));
    let mut after = parallel_part(e, looped, yields.collect(), &stored);
    for (&k, result) in moved.iter().zip(&mut after.results) {
        std::mem::swap(&mut results[k], result);
    }
    for (var, array) in stored {
        looped.outputs.push(Output::Collect);
        looped.body.results.push(var);
        results.push(array);
    }
    Some(after)
}
