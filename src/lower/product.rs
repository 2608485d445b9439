//! A matrix product is one call to the runtime.

use std::mem::offset_of;

use cotangent_runtime::Product as Record;

use super::Lowering;
use super::access::row;
use super::bounds::{require, size};
use super::buffers::new_array;
use super::value::Val;
use crate::analysis::{Matrix, Product};
use crate::ir::{Failure, Var};
use crate::lir::{Compare, Operand, Routine};

pub fn multiply(f: &mut Lowering, product: &Product, result: Var) -> Val {
    let counts = product.counts.map(|count| size(f, f.scalar(count)));
    let to = new_array(f, result, counts[..2].into());
    let is_empty = counts.iter().fold(Operand::bool(false), |any, &count| {
        let is_zero = f.lir.compare(Compare::Eq, count, Operand::int(0));
        f.lir.or(any, is_zero)
    });
    let left = factor(f, product, &product.left, [0, 2], counts, is_empty);
    let right = factor(f, product, &product.right, [2, 1], counts, is_empty);
    let slot = f.lir.reserve(size_of::<Record>());
    let record = f.lir.slot_address(slot);
    let fields: [(usize, &[Operand]); 10] = [
        (offset_of!(Record, rows), &[counts[0]]),
        (offset_of!(Record, columns), &[counts[1]]),
        (offset_of!(Record, inner), &[counts[2]]),
        (offset_of!(Record, to), &[to.data]),
        (
            offset_of!(Record, to_strides),
            &[counts[1], Operand::int(1)],
        ),
        (offset_of!(Record, left), &[left.0]),
        (offset_of!(Record, left_strides), &left.1),
        (offset_of!(Record, right), &[right.0]),
        (offset_of!(Record, right_strides), &right.1),
        (offset_of!(Record, add), &[Operand::int(0)]),
    ];
    for (offset, words) in fields {
        f.lir.store_words(record.plus(offset as i64), words);
    }
    f.lir.call(Routine::Multiply, &[record], []);
    Val::Array(to)
}

/// Checks a factor's bounds. Gives its address, and its strides along two axes of the product.
fn factor(
    f: &mut Lowering,
    product: &Product,
    factor: &Matrix,
    along: [usize; 2],
    counts: [Operand; 3],
    is_empty: Operand,
) -> (Operand, [Operand; 2]) {
    let array = f.array(factor.array);
    let leading: Vec<Val> = factor.leading.iter().map(|&index| f.val(index)).collect();
    let is_straight = factor.axes[0] == product.indices[along[0]];
    let axes = if is_straight {
        along
    } else {
        [along[1], along[0]]
    };
    let highest = (leading.iter().map(Val::scalar)).chain(axes.map(|axis| counts[axis].plus(-1)));
    for (index, &size) in highest.zip(&array.dims) {
        let is_within = f.lir.compare(Compare::Below, index, size);
        let holds = f.lir.or(is_within, is_empty);
        require(f, holds, None, Failure::Index, [index, size]);
    }
    let matrix = row(f, &array, f.vars.ty(factor.array), &leading);
    let (across, down) = (Operand::int(1), matrix.dims[1]);
    (
        matrix.data,
        if is_straight {
            [down, across]
        } else {
            [across, down]
        },
    )
}
