//! Views of an array that start or end elsewhere in each lane, and the rows of arrays of arrays.

use super::Lowering;
use super::access::{Place, Storage, load, place, row};
use super::bounds::{require_sizes, size_in_lanes};
use super::buffers::{borrowed, record};
use super::lanes::vector;
use super::scalars::integer;
use super::value::{Array, Val, load_value, store_value, word_bytes};
use crate::ir::*;
use crate::lir::{Access, Kind, Operand, Operands};

/// Each lane's bytes from an array's `data` to where some leading indices point.
pub fn offsets(f: &mut Lowering, array: &Array, storage: Storage, indices: &[Val]) -> Operand {
    let mut stride = Val::Uniform(Operand::int(storage.bytes));
    let mut total = vector(f, &Val::of(array.offsets.unwrap_or(Operand::int(0))));
    for axis in (0..array.dims.len()).rev() {
        if let Some(index) = indices.get(axis) {
            let term = integer(f, Binary::Mul, index, &stride);
            let term = vector(f, &term);
            total = f.lir.add(total, term);
        }
        if axis > 0 {
            stride = integer(f, Binary::Mul, &stride, &Val::of(array.dims[axis]));
        }
    }
    total
}

pub fn slice(f: &mut Lowering, var: Var, from: &Val, to: &Val) -> Array {
    let (array, zero) = (f.array(var), Operand::int(0));
    let [first, end] = [from, to].map(|bound| match bound {
        Val::Uniform(scalar) => *scalar,
        _ => vector(f, bound),
    });
    require_sizes(f, Failure::Negative, zero, first);
    require_sizes(f, Failure::SliceReversed, first, end);
    require_sizes(f, Failure::SliceEnd, end, array.dims[0]);
    let mut view = row(f, &array, f.vars.ty(var), std::slice::from_ref(from));
    let length = match integer(f, Binary::Sub, to, from) {
        Val::Uniform(length) => length,
        lengths => size_in_lanes(f, &lengths),
    };
    f.facts.note_natural(length);
    view.dims.insert(0, length);
    view
}

/// The array that is an element of another, at indices that are within bounds. It is not retained.
pub fn load_row(
    f: &mut Lowering,
    outer: &Array,
    ty: &Type,
    indices: &[Val],
    uneven: bool,
) -> Array {
    let storage = Storage::of(f, ty, outer.wide);
    if outer.offsets.is_some() || !indices.iter().all(Val::is_uniform) {
        return gather_rows(f, outer, ty, indices);
    }
    let Place::One(words) = place(f, outer, storage, indices) else {
        unreachable!("a row that is the same in all lanes");
    };
    let mut row = load_value(f, ty.element(), words).array().clone();
    row.wide = outer.wide;
    if uneven && outer.wide {
        let lengths = words.plus(word_bytes(ty.element()));
        row.dims[0] = f
            .lir
            .load_lanes(Access::Plain, Kind::Int, f.width(), lengths);
    }
    row
}

/// Writes an element of an array of arrays. If that is wide, each lane's length follows the words.
pub fn store_row(f: &mut Lowering, words: Operand, row: &Array) {
    let mut row = row.clone();
    if row.wide {
        let lengths = vector(f, &Val::of(row.dims[0]));
        (f.lir).store(
            Access::Plain,
            words.plus(16 + 8 * row.dims.len() as i64),
            lengths,
        );
    }
    if row.dims[0].is_vector() {
        row.dims[0] = Operand::int(0);
    }
    store_value(f, words, &Val::Array(row));
}

/// Another row in each lane. Their array outlives the vectorised loop.
fn gather_rows(f: &mut Lowering, outer: &Array, ty: &Type, indices: &[Val]) -> Array {
    let (storage, width) = (Storage::of(f, ty, false), f.width());
    let offsets = offsets(f, outer, storage, indices);
    let offsets = (f.active()).map_or(offsets, |active| {
        f.lir.select(active, offsets, offsets.like(0))
    });
    let word = |f: &mut Lowering, k: usize| {
        let place = Place::Indexed(outer.data.plus(8 * k as i64), offsets, Operand::int(1));
        let words = load(f, &place, Storage::of(f, &Type::array(Type::I64, 1), false));
        vector(f, &words)
    };
    let dims: Operands = (0..ty.element().rank())
        .map(|axis| word(f, 2 + axis))
        .collect();
    // A row may be empty, so inactive lanes read an element of zeros in the frame.
    let bytes = Storage::of(f, ty.element(), false).bytes as usize;
    let zeros = vec![Operand::int(0); bytes.div_ceil(8)];
    let (data, addresses) = (record(f, &zeros), word(f, 0));
    let start = f.lir.splat(data, width);
    Array {
        data,
        owner: borrowed(f),
        dims,
        wide: false,
        offsets: Some(f.lir.sub(addresses, start)),
    }
}
