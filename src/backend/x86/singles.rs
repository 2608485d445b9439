//! Vectors of `f32`s. One part of such a vector has the lanes of two parts of any other.

use super::floats::{self, binary, commuting, fused, narrowed, unary};
use super::machine::{Arg, Reg, Size};
use super::opcodes::*;
use super::selector::Selector;
use super::shuffles::{high_half, join};
use crate::lir::{Operand, Pure};

const FUSED: [Family; 3] = [FMADD_132_SINGLES, FMADD_213_SINGLES, FMADD_231_SINGLES];

pub fn pure(s: &mut Selector, op: Pure, args: &[Operand], k: usize) -> Reg {
    match (op, args) {
        (Pure::Add, &[a, b]) => commuting(s, ADD_SINGLES, a, b, k),
        (Pure::Mul, &[a, b]) => commuting(s, MULTIPLY_SINGLES, a, b, k),
        (Pure::Sub, &[a, b]) => binary(s, SUBTRACT_SINGLES, a, b, k),
        (Pure::Div, &[a, b]) => binary(s, DIVIDE_SINGLES, a, b, k),
        (Pure::Lesser, &[a, b]) => binary(s, MIN_SINGLES, b, a, k),
        (Pure::Sqrt, &[x]) => unary(s, SQRT_SINGLES, x, None, k),
        (Pure::MulAdd, &[a, b, c]) => fused(s, FUSED, [a, b, c], k),
        (Pure::And | Pure::Or | Pure::Xor, _) => floats::pure(s, op, args, k),
        _ => unreachable!("{op:?} gives no singles"),
    }
}

/// The `k`th part of the singles that are nearest to these floats.
pub fn narrow(s: &mut Selector, floats: Operand, k: usize) -> Reg {
    let low = narrowed(s, floats, 2 * k);
    if s.part_count(floats) == 1 {
        return low;
    }
    let high = narrowed(s, floats, 2 * k + 1);
    join(s, low, Arg::Any(high))
}

/// The `k`th part of the floats that equal these singles.
pub fn widen(s: &mut Selector, singles: Operand, floats: Operand, k: usize) -> Reg {
    let (size, bytes) = (s.size(floats), s.bytes(floats) / 2);
    let half = match s.memory(singles) {
        Some(address) => Arg::Memory(address.plus(bytes * k)),
        None => {
            let whole = s.reg(singles, k / 2);
            Arg::Reg(match k % 2 {
                0 => whole.sized(Size::of_lanes(bytes / 8)),
                _ => high_half(s, whole),
            })
        }
    };
    WIDEN.emit(&mut s.m, size, &[half])
}
