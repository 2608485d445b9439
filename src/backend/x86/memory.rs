//! Loads, stores, additions to memory and gathers.

use iced_x86::Code::*;

use super::floats;
use super::machine::{Address, Arg, Base, Inst, Machine, Op, Reg, Size};
use super::opcodes::*;
use super::selector::Selector;
use crate::lir::{Access, Kind, Operand};

pub fn load_scalar(m: &mut Machine, access: Access, kind: Kind, address: Address) -> Reg {
    let from = [Arg::Memory(address)];
    match (kind, access) {
        (Kind::Bool, _) => m.op(Movzx_r64_rm8, Size::Qword, &from),
        (Kind::Int, Access::Narrow) => m.op(Movsxd_r64_rm32, Size::Qword, &from),
        (Kind::Int, _) => m.op(Mov_r64_rm64, Size::Qword, &from),
        (Kind::Float, Access::Narrow) => {
            let narrow = LOAD_SINGLE.emit(m, Size::Xmm, &from);
            WIDEN_SCALAR.emit(m, Size::Xmm, &[Arg::Reg(narrow); 2])
        }
        (Kind::Single, _) => unreachable!("only a vector has singles"),
        (Kind::Float, _) => LOAD_SCALAR.emit(m, Size::Xmm, &from),
    }
}

pub fn store_scalar(m: &mut Machine, access: Access, kind: Kind, address: Address, value: Reg) {
    let (code, value) = match (kind, access) {
        (Kind::Bool, _) => (Mov_rm8_r8, value.sized(Size::Byte)),
        (Kind::Int, Access::Narrow) => (Mov_rm32_r32, value.sized(Size::Dword)),
        (Kind::Int, _) => (Mov_rm64_r64, value),
        (Kind::Float, Access::Narrow) => {
            let narrow = NARROW_SCALAR.emit(m, Size::Xmm, &[Arg::Reg(value); 2]);
            (STORE_SINGLE.code(m.isa, Size::Xmm), narrow)
        }
        (Kind::Single, _) => unreachable!("only a vector has singles"),
        (Kind::Float, _) => (STORE_SCALAR.code(m.isa, Size::Xmm), value),
    };
    m.effect(Inst::plain(code, &[Arg::Memory(address), Arg::Reg(value)]));
}

/// Where the `k`th part of a vector is.
fn part(s: &Selector, access: Access, start: Address, x: Operand, k: usize) -> Arg {
    let shrinks = if access == Access::Narrow { 2 } else { 1 };
    Arg::Memory(start.plus(s.bytes(x) / shrinks * k))
}

fn load_part(s: &mut Selector, family: Family, size: Size, from: Arg, mask: Option<Reg>) -> Reg {
    match mask.filter(|_| !s.has_masks()) {
        Some(mask) => LOAD_MASKED.emit(&mut s.m, size, &[Arg::Reg(mask), from]),
        None => (s.m).give(
            size,
            Inst::plain(family.code(s.m.isa, size), &[from]).masked(mask, true),
        ),
    }
}

fn store_part(s: &mut Selector, family: Family, to: Arg, value: Reg, mask: Option<Reg>) {
    let (isa, size, value) = (s.m.isa, value.size, Arg::Reg(value));
    s.m.effect(match mask.filter(|_| !s.has_masks()) {
        Some(mask) => Inst::plain(STORE_MASKED.code(isa, size), &[to, Arg::Reg(mask), value]),
        None => Inst::plain(family.code(isa, size), &[to, value]).masked(mask, false),
    });
}

pub fn load(
    s: &mut Selector,
    access: Access,
    address: Operand,
    mask: Option<Operand>,
    result: Operand,
) {
    let (start, size) = (s.address(address), s.size(result));
    let family = match (access, result.kind) {
        (Access::Narrow, Kind::Float) => WIDEN,
        (Access::Narrow, _) => WIDEN_INTS,
        _ => LOAD,
    };
    s.define(result, &[], |s, k| {
        if !result.is_vector() {
            return load_scalar(&mut s.m, access, result.kind, start);
        }
        let (from, mask) = (
            part(s, access, start, result, k),
            mask.map(|mask| s.reg(mask, k)),
        );
        load_part(s, family, size, from, mask)
    });
}

pub fn store(
    s: &mut Selector,
    access: Access,
    address: Operand,
    x: Operand,
    mask: Option<Operand>,
) {
    let start = s.address(address);
    s.writes += 1;
    if !x.is_vector() {
        let value = s.reg(x, 0);
        return store_scalar(&mut s.m, access, x.kind, start, value);
    }
    for k in 0..s.part_count(x) {
        let (family, value) = match (access, x.kind) {
            (Access::Narrow, Kind::Float) => (STORE_SINGLES, floats::narrowed(s, x, k)),
            (Access::Narrow, _) => (STORE_NARROW_INTS, s.reg(x, k)),
            _ => (STORE, s.reg(x, k)),
        };
        let (to, mask) = (
            part(s, access, start, x, k),
            mask.map(|mask| s.reg(mask, k)),
        );
        store_part(s, family, to, value, mask);
    }
}

pub fn add_to(s: &mut Selector, address: Operand, factors: &[Operand], mask: Option<Operand>) {
    let (start, x) = (s.address(address), factors[0]);
    let size = s.size(x);
    for k in 0..s.part_count(x) {
        let (place, mask) = (
            part(s, Access::Plain, start, x, k),
            mask.map(|mask| s.reg(mask, k)),
        );
        let load = |s: &mut Selector| match x.is_vector() {
            true => load_part(s, LOAD, size, place, mask),
            false => load_scalar(&mut s.m, Access::Plain, x.kind, start),
        };
        let first = Arg::Reg(s.reg(x, k));
        let total = match *factors {
            [_, other] => {
                let (before, other) = (load(s), s.arg(other, k));
                s.m.modify(
                    before,
                    Inst::plain(FMADD_231.on(x).code(s.m.isa, size), &[first, other]),
                )
            }
            _ => {
                let before = if mask.is_some() {
                    Arg::Reg(load(s))
                } else {
                    place
                };
                ADD.on(x).emit(&mut s.m, size, &[first, before])
            }
        };
        store_part(
            s,
            if x.is_vector() { STORE } else { STORE_SCALAR },
            place,
            total,
            mask,
        );
        s.writes += 1;
    }
}

pub fn gather(s: &mut Selector, address: Operand, offsets: Operand, result: Operand) {
    let (base, all) = (
        s.reg(address, 0),
        Operand {
            kind: Kind::Bool,
            ..offsets
        }
        .like(1),
    );
    s.define(result, &[], |s, k| {
        let from = Address {
            index: Some((s.reg(offsets, k), 1)),
            ..Address::new(Base::Reg(base), 0)
        };
        // The instruction's three vectors must differ, so it works on copies of the constants.
        let (zeros, all) = (s.reg(result.like(0), k), s.reg(all, k));
        let target =
            s.m.give(zeros.size, Inst::new(Op::Copy, &[Arg::Any(zeros)]));
        let inst = Inst {
            fixed: vec![regalloc2::Operand::reg_temp(s.m.fresh(all.size).id)],
            ..Inst::new(
                Op::Gather(GATHER.code(s.m.isa, zeros.size)),
                &[Arg::Memory(from), Arg::Any(all)],
            )
        };
        s.m.modify(target, inst)
    });
}
