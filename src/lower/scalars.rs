//! Scalar operations, in one lane or in many.

use super::bounds::require;
use super::lanes::{apply, by_lane, each_lane, lane, select};
use super::value::{Val, kind_of};
use super::{Lowering, calls};
use crate::ir::*;
use crate::lir::{Builder, Compare, Kind, Operand, Pure, Routine, Symbol};

pub fn unary(f: &mut Lowering, op: Unary, x: Var, result: Var) -> Val {
    let value = f.val(x);
    let instruction = match op {
        Unary::Neg => Pure::Neg,
        Unary::Abs => Pure::Abs,
        Unary::Sqrt => Pure::Sqrt,
        Unary::Floor => Pure::Floor,
        Unary::Ceil => Pure::Ceil,
        Unary::Not => return apply(f, [&value], |lir, [x]| lir.not(x)),
        Unary::IsNegativeZero => {
            return apply(f, [&value], |lir, x| {
                let bits = lir.pure(Pure::Bitcast(Kind::Int), &x);
                lir.compare(Compare::Eq, bits, bits.like(i64::MIN))
            });
        }
        Unary::Call(function) => return calls::function(f, function, x, result),
    };
    apply(f, [&value], |lir, x| lir.pure(instruction, &x))
}

pub fn binary(f: &mut Lowering, op: Binary, a: Var, b: Var) -> Val {
    match (op, f.vars.ty(a).scalar()) {
        (Binary::Powi, _) => calls::in_each_lane(f, Routine::Powi.into(), [a, b]),
        (Binary::Call(function), _) => calls::in_each_lane(f, Symbol::Math2(function), [a, b]),
        (Binary::Random(distribution), _) => {
            calls::in_each_lane(f, Symbol::Random(distribution), [a, b])
        }
        (Binary::Bits(Bits::Left), _) => shift(f, Pure::ShiftLeft, a, b),
        (Binary::Bits(Bits::Right), _) => shift(f, Pure::ShiftRight, a, b),
        (Binary::Div | Binary::Rem, Scalar::I64) => {
            by_lane(f, [a, b], |f, args, lane| divide(f, op, args, lane))
        }
        (Binary::Add | Binary::Sub, Scalar::F64) => add_or_subtract(f, op, a, b),
        (_, Scalar::I64) => integer(f, op, &f.val(a), &f.val(b)),
        _ => arithmetic(f, op, &f.val(a), &f.val(b)),
    }
}

/// A vector instruction shifts all of its lanes by one count.
fn shift(f: &mut Lowering, op: Pure, x: Var, count: Var) -> Val {
    match f.val(count) {
        Val::Uniform(count) => apply(f, [&f.val(x)], |lir, [x]| lir.pure(op, &[x, count])),
        _ => by_lane(f, [x, count], |f, args, _| f.lir.pure(op, &args)),
    }
}

fn add_or_subtract(f: &mut Lowering, op: Binary, a: Var, b: Var) -> Val {
    let contractions = &f.schedule.contractions;
    let factors = |var| {
        contractions
            .products
            .get(&var)
            .map(|pair| pair.map(|v| f.val(v)))
    };
    let ([x, y], addend, product_is_second) = match (factors(a), factors(b)) {
        (Some(factors), _) => (factors, f.val(b), false),
        (_, Some(factors)) => (factors, f.val(a), true),
        _ => return arithmetic(f, op, &f.val(a), &f.val(b)),
    };
    let is_total = [a, b].iter().any(|var| contractions.totals.contains(var));
    apply(f, [&x, &y, &addend], |lir, [mut x, y, mut addend]| {
        if is_total {
            let product = lir.mul(x, y);
            return match product_is_second {
                true => combine(lir, op, addend, product),
                false => combine(lir, op, product, addend),
            };
        }
        // The fused instruction absorbs a plain negation.
        match op {
            Binary::Sub if product_is_second => x = lir.unfolded(Pure::Neg, &[x]),
            Binary::Sub => addend = lir.unfolded(Pure::Neg, &[addend]),
            _ => {}
        }
        lir.mul_add(x, y, addend)
    })
}

