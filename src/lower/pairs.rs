//! Two neighbouring words for each lane, moved by one access. Only wide vectors have them.
//!
//! ```text
//! [a0 b0] [a1 b1] [a2 b2] [a3 b3]   <==>   [a0 b0 a2 b2], [a1 b1 a3 b3]   <==>   a, b
//! ```

use super::Lowering;
use super::access::{Place, Storage, address, place_in};
use super::bounds::require_within;
use super::lanes::vector;
use super::scalars::integer;
use super::value::Val;
use crate::ir::*;
use crate::lir::{Access, Kind, Operand, Operands, Pure};
use crate::schedule::Partner;

/// Checks the indices of an access and of its partner, and finds the place of the lower element.
pub fn locate(f: &mut Lowering, var: Var, indices: &[Var], partner: &Partner) -> (Place, Storage) {
    let (array, own, mut is_safe) = (f.array(var), f.at, true);
    let mut values: Vec<Val> = indices.iter().map(|&index| f.val(index)).collect();
    let last = indices.len() - 1;
    for (&index, &size) in indices.iter().zip(&array.dims) {
        is_safe &= require_within(f, index, size, &Failure::Index);
    }
    // The partner's own statement for its index may be still to come.
    let step = Operand::int(if partner.is_higher { 1 } else { -1 });
    let other = integer(f, Binary::Add, &values[last], &Val::Uniform(step));
    let defined = f.values.insert(partner.index, other.clone());
    f.at = partner.at;
    is_safe &= require_within(f, partner.index, array.dims[last], &Failure::Index);
    f.at = own;
    f.values.extend(defined.map(|value| (partner.index, value)));
    if !partner.is_higher {
        values[last] = other;
    }
    let storage = Storage::of(f, f.vars.ty(var), false);
    let mask = if is_safe { f.present() } else { f.active() };
    let mut place = place_in(f, &array, storage, &values, mask);
    if matches!(place, Place::Consecutive(..)) {
        let values: Vec<Val> = values.iter().map(|x| Val::Varying(vector(f, x))).collect();
        place = place_in(f, &array, storage, &values, mask);
    }
    (place, storage)
}

/// Its own inverse.
pub fn transpose(f: &mut Lowering, vectors: [Operand; 2]) -> [Operand; 2] {
    let kind = vectors[0].kind;
    let floats = vectors.map(|x| as_kind(f, x, Kind::Float));
    [0, 1].map(|which| {
        let mixed = f.lir.pure(Pure::Interleave(which), &floats);
        as_kind(f, mixed, kind)
    })
}

fn as_kind(f: &mut Lowering, x: Operand, kind: Kind) -> Operand {
    match x.kind == kind {
        true => x,
        false => f.lir.pure(Pure::Bitcast(kind), &[x]),
    }
}

/// The lower elements, and the higher.
pub fn load(f: &mut Lowering, place: &Place, storage: Storage, kind: Kind) -> [Val; 2] {
    let alternate = [0, 1].map(|first| {
        let mut parts = Operands::new();
        for lane in (first..f.width()).step_by(2) {
            let address = address(f, place, storage, lane);
            let pair = f.lir.load_lanes(Access::Plain, kind, 2, address);
            f.lir.append_lane(&mut parts, pair);
        }
        parts[0]
    });
    transpose(f, alternate).map(Val::Varying)
}

/// A lane's two words, out of what [`transpose`] gave.
pub fn of_lane(f: &mut Lowering, alternate: [Operand; 2], lane: usize) -> Operand {
    let mut rest = alternate[lane % 2];
    while rest.lanes > 2 {
        let is_high = lane & usize::from(rest.lanes / 2) != 0;
        rest = f.lir.pure(Pure::Half(is_high.into()), &[rest]);
    }
    rest
}

pub fn store(f: &mut Lowering, place: &Place, storage: Storage, values: [&Val; 2]) {
    let vectors = values.map(|value| vector(f, value));
    let alternate = transpose(f, vectors);
    // Lanes past the end of the loop point at the last element, whose own store must win.
    let (width, has_tail) = (f.width(), f.present().is_some());
    for k in (0..width).map(|k| if has_tail { width - 1 - k } else { k }) {
        let (address, pair) = (address(f, place, storage, k), of_lane(f, alternate, k));
        f.lir.store(Access::Plain, address, pair);
    }
}
