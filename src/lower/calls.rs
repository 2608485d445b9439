//! Calls to the runtime's functions of numbers, in one lane or in many.

use super::lanes::{apply, by_lane};
use super::value::Val;
use super::{Lowering, math};
use crate::analysis::inlined::Inlined;
use crate::ir::*;
use crate::lir::{Kind, Operand, Routine, Symbol};

const FLOAT: [(Kind, u8); 1] = [(Kind::Float, 1)];

/// A call as instructions, if it has such a form. For one number a long one is no faster, unless
/// it spares wide vectors every call, and so their spills.
pub fn inlined(f: &mut Lowering, prim: &Prim, args: &[Var]) -> Option<Val> {
    let function = Inlined::of(prim, args, f.vars)?;
    (function.is_short()
        || (f.is_wide() && function.is_total())
        || args.iter().any(|&arg| !f.val(arg).is_uniform()))
    .then(|| math::inline(f, function, args))
}

pub fn function(f: &mut Lowering, function: Function, x: Var, result: Var) -> Val {
    if let Some(value) = f.computed_early.remove(&result) {
        return value;
    }
    let later = f.schedule.contractions.sines_and_cosines.get(&result);
    let (Some(&later), Val::Uniform(angle)) = (later, f.val(x)) else {
        return in_each_lane(f, Symbol::Math(function), [x]);
    };
    let [sine, cosine] = f.lir.call(Routine::SinCos, &[angle], [angle.ty(); 2]);
    let [own, other] = if function == Function::Sin {
        [sine, cosine]
    } else {
        [cosine, sine]
    };
    f.computed_early.insert(later, Val::Uniform(other));
    Val::Uniform(own)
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
