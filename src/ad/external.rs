//! Prepares external operations for differentiation, and applies their direct rules.
//!
//! ```text
//! y = op(x)    =>    z = op(x);  y = attach(z, surrogate(x, hold(z)))
//! ```
//! Nothing but the attachment reads the surrogate's value, so only its derivative is ever computed.

use super::{Rejection, floats, is_derivative};
use crate::analysis::{Activity, influenced};
use crate::ir::*;

/// Unfolds each external operation that can be unfolded now. If there is none, adds surrogates for
/// those inside the innermost derivatives. Gives whether it changed anything: the caller simplifies
/// and repeats until it does not.
pub fn expand_externals(program: &mut Program, is_last_order: bool) -> Result<bool, Rejection> {
    if !program.body.any(&mut is_external) {
        return Ok(false);
    }
    let mut used = VarSet::default();
    program.body.uses(&mut |var| _ = used.insert(var));
    let mut expander = Expander {
        e: Emitter::new(std::mem::take(&mut program.vars)),
        is_last_order,
        used,
        renamer: Renamer::default(),
    };
    expander.unfold(&mut program.body, 0, &VarSet::default())?;
    // Unfolded code may contain a derivative, which changes which derivatives are innermost.
    if expander.renamer.0.is_empty() {
        expander.find_innermost(&mut program.body)?;
    }
    rename(&mut program.body, &expander.renamer);
    program.vars = expander.e.vars;
    Ok(!expander.renamer.0.is_empty())
}

/// Removes the attachments, once their derivative has been taken.
pub fn detach(program: &mut Program) {
    if !program.body.any(&mut is_external) {
        return;
    }
    let mut renamer = Renamer::default();
    program.replace_stmts(|e, stmt| match stmt.as_external() {
        Some(call) if call.operation.is_attachment() => {
            renamer.0.insert(stmt.results[0], call.args[0]);
        }
        _ => e.push(stmt),
    });
    rename(&mut program.body, &renamer);
}

fn is_external(stmt: &Stmt) -> bool {
    stmt.as_external().is_some()
}

fn rename(body: &mut Region, renamer: &Renamer) {
    body.substitute(&mut |mut var| {
        while let Some(&other) = renamer.0.get(&var) {
            var = other;
        }
        var
    });
}

struct Expander {
    e: Emitter,
    is_last_order: bool,
    used: VarSet,
    /// The results that have been replaced.
    renamer: Renamer,
}

type Expanded = Result<(), Rejection>;

impl Expander {
    /// Hands over each statement of a region, to be emitted again or replaced.
    fn rebuild(
        &mut self,
        region: &mut Region,
        mut each: impl FnMut(&mut Self, Stmt) -> Expanded,
    ) -> Expanded {
        self.e.open();
        for stmt in std::mem::take(&mut region.stmts) {
            self.e.at = stmt.at;
            each(self, stmt)?;
        }
        region.stmts = self.e.close(Vec::new(), Vec::new()).stmts;
        Ok(())
    }

    fn unfold(&mut self, region: &mut Region, order: usize, varied: &VarSet) -> Expanded {
        self.rebuild(region, |this, mut stmt| {
            if let Some(call) = stmt.as_external() {
                let is_used: Vec<_> = stmt.results.iter().map(|v| this.used.contains(v)).collect();
                let situation = Situation {
                    is_last_order: this.is_last_order,
                    order,
                    varied,
                    is_used: &is_used,
                };
                let unfolded = call.operation.unfold(&mut this.e, call, &situation);
                if let Some(results) = located(unfolded, stmt.at)? {
                    this.renamer.0.extend(stmt.results.into_iter().zip(results));
                    return Ok(());
                }
            }
            if let Op::Derive(derive) = &mut stmt.op {
                let Region { params, stmts, .. } = &derive.function;
                let sources = varied.iter().chain(params).copied();
                let varied = influenced(stmts, sources, &mut this.e.vars);
                this.unfold(&mut derive.function, order + 1, &varied)?;
            } else {
                for inner in stmt.op.regions_mut() {
                    this.unfold(inner, order, varied)?;
                }
            }
            this.e.push(stmt);
            Ok(())
        })
    }

    fn find_innermost(&mut self, region: &mut Region) -> Expanded {
        for stmt in &mut region.stmts {
            match &mut stmt.op {
                Op::Derive(derive) if !derive.function.any(&mut is_derivative) => {
                    let activity = Activity::of(&derive.function, &self.e.vars);
                    self.substitute(&mut derive.function, &activity)?;
                }
                op => (op.regions_mut().into_iter()).try_for_each(|r| self.find_innermost(r))?,
            }
        }
        Ok(())
    }

