//! Calls to the runtime, by the system's own convention.

use iced_x86::{Code, Register, Register::*};

use super::allocate::{defined_in, used_in};
use super::machine::{Address, Arg, Base, Inst, Op, Reg, Size};
use super::selector::Selector;
use super::{frame, memory};
use crate::lir::{Access, Kind, Operand};

const SYSTEM_V: [Register; 6] = [RDI, RSI, RDX, RCX, R8, R9];
const WINDOWS: [Register; 4] = [RCX, RDX, R8, R9];
const FLOATS: [Register; 8] = [XMM0, XMM1, XMM2, XMM3, XMM4, XMM5, XMM6, XMM7];

/// All operands are scalars. A callee with two results stores them at a last argument.
pub fn call(s: &mut Selector, callee: Operand, args: &[Operand], results: &[Operand]) {
    let stored = Address::new(Base::Frame, frame::RESULTS);
    let mut regs: Vec<Reg> = args.iter().map(|&arg| s.reg(arg, 0)).collect();
    if results.len() > 1 {
        regs.push(s.m.op(Code::Lea_r64_m, Size::Qword, &[Arg::Memory(stored)]));
    }
    let (mut ints, mut floats, mut words) = (SYSTEM_V.iter(), FLOATS.iter(), 0);
    let mut fixed = Vec::new();
    for (k, reg) in regs.into_iter().enumerate() {
        let kind = if reg.size == Size::Qword {
            Kind::Int
        } else {
            Kind::Float
        };
        let place = match (s.is_windows, kind) {
            (true, Kind::Int) => WINDOWS.get(k),
            (true, _) => FLOATS[..WINDOWS.len()].get(k),
            (false, Kind::Int) => ints.next(),
            (false, _) => floats.next(),
        };
        if let Some(&place) = place {
            fixed.push(used_in(reg.id, place));
        } else {
            let offset = 8 * if s.is_windows { k as i32 } else { words };
            assert!(offset < frame::OUTGOING_BYTES, "too many arguments");
            memory::store_scalar(
                &mut s.m,
                Access::Plain,
                kind,
                Address::new(Base::Frame, offset),
                reg,
            );
            words += 1;
        }
    }
    let returned = results.first().filter(|_| results.len() == 1).map(|&x| {
        let size = s.size(x);
        s.m.fresh(size)
    });
    fixed.extend(
        returned.map(|reg| defined_in(reg.id, if reg.size == Size::Qword { RAX } else { XMM0 })),
    );
    let (saves, callee) = (s.m.is_cold(), Arg::Any(s.reg(callee, 0)));
    s.m.effect(Inst {
        fixed,
        ..Inst::new(Op::Call { saves }, &[callee])
    });
    s.writes += 1;
    for (k, &result) in results.iter().enumerate() {
        let load = |s: &mut Selector| {
            memory::load_scalar(&mut s.m, Access::Plain, result.kind, stored.plus(8 * k))
        };
        s.define(result, &[], |s, _| returned.unwrap_or_else(|| load(s)));
    }
}
