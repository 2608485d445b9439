//! The Cranelift IR of the instructions that work on one part at a time.

use cranelift_codegen::cursor::FuncCursor;
use cranelift_codegen::ir::condcodes::{FloatCC, IntCC};
use cranelift_codegen::ir::{self, Endianness, InstBuilder, MemFlagsData, Value, types};

use super::Features;
use super::spills::FLAGS;
use crate::lir::{Compare, Pure};

/// `ty` is the type of the result.
pub fn pure(
    at: &mut FuncCursor,
    features: Features,
    op: Pure,
    ty: ir::Type,
    args: &[Value],
) -> Value {
    let (float, from) = (ty.lane_type().is_float(), at.func.dfg.value_type(args[0]));
    match (op, args) {
        (Pure::Add, &[a, b]) if float => at.ins().fadd(a, b),
        (Pure::Add, &[a, b]) => at.ins().iadd(a, b),
        (Pure::Sub, &[a, b]) if float => at.ins().fsub(a, b),
        (Pure::Sub, &[a, b]) => at.ins().isub(a, b),
        (Pure::Mul, &[a, b]) if float => at.ins().fmul(a, b),
        (Pure::Mul, &[a, b]) => at.ins().imul(a, b),
        (Pure::MulHigh, &[a, b]) => at.ins().umulhi(a, b),
        (Pure::ShiftLeft, &[x, by]) => at.ins().ishl(x, by),
        (Pure::ShiftRight, &[x, by]) => at.ins().sshr(x, by),
        (Pure::ShiftRightUnsigned, &[x, by]) => at.ins().ushr(x, by),
        (Pure::Div, &[a, b]) => at.ins().fdiv(a, b),
        (Pure::MulAdd, &[a, b, c]) if features.fma => at.ins().fma(a, b, c),
        (Pure::MulAdd, &[a, b, c]) => {
            let product = at.ins().fmul(a, b);
            at.ins().fadd(product, c)
        }
        (Pure::Neg, &[x]) if float => at.ins().fneg(x),
        (Pure::Neg, &[x]) => at.ins().ineg(x),
        (Pure::Abs, &[x]) if float => at.ins().fabs(x),
        (Pure::Abs, &[x]) => at.ins().iabs(x),
        (Pure::Sqrt, &[x]) => at.ins().sqrt(x),
        (Pure::Floor, &[x]) => at.ins().floor(x),
        (Pure::Ceil, &[x]) => at.ins().ceil(x),
        (Pure::And, &[a, b]) => at.ins().band(a, b),
        (Pure::Or, &[a, b]) => at.ins().bor(a, b),
        (Pure::Xor, &[a, b]) => at.ins().bxor(a, b),
        (Pure::Compare(compare), &[a, b]) if from.lane_type().is_float() => {
            // Cranelift would fold a load into SSE's `cmppd`, which faults unless it is aligned.
            let [a, b] = match from.is_vector() && !features.avx {
                true => [a, b].map(|x| at.ins().bor(x, x)),
                false => [a, b],
            };
            at.ins().fcmp(of_floats(compare), a, b)
        }
        (Pure::Compare(compare), &[a, b]) => at.ins().icmp(of_ints(compare), a, b),
        (Pure::Select, &[condition, a, b]) if !ty.is_vector() => at.ins().select(condition, a, b),
        (Pure::Select, &[mask, a, b]) => {
            let [a, b] = [a, b].map(|x| bitcast(at, types::I64X2, x));
            let chosen = match features.avx {
                true => at.ins().blendv(mask, a, b),
                false => at.ins().bitselect(mask, a, b),
            };
            bitcast(at, ty, chosen)
        }
        // Cranelift turns exactly this shape into one instruction.
        (Pure::Greater | Pure::Lesser, &[a, b]) => {
            let (low, high) = if op == Pure::Greater { (a, b) } else { (b, a) };
            let takes = at.ins().fcmp(FloatCC::LessThan, low, high);
            if !ty.is_vector() {
                return at.ins().select(takes, b, a);
            }
            let mask = bitcast(at, ty, takes);
            at.ins().bitselect(mask, b, a)
        }
        (Pure::Splat(_), &[x]) => {
            let lane = as_lane(at, x);
            at.ins().splat(ty, lane)
        }
        (Pure::Concat, &[low, high]) => {
            let [low, high] = [low, high].map(|x| as_lane(at, x));
            let half = at.ins().splat(ty, low);
            at.ins().insertlane(half, high, 1)
        }
        (Pure::Extract(lane), &[x]) if ty == types::I8 => {
            let bits = at.ins().extractlane(x, lane % 2);
            is_nonzero(at, bits)
        }
        (Pure::Extract(lane), &[x]) => at.ins().extractlane(x, lane % 2),
        (Pure::Any, &[mask]) => {
            let bits = at.ins().vhigh_bits(types::I64, mask);
            is_nonzero(at, bits)
        }
        (Pure::Sum, &[x]) => {
            let [low, high] = [0, 1].map(|lane| at.ins().extractlane(x, lane));
            at.ins().fadd(low, high)
        }
        (Pure::Bitcast(_), &[x]) => bitcast(at, ty, x),
        (Pure::Widen, &[x]) => at.ins().uextend(ty, x),
        (Pure::ToFloat, &[x]) => at.ins().fcvt_from_sint(ty, x),
        (Pure::ToInt, &[x]) => at.ins().fcvt_to_sint_sat(ty, x),
        (Pure::ToInt32 | Pure::WrapToI32, &[x]) => {
            let narrow = match op {
                Pure::ToInt32 => at.ins().fcvt_to_sint_sat(types::I32, x),
                _ => at.ins().ireduce(types::I32, x),
            };
            at.ins().sextend(ty, narrow)
        }
        (Pure::RoundToF32, &[x]) if ty.is_vector() => {
            let narrow = at.ins().fvdemote(x);
            at.ins().fvpromote_low(narrow)
        }
        (Pure::RoundToF32, &[x]) => {
            let narrow = match from {
                types::I64 => at.ins().fcvt_from_sint(types::F32, x),
                _ => at.ins().fdemote(types::F32, x),
            };
            at.ins().fpromote(ty, narrow)
        }
        _ => unreachable!("{op:?} does not work on one part"),
    }
}

