//! A matrix product is one call to the runtime.

use std::mem::{offset_of, size_of};

use cotangent_runtime as runtime;

use super::Lowering;
use super::scalars::address;
use super::value::Val;
use crate::analysis::{Matrix, Product};
use crate::codegen::{Compare, Reg};
use crate::ir::{Failure, Loop, Var};

impl Lowering<'_> {
    /// The product that a loop builds, if the runtime is to compute it.
    pub fn product(&self, looped: &Loop) -> Option<Product> {
        Product::built_by(looped, self.vars)
            .filter(|_| runtime::Product::is_supported(self.unit.level))
    }

    pub fn multiply(&mut self, product: &Product, result: Var) -> Val {
        let counts = product.counts.map(|count| self.size(self.reg(count)));
        let to = self.new_array(result, counts[..2].into());
        let is_empty = counts.iter().fold(Reg::bool(false), |any, &count| {
            let is_zero = self.asm.compare(Compare::Eq, count, Reg::int(0));
            self.asm.or(any, is_zero)
        });
        let left = self.factor(product, &product.left, [0, 2], counts, is_empty);
        let right = self.factor(product, &product.right, [2, 1], counts, is_empty);
        let slot = self.asm.reserve(size_of::<runtime::Product>());
        let record = self.asm.slot_address(slot);
        let fields: [(usize, &[Reg]); 10] = [
            (offset_of!(runtime::Product, rows), &[counts[0]]),
            (offset_of!(runtime::Product, columns), &[counts[1]]),
            (offset_of!(runtime::Product, inner), &[counts[2]]),
            (offset_of!(runtime::Product, to), &[to.data]),
            (
                offset_of!(runtime::Product, to_strides),
                &[counts[1], Reg::int(1)],
            ),
            (offset_of!(runtime::Product, left), &[left.0]),
            (offset_of!(runtime::Product, left_strides), &left.1),
            (offset_of!(runtime::Product, right), &[right.0]),
            (offset_of!(runtime::Product, right_strides), &right.1),
            (offset_of!(runtime::Product, add), &[Reg::int(0)]),
        ];
        for (offset, words) in fields {
            for (k, &word) in words.iter().enumerate() {
                self.asm.store(record.plus((offset + 8 * k) as i64), word);
            }
        }
        self.asm
            .call(address(runtime::multiply as *const ()), &[record], None);
        Val::Array(to)
    }

    /// Checks a factor's bounds. Gives its address, and its strides along two axes of the product.
    fn factor(
        &mut self,
        product: &Product,
        factor: &Matrix,
        along: [usize; 2],
        counts: [Reg; 3],
        is_empty: Reg,
    ) -> (Reg, [Reg; 2]) {
        let array = self.array(factor.array);
        let leading: Vec<Val> = factor
            .leading
            .iter()
            .map(|&index| self.val(index))
            .collect();
        let is_straight = factor.axes[0] == product.indices[along[0]];
        let axes = if is_straight {
            along
        } else {
            [along[1], along[0]]
        };
        let highest = leading
            .iter()
            .map(Val::reg)
            .chain(axes.map(|axis| counts[axis].plus(-1)));
        for (index, &size) in highest.zip(&array.dims) {
            let is_within = self.asm.compare(Compare::Below, index, size);
            let holds = self.asm.or(is_within, is_empty);
            self.require(holds, None, Failure::Index, [index, size]);
        }
        let matrix = self.row(&array, self.vars.ty(factor.array), &leading);
        let (across, down) = (Reg::int(1), matrix.dims[1]);
        (
            matrix.data,
            if is_straight {
                [down, across]
            } else {
                [across, down]
            },
        )
    }
}
