//! The operations that give masks or choose by them.

use iced_x86::Code::*;

use super::floats;
use super::machine::{Arg, Condition, Inst, Reg, Size, Test};
use super::opcodes::*;
use super::selector::Selector;
use crate::lir::{Compare, Kind, Operand, Pure};

/// With its operands, and whether its outcome is inverted.
type Comparison = (Compare, [Operand; 2], bool);

/// The `k`th part.
pub fn pure(s: &mut Selector, op: Pure, args: &[Operand], k: usize) -> Reg {
    match (op, args) {
        (Pure::Compare(relation), &[a, b]) => compare(s, (relation, [a, b], false), None, k),
        (Pure::Select, &[mask, a, b]) => select(s, mask, a, b, k),
        (Pure::Xor, &[x, y])
            if let (Some(1), Some((relation, args, inverts))) = (y.known(), comparison(s, x)) =>
        {
            compare(s, (relation, args, !inverts), None, k)
        }
        (Pure::And, &[a, b]) if let Some(found) = comparison(s, b).filter(|_| s.has_masks()) => {
            let within = s.reg(a, k);
            compare(s, found, Some(within), k)
        }
        (_, &[a, b]) => {
            let [a, b] = [a, b].map(|x| s.reg(x, k));
            logic(s, op, a, b)
        }
        _ => unreachable!("{op:?} gives no mask"),
    }
}

fn logic(s: &mut Selector, op: Pure, a: Reg, b: Reg) -> Reg {
    let (code, family) = match op {
        Pure::And => (VEX_Kandb_kr_kr_kr, AND),
        Pure::Or => (VEX_Korb_kr_kr_kr, OR),
        Pure::Xor => (VEX_Kxorb_kr_kr_kr, XOR),
        _ => unreachable!("{op:?} is no logic"),
    };
    match a.size {
        Size::Mask => s.m.op(code, a.size, &[Arg::Reg(a), Arg::Reg(b)]),
        size => family.emit(&mut s.m, size, &[Arg::Reg(a), Arg::Any(b)]),
    }
}

/// The comparison that a mask is, if nothing else needs it and it can be inverted.
fn comparison(s: &Selector, mask: Operand) -> Option<Comparison> {
    match s.made_by(mask).filter(|_| s.is_used_once(mask))? {
        (Pure::Compare(relation), &[a, b]) if s.has_masks() || a.kind == Kind::Float => {
            Some((relation, [a, b], false))
        }
        (Pure::Xor, &[x, y]) if y.known() == Some(1) => {
            comparison(s, x).map(|(relation, args, inverts)| (relation, args, !inverts))
        }
        _ => None,
    }
}

fn predicate(relation: Compare, inverts: bool) -> Arg {
    let number = match relation {
        Compare::Eq => 0,
        Compare::Lt | Compare::Below => 1,
        Compare::Le => 2,
        Compare::Unordered => 3,
        Compare::Ne => 4,
    };
    Arg::Byte(number ^ (4 * u8::from(inverts)))
}

/// On AVX-512 it may be limited to the lanes `within` a mask.
pub fn compare(
    s: &mut Selector,
    (relation, [a, b], inverts): Comparison,
    within: Option<Reg>,
    k: usize,
) -> Reg {
    let family = match (a.kind, relation, s.has_masks()) {
        (Kind::Float, ..) => COMPARE,
        (_, Compare::Below, true) => COMPARE_UNSIGNED,
        (.., true) => COMPARE_INTS,
        (_, Compare::Eq, _) => return floats::commuting(s, EQUAL_INTS, a, b, k),
        (_, Compare::Lt, _) => return floats::binary(s, GREATER_INTS, b, a, k),
        _ => unreachable!("the builder expands {relation:?}"),
    };
    let args = [
        Arg::Reg(s.reg(a, k)),
        s.arg(b, k),
        predicate(relation, inverts),
    ];
    let size = s.size(Operand {
        kind: Kind::Bool,
        ..a
    });
    let inst = Inst::plain(family.code(s.m.isa, s.size(a)), &args);
    s.m.give(size, inst.masked(within, false))
}

