//! The solve inside Newton's method, which need not be exact but which each iteration waits for.
//!
//! Elimination has a chain of two divisions a row. For up to three rows Cramer's rule has one in
//! all. It is less stable, so elimination still runs where the determinant has cancelled.

use super::determinant::expansion;
use super::external::{Code, Rules, Site};
use super::solve::Factored;
use crate::builder::library::formula::Num;
use crate::ir::Situation;

const MOST_ROWS: usize = 3;
/// The least share of its terms that the determinant may be, which leaves the step half its digits.
const LEAST_SHARE: f64 = 1e-8;
/// Within this range of the determinant, no product overflows or vanishes unless the step does.
const RANGE: [f64; 2] = [1e-100, 1e100];

/// The solution of `J x = g`, from the transpose of `J`. It has no derivative.
pub fn newton_step<'b>(columns: Num<'b>, g: Num<'b>) -> Num<'b> {
    let call = g.b.external(NewtonStep, &[columns, g], &[]);
    call.floats(&[g.rows()]).result()
}

struct NewtonStep;

impl Rules for NewtonStep {
    fn name(&self) -> &str {
        "newton_step"
    }

    fn unfold<'b>(&self, site: &Site<'b>, at: &Situation) -> Code<'b> {
        let (b, columns, g) = (site.b, site.args[0], site.args[1]);
        let eliminated = || Factored::new(columns).solve(g, true);
        let Some(n @ 2..=MOST_ROWS) = site.shapes[0][0].small() else {
            return Ok(at.is_last_order.then(|| vec![eliminated()]));
        };
        let columns = columns.entries(n);
        let cofactor = |j: usize, i: usize| {
            let others = (0..n).filter(|&k| k != j).map(|k| &columns[k]);
            let minor: Vec<_> = others.map(|c| [&c[..i], &c[i + 1..]].concat()).collect();
            if (i + j).is_multiple_of(2) {
                expansion(&minor)
            } else {
                -expansion(&minor)
            }
        };
        let sum = |term: &dyn Fn(usize) -> Num<'b>| (1..n).fold(term(0), |sum, i| sum + term(i));
        let det = sum(&|i| columns[0][i] * cofactor(0, i));
        // This bounds the sum of the determinant's terms.
        let lengths = columns.iter().map(|column| sum(&|i| column[i].abs()));
        let bound = lengths.reduce(|a, b| a * b).expect("a column");
        let is_sound = det.abs().gt(LEAST_SHARE * bound + RANGE[0]) & bound.lt(RANGE[1]);
        let scale = 1.0 / det;
        let unknown = |j| sum(&|i| cofactor(j, i) * g.entry(&[i])) * scale;
        let x: Vec<_> = (0..n).map(unknown).collect();
        Ok(Some(vec![is_sound.branch(|| b.vector(&x), eliminated)]))
    }
}
