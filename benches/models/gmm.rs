//! A Gaussian mixture with a Wishart prior on its precision matrices.

use std::f64::consts::{PI, SQRT_2, TAU};

use cotangent::prelude::*;

record! {
    /// Component `c` has the precision matrix `QᵀQ`, where `Q` is lower triangular.
    #[derive(Clone, Debug, Default)]
    pub struct Mixture => TracedMixture {
        /// The logarithms of the weights, before they are normalised.
        pub alpha: Vec<f64>,
        /// The means.
        pub mu: Tensor<f64, 2>,
        /// The logarithms of the diagonal of each `Q`.
        pub q: Tensor<f64, 2>,
        /// What lies below the diagonal of each `Q`, column by column.
        pub l: Tensor<f64, 2>,
    }
}

/// The log posterior of the points `x`, with the prior's parameters `m` and `gamma`.
pub fn objective(mixture: TracedMixture, x: Matrix, m: Scalar, gamma: Scalar) -> Scalar {
    log_likelihood(mixture, x) + log_prior(mixture, m, gamma)
}

fn log_likelihood(TracedMixture { alpha, mu, q, l }: TracedMixture, x: Matrix) -> Scalar {
    let (k, [n, d]) = (alpha.len(), x.shape());
    let (diagonal, log_determinant) = (q.exp(), q.sum_inner());
    let lower = build((k, d, d), |(c, r, j)| {
        let packed = j * (2 * d - j - 1) / 2 + (r - j - 1);
        branch(j.lt(r), || l.at((c, packed)), || 0.0)
    });
    let points = build(n, |i| {
        let components = build(k, |c| {
            let centred = x.row(i) - mu.row(c);
            let squares = build(d, |r| {
                let left = build(r, |j| lower.at((c, r, j)) * centred.at(j)).sum();
                (left + diagonal.at((c, r)) * centred.at(r)).powi(2)
            });
            alpha.at(c) + log_determinant.at(c) - 0.5 * squares.sum()
        });
        components.logsumexp()
    });
    points.sum() - n.cast::<f64>() * (0.5 * TAU.ln() * d.cast::<f64>() + alpha.logsumexp())
}

fn log_prior(TracedMixture { q, l, .. }: TracedMixture, m: Scalar, gamma: Scalar) -> Scalar {
    let [k, d] = q.shape();
    let freedom = d.cast::<f64>() + m + 1.0;
    let log_scale =
        freedom * d.cast::<f64>() * (gamma / SQRT_2).ln() - ln_multigamma(d, freedom / 2.0);
    let frobenius = q.exp().powi(2).sum() + l.powi(2).sum();
    k.cast::<f64>() * log_scale - 0.5 * gamma.powi(2) * frobenius + m * q.sum()
}

fn ln_multigamma(d: Scalar<i64>, a: Scalar) -> Scalar {
    let terms = build(d, |j| (a - 0.5 * j.cast::<f64>()).ln_gamma());
    0.25 * PI.ln() * (d * (d - 1)).cast::<f64>() + terms.sum()
}
