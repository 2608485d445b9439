//! Concrete values of IR types: constants, and what the interpreter computes with.

use std::fmt;
use std::sync::Arc;

use super::{Scalar, Type};

/// A scalar in one word. An `f32` is widened to `f64`, an `i32` or `bool` to `i64`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Literal {
    pub scalar: Scalar,
    pub bits: u64,
}

impl Literal {
    pub fn zero(scalar: Scalar) -> Self {
        Self { scalar, bits: 0 }
    }

    pub fn float(self) -> f64 {
        f64::from_bits(self.bits)
    }

    pub fn int(self) -> i64 {
        self.bits as i64
    }

    pub fn is_true(self) -> bool {
        self.bits != 0
    }
}

macro_rules! literal_from {
    ($($native:ty => $scalar:ident, $bits:expr;)*) => {$(
        impl From<$native> for Literal {
            fn from(value: $native) -> Self {
                Self { scalar: Scalar::$scalar, bits: $bits(value) }
            }
        }
    )*};
}

literal_from! {
    f64 => F64, f64::to_bits;
    f32 => F32, |x| f64::from(x).to_bits();
    i64 => I64, |x| x as u64;
    i32 => I32, |x| i64::from(x) as u64;
    bool => Bool, u64::from;
}

impl fmt::Display for Literal {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.scalar {
            Scalar::F64 => write!(f, "{:?}", self.float()),
            Scalar::F32 => write!(f, "{:?}f32", self.float() as f32),
            Scalar::I64 => write!(f, "{}", self.int()),
            Scalar::I32 => write!(f, "{}i32", self.int()),
            Scalar::Bool => write!(f, "{}", self.is_true()),
        }
    }
}

#[derive(Clone, Debug, PartialEq)]
pub enum Datum {
    Scalar(Literal),
    Array(Arc<Array>),
}

/// A rectangular array in row-major order.
#[derive(Clone, Debug, PartialEq)]
pub struct Array {
    pub shape: Vec<usize>,
    pub elements: Elements,
}

#[derive(Clone, Debug, PartialEq)]
pub enum Elements {
    F64(Vec<f64>),
    F32(Vec<f32>),
    I64(Vec<i64>),
    I32(Vec<i32>),
    Bool(Vec<bool>),
    Arrays(Vec<Arc<Array>>),
}

impl Array {
    /// These rows of the outer axis, which is not empty.
    pub fn rows(&self, rows: &[usize]) -> Self {
        let width = self.elements.count() / self.shape[0];
        Self {
            shape: [&[rows.len()], &self.shape[1..]].concat(),
            elements: self.elements.pick(width, rows),
        }
    }
}

impl Elements {
    /// No elements, of this type.
    pub fn none(element: &Type) -> Self {
        match element {
            Type::Scalar(Scalar::F64) => Self::F64(Vec::new()),
            Type::Scalar(Scalar::F32) => Self::F32(Vec::new()),
            Type::Scalar(Scalar::I64) => Self::I64(Vec::new()),
            Type::Scalar(Scalar::I32) => Self::I32(Vec::new()),
            Type::Scalar(Scalar::Bool) => Self::Bool(Vec::new()),
            _ => Self::Arrays(Vec::new()),
        }
    }

    pub fn count(&self) -> usize {
        match self {
            Self::F64(elements) => elements.len(),
            Self::F32(elements) => elements.len(),
            Self::I64(elements) => elements.len(),
            Self::I32(elements) => elements.len(),
            Self::Bool(elements) => elements.len(),
            Self::Arrays(elements) => elements.len(),
        }
    }

    /// The runs of `width` elements that have these numbers.
    pub fn pick(&self, width: usize, runs: &[usize]) -> Self {
        fn pick<T: Clone>(elements: &[T], width: usize, runs: &[usize]) -> Vec<T> {
            let run = |&run: &usize| &elements[run * width..][..width];
            runs.iter().flat_map(run).cloned().collect()
        }
        match self {
            Self::F64(elements) => Self::F64(pick(elements, width, runs)),
            Self::F32(elements) => Self::F32(pick(elements, width, runs)),
            Self::I64(elements) => Self::I64(pick(elements, width, runs)),
            Self::I32(elements) => Self::I32(pick(elements, width, runs)),
            Self::Bool(elements) => Self::Bool(pick(elements, width, runs)),
            Self::Arrays(elements) => Self::Arrays(pick(elements, width, runs)),
        }
    }

    pub fn append(&mut self, more: &Self) {
        match (self, more) {
            (Self::F64(elements), Self::F64(more)) => elements.extend(more),
            (Self::F32(elements), Self::F32(more)) => elements.extend(more),
            (Self::I64(elements), Self::I64(more)) => elements.extend(more),
            (Self::I32(elements), Self::I32(more)) => elements.extend(more),
            (Self::Bool(elements), Self::Bool(more)) => elements.extend(more),
            (Self::Arrays(elements), Self::Arrays(more)) => elements.extend_from_slice(more),
            _ => unreachable!("elements of one type"),
        }
    }

    pub fn get(&self, offset: usize) -> Datum {
        Datum::Scalar(match self {
            Self::F64(elements) => elements[offset].into(),
            Self::F32(elements) => elements[offset].into(),
            Self::I64(elements) => elements[offset].into(),
            Self::I32(elements) => elements[offset].into(),
            Self::Bool(elements) => elements[offset].into(),
            Self::Arrays(elements) => return Datum::Array(elements[offset].clone()),
        })
    }
}
