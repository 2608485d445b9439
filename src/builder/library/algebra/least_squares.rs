//! Least squares, by the pseudo-inverse, whose derivative needs no gap between singular values.

use super::external::{Code, Rules, Site};
use super::matrices::{MATRIX, Product, VECTOR_OR_MATRIX};
use super::orthogonal::{Orthogonal, Spectrum};
use crate::builder::library::formula::Num;
use crate::builder::{Builder, Term};
use crate::error::Result;
use crate::ir::Situation;

impl Builder {
    /// The shortest `x` that makes `a x - b` least.
    pub fn lstsq(&self, a: &Term, b: &Term) -> Result<Term> {
        self.require_faer("lstsq")?;
        let (scalar, [a, b]) = self.floats("lstsq", [(a, MATRIX), (b, VECTOR_OR_MATRIX)])?;
        let (m, n) = (a.rows(), a.columns());
        m.require_size(b.rows(), "the matrix and the right side of `lstsq`");
        let p = self
            .external(PseudoInverse, &[], &[a])
            .floats(&[n, m])
            .result();
        let x = match b.shape().len() {
            1 => n.build(|i| m.sum(|j| p.at(&[i, j]) * b.at(&[j]))),
            _ => p.times(b),
        };
        x.narrowed(scalar)
    }
}

struct PseudoInverse;

impl Rules for PseudoInverse {
    fn name(&self) -> &str {
        "lstsq"
    }

    fn unfold<'b>(&self, site: &Site<'b>, at: &Situation) -> Code<'b> {
        if !at.is_last_order {
            return Ok(None);
        }
        let a = site.args[0];
        let [u, s, vt] = Orthogonal::Svd.of(a)[..] else {
            unreachable!("the results of `svd`");
        };
        let resolution = Spectrum::new(s, a.rows().max(a.columns())).resolution;
        let weights = s.mapped(|s, _| s.le(resolution).select(0.0, 1.0 / s));
        let weighted = vt.mapped(|x, at| x * weights.at(&at[..1]));
        Ok(Some(vec![Product([true, true]).of(weighted, u)]))
    }

    /// At constant rank, `dp = -p da p + p pᵀ daᵀ (1 - a p) + (1 - p a) daᵀ pᵀ p`. One of the last
    /// two terms is 0 at full rank. Each order of products keeps to the shorter side.
    fn surrogate<'b>(&self, site: &Site<'b>, held: &[Num<'b>]) -> Code<'b> {
        let (a, p) = (site.args[0], held[0]);
        let when_tall = |da: Num<'b>, a: Num<'b>, p: Num<'b>| {
            let (pda, projection) = (p.times(da), p.times(a));
            let unexplained = da.transposed().minus(da.transposed_times(a).times(p));
            let usual = p.times_transposed(p).times(unexplained).minus(pda.times(p));
            // The projection's trace is the rank.
            let n = p.rows();
            let is_deficient = n.sum(|k| projection.at(&[k, k])).lt(n.float() - 0.5);
            let free = || n.eye().minus(projection).times_transposed(pda).times(p);
            is_deficient.branch(|| usual.plus(free()), || usual)
        };
        let fixed = a.held();
        let when_wide = || when_tall(a.transposed(), fixed.transposed(), p.transposed());
        let is_tall = a.columns().le(a.rows());
        Ok(Some(vec![is_tall.branch(
            || when_tall(a, fixed, p),
            || when_wide().transposed(),
        )]))
    }
}
