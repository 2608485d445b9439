//! Vector operations that the processor has no instruction for, in terms of those that it has.

use super::{Builder, Compare, Isa, Kind, Operand, Pure};

/// The result, unless the instruction can be emitted as it is.
pub fn expand(b: &mut Builder, op: Pure, args: &[Operand]) -> Option<Operand> {
    let x = args[0];
    if !x.is_vector() {
        return None;
    }
    let is_of_masks = b.isa() != Isa::Portable && args.iter().all(|arg| arg.kind == Kind::Bool);
    Some(match (op, args) {
        (Pure::Compare(Compare::Ne), &[_, y]) if is_of_masks => b.xor(x, y),
        (Pure::Compare(Compare::Eq), &[_, y]) if is_of_masks => {
            let differs = b.xor(x, y);
            b.not(differs)
        }
        (Pure::Select, &[_, then, otherwise]) if is_of_masks => {
            let differs = b.xor(then, otherwise);
            let flips = b.and(x, differs);
            b.xor(otherwise, flips)
        }
        _ if b.isa() == Isa::Avx512 => return None,
        (Pure::ToFloat, _) => to_float(b, x),
        (Pure::ToInt, _) => b.by_lane(x.lanes.into(), |b, lane| {
            let scalar = b.extract(x, lane);
            b.pure(op, &[scalar])
        }),
        _ if b.isa() == Isa::Portable || x.kind != Kind::Int => return None,
        (Pure::Compare(Compare::Ne), &[_, y]) => {
            let equals = b.compare(Compare::Eq, x, y);
            b.not(equals)
        }
        (Pure::Compare(Compare::Le), &[_, y]) => {
            let exceeds = b.compare(Compare::Lt, y, x);
            b.not(exceeds)
        }
        (Pure::Compare(Compare::Below), &[_, y]) => {
            let [x, y] = [x, y].map(|side| b.xor(side, x.like(i64::MIN)));
            b.compare(Compare::Lt, x, y)
        }
        (Pure::Abs, _) => {
            let signs = signs(b, x);
            let flipped = b.xor(x, signs);
            b.sub(flipped, signs)
        }
        (Pure::ShiftRight, &[_, count]) => {
            let signs = signs(b, x);
            let flipped = b.xor(x, signs);
            let shifted = b.pure(Pure::ShiftRightUnsigned, &[flipped, count]);
            b.xor(shifted, signs)
        }
        _ => return None,
    })
}

/// All ones in the negative lanes.
fn signs(b: &mut Builder, x: Operand) -> Operand {
    let is_negative = b.compare(Compare::Lt, x, x.like(0));
    b.pure(Pure::Bitcast(Kind::Int), &[is_negative])
}

/// Each half of the integer becomes the low bits of a float, and only their sum rounds.
fn to_float(b: &mut Builder, x: Operand) -> Operand {
    let [two_52, two_63, two_84] = [52, 63, 84].map(|n| (1_u128 << n) as f64);
    let bits = |value: f64| value.to_bits() as i64;
    let low = b.and(x, x.like(u32::MAX.into()));
    let high = b.pure(Pure::ShiftRightUnsigned, &[x, Operand::int(32)]);
    let [low, high] = [(low, bits(two_52)), (high, bits(two_84) | 1 << 31)].map(|(half, tag)| {
        let tagged = b.xor(half, x.like(tag));
        b.pure(Pure::Bitcast(Kind::Float), &[tagged])
    });
    let high = b.sub(high, high.like(bits(two_84 + two_63 + two_52)));
    b.add(high, low)
}
