//! The operations that move values between lanes, or between kinds of register.

use iced_x86::Code::*;

use super::machine::{Address, Arg, Base, Inst, Reg, Size};
use super::opcodes::*;
use super::selector::Selector;
use super::{flags, floats, integers, memory};
use crate::lir::{Access, Kind, Operand, Pure};

pub fn pure(s: &mut Selector, op: Pure, args: &[Operand], result: Operand) {
    let (x, count) = (args[0], s.part_count(result));
    match op {
        Pure::Splat(_) => s.define(result, args, |s, _| splat(s, x, result)),
        Pure::Concat if count > 1 => {
            let parts = s.all_parts(args);
            s.assign(result, parts.into());
        }
        Pure::Concat => s.define(result, &[], |s, _| concat(s, x, args[1], result)),
        Pure::Half(which) if s.part_count(x) > 1 => {
            s.define(result, &[], |s, k| s.reg(x, usize::from(which) * count + k));
        }
        Pure::Half(which) => s.define(result, &[], |s, _| half(s, x, which, result)),
        Pure::Extract(_) if x.kind == Kind::Bool => s.define(result, &[], |s, _| {
            let test = flags::of_operation(s, op, args).expect("a test");
            flags::set(s, test)
        }),
        Pure::Extract(lane) => s.define(result, &[], |s, _| extract(s, x, lane.into())),
        Pure::Bitcast(_) => s.define(result, args, |s, k| bitcast(s, x, result, k)),
        _ => s.define(result, &[], |s, _| sum(s, args)),
    }
}

/// A scalar as a lane of a vector, in a register of its own class.
fn as_lane(s: &mut Selector, x: Operand) -> Reg {
    match x.kind {
        Kind::Bool => integers::negated(s, x),
        _ => s.reg(x, 0),
    }
}

fn from_bits(s: &mut Selector, bits: Reg) -> Reg {
    s.m.op(
        VEX_Kmovb_kr_r32,
        Size::Mask,
        &[Arg::Reg(bits.sized(Size::Dword))],
    )
}

fn splat(s: &mut Selector, x: Operand, result: Operand) -> Reg {
    let size = s.size(result);
    if let Some(address) = s.memory(x) {
        return BROADCAST.emit(&mut s.m, size, &[Arg::Memory(address)]);
    }
    let mut lane = as_lane(s, x);
    if size == Size::Mask {
        let lanes = Arg::Dword((1 << s.lanes(result)) - 1);
        let bits = s.m.modify(lane, Inst::plain(And_rm64_imm32, &[lanes]));
        return from_bits(s, bits);
    }
    if lane.size == Size::Qword && s.has_masks() {
        return BROADCAST_INT.emit(&mut s.m, size, &[Arg::Reg(lane)]);
    } else if lane.size == Size::Qword {
        lane = FROM_INT.emit(&mut s.m, Size::Xmm, &[Arg::Any(lane)]);
    }
    BROADCAST.emit(&mut s.m, size, &[Arg::Any(lane)])
}

/// The lanes of a vector that was put together from constants.
fn constant_lanes(s: &Selector, x: Operand) -> Option<Vec<i64>> {
    match (x.known(), s.made_by(x)) {
        (Some(bits), _) => Some(vec![bits; x.lanes.into()]),
        (_, Some((Pure::Concat, &[low, high]))) => {
            Some([constant_lanes(s, low)?, constant_lanes(s, high)?].concat())
        }
        _ => None,
    }
}

fn concat(s: &mut Selector, low: Operand, high: Operand, result: Operand) -> Reg {
    let size = s.size(result);
    if let Some(lanes) = constant_lanes(s, low).filter(|_| low.kind != Kind::Bool)
        && let Some(others) = constant_lanes(s, high)
    {
        let address = s.m.constants(&[lanes, others].concat());
        return LOAD.emit(&mut s.m, size, &[Arg::Memory(address)]);
    }
    match (size, low.is_vector()) {
        (Size::Mask, false) => {
            let [low, high] = [low, high].map(|x| s.reg(x, 0));
            let sum = Address {
                index: Some((high, 2)),
                ..Address::new(Base::Reg(low), 0)
            };
            let bits = s.m.op(Lea_r64_m, Size::Qword, &[Arg::Memory(sum)]);
            from_bits(s, bits)
        }
        (Size::Mask, true) => {
            let args = [Arg::Reg(s.reg(high, 0)), Arg::Byte(low.lanes)];
            let both = [s.reg(low, 0), s.m.op(VEX_Kshiftlb_kr_kr_imm8, size, &args)];
            s.m.op(VEX_Korb_kr_kr_kr, size, &both.map(Arg::Reg))
        }
        (Size::Xmm, _) => pair(s, low, high),
        _ => {
            // The instruction takes no broadcast.
            let loaded = high.value.and_then(|_| s.in_memory(high, 0));
            let high = loaded.unwrap_or_else(|| Arg::Any(s.reg(high, 0)));
            let low = s.reg(low, 0);
            join(s, low, high)
        }
    }
}