/// Loads and widens an `i32`, an `f32` or two `f32`s.
pub fn load_narrow(at: &mut FuncCursor, ty: ir::Type, (base, offset): (Value, i32)) -> Value {
    match ty {
        types::I64 => at.ins().sload32(FLAGS, base, offset),
        types::F64 => {
            let narrow = at.ins().load(types::F32, FLAGS, base, offset);
            at.ins().fpromote(ty, narrow)
        }
        types::F64X2 => {
            let both = at.ins().load(types::F64, FLAGS, base, offset);
            let vector = at.ins().scalar_to_vector(ty, both);
            let little = MemFlagsData::new().with_endianness(Endianness::Little);
            let narrow = at.ins().bitcast(types::F32X4, little, vector);
            at.ins().fvpromote_low(narrow)
        }
        _ => unreachable!("no narrow load gives {ty}"),
    }
}

/// A scalar as an `i32` or an `f32`.
pub fn narrow(at: &mut FuncCursor, x: Value) -> Value {
    match at.func.dfg.value_type(x) {
        types::I64 => at.ins().ireduce(types::I32, x),
        _ => at.ins().fdemote(types::F32, x),
    }
}

fn bitcast(at: &mut FuncCursor, ty: ir::Type, x: Value) -> Value {
    match at.func.dfg.value_type(x) == ty {
        true => x,
        false => at.ins().bitcast(ty, MemFlagsData::new(), x),
    }
}

fn as_lane(at: &mut FuncCursor, x: Value) -> Value {
    if at.func.dfg.value_type(x) != types::I8 {
        return x;
    }
    let one = at.ins().uextend(types::I64, x);
    at.ins().ineg(one)
}

fn is_nonzero(at: &mut FuncCursor, bits: Value) -> Value {
    let zero = at.ins().iconst(types::I64, 0);
    at.ins().icmp(IntCC::NotEqual, bits, zero)
}

fn of_floats(compare: Compare) -> FloatCC {
    match compare {
        Compare::Eq => FloatCC::Equal,
        Compare::Ne => FloatCC::NotEqual,
        Compare::Lt => FloatCC::LessThan,
        Compare::Le => FloatCC::LessThanOrEqual,
        Compare::Unordered => FloatCC::Unordered,
        Compare::Below => unreachable!("a comparison of integers"),
    }
}

fn of_ints(compare: Compare) -> IntCC {
    match compare {
        Compare::Eq => IntCC::Equal,
        Compare::Ne => IntCC::NotEqual,
        Compare::Lt => IntCC::SignedLessThan,
        Compare::Le => IntCC::SignedLessThanOrEqual,
        Compare::Below => IntCC::UnsignedLessThan,
        Compare::Unordered => unreachable!("a comparison of floats"),
    }
}
