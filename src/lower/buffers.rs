//! Where a new array goes: into its place in a larger one, the caller's buffer, the stack or the pool.

use std::mem::offset_of;

use cotangent_runtime::{self as runtime, Context, Header};

use super::Lowering;
use super::access::Storage;
use super::ownership::REFERENCES;
use super::scalars::address;
use super::value::{Array, Val};
use crate::codegen::{Body, Compare, Kind, Reg, Regs};
use crate::ir::*;

const STACK_ARRAY_BYTES: i64 = 4096;
const STACK_BYTES: usize = 64 * 1024;

#[derive(Clone)]
pub enum Destination {
    /// A row of the array that a loop stacks, which is of the same width.
    Row(Array),
    /// The address of the words in which the caller may offer a buffer.
    Offered(Reg),
}

impl Lowering<'_> {
    /// The variable whose buffer holds exactly the elements of this one.
    pub fn unreshaped(&self, var: Var) -> Var {
        self.survey
            .reshaped
            .get(&var)
            .map_or(var, |&inner| self.unreshaped(inner))
    }

    pub fn offer(&mut self, result: Var, words: Reg) {
        if !self.vars.ty(result).is_nested() {
            self.destinations
                .insert(self.unreshaped(result), Destination::Offered(words));
        }
    }

    /// The product of sizes, or all ones if that overflows.
    pub fn element_count(&mut self, dims: &[Reg]) -> Reg {
        dims.iter().fold(Reg::int(1), |count, &size| {
            match (count.known(), size.known()) {
                (Some(1), _) => size,
                (Some(a), Some(b)) => Reg::int((a as u64).saturating_mul(b as u64) as i64),
                _ => {
                    let (low, high) = (self.asm.mul(count, size), self.asm.mul_high(count, size));
                    let fits = self.asm.compare(Compare::Eq, high, Reg::int(0));
                    self.asm.select(fits, low, Reg::int(-1))
                }
            }
        })
    }

    /// The product of the sizes of an array that exists.
    pub fn length(&mut self, dims: &[Reg]) -> Reg {
        dims.iter()
            .fold(Reg::int(1), |count, &size| self.asm.mul(count, size))
    }

    /// The owner of memory that is not the pool's.
    pub fn borrowed(&mut self) -> Reg {
        self.asm.load(
            Kind::Int,
            self.context.plus(offset_of!(Context, borrowed) as i64),
        )
    }

    /// Memory for a variable, which the current region owns if it must be released.
    pub fn new_array(&mut self, var: Var, dims: Regs) -> Array {
        let wide = self.varies(var);
        let storage = self.storage(self.vars.ty(var), wide);
        let count = self.element_count(&dims);
        let stays = !storage.nested && !self.survey.escaping.contains(&var);
        let bytes = count
            .known()
            .filter(|&n| n >= 0)
            .map(|n| n.saturating_mul(storage.bytes));
        let on_stack =
            bytes.filter(|&bytes| bytes <= STACK_ARRAY_BYTES && self.stack_bytes < STACK_BYTES);
        let [data, owner] = match (self.destinations.remove(&var), on_stack) {
            (Some(Destination::Row(row)), _) if stays && row.wide == wide => {
                let room = self.element_count(&row.dims);
                self.require_test(Failure::stacked_rows(), room, count, None);
                [row.data, row.owner]
            }
            (_, Some(bytes)) if stays => {
                self.stack_bytes += bytes as usize;
                let slot = self.asm.reserve(bytes as usize);
                [self.asm.slot_address(slot), Reg::int(0)]
            }
            (destination, _) => {
                self.own(var);
                match destination {
                    Some(Destination::Offered(words)) => {
                        self.offered_or_pooled(words, count, storage)
                    }
                    _ => self.pooled(count, storage),
                }
            }
        };
        Array {
            data,
            owner,
            dims,
            wide,
        }
    }

    fn offered_or_pooled(&mut self, words: Reg, count: Reg, storage: Storage) -> [Reg; 2] {
        let [data, room] = [0, 8].map(|offset| self.asm.load(Kind::Int, words.plus(offset)));
        let is_offered = self.asm.compare(Compare::Ne, room, Reg::int(-1));
        let is_exact = self.asm.compare(Compare::Eq, room, count);
        let (fits, owner) = (self.asm.and(is_offered, is_exact), self.borrowed());
        self.unless(fits, [data, owner], |this| this.pooled(count, storage))
    }

    /// `usual` if the condition holds, and otherwise what the code gives.
    pub fn unless<const N: usize>(
        &mut self,
        holds: Reg,
        usual: [Reg; N],
        code: impl FnOnce(&mut Self) -> [Reg; N],
    ) -> [Reg; N] {
        let done = self.asm.label(usual.map(|reg| reg.kind));
        self.asm.jump_if(holds, done, &usual);
        self.asm.set_cold();
        self.open_scope();
        let other = code(self);
        self.asm.jump(done, &other);
        self.close_scope();
        let regs = self.asm.enter(done);
        std::array::from_fn(|k| regs[k])
    }

    /// The data and the owner of a new buffer.
    pub fn pooled(&mut self, count: Reg, storage: Storage) -> [Reg; 2] {
        let args = [
            count,
            Reg::int(storage.bytes),
            Reg::int(storage.nested.into()),
        ];
        self.request(runtime::allocate as *const (), &args)
    }

    /// Calls a function of the runtime that gives a buffer, or refuses.
    pub fn request(&mut self, function: *const (), args: &[Reg]) -> [Reg; 2] {
        let args = [&[self.context], args].concat();
        let owner = self
            .asm
            .call(address(function), &args, Some(Kind::Int))
            .expect("a result");
        let is_granted = self.asm.compare(Compare::Ne, owner, Reg::int(0));
        self.fail_if(is_granted, false, Failure::Memory, None);
        [
            self.asm
                .load(Kind::Int, owner.plus(offset_of!(Header, data) as i64)),
            owner,
        ]
    }

    /// Trades a reference for the only one, to the same elements.
    pub fn unique(&mut self, array: &Array, ty: &Type) -> Array {
        let storage = self.storage(ty, array.wide);
        let references = self.asm.load(Kind::Int, array.owner.plus(REFERENCES));
        let is_unique = self.asm.compare(Compare::Eq, references, Reg::int(1));
        let [data, owner] = self.unless(is_unique, [array.data, array.owner], |this| {
            let count = this.length(&array.dims);
            let args = [
                array.owner,
                array.data,
                count,
                Reg::int(storage.bytes),
                Reg::int(storage.nested.into()),
            ];
            this.request(runtime::duplicate as *const (), &args)
        });
        Array {
            data,
            owner,
            ..array.clone()
        }
    }

    /// Copies `from` to the row of `to` at these indices, which are within bounds.
    pub fn copy_row(&mut self, to: &Array, ty: &Type, indices: &[Val], from: &Array) {
        for (&expected, &found) in to.dims[indices.len()..].iter().zip(&from.dims) {
            self.require_test(Failure::stacked_rows(), expected, found, None);
        }
        let (to_storage, from_storage) = (self.storage(ty, to.wide), self.storage(ty, from.wide));
        let count = self.length(&from.dims);
        if to.wide == from.wide && indices.iter().all(Val::is_one) {
            let row = self.row(to, ty, indices);
            if row.data != from.data {
                let (bytes, nested) = (
                    Reg::int(to_storage.bytes),
                    Reg::int(to_storage.nested.into()),
                );
                let args = [self.context, row.data, from.data, count, bytes, nested];
                self.asm
                    .call(address(runtime::copy as *const ()), &args, None);
            }
            return;
        }
        let flat_from = Array {
            dims: Regs::from_slice(&[count]),
            ..from.clone()
        };
        let mut flat_to = to.clone();
        flat_to.dims.truncate(indices.len());
        flat_to.dims.push(count);
        self.count_to(count, |this, k| {
            let place = this.place(&flat_from, from_storage, &[Val::One(k)]);
            let element = this.load(&place, from_storage);
            let place = this.place(&flat_to, to_storage, &[indices, &[Val::One(k)]].concat());
            this.store(&place, to_storage, &element);
        });
    }

    /// A loop of our own, which makes no values.
    pub fn count_to(&mut self, count: Reg, body: impl FnOnce(&mut Self, Reg)) {
        let done = self.asm.label([]);
        let runs = self.asm.compare(Compare::Lt, Reg::int(0), count);
        self.asm.jump_unless(runs, done, &[]);
        self.open_scope();
        let (head, index) = self.asm.begin_loop(&[Reg::int(0)], Body::Loose);
        body(self, index[0]);
        let again = self.asm.compare(Compare::Lt, index[0].plus(1), count);
        self.asm.end_loop(head, again, &[index[0].plus(1)]);
        self.asm.jump(done, &[]);
        self.close_scope();
        self.asm.enter(done);
    }
}
