//! The operations that have no regions, and their types.

use std::hash::{Hash, Hasher};
use std::sync::Arc;

use super::{Array, Distribution, Failure, Function, Function2, Scalar, Special, Type};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Unary {
    /// Of `f64`, or wrapping of `i64`.
    Neg,
    /// Of `f64`, or wrapping of `i64`.
    Abs,
    Sqrt,
    Floor,
    Ceil,
    Not,
    /// Whether an `f64` is exactly `-0.0`.
    IsNegativeZero,
    Call(Function),
}

/// Both operands have one type, `f64` or `i64`, unless said otherwise. Integers wrap.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Binary {
    Add,
    Sub,
    Mul,
    /// Integer division truncates, and fails on zero.
    Div,
    /// Of integers only.
    Rem,
    /// NaN if either is; the first at a tie.
    Max,
    Min,
    /// Also of `bool`s.
    Eq,
    Ne,
    Lt,
    Le,
    And,
    Or,
    /// An `f64` to an `i64` power.
    Powi,
    Call(Function2),
    /// Of `i64`s.
    Bits(Bits),
    /// An `f64` that is drawn for an `i64` seed and index.
    Random(Distribution),
}

/// A shift takes its count modulo 64.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Bits {
    And,
    Or,
    Xor,
    Left,
    /// Keeps the sign.
    Right,
}

/// A constant array of scalars. It is compared by address, so that its size costs no time.
#[derive(Clone, Debug)]
pub struct Table(pub Scalar, pub Arc<Array>);

impl PartialEq for Table {
    fn eq(&self, other: &Self) -> bool {
        Arc::ptr_eq(&self.1, &other.1)
    }
}

impl Eq for Table {}

impl Hash for Table {
    fn hash<H: Hasher>(&self, state: &mut H) {
        Arc::as_ptr(&self.1).hash(state);
    }
}

/// An operation with no regions. The operands are listed in parentheses.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Prim {
    Unary(Unary),
    Binary(Binary),
    /// `(operands...)`: a special function of `f64`s.
    Call(Special),
    /// `(x)`: Rust's `as`, from any scalar to any but `bool`.
    Cast(Scalar),
    /// `(condition, a, b)`, of scalars.
    Select,
    /// `(x)`: a float that no derivative sees through.
    StopGradient,
    /// `(a, b)`: fails unless the failure's test passes. No result.
    Check(Failure),

    Table(Table),
    /// An array of this type whose sizes are all 0.
    Empty(Type),
    /// `(elements...)`: an array of rank 1, from at least one element.
    Pack,
    /// `(value, sizes...)`: an array of one `f64` that has no derivative. A negative size counts as 0.
    Fill,
    /// `(array)`: the size of an axis.
    Dim(usize),
    /// `(array, indices...)`: an element, or with fewer indices than axes a view of a row.
    Index,
    /// `(array, from, to)`: a view of part of the outer axis.
    Slice,
    /// `(array, sizes...)`: a view in another shape.
    Reshape,
    /// `(array, indices..., value)`: the array with an element or row replaced.
    Update,

    /// `(array)`: an accumulator that starts from an array of `f64`, at any nesting. `Dim`, and
    /// `Index`, `Slice` and `Reshape` where they give no scalar, work on accumulators too. The
    /// statements from here to its `Close` are the body of CHAD's `With`.
    Open,
    /// `(accumulator, indices..., value)`: adds an `f64` to an element, as CHAD's `Accum` does. No
    /// result.
    Accumulate,
    /// `(accumulator)`: the total. The operand is an `Open`'s result, and this is its last use.
    Close,

    /// The linear value that is absent: what a value contributes that was never used. This and
    /// the next six are the monoid operations. They work on scalars, and the pass `unmonoid`
    /// removes them.
    Zero,
    /// `(a, b)`: the sum of two linear values.
    Plus,
    /// `(linear, partial)`: the product, which is absent if `linear` is, whatever the partial.
    Scale,
    /// `(x)`: an `f64` as a linear value that is present.
    Inject,
    /// `(linear)`: as an ordinary `f64`, 0 if absent.
    Total,
    /// `(linear)`: whether it is known to be present.
    IsPresent,
    /// Whether this is the fallback version of the program, which tracks presence. The fast version
    /// may leave rare cases to it, with a NaN guard that fails.
    IsFallback,
    /// `(x)`: `x`, or [`Failure::Fallback`] if it is NaN.
    NanGuard,
}

