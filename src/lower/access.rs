//! Loads and stores: one address, consecutive ones, or one for each lane.

use super::Lowering;
use super::bounds::require_within;
use super::lanes::{each_lane, lane, select, vector};
use super::value::{Array, Val, kind_of, word_bytes};
use super::views::{offsets, store_row};
use crate::ir::*;
use crate::lir::{Access, Isa, Kind, Operand, Operands, Pure};

/// Where the lanes' elements are. A lane that has none is masked, or points at some other element.
pub enum Place {
    One(Operand),
    /// The first address, and the lanes that may be touched unless all may.
    Consecutive(Operand, Option<Operand>),
    /// An address, a vector of offsets from it, and the bytes that each counts for.
    Indexed(Operand, Operand, Operand),
    Each(Vec<Operand>),
}

/// How an array holds its elements.
#[derive(Clone, Copy)]
pub struct Storage {
    /// In a wide array, every kind of scalar takes a word.
    scalar: Scalar,
    /// Whether those words are the lanes of a mask.
    is_mask: bool,
    pub bytes: i64,
    pub nested: bool,
}

impl Storage {
    pub fn of(f: &Lowering, array: &Type, wide: bool) -> Self {
        let (scalar, nested) = (array.scalar(), array.is_nested());
        let (stored, bytes) = match (nested, wide) {
            (true, false) => (scalar, word_bytes(array.element())),
            (true, true) => (scalar, word_bytes(array.element()) + 8 * f.width() as i64),
            (_, true) if scalar.is_float() => (Scalar::F64, 8 * f.width() as i64),
            (_, true) => (Scalar::I64, 8 * f.width() as i64),
            _ => (scalar, scalar.bytes() as i64),
        };
        Self {
            scalar: stored,
            is_mask: scalar == Scalar::Bool && stored != scalar,
            bytes,
            nested,
        }
    }

    fn access(self) -> Access {
        match self.scalar {
            Scalar::F32 | Scalar::I32 => Access::Narrow,
            _ => Access::Plain,
        }
    }

    /// Whether a load or a store of consecutive elements can take a mask.
    fn takes_mask(self, f: &Lowering) -> bool {
        match self.scalar {
            Scalar::F64 | Scalar::I64 => f.is_wide(),
            Scalar::F32 | Scalar::I32 => f.is_wide() && f.schedule.isa == Isa::Avx512,
            Scalar::Bool => false,
        }
    }

    /// As the runtime's functions take it.
    pub fn operands(self) -> [Operand; 2] {
        [self.bytes, self.nested.into()].map(Operand::int)
    }
}

/// Checks the indices, and finds the place that they name.
pub fn locate(f: &mut Lowering, var: Var, indices: &[Var]) -> (Place, Storage) {
    let lanes = f.lanes.as_ref().filter(|lanes| lanes.index == indices[0]);
    let (array, indices) = match lanes.and_then(|lanes| lanes.staged.get(&var)) {
        Some(rows) => (rows.clone(), &indices[1..]),
        None => (f.array(var), indices),
    };
    let mut is_safe = true;
    for (&index, &size) in indices.iter().zip(&array.dims) {
        is_safe &= require_within(f, index, size, &Failure::Index);
    }
    let storage = Storage::of(f, f.vars.ty(var), array.wide);
    let indices: Vec<Val> = indices.iter().map(|&index| f.val(index)).collect();
    let mask = if is_safe { f.present() } else { f.active() };
    (place_in(f, &array, storage, &indices, mask), storage)
}

/// The place at indices that are within bounds in every lane that is present.
pub fn place(f: &mut Lowering, array: &Array, storage: Storage, indices: &[Val]) -> Place {
    place_in(f, array, storage, indices, f.present())
}

