//! Loads and stores: one address, consecutive ones, or one for each lane.

use super::Lowering;
use super::bounds::require_within;
use super::lanes::{each_lane, is_active, lane, vector};
use super::value::{Array, Val, kind_of, store_value, word_bytes};
use crate::ir::*;
use crate::lir::{Access, Kind, Operand, Operands, Pure};

/// Where the lanes' elements are.
pub enum Place {
    One(Operand),
    Consecutive(Operand),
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
            (true, _) => (scalar, word_bytes(array.element())),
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
    let found = place(f, &array, storage, &indices);
    (
        if is_safe {
            found
        } else {
            parked(f, &found, storage)
        },
        storage,
    )
}

/// The place at indices that are within bounds.
pub fn place(f: &mut Lowering, array: &Array, storage: Storage, indices: &[Val]) -> Place {
    let mut strides = vec![Operand::int(storage.bytes); array.dims.len()];
    for axis in (1..strides.len()).rev() {
        strides[axis - 1] = f.lir.mul(strides[axis], array.dims[axis]);
    }
    let address = |f: &mut Lowering, k| {
        let mut terms = Operands::from_slice(&[array.data]);
        for (index, &stride) in indices.iter().zip(&strides) {
            let index = lane(f, index, k);
            terms.push(f.lir.mul(index, stride));
        }
        // Adding the slowest-changing terms first lets the partial sums leave the inner loops.
        terms.sort_by_key(|&term| f.lir.depth(term));
        (terms.into_iter()).fold(Operand::int(0), |sum, term| f.lir.add(sum, term))
    };
    let is_consecutive = |axis: usize| {
        matches!(indices[axis], Val::Affine { step, .. } if step == Operand::int(1))
            && strides[axis] == Operand::int(storage.bytes)
    };
    let is_wide = array.wide && !storage.nested;
    let mut moving = (0..indices.len()).filter(|&axis| !indices[axis].is_uniform());
    match (moving.next(), moving.next()) {
        (None, _) if is_wide => Place::Consecutive(address(f, 0)),
        (None, _) => Place::One(address(f, 0)),
        (Some(axis), None) if !is_wide && is_consecutive(axis) => Place::Consecutive(address(f, 0)),
        _ => {
            let own_word = |k: usize| if is_wide { 8 * k as i64 } else { 0 };
            Place::Each(
                (0..f.width())
                    .map(|k| address(f, k).plus(own_word(k)))
                    .collect(),
            )
        }
    }
}

pub fn addresses(f: &Lowering, place: &Place, storage: Storage) -> Vec<Operand> {
    let step = storage.scalar.bytes() as i64;
    match place {
        Place::One(address) => vec![*address; f.width()],
        Place::Consecutive(first) => (0..f.width() as i64)
            .map(|k| first.plus(k * step))
            .collect(),
        Place::Each(addresses) => addresses.clone(),
    }
}

/// Points the inactive lanes, whose indices may be anything, at harmless memory.
fn parked(f: &mut Lowering, place: &Place, storage: Storage) -> Place {
    let (harmless, addresses) = (f.lir.slot_address(f.scratch), addresses(f, place, storage));
    let park = |(k, address)| {
        is_active(f, k).map_or(address, |active| f.lir.select(active, address, harmless))
    };
    Place::Each(addresses.into_iter().enumerate().map(park).collect())
}

pub fn load(f: &mut Lowering, place: &Place, storage: Storage) -> Val {
    let (access, kind) = (storage.access(), kind_of(storage.scalar));
    let value = match *place {
        Place::One(address) => Val::Uniform(f.lir.load_lanes(access, kind, 1, address)),
        // Integers are mostly indices, which are wanted one by one; so they take the last arm.
        Place::Consecutive(first) if kind == Kind::Float => {
            Val::Varying(f.lir.load_lanes(access, kind, f.width(), first))
        }
        _ => {
            let addresses = addresses(f, place, storage);
            each_lane(f, |f, k| f.lir.load_lanes(access, kind, 1, addresses[k]))
        }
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
    match (place, storage.scalar) {
        (&Place::One(address), _) if storage.nested => store_value(f, address, value),
        (&Place::One(address), _) => f.lir.store(access, address, value.scalar()),
        (&Place::Consecutive(first), Scalar::F64 | Scalar::I64) => {
            let vector = vector(f, value);
            f.lir.store(access, first, vector);
        }
        _ => {
            for (k, address) in addresses(f, place, storage).into_iter().enumerate() {
                let element = lane(f, value, k);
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

/// The view at leading indices that are within bounds, and the same in all lanes.
pub fn row(f: &mut Lowering, array: &Array, ty: &Type, indices: &[Val]) -> Array {
    let storage = Storage::of(f, ty, array.wide);
    let (Place::One(data) | Place::Consecutive(data)) = place(f, array, storage, indices) else {
        unreachable!("a row that is the same in all lanes");
    };
    Array {
        data,
        dims: array.dims[indices.len()..].into(),
        ..array.clone()
    }
}
