//! Eigenvalues, singular values and QR.
//!
//! Each surrogate takes the matrix into the basis of the held factors. The diagonal there moves the
//! values, and the rest turns the vectors.

use cotangent_runtime::{Algorithm, Builtin};

use super::external::{Code, Rules, Site};
use super::matrices::{MATRIX, Product};
use super::solve::Part;
use super::symmetric::half_congruence;
use crate::builder::library::formula::Num;
use crate::builder::{Builder, Term};
use crate::error::Result;
use crate::ir::{Scalar, Situation};

impl Builder {
    /// `(values, vectors)`, from the lower triangle.
    pub fn eigh(&self, a: &Term) -> Result<Term> {
        self.require_faer("eigh")?;
        let (scalar, a, n) = self.square("eigh", a)?;
        self.factors(scalar, &Orthogonal::Eigh.call(a, [n, n], true))
    }

    /// The thin `(u, s, vt)`.
    pub fn svd(&self, a: &Term) -> Result<Term> {
        self.require_faer("svd")?;
        let (scalar, [a]) = self.floats("svd", [(a, MATRIX)])?;
        self.factors(scalar, &Orthogonal::Svd.of(a))
    }

    /// The thin `(q, r)`.
    pub fn qr(&self, a: &Term) -> Result<Term> {
        self.require_faer("qr")?;
        let (scalar, [a]) = self.floats("qr", [(a, MATRIX)])?;
        self.factors(scalar, &Orthogonal::Qr.of(a))
    }

    pub(super) fn require_faer(&self, what: &str) -> Result<()> {
        if cfg!(feature = "faer") {
            return Ok(());
        }
        Err(self.error(format!(
            "`{what}` needs cotangent's feature `faer`: turn it on in Cargo.toml"
        )))
    }

    fn factors(&self, scalar: Scalar, factors: &[Num]) -> Result<Term> {
        let terms = factors.iter().map(|factor| factor.narrowed(scalar));
        Ok(self.tuple(&terms.collect::<Result<Vec<_>>>()?))
    }
}

/// The first argument says whether the vectors are computed. If not, they are empty.
#[derive(Clone, Copy, PartialEq)]
pub enum Orthogonal {
    Eigh,
    Svd,
    Qr,
}

impl Orthogonal {
    pub fn of(self, a: Num) -> Vec<Num> {
        self.call(a, [a.rows(), a.columns()], true)
    }

    fn call<'b>(self, a: Num<'b>, [m, n]: [Num<'b>; 2], has_vectors: bool) -> Vec<Num<'b>> {
        let call = a.b.external(self, &[a.b.int(has_vectors.into())], &[a]);
        let k = if self == Self::Eigh { n } else { m.min(n) };
        let kept = if has_vectors { k } else { a.b.int(0) };
        let call = match self {
            Self::Eigh => call.floats(&[n]).floats(&[n, kept]),
            Self::Svd => call.floats(&[m, kept]).floats(&[k]).floats(&[kept, n]),
            Self::Qr => call.floats(&[m, k]).floats(&[k, n]),
        };
        call.results()
    }
}

impl Rules for Orthogonal {
    fn name(&self) -> &str {
        match self {
            Self::Eigh => "eigh",
            Self::Svd => "svd",
            Self::Qr => "qr",
        }
    }

    fn builtin(&self) -> Option<Builtin> {
        Some(Builtin::from(match self {
            Self::Eigh => Algorithm::Eigh,
            Self::Svd => Algorithm::Svd,
            Self::Qr => Algorithm::Qr,
        }))
    }

    /// The values alone take a third of the time.
    fn unfold<'b>(&self, site: &Site<'b>, at: &Situation) -> Code<'b> {
        let only_values = match self {
            Self::Eigh => at.is_used == [true, false],
            Self::Svd => at.is_used == [false, true, false],
            Self::Qr => false,
        };
        let (a, has_vectors) = (site.args[1], site.args[0].small().is_some());
        let drops = at.is_last_order && only_values && has_vectors;
        Ok(drops.then(|| self.call(a, [a.rows(), a.columns()], false)))
    }

    fn surrogate<'b>(&self, site: &Site<'b>, held: &[Num<'b>]) -> Code<'b> {
        let a = site.args[1];
        Ok(Some(match self {
            Self::Eigh => eigh(a, held[0], held[1]),
            Self::Svd => svd(a, held[0], held[1], held[2]),
            Self::Qr => qr(a, held[0], held[1]),
        }))
    }
}

/// Sorted values, and the distance within which two of them count as repeated.
#[derive(Clone, Copy)]
pub struct Spectrum<'b> {
    values: Num<'b>,
    pub resolution: Num<'b>,
}

