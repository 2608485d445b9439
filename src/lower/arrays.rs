//! The operations on arrays and accumulators that have no regions.

use cotangent_runtime as runtime;

use super::Lowering;
use super::access::Place;
use super::scalars::address;
use super::value::{Array, Val};
use crate::codegen::{Kind, Reg, Regs};
use crate::ir::*;

impl Lowering<'_> {
    pub fn array_prim(&mut self, prim: &Prim, args: &[Var], result: Var) -> Val {
        Val::Array(match (prim, args) {
            (Prim::Dim(axis), &[array]) => return Val::One(self.array(array).dims[*axis]),
            (Prim::Index, &[array, ref indices @ ..]) => return self.index(array, indices, result),
            (Prim::Table(table), _) => self.table(table),
            (Prim::Empty(ty), _) => {
                let owner = self.borrowed();
                let dims = Regs::from_elem(Reg::int(0), ty.rank());
                Array {
                    data: owner,
                    owner,
                    dims,
                    wide: self.varies(result),
                }
            }
            (Prim::Pack, _) => self.pack(args, result),
            (Prim::Fill, &[value, ref sizes @ ..]) => self.fill(value, sizes, result),
            (Prim::Slice, &[array, from, to]) => self.slice(array, self.reg(from), self.reg(to)),
            (Prim::Reshape, &[array, ref sizes @ ..]) => self.reshape(array, sizes),
            (Prim::Update, &[array, ref indices @ .., value]) => {
                self.update(array, indices, value, result)
            }
            (Prim::Open | Prim::Close, &[array]) => {
                let taken = self.take_all(&[array], &[]).remove(0);
                self.own(result);
                match prim {
                    Prim::Open if !self.survey.unshared.contains(&array) => {
                        self.unique(taken.array(), self.vars.ty(array))
                    }
                    _ => return taken,
                }
            }
            _ => unreachable!("{prim:?} is not an operation of the core stage"),
        })
    }

    fn table(&mut self, Table(_, table): &Table) -> Array {
        let data: *const () = match &table.elements {
            Elements::F64(elements) => elements.as_ptr().cast(),
            Elements::F32(elements) => elements.as_ptr().cast(),
            Elements::I64(elements) => elements.as_ptr().cast(),
            Elements::I32(elements) => elements.as_ptr().cast(),
            Elements::Bool(elements) => elements.as_ptr().cast(),
            Elements::Arrays(_) => unreachable!("a table holds scalars"),
        };
        self.unit.tables.push(table.clone());
        let dims = table
            .shape
            .iter()
            .map(|&size| Reg::int(size as i64))
            .collect();
        Array {
            data: address(data),
            owner: self.borrowed(),
            dims,
            wide: false,
        }
    }

    fn pack(&mut self, elements: &[Var], result: Var) -> Array {
        let array = self.new_array(result, Regs::from_slice(&[Reg::int(elements.len() as i64)]));
        let storage = self.storage(self.vars.ty(result), array.wide);
        for (k, element) in (0..).zip(self.take_all(elements, &[])) {
            let place = self.place(&array, storage, &[Val::One(Reg::int(k))]);
            self.store(&place, storage, &element);
        }
        array
    }

    fn fill(&mut self, value: Var, sizes: &[Var], result: Var) -> Array {
        let dims = sizes
            .iter()
            .map(|&size| self.size(self.reg(size)))
            .collect();
        let array = self.new_array(result, dims);
        let length = self.length(&array.dims);
        let words = self.asm.mul(
            length,
            Reg::int(if array.wide { self.width() as i64 } else { 1 }),
        );
        self.asm.call(
            address(runtime::fill as *const ()),
            &[array.data, words, self.reg(value)],
            None,
        );
        array
    }

    /// The view at leading indices that are within bounds, and the same in all lanes.
    pub fn row(&mut self, array: &Array, ty: &Type, indices: &[Val]) -> Array {
        let storage = self.storage(ty, array.wide);
        let (Place::One(data) | Place::Consecutive(data)) = self.place(array, storage, indices)
        else {
            unreachable!("a row that is the same in all lanes");
        };
        Array {
            data,
            dims: array.dims[indices.len()..].into(),
            ..array.clone()
        }
    }

    fn checked_indices(&mut self, array: &Array, indices: &[Var]) -> Vec<Val> {
        for (&index, &size) in indices.iter().zip(&array.dims) {
            self.require_within(index, size, &Failure::Index);
        }
        indices.iter().map(|&index| self.val(index)).collect()
    }

    fn index(&mut self, var: Var, indices: &[Var], result: Var) -> Val {
        let (ty, element) = (self.vars.ty(var), self.vars.ty(result));
        if element.is_scalar() {
            let (place, storage) = self.locate(var, indices);
            // Only a region's own arrays can be freed or overwritten before it ends.
            let can_wait =
                self.survey.used_once.contains(&result) && !self.owns(self.survey.root(var));
            return match place {
                Place::Consecutive(address) if can_wait && *element == Type::F64 => {
                    Val::Stored(address)
                }
                _ => self.load(&place, storage),
            };
        }
        let array = self.array(var);
        let indices = self.checked_indices(&array, indices);
        let view = self.row(&array, ty, &indices);
        if !view.dims.is_empty() {
            return Val::Array(view);
        }
        let row = self.load_words(element, view.data);
        let row = Array {
            wide: array.wide,
            ..row.array().clone()
        };
        if self.survey.counted_rows.contains(&result) {
            self.retain(row.owner);
            self.own(result);
        }
        if !ty.is_accumulator() {
            return Val::Array(row);
        }
        // The rows of a ragged accumulator become its own when they are first added to.
        let row = Val::Array(self.unique(&row, element));
        self.store_words(view.data, &row);
        row
    }

    fn slice(&mut self, var: Var, from: Reg, to: Reg) -> Array {
        let mut array = self.array(var);
        self.require_test(Failure::Negative, Reg::int(0), from, None);
        self.require_test(Failure::SliceReversed, from, to, None);
        self.require_test(Failure::SliceEnd, to, array.dims[0], None);
        array.data = self.row(&array, self.vars.ty(var), &[Val::One(from)]).data;
        array.dims[0] = self.asm.sub(to, from);
        self.facts.note_natural(array.dims[0]);
        array
    }

    fn reshape(&mut self, var: Var, sizes: &[Var]) -> Array {
        let array = self.array(var);
        let dims: Regs = sizes.iter().map(|&size| self.reg(size)).collect();
        for &size in &dims {
            self.require_test(Failure::Negative, Reg::int(0), size, None);
        }
        let (before, after) = (self.length(&array.dims), self.element_count(&dims));
        self.require_test(Failure::Reshape, before, after, None);
        Array { dims, ..array }
    }

    fn update(&mut self, var: Var, indices: &[Var], value: Var, result: Var) -> Array {
        let ty = self.vars.ty(var);
        let is_row = indices.len() < ty.rank();
        let mut taken = match is_row {
            true => self.take_all(&[var], &[]),
            false => self.take_all(&[var, value], &[]),
        };
        let indices = self.checked_indices(taken[0].array(), indices);
        let array = self.unique(taken[0].array(), ty);
        self.own(result);
        if is_row {
            self.copy_row(&array, ty, &indices, &self.array(value));
            return array;
        }
        let storage = self.storage(ty, array.wide);
        let place = self.place(&array, storage, &indices);
        if let (Place::One(words), true) = (&place, storage.nested) {
            let replaced = self.asm.load(Kind::Int, words.plus(8));
            self.release(replaced);
        }
        self.store(&place, storage, &taken.remove(1));
        array
    }
}
