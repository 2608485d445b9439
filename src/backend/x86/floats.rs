//! The operations that give floats, on a scalar or on one part of a vector.

use iced_x86::Code;

use super::flags;
use super::machine::{Arg, Inst, Reg, Size};
use super::opcodes::*;
use super::selector::Selector;
use crate::lir::{Kind, Operand, Pure};

/// By whether the product is negated and whether the addend is. Each has the forms that overwrite
/// a factor and read the other from anywhere, that read the addend so, and that overwrite that.
const FUSED: [[[Arithmetic; 3]; 2]; 2] = [
    [
        [FMADD_132, FMADD_213, FMADD_231],
        [FMSUB_132, FMSUB_213, FMSUB_231],
    ],
    [
        [FNMADD_132, FNMADD_213, FNMADD_231],
        [FNMSUB_132, FNMSUB_213, FNMSUB_231],
    ],
];

impl Arithmetic {
    pub fn on(self, x: Operand) -> Family {
        if x.is_vector() {
            self.packed
        } else {
            self.scalar
        }
    }
}

pub fn pure(s: &mut Selector, op: Pure, args: &[Operand], k: usize) -> Reg {
    match (op, args) {
        (Pure::Add, &[a, b]) => commuting(s, ADD.on(a), a, b, k),
        (Pure::Mul, &[a, b]) => commuting(s, MULTIPLY.on(a), a, b, k),
        (Pure::Sub, &[a, b]) => binary(s, SUBTRACT.on(a), a, b, k),
        (Pure::Div, &[a, b]) => binary(s, DIVIDE.on(a), a, b, k),
        // These give their second operand unless the first is strictly beyond it.
        (Pure::Greater, &[a, b]) => binary(s, MAX.on(a), b, a, k),
        (Pure::Lesser, &[a, b]) => binary(s, MIN.on(a), b, a, k),
        (Pure::Scale, &[a, b]) => binary(s, SCALE, a, b, k),
        (Pure::Interleave(0), &[a, b]) => binary(s, LOW_LANES, a, b, k),
        (Pure::Interleave(_), &[a, b]) => binary(s, HIGH_LANES, a, b, k),
        (Pure::MulAdd, &[a, b, c]) => mul_add(s, [a, b, c], k),
        (Pure::And, &[a, b]) => bitwise(s, AND, a, b, k),
        (Pure::Or, &[a, b]) => bitwise(s, OR, a, b, k),
        (Pure::Xor, &[a, b]) => bitwise(s, XOR, a, b, k),
        (Pure::Neg, &[x]) => bitwise(s, XOR, x, x.like(i64::MIN), k),
        (Pure::Abs, &[x]) => bitwise(s, AND, x, x.like(i64::MAX), k),
        (Pure::Sqrt, &[x]) => unary(s, SQRT.on(x), x, None, k),
        (Pure::Floor, &[x]) => unary(s, ROUND.on(x), x, Some(9), k),
        (Pure::Ceil, &[x]) => unary(s, ROUND.on(x), x, Some(10), k),
        (Pure::Exponent, &[x]) => unary(s, EXPONENT, x, None, k),
        (Pure::Mantissa, &[x]) => unary(s, MANTISSA, x, Some(0b1011), k),
        (Pure::Lookup(table), &[index]) => look_up(s, table, index, k),
        (Pure::Select, &[condition, a, b]) => {
            let (test, a, b) = (flags::test(s, condition), s.reg(a, 0), s.reg(b, 0));
            flags::select(s, test, a, b)
        }
        (Pure::ToFloat, &[x]) if x.is_vector() => unary(s, INTS_TO_FLOATS, x, None, k),
        (Pure::ToFloat, &[x]) => from_int(s, INT_TO_FLOAT, x),
        (Pure::RoundToF32, &[x]) if x.is_vector() => {
            let (narrow, size) = (Arg::Reg(narrowed(s, x, k)), s.size(x));
            WIDEN.emit(&mut s.m, size, &[narrow])
        }
        (Pure::RoundToF32, &[x]) => {
            let narrow = match x.kind {
                Kind::Int => from_int(s, INT_TO_SINGLE, x),
                _ => unary(s, NARROW_SCALAR, x, None, k),
            };
            WIDEN_SCALAR.emit(&mut s.m, Size::Xmm, &[Arg::Reg(narrow); 2])
        }
        _ => unreachable!("{op:?} gives no float"),
    }
}

pub fn binary(s: &mut Selector, family: Family, a: Operand, b: Operand, k: usize) -> Reg {
    let (first, second) = (s.reg(a, k), s.arg(b, k));
    family.emit(&mut s.m, first.size, &[Arg::Reg(first), second])
}