/// The place at indices that are within bounds in the lanes of the mask, of which there is one.
pub fn place_in(
    f: &mut Lowering,
    array: &Array,
    storage: Storage,
    indices: &[Val],
    mask: Option<Operand>,
) -> Place {
    let (is_wide, width) = (array.wide && !storage.nested, f.width());
    let own_word = |k: usize| if is_wide { 8 * k as i64 } else { 0 };
    let own_words = |f: &mut Lowering| f.lir.by_lane(width, |_, k| Operand::int(own_word(k)));
    if array.offsets.is_some() {
        let all = offsets(f, array, storage, indices);
        let mut offsets = (f.active()).map_or(all, |active| f.lir.select(active, all, all.like(0)));
        if is_wide {
            let words = own_words(f);
            offsets = f.lir.add(offsets, words);
        }
        return Place::Indexed(array.data, offsets, Operand::int(1));
    }
    let mut strides = vec![Operand::int(storage.bytes); array.dims.len()];
    for axis in (1..strides.len()).rev() {
        strides[axis - 1] = f.lir.mul(strides[axis], array.dims[axis]);
    }
    let address = |f: &mut Lowering, indices: &[Val], k| {
        let mut terms = Operands::from_slice(&[array.data]);
        // Lanes that are evenly spaced share a base, and their distances leave the loop.
        let mut spacing = Operand::int(0);
        for (index, &stride) in indices.iter().zip(&strides) {
            let index = match *index {
                Val::Affine { first, step } => {
                    let bytes = f.lir.mul(step, stride);
                    spacing = f.lir.add(spacing, bytes);
                    first
                }
                _ => lane(f, index, k),
            };
            terms.push(f.lir.mul(index, stride));
        }
        let distances = Val::Affine {
            first: Operand::int(0),
            step: spacing,
        };
        let (base, distance) = (sum(f, terms), lane(f, &distances, k));
        f.lir.add(base, distance)
    };
    let is_consecutive = |axis: usize| {
        matches!(indices[axis], Val::Affine { step, .. } if step == Operand::int(1))
            && strides[axis] == Operand::int(storage.bytes)
            && (mask.is_none() || storage.takes_mask(f))
    };
    let mut moving = (0..indices.len()).filter(|&axis| !indices[axis].is_uniform());
    match (moving.next(), moving.next()) {
        (None, _) if is_wide => return Place::Consecutive(address(f, indices, 0), None),
        (None, _) => return Place::One(address(f, indices, 0)),
        (Some(axis), None) if !is_wide && is_consecutive(axis) => {
            return Place::Consecutive(address(f, indices, 0), mask);
        }
        _ => {}
    }
    // Lane by lane, an affine index stays within bounds past the end of the loop.
    let is_affine = !indices.iter().any(|x| matches!(x, Val::Varying(_))) && mask == f.present();
    let mask = mask.filter(|_| !is_affine);
    let indices: Vec<Val> = indices.iter().map(|x| harmless(f, x, mask)).collect();
    if !f.is_wide() || is_affine {
        let each = (0..f.width()).map(|k| address(f, &indices, k).plus(own_word(k)));
        return Place::Each(each.collect());
    }
    let (mut fixed, mut moving) = (Operands::from_slice(&[array.data]), Vec::new());
    for (index, &stride) in indices.iter().zip(&strides) {
        match *index {
            Val::Uniform(index) => fixed.push(f.lir.mul(index, stride)),
            _ => moving.push((vector(f, index), stride)),
        }
    }
    // A lone index is scaled lane by lane, so its lanes can come straight from memory.
    if let (&[(index, stride)], false) = (&moving[..], is_wide) {
        return Place::Indexed(sum(f, fixed), index, stride);
    }
    let mut offsets: Operands = (moving.iter())
        .map(|&(index, stride)| in_bytes(f, index, stride))
        .collect();
    offsets.extend(is_wide.then(|| own_words(f)));
    Place::Indexed(sum(f, fixed), sum(f, offsets), Operand::int(1))
}

pub fn in_bytes(f: &mut Lowering, offsets: Operand, scale: Operand) -> Operand {
    let scale = f.lir.splat(scale, f.width());
    f.lir.mul(offsets, scale)
}

/// Adding the slowest-changing terms first lets the partial sums leave the inner loops.
fn sum(f: &mut Lowering, mut terms: Operands) -> Operand {
    terms.sort_by_key(|&term| f.lir.depth(term));
    let total = terms.into_iter().reduce(|sum, term| f.lir.add(sum, term));
    total.expect("a term")
}

/// The index, or 0 in the lanes outside the mask. The axis is not empty, as some lane is within it.
fn harmless(f: &mut Lowering, index: &Val, mask: Option<Operand>) -> Val {
    match (index, mask) {
        (Val::Uniform(_), _) | (_, None) => index.clone(),
        (_, Some(mask)) => select(
            f,
            &Val::Varying(mask),
            index,
            &Val::Uniform(Operand::int(0)),
        ),
    }
}

