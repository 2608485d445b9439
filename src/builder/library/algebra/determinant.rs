//! The determinant, whose gradient is the cofactors, and its logarithm, whose gradient is `a⁻ᵀ`.

use cotangent_runtime::{Algorithm, Builtin};

use super::external::{Code, Rules, Site};
use super::solve::{Factored, eliminate};
use crate::builder::library::formula::Num;
use crate::builder::{Builder, Term};
use crate::error::Result;
use crate::ir::Situation;

/// The most rows for which the determinant is differentiated as a polynomial.
const EXPANDED: usize = 4;
/// With pivots further apart than this, derivatives of the inverse cancel too much to give those
/// of the cofactors.
const NEARLY_SINGULAR: f64 = 1e-7;

impl Builder {
    pub fn det(&self, a: &Term) -> Result<Term> {
        let (scalar, a, _) = self.square("det", a)?;
        Determinant::Value.of(a).narrowed(scalar)
    }

    /// The logarithm of the determinant's magnitude.
    pub fn log_det(&self, a: &Term) -> Result<Term> {
        let (scalar, a, _) = self.square("log_det", a)?;
        Determinant::Log.of(a).narrowed(scalar)
    }
}

/// Each takes what the factorisation gave, the number of rows, and the matrix.
#[derive(Clone, Copy, PartialEq)]
enum Determinant {
    Value,
    Log,
    Cofactors,
}

const VALUE: usize = 2;
const LOG: usize = 3;
const ROWS: usize = 5;

impl Determinant {
    fn of(self, a: Num) -> Num {
        let (Factored { lu, .. }, determinant) = Factored::with_determinant(a);
        self.call(&[&lu[..], &determinant, &[a.rows(), a]].concat())
    }

    fn call<'b>(self, args: &[Num<'b>]) -> Num<'b> {
        let (constants, a) = args.split_at(ROWS + 1);
        let shape = if self == Self::Cofactors {
            &[args[ROWS]; 2][..]
        } else {
            &[]
        };
        a[0].b.external(self, constants, a).floats(shape).result()
    }
}

impl Rules for Determinant {
    fn name(&self) -> &str {
        match self {
            Self::Value => "det",
            Self::Log => "log_det",
            Self::Cofactors => "cofactors",
        }
    }

    fn builtin(&self) -> Option<Builtin> {
        (*self == Self::Cofactors).then(|| Algorithm::Cofactors.into())
    }

    fn unfold<'b>(&self, site: &Site<'b>, at: &Situation) -> Code<'b> {
        let args = &site.args;
        let pivots = args[ROWS].small().map(|n| {
            let mut rows = args[ROWS + 1].entries(n);
            let parity = eliminate(&mut rows);
            (parity, (0..n).map(move |k| rows[k][k]))
        });
        let value = match (self, pivots, at.is_last_order) {
            (Self::Log, Some((_, pivots)), _) => {
                pivots.map(|pivot| pivot.abs().log()).reduce(|a, b| a + b)
            }
            (Self::Value, Some((parity, pivots)), true) => {
                Some(pivots.fold(parity, |all, pivot| all * pivot) + 0.0)
            }
            (Self::Log, None, true) => Some(args[LOG]),
            (Self::Value, None, true) => Some(args[VALUE]),
            _ => None,
        };
        Ok(value.map(|value| vec![value]))
    }

    fn surrogate<'b>(&self, site: &Site<'b>, _: &[Num<'b>]) -> Code<'b> {
        let args = &site.args;
        let (n, a, lu) = (args[ROWS], args[ROWS + 1], [args[0], args[1]]);
        let inverse_transposed = || Factored { a, lu }.inverse(true);
        let with_gradient = |gradient: Num<'b>| {
            let gradient = gradient.held();
            n.sum(|i| n.sum(|j| gradient.at(&[i, j]) * a.at(&[i, j])))
        };
        Ok(Some(vec![match (self, n.small()) {
            (Self::Value, Some(n @ ..=EXPANDED)) => expansion(&a.entries(n)),
            (Self::Value, _) => with_gradient(Self::Cofactors.call(args)),
            (Self::Log, _) => with_gradient(inverse_transposed()),
            (Self::Cofactors, _) => {
                let pivot = |k| lu[0].at(&[k, k]).abs();
                let least = -n.largest(|k| -pivot(k));
                let is_regular = least.gt(n.largest(pivot) * NEARLY_SINGULAR);
                let regular = || {
                    let det = Self::Value.call(args);
                    inverse_transposed().mapped(|x, _| det * x)
                };
                is_regular.branch(regular, || cofactors_by_rows(a, n))
            }
        }]))
    }
}

/// Laplace's expansion along the first row.
pub fn expansion<'b>(rows: &[Vec<Num<'b>>]) -> Num<'b> {
    let term = |j: usize| {
        let without = |row: &Vec<Num<'b>>| [&row[..j], &row[j + 1..]].concat();
        rows[0][j] * expansion(&rows[1..].iter().map(without).collect::<Vec<_>>())
    };
    match rows.len() {
        1 => rows[0][0],
        n => (1..n).fold(term(0), |sum, j| {
            if j % 2 == 0 {
                sum + term(j)
            } else {
                sum - term(j)
            }
        }),
    }
}

/// A surrogate that divides by nothing. A cofactor is linear in each row but its own, so its slope
/// by `a[i, l]` is that cofactor of the matrix whose row `i` is the unit vector `l`.
fn cofactors_by_rows<'b>(a: Num<'b>, n: Num<'b>) -> Num<'b> {
    let slopes = |i: Num<'b>, l: Num<'b>| {
        let replaced = a.mapped(|x, at| at[0].eq(i).select(at[1].eq(l).select(1.0, 0.0), x));
        Determinant::Cofactors.of(replaced).held()
    };
    let add_terms = |sum: Num<'b>, k: Num<'b>| {
        let (i, l) = (k / n, k - k / n * n);
        let slopes = slopes(i, l);
        sum.mapped(|x, at| x + at[0].eq(i).select(0.0, slopes.at(at) * a.at(&[i, l])))
    };
    let zeros = n.grid(n, |_, _| a.b.num(0.0));
    (n * n).scan(zeros, |sum, k| [add_terms(sum, k), k])[0]
}
