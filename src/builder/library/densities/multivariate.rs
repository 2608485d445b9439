//! The densities of a vector or a matrix. Each may give NaN in place of `-INFINITY`.

use super::kernels::LOG_ROOT_TAU;
use crate::builder::library::formula::Num;
use crate::error::Result;

/// How far from 1 a simplex may sum, or a correlation's row square: enough for `f32`, and for data
/// that were printed with six digits.
const TOLERANCE: f64 = 1e-5;

impl Num<'_> {
    pub fn is_nearly_one(self) -> Self {
        (self - 1.0).abs().le(TOLERANCE)
    }
}

pub fn dirichlet<'b>(y: Num<'b>, alpha: Num<'b>, size: Num<'b>) -> Num<'b> {
    let terms = size.sum(|i| {
        let a = alpha.at(&[i]);
        ((a - 1.0).times_log(y.at(&[i]).log()) - a.lgamma()).given(a.gt(0.0))
    });
    let value = size.sum(|i| alpha.at(&[i])).lgamma() + terms;
    value.given(size.sum(|i| y.at(&[i])).is_nearly_one())
}

/// `l` is of `f64`.
pub fn multi_normal_cholesky<'b>([y, mu, l]: [Num<'b>; 3], size: Num<'b>) -> Result<Num<'b>> {
    let centred = size.build(|i| y.at(&[i]) - mu.at(&[i]));
    let z = l.b.num(l.b.solve_lower(&l.term(), &centred.term())?.var());
    let constant = size.sum(|i| l.at(&[i, i]).log() + LOG_ROOT_TAU);
    Ok(size.sum(|i| z.at(&[i]) * z.at(&[i])) * -0.5 - constant)
}

/// The normalising constant is a product of beta functions of equal operands. By the duplication
/// formula, their powers of 2 cancel, and row `i` is left with `B(eta + (i - 1) / 2, 1 / 2)^i`.
pub fn lkj_corr_cholesky<'b>(l: Num<'b>, eta: Num<'b>, size: Num<'b>) -> Num<'b> {
    let rows = size.sum(|i| {
        let (diagonal, row) = (l.at(&[i, i]), i.float());
        let term = || {
            let power = size.float() - row - 3.0 + 2.0 * eta;
            power * diagonal.log() - row * (eta + (row - 1.0) * 0.5).lbeta(0.5)
        };
        let square = (i + 1_i64).sum(|j| l.at(&[i, j]) * l.at(&[i, j]));
        let value = i.gt(0_i64).branch(term, || l.b.num(0.0));
        value.given(diagonal.gt(0.0) & square.is_nearly_one())
    });
    rows.given(eta.gt(0.0))
}
