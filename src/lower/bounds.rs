//! Checks: leaving out those that are proved, and failing.

use super::Lowering;
use super::lanes::{is_active, lane, vector};
use super::value::Val;
use crate::ir::*;
use crate::lir::{Compare, Operand};

/// Fails unless the condition holds, or the lane that it is about is inactive.
pub fn require(
    f: &mut Lowering,
    holds: Operand,
    lane: Option<usize>,
    failure: Failure,
    [a, b]: [Operand; 2],
) {
    let holds = match lane.and_then(|lane| is_active(f, lane)) {
        Some(active) => {
            let inactive = f.lir.not(active);
            f.lir.or(holds, inactive)
        }
        None => holds,
    };
    if holds.known() != Some(1) {
        let status = f.status(failure);
        f.lir.fail(holds, false, &[status, a, b]);
    }
}

/// Fails, with no values to report, if the condition holds.
pub fn forbid(f: &mut Lowering, condition: Operand, failure: Failure) {
    let (status, zero) = (f.status(failure), Operand::int(0));
    f.lir.fail(condition, true, &[status, zero, zero]);
}

/// Fails if what a call gave is `code`. The callee has reported the values.
pub fn fail_on(f: &mut Lowering, given: Operand, code: i64, failure: Failure) {
    let (failed, status) = (
        f.lir.compare(Compare::Eq, given, Operand::int(code)),
        f.status(failure),
    );
    f.lir.fail(failed, true, &[status]);
}

/// Fails as one of our own functions did, if it did.
pub fn pass_on(f: &mut Lowering, status: Operand) {
    let succeeded = f.lir.compare(Compare::Eq, status, Operand::int(0));
    f.lir.fail(succeeded, false, &[status]);
}

/// A count as a size: 0 if it is negative.
pub fn size(f: &mut Lowering, count: Operand) -> Operand {
    if f.facts.is_natural(count) {
        return f.facts.canonical(count);
    }
    let is_negative = f.lir.compare(Compare::Lt, count, Operand::int(0));
    let size = f.lir.select(is_negative, Operand::int(0), count);
    f.facts.note_natural(size);
    size
}

/// As [`size`] in each active lane, and 0 in the others.
pub fn size_in_lanes(f: &mut Lowering, count: &Val) -> Operand {
    let counts = vector(f, count);
    let is_positive = f.lir.compare(Compare::Lt, counts.like(0), counts);
    let kept = (f.active()).map_or(is_positive, |active| f.lir.and(active, is_positive));
    f.lir.select(kept, counts, counts.like(0))
}

pub fn sizes(f: &mut Lowering, counts: &[Var]) -> crate::lir::Operands {
    let each = |&count: &Var| match f.val(count) {
        Val::Uniform(count) => size(f, count),
        counts => size_in_lanes(f, &counts),
    };
    counts.iter().map(each).collect()
}

/// Fails unless two integers, either of which may be a vector, pass the failure's test.
pub fn require_sizes(f: &mut Lowering, failure: Failure, a: Operand, b: Operand) {
    require_of_values(f, &failure, &Val::of(a), &Val::of(b));
}

pub fn require_of_values(f: &mut Lowering, failure: &Failure, a: &Val, b: &Val) {
    match (a, b) {
        (&Val::Uniform(a), &Val::Uniform(b)) => require_test(f, failure.clone(), a, b, None),
        _ => require_in_lanes(f, failure, a, b),
    }
}

pub fn check(f: &mut Lowering, failure: &Failure, a: Var, b: Var) {
    match (failure.test(), f.val(a), f.val(b)) {
        (Test::Within, _, Val::Uniform(size)) if f.facts.is_natural(size) => {
            require_within(f, a, size, failure);
        }
        (_, a, b) => require_of_values(f, failure, &a, &b),
    }
}