impl<'b> Spectrum<'b> {
    pub fn new(values: Num<'b>, size: Num<'b>) -> Self {
        let norm = values.rows().largest(|k| values.at(&[k]).abs());
        let resolution = size.float() * f64::EPSILON * norm;
        Self { values, resolution }
    }

    /// NaN for a distance that is lost in rounding, so that nothing finite comes of it.
    fn reciprocal(self, distance: Num<'b>) -> Num<'b> {
        1.0 / distance * distance.abs().gt(self.resolution).select(1.0, f64::NAN)
    }

    /// `coupling / (value j + sign · value i)`, but 0 on the diagonal.
    fn divide(self, coupling: Num<'b>, i: Num<'b>, sign: f64, j: Num<'b>) -> Num<'b> {
        let distance = self.values.at(&[j]) + self.values.at(&[i]) * sign;
        let factor = self.reciprocal(i.eq(j).select(f64::MAX, distance));
        i.eq(j).select(0.0, coupling * factor)
    }

    /// `vectors · rotation`. Where values repeat, the rotation holds NaNs, which loops keep out of
    /// the derivative of a function that does not read those vectors.
    fn turn(self, vectors: Num<'b>, rotation: Num<'b>) -> Num<'b> {
        let (k, value) = (self.values.rows(), |i| self.values.at(&[i]));
        let closest = -(k - 1_i64).largest(|i| -(value(i + 1_i64) - value(i)).abs());
        closest.gt(self.resolution).branch(
            || vectors.times(rotation),
            || Product([false; 2]).by_loops([vectors.rows(), k, k], [vectors, rotation]),
        )
    }
}

/// The dot product of each column of one matrix with that of another.
fn column_dots<'b>(a: Num<'b>, b: Num<'b>) -> Num<'b> {
    let rows = a.rows();
    a.columns()
        .build(|k| rows.sum(|i| a.at(&[i, k]) * b.at(&[i, k])))
}

fn eigh<'b>(a: Num<'b>, values: Num<'b>, v: Num<'b>) -> Vec<Num<'b>> {
    let (spectrum, av) = (Spectrum::new(values, values.rows()), half_congruence(a, v));
    let p = v.transposed_times(av);
    let rotation =
        p.mapped(|x, at| spectrum.divide(0.5 * (x + p.at(&[at[1], at[0]])), at[0], -1.0, at[1]));
    vec![column_dots(v, av), spectrum.turn(v, rotation)]
}

fn svd<'b>(a: Num<'b>, u: Num<'b>, s: Num<'b>, vt: Num<'b>) -> Vec<Num<'b>> {
    let (spectrum, k) = (Spectrum::new(s, u.rows().max(vt.columns())), s.rows());
    let av = a.times_transposed(vt);
    let p = u.transposed_times(av);
    let turned = |vectors: Num<'b>, sign: f64, outside: &dyn Fn() -> Num<'b>| {
        let rotation = k.grid(k, |i, j| {
            let (there, back) = (p.at(&[i, j]), p.at(&[j, i]));
            let symmetric = spectrum.divide(there + back, i, -1.0, j);
            0.5 * (symmetric + spectrum.divide(there - back, i, 1.0, j) * sign)
        });
        let within = spectrum.turn(vectors, rotation);
        // Vectors that do not span their space also move out of their span.
        let with_outside = || {
            let outside = outside();
            within.mapped(|x, at| x + outside.at(at) * spectrum.reciprocal(s.at(&at[1..])))
        };
        k.lt(vectors.rows()).branch(with_outside, || within)
    };
    let v = vt.transposed();
    let left = turned(u, 1.0, &|| av.minus(u.times(p)));
    let right = turned(v, -1.0, &|| {
        a.transposed_times(u).minus(v.times_transposed(p))
    });
    vec![left, column_dots(u, av), right.transposed()]
}

/// With `c = a r⁻¹` on the leading columns, and `Ω` the skew matrix that has the lower triangle of
/// `qᵀ c`, `q` moves by `c - q (qᵀ c - Ω)` and `r` by `qᵀ a - Ω r`.
fn qr<'b>(a: Num<'b>, q: Num<'b>, r: Num<'b>) -> Vec<Num<'b>> {
    let (m, k) = (q.rows(), q.columns());
    let leading = k.grid(k, |i, j| r.at(&[i, j]));
    let ct = Part::Upper.solve(leading, k.grid(m, |j, i| a.at(&[i, j])), true);
    let within = Product([true, true]).of(q, ct);
    let skew = within.mapped(|x, at| {
        let on_or_above = at[0].eq(at[1]).select(0.0, -within.at(&[at[1], at[0]]));
        at[1].lt(at[0]).select(x, on_or_above)
    });
    vec![
        ct.transposed().minus(q.times(within.minus(skew))),
        q.transposed_times(a).minus(skew.times(r)).triangle(false),
    ]
}