/// A variable, which may be a fused product. It is zero in the lanes outside `mask`.
pub fn term(f: &mut Lowering, term: Var, mask: Option<Operand>) -> Val {
    let value = match f.schedule.contractions.products.get(&term) {
        Some(&[a, b]) => arithmetic(f, Binary::Mul, &f.val(a), &f.val(b)),
        None => f.val(term),
    };
    let nothing = Val::Uniform(empty_sum(kind_of(f.vars.ty(term).scalar())));
    match mask {
        Some(mask) => select(f, &Val::Varying(mask), &value, &nothing),
        None => value,
    }
}

/// A loop's sum with one more term, which may be a fused product, in the lanes of `mask`.
pub fn add_term(f: &mut Lowering, sum: &Val, added: Var, mask: Option<Operand>) -> Val {
    if !f.is_wide() || sum.is_uniform() {
        let term = term(f, added, mask);
        return arithmetic(f, Binary::Add, sum, &term);
    }
    let next = match f.schedule.contractions.products.get(&added) {
        Some(&[a, b]) => apply(f, [&f.val(a), &f.val(b), sum], |lir, [a, b, sum]| {
            lir.mul_add(a, b, sum)
        }),
        None => arithmetic(f, Binary::Add, sum, &f.val(added)),
    };
    match mask {
        Some(mask) => select(f, &Val::Varying(mask), &next, sum),
        None => next,
    }
}

/// What changes no sum, not even the sign of a zero.
pub fn empty_sum(kind: Kind) -> Operand {
    if kind == Kind::Float {
        Operand::float(-0.0)
    } else {
        Operand::int(0)
    }
}

/// Keeps an integer affine where it can.
pub fn integer(f: &mut Lowering, op: Binary, a: &Val, b: &Val) -> Val {
    let line = |value: &Val| match *value {
        Val::Uniform(first) => Some([first, Operand::int(0)]),
        Val::Affine { first, step } => Some([first, step]),
        _ => None,
    };
    let lines = line(a)
        .zip(line(b))
        .filter(|_| !(a.is_uniform() && b.is_uniform()));
    let [first, step] = match (op, lines) {
        (Binary::Add | Binary::Sub, Some((a, b))) => {
            [0, 1].map(|k| combine(&mut f.lir, op, a[k], b[k]))
        }
        (Binary::Mul, Some((line, _))) if b.is_uniform() => {
            line.map(|part| f.lir.mul(part, b.scalar()))
        }
        (Binary::Mul, Some((_, line))) if a.is_uniform() => {
            line.map(|part| f.lir.mul(part, a.scalar()))
        }
        _ => return arithmetic(f, op, a, b),
    };
    Val::Affine { first, step }
}

pub fn arithmetic(f: &mut Lowering, op: Binary, a: &Val, b: &Val) -> Val {
    apply(f, [a, b], |lir, [a, b]| combine(lir, op, a, b))
}

/// The processor would trap on a divisor of 0, and on -1 under the lowest integer.
fn divide(f: &mut Lowering, op: Binary, [a, b]: [Operand; 2], lane: Option<usize>) -> Operand {
    let zero = Operand::int(0);
    let is_nonzero = f.lir.compare(Compare::Ne, b, zero);
    require(f, is_nonzero, lane, Failure::DivisionByZero, [a, b]);
    let is_special = f.lir.compare(Compare::Below, b.plus(1), Operand::int(2));
    let divisor = f.lir.select(is_special, Operand::int(1), b);
    let result = f.lir.divide(a, divisor, op == Binary::Rem);
    let special = if op == Binary::Rem {
        zero
    } else {
        f.lir.sub(zero, a)
    };
    f.lir.select(is_special, special, result)
}