/// Fails as the first active lane that does not pass the failure's test.
pub fn require_in_lanes(f: &mut Lowering, failure: &Failure, a: &Val, b: &Val) {
    if !f.is_wide() {
        for k in 0..f.width() {
            let [a, b] = [a, b].map(|value| lane(f, value, k));
            require_test(f, failure.clone(), a, b, Some(k));
        }
        return;
    }
    let [x, y] = [a, b].map(|value| vector(f, value));
    let fails = match (failure.test(), b) {
        (Test::Within, &Val::Uniform(limit)) => {
            let limit = size(f, limit);
            let limit = f.lir.splat(limit, f.width());
            let is_within = f.lir.compare(Compare::Below, x, limit);
            f.lir.not(is_within)
        }
        (Test::Within, _) => {
            let is_negative = f.lir.compare(Compare::Lt, x, x.like(0));
            let is_past = f.lir.compare(Compare::Le, y, x);
            f.lir.or(is_negative, is_past)
        }
        (Test::AtMost, _) => f.lir.compare(Compare::Lt, y, x),
        (Test::Equal, _) => f.lir.compare(Compare::Ne, x, y),
        (Test::Never, _) => f.lir.splat(Operand::bool(true), f.width()),
    };
    let fails = f.active().map_or(fails, |active| f.lir.and(active, fails));
    let status = f.status(failure.clone());
    let y = if b.is_uniform() { b.scalar() } else { y };
    f.lir.fail(fails, true, &[status, x, y]);
}

pub fn require_test(
    f: &mut Lowering,
    failure: Failure,
    a: Operand,
    b: Operand,
    lane: Option<usize>,
) {
    let (test, a, b) = (failure.test(), f.facts.canonical(a), f.facts.canonical(b));
    let holds = match test {
        Test::Within => {
            let size = size(f, b);
            f.lir.compare(Compare::Below, a, size)
        }
        Test::AtMost if a == Operand::int(0) && f.facts.is_natural(b) => Operand::bool(true),
        Test::AtMost => f.lir.compare(Compare::Le, a, b),
        Test::Equal => f.lir.compare(Compare::Eq, a, b),
        Test::Never => Operand::bool(false),
    };
    require(f, holds, lane, failure, [a, b]);
    match test {
        Test::Equal if lane.is_none() => f.facts.note_equal(a, b),
        Test::AtMost if lane.is_none() && f.facts.is_natural(a) => f.facts.note_natural(b),
        _ => {}
    }
}

pub fn is_proved(f: &Lowering, index: Var, size: Operand) -> bool {
    let size = f.facts.canonical(size);
    let is_below_count = |&count: &Var| {
        let trip_count = f.facts.canonical(f.scalar(count));
        size.minus(trip_count).is_some_and(|spare| {
            spare == 0 || ((0..1 << 32).contains(&spare) && f.facts.is_natural(trip_count))
        }) || is_proved(f, count, size)
    };
    f.facts.is_within(index, size) || f.facts.counts.get(&index).is_some_and(is_below_count)
}

/// Gives whether the index is then within bounds in every lane that is present, active or not.
pub fn require_within(f: &mut Lowering, index: Var, size: Operand, failure: &Failure) -> bool {
    if !size.is_vector() && is_proved(f, index, size) {
        return true;
    }
    let value = f.val(index);
    // The range says nothing of inactive lanes, and neither does the check.
    let known = f.facts.canonical(size).known();
    let is_in_range = known.is_some_and(|size| f.schedule.ranges.is_within(index, size));
    if !is_in_range && !f.facts.is_within_active(index, size) {
        require_value_within(f, &value, size, failure);
    }
    let is_safe = value.is_uniform() || !f.diverges();
    match is_safe && !size.is_vector() {
        true => f.facts.note_within(index, size),
        false => f.facts.note_within_active(index, size),
    }
    is_safe
}

pub fn require_value_within(f: &mut Lowering, index: &Val, size: Operand, failure: &Failure) {
    let is_short = |step: &Operand| step.known().is_some_and(|step| i32::try_from(step).is_ok());
    match index {
        _ if size.is_vector() => require_in_lanes(f, failure, index, &Val::Varying(size)),
        Val::Uniform(index) => require_test(f, failure.clone(), *index, size, None),
        Val::Affine { step, .. } if is_short(step) && !f.diverges() => {
            for k in [0, f.width() - 1] {
                let end = lane(f, index, k);
                require_test(f, failure.clone(), end, size, None);
            }
        }
        _ => require_in_lanes(f, failure, index, &Val::Uniform(size)),
    }
}
