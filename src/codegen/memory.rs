//! Loads, stores and stack slots.

use cranelift_codegen::ir::{
    InstBuilder, MemFlagsData, StackSlotData, StackSlotKind, Value, types,
};

use super::{Assembler, Kind, Reg};

pub const FLAGS: MemFlagsData = MemFlagsData::new().with_notrap();

impl Assembler {
    /// An address as a base and a displacement.
    fn place(&mut self, address: Reg) -> (Value, i32) {
        match (address.base, i32::try_from(address.bits)) {
            (Some(_), Ok(displacement)) => (self.fetch(address.bare(), self.here()), displacement),
            _ => (self.value(address), 0),
        }
    }

    pub fn load(&mut self, kind: Kind, address: Reg) -> Reg {
        let (base, offset) = self.place(address);
        let value = self.cursor(None).ins().load(kind.ty(), FLAGS, base, offset);
        self.define(kind, value)
    }

    pub fn store(&mut self, address: Reg, value: Reg) {
        let ((base, offset), value) = (self.place(address), self.value(value));
        self.cursor(None).ins().store(FLAGS, value, base, offset);
    }

    /// Loads and widens an `i32`, an `f32` or two `f32`s.
    pub fn load_narrow(&mut self, kind: Kind, address: Reg) -> Reg {
        let (base, offset) = self.place(address);
        let mut at = self.cursor(None);
        let value = match kind {
            Kind::Int => at.ins().sload32(FLAGS, base, offset),
            Kind::Float => {
                let narrow = at.ins().load(types::F32, FLAGS, base, offset);
                at.ins().fpromote(types::F64, narrow)
            }
            _ => {
                let both = at.ins().load(types::F64, FLAGS, base, offset);
                let vector = at.ins().scalar_to_vector(types::F64X2, both);
                let little =
                    MemFlagsData::new().with_endianness(cranelift_codegen::ir::Endianness::Little);
                let narrow = at.ins().bitcast(types::F32X4, little, vector);
                at.ins().fvpromote_low(narrow)
            }
        };
        self.define(kind, value)
    }

    /// Narrows and stores an `i32` or an `f32`.
    pub fn store_narrow(&mut self, address: Reg, value: Reg) {
        let (kind, (base, offset), value) = (value.kind, self.place(address), self.value(value));
        let mut at = self.cursor(None);
        let narrow = match kind {
            Kind::Int => at.ins().ireduce(types::I32, value),
            _ => at.ins().fdemote(types::F32, value),
        };
        at.ins().store(FLAGS, narrow, base, offset);
    }

    /// Reserves bytes in the function's frame.
    pub fn reserve(&mut self, bytes: usize) -> Slot {
        let data = StackSlotData::new(StackSlotKind::ExplicitSlot, bytes as u32, 4);
        Slot(self.function.create_sized_stack_slot(data))
    }

    pub fn slot_address(&mut self, slot: Slot) -> Reg {
        let value = self.cursor(None).ins().stack_addr(types::I64, slot.0, 0);
        self.define(Kind::Int, value)
    }
}

#[derive(Clone, Copy)]
pub struct Slot(cranelift_codegen::ir::StackSlot);
