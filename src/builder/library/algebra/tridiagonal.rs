//! Tridiagonal systems, differentiated as `solve` is.

use cotangent_runtime::{Algorithm, Builtin};

use super::external::{Code, Rules, Site};
use super::matrices::VECTOR;
use crate::builder::library::formula::Num;
use crate::builder::{Builder, Term};
use crate::error::Result;
use crate::ir::Mode;

impl Builder {
    /// Takes the diagonal below, the main one, the one above, and the right side.
    pub fn solve_tridiagonal(&self, operands: [&Term; 4]) -> Result<Term> {
        let (scalar, all) = self.floats("solve_tridiagonal", operands.map(|x| (x, VECTOR)))?;
        let [below, n, above, side] = all.map(Num::rows);
        n.require_size(
            side,
            "the main diagonal and the vector of `solve_tridiagonal`",
        );
        let what = "an outer diagonal of `solve_tridiagonal` and the main one less one";
        for outer in [below, above] {
            outer.require_size((n - 1_i64).max(0_i64), what);
        }
        Tridiagonal::solve(all).narrowed(scalar)
    }
}

struct Tridiagonal;

impl Tridiagonal {
    fn solve(args: [Num; 4]) -> Num {
        let call = args[0].b.external(Self, &[], &args);
        call.floats(&[args[1].rows()]).result()
    }
}

impl Rules for Tridiagonal {
    fn name(&self) -> &str {
        "solve_tridiagonal"
    }

    fn builtin(&self) -> Option<Builtin> {
        Some(Algorithm::SolveTridiagonal.into())
    }

    fn surrogate<'b>(&self, site: &Site<'b>, held: &[Num<'b>]) -> Code<'b> {
        if !site.active[..3].contains(&true) {
            return Ok(None);
        }
        let ([below, main, above, b], x) = ([0, 1, 2, 3].map(|k| site.args[k]), held[0]);
        let (n, nothing) = (x.rows(), || site.b.num(0.0));
        let residual = n.build(|i| {
            let (before, after) = (i - 1_i64, i + 1_i64);
            let left = i
                .gt(0_i64)
                .branch(|| below.at(&[before]) * x.at(&[before]), nothing);
            let right = after
                .lt(n)
                .branch(|| above.at(&[i]) * x.at(&[after]), nothing);
            b.at(&[i]) - left - main.at(&[i]) * x.at(&[i]) - right
        });
        let args = [below.held(), main.held(), above.held(), residual];
        Ok(Some(vec![Self::solve(args)]))
    }

    fn direct_rule<'b>(
        &self,
        site: &Site<'b>,
        _: &[Num<'b>],
        mode: Mode,
        seeds: &[Num<'b>],
    ) -> Result<Vec<Num<'b>>> {
        let order = if mode == Mode::Forward {
            [0, 1, 2]
        } else {
            [2, 1, 0]
        };
        let [below, main, above] = order.map(|k| site.args[k]);
        Ok(vec![Self::solve([below, main, above, seeds[0]])])
    }
}
