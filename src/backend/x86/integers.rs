//! The operations that give integers, and scalar truth values.

use iced_x86::{Code, Code::*, Register};

use super::allocate::{defined_in, used_in};
use super::machine::{Arg, Condition, Inst, Op, Reg, Size};
use super::opcodes::*;
use super::selector::Selector;
use super::{flags, floats, masks};
use crate::lir::{Compare, Operand, Pure};

/// The least float that is too large for an integer.
const TOO_LARGE: f64 = -(i64::MIN as f64);

fn short(x: Operand) -> Option<Arg> {
    Some(Arg::Dword(x.known()?.try_into().ok()?))
}

pub fn of_scalars(s: &mut Selector, op: Pure, args: &[Operand], _: usize) -> Reg {
    match (op, args) {
        (Pure::Add, &[a, b]) => {
            let sum = match b.known() {
                Some(offset) => return s.reg(a.plus(offset), 0),
                None => s.indexed(a, b),
            };
            s.m.op(Lea_r64_m, Size::Qword, &[Arg::Memory(sum)])
        }
        (Pure::Mul, &[a, b]) if let Some(factor) = short(b) => {
            let a = s.arg(a, 0);
            s.m.op(Imul_r64_rm64_imm32, Size::Qword, &[a, factor])
        }
        (Pure::Mul, &[a, b]) => binary(s, [Imul_r64_rm64, INVALID], a, b),
        (Pure::Sub, &[a, b]) => binary(s, [Sub_r64_rm64, Sub_rm64_imm32], a, b),
        (Pure::And, &[a, b]) => binary(s, [And_r64_rm64, And_rm64_imm32], a, b),
        (Pure::Or, &[a, b]) => binary(s, [Or_r64_rm64, Or_rm64_imm32], a, b),
        (Pure::Xor, &[a, b]) => binary(s, [Xor_r64_rm64, Xor_rm64_imm32], a, b),
        (Pure::ShiftLeft, &[x, by]) => shift(s, [Shl_rm64_CL, Shl_rm64_imm8], x, by),
        (Pure::ShiftRight, &[x, by]) => shift(s, [Sar_rm64_CL, Sar_rm64_imm8], x, by),
        (Pure::ShiftRightUnsigned, &[x, by]) => shift(s, [Shr_rm64_CL, Shr_rm64_imm8], x, by),
        (Pure::MulHigh, _) => {
            let multiply = Inst::plain(Mul_rm64, &[Arg::Physical(Register::RCX)]);
            double_width(s, multiply, args, Register::RDX)
        }
        (Pure::Neg, &[x]) => negated(s, x),
        (Pure::Abs, &[x]) => {
            let (opposite, x) = (negated(s, x), s.reg(x, 0));
            flags::select(s, flags::against(x, Condition::LESS, 0), opposite, x)
        }
        (Pure::Select, &[condition, a, b]) => {
            let (test, a, b) = (flags::test(s, condition), s.reg(a, 0), s.reg(b, 0));
            flags::select(s, test, a, b)
        }
        (Pure::Widen, &[x]) => s.reg(x, 0),
        (Pure::WrapToI32, &[x]) => {
            let low = s.reg(x, 0).sized(Size::Dword);
            s.m.op(Movsxd_r64_rm32, Size::Qword, &[Arg::Any(low)])
        }
        (Pure::ToInt, &[x]) => truncated(s, x),
        (Pure::ToInt32, &[x]) => {
            let limits = [(Condition::LESS, i32::MIN), (Condition::GREATER, i32::MAX)];
            let wide = truncated(s, x);
            limits.into_iter().fold(wide, |value, (beyond, limit)| {
                let clamped = s.reg(Operand::int(limit.into()), 0);
                flags::select(s, flags::against(value, beyond, limit), clamped, value)
            })
        }
        _ => unreachable!("{op:?} gives no scalar integer"),
    }
}

/// The codes are those for a register and for a constant.
fn binary(s: &mut Selector, codes: [Code; 2], a: Operand, b: Operand) -> Reg {
    let inst = match short(b) {
        Some(constant) => Inst::plain(codes[1], &[constant]),
        None => Inst::plain(codes[0], &[s.arg(b, 0)]),
    };
    let target = s.reg(a, 0);
    s.m.modify(target, inst)
}

fn shift(s: &mut Selector, codes: [Code; 2], x: Operand, by: Operand) -> Reg {
    let inst = match by.known() {
        Some(count) => Inst::plain(codes[1], &[Arg::Byte(count as u8 % 64)]),
        None => Inst {
            fixed: vec![used_in(s.reg(by, 0).id, Register::RCX)],
            ..Inst::plain(codes[0], &[Arg::Physical(Register::CL)])
        },
    };
    let target = s.reg(x, 0);
    s.m.modify(target, inst)
}

pub fn negated(s: &mut Selector, x: Operand) -> Reg {
    let target = s.reg(x, 0);
    s.m.modify(target, Inst::plain(Neg_rm64, &[]))
}

