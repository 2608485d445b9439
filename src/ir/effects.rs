//! The one table of what each operation without regions does, besides giving its result.
//!
//! Passes ask this table and keep no lists of operations. It has no default arm, so a new operation
//! does not compile until it has a row.

use super::{Binary, Family, Prim, Unary};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Effects {
    pub work: Work,
    pub access: Access,
    pub fails: Fails,
    pub placement: Placement,
    pub floats: Floats,
}

/// What it takes to run.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Work {
    /// The result is a constant, or is already at hand.
    Nothing,
    /// A few instructions.
    Inline,
    /// A call of a scalar function of the runtime.
    Call,
    /// It writes to an array or an accumulator, or may allocate one.
    Memory,
}

/// What it does with the memory of its first operand.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Access {
    /// At most it reads it.
    Reads,
    /// A result that is not a scalar shares it.
    Views,
    /// The result takes over the array's buffer and overwrites it, or a copy if it is still needed.
    Consumes,
    /// It adds to the accumulator.
    Adds,
    /// The result takes over the accumulator's buffer as it is.
    Releases,
}

/// When it fails, apart from running out of memory.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Fails {
    Never,
    /// Only if an index, of those after the first operand, is out of bounds.
    OutOfBounds,
    /// Only if the second operand is the integer 0.
    ZeroDivisor,
    Possibly,
}

/// Whether a statement may be shared with an equal one, and moved to another region.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Placement {
    /// Both, as far as its failures allow.
    Movable,
    /// It may be shared, but not moved.
    Pinned,
    /// Neither: each one has its own effect, or its own buffer to be overwritten.
    Unique,
}

/// What it does with floats, as differentiation sees it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Floats {
    /// It needs a rule of its own, if it has a derivative.
    Computes,
    /// It only moves them, so it is its own forward derivative.
    Moves,
    /// It is an operation on linear values, which the pass `unmonoid` removes.
    Monoid,
}

impl Prim {
    #[deny(clippy::wildcard_enum_match_arm)]
    #[inline]
    #[rustfmt::skip]
    pub fn effects(&self) -> Effects {
        use {Access::*, Binary as B, Fails::*, Floats::*, Placement::*, Unary as U, Work::*};
        let (work, access, fails, placement, floats) = match self {
            Self::Unary(U::Neg | U::Abs | U::Sqrt | U::Floor | U::Ceil | U::Not | U::IsNegativeZero)
            | Self::Binary(B::Add | B::Sub | B::Mul | B::Max | B::Min | B::Powi | B::Bits(_))
            | Self::Binary(B::Eq | B::Ne | B::Lt | B::Le | B::And | B::Or)
            | Self::Cast(_) | Self::StopGradient
                                          => (Inline,  Reads,    Never,       Movable, Computes),
            Self::Binary(B::Div | B::Rem) => (Inline,  Reads,    ZeroDivisor, Movable, Computes),
            Self::Call(function) if function.family == Family::MulAdd
                                          => (Inline,  Reads,    Never,       Movable, Computes),
            Self::Unary(U::Call(_)) | Self::Binary(B::Call(_) | B::Random(_)) | Self::Call(_)
                                          => (Call,    Reads,    Never,       Movable, Computes),
            Self::Select                  => (Inline,  Reads,    Never,       Movable, Moves),
            Self::Check(_) | Self::NanGuard  => (Inline,  Reads,    Possibly,    Movable, Computes),

            Self::Table(_) | Self::Dim(_) => (Nothing, Reads,    Never,       Movable, Computes),
            Self::Empty(_)                => (Nothing, Reads,    Never,       Pinned,  Computes),
            Self::Pack                    => (Inline,  Reads,    Never,       Movable, Moves),
            Self::Fill                    => (Memory,  Reads,    Never,       Unique,  Computes),
            Self::Index                   => (Inline,  Views,    OutOfBounds, Movable, Moves),
            Self::Slice | Self::Reshape   => (Inline,  Views,    Possibly,    Movable, Moves),
            Self::Update                  => (Memory,  Consumes, Possibly,    Movable, Moves),

            Self::Open                    => (Memory,  Consumes, Never,       Unique,  Moves),
            Self::Accumulate              => (Memory,  Adds,     Possibly,    Unique,  Computes),
            Self::Close                   => (Memory,  Releases, Never,       Unique,  Moves),

            Self::Zero | Self::IsFallback  => (Nothing, Reads,    Never,       Movable, Monoid),
            Self::Plus | Self::Scale | Self::Inject | Self::IsPresent
                                          => (Inline,  Reads,    Never,       Movable, Monoid),
            // It is lowered to a NaN guard.
            Self::Total                   => (Inline,  Reads,    Possibly,    Movable, Monoid),
        };
        Effects { work, access, fails, placement, floats }
    }

    pub fn is_monoid(&self) -> bool {
        self.effects().floats == Floats::Monoid
    }

    /// Whether this only moves floats about, so that it is its own forward derivative.
    pub fn is_structural(&self) -> bool {
        self.effects().floats == Floats::Moves
    }

    /// Whether this calls a function of the runtime for its number.
    pub fn is_call(&self) -> bool {
        self.effects().work == Work::Call
    }

    /// Whether this takes a few instructions, and neither calls nor fills an array.
    pub fn is_cheap(&self) -> bool {
        matches!(self.effects().work, Work::Nothing | Work::Inline)
    }

    /// Whether a result that is not a scalar shares the memory of the first operand.
    pub fn is_view(&self) -> bool {
        self.effects().access == Access::Views
    }

    /// Whether this may overwrite its first operand, an array, in place.
    pub fn consumes(&self) -> bool {
        self.effects().access == Access::Consumes
    }

    /// Whether the result takes the place of the first operand, and so has its shape.
    pub fn takes_over(&self) -> bool {
        matches!(self.effects().access, Access::Consumes | Access::Releases)
    }
}
