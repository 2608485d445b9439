//! Rewrites a pure instruction as it is made: constants, offsets, and lanes that are already known.

use super::{Builder, Kind, Operand, Pure, singles};

/// The result, unless the instruction must be emitted as it is.
pub fn fold(b: &mut Builder, op: Pure, args: &[Operand]) -> Option<Operand> {
    match (op, args) {
        (_, &[x, y]) if x.ty() == (Kind::Int, 1) => integers(b, op, x, y),
        (Pure::Add | Pure::Mul, &[x, y]) if x.kind == Kind::Int => int_vectors(b, op, x, y),
        (Pure::And | Pure::Or | Pure::Xor, &[x, y]) if x.kind == Kind::Bool => truths(op, x, y),
        // An instruction for these would build its constant anew each time.
        (Pure::Neg, &[x]) if x.kind == Kind::Float && x.is_vector() => {
            Some(b.xor(x, x.like(i64::MIN)))
        }
        (Pure::Abs, &[x]) if x.kind == Kind::Float && x.is_vector() => {
            Some(b.and(x, x.like(i64::MAX)))
        }
        (Pure::Neg | Pure::Abs, &[x]) if x.kind == Kind::Single => singles::fold(b, op, x),
        (Pure::ToSingle | Pure::RoundToF32, &[x]) => singles::fold(b, op, x),
        (Pure::Select, &[condition, x, y]) => select(b, condition, x, y),
        (Pure::Splat(lanes), &[x]) => splat(b, x, lanes),
        (Pure::Half(_) | Pure::Extract(_), &[vector]) => part(b, op, vector),
        _ => None,
    }
}

/// Constants are kept outermost, as offsets.
fn integers(b: &mut Builder, op: Pure, x: Operand, y: Operand) -> Option<Operand> {
    Some(match (op, x.known(), y.known()) {
        (Pure::Add, Some(offset), _) => y.plus(offset),
        (Pure::Add, _, Some(offset)) => x.plus(offset),
        (Pure::Add, ..) => {
            (b.unfolded(op, &[x.bare(), y.bare()]).plus(x.constant)).plus(y.constant)
        }
        (Pure::Sub, ..) if let Some(difference) = x.minus(y) => Operand::int(difference),
        (Pure::Sub, _, Some(offset)) => x.plus(offset.wrapping_neg()),
        (Pure::Sub, ..) => {
            let offset = x.constant.wrapping_sub(y.constant);
            b.unfolded(op, &[x.bare(), y.bare()]).plus(offset)
        }
        (Pure::Mul, Some(x), Some(y)) => Operand::int(x.wrapping_mul(y)),
        (Pure::Mul, Some(_), None) => b.mul(y, x),
        (Pure::Mul, _, Some(0)) => y,
        (Pure::Mul, _, Some(1)) => x,
        (Pure::Mul, _, Some(factor)) => {
            let product = match factor.count_ones() {
                1 => b.shift_left(x.bare(), Operand::int(factor.trailing_zeros().into())),
                _ => b.unfolded(op, &[x.bare(), y]),
            };
            product.plus(x.constant.wrapping_mul(factor))
        }
        (Pure::Compare(compare), Some(x), Some(y)) => Operand::bool(compare.holds(x, y)),
        (Pure::Compare(compare), ..) if x == y => Operand::bool(compare.holds(0, 0)),
        _ => return None,
    })
}

fn int_vectors(b: &mut Builder, op: Pure, x: Operand, y: Operand) -> Option<Operand> {
    Some(match (op, x.known(), y.known()) {
        (_, Some(_), None) => b.pure(op, &[y, x]),
        (Pure::Add, _, Some(0)) | (Pure::Mul, _, Some(1)) => x,
        (Pure::Mul, _, Some(factor)) if factor.count_ones() == 1 => {
            b.shift_left(x, Operand::int(factor.trailing_zeros().into()))
        }
        _ => return None,
    })
}

fn truths(op: Pure, x: Operand, y: Operand) -> Option<Operand> {
    match (op, x.known(), y.known()) {
        (Pure::And, Some(0), _) | (Pure::And, _, Some(1)) => Some(x),
        (Pure::And, Some(1), _) | (Pure::And, _, Some(0)) => Some(y),
        (Pure::Or, Some(1), _) | (Pure::Or, _, Some(0)) => Some(x),
        (Pure::Or, Some(0), _) | (Pure::Or, _, Some(1)) => Some(y),
        (Pure::Xor, Some(first), Some(second)) => Some(x.like(first ^ second)),
        _ => None,
    }
}

fn select(b: &mut Builder, condition: Operand, x: Operand, y: Operand) -> Option<Operand> {
    if let Some(holds) = condition.known() {
        return Some(if holds == 0 { y } else { x });
    }
    // On scalar floats it would be a branch, which random data mispredicts.
    (x.ty() == (Kind::Float, 1)).then(|| {
        let [mask, x, y] = [condition, x, y].map(|scalar| b.splat(scalar, 2));
        let chosen = b.select(mask, x, y);
        b.extract(chosen, 0)
    })
}

fn splat(b: &mut Builder, x: Operand, lanes: u8) -> Option<Operand> {
    if x.value.is_none() {
        return Some(Operand { lanes, ..x });
    }
    // A mask comes straight from a comparison of vectors.
    match b.definition(x)? {
        (Pure::Compare(compare), args) if args[0].kind == Kind::Float => {
            let [x, y] = [args[0], args[1]].map(|arg| b.splat(arg, lanes.into()));
            Some(b.compare(compare, x, y))
        }
        _ => None,
    }
}

/// A lane or a half of a vector that was put together from its parts.
fn part(b: &mut Builder, op: Pure, vector: Operand) -> Option<Operand> {
    let (half, (_, lanes)) = (vector.lanes / 2, op.result(&[vector])?);
    if vector.value.is_none() {
        return Some(Operand { lanes, ..vector });
    }
    match (op, b.definition(vector)?) {
        (Pure::Half(which), (Pure::Concat, halves)) => Some(halves[usize::from(which)]),
        (Pure::Extract(lane), (Pure::Concat, halves)) => {
            Some(b.extract(halves[usize::from(lane / half)], (lane % half).into()))
        }
        (Pure::Extract(_), (Pure::Splat(_), scalar)) => Some(scalar[0]),
        _ => None,
    }
}
