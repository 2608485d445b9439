//! Triangular solves and products, and the Cholesky factor.

use super::{dot, product, subtract_multiple};
use crate::kernel::{Host, Outcome};

/// One triangle of a square matrix. The rest is never read.
#[derive(Clone, Copy)]
pub struct Triangle<'a> {
    /// The whole matrix.
    pub elements: &'a [f64],
    /// Its rows.
    pub size: usize,
    /// Whether the elements are in column-major order.
    pub is_by_columns: bool,
    /// Whether this is the lower triangle.
    pub is_lower: bool,
    /// Whether the diagonal is taken to be 1.
    pub is_unit: bool,
}

impl Triangle<'_> {
    /// The transpose, if `wanted`.
    pub fn transposed_if(self, wanted: bool) -> Self {
        Self {
            is_by_columns: self.is_by_columns != wanted,
            is_lower: self.is_lower != wanted,
            ..self
        }
    }

    /// Replaces right-hand sides, a column each, with the solutions.
    #[cfg_attr(not(feature = "faer"), expect(unused_variables))]
    pub fn solve(self, host: &Host, x: &mut [f64]) {
        let n = self.size;
        match x.len().checked_div(n).unwrap_or(0) {
            0 => {}
            1 => self.solve_vector(x),
            #[cfg(feature = "faer")]
            columns if super::large::pays(host, n) => super::large::solve(self, columns, x),
            columns => self.solve_rows(columns, x),
        }
    }

    /// The unknowns in the order in which they are found.
    fn order(self) -> impl Iterator<Item = usize> {
        let (n, is_lower) = (self.size, self.is_lower);
        (0..n).map(move |step| if is_lower { step } else { n - 1 - step })
    }

    fn solve_vector(self, x: &mut [f64]) {
        let n = self.size;
        for i in self.order() {
            let line = &self.elements[i * n..][..n];
            let part = match self.is_lower != self.is_by_columns {
                true => 0..i,
                false => i + 1..n,
            };
            if !self.is_by_columns {
                x[i] -= dot(&line[part.clone()], &x[part.clone()]);
            }
            if !self.is_unit {
                x[i] /= line[i];
            }
            if self.is_by_columns {
                let known = x[i];
                subtract_multiple(&mut x[part.clone()], known, &line[part]);
            }
        }
    }

    fn solve_rows(self, columns: usize, x: &mut [f64]) {
        let n = self.size;
        let at = |i, j| {
            self.elements[if self.is_by_columns {
                j * n + i
            } else {
                i * n + j
            }]
        };
        for i in self.order() {
            let (before, rest) = x.split_at_mut(i * columns);
            let (row, after) = rest.split_at_mut(columns);
            let (first, known) = if self.is_lower {
                (0, before)
            } else {
                (i + 1, after)
            };
            for (j, known) in (first..).zip(known.chunks_exact(columns)) {
                subtract_multiple(row, at(i, j), known);
            }
            if !self.is_unit {
                row.iter_mut().for_each(|x| *x /= at(i, i));
            }
        }
    }
}

/// The lower triangle of `l m`, or of `lᵀ m`. Both factors have zeros above their diagonals, and
/// so has the result.
pub fn triangle_product(host: &Host, n: usize, l: (&[f64], bool), m: &[f64], to: &mut [f64]) {
    match () {
        #[cfg(feature = "faer")]
        () if n >= super::large::LEAST_RECURSIVE && super::large::pays(host, n) => {
            super::large::triangle_product(n, l, m, to)
        }
        () => product(host, [n; 3], l, (m, false), to),
    }
    (0..n).for_each(|i| to[i * n..][i + 1..n].fill(0.0));
}

/// Writes the lower triangle of `l`, from that of `a`. It is all NaN unless each pivot is positive.
#[cfg_attr(not(feature = "faer"), expect(unused_variables))]
pub fn cholesky(host: &mut Host, n: usize, a: &[f64], l: &mut [f64]) -> Outcome {
    let is_definite = match () {
        #[cfg(feature = "faer")]
        () if super::large::pays(host, n) => super::large::cholesky(host, n, a, l)?,
        () => cholesky_by_rows(n, a, l),
    };
    if !is_definite {
        (0..n).for_each(|i| l[i * n..][..=i].fill(f64::NAN));
    }
    Ok(())
}

fn cholesky_by_rows(n: usize, a: &[f64], l: &mut [f64]) -> bool {
    (0..n).all(|i| {
        let (above, row) = l.split_at_mut(i * n);
        for (j, other) in above.chunks_exact(n).enumerate() {
            row[j] = (a[i * n + j] - dot(&row[..j], &other[..j])) / other[j];
        }
        let pivot = a[i * n + i] - dot(&row[..i], &row[..i]);
        row[i] = pivot.sqrt();
        pivot > 0.0
    })
}
