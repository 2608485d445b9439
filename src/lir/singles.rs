//! Keeps singles as they are between one operation on them and the next.
//!
//! Lowering holds every `f32` as a float, and converts each operand of an operation on singles, and
//! its result. These rules cancel the conversions, and the emitter drops those that are left unused.

use super::{Access, Builder, Kind, Operand, Pure};

/// The result, unless the instruction must be emitted as it is.
pub fn fold(b: &mut Builder, op: Pure, x: Operand) -> Option<Operand> {
    let sign = Operand::singles(-0.0, x.lanes);
    Some(match (op, x.known(), b.definition(x)) {
        (Pure::Neg, ..) => b.xor(x, sign),
        (Pure::Abs, ..) => b.and(x, sign.like(!sign.constant)),
        (Pure::ToSingle, Some(bits), _) => {
            Operand::singles(f64::from_bits(bits as u64) as f32, x.lanes)
        }
        (Pure::RoundToF32, _, Some((Pure::FromSingle, _))) => x,
        (Pure::ToSingle, _, Some((maker, args))) => match (maker, args.last()?.known()) {
            (Pure::FromSingle, _) => args[0],
            (Pure::RoundToF32, _) => b.pure(op, &args),
            (Pure::Xor, Some(i64::MIN)) => on_singles(b, Pure::Neg, args[0]),
            (Pure::And, Some(i64::MAX)) => on_singles(b, Pure::Abs, args[0]),
            _ => return None,
        },
        _ => return None,
    })
}

fn on_singles(b: &mut Builder, op: Pure, x: Operand) -> Operand {
    let singles = b.pure(Pure::ToSingle, &[x]);
    b.pure(op, &[singles])
}

/// Whether [`fold`] looks through this instruction.
pub fn is_transparent(op: Pure, result: Operand) -> bool {
    matches!(
        op,
        Pure::FromSingle | Pure::RoundToF32 | Pure::Xor | Pure::And
    ) && result.kind == Kind::Float
        && result.lanes > 2
}

/// A store with the same effect, and no more conversions than it needs.
pub fn stored(b: &Builder, access: Access, value: Operand) -> (Access, Operand) {
    let definition = (access == Access::Narrow).then(|| b.definition(value));
    match definition.flatten() {
        Some((Pure::FromSingle, singles)) => (Access::Plain, singles[0]),
        Some((Pure::RoundToF32, floats)) => (access, floats[0]),
        _ => (access, value),
    }
}
