//! Finds the operations on `f32`s, which wide vectors do in lanes of that type.
//!
//! The program widens, operates and narrows. For arithmetic that gives the same bits.

use crate::ir::*;

#[derive(Default)]
pub struct Singles {
    /// By the result of the cast that narrows each.
    pub operations: VarMap<Narrowed>,
    /// By the result before it is narrowed.
    pub exponentials: VarMap<Exponential>,
}

pub enum Narrowed {
    /// It is an `f32` already.
    Exact,
    /// Of operands that are.
    Arithmetic(Prim, VarList),
}

pub struct Exponential {
    pub operand: Var,
    /// The result of the cast that narrows it, unless nothing else uses it. A derivative does.
    pub narrowed: Option<Var>,
}

struct Search<'a> {
    found: Singles,
    vars: &'a Vars,
    is_used_once: &'a dyn Fn(Var) -> bool,
    /// The `f64`s that hold an `f32`.
    exact: VarSet,
}

impl Singles {
    pub fn of(Program { vars, body }: &Program, is_used_once: &dyn Fn(Var) -> bool) -> Self {
        let mut search = Search {
            found: Self::default(),
            vars,
            is_used_once,
            exact: VarSet::default(),
        };
        search.region(body);
        search.found
    }
}

impl Search<'_> {
    fn is_exact(&self, x: Var) -> bool {
        let fits = |value: f64| f64::from(value as f32) == value;
        self.exact.contains(&x) || self.vars.float(x).is_some_and(fits)
    }

    fn region(&mut self, region: &Region) {
        let mut definitions = VarMap::default();
        for stmt in &region.stmts {
            (stmt.op.regions().into_iter()).for_each(|inner| self.region(inner));
            let (Some((prim, args)), &[result]) = (stmt.prim(), &stmt.results[..]) else {
                continue;
            };
            match (prim, args) {
                (Prim::Cast(Scalar::F64), &[x]) if self.vars.ty(x).is(Scalar::F32) => {
                    self.exact.insert(result);
                }
                _ if self.exact.is_empty() => {}
                (Prim::Unary(Unary::Neg), [x]) if self.exact.contains(x) => {
                    self.exact.insert(result);
                    definitions.insert(result, (prim, args));
                }
                (Prim::Cast(Scalar::F32), &[x]) => self.narrowing(x, result, &definitions),
                _ => _ = definitions.insert(result, (prim, args)),
            }
        }
    }

    fn narrowing(&mut self, x: Var, result: Var, definitions: &VarMap<(&Prim, &[Var])>) {
        use {Binary::*, Unary::*};
        let Some(&(prim, args)) = definitions.get(&x) else {
            return;
        };
        let (is_lone, are_exact) = (
            (self.is_used_once)(x),
            args.iter().all(|&x| self.is_exact(x)),
        );
        let operation = match prim {
            Prim::Unary(Neg | Abs | Floor | Ceil) | Prim::Binary(Max | Min) if are_exact => {
                Narrowed::Exact
            }
            Prim::Unary(Sqrt) | Prim::Binary(Add | Sub | Mul | Div) if are_exact && is_lone => {
                Narrowed::Arithmetic(prim.clone(), args.into())
            }
            Prim::Unary(Unary::Call(Function::Exp)) => {
                let definition = |var| definitions.get(&var).copied();
                let operand = Saturation::of(Function::Exp, Scalar::F32)
                    .and_then(|bounds| bounds.before_deepening(args[0], definition, self.vars));
                if let Some(operand) = operand.filter(|&operand| self.is_exact(operand)) {
                    let narrowed = (!is_lone).then_some(result);
                    (self.found.exponentials).insert(x, Exponential { operand, narrowed });
                }
                return;
            }
            _ => return,
        };
        self.found.operations.insert(result, operation);
    }
}