impl Prim {
    /// The types of the results, of which there is one at most; `None` if the operands do not fit.
    pub fn infer(&self, args: &[&Type]) -> Option<Option<Type>> {
        const F: &Type = &Type::F64;
        const I: &Type = &Type::I64;
        const B: &Type = &Type::BOOL;
        let ints = |types: &[&Type]| !types.is_empty() && types.iter().all(|&ty| ty == I);
        let part = |array: &Type, indices: &[&Type]| {
            let rank = array.rank().checked_sub(indices.len())?;
            ints(indices).then(|| array.with_rank(rank))
        };
        Some(Some(match (self, args) {
            (Self::Unary(Unary::Neg | Unary::Abs), [I]) => Type::I64,
            (Self::Unary(Unary::Not), [B]) | (Self::Unary(Unary::IsNegativeZero), [F]) => {
                Type::BOOL
            }
            (Self::Unary(op), [F]) if *op != Unary::Not => Type::F64,
            (Self::Binary(op), [a, b]) => op.infer(a, b)?,
            (Self::Call(function), _) if args == &[F; 3][..function.arity()] => Type::F64,
            (Self::Cast(to), [Type::Scalar(_)]) if *to != Scalar::Bool => Type::Scalar(*to),
            (Self::Select, [B, a, b]) if a == b && a.is_scalar() => (*a).clone(),
            (Self::StopGradient, [x]) if x.is_scalar() => (*x).clone(),
            (Self::Check(_), [I, I]) => return Some(None),
            (Self::Table(Table(scalar, array)), []) => {
                Type::array(Type::Scalar(*scalar), array.shape.len())
            }
            (Self::Empty(ty @ Type::Array(..)), []) => ty.clone(),
            (Self::Pack, [first, rest @ ..]) if rest.iter().all(|ty| ty == first) => {
                Type::array((*first).clone(), 1)
            }
            (Self::Fill, [F, sizes @ ..]) if ints(sizes) => Type::array(Type::F64, sizes.len()),
            (Self::Dim(axis), [array]) if *axis < array.rank() => Type::I64,
            (Self::Index, [array, indices @ ..]) => {
                part(array, indices).filter(|part| !(array.is_accumulator() && part.is_scalar()))?
            }
            (Self::Slice, [array, I, I]) if !array.is_scalar() => (*array).clone(),
            (Self::Reshape, [array, sizes @ ..]) if !array.is_scalar() && ints(sizes) => {
                array.with_rank(sizes.len())
            }
            (Self::Update, [array @ Type::Array(..), indices @ .., value])
                if part(array, indices)? == **value =>
            {
                (*array).clone()
            }
            (Self::Open, [array @ Type::Array(..)]) if array.scalar() == Scalar::F64 => {
                array.opened()
            }
            (Self::Accumulate, [total @ Type::Accumulator(..), indices @ .., F])
                if part(total, indices)? == *F =>
            {
                return Some(None);
            }
            (Self::Close, [total @ Type::Accumulator(..)]) => total.closed(),
            (Self::Zero, []) | (Self::Plus | Self::Scale, [F, F]) => Type::F64,
            (Self::Inject | Self::Total | Self::NanGuard, [F]) => Type::F64,
            (Self::IsPresent, [F]) | (Self::IsFallback, []) => Type::BOOL,
            _ => return None,
        }))
    }
}

impl Binary {
    fn infer(self, a: &Type, b: &Type) -> Option<Type> {
        use {Binary::*, Scalar::*};
        let (&Type::Scalar(a), &Type::Scalar(b)) = (a, b) else {
            return None;
        };
        Some(Type::Scalar(match (self, a, b) {
            (Add | Sub | Mul | Div | Max | Min | Call(_), F64, F64) | (Powi, F64, I64) => F64,
            (Add | Sub | Mul | Div | Max | Min | Rem | Bits(_), I64, I64) => I64,
            (Random(_), I64, I64) => F64,
            (Eq | Ne | Lt | Le, F64, F64) | (Eq | Ne | Lt | Le, I64, I64) => Bool,
            (Eq | Ne | And | Or, Bool, Bool) => Bool,
            _ => return None,
        }))
    }
}
