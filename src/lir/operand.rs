//! What an instruction takes and gives.

use std::num::NonZeroU32;

use smallvec::SmallVec;

/// The type of one lane. A vector of `Bool`s is a mask.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Kind {
    Bool,
    Int,
    Float,
    /// An `f32`, only in a [wide](super::Isa::is_wide) vector. A register holds twice as many.
    Single,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Value(NonZeroU32);

impl Value {
    pub fn new(index: usize) -> Self {
        Self(NonZeroU32::MIN.saturating_add(index as u32))
    }

    pub fn index(self) -> usize {
        self.0.get() as usize - 1
    }
}

/// A value or a constant, with its type. A constant that is added to a scalar integer stays apart
/// from it, so that it can end up in an address's displacement.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Operand {
    pub kind: Kind,
    /// 1 for a scalar, and otherwise a power of two.
    pub lanes: u8,
    pub value: Option<Value>,
    /// The bits of every lane, or what is added to the value.
    pub constant: i64,
}

pub type Operands = SmallVec<[Operand; 3]>;

impl Operand {
    pub fn constant(kind: Kind, bits: i64) -> Self {
        Self {
            kind,
            lanes: 1,
            value: None,
            constant: bits,
        }
    }

    pub fn int(value: i64) -> Self {
        Self::constant(Kind::Int, value)
    }

    pub fn float(value: f64) -> Self {
        Self::constant(Kind::Float, value.to_bits() as i64)
    }

    /// The bits are there twice, so that they fill a word as any other constant's do.
    pub fn singles(value: f32, lanes: u8) -> Self {
        let bits = u64::from(value.to_bits());
        Self {
            lanes,
            ..Self::constant(Kind::Single, (bits << 32 | bits) as i64)
        }
    }

    pub fn bool(value: bool) -> Self {
        Self::constant(Kind::Bool, value.into())
    }

    /// A constant of the same type.
    pub fn like(self, bits: i64) -> Self {
        Self {
            value: None,
            constant: bits,
            ..self
        }
    }

    pub fn ty(self) -> (Kind, u8) {
        (self.kind, self.lanes)
    }

    pub fn is_vector(self) -> bool {
        self.lanes > 1
    }

    /// The bits of a constant.
    pub fn known(self) -> Option<i64> {
        self.value.is_none().then_some(self.constant)
    }

    /// An integer without its constant part.
    pub fn bare(self) -> Self {
        Self {
            constant: 0,
            ..self
        }
    }

    /// A scalar integer plus a constant.
    pub fn plus(self, offset: i64) -> Self {
        Self {
            constant: self.constant.wrapping_add(offset),
            ..self
        }
    }

    /// The constant by which an integer exceeds another, if there is one.
    pub fn minus(self, other: Self) -> Option<i64> {
        (self.value == other.value).then(|| self.constant.wrapping_sub(other.constant))
    }
}