/// A comparison of scalar floats, as the lowest bit of an integer.
pub fn of_scalars(s: &mut Selector, relation: Compare, a: Operand, b: Operand) -> Reg {
    let [a, b] = [a, b].map(|x| Arg::Reg(s.reg(x, 0)));
    let size = if s.has_masks() { Size::Mask } else { Size::Xmm };
    let mask = s.m.op(
        COMPARE.code(s.m.isa, Size::Xmm),
        size,
        &[a, b, predicate(relation, false)],
    );
    to_bits(s, mask)
}

fn select(s: &mut Selector, mask: Operand, a: Operand, b: Operand, k: usize) -> Reg {
    let (mask, size) = (s.reg(mask, k), s.size(a));
    if s.has_masks()
        && let Some(merged) = merging(s, a, b, k)
    {
        let target = s.reg(b, k);
        return s.m.modify(target, merged.masked(Some(mask), false));
    }
    if b.known() != Some(0) {
        let (then, otherwise) = (s.arg(a, k), s.reg(b, k));
        return blend(s, mask, then, otherwise);
    }
    let then = s.reg(a, k);
    match s.has_masks() {
        true => {
            let copy = Inst::plain(LOAD.code(s.m.isa, size), &[Arg::Any(then)]);
            s.m.give(size, copy.masked(Some(mask), true))
        }
        false => logic(s, Pure::And, mask, then),
    }
}

/// The instruction that makes `then` out of `otherwise`. Under a mask, it is the choice itself.
fn merging(s: &mut Selector, then: Operand, otherwise: Operand, k: usize) -> Option<Inst> {
    let (family, [a, b]) = match s
        .made_by(then)
        .filter(|_| s.is_used_once(then) && then.kind == Kind::Float)?
    {
        (Pure::MulAdd, &[a, b, c]) if c == otherwise => (FMADD_231, [a, b]),
        (Pure::Add, &[a, b]) if a == otherwise => (ADD, [a, b]),
        (Pure::Sub, &[a, b]) if a == otherwise => (SUBTRACT, [a, b]),
        (Pure::Mul, &[a, b]) if a == otherwise => (MULTIPLY, [a, b]),
        _ => return None,
    };
    let args = [Arg::Reg(s.reg(a, k)), s.arg(b, k)];
    Some(Inst::plain(
        family.packed.code(s.m.isa, s.size(then)),
        &args,
    ))
}

pub fn blend(s: &mut Selector, mask: Reg, then: Arg, otherwise: Reg) -> Reg {
    let (size, mut args) = (otherwise.size, vec![Arg::Reg(otherwise), then]);
    args.extend((!s.has_masks()).then_some(Arg::Reg(mask)));
    let inst = Inst::plain(BLEND.code(s.m.isa, size), &args);
    s.m.give(size, inst.masked(s.has_masks().then_some(mask), false))
}

pub fn any(s: &mut Selector, mask: Operand) -> Test {
    let mut all = s.reg(mask, 0);
    for k in 1..s.part_count(mask) {
        let part = s.reg(mask, k);
        all = logic(s, Pure::Or, all, part);
    }
    Test {
        code: match all.size {
            Size::Mask => VEX_Kortestb_kr_kr,
            size => TEST_SIGNS.code(s.m.isa, size),
        },
        args: [Arg::Reg(all); 2],
        condition: Condition::NOT_EQUAL,
    }
}

fn to_bits(s: &mut Selector, mask: Reg) -> Reg {
    let code = match mask.size {
        Size::Mask => VEX_Kmovb_r32_kr,
        Size::Xmm => VEX_Vmovmskpd_r32_xmm,
        _ => VEX_Vmovmskpd_r32_ymm,
    };
    s.m.op(code, Size::Dword, &[Arg::Reg(mask)])
        .sized(Size::Qword)
}

/// An integer with a bit for each lane of a part that is set, or that is not.
pub fn bits(s: &mut Selector, mask: Operand, k: usize, inverts: bool) -> Reg {
    let part = match inverts {
        true => pure(s, Pure::Xor, &[mask, mask.like(1)], k),
        false => s.reg(mask, k),
    };
    to_bits(s, part)
}
