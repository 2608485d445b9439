//! Operations on `f32`s in lanes of that type. Their operands and results are floats like any other.

use super::lanes::vector;
use super::value::Val;
use super::{Lowering, math};
use crate::ir::*;
use crate::lir::{Operand, Operands, Pure};
use crate::schedule::Narrowed;

/// A statement's result, if singles compute it. Instructions for floats may be left unused.
pub fn primitive(f: &mut Lowering, args: &[Var], result: Var) -> Option<Val> {
    if !f.is_wide() || args.len() != 1 || f.val(args[0]).is_uniform() {
        return None;
    }
    let singles = &f.schedule.singles;
    if let Some(exponential) = singles.exponentials.get(&result) {
        let x = narrow(f, exponential.operand);
        let Some(narrowed) = exponential.narrowed else {
            return Some(Val::Varying(math::single::exp(f, x)));
        };
        let [wide, rounded] = math::single::exp_and_rounded(f, x).map(Val::Varying);
        f.computed_early.insert(narrowed, rounded);
        return Some(wide);
    }
    let (prim, operands) = match singles.operations.get(&result) {
        None => return f.computed_early.remove(&result),
        Some(Narrowed::Exact) => return Some(f.val(args[0])),
        Some(Narrowed::Arithmetic(prim, operands)) => (prim, operands),
    };
    let instruction = match prim {
        Prim::Binary(Binary::Add) => Pure::Add,
        Prim::Binary(Binary::Sub) => Pure::Sub,
        Prim::Binary(Binary::Mul) => Pure::Mul,
        Prim::Binary(Binary::Div) => Pure::Div,
        Prim::Unary(Unary::Sqrt) => Pure::Sqrt,
        _ => unreachable!("{prim:?} is no arithmetic on singles"),
    };
    let operands: Operands = operands.iter().map(|&x| narrow(f, x)).collect();
    let value = f.lir.pure(instruction, &operands);
    Some(Val::Varying(f.lir.pure(Pure::FromSingle, &[value])))
}

fn narrow(f: &mut Lowering, x: Var) -> Operand {
    let floats = vector(f, &f.val(x));
    f.lir.pure(Pure::ToSingle, &[floats])
}
