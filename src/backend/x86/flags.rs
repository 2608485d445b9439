//! Scalar conditions, as the instructions that set the flags for them.

use iced_x86::Code;

use super::machine::{Arg, Condition, Inst, Op, Reg, Size, Test};
use super::selector::Selector;
use super::{masks, opcodes};
use crate::lir::{Compare, Kind, Operand, Pure};

pub fn test(s: &mut Selector, condition: Operand) -> Test {
    let direct = s
        .made_by(condition)
        .and_then(|(op, args)| of_operation(s, op, args));
    direct.unwrap_or_else(|| is_nonzero(s.reg(condition, 0)))
}

/// The test of what an operation gives, if there is one that needs no register for that.
pub fn of_operation(s: &mut Selector, op: Pure, args: &[Operand]) -> Option<Test> {
    Some(match (op, args) {
        (Pure::Compare(compare), &[a, b]) if a.kind == Kind::Float => of_floats(s, compare, a, b),
        (Pure::Compare(compare), &[a, b]) => of_ints(s, compare, a, b),
        (Pure::Xor, &[x, y]) if y.known() == Some(1) => test(s, x).inverse(),
        (Pure::Any, &[mask]) => masks::any(s, mask),
        (Pure::Extract(lane), &[mask]) => {
            let (lane, lanes) = (usize::from(lane), s.lanes(mask));
            has_bit(masks::bits(s, mask, lane / lanes, false), lane % lanes)
        }
        _ => return None,
    })
}

pub fn is_nonzero(reg: Reg) -> Test {
    Test {
        code: Code::Test_rm64_r64,
        args: [Arg::Reg(reg); 2],
        condition: Condition::NOT_EQUAL,
    }
}

fn has_bit(bits: Reg, bit: usize) -> Test {
    Test {
        code: Code::Test_rm64_imm32,
        args: [Arg::Any(bits), Arg::Dword(1 << bit)],
        condition: Condition::NOT_EQUAL,
    }
}

pub fn against(reg: Reg, condition: Condition, limit: i32) -> Test {
    Test {
        code: Code::Cmp_rm64_imm32,
        args: [Arg::Any(reg), Arg::Dword(limit)],
        condition,
    }
}

fn of_ints(s: &mut Selector, compare: Compare, a: Operand, b: Operand) -> Test {
    let condition = match compare {
        Compare::Eq => Condition::EQUAL,
        Compare::Ne => Condition::NOT_EQUAL,
        Compare::Lt => Condition::LESS,
        Compare::Le => Condition::LESS_OR_EQUAL,
        Compare::Below => Condition::BELOW,
        Compare::Unordered => unreachable!("a comparison of floats"),
    };
    let first = s.reg(a, 0);
    match b.known().and_then(|limit| i32::try_from(limit).ok()) {
        Some(limit) => against(first, condition, limit),
        None => Test {
            code: Code::Cmp_r64_rm64,
            args: [Arg::Reg(first), s.arg(b, 0)],
            condition,
        },
    }
}

pub fn of_floats(s: &mut Selector, compare: Compare, a: Operand, b: Operand) -> Test {
    let condition = match compare {
        Compare::Lt => Condition::ABOVE,
        Compare::Le => Condition::ABOVE_OR_EQUAL,
        Compare::Unordered => Condition::UNORDERED,
        // No one flag says that two floats are equal.
        _ => return has_bit(masks::of_scalars(s, compare, a, b), 0),
    };
    Test {
        code: opcodes::COMPARE_SCALARS.code(s.m.isa, Size::Xmm),
        args: [Arg::Reg(s.reg(b, 0)), s.arg(a, 0)],
        condition,
    }
}

pub fn set(s: &mut Selector, test: Test) -> Reg {
    s.m.give(Size::Qword, Inst::new(Op::Set, &[]).under(test))
}

/// Of scalars: the first if the test holds, and else the second.
pub fn select(s: &mut Selector, test: Test, then: Reg, otherwise: Reg) -> Reg {
    let op = match then.size {
        Size::Qword => Op::Plain(test.condition.select()),
        _ => Op::CopyIf,
    };
    s.m.modify(otherwise, Inst::new(op, &[Arg::Any(then)]).under(test))
}
