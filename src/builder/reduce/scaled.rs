//! `norm` and `logsumexp`, whose terms overflow or vanish long before their results do.

use super::Extreme;
use crate::builder::scalar::widen;
use crate::builder::{Builder, Domain, Term};
use crate::error::Result;
use crate::ir::Binary::{Add, And, Div, Eq, Lt, Mul, Or, Sub};
use crate::ir::*;

/// A norm within this factor of 1 needs no scaling, up to its third derivative.
const MODERATE: f64 = 1e60;
/// Below this, the logarithm of `1 + remainder` has lost more than a digit.
const SMALL_REMAINDER: f64 = 0.125;

type Terms<'a, const N: usize> = &'a dyn Fn(&mut Emitter, Var) -> [Var; N];

/// Reduces each of the terms over the elements of the part of an array at these indices.
fn sweep<const N: usize>(
    e: &mut Emitter,
    array: Var,
    at: &[Var],
    output: &Output,
    terms: Terms<N>,
) -> [Var; N] {
    if at.len() == e.ty(array).rank() {
        let element = e.index(array, at);
        let x = widen(e, element);
        return terms(e, x);
    }
    let count = e.prim(Prim::Dim(at.len()), &[array]);
    let totals = e.counted(count, |e, i| {
        let parts = sweep(e, array, &[at, &[i]].concat(), output, terms);
        parts.map(|part| (output.clone(), part)).into()
    });
    std::array::from_fn(|k| totals[k])
}

fn sum(e: &mut Emitter, array: Var, term: impl Fn(&mut Emitter, Var) -> Var) -> Var {
    let output = Output::Sum(e.constant(0.0));
    sweep(e, array, &[], &output, &|e, x| [term(e, x)])[0]
}

fn is_within_factor(e: &mut Emitter, x: Var, factor: f64) -> Var {
    let (above, below) = (e.op(factor.recip(), Lt, x), e.op(x, Lt, factor));
    e.binary(And, above, below)
}

/// The root of a sum of squares, unless `size` is 0. Then it is 0, and so is its derivative.
fn root(e: &mut Emitter, size: Var, squares: impl FnOnce(&mut Emitter) -> Var) -> Var {
    let is_zero = e.op(size, Eq, 0.0);
    let root = |e: &mut Emitter| {
        let squares = squares(e);
        e.unary(Unary::Sqrt, squares)
    };
    e.either(is_zero, |e| e.constant(0.0), root)
}

/// One sweep, so that the elements need not be stored. It leaves a norm that needs scaling to the
/// fallback version.
fn unscaled_norm(e: &mut Emitter, array: Var) -> Var {
    // The magnitudes tell zeros from numbers whose squares vanish.
    let output = Output::Sum(e.constant(0.0));
    let [squares, magnitudes] = sweep(e, array, &[], &output, &|e, x| {
        let detached = e.detach(x);
        [e.op(x, Mul, x), e.unary(Unary::Abs, detached)]
    });
    root(e, magnitudes, |e| {
        let is_moderate = is_within_factor(e, squares, MODERATE * MODERATE);
        let doubt = e.choose(is_moderate, -0.0, f64::NAN);
        let doubted = e.op(squares, Add, doubt);
        e.prim(Prim::NanGuard, &[doubted])
    })
}

/// Scales by a power of two. It stops a little short of making the largest element 1, so that the
/// factor and its products with derivatives stay in range.
fn scaled_norm(e: &mut Emitter, array: Var) -> Var {
    let [largest] = sweep(e, array, &[], &Output::Max, &|e, x| {
        let detached = e.detach(x);
        [e.unary(Unary::Abs, detached)]
    });
    let is_moderate = is_within_factor(e, largest, MODERATE);
    let can_scale = is_within_factor(e, largest, f64::INFINITY);
    let cannot_scale = e.unary(Unary::Not, can_scale);
    let stays = e.binary(Or, is_moderate, cannot_scale);
    let factor = e.either(
        stays,
        |e| e.constant(1.0),
        |e| {
            let exponent = e.call(Function::Log2, largest);
            let share = e.op(exponent, Mul, -0.9375);
            let whole = e.cast(Scalar::I64, share);
            e.op(2.0, Binary::Powi, whole)
        },
    );
    let squares = sum(e, array, |e, x| {
        let scaled = e.op(x, Mul, factor);
        e.op(scaled, Mul, scaled)
    });
    let scaled = root(e, squares, |_| squares);
    e.op(scaled, Div, factor)
}

