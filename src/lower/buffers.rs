//! Memory for arrays: a place in a larger one, the caller's buffer, the stack or the pool.

use std::mem::offset_of;

use cotangent_runtime::{Context, Header};

use super::access::{Storage, place, read, row, write};
use super::bounds::{fail_on, require_sizes, require_test, sizes};
use super::control::{count_to, unless};
use super::lanes::longest;
use super::ownership::{REFERENCES, own, release};
use super::value::{Array, Val};
use super::{Lowering, pairs};
use crate::ir::*;
use crate::lir::{Compare, Kind, Operand, Operands, Pure, Routine};
use crate::schedule::{STACK_ARRAY_BYTES, Scratch};

/// The longest row whose copy is not a loop.
const UNROLLED: i64 = 36;

#[derive(Clone)]
pub enum Destination {
    /// A row of the array that a loop stacks, or a loop's scratch buffer.
    Row(Array),
    /// The address of the words that name the caller's output buffer.
    Output(Operand),
}

/// The product of sizes, or all ones if that overflows. Of a vector, the largest lane counts.
pub fn element_count(f: &mut Lowering, dims: &[Operand]) -> Operand {
    let dims: Operands = dims.iter().map(|&size| longest(f, size)).collect();
    let times = |count: Operand, &size: &Operand| match (count.known(), size.known()) {
        (Some(1), _) => size,
        (Some(a), Some(b)) => Operand::int((a as u64).saturating_mul(b as u64) as i64),
        _ => {
            let (low, high) = (
                f.lir.mul(count, size),
                f.lir.pure(Pure::MulHigh, &[count, size]),
            );
            let fits = f.lir.compare(Compare::Eq, high, Operand::int(0));
            f.lir.select(fits, low, Operand::int(-1))
        }
    };
    dims.iter().fold(Operand::int(1), times)
}

/// The product of the sizes of an array that exists.
pub fn length(f: &mut Lowering, dims: &[Operand]) -> Operand {
    (dims.iter()).fold(Operand::int(1), |count, &size| {
        let size = longest(f, size);
        f.lir.mul(count, size)
    })
}

/// The owner of memory that is not the pool's.
pub fn borrowed(f: &mut Lowering) -> Operand {
    f.lir.load(
        Kind::Int,
        f.context.plus(offset_of!(Context, borrowed) as i64),
    )
}

pub fn empty(f: &mut Lowering, ty: &Type, wide: bool) -> Array {
    let dims = Operands::from_elem(Operand::int(0), ty.rank());
    Array::new([borrowed(f); 2], dims, wide)
}

/// Memory for a variable, which the current region owns if it must be released.
pub fn new_array(f: &mut Lowering, var: Var, dims: Operands) -> Array {
    let wide = f.varies(var);
    let (storage, count) = (
        Storage::of(f, f.vars.ty(var), wide),
        element_count(f, &dims),
    );
    // Lanes may have widened it beyond what the frame can spare.
    let stack_bytes = (f.schedule.buffers.on_stack.get(&var))
        .map(|count| count * storage.bytes)
        .filter(|&bytes| bytes <= STACK_ARRAY_BYTES.min(f.stack_room));
    let buffer = match (f.destinations.remove(&var), stack_bytes) {
        (Some(Destination::Row(row)), _) if row.wide == wide => {
            let room = element_count(f, &row.dims);
            require_test(f, Failure::stacked_rows(), room, count, None);
            [row.data, row.owner]
        }
        (_, Some(bytes)) => {
            f.stack_room -= bytes;
            let slot = f.lir.reserve(bytes as usize);
            [f.lir.slot_address(slot), Operand::int(0)]
        }
        (destination, _) => {
            own(f, var);
            match destination {
                Some(Destination::Output(words)) => output_or_pooled(f, words, count, storage),
                _ => pooled(f, count, storage),
            }
        }
    };
    Array::new(buffer, dims, wide)
}

/// Lowers a loop whose body builds these vectors in buffers that outlast its iterations.
pub fn with_scratch<'a, T>(
    f: &mut Lowering<'a>,
    scratch: &[Scratch],
    lower: impl FnOnce(&mut Lowering<'a>) -> T,
) -> T {
    let mut owners = Vec::new();
    for Scratch { length, vectors } in scratch {
        let (dims, ty) = (sizes(f, &[*length]), f.vars.ty(vectors[0]));
        let room = Array::new(pooled(f, dims[0], Storage::of(f, ty, false)), dims, false);
        let place = |&vector: &Var| (vector, Destination::Row(room.clone()));
        f.destinations.extend(vectors.iter().map(place));
        owners.push(room.owner);
    }
    let lowered = lower(f);
    owners.into_iter().for_each(|owner| release(f, owner));
    lowered
}

