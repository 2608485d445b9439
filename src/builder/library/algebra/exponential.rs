//! The matrix exponential, by scaling and squaring with the Padé approximant of degree 13. It is
//! ordinary code, and its derivatives are those of the approximant.

use std::f64::consts::LN_2;

use super::solve::Factored;
use crate::builder::library::formula::Num;
use crate::builder::{Builder, Term};
use crate::error::Result;
use crate::ir::{Binary, Scalar, Unary};

const DEGREE: usize = 13;
/// Up to this [`growth`], the approximant and its derivative are right to rounding.
const LARGEST_GROWTH: f64 = 4.25;
/// Enough for any finite norm.
const MOST_SQUARINGS: i64 = 1022;

impl Builder {
    pub fn expm(&self, a: &Term) -> Result<Term> {
        let (scalar, a, n) = self.square("expm", a)?;
        let needed = ((growth(a, n) / LARGEST_GROWTH).log() / LN_2).unary(Unary::Ceil);
        let squarings = needed.cast(Scalar::I64).max(0_i64).min(MOST_SQUARINGS);
        let scale = self.num(0.5).binary(Binary::Powi, squarings);
        let change = pade(a.mapped(|x, _| x * scale));
        let start = with_changes(
            n,
            |i, j| change.at(&[i, j]) + i.eq(j).select(1.0, 0.0),
            |i| change.at(&[i, i]),
        );
        let [last, _] = squarings.scan(start, |state, i| [square(state, n), i]);
        n.grid(n, |i, j| last.at(&[i, j])).narrowed(scalar)
    }
}

/// A matrix, and below it a row of its diagonal less 1. A slow mode beside a fast one is scaled so
/// far down that its digits would be lost in that 1.
fn with_changes<'b>(
    n: Num<'b>,
    element: impl Fn(Num<'b>, Num<'b>) -> Num<'b>,
    change: impl Fn(Num<'b>) -> Num<'b>,
) -> Num<'b> {
    (n + 1_i64).grid(n, |i, j| i.lt(n).branch(|| element(i, j), || change(j)))
}

/// From one matrix [`with_changes`] to its square.
fn square<'b>(state: Num<'b>, n: Num<'b>) -> Num<'b> {
    let m = n.grid(n, |i, j| state.at(&[i, j]));
    let changes = n.build(|i| {
        let others = n.sum(|k| i.eq(k).select(0.0, m.at(&[i, k]) * m.at(&[k, i])));
        state.at(&[n, i]) * (m.at(&[i, i]) + 1.0) + others
    });
    let product = m.times(m);
    let element = |i: Num<'b>, j: Num<'b>| {
        let change = changes.at(&[i]);
        (i.eq(j) & change.abs().lt(0.5)).select(change + 1.0, product.at(&[i, j]))
    };
    with_changes(n, element, |i| changes.at(&[i]))
}

/// A bound on the `k`th root of the norm of `aᵏ`, for each power in the approximant's error. It can
/// be far below the norm, as for a triangle with large elements, and each needless squaring doubles
/// the rounding error.
fn growth<'b>(a: Num<'b>, n: Num<'b>) -> Num<'b> {
    // The sums of the rows of `|a|ᵏ`, for each `k` in turn.
    let mut sums = n.build(|_| a.b.num(1.0));
    let norms: [Num<'b>; 6] = std::array::from_fn(|_| {
        sums = n.build(|i| n.sum(|j| a.at(&[i, j]).abs() * sums.at(&[j])));
        n.largest(|i| sums.at(&[i]))
    });
    // Those powers, from the 27th on, are products of fifth and sixth ones.
    let roots = (norms[4].log() / 5.0).max(norms[5].log() / 6.0).exp();
    roots.lt(norms[0]).select(roots, norms[0])
}

/// The exponential less the identity.
fn pade<'b>(a: Num<'b>) -> Num<'b> {
    let mut c = [1.0; DEGREE + 1];
    for k in 0..DEGREE {
        c[k + 1] = c[k] * (DEGREE - k) as f64 / ((2 * DEGREE - k) * (k + 1)) as f64;
    }
    let square = a.times(a);
    let fourth = square.times(square);
    let sixth = fourth.times(square);
    // The three terms after `c[k]`, at every other degree.
    let terms = |k: usize, at: &[Num<'b>]| {
        c[k + 2] * square.at(at) + c[k + 4] * fourth.at(at) + c[k + 6] * sixth.at(at)
    };
    let [even, odd] = [0, 1].map(|k| {
        let high = sixth.times(a.mapped(|_, at| terms(k + 6, at)));
        high.mapped(|x, at| x + terms(k, at) + at[0].eq(at[1]).select(c[k], 0.0))
    });
    let odd = a.times(odd);
    Factored::new(even.minus(odd)).solve(odd.plus(odd), false)
}