    fn substitute(&mut self, region: &mut Region, activity: &Activity) -> Expanded {
        self.rebuild(region, |this, mut stmt| {
            let is_active = stmt.results.iter().any(|&var| activity.includes(var));
            match stmt.as_external() {
                Some(call) if is_active && !call.operation.is_attachment() => {
                    return this.add_surrogate(stmt, activity);
                }
                Some(_) => {}
                None => {
                    for inner in stmt.op.regions_mut() {
                        this.substitute(inner, activity)?;
                    }
                }
            }
            this.e.push(stmt);
            Ok(())
        })
    }

    fn add_surrogate(&mut self, mut stmt: Stmt, activity: &Activity) -> Expanded {
        let (e, call) = (&mut self.e, stmt.as_external().expect("a call"));
        let results: VarList = stmt.results.iter().map(|&v| e.vars.fresh_like(v)).collect();
        e.open();
        let hold = |&result: &Var| match e.ty(result).holds_floats() {
            true => e.attach(result, None),
            false => result,
        };
        let held: Vec<Var> = results.iter().map(hold).collect();
        let active = active_args(call, activity);
        let surrogates = call.operation.surrogate(e, call, &held, &active);
        let Some(surrogates) = located(surrogates, stmt.at)? else {
            e.close(Vec::new(), Vec::new());
            e.push(stmt);
            return Ok(());
        };
        let mut surrogates = surrogates.into_iter();
        for (&old, &new) in stmt.results.iter().zip(&results) {
            let value = match e.ty(new).holds_floats() {
                true => e.attach(new, Some(surrogates.next().expect("one for each"))),
                false => new,
            };
            self.renamer.0.insert(old, value);
        }
        let after = e.close(Vec::new(), Vec::new()).stmts;
        stmt.results = results;
        [stmt].into_iter().chain(after).for_each(|s| e.push(s));
        Ok(())
    }
}

fn located<T>(emitted: Emitted<T>, at: Position) -> Result<T, Rejection> {
    let kind = crate::ErrorKind::Program;
    emitted.map_err(|message| Rejection { kind, message, at })
}

fn active_args(call: &External, activity: &Activity) -> Vec<bool> {
    let is_active = |(k, &arg): (usize, &Var)| k >= call.constants && activity.includes(arg);
    call.args.iter().enumerate().map(is_active).collect()
}

/// The active arguments, and the results that hold floats.
pub fn ends(e: &Emitter, stmt: &Stmt, activity: &Activity) -> [Vec<Var>; 2] {
    let call = stmt.as_external().expect("a call");
    let args = call.args.iter().zip(active_args(call, activity));
    let active = args.filter_map(|(&arg, is_active)| is_active.then_some(arg));
    [active.collect(), floats(e, &stmt.results)]
}

/// Takes linear values from one of the [`ends`] to the other, by the operation's direct rule.
/// `absent` emits what they are if every seed is absent.
pub fn apply_rule(
    e: &mut Emitter,
    stmt: &Stmt,
    activity: &Activity,
    (mode, seeds): (Mode, &[Var]),
    absent: impl Fn(&mut Emitter) -> Vec<Var>,
) -> VarList {
    let call = stmt.as_external().expect("a call");
    let zero = e.constant(0_i64);
    let present = (seeds.iter()).fold(zero, |sum, &seed| count_present(e, sum, seed));
    let any_present = e.binary(Binary::Lt, zero, present);
    // Code that ignores presence takes a zero for absent. It must run the rule all the same, as
    // that zero may have a derivative of its own.
    let nothing = e.constant(0.0);
    let computed_zero = e.prim(Prim::Inject, &[nothing]);
    let is_tracked = e.prim(Prim::IsPresent, &[computed_zero]);
    let always = e.constant(true);
    let runs = e.select(is_tracked, any_present, always);
    let used = e.region(|e| {
        let totals: Vec<Var> = seeds.iter().map(|&s| e.total(s, Scalar::F64)).collect();
        let active = active_args(call, activity);
        match (call.operation).direct_rule(e, call, &stmt.results, &active, (mode, &totals)) {
            Ok(derived) => derived.into_iter().map(|var| e.inject(var)).collect(),
            Err(message) => {
                e.check(Failure::Raised(message.into()), zero, zero);
                absent(e)
            }
        }
    });
    let unused = e.region(&absent);
    e.branch(runs, used, unused)
}

/// Adds to `sum` how many scalars of a linear value are present.
pub fn count_present(e: &mut Emitter, sum: Var, linear: Var) -> Var {
    if e.ty(linear).is_scalar() {
        let is_present = e.prim(Prim::IsPresent, &[linear]);
        let one = e.cast(Scalar::I64, is_present);
        return e.binary(Binary::Add, sum, one);
    }
    let (zero, count) = (e.constant(0_i64), e.prim(Prim::Dim(0), &[linear]));
    e.counted(count, |e, i| {
        let row = e.index(linear, &[i]);
        vec![(Output::Sum(sum), count_present(e, zero, row))]
    })[0]
}