fn output_or_pooled(
    f: &mut Lowering,
    words: Operand,
    count: Operand,
    storage: Storage,
) -> [Operand; 2] {
    let [data, room] = [0, 8].map(|offset| f.lir.load(Kind::Int, words.plus(offset)));
    let exists = f.lir.compare(Compare::Ne, room, Operand::int(-1));
    let is_exact = f.lir.compare(Compare::Eq, room, count);
    let (fits, owner) = (f.lir.and(exists, is_exact), borrowed(f));
    unless(f, fits, [data, owner], |f| pooled(f, count, storage))
}

/// The data and the owner of a new buffer.
pub fn pooled(f: &mut Lowering, count: Operand, storage: Storage) -> [Operand; 2] {
    let [bytes, nested] = storage.operands();
    request(f, Routine::Allocate, &[count, bytes, nested])
}

/// Calls a function of the runtime that gives a buffer, or refuses.
pub fn request(f: &mut Lowering, routine: Routine, args: &[Operand]) -> [Operand; 2] {
    let [owner] = f
        .lir
        .call(routine, &[&[f.context], args].concat(), [(Kind::Int, 1)]);
    fail_on(f, owner, 0, Failure::Memory);
    [
        f.lir
            .load(Kind::Int, owner.plus(offset_of!(Header, data) as i64)),
        owner,
    ]
}

/// Trades a reference for the only one, to the same elements.
pub fn unique(f: &mut Lowering, array: &Array, ty: &Type) -> Array {
    let [bytes, nested] = Storage::of(f, ty, array.wide).operands();
    let references = f.lir.load(Kind::Int, array.owner.plus(REFERENCES));
    let is_unique = f.lir.compare(Compare::Eq, references, Operand::int(1));
    let [data, owner] = unless(f, is_unique, [array.data, array.owner], |f| {
        let count = length(f, &array.dims);
        request(
            f,
            Routine::Duplicate,
            &[array.owner, array.data, count, bytes, nested],
        )
    });
    Array {
        data,
        owner,
        ..array.clone()
    }
}

/// Copies `from` to the row of `to` at these indices, which are within bounds.
pub fn copy_row(f: &mut Lowering, to: &Array, ty: &Type, indices: &[Val], from: &Array) {
    for (&expected, &found) in to.dims[indices.len()..].iter().zip(&from.dims) {
        require_sizes(f, Failure::stacked_rows(), expected, found);
    }
    // The row's own sizes are the likelier to be constants.
    let count = match from.dims.iter().any(|size| size.is_vector()) {
        true => length(f, &to.dims[indices.len()..]),
        false => length(f, &from.dims),
    };
    if to.wide == from.wide && from.offsets.is_none() && indices.iter().all(Val::is_uniform) {
        let (row, [bytes, nested]) = (
            row(f, to, ty, indices),
            Storage::of(f, ty, to.wide).operands(),
        );
        if row.data != from.data {
            f.lir.call(
                Routine::Copy,
                &[f.context, row.data, from.data, count, bytes, nested],
                [],
            );
        }
        return;
    }
    let flat = |array: &Array, leading: usize| Array {
        dims: array.dims[..leading]
            .iter()
            .copied()
            .chain([count])
            .collect(),
        ..array.clone()
    };
    let (from, to) = (flat(from, 0), flat(to, indices.len()));
    let at = |k: Operand| [indices, &[Val::Uniform(k)]].concat();
    let element = |f: &mut Lowering, k: Operand| read(f, &from, ty, &[Val::Uniform(k)]);
    let one = |f: &mut Lowering, k: Operand| {
        let element = element(f, k);
        write(f, &to, ty, &at(k), &element);
    };
    let storage = Storage::of(f, ty, to.wide);
    if !f.is_wide() || storage.bytes != 8 {
        return count_to(f, count, one);
    }
    let two = |f: &mut Lowering, pair: Operand| {
        let k = f.lir.mul(pair, Operand::int(2));
        let [low, high] = [k, k.plus(1)].map(|k| element(f, k));
        let place = place(f, &to, storage, &at(k));
        pairs::store(f, &place, storage, [&low, &high]);
    };
    if let Some(count @ ..=UNROLLED) = count.known() {
        (0..count / 2).for_each(|pair| two(f, Operand::int(pair)));
        return (count / 2 * 2..count).for_each(|k| one(f, Operand::int(k)));
    }
    let (half, odd) = (
        f.lir.shift_right(count, Operand::int(1)),
        f.lir.and(count, Operand::int(1)),
    );
    count_to(f, half, two);
    count_to(f, odd, |f, _| one(f, count.plus(-1)));
}

/// Stores words in a new slot of the frame, and gives its address.
pub fn record(f: &mut Lowering, words: &[Operand]) -> Operand {
    let slot = f.lir.reserve(8 * words.len());
    let address = f.lir.slot_address(slot);
    f.lir.store_words(address, words);
    address
}