/// An instruction from `rax` and `rcx` to `rax` and `rdx`, of which one is wanted.
fn double_width(s: &mut Selector, inst: Inst, args: &[Operand], wanted: Register) -> Reg {
    let [a, b] = [0, 1].map(|k| s.reg(args[k], 0));
    let [low, high] = [(); 2].map(|()| s.m.fresh(Size::Qword));
    let fixed = vec![
        used_in(a.id, Register::RAX),
        used_in(b.id, Register::RCX),
        defined_in(low.id, Register::RAX),
        defined_in(high.id, Register::RDX),
    ];
    s.m.push(Inst { fixed, ..inst });
    if wanted == Register::RAX { low } else { high }
}

pub fn divide(s: &mut Selector, args: &[Operand], result: Operand, wanted: Register) {
    s.define(result, &[], |s, _| {
        double_width(s, Inst::new(Op::Divide, &[]), args, wanted)
    });
}

/// The instruction gives the least integer for whatever does not fit.
fn truncated(s: &mut Selector, x: Operand) -> Reg {
    let float = s.arg(x, 0);
    let raw = FLOAT_TO_INT.emit(&mut s.m, Size::Qword, &[float]);
    let cases = [
        (Compare::Le, Operand::float(TOO_LARGE), i64::MAX),
        (Compare::Unordered, x, 0),
    ];
    cases
        .into_iter()
        .fold(raw, |value, (compare, other, instead)| {
            let (test, instead) = (
                flags::of_floats(s, compare, other, x),
                s.reg(Operand::int(instead), 0),
            );
            flags::select(s, test, instead, value)
        })
}

/// The `k`th part.
pub fn of_vectors(s: &mut Selector, op: Pure, args: &[Operand], k: usize) -> Reg {
    let size = s.size(args[0]);
    match (op, args) {
        (Pure::Add, &[a, b]) => floats::commuting(s, ADD_INTS, a, b, k),
        (Pure::Sub, &[a, b]) => floats::binary(s, SUBTRACT_INTS, a, b, k),
        (Pure::Mul, &[a, b]) if s.has_masks() => floats::commuting(s, MULTIPLY_INTS, a, b, k),
        (Pure::Mul, &[a, b]) => product_by_halves(s, a, b, k),
        (Pure::And | Pure::Or | Pure::Xor, _) => floats::pure(s, op, args, k),
        (Pure::Neg, &[x]) => floats::binary(s, SUBTRACT_INTS, x.like(0), x, k),
        (Pure::Abs, &[x]) => {
            let x = s.arg(x, k);
            ABS_INTS.emit(&mut s.m, size, &[x])
        }
        (Pure::ShiftLeft, &[x, by]) => shift_lanes(s, [SHIFT_LEFT, SHIFT_LEFT_BY], x, by, k),
        (Pure::ShiftRight, &[x, by]) => shift_lanes(s, [SHIFT_RIGHT, SHIFT_RIGHT_BY], x, by, k),
        (Pure::ShiftRightUnsigned, &[x, by]) => {
            shift_lanes(s, [SHIFT_RIGHT_UNSIGNED, SHIFT_RIGHT_UNSIGNED_BY], x, by, k)
        }
        (Pure::ToInt, &[x]) => {
            let float = s.arg(x, k);
            let raw = FLOATS_TO_INTS.emit(&mut s.m, size, &[float]);
            let limit = x.like(TOO_LARGE.to_bits() as i64);
            let cases = [(Compare::Le, limit, i64::MAX), (Compare::Unordered, x, 0)];
            cases
                .into_iter()
                .fold(raw, |value, (compare, other, instead)| {
                    let mask = masks::compare(s, (compare, [other, x], false), None, k);
                    let instead = s.arg(x.like(instead), k);
                    masks::blend(s, mask, instead, value)
                })
        }
        _ => unreachable!("{op:?} gives no vector of integers"),
    }
}

fn shift_lanes(s: &mut Selector, families: [Family; 2], x: Operand, by: Operand, k: usize) -> Reg {
    let (family, count) = match by.known() {
        Some(count) => (families[1], Arg::Byte(count as u8 % 64)),
        None => {
            let count = binary(s, [INVALID, And_rm64_imm32], by, Operand::int(63));
            (
                families[0],
                Arg::Reg(FROM_INT.emit(&mut s.m, Size::Xmm, &[Arg::Any(count)])),
            )
        }
    };
    let x = s.reg(x, k);
    family.emit(&mut s.m, x.size, &[Arg::Reg(x), count])
}

/// AVX2 multiplies only the low halves of words.
fn product_by_halves(s: &mut Selector, a: Operand, b: Operand, k: usize) -> Reg {
    let ([a, b], size) = ([a, b].map(|x| Arg::Reg(s.reg(x, k))), s.size(a));
    let mut emit = |family: Family, args: [Arg; 2]| Arg::Reg(family.emit(&mut s.m, size, &args));
    let crossed = [(a, b), (b, a)].map(|(x, y)| {
        let high = emit(SHIFT_RIGHT_UNSIGNED_BY, [x, Arg::Byte(32)]);
        emit(MULTIPLY_HALVES, [high, y])
    });
    let middle = emit(ADD_INTS, crossed);
    let terms = [
        emit(SHIFT_LEFT_BY, [middle, Arg::Byte(32)]),
        emit(MULTIPLY_HALVES, [a, b]),
    ];
    ADD_INTS.emit(&mut s.m, size, &terms)
}
