//! The vector instructions that a function may assume.

use cotangent_runtime::math::Level;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Isa {
    /// Cranelift's 128 bits, on any processor.
    Portable,
    Avx2,
    Avx512,
}

impl Isa {
    pub fn widest(level: Level) -> Self {
        match level {
            Level::Baseline => Self::Portable,
            Level::Avx2 => Self::Avx2,
            Level::Avx512 => Self::Avx512,
        }
    }

    /// The words in a vector register.
    pub fn lanes(self) -> usize {
        match self {
            Self::Portable => 2,
            Self::Avx2 => 4,
            Self::Avx512 => 8,
        }
    }

    /// How many vector registers there are.
    pub fn registers(self) -> usize {
        if self == Self::Avx512 { 32 } else { 16 }
    }

    /// Whether vectors of this width go to the x86 emitter, which has masked memory access.
    pub fn is_wide(self, lanes: usize) -> bool {
        self != Self::Portable && lanes > 2
    }
}
