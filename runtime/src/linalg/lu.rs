//! Elimination with partial pivoting, and what its factors give.

use std::f64::consts::LN_2;

use super::{Triangle, subtract_multiple, transpose};
use crate::kernel::{Host, Outcome, Refusal};

/// `P A = L U`.
#[derive(Clone, Copy)]
pub struct Lu<'a> {
    /// `L` without its unit diagonal, and `U`, in one column-major matrix.
    pub factors: &'a [f64],
    /// For each row of `P A`, the row of `A` that it is.
    pub rows: &'a [i64],
}

/// A determinant, in two forms.
pub struct Determinant {
    /// It overflows or underflows only if the exact one does.
    pub value: f64,
    /// The logarithm of its magnitude.
    pub log: f64,
    /// The determinant of `P`.
    pub parity: f64,
}

/// Fills the fields of an [`Lu`]. A singular matrix has finite factors, with a zero pivot.
#[cfg_attr(not(feature = "faer"), expect(unused_variables))]
pub fn lu(
    host: &mut Host,
    a: &[f64],
    factors: &mut [f64],
    rows: &mut [i64],
) -> Result<Determinant, Refusal> {
    let n = rows.len();
    transpose(a, n, factors);
    #[cfg(feature = "faer")]
    if super::large::pays(host, n) {
        let swaps = super::large::lu(host, factors, rows)?;
        // `faer` multiplies by a pivot's reciprocal, which leaves NaN after one that has none.
        if (0..n).all(|k| factors[k * n + k].is_normal()) {
            return Ok(determinant(factors, n, swaps));
        }
        transpose(a, n, factors);
    }
    let swaps = eliminate(factors, rows);
    Ok(determinant(factors, n, swaps))
}

/// Gives the number of swaps.
fn eliminate(factors: &mut [f64], rows: &mut [i64]) -> usize {
    let (n, mut swaps) = (rows.len(), 0);
    (0..).zip(&mut *rows).for_each(|(i, row)| *row = i);
    for k in 0..n {
        let column = &factors[k * n..][..n];
        let larger = |best: usize, i: usize| match column[i].abs() > column[best].abs() {
            true => i,
            false => best,
        };
        let best = (k + 1..n).fold(k, larger);
        if best != k {
            factors.chunks_exact_mut(n).for_each(|c| c.swap(k, best));
            rows.swap(k, best);
            swaps += 1;
        }
        let (column, later) = factors[k * n..].split_at_mut(n);
        let (pivot, below) = (column[k], &mut column[k + 1..]);
        if pivot != 0.0 {
            below.iter_mut().for_each(|x| *x /= pivot);
        }
        for other in later.chunks_exact_mut(n) {
            let factor = other[k];
            subtract_multiple(&mut other[k + 1..], factor, below);
        }
    }
    swaps
}

fn determinant(factors: &[f64], n: usize, swaps: usize) -> Determinant {
    const SAFE: std::ops::Range<f64> = 1e-100..1e100;
    let parity = if swaps.is_multiple_of(2) { 1.0 } else { -1.0 };
    let (mut product, mut exponent) = (parity, 0_i32);
    let mut tame = |x: f64| match SAFE.contains(&x.abs()) {
        true => x,
        false => {
            let (fraction, power) = libm::frexp(x);
            exponent = exponent.saturating_add(power);
            fraction
        }
    };
    for k in 0..n {
        let pivot = tame(factors[k * n + k]);
        product = tame(product * pivot);
    }
    Determinant {
        value: libm::scalbn(product, exponent) + 0.0,
        log: libm::log(product.abs()) + f64::from(exponent) * LN_2,
        parity,
    }
}

impl Lu<'_> {
    fn triangle(&self, is_lower: bool) -> Triangle<'_> {
        Triangle {
            elements: self.factors,
            size: self.rows.len(),
            is_by_columns: true,
            is_lower,
            is_unit: is_lower,
        }
    }

    /// Solves `A x = b`, or `Aᵀ x = b`, for each column of `b`.
    pub fn solve(&self, host: &mut Host, is_transposed: bool, b: &[f64], x: &mut [f64]) -> Outcome {
        let Some(columns @ 1..) = b.len().checked_div(self.rows.len()) else {
            return Ok(());
        };
        let [l, u] = [true, false].map(|half| self.triangle(half).transposed_if(is_transposed));
        let starts = self.rows.iter().map(|&row| row as usize * columns);
        // A call to copy one number would take longer than its part of the solve.
        let copy = |to: &mut [f64], from: &[f64]| match to {
            [to] => *to = from[0],
            _ => to.copy_from_slice(from),
        };
        if !is_transposed {
            let rows = x.chunks_exact_mut(columns).zip(starts);
            rows.for_each(|(row, start)| copy(row, &b[start..][..columns]));
            l.solve(host, x);
            u.solve(host, x);
            return Ok(());
        }
        host.with_floats(b.len(), |host, y| {
            y.copy_from_slice(b);
            u.solve(host, y);
            l.solve(host, y);
            let rows = y.chunks_exact(columns).zip(starts);
            rows.for_each(|(row, start)| copy(&mut x[start..][..columns], row));
            Ok(())
        })
    }

    /// Writes `A⁻¹`, or `A⁻ᵀ`.
    pub fn invert(&self, host: &mut Host, is_transposed: bool, to: &mut [f64]) -> Outcome {
        let n = self.rows.len();
        #[cfg(feature = "faer")]
        if n >= super::large::LEAST_RECURSIVE && super::large::pays(host, n) {
            if is_transposed {
                return super::large::inverse(host, *self, to);
            }
            return host.with_floats(n * n, |host, columns| {
                super::large::inverse(host, *self, columns)?;
                transpose(columns, n, to);
                Ok(())
            });
        }
        host.with_floats(n * n, |host, identity| {
            (0..n).for_each(|k| identity[k * n + k] = 1.0);
            self.solve(host, is_transposed, identity, to)
        })
    }

    /// The matrix of cofactors, `det(A) A⁻ᵀ`, which exists for a singular matrix too.
    pub fn cofactors(&self, host: &mut Host, [det, parity]: [f64; 2], to: &mut [f64]) -> Outcome {
        let n = self.rows.len();
        host.with_floats(n * n, |host, y| {
            if det.is_normal() {
                (0..n).for_each(|k| y[k * n + k] = det);
                self.triangle(false).transposed_if(true).solve(host, y);
            } else {
                self.cofactors_of_u(parity, y);
            }
            self.triangle(true).transposed_if(true).solve(host, y);
            for (row, &place) in y.chunks_exact(n.max(1)).zip(self.rows) {
                to[place as usize * n..][..n].copy_from_slice(row);
            }
            Ok(())
        })
    }

    /// Back substitution with its divisions multiplied out. Row `j` is column `j` of the adjugate.
    fn cofactors_of_u(&self, scale: f64, to: &mut [f64]) {
        let n = self.rows.len();
        let u = |i: usize, j: usize| self.factors[j * n + i];
        for (j, row) in to.chunks_exact_mut(n.max(1)).enumerate() {
            row[j] = 1.0;
            for i in (0..j).rev() {
                let horner = |sum: f64, k: usize| sum * u(k, k) - u(i, k) * row[k];
                row[i] = (i + 1..=j).rev().fold(0.0, horner);
            }
            let mut outside = (j + 1..n).fold(scale, |all, k| all * u(k, k));
            for (i, x) in row[..=j].iter_mut().enumerate() {
                *x *= outside;
                outside *= u(i, i);
            }
        }
    }
}
