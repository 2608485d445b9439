//! The exponential of singles.
//!
//! A result that is no normal `f32` is computed as a float, in a cold branch. A derivative needs
//! its digits, since that is an `f64`.

use std::f64::consts::LOG2_E;

use super::constants::{EXP_SINGLE, LN_2_SINGLE};
use super::number::Number;
use super::{Partial, code, exponential};
use crate::ir::{Function, Saturation, Scalar};
use crate::lir::{Access, Kind, Operand, Pure};
use crate::lower::Lowering;
use crate::lower::control::{count_to, unless};

/// Up to this magnitude, the exponential is a normal `f32`.
const LARGEST: f64 = 87.0;
/// Adding this rounds to an integer, and leaves that as a biased exponent in the low bits.
const ROUNDER: f64 = ((3 << 22) + 127) as f64;

/// Rounded to `f32`s, as floats.
pub fn exp(f: &mut Lowering, x: Operand) -> Operand {
    let (usual, holds) = usual(f, x);
    let [singles] = unless(f, holds, [usual], |f| {
        let floats = anywhere(f, x, usual);
        [f.lir.pure(Pure::ToSingle, &[floats])]
    });
    f.lir.pure(Pure::FromSingle, &[singles])
}

/// With the range of floats, and rounded to `f32`s.
pub fn exp_and_rounded(f: &mut Lowering, x: Operand) -> [Operand; 2] {
    let (usual, holds) = usual(f, x);
    let floats = f.lir.pure(Pure::FromSingle, &[usual]);
    unless(f, holds, [floats; 2], |f| {
        let floats = anywhere(f, x, usual);
        [floats, f.lir.pure(Pure::RoundToF32, &[floats])]
    })
}

/// The singles, and whether all are right.
fn usual(f: &mut Lowering, x: Operand) -> (Operand, Operand) {
    let code = code(f);
    let Partial { value, holds } = sequence(code.number(x));
    let (value, holds) = (value.operand, holds.operand);
    (value, f.lir.all(holds))
}

/// It holds by pairs of lanes.
fn sequence(x: Number) -> Partial {
    let index = x.mul_add(LOG2_E, ROUNDER);
    let k = index - ROUNDER;
    let r = k.mul_add(-LN_2_SINGLE[1], k.mul_add(-LN_2_SINGLE[0], x));
    let growth = (r * r).mul_add(r.polynomial(&EXP_SINGLE), r);
    // The shift moves bits from one lane of a pair to the other, below its exponent.
    let shifted = index.bits().shift_left(23);
    let power = shifted.unary(Pure::Bitcast(Kind::Single)) & f64::INFINITY;
    Partial {
        value: power.mul_add(growth, power),
        holds: x.abs().at_most(LARGEST).bits().equals(x.abs().bits()),
    }
}

/// As floats. It loops over registers in memory, so that the usual path need not spill for it.
fn anywhere(f: &mut Lowering, x: Operand, usual: Operand) -> Operand {
    let (lanes, step) = (
        usize::from(x.lanes),
        f.schedule.isa.lanes().min(x.lanes.into()),
    );
    let slot = f.lir.reserve(16 * lanes);
    let start = f.lir.slot_address(slot);
    let rows = [0, 4, 8].map(|bytes| start.plus(bytes * lanes as i64));
    f.lir.store(Access::Plain, rows[0], x);
    f.lir.store(Access::Plain, rows[1], usual);
    count_to(f, Operand::int((lanes / step) as i64), |f, part| {
        let mut at = |row: usize, bytes: usize| {
            let offset = f.lir.mul(part, Operand::int((bytes * step) as i64));
            f.lir.add(rows[row], offset)
        };
        let (from, to) = ([at(0, 4), at(1, 4)], at(2, 8));
        let [x, usual] = from.map(|from| f.lir.load_lanes(Access::Narrow, Kind::Float, step, from));
        let code = code(f);
        let value = mended(code.number(x), code.number(usual)).operand;
        f.lir.store(Access::Plain, to, value);
    });
    f.lir.load_lanes(Access::Plain, Kind::Float, lanes, rows[2])
}

/// A lane keeps its `usual` value where that is right.
fn mended<'a>(x: Number<'a>, usual: Number<'a>) -> Number<'a> {
    let saturation = Saturation::of(Function::Exp, Scalar::F32).and_then(Saturation::low);
    let is_live = x.greater(saturation.expect("a bound"));
    let far = is_live.select(exponential::exp(x), 0.0);
    x.abs().greater(LARGEST).select(far, usual)
}
