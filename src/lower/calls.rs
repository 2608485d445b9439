//! Calls to the runtime's functions of numbers, in one lane or in many.

use super::Lowering;
use super::lanes::{apply, by_lane, vector};
use super::value::Val;
use crate::ir::*;
use crate::lir::{Kind, Operand, Routine, Symbol};

const FLOAT: [(Kind, u8); 1] = [(Kind::Float, 1)];

pub fn function(f: &mut Lowering, function: Function, x: Var, result: Var) -> Val {
    if let Some(value) = f.computed_early.remove(&result) {
        return value;
    }
    let value = f.val(x);
    let (operand, wrap): (_, fn(Operand) -> Val) = match value {
        Val::Uniform(scalar) => (scalar, Val::Uniform),
        _ if function.wide(f.schedule.level).is_some()
            && f.schedule.isa == crate::lir::Isa::Portable =>
        {
            (vector(f, &value), Val::Varying)
        }
        _ => return in_each_lane(f, Symbol::Math(function), [x]),
    };
    let Some(&later) = f.schedule.contractions.sines_and_cosines.get(&result) else {
        return wrap(
            f.lir
                .call(Symbol::Math(function), &[operand], [operand.ty()])[0],
        );
    };
    let [sine, cosine] = f.lir.call(Routine::SinCos, &[operand], [operand.ty(); 2]);
    let [own, other] = if function == Function::Sin {
        [sine, cosine]
    } else {
        [cosine, sine]
    };
    f.computed_early.insert(later, wrap(other));
    wrap(own)
}

/// Calls a function from scalars to a float.
pub fn in_each_lane<const N: usize>(f: &mut Lowering, callee: Symbol, args: [Var; N]) -> Val {
    by_lane(f, args, |f, args, _| {
        f.lir.call(callee.clone(), &args, FLOAT)[0]
    })
}

pub fn special(f: &mut Lowering, function: Special, args: &[Var]) -> Val {
    if function.family == Family::MulAdd && f.schedule.has_fma() {
        let [a, b, c] = [0, 1, 2].map(|k| f.val(args[k]));
        return apply(f, [&a, &b, &c], |lir, [a, b, c]| lir.mul_add(a, b, c));
    }
    let [m, n] = function.orders.map(|order| Operand::int(order.into()));
    let family = Operand::int(function.family as i64);
    // The function ignores the operands beyond its own.
    let args = std::array::from_fn(|k| args[k.min(args.len() - 1)]);
    by_lane(f, args, |f, [a, b, c], _| {
        f.lir
            .call(Routine::Special, &[family, m, n, a, b, c], FLOAT)[0]
    })
}
