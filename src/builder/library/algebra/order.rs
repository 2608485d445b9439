//! Sorting, searching and interpolation.

use cotangent_runtime::{Algorithm, Builtin};

use super::external::Rules;
use super::matrices::{SCALAR, VECTOR};
use crate::builder::library::formula::Num;
use crate::builder::scalar::wide;
use crate::builder::{Builder, Domain, Term};
use crate::error::Result;
use crate::ir::{Binary, Scalar};

impl Builder {
    /// Stable, with NaN last.
    pub fn argsort(&self, vector: &Term) -> Result<Term> {
        let what = "`sort` or `argsort`";
        let [n] = self.dims_of_rank(what, vector)?;
        let scalar = wide(self.scalar_of(what, Domain::Numbers, vector)?);
        let keys = self.num(self.cast(vector, scalar)?.var());
        let call = self.external(Argsort(scalar), &[keys], &[]);
        call.ints(&[self.num(n)]).result().narrowed(Scalar::I64)
    }

    pub fn sort(&self, vector: &Term) -> Result<Term> {
        self.take(vector, &self.argsort(vector)?)
    }

    /// How many elements of a sorted vector come before `x`.
    pub fn searchsorted(&self, sorted: &Term, x: &Term) -> Result<Term> {
        let [n] = self.dims_of_rank("`searchsorted`", sorted)?;
        let scalar = self.scalar_of("`searchsorted`", Domain::Numbers, sorted)?;
        self.expect("the value of `searchsorted`", sorted.ty.element(), x)?;
        let (sorted, x) = (self.num(sorted.var()), self.num(x.var()).cast(wide(scalar)));
        let is_before = |i| {
            let element = sorted.at(&[i]);
            element.lt(x) | (x.binary(Binary::Ne, x) & element.eq(element))
        };
        bisect(self.num(n), is_before)?.narrowed(Scalar::I64)
    }

    /// Linear between the knots, and constant outside them. A knot takes the slope on its right.
    pub fn interp(&self, x: &Term, xs: &Term, ys: &Term) -> Result<Term> {
        let operands = [(x, SCALAR), (xs, VECTOR), (ys, VECTOR)];
        let (scalar, [x, xs, ys]) = self.floats("interp", operands)?;
        let n = xs.rows();
        n.require_size(ys.rows(), "the knots and the values of `interp`");
        n.gt(0_i64).or_fail("`interp` needs at least one knot");
        let (first, last) = (self.int(0), n - 1_i64);
        let right = bisect(n, |i| xs.at(&[i]).le(x))?.min(last);
        let left = (right - 1_i64).max(first);
        let is_above = x.gt(xs.at(&[last]));
        let between = || {
            let ([x0, x1], [y0, y1]) = (
                [left, right].map(|i| xs.at(&[i])),
                [left, right].map(|i| ys.at(&[i])),
            );
            let is_point = x0.eq(x1) & x.eq(x1);
            let weight = (x - x0) / is_point.select(1.0, x1 - x0);
            is_point.select(y1, y0 + weight * (y1 - y0))
        };
        let outside = || ys.at(&[is_above.select(last, first)]);
        (is_above | x.lt(xs.at(&[first])))
            .branch(outside, between)
            .narrowed(scalar)
    }
}

/// The first of `n` indices at which the test fails, or `n`. The steps are as many whatever it
/// gives, so that searches can run side by side.
fn bisect<'b>(n: Num<'b>, is_before: impl Fn(Num<'b>) -> Num<'b>) -> Result<Num<'b>> {
    let state =
        n.b.while_first(&[n.gt(0_i64), n.b.int(0), n + 1_i64], |state| {
            let (first, candidates) = (state[1], state[2]);
            let half = candidates / 2_i64;
            let (middle, rest) = (first + half, candidates - half);
            Ok(vec![
                rest.gt(1_i64),
                is_before(middle - 1_i64).select(middle, first),
                rest,
            ])
        })?;
    Ok(state[1])
}

struct Argsort(Scalar);

impl Rules for Argsort {
    fn name(&self) -> &str {
        "argsort"
    }

    fn builtin(&self) -> Option<Builtin> {
        Some(match self.0.is_float() {
            true => Algorithm::ArgsortFloats.into(),
            false => Algorithm::ArgsortIntegers.into(),
        })
    }
}