/// A whole register, and as many lanes again, as the halves of a wider one.
pub fn join(s: &mut Selector, low: Reg, high: Arg) -> Reg {
    let (size, code) = match low.size {
        Size::Xmm => (Size::Ymm, INSERT_XMM.code(s.m.isa, Size::Xmm)),
        _ => (Size::Zmm, EVEX_Vinsertf64x4_zmm_k1z_zmm_ymmm256_imm8),
    };
    s.m.op(code, size, &[Arg::Reg(low.sized(size)), high, Arg::Byte(1)])
}

fn pair(s: &mut Selector, low: Operand, high: Operand) -> Reg {
    let first = match (low.kind, s.in_memory(low, 0)) {
        (Kind::Float, _) => s.reg(low, 0),
        (_, loaded) => {
            let word = loaded.unwrap_or_else(|| Arg::Any(as_lane(s, low)));
            FROM_INT.emit(&mut s.m, Size::Xmm, &[word])
        }
    };
    let (family, rest) = match (s.in_memory(high, 0), high.kind) {
        (Some(loaded), _) => (LOAD_HIGH, vec![loaded]),
        (None, Kind::Float) => (LOW_LANES, vec![Arg::Any(s.reg(high, 0))]),
        (None, _) => (INSERT_INT, vec![Arg::Any(as_lane(s, high)), Arg::Byte(1)]),
    };
    family.emit(
        &mut s.m,
        Size::Xmm,
        &[&[Arg::Reg(first)], &rest[..]].concat(),
    )
}

/// The lanes in the high half of a register.
pub fn high_half(s: &mut Selector, whole: Reg) -> Reg {
    let args = [Arg::Reg(whole), Arg::Byte(1)];
    match whole.size {
        Size::Zmm => {
            s.m.op(EVEX_Vextractf64x4_ymmm256_k1z_zmm_imm8, Size::Ymm, &args)
        }
        Size::Ymm => EXTRACT_XMM.emit(&mut s.m, Size::Xmm, &args),
        _ => HIGH_LANES.emit(&mut s.m, Size::Xmm, &[Arg::Reg(whole); 2]),
    }
}

fn half(s: &mut Selector, x: Operand, which: u8, result: Operand) -> Reg {
    let whole = s.reg(x, 0);
    match (whole.size, which) {
        (Size::Mask, 0) => {
            let args = [whole, s.reg(result.like(1), 0)].map(Arg::Reg);
            s.m.op(VEX_Kandb_kr_kr_kr, Size::Mask, &args)
        }
        (Size::Mask, _) => s.m.op(
            VEX_Kshiftrb_kr_kr_imm8,
            Size::Mask,
            &[Arg::Reg(whole), Arg::Byte(result.lanes)],
        ),
        (_, 0) => whole,
        _ => high_half(s, whole),
    }
}

fn extract(s: &mut Selector, x: Operand, lane: usize) -> Reg {
    if let Some(address) = s.memory(x) {
        return memory::load_scalar(&mut s.m, Access::Plain, x.kind, address.plus(8 * lane));
    }
    let mut lanes = s.lanes(x);
    let mut rest = s.reg(x, lane / lanes);
    while lanes > 1 {
        lanes /= 2;
        rest = match lane & lanes {
            0 => rest.sized(Size::of_lanes(lanes)),
            _ => high_half(s, rest),
        };
    }
    match x.kind {
        Kind::Int => TO_INT.emit(&mut s.m, Size::Qword, &[Arg::Reg(rest)]),
        _ => rest,
    }
}

fn bitcast(s: &mut Selector, x: Operand, result: Operand, k: usize) -> Reg {
    let (from, size) = (s.reg(x, k), s.size(result));
    let code = match (from.size, size) {
        _ if from.size == size => return from,
        (Size::Mask, _) => FROM_MASK.code(s.m.isa, size),
        (_, Size::Mask) => TO_MASK.code(s.m.isa, from.size),
        (Size::Qword, _) => FROM_INT.code(s.m.isa, size),
        _ => TO_INT.code(s.m.isa, size),
    };
    s.m.op(code, size, &[Arg::Reg(from)])
}

/// Of the lanes of one vector, or of the products of two.
fn sum(s: &mut Selector, factors: &[Operand]) -> Reg {
    let size = s.size(factors[0]);
    let mut total = match *factors {
        [a, b] => floats::commuting(s, MULTIPLY.packed, a, b, 0),
        _ => s.reg(factors[0], 0),
    };
    for k in 1..s.part_count(factors[0]) {
        let last = s.arg(factors[0], k);
        total = match *factors {
            [_, b] => {
                let args = [Arg::Reg(s.reg(b, k)), last];
                s.m.modify(
                    total,
                    Inst::plain(FMADD_231.packed.code(s.m.isa, size), &args),
                )
            }
            _ => ADD.packed.emit(&mut s.m, size, &[Arg::Reg(total), last]),
        };
    }
    for halvings_left in (0..s.lanes(factors[0]).ilog2()).rev() {
        let high = high_half(s, total);
        let family = if halvings_left == 0 {
            ADD.scalar
        } else {
            ADD.packed
        };
        total = family.emit(
            &mut s.m,
            high.size,
            &[total.sized(high.size), high].map(Arg::Reg),
        );
    }
    total
}
