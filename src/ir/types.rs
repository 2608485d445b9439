//! The types of IR variables.

use std::fmt;
use std::sync::Arc;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Scalar {
    F64,
    F32,
    I64,
    I32,
    Bool,
}

impl Scalar {
    pub fn is_float(self) -> bool {
        matches!(self, Self::F64 | Self::F32)
    }

    /// The size of an array element.
    pub fn bytes(self) -> usize {
        match self {
            Self::F64 | Self::I64 => 8,
            Self::F32 | Self::I32 => 4,
            Self::Bool => 1,
        }
    }
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Type {
    Scalar(Scalar),
    /// A rectangular array of this element and rank, which is at least 1.
    Array(Arc<Type>, usize),
    /// An array that is open for additions. The element is given as an ordinary type.
    Accumulator(Arc<Type>, usize),
}

impl Type {
    pub const F64: Self = Self::Scalar(Scalar::F64);
    pub const I64: Self = Self::Scalar(Scalar::I64);
    pub const BOOL: Self = Self::Scalar(Scalar::Bool);

    /// An array of `element`, or at rank 0 the element itself.
    pub fn array(element: Self, rank: usize) -> Self {
        match rank {
            0 => element,
            _ => Self::Array(Arc::new(element), rank),
        }
    }

    /// 0 for a scalar.
    #[inline]
    pub fn rank(&self) -> usize {
        match self {
            Self::Scalar(_) => 0,
            Self::Array(_, rank) | Self::Accumulator(_, rank) => *rank,
        }
    }

    /// An array's element, or a scalar itself.
    #[inline]
    pub fn element(&self) -> &Self {
        match self {
            Self::Scalar(_) => self,
            Self::Array(element, _) | Self::Accumulator(element, _) => element,
        }
    }

    /// The type with the same elements at another rank. A part of an accumulator is one too.
    pub fn with_rank(&self, rank: usize) -> Self {
        match (self, rank) {
            (Self::Accumulator(element, _), 0) => element.opened(),
            (Self::Accumulator(element, _), _) => Self::Accumulator(element.clone(), rank),
            (Self::Array(element, _), 1..) => Self::Array(element.clone(), rank),
            _ => Self::array(self.element().clone(), rank),
        }
    }

    pub fn opened(&self) -> Self {
        match self {
            Self::Array(element, rank) => Self::Accumulator(element.clone(), *rank),
            _ => self.clone(),
        }
    }

    pub fn closed(&self) -> Self {
        match self {
            Self::Accumulator(element, rank) => Self::Array(element.clone(), *rank),
            _ => self.clone(),
        }
    }

    /// The scalar at the bottom of any nesting.
    pub fn scalar(&self) -> Scalar {
        match self {
            Self::Scalar(scalar) => *scalar,
            _ => self.element().scalar(),
        }
    }

    pub fn with_scalar(&self, scalar: Scalar) -> Self {
        match self {
            Self::Scalar(_) => Self::Scalar(scalar),
            _ => Self::array(self.element().with_scalar(scalar), self.rank()),
        }
    }

    /// The type of a tangent or cotangent. It is always `f64`, so that long sums do not drift.
    pub fn linear(&self) -> Self {
        self.with_scalar(Scalar::F64)
    }

    pub fn holds_floats(&self) -> bool {
        self.scalar().is_float()
    }

    #[inline]
    pub fn is_scalar(&self) -> bool {
        matches!(self, Self::Scalar(_))
    }

    /// As `==`, but with no call.
    #[inline(always)]
    pub fn is(&self, scalar: Scalar) -> bool {
        matches!(self, Self::Scalar(own) if *own == scalar)
    }

    pub fn is_accumulator(&self) -> bool {
        matches!(self, Self::Accumulator(..))
    }

    /// Whether this is an array of arrays.
    pub fn is_nested(&self) -> bool {
        !self.element().is_scalar()
    }
}

impl fmt::Display for Scalar {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::F64 => "f64",
            Self::F32 => "f32",
            Self::I64 => "i64",
            Self::I32 => "i32",
            Self::Bool => "bool",
        })
    }
}

impl fmt::Display for Type {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Scalar(scalar) => write!(f, "{scalar}"),
            Self::Array(element, rank) => write!(f, "[{element}; {}]", vec!["_"; *rank].join(", ")),
            Self::Accumulator(..) => write!(f, "accum {}", self.closed()),
        }
    }
}