/// The second operand may be in memory. So may a spilled one, as those from outside a loop can be.
fn ordered(s: &mut Selector, a: Operand, b: Operand, k: usize) -> [Operand; 2] {
    let swaps = s.in_memory(b, k).is_none()
        && (s.in_memory(a, k).is_some() || (s.is_last_use(b) && !s.is_last_use(a)));
    if swaps { [b, a] } else { [a, b] }
}

pub fn commuting(s: &mut Selector, family: Family, a: Operand, b: Operand, k: usize) -> Reg {
    let [a, b] = ordered(s, a, b, k);
    binary(s, family, a, b, k)
}

/// These have no scalar form, so they must not read a scalar from memory.
fn bitwise(s: &mut Selector, family: Family, a: Operand, b: Operand, k: usize) -> Reg {
    if a.is_vector() {
        return commuting(s, family, a, b, k);
    }
    let args = [a, b].map(|x| Arg::Reg(s.reg(x, 0)));
    family.emit(&mut s.m, Size::Xmm, &args)
}

/// A scalar form takes its other lanes from one more operand.
pub fn unary(s: &mut Selector, family: Family, x: Operand, mode: Option<u8>, k: usize) -> Reg {
    let mut args = match x.is_vector() {
        true => vec![s.arg(x, k)],
        false => vec![Arg::Reg(s.reg(x, 0)); 2],
    };
    args.extend(mode.map(Arg::Byte));
    let size = s.size(x);
    family.emit(&mut s.m, size, &args)
}

fn from_int(s: &mut Selector, family: Family, x: Operand) -> Reg {
    let args = [Arg::Reg(s.reg(Operand::float(0.0), 0)), s.arg(x, 0)];
    family.emit(&mut s.m, Size::Xmm, &args)
}

/// A part as `f32`s, in a register of half the size.
pub fn narrowed(s: &mut Selector, x: Operand, k: usize) -> Reg {
    let (code, half) = (
        NARROW.code(s.m.isa, s.size(x)),
        Size::of_lanes(s.lanes(x) / 2),
    );
    let wide = s.arg(x, k);
    s.m.op(code, half, &[wide])
}

/// The number whose negation this is, if it is one.
fn without_sign(s: &Selector, x: Operand) -> (Operand, bool) {
    match s.made_by(x) {
        Some((Pure::Neg, &[inner])) => (inner, true),
        Some((Pure::Xor, &[inner, sign])) if sign.known() == Some(i64::MIN) => (inner, true),
        _ => (x, false),
    }
}

fn mul_add(s: &mut Selector, args: [Operand; 3], k: usize) -> Reg {
    let [(a, a_flips), (b, b_flips), (c, c_flips)] = args.map(|x| without_sign(s, x));
    let forms = FUSED[usize::from(a_flips != b_flips)][usize::from(c_flips)];
    fused(s, forms.map(|form| form.on(a)), [a, b, c], k)
}

/// `a * b + c`, in whichever of the three forms needs the fewest copies and loads.
pub fn fused(s: &mut Selector, forms: [Family; 3], [a, b, c]: [Operand; 3], k: usize) -> Reg {
    let [a, b] = ordered(s, a, b, k);
    let is_addend_loaded = s.in_memory(c, k).is_some();
    let (form, [target, second, last]) =
        if s.is_last_use(c) && !is_addend_loaded || !s.is_last_use(a) {
            (forms[2], [c, a, b])
        } else if is_addend_loaded || s.in_memory(b, k).is_none() {
            (forms[1], [a, b, c])
        } else {
            (forms[0], [a, c, b])
        };
    let (target, args) = (
        s.reg(target, k),
        [Arg::Reg(s.reg(second, k)), s.arg(last, k)],
    );
    s.m.modify(target, Inst::plain(form.code(s.m.isa, target.size), &args))
}

/// The table fills two of the widest registers, whatever the index's width.
fn look_up(s: &mut Selector, table: &[u64; 16], index: Operand, k: usize) -> Reg {
    let low = s.m.constants(&table.map(|bits| bits as i64));
    let args = [
        Arg::Reg(LOAD.emit(&mut s.m, Size::Zmm, &[Arg::Memory(low)])),
        Arg::Memory(low.plus(64)),
    ];
    let index = s.reg(index, k).sized(Size::Zmm);
    s.m.modify(
        index,
        Inst::plain(Code::EVEX_Vpermi2pd_zmm_k1z_zmm_zmmm512b64, &args),
    )
}