/// A lane's address. The place has no mask.
pub fn address(f: &mut Lowering, place: &Place, storage: Storage, lane: usize) -> Operand {
    match *place {
        Place::One(address) => address,
        Place::Consecutive(first, None) => first.plus((lane * storage.scalar.bytes()) as i64),
        Place::Consecutive(..) => unreachable!("a masked place is accessed whole"),
        Place::Indexed(base, offsets, scale) => {
            let offset = f.lir.extract(offsets, lane);
            let offset = f.lir.mul(offset, scale);
            f.lir.add(base, offset)
        }
        Place::Each(ref addresses) => addresses[lane],
    }
}

pub fn load(f: &mut Lowering, place: &Place, storage: Storage) -> Val {
    let (access, kind) = (storage.access(), kind_of(storage.scalar));
    let gathers = f.lanes.as_ref().is_some_and(|lanes| lanes.plan.gathers);
    let value = match *place {
        Place::One(address) => Val::Uniform(f.lir.load_lanes(access, kind, 1, address)),
        Place::Consecutive(first, Some(mask)) => {
            Val::Varying(f.lir.load_masked(access, kind, first, mask))
        }
        // Integers are mostly indices, which portable code wants one by one.
        Place::Consecutive(first, _)
            if kind == Kind::Float || (kind == Kind::Int && f.is_wide()) =>
        {
            Val::Varying(f.lir.load_lanes(access, kind, f.width(), first))
        }
        Place::Indexed(base, offsets, scale)
            if gathers && f.is_wide() && storage.scalar.bytes() == 8 =>
        {
            let offsets = in_bytes(f, offsets, scale);
            Val::Varying(f.lir.gather(kind, base, offsets))
        }
        _ => each_lane(f, |f, k| {
            let address = address(f, place, storage, k);
            f.lir.load_lanes(access, kind, 1, address)
        }),
    };
    if storage.is_mask {
        bitcast(f, &value, Kind::Bool)
    } else {
        value
    }
}

pub fn store(f: &mut Lowering, place: &Place, storage: Storage, value: &Val) {
    let words = storage.is_mask.then(|| bitcast(f, value, Kind::Int));
    let (access, value) = (storage.access(), words.as_ref().unwrap_or(value));
    let is_whole = match storage.scalar {
        Scalar::F64 | Scalar::I64 => true,
        Scalar::F32 => f.is_wide(),
        Scalar::I32 | Scalar::Bool => false,
    };
    match *place {
        Place::One(address) if storage.nested => store_row(f, address, value.array()),
        Place::One(address) => f.lir.store(access, address, value.scalar()),
        Place::Consecutive(first, Some(mask)) => {
            let vector = vector(f, value);
            f.lir.store_masked(access, first, vector, mask);
        }
        Place::Consecutive(first, None) if is_whole => {
            let vector = vector(f, value);
            f.lir.store(access, first, vector);
        }
        _ => {
            // Lanes past the end of the loop point at the last element, whose own store must win.
            let (width, has_tail) = (f.width(), f.present().is_some());
            for k in (0..width).map(|k| if has_tail { width - 1 - k } else { k }) {
                let (address, element) = (address(f, place, storage, k), lane(f, value, k));
                f.lir.store(access, address, element);
            }
        }
    }
}

fn bitcast(f: &mut Lowering, value: &Val, to: Kind) -> Val {
    let vector = vector(f, value);
    Val::Varying(f.lir.pure(Pure::Bitcast(to), &[vector]))
}

/// Reads the element at indices that are within bounds.
pub fn read(f: &mut Lowering, array: &Array, ty: &Type, indices: &[Val]) -> Val {
    let storage = Storage::of(f, ty, array.wide);
    let place = place(f, array, storage, indices);
    load(f, &place, storage)
}

/// Writes the element at indices that are within bounds.
pub fn write(f: &mut Lowering, array: &Array, ty: &Type, indices: &[Val], value: &Val) {
    let storage = Storage::of(f, ty, array.wide);
    let place = place(f, array, storage, indices);
    store(f, &place, storage, value);
}

/// The view at leading indices that are within bounds.
pub fn row(f: &mut Lowering, array: &Array, ty: &Type, indices: &[Val]) -> Array {
    let storage = Storage::of(f, ty, array.wide);
    let dims = array.dims[indices.len()..].into();
    if array.offsets.is_some() || !indices.iter().all(Val::is_uniform) {
        let offsets = Some(offsets(f, array, storage, indices));
        return Array {
            offsets,
            dims,
            ..array.clone()
        };
    }
    let (Place::One(data) | Place::Consecutive(data, _)) = place(f, array, storage, indices) else {
        unreachable!("a row that is the same in all lanes");
    };
    Array {
        data,
        dims,
        ..array.clone()
    }
}
