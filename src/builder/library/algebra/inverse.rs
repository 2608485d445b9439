//! The inverse. It is the solve with the identity, but for a kernel that skips the zeros.

use cotangent_runtime::{Algorithm, Builtin};

use super::external::{Code, Rules, Site};
use super::matrices::Product;
use super::solve::Factored;
use crate::builder::library::formula::Num;
use crate::builder::{Builder, Term};
use crate::error::Result;
use crate::ir::Situation;

impl Builder {
    pub fn inverse(&self, a: &Term) -> Result<Term> {
        let (scalar, a, _) = self.square("inverse", a)?;
        Factored::new(a).inverse(false).narrowed(scalar)
    }
}

impl<'b> Factored<'b> {
    pub fn inverse(self, is_transposed: bool) -> Num<'b> {
        let (a, n) = (self.a, self.a.rows());
        let call = a.b.external(Inverse { is_transposed }, &self.lu, &[a]);
        call.floats(&[n, n]).result()
    }
}

/// Takes the factors and the matrix.
struct Inverse {
    is_transposed: bool,
}

impl Rules for Inverse {
    fn name(&self) -> &str {
        "inverse"
    }

    fn builtin(&self) -> Option<Builtin> {
        Some(Algorithm::Inverse.transposing([self.is_transposed, false]))
    }

    fn unfold<'b>(&self, site: &Site<'b>, _: &Situation) -> Code<'b> {
        let (n, a, lu) = (
            site.shapes[0][0],
            site.args[2],
            [site.args[0], site.args[1]],
        );
        let solved = |_| vec![Factored { a, lu }.solve(n.eye(), self.is_transposed)];
        Ok(n.small().map(solved))
    }

    fn surrogate<'b>(&self, site: &Site<'b>, held: &[Num<'b>]) -> Code<'b> {
        let (a, lu) = (site.args[2], [site.args[0], site.args[1]]);
        let product = Product([self.is_transposed, false]).of(a, held[0]);
        let factored = Factored { a: a.held(), lu };
        Ok(Some(vec![
            factored.solve(product.mapped(|x, _| -x), self.is_transposed),
        ]))
    }
}
