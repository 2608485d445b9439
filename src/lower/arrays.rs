//! The operations on arrays and accumulators that have no regions.

use super::access::{Place, Storage, load, locate, place, row, store, write};
use super::bounds::{require_test, require_within, size_in_lanes, sizes};
use super::buffers::{borrowed, copy_row, element_count, empty, length, new_array, unique};
use super::ownership::{own, release, retain, take_all};
use super::value::{Array, Val, kind_of};
use super::views::{load_row, slice};
use super::{Lowering, pairs};
use crate::ir::*;
use crate::lir::{Access, Kind, Operand, Operands, Routine, Symbol};

pub fn primitive(f: &mut Lowering, prim: &Prim, args: &[Var], result: Var) -> Val {
    Val::Array(match (prim, args) {
        (Prim::Dim(axis), &[array]) => return Val::of(f.array(array).dims[*axis]),
        (Prim::Index, &[array, ref indices @ ..]) if f.vars.ty(result).is_scalar() => {
            return element(f, array, indices, result);
        }
        (Prim::Index, &[array, ref indices @ ..]) => part(f, array, indices, result),
        (Prim::Table(table), _) => Array {
            data: f.lir.address(Symbol::Table(table.clone())),
            owner: borrowed(f),
            dims: table
                .1
                .shape
                .iter()
                .map(|&size| Operand::int(size as i64))
                .collect(),
            wide: false,
            offsets: None,
        },
        (Prim::Empty(ty), _) => empty(f, ty, f.varies(result)),
        (Prim::Pack, _) => pack(f, args, result),
        (Prim::Fill, &[value, ref counts @ ..]) => fill(f, value, counts, result),
        (Prim::Slice, &[array, from, to]) => slice(f, array, &f.val(from), &f.val(to)),
        (Prim::Reshape, &[array, ref sizes @ ..]) => reshape(f, array, sizes),
        (Prim::Update, &[array, ref indices @ .., value]) => {
            update(f, array, indices, value, result)
        }
        (Prim::Open | Prim::Close, &[array]) => {
            let taken = take_all(f, &[array], &[]).remove(0);
            own(f, result);
            match *prim == Prim::Open && !f.schedule.buffers.unshared.contains(&array) {
                true => writable(f, taken.array(), f.vars.ty(array)),
                false => return taken,
            }
        }
        _ => unreachable!("{prim:?} is not an operation of the core stage"),
    })
}

fn pack(f: &mut Lowering, elements: &[Var], result: Var) -> Array {
    let array = new_array(f, result, [Operand::int(elements.len() as i64)][..].into());
    for (k, element) in (0..).zip(take_all(f, elements, &[])) {
        write(
            f,
            &array,
            f.vars.ty(result),
            &[Val::Uniform(Operand::int(k))],
            &element,
        );
    }
    array
}

fn fill(f: &mut Lowering, value: Var, counts: &[Var], result: Var) -> Array {
    let dims = sizes(f, counts);
    let array = new_array(f, result, dims);
    let (count, lanes) = (
        length(f, &array.dims),
        if array.wide { f.width() } else { 1 },
    );
    let words = f.lir.mul(count, Operand::int(lanes as i64));
    f.lir
        .call(Routine::Fill, &[array.data, words, f.scalar(value)], []);
    array
}

fn checked_indices(f: &mut Lowering, array: &Array, indices: &[Var]) -> Vec<Val> {
    for (&index, &size) in indices.iter().zip(&array.dims) {
        require_within(f, index, size, &Failure::Index);
    }
    indices.iter().map(|&index| f.val(index)).collect()
}

fn element(f: &mut Lowering, array: Var, indices: &[Var], result: Var) -> Val {
    if let Some(value) = f.computed_early.remove(&result) {
        return value;
    }
    if let Some(partner) = f.pairs().and_then(|pairs| pairs.reads.get(&result)) {
        let (place, storage) = pairs::locate(f, array, indices, partner);
        let [low, high] = pairs::load(f, &place, storage, kind_of(f.vars.ty(result).scalar()));
        let [own, other] = if partner.is_higher {
            [low, high]
        } else {
            [high, low]
        };
        f.computed_early.insert(partner.value, other);
        return own;
    }
    let (place, storage) = locate(f, array, indices); // Only a region's own arrays can be freed or overwritten before it ends.
    let can_wait = f.schedule.contractions.folded_loads.contains(&result)
        && !f.frame.owns(f.schedule.buffers.root(array));
    match place {
        Place::Consecutive(address, None) if can_wait => {
            Val::Varying(
                f.lir
                    .load_lanes(Access::Deferred, Kind::Float, f.width(), address),
            )
        }
        _ => load(f, &place, storage),
    }
}

/// A row of a rectangular array, or an element of an array of arrays.
fn part(f: &mut Lowering, var: Var, indices: &[Var], result: Var) -> Array {
    let (ty, element, array) = (f.vars.ty(var), f.vars.ty(result), f.array(var));
    let indices = checked_indices(f, &array, indices);
    if indices.len() < ty.rank() {
        return row(f, &array, ty, &indices);
    }
    let found = load_row(f, &array, ty, &indices, f.uneven(result) & 1 != 0);
    if f.schedule.buffers.counted_rows.contains(&result) {
        retain(f, found.owner);
        own(f, result);
    }
    if !ty.is_accumulator() {
        return found;
    }
    // The rows of a ragged accumulator become its own when they are first added to.
    let found = unique(f, &found, element);
    write(f, &array, ty, &indices, &Val::Array(found.clone()));
    found
}

/// An array to overwrite. A copy takes only as long as the active lanes' arrays are.
fn writable(f: &mut Lowering, array: &Array, ty: &Type) -> Array {
    let mut array = array.clone();
    if array.dims[0].is_vector() {
        array.dims[0] = size_in_lanes(f, &Val::Varying(array.dims[0]));
    }
    unique(f, &array, ty)
}

fn reshape(f: &mut Lowering, var: Var, sizes: &[Var]) -> Array {
    let array = f.array(var);
    let dims: Operands = sizes.iter().map(|&size| f.scalar(size)).collect();
    for &size in &dims {
        require_test(f, Failure::Negative, Operand::int(0), size, None);
    }
    let (before, after) = (length(f, &array.dims), element_count(f, &dims));
    require_test(f, Failure::Reshape, before, after, None);
    Array { dims, ..array }
}

fn update(f: &mut Lowering, var: Var, indices: &[Var], value: Var, result: Var) -> Array {
    let ty = f.vars.ty(var);
    let is_row = indices.len() < ty.rank();
    let taken = take_all(f, &[var, value][..if is_row { 1 } else { 2 }], &[]);
    let indices = checked_indices(f, taken[0].array(), indices);
    let array = writable(f, taken[0].array(), ty);
    own(f, result);
    if is_row {
        copy_row(f, &array, ty, &indices, &f.array(value));
        return array;
    }
    let storage = Storage::of(f, ty, array.wide);
    let place = place(f, &array, storage, &indices);
    if let (Place::One(words), true) = (&place, storage.nested) {
        let replaced = f.lir.load(Kind::Int, words.plus(8));
        release(f, replaced);
    }
    store(f, &place, storage, &taken[1]);
    array
}
