//! The product that `eigh`'s gradient ends in. It is symmetric, so only half of it is computed.

use cotangent_runtime::{Algorithm, Builtin};

use super::external::{Code, Rules, Site};
use crate::builder::library::formula::Num;
use crate::error::Result;
use crate::ir::{Mode, Situation};

/// `s v`, where `s` is the symmetric matrix with the lower triangle of `a`. The caller must use it
/// only through the symmetric part of `vᵀ s v`, which makes the cotangent of `s` symmetric.
pub fn half_congruence<'b>(a: Num<'b>, v: Num<'b>) -> Num<'b> {
    let call = a.b.external(HalfCongruence, &[], &[a, v]);
    call.floats(&v.shape()).result()
}

struct HalfCongruence;

fn in_full<'b>(a: Num<'b>, v: Num<'b>) -> Vec<Num<'b>> {
    vec![a.symmetric().times(v)]
}

impl Rules for HalfCongruence {
    fn name(&self) -> &str {
        "half_congruence"
    }

    fn unfold<'b>(&self, site: &Site<'b>, at: &Situation) -> Code<'b> {
        let unfolds = at.is_last_order || site.shapes[0][0].small().is_some();
        Ok(unfolds.then(|| in_full(site.args[0], site.args[1])))
    }

    fn surrogate<'b>(&self, site: &Site<'b>, _: &[Num<'b>]) -> Code<'b> {
        Ok(site.active[1].then(|| in_full(site.args[0], site.args[1])))
    }

    fn direct_rule<'b>(
        &self,
        site: &Site<'b>,
        _: &[Num<'b>],
        mode: Mode,
        seeds: &[Num<'b>],
    ) -> Result<Vec<Num<'b>>> {
        let v = site.args[1];
        if mode == Mode::Forward {
            return Ok(in_full(seeds[0], v));
        }
        let call = site.b.external(LowerProduct, &[], &[seeds[0], v]);
        let lower = call.floats(&site.shapes[0]).result();
        Ok(vec![lower.mapped(|x, at| at[0].eq(at[1]).select(x, x + x))])
    }
}

/// The lower triangle of one square matrix times another's transpose.
struct LowerProduct;

impl Rules for LowerProduct {
    fn name(&self) -> &str {
        "lower_product"
    }

    fn builtin(&self) -> Option<Builtin> {
        Some(Algorithm::LowerProduct.into())
    }

    fn surrogate<'b>(&self, site: &Site<'b>, _: &[Num<'b>]) -> Code<'b> {
        let product = site.args[0].times_transposed(site.args[1]);
        Ok(Some(vec![product.triangle(true)]))
    }
}
