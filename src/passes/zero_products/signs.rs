//! Where the sign of a zero can reach a result.
//!
//! A sum that starts from `+0.0` is never `-0.0`, so it hides the signs of its other terms. That
//! covers every product of matrices, and every finished derivative.

use crate::analysis::Graph;
use crate::ir::*;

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
            signs: Self::default(),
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

impl Survey<'_> {
    fn is_never_negative(&self, var: Var) -> bool {
        match self.vars.float(var) {
            Some(value) => value != 0.0 || value.is_sign_positive(),
            None => self.signs.never_negative.contains(&var),
        }
    }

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
            Prim::Binary(op @ (B::Add | B::Sub)) => {
                let terms = args[..if *op == B::Add { 2 } else { 1 }].iter().copied();
                let anchors = terms.filter(|&term| self.is_never_negative(term));
                let anchor = anchors.min_by_key(|term| self.zeros.contains(term));
                let Some(anchor) = anchor else {
                    return self.link(args, result);
                };
                self.signs.never_negative.insert(result);
                self.signs.anchors.insert(result, anchor);
                self.link(&[anchor], result);
            }
            Prim::Select => {
                if args[1..].iter().all(|&side| self.is_never_negative(side)) {
                    self.signs.never_negative.insert(result);
                }
                self.link(args, result);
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
