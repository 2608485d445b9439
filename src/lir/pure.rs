//! The instructions that have no effect and cannot trap, and their types.

use super::{Kind, Operand};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Compare {
    Eq,
    Ne,
    Lt,
    Le,
    /// Of integers, as unsigned.
    Below,
    /// Of floats: either is NaN.
    Unordered,
}

impl Compare {
    pub fn holds(self, a: i64, b: i64) -> bool {
        match self {
            Self::Eq => a == b,
            Self::Ne => a != b,
            Self::Lt => a < b,
            Self::Le => a <= b,
            Self::Below => (a as u64) < b as u64,
            Self::Unordered => false,
        }
    }
}

/// Each works lane by lane on operands of one type, unless it says otherwise. Integers wrap.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Pure {
    Add,
    Sub,
    Mul,
    /// The high word of the product of two unsigned scalars.
    MulHigh,
    Div,
    /// `a * b + c`, in one rounding if the processor can.
    MulAdd,
    Neg,
    Abs,
    Sqrt,
    Floor,
    Ceil,
    And,
    Or,
    Xor,
    /// By a scalar count, modulo 64.
    ShiftLeft,
    /// Likewise, keeping the sign.
    ShiftRight,
    ShiftRightUnsigned,
    Compare(Compare),
    Select,
    /// The second float where the first is less, else the first.
    Greater,
    Lesser,

    /// A scalar in so many lanes.
    Splat(u8),
    /// The lanes of the first operand, and then those of the second.
    Concat,
    /// The low lanes, or with 1 the high ones.
    Half(u8),
    Extract(u8),
    /// The even lanes of two wide vectors of floats in turn, or with 1 the odd ones.
    Interleave(u8),
    /// Whether any lane of a mask is set.
    Any,
    /// The sum of a vector's floats, in any grouping.
    Sum,
    /// Likewise, of the products of two vectors.
    Dot,

    /// The same bits. A lane of a mask is all ones or all zeros. Two singles make an integer.
    Bitcast(Kind),
    /// A scalar `Bool` as 0 or 1.
    Widen,
    ToFloat,
    /// A float saturates, and NaN gives 0.
    ToInt,
    /// Likewise, of a scalar.
    ToInt32,
    /// To the nearest `f32`: of floats, or in one rounding of a scalar integer.
    RoundToF32,
    /// Of a scalar.
    WrapToI32,
    /// From floats to the nearest singles, and back.
    ToSingle,
    FromSingle,

    /// The float whose bits are the entry that each lane's low four bits choose. This and those
    /// below are of vectors, on AVX-512 only.
    Lookup(&'static [u64; 16]),
    /// `a * 2^floor(b)`.
    Scale,
    /// `floor(log2(|x|))`.
    Exponent,
    /// `x` times the power of two that brings it from 3/4 to 3/2, or NaN if it is negative.
    Mantissa,
}

impl Pure {
    /// Whether it is left as it is only on AVX-512.
    pub fn needs_avx512(self, args: &[Operand]) -> bool {
        use Pure::*;
        matches!(
            self,
            Lookup(_) | Scale | Exponent | Mantissa | ToFloat | ToInt
        ) && args[0].is_vector()
    }

    /// The result's kind and lanes, unless the operands do not fit.
    pub fn result(self, args: &[Operand]) -> Option<(Kind, u8)> {
        use {Kind::*, Pure::*};
        let (kind, lanes) = args.last()?.ty();
        let alike = |args: &[Operand]| args.iter().all(|arg| arg.ty() == (kind, lanes));
        Some(match (self, args, kind, lanes) {
            (Select, [condition, sides @ ..], ..) if sides.len() == 2 && alike(sides) => {
                (condition.ty() == (Bool, lanes)).then_some((kind, lanes))?
            }
            (ShiftLeft | ShiftRight | ShiftRightUnsigned, [x, _], Int, 1) if x.kind == Int => {
                x.ty()
            }
            _ if !alike(args) => return None,
            (Add | Sub | Mul | Div | Lesser, [_, _], Single, _)
            | (Neg | Abs | Sqrt, [_], Single, _)
            | (MulAdd, [_, _, _], Single, _)
            | (ToSingle, [_], Float, 4..) => (Single, lanes),
            (FromSingle, [_], Single, _) => (Float, lanes),
            (Bitcast(Int), [_], Single, _) => (Int, lanes / 2),
            (Bitcast(Single), [_], Int, 2..) => (Single, lanes.checked_mul(2)?),
            (And | Or | Xor, [_, _], Single, _) => (kind, lanes),
            (_, _, Single, _) | (Bitcast(Single), ..) => return None,
            (Add | Sub | Mul, [_, _], Int | Float, _)
            | (Neg | Abs, [_], Int | Float, _)
            | (Div | Greater | Lesser, [_, _], Float, _)
            | (Sqrt | Floor | Ceil | RoundToF32, [_], Float, _)
            | (Scale, [_, _], Float, 2..)
            | (Interleave(..2), [_, _], Float, 4..)
            | (Exponent | Mantissa, [_], Float, 2..)
            | (MulAdd, [_, _, _], Float, _)
            | (And | Or | Xor, [_, _], ..)
            | (MulHigh, [_, _], Int, 1) => (kind, lanes),
            (Compare(_), [_, _], ..) => (Bool, lanes),
            (Splat(lanes), [_], _, 1) => (kind, lanes),
            (Concat, [_, _], ..) => (kind, lanes.checked_mul(2)?),
            (Half(..2), [_], _, 4..) => (kind, lanes / 2),
            (Extract(lane), [_], _, 2..) if lane < lanes => (kind, 1),
            (Any, [_], Bool, 2..) | (Sum, [_], Float, 2..) | (Dot, [_, _], Float, 2..) => (kind, 1),
            (Bitcast(to), [_], ..) if lanes > 1 || (to != Bool && kind != Bool) => (to, lanes),
            (ToFloat, [_], Int, _)
            | (RoundToF32, [_], Int, 1)
            | (Lookup(_), [_], Int | Float, 2..) => (Float, lanes),
            (Widen, [_], Bool, 1)
            | (ToInt, [_], Float, _)
            | (ToInt32, [_], Float, 1)
            | (WrapToI32, [_], Int, 1) => (Int, lanes),
            _ => return None,
        })
    }
}