pub fn cast(f: &mut Lowering, to: Scalar, x: Var) -> Val {
    use Scalar::*;
    let value = f.val(x);
    let is_index =
        matches!(value, Val::Affine { .. }) && f.lanes.as_ref().is_some_and(|l| l.index == x);
    let instruction = match (f.vars.ty(x).scalar(), to) {
        (F32 | F64, F64) | (F32, F32) | (I32 | I64, I64) | (I32, I32) => return value,
        (F64, F32) => return apply(f, [&value], |lir, x| lir.pure(Pure::RoundToF32, &x)),
        (Bool, _) => {
            let one = if to.is_float() {
                Operand::float(1.0)
            } else {
                Operand::int(1)
            };
            return select(f, &value, &Val::Uniform(one), &Val::Uniform(one.like(0)));
        }
        (I64, F64) if is_index => return index_as_float(f, &value),
        (I32 | I64, F64) => Pure::ToFloat,
        (I32 | I64, F32) => Pure::RoundToF32,
        (I64, I32) => Pure::WrapToI32,
        (F32 | F64, I64) => Pure::ToInt,
        (F32 | F64, I32) => Pure::ToInt32,
        (_, Bool) => unreachable!("no cast gives a bool"),
    };
    if f.is_wide() && matches!(instruction, Pure::ToFloat | Pure::ToInt) {
        return apply(f, [&value], |lir, x| lir.pure(instruction, &x));
    }
    by_lane(f, [x], |f, x, _| f.lir.pure(instruction, &x))
}

/// Exact, since no loop lives to count 2⁵³ iterations.
fn index_as_float(f: &mut Lowering, index: &Val) -> Val {
    let first = lane(f, index, 0);
    let first = Val::Uniform(f.lir.pure(Pure::ToFloat, &[first]));
    let offsets = each_lane(f, |_, lane| Operand::float(lane as f64));
    arithmetic(f, Binary::Add, &first, &offsets)
}

pub fn combine(lir: &mut Builder, op: Binary, a: Operand, b: Operand) -> Operand {
    let instruction = match op {
        Binary::Add => Pure::Add,
        Binary::Sub => Pure::Sub,
        Binary::Mul => Pure::Mul,
        Binary::Div => Pure::Div,
        Binary::Max | Binary::Min => return extreme(lir, op == Binary::Max, a, b),
        Binary::Eq => Pure::Compare(Compare::Eq),
        Binary::Ne => Pure::Compare(Compare::Ne),
        Binary::Lt => Pure::Compare(Compare::Lt),
        Binary::Le => Pure::Compare(Compare::Le),
        Binary::And | Binary::Bits(Bits::And) => Pure::And,
        Binary::Or | Binary::Bits(Bits::Or) => Pure::Or,
        Binary::Bits(Bits::Xor) => Pure::Xor,
        _ => unreachable!("{op:?} is not one instruction"),
    };
    lir.pure(instruction, &[a, b])
}

fn extreme(lir: &mut Builder, is_max: bool, a: Operand, b: Operand) -> Operand {
    if a.kind != Kind::Float {
        let (low, high) = if is_max { (a, b) } else { (b, a) };
        let takes_second = lir.compare(Compare::Lt, low, high);
        return lir.select(takes_second, b, a);
    }
    // These give `a` if either is NaN.
    let ordered = lir.pure(if is_max { Pure::Greater } else { Pure::Lesser }, &[a, b]);
    let is_nan = lir.compare(Compare::Unordered, b, b);
    if !a.is_vector() {
        // NaN is rare, so a branch is the faster here.
        return lir.unfolded(Pure::Select, &[is_nan, b, ordered]);
    }
    // A mask of all ones is itself a NaN.
    let poison = lir.pure(Pure::Bitcast(Kind::Float), &[is_nan]);
    lir.or(ordered, poison)
}
