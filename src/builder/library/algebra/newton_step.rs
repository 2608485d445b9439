//! The solve inside Newton's method, which need not be exact but which each iteration waits for.
//!
//! Elimination has a chain of two divisions a row. For up to three rows Cramer's rule has one in
//! all. It is less stable, so elimination still runs if its answer does not satisfy the system.

use super::determinant::expansion;
use super::external::{Code, Rules, Site};
use super::solve::Factored;
use crate::builder::library::formula::Num;
use crate::ir::Situation;

const MOST_ROWS: usize = 3;
/// The residual of each equation, over the sizes of its terms, that is still good enough.
const BACKWARD_ERROR: f64 = 1e-12;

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
        let (columns, g) = (columns.entries(n), (0..n).map(|i| g.entry(&[i])));
        let (g, scale): (Vec<_>, _) = (g.collect(), 1.0 / expansion(&columns));
        let unknown = |j: usize| {
            let mut replaced = columns.clone();
            replaced[j].clone_from(&g);
            expansion(&replaced) * scale
        };
        let x: Vec<_> = (0..n).map(unknown).collect();
        let holds = |i: usize| {
            let terms = columns.iter().zip(&x).map(|(column, &x)| column[i] * x);
            let add =
                |(rest, size): (Num<'b>, Num<'b>), term: Num<'b>| (rest - term, size + term.abs());
            let (rest, size) = terms.fold((g[i], g[i].abs()), add);
            // The difference is NaN, and so fails, if a term is infinite.
            (rest.abs() - BACKWARD_ERROR * size).le(0.0)
        };
        let all_hold = (1..n).fold(holds(0), |all, i| all & holds(i));
        Ok(Some(vec![all_hold.branch(|| b.vector(&x), eliminated)]))
    }
}
