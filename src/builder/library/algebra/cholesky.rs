//! The Cholesky factor. Its surrogate is `l Φ(l⁻¹ a l⁻ᵀ)`, where `Φ` takes the lower triangle and
//! halves the diagonal.

use cotangent_runtime::{Algorithm, Builtin};

use super::external::{Code, Rules, Site};
use super::matrices::Product;
use super::solve::Part;
use crate::builder::library::formula::Num;
use crate::builder::{Builder, Term};
use crate::error::Result;
use crate::ir::{Mode, Situation};

impl Builder {
    /// Reads the lower triangle. The factor's is all NaN unless every pivot is positive.
    pub fn cholesky(&self, a: &Term) -> Result<Term> {
        let (scalar, a, n) = self.square("cholesky", a)?;
        let call = self.external(Cholesky, &[], &[a]);
        call.floats(&[n, n]).result().narrowed(scalar)
    }
}

struct Cholesky;

impl Rules for Cholesky {
    fn name(&self) -> &str {
        "cholesky"
    }

    fn builtin(&self) -> Option<Builtin> {
        Some(Algorithm::Cholesky.into())
    }

    fn unfold<'b>(&self, site: &Site<'b>, _: &Situation) -> Code<'b> {
        let (b, Some(n)) = (site.b, site.shapes[0][0].small()) else {
            return Ok(None);
        };
        let (mut l, mut is_definite) = (vec![vec![b.num(0.0); n]; n], b.num(true));
        for i in 0..n {
            for j in 0..=i {
                let entry = site.args[0].entry(&[i, j]);
                let rest = (0..j).fold(entry, |rest, k| rest - l[i][k] * l[j][k]);
                if i == j {
                    is_definite = is_definite & rest.gt(0.0);
                }
                l[i][j] = if i == j { rest.sqrt() } else { rest / l[j][j] };
            }
        }
        // A product, as a choice of NaN would have the derivative 0.
        let poison = is_definite.select(1.0, f64::NAN);
        for (i, row) in l.iter_mut().enumerate() {
            row[..=i].iter_mut().for_each(|x| *x = *x * poison);
        }
        Ok(Some(vec![b.matrix(&l)]))
    }

    fn surrogate<'b>(&self, site: &Site<'b>, held: &[Num<'b>]) -> Code<'b> {
        let l = held[0];
        let half = Part::Lower.solve(l, site.args[0].symmetric(), false);
        let whitened = Part::Lower.solve(l, half.transposed(), false);
        let phi = whitened.mapped(|x, at| {
            let on_or_above = at[0].eq(at[1]).select(0.5 * x, 0.0);
            at[1].lt(at[0]).select(x, on_or_above)
        });
        Ok(Some(vec![TriangleProduct(false).of(l, phi).triangle(true)]))
    }
}

/// The lower triangle of `l m`, or if set of `lᵀ m`, where both have zeros above their diagonals.
/// It takes a sixth of the operations of a whole product.
#[derive(Clone, Copy)]
struct TriangleProduct(bool);

impl TriangleProduct {
    fn of<'b>(self, l: Num<'b>, m: Num<'b>) -> Num<'b> {
        let call = l.b.external(self, &[], &[l, m]);
        call.floats(&m.shape()).result()
    }

    fn in_full<'b>(self, site: &Site<'b>) -> Vec<Num<'b>> {
        let product = Product([self.0, false]).of(site.args[0], site.args[1]);
        vec![product.triangle(true)]
    }
}

impl Rules for TriangleProduct {
    fn name(&self) -> &str {
        "triangle_product"
    }

    fn builtin(&self) -> Option<Builtin> {
        Some(Algorithm::TriangleProduct.transposing([self.0, false]))
    }

    fn unfold<'b>(&self, site: &Site<'b>, _: &Situation) -> Code<'b> {
        Ok(site.shapes[0][0].small().map(|_| self.in_full(site)))
    }

    fn surrogate<'b>(&self, site: &Site<'b>, _: &[Num<'b>]) -> Code<'b> {
        Ok(site.active[0].then(|| self.in_full(site)))
    }

    fn direct_rule<'b>(
        &self,
        site: &Site<'b>,
        _: &[Num<'b>],
        mode: Mode,
        seeds: &[Num<'b>],
    ) -> Result<Vec<Num<'b>>> {
        let product = Self(self.0 != (mode == Mode::Reverse));
        let lower = product.of(site.args[0], seeds[0].triangle(true));
        Ok(vec![lower])
    }
}
