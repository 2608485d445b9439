//! Values in the lanes of a vectorised loop. Outside one, every value is uniform.

use super::Lowering;
use super::scalars::combine;
use super::value::{Array, Val};
use crate::ir::{Binary, Var, VarMap};
use crate::lir::{Builder, Compare, Operand, Operands, Pure};
use crate::schedule::Vectorisation;

#[derive(Clone)]
pub struct Lanes<'a> {
    pub plan: &'a Vectorisation,
    pub width: usize,
    /// The index of the loop.
    pub index: Var,
    pub tail: Option<Tail>,
    /// The lanes that have an iteration, and took the branches around this point. There is at least
    /// one. The others may hold anything.
    pub active: Option<Operand>,
    /// The active lanes whose iterations have not been run before.
    pub counted: Option<Operand>,
    /// For a matrix whose row each lane reads again and again, those rows side by side.
    pub staged: VarMap<Array>,
}

/// Of a block that may reach past the end of its loop. What checks have shown holds only of the
/// lanes that are present.
#[derive(Clone, Copy)]
pub struct Tail {
    /// The lanes that have an iteration.
    pub present: Operand,
    /// How many iterations are left after the first lane's.
    pub others: Operand,
}

impl<'a> Lanes<'a> {
    pub fn all(plan: &'a Vectorisation, width: usize, index: Var) -> Self {
        Self {
            plan,
            width,
            index,
            tail: None,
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
            let offsets = (f.lir).by_lane(width, |lir, k| lir.mul(step, Operand::int(k as i64)));
            let first = f.lir.splat(first, width);
            f.lir.add(first, offsets)
        }
        Val::Varying(vector) => vector,
        Val::Array(_) => unreachable!("a scalar"),
    }
}

/// An affine value repeats itself past the end of the loop, so that it stays within bounds.
pub fn lane(f: &mut Lowering, value: &Val, lane: usize) -> Operand {
    match *value {
        Val::Uniform(x) | Val::Varying(x) => f.lir.extract(x, lane),
        Val::Affine { first, step } => {
            let mut number = Operand::int(lane as i64);
            if let Some(tail) = f.lanes.as_ref().and_then(|l| l.tail).filter(|_| lane > 0) {
                let is_past = f.lir.compare(Compare::Lt, tail.others, number);
                number = f.lir.select(is_past, tail.others, number);
            }
            let offset = f.lir.mul(step, number);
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
    let mut parts = Operands::new();
    for lane in 0..f.width() {
        let part = scalar(f, lane);
        f.lir.append_lane(&mut parts, part);
    }
    Val::Varying(parts[0])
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

/// Lowers code for the lanes of a mask, which are active. The code must be skipped if there is none.
pub fn under<'a, T>(
    f: &mut Lowering<'a>,
    mask: Operand,
    code: impl FnOnce(&mut Lowering<'a>) -> T,
) -> T {
    let outer = f.lanes.clone().expect("lanes that disagree");
    let counted = outer.counted.filter(|_| outer.counted != outer.active);
    f.lanes = Some(Lanes {
        active: Some(mask),
        counted: Some(counted.map_or(mask, |counted| f.lir.and(counted, mask))),
        ..outer.clone()
    });
    let result = code(f);
    f.lanes = Some(outer);
    result
}

/// Combines the lanes of a vector. A scalar stays as it is.
pub fn across_lanes(f: &mut Lowering, op: Binary, mut rest: Operand) -> Operand {
    while rest.is_vector() {
        let half = if rest.lanes == 2 {
            Pure::Extract
        } else {
            Pure::Half
        };
        let [low, high] = [0, 1].map(|which| f.lir.pure(half(which), &[rest]));
        rest = combine(&mut f.lir, op, low, high);
    }
    rest
}

/// The largest of a size that may differ between the lanes.
pub fn longest(f: &mut Lowering, size: Operand) -> Operand {
    across_lanes(f, Binary::Max, size)
}