/// Where the largest element is finite, or `-inf`.
fn shifted_logsumexp(e: &mut Emitter, array: Var, largest: Var) -> Var {
    let is_finite = e.magnitude_is(largest, Lt, f64::INFINITY);
    let shift = e.choose(is_finite, largest, 0.0);
    let weight = |e: &mut Emitter, x: Var| {
        let shifted = e.op(x, Sub, shift);
        e.call(Function::Exp, shifted)
    };
    let total = sum(e, array, weight);
    // Where every term is 0, the logarithm of 1 keeps the gradient at 0 rather than NaN.
    let is_nothing = e.op(largest, Eq, f64::NEG_INFINITY);
    let pad = e.choose(is_nothing, 1.0, 0.0);
    let padded = e.op(total, Add, pad);
    let log = e.call(Function::Log, padded);

    // Beside the largest term, which is 1, a remainder is rounded away. That shows only where the
    // result is small too. The derivatives need no mending.
    let is_lost = e.op(total, Lt, 1.0 + SMALL_REMAINDER);
    let is_small = e.magnitude_is(largest, Lt, SMALL_REMAINDER);
    let shows = e.binary(And, is_lost, is_small);
    let mend = |e: &mut Emitter| {
        let remainder = sum(e, array, |e, x| {
            let (is_other, weight) = (e.op(x, Lt, largest), weight(e, x));
            let term = e.choose(is_other, weight, 0.0);
            e.detach(term)
        });
        let (precise, rough) = (e.call(Function::Log1p, remainder), e.detach(log));
        e.op(precise, Sub, rough)
    };
    let error = e.either(shows, mend, |e| e.constant(0.0));
    let mended = e.op(log, Add, error);
    e.op(mended, Add, largest)
}

impl Builder {
    pub fn norm(&self, array: &Term) -> Result<Term> {
        let (scalar, dims) = self.numbers("`norm`", Domain::Floats, array)?;
        self.reserve_depth(dims.len() + 1)?;
        let array = array.var();
        let norm = self.emit(|e| {
            // The square of an `f32` is always a moderate `f64`.
            if scalar == Scalar::F32 {
                let squares = sum(e, array, |e, x| e.op(x, Mul, x));
                return root(e, squares, |_| squares);
            }
            let is_fallback = e.prim(Prim::IsFallback, &[]);
            e.either(
                is_fallback,
                |e| scaled_norm(e, array),
                |e| unscaled_norm(e, array),
            )
        });
        self.narrow(scalar, norm)
    }

    pub fn logsumexp(&self, array: &Term) -> Result<Term> {
        let (scalar, dims) = self.numbers("`logsumexp`", Domain::Floats, array)?;
        self.reserve_depth(dims.len() + 2)?;
        let (largest, is_overwhelmed) = self.emit(|e| {
            let [largest] = sweep(e, array.var(), &[], &Output::Max, &|e, x| [e.detach(x)]);
            // In the fast version an infinite element has a NaN slope, which leads here.
            let is_fallback = e.prim(Prim::IsFallback, &[]);
            let is_infinite = e.op(largest, Eq, f64::INFINITY);
            (largest, e.binary(And, is_infinite, is_fallback))
        });
        let usual = || {
            self.narrow(
                scalar,
                self.emit(|e| shifted_logsumexp(e, array.var(), largest)),
            )
        };
        self.branch_on(
            is_overwhelmed,
            || self.extreme(Extreme::Maximum, array),
            usual,
        )
    }
}
