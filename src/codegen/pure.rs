//! The instructions without effects, and their Cranelift IR.

use cranelift_codegen::cursor::FuncCursor;
use cranelift_codegen::ir::condcodes::{FloatCC, IntCC};
use cranelift_codegen::ir::{InstBuilder, MemFlagsData, Value, types};

use super::{Features, Kind};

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

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Pure {
    Add,
    Sub,
    Mul,
    MulHigh,
    /// Left, or if negative right with the sign.
    Shift(i8),
    /// By a scalar count, modulo 64.
    ShiftLeft,
    ShiftRight,
    Div,
    Fma,
    Neg,
    Abs,
    Sqrt,
    Floor,
    Ceil,
    And,
    Or,
    Xor,
    Compare(Compare),
    Select,
    /// The second where the first is less, else the first.
    Greater,
    Lesser,
    Splat,
    Pair,
    Extract(u8),
    SignBits,
    Bitcast,
    Widen,
    ToFloat,
    ToInt,
    ToInt32,
    /// To the nearest `f32`, from a float or in one rounding from an integer.
    RoundToF32,
    WrapToI32,
    /// Made by `homes`, each for one era.
    Copy(usize),
    Reload(usize),
}

impl Pure {
    /// `from` is the kind of the first operand, and `to` that of the result.
    pub(super) fn emit(
        self,
        at: &mut FuncCursor,
        features: Features,
        from: Kind,
        to: Kind,
        args: &[Value],
    ) -> Value {
        let (float, ty, plain) = (to.is_float(), to.ty(), MemFlagsData::new());
        match (self, args) {
            (Self::Add, &[a, b]) if float => at.ins().fadd(a, b),
            (Self::Add, &[a, b]) => at.ins().iadd(a, b),
            (Self::Sub, &[a, b]) if float => at.ins().fsub(a, b),
            (Self::Sub, &[a, b]) => at.ins().isub(a, b),
            (Self::Mul, &[a, b]) if float => at.ins().fmul(a, b),
            (Self::Mul, &[a, b]) => at.ins().imul(a, b),
            (Self::MulHigh, &[a, b]) => at.ins().umulhi(a, b),
            (Self::Shift(by @ 0..), &[x]) => at.ins().ishl_imm_s(x, i64::from(by)),
            (Self::Shift(by), &[x]) => at.ins().sshr_imm_s(x, -i64::from(by)),
            (Self::ShiftLeft, &[x, by]) => at.ins().ishl(x, by),
            (Self::ShiftRight, &[x, by]) => at.ins().sshr(x, by),
            (Self::Div, &[a, b]) => at.ins().fdiv(a, b),
            (Self::Fma, &[a, b, c]) => at.ins().fma(a, b, c),
            (Self::Neg, &[x]) if float => at.ins().fneg(x),
            (Self::Neg, &[x]) => at.ins().ineg(x),
            (Self::Abs, &[x]) if float => at.ins().fabs(x),
            (Self::Abs, &[x]) => at.ins().iabs(x),
            (Self::Sqrt, &[x]) => at.ins().sqrt(x),
            (Self::Floor, &[x]) => at.ins().floor(x),
            (Self::Ceil, &[x]) => at.ins().ceil(x),
            (Self::And, &[a, b]) => at.ins().band(a, b),
            (Self::Or, &[a, b]) => at.ins().bor(a, b),
            (Self::Xor, &[a, b]) => at.ins().bxor(a, b),
            (Self::Compare(compare), &[a, b]) if from.is_float() => {
                // Cranelift would fold a load into SSE's `cmppd`, which faults unless it is aligned.
                let [a, b] = match from.is_vector() && !features.avx {
                    true => [a, b].map(|x| at.ins().bor(x, x)),
                    false => [a, b],
                };
                at.ins().fcmp(compare.of_floats(), a, b)
            }
            (Self::Compare(compare), &[a, b]) => at.ins().icmp(compare.of_ints(), a, b),
            (Self::Select, &[condition, a, b]) if !to.is_vector() => {
                at.ins().select(condition, a, b)
            }
            (Self::Select, &[mask, a, b]) => {
                let [a, b] = [a, b].map(|x| {
                    if float {
                        at.ins().bitcast(types::I64X2, plain, x)
                    } else {
                        x
                    }
                });
                let chosen = match features.avx {
                    true => at.ins().blendv(mask, a, b),
                    false => at.ins().bitselect(mask, a, b),
                };
                if float {
                    at.ins().bitcast(ty, plain, chosen)
                } else {
                    chosen
                }
            }
            // Cranelift turns exactly this shape into one instruction.
            (Self::Greater | Self::Lesser, &[a, b]) => {
                let (low, high) = if self == Self::Greater {
                    (a, b)
                } else {
                    (b, a)
                };
                let takes = at.ins().fcmp(FloatCC::LessThan, low, high);
                if !to.is_vector() {
                    return at.ins().select(takes, b, a);
                }
                let mask = at.ins().bitcast(ty, plain, takes);
                at.ins().bitselect(mask, b, a)
            }
            (Self::Splat, &[x]) => at.ins().splat(ty, x),
            (Self::Pair, &[low, high]) => {
                let half = at.ins().splat(ty, low);
                at.ins().insertlane(half, high, 1)
            }
            (Self::Extract(lane), &[x]) => at.ins().extractlane(x, lane),
            (Self::SignBits, &[x]) => at.ins().vhigh_bits(ty, x),
            (Self::Bitcast, &[x]) => at.ins().bitcast(ty, plain, x),
            (Self::Widen, &[x]) => at.ins().uextend(ty, x),
            (Self::ToFloat, &[x]) => at.ins().fcvt_from_sint(ty, x),
            (Self::ToInt, &[x]) => at.ins().fcvt_to_sint_sat(ty, x),
            (Self::ToInt32 | Self::WrapToI32, &[x]) => {
                let narrow = match self {
                    Self::ToInt32 => at.ins().fcvt_to_sint_sat(types::I32, x),
                    _ => at.ins().ireduce(types::I32, x),
                };
                at.ins().sextend(ty, narrow)
            }
            (Self::RoundToF32, &[x]) if to.is_vector() => {
                let narrow = at.ins().fvdemote(x);
                at.ins().fvpromote_low(narrow)
            }
            (Self::RoundToF32, &[x]) => {
                let narrow = match from {
                    Kind::Int => at.ins().fcvt_from_sint(types::F32, x),
                    _ => at.ins().fdemote(types::F32, x),
                };
                at.ins().fpromote(ty, narrow)
            }
            _ => unreachable!("{self:?} has the wrong number of operands"),
        }
    }
}

impl Compare {
    fn of_floats(self) -> FloatCC {
        match self {
            Self::Eq => FloatCC::Equal,
            Self::Ne => FloatCC::NotEqual,
            Self::Lt => FloatCC::LessThan,
            Self::Le => FloatCC::LessThanOrEqual,
            _ => FloatCC::Unordered,
        }
    }

    fn of_ints(self) -> IntCC {
        match self {
            Self::Eq => IntCC::Equal,
            Self::Ne => IntCC::NotEqual,
            Self::Lt => IntCC::SignedLessThan,
            Self::Le => IntCC::SignedLessThanOrEqual,
            _ => IntCC::UnsignedLessThan,
        }
    }

    pub(super) fn holds(self, a: i64, b: i64) -> bool {
        match self {
            Self::Eq => a == b,
            Self::Ne => a != b,
            Self::Lt => a < b,
            Self::Le => a <= b,
            _ => (a as u64) < b as u64,
        }
    }
}
