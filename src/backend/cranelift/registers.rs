//! Where each value of the low-level IR is. Cranelift's vectors have two lanes, so a wider one is
//! several parts.

use cranelift_codegen::ir::{self, InstBuilder, Value, types};
use smallvec::SmallVec;

use super::spills::{Body, FLAGS, Part};
use crate::lir::{Kind, Operand};

pub const PART_BYTES: i64 = 16;

pub type Parts = SmallVec<[Part; 4]>;

#[derive(Clone)]
enum Location {
    Parts(Parts),
    /// Floats at this address. A load right before its use becomes part of the instruction.
    Memory(Operand),
}

pub struct Registers {
    pub body: Body,
    locations: Vec<Location>,
}

/// The type of each part. A lane of a mask is all ones or all zeros.
pub fn part_type(operand: Operand) -> ir::Type {
    match (operand.kind, operand.is_vector()) {
        (Kind::Bool, false) => types::I8,
        (Kind::Int, false) => types::I64,
        (Kind::Float, false) => types::F64,
        (Kind::Bool | Kind::Int, true) => types::I64X2,
        (Kind::Single, _) => unreachable!("only a wide vector has singles"),
        (Kind::Float, true) => types::F64X2,
    }
}

pub fn part_count(operand: Operand) -> usize {
    usize::from(operand.lanes).div_ceil(2)
}

impl Registers {
    pub fn new(body: Body, value_count: usize) -> Self {
        let locations = vec![Location::Parts(Parts::new()); value_count];
        Self { body, locations }
    }

    fn set(&mut self, result: Operand, location: Location) {
        self.locations[result.value.expect("a result is a value").index()] = location;
    }

    /// Hands the parts out among the results.
    pub fn assign(&mut self, results: &[Operand], parts: impl IntoIterator<Item = Part>) {
        let mut parts = parts.into_iter();
        for &result in results {
            let own = parts.by_ref().take(part_count(result)).collect();
            self.set(result, Location::Parts(own));
        }
    }

    /// Makes each part of a result in turn.
    pub fn define(&mut self, result: Operand, mut make: impl FnMut(&mut Self, usize) -> Value) {
        let part = |k| {
            let value = make(self, k);
            self.body.define(value)
        };
        let parts = (0..part_count(result)).map(part).collect();
        self.set(result, Location::Parts(parts));
    }

    pub fn defer(&mut self, result: Operand, address: Operand) {
        self.set(result, Location::Memory(address));
    }

    /// The address of a vector that has not been loaded.
    pub fn deferred(&self, operand: Operand) -> Option<Operand> {
        match self.locations[operand.value?.index()] {
            Location::Memory(address) => Some(address),
            Location::Parts(_) => None,
        }
    }

    /// The `k`th part, without its offset, unless it is in memory. A scalar goes with every part.
    pub fn held(&self, operand: Operand, k: usize) -> Option<Part> {
        let Some(value) = operand.value else {
            let is_mask = operand.kind == Kind::Bool && operand.is_vector();
            let bits = if is_mask {
                -operand.constant
            } else {
                operand.constant
            };
            return Some(Part::Constant(part_type(operand), bits));
        };
        match &self.locations[value.index()] {
            Location::Parts(parts) => Some(parts[if operand.is_vector() { k } else { 0 }]),
            Location::Memory(_) => None,
        }
    }

    /// The `k`th part, as it is or else loaded.
    pub fn part(&mut self, operand: Operand, k: usize) -> Part {
        let whole = self
            .held(operand, k)
            .filter(|_| operand.value.is_none() || operand.constant == 0);
        whole.unwrap_or_else(|| {
            let value = self.value(operand, k);
            self.body.define(value)
        })
    }

    /// The `k`th part, for use here.
    pub fn value(&mut self, operand: Operand, k: usize) -> Value {
        let Some(part) = self.held(operand, k) else {
            let address = self.deferred(operand).expect("it is in memory");
            return self.load(types::F64X2, address.plus(PART_BYTES * k as i64));
        };
        let value = self.body.value(part);
        match operand.value.is_some() && operand.constant != 0 {
            true => self.body.cursor().ins().iadd_imm_s(value, operand.constant),
            false => value,
        }
    }

    /// The `k`th part of each operand. Loads come last, as only the last can be folded in.
    pub fn values(&mut self, operands: &[Operand], k: usize) -> SmallVec<[Value; 3]> {
        let early = |&operand: &Operand| match self.deferred(operand) {
            Some(_) => None,
            None => Some(self.value(operand, k)),
        };
        let early: SmallVec<[Option<Value>; 3]> = operands.iter().map(early).collect();
        let value =
            |(early, &operand): (Option<Value>, _)| early.unwrap_or_else(|| self.value(operand, k));
        early.into_iter().zip(operands).map(value).collect()
    }

    /// Every part of every operand.
    pub fn all_values(&mut self, operands: &[Operand]) -> Vec<Value> {
        let parts = operands
            .iter()
            .flat_map(|&x| (0..part_count(x)).map(move |k| (x, k)));
        parts.map(|(operand, k)| self.value(operand, k)).collect()
    }

    /// An address as a base and a displacement.
    pub fn place(&mut self, address: Operand) -> (Value, i32) {
        match (
            address.value,
            self.held(address, 0),
            i32::try_from(address.constant),
        ) {
            (Some(_), Some(base), Ok(displacement)) => (self.body.base(base), displacement),
            _ => (self.value(address, 0), 0),
        }
    }

    pub fn load(&mut self, ty: ir::Type, address: Operand) -> Value {
        let (base, offset) = self.place(address);
        self.body.cursor().ins().load(ty, FLAGS, base, offset)
    }

    pub fn store(&mut self, address: Operand, value: Value) {
        let (base, offset) = self.place(address);
        self.body.cursor().ins().store(FLAGS, value, base, offset);
    }
}
