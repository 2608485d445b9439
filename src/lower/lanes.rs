//! Values in the lanes of a vectorised loop. Outside one, every value is uniform.

use std::ops::Range;

use super::Lowering;
use super::value::{Array, Val};
use crate::ir::{Var, VarMap};
use crate::lir::{Builder, Operand, Pure};
use crate::schedule::Vectorisation;

#[derive(Clone)]
pub struct Lanes<'a> {
    pub plan: &'a Vectorisation,
    pub width: usize,
    /// The index of the loop.
    pub index: Var,
    /// The lanes that took the branches around this point. The others may hold anything.
    pub active: Option<Operand>,
    /// The active lanes whose iterations have not been run before.
    pub counted: Option<Operand>,
    /// For a matrix whose row each lane reads again and again, those rows side by side.
    pub staged: VarMap<Array>,
}

impl<'a> Lanes<'a> {
    pub fn all(plan: &'a Vectorisation, width: usize, index: Var) -> Self {
        Self {
            plan,
            width,
            index,
            active: None,
            counted: None,
            staged: VarMap::default(),
        }
    }
}

/// A scalar in every lane.
pub fn vector(f: &mut Lowering, value: &Val) -> Operand {
    let width = f.width();
    match *value {
        Val::Uniform(scalar) => f.lir.splat(scalar, width),
        Val::Affine { first, step } => {
            let offsets = concat(f, 0..width, &mut |f, k| {
                f.lir.mul(step, Operand::int(k as i64))
            });
            let first = f.lir.splat(first, width);
            f.lir.add(first, offsets)
        }
        Val::Varying(vector) => vector,
        Val::Array(_) => unreachable!("a scalar"),
    }
}

pub fn lane(f: &mut Lowering, value: &Val, lane: usize) -> Operand {
    match *value {
        Val::Uniform(x) | Val::Varying(x) => f.lir.extract(x, lane),
        Val::Affine { first, step } => {
            let offset = f.lir.mul(step, Operand::int(lane as i64));
            f.lir.add(first, offset)
        }
        Val::Array(_) => unreachable!("a scalar"),
    }
}

/// Applies instructions that take scalars and vectors alike.
pub fn apply<const N: usize>(
    f: &mut Lowering,
    args: [&Val; N],
    op: impl FnOnce(&mut Builder, [Operand; N]) -> Operand,
) -> Val {
    if args.iter().all(|arg| arg.is_uniform()) {
        return Val::Uniform(op(&mut f.lir, args.map(Val::scalar)));
    }
    let vectors = args.map(|arg| vector(f, arg));
    Val::Varying(op(&mut f.lir, vectors))
}

/// Applies scalar code, lane by lane if need be. It is told which lane, if it is one of many.
pub fn by_lane<const N: usize>(
    f: &mut Lowering,
    args: [Var; N],
    op: impl Fn(&mut Lowering, [Operand; N], Option<usize>) -> Operand,
) -> Val {
    let args = args.map(|var| f.val(var));
    if args.iter().all(Val::is_uniform) {
        return Val::Uniform(op(f, args.each_ref().map(Val::scalar), None));
    }
    each_lane(f, |f, k| {
        let scalars = args.each_ref().map(|value| lane(f, value, k));
        op(f, scalars, Some(k))
    })
}

/// The vector of a scalar that is made for each lane in turn.
pub fn each_lane(f: &mut Lowering, mut scalar: impl FnMut(&mut Lowering, usize) -> Operand) -> Val {
    Val::Varying(concat(f, 0..f.width(), &mut scalar))
}

/// Each half is put together as soon as it is whole, so that few scalars are live at once.
fn concat(
    f: &mut Lowering,
    lanes: Range<usize>,
    scalar: &mut dyn FnMut(&mut Lowering, usize) -> Operand,
) -> Operand {
    if lanes.len() == 1 {
        return scalar(f, lanes.start);
    }
    let middle = lanes.start.midpoint(lanes.end);
    let halves = [lanes.start..middle, middle..lanes.end].map(|half| concat(f, half, scalar));
    f.lir.pure(Pure::Concat, &halves)
}

/// Each lane's own number, from 0.
pub fn numbers(f: &mut Lowering) -> Val {
    each_lane(f, |_, lane| Operand::int(lane as i64))
}

pub fn select(f: &mut Lowering, condition: &Val, a: &Val, b: &Val) -> Val {
    apply(f, [condition, a, b], |lir, args| {
        lir.pure(Pure::Select, &args)
    })
}

/// Whether a lane took the branches around this point, unless all did.
pub fn is_active(f: &mut Lowering, lane: usize) -> Option<Operand> {
    f.active().map(|mask| f.lir.extract(mask, lane))
}
