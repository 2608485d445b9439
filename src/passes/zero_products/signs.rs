//! Where the sign of a zero can reach a result.
//!
//! A sum that starts from `+0.0` is never `-0.0`, so it hides the signs of its other terms. That
//! covers every product of matrices, every finished derivative, and a state that is only added to.

use crate::analysis::Graph;
use crate::ir::*;

/// The most rounds of the search for states that are never `-0.0`.
const ROUNDS: usize = 6;

#[derive(Default)]
pub struct Signs {
    /// The floats that are never `-0.0`.
    never_negative: VarSet,
    /// For such a sum or difference, the operand that makes it so.
    anchors: VarMap<Var>,
    /// The floats, and arrays of them, whose zeros must keep their signs.
    observed: VarSet,
}

struct Survey<'a> {
    signs: Signs,
    vars: &'a Vars,
    zeros: &'a VarSet,
    /// From each value to those whose zeros may take their sign from it.
    flows: Graph,
    observers: Vec<Var>,
}

impl Signs {
    /// An anchor is one of the `zeros` only if it must be.
    pub fn of(Program { vars, body }: &Program, zeros: &VarSet) -> Self {
        let mut survey = Survey {
            signs: Self {
                never_negative: never_negative(body, vars),
                ..Self::default()
            },
            vars,
            zeros,
            flows: Graph::default(),
            observers: body.results.clone(),
        };
        body.walk(&mut |stmt| survey.stmt(stmt));
        Self {
            observed: survey.flows.upstream(survey.observers),
            ..survey.signs
        }
    }

    pub fn is_observed(&self, var: Var) -> bool {
        self.observed.contains(&var)
    }

    pub fn may_be_made_positive(&self, zero: Var) -> bool {
        !self.is_observed(zero) || self.never_negative.contains(&zero)
    }

    /// Whether a term may replace its sum with a zero.
    pub fn may_stand_for(&self, term: Var, sum: Var) -> bool {
        !self.is_observed(sum) || self.anchors.get(&sum) == Some(&term)
    }
}

/// Assumes it of each state that starts so, until an iteration fails to keep it.
fn never_negative(body: &Region, vars: &Vars) -> VarSet {
    let (mut doubted, mut round) = (VarSet::default(), 0);
    loop {
        let (mut found, mut assumed) = (VarSet::default(), Vec::new());
        body.walk(&mut |stmt| {
            let holds = |&var: &Var| is_never_negative(var, &found, vars);
            let is_found = match stmt.prim() {
                Some((Prim::Select, args)) => args[1..].iter().all(holds),
                Some((prim, args)) => possible_anchors(prim, args).iter().any(holds),
                None => false,
            };
            found.extend(stmt.results.first().filter(|_| is_found));
            let Some(looped) = stmt.as_loop().filter(|_| round < ROUNDS) else {
                return;
            };
            for (k, output) in looped.outputs.iter().enumerate() {
                if let Output::Carry { param, init, .. } = *output
                    && is_never_negative(init, &found, vars)
                    && !doubted.contains(&param)
                {
                    found.extend([param, stmt.results[k]]);
                    assumed.push((param, looped.body.results[k]));
                }
            }
        });
        assumed.retain(|&(_, next)| !is_never_negative(next, &found, vars));
        if assumed.is_empty() {
            return found;
        }
        doubted.extend(assumed.into_iter().map(|(param, _)| param));
        round += 1;
    }
}

fn is_never_negative(var: Var, known: &VarSet, vars: &Vars) -> bool {
    match vars.float(var) {
        Some(value) => value != 0.0 || value.is_sign_positive(),
        None => known.contains(&var),
    }
}

/// The operands that must all be `-0.0` for a sum or difference to be.
fn possible_anchors<'a>(prim: &Prim, args: &'a [Var]) -> &'a [Var] {
    match prim {
        Prim::Binary(Binary::Add) => args,
        Prim::Binary(Binary::Sub) => &args[..1],
        _ => &[],
    }
}

impl Survey<'_> {
    fn link(&mut self, sources: &[Var], to: Var) {
        for &from in sources {
            if self.vars.ty(from).holds_floats() && self.vars.literal(from).is_none() {
                self.flows.link(from, to);
            }
        }
    }

    fn stmt(&mut self, stmt: &Stmt) {
        Graph::moves(stmt, |from, to| self.link(&[from], to));
        match &stmt.op {
            Op::Prim(Prim::Accumulate, args) => self.link(&args[1..], args[0]),
            Op::Prim(prim, args) => {
                if let Some(&result) = stmt.results.first() {
                    self.prim(prim, args, result);
                }
            }
            Op::If(..) => {}
            Op::Loop(looped) => {
                for (k, output) in looped.outputs.iter().enumerate() {
                    let (yielded, result) = (looped.body.results[k], stmt.results[k]);
                    match *output {
                        Output::Carry { .. } | Output::ArgMax | Output::ArgMin => {}
                        Output::Sum(init) => self.link(&[init, yielded], result),
                        _ => self.link(&[yielded], result),
                    }
                }
            }
            op => op.operands(|&var| self.observers.push(var)),
        }
    }

    fn prim(&mut self, prim: &Prim, args: &[Var], result: Var) {
        use {Binary as B, Function::*, Unary as U};
        match prim {
            Prim::Binary(B::Add | B::Sub) => {
                let holds =
                    |&term: &Var| is_never_negative(term, &self.signs.never_negative, self.vars);
                let anchors = possible_anchors(prim, args).iter().copied().filter(holds);
                let anchor = anchors.min_by_key(|term| self.zeros.contains(term));
                let Some(anchor) = anchor else {
                    return self.link(args, result);
                };
                self.signs.anchors.insert(result, anchor);
                self.link(&[anchor], result);
            }
            Prim::Binary(B::Div) => {
                self.observers.push(args[1]);
                self.link(args, result);
            }
            Prim::Binary(B::Eq | B::Ne | B::Lt | B::Le)
            | Prim::Unary(U::Abs | U::Call(Exp | Log | Cos))
            | Prim::Dim(_) => {}
            Prim::Binary(B::Mul | B::Max | B::Min)
            | Prim::Unary(U::Neg | U::Sqrt | U::Floor | U::Ceil)
            | Prim::Cast(_)
            | Prim::Fill
            | Prim::NanGuard => self.link(args, result),
            _ if prim.is_structural() => {
                self.link(args, result);
                if prim.is_view() && self.vars.ty(result).is_accumulator() {
                    self.link(&[result], args[0]);
                }
            }
            _ => self.observers.extend(args),
        }
    }
}
