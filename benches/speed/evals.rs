//! The gradients of three of GradBench's evals.

use cotangent::prelude::*;
use cotangent_benches::gmm::Mixture;
use cotangent_benches::{gmm, llsq, lse};
use criterion::Criterion;

use crate::contest::{Floats, add_scaled, contest, dot, matrix, softmax, uniform};

pub fn all(c: &mut Criterion) {
    let f = trace(lse::objective).unwrap().grad();
    contest(c, "lse", f, uniform(1, 80_000, 0.0, 1.0), |x, dx| {
        dx.copy_from_slice(x);
        softmax(dx);
    });

    let f = trace(llsq::objective).unwrap().wrt(|(x, _)| x).grad();
    let mut powers = Vec::new();
    contest(
        c,
        "llsq",
        f,
        (uniform(1, 128, 0.0, 1.0), 1024),
        |(x, n), dx| {
            llsq_gradient(x, *n, &mut powers, dx);
        },
    );

    // Fewer components and dimensions than the medium workload, which the interpreter takes long on.
    let (k, d) = (5, 10);
    let mixture = Mixture {
        alpha: uniform(1, k, -1.0, 1.0),
        mu: matrix(2, k, d),
        q: matrix(3, k, d),
        l: matrix(4, k, d * (d - 1) / 2),
    };
    let f = trace(gmm::objective)
        .unwrap()
        .wrt(|(mixture, ..)| mixture)
        .grad();
    let arguments = (mixture, matrix(5, 1000, d), 0.0, 1.0);
    contest(
        c,
        "gmm",
        f,
        arguments,
        |(mixture, x, m, gamma), gradient| {
            gmm_gradient(mixture, x, *m, *gamma, gradient);
        },
    );
}

fn llsq_gradient(x: &[f64], n: i64, powers: &mut Vec<f64>, dx: &mut [f64]) {
    dx.fill(0.0);
    powers.resize(x.len(), 0.0);
    for i in 0..n {
        let t = 2.0 * i as f64 / (n - 1) as f64 - 1.0;
        let (mut residual, mut power) = (if t == 0.0 { 0.0 } else { t.signum() }, 1.0);
        for (coefficient, kept) in x.iter().zip(&mut *powers) {
            *kept = power;
            residual -= coefficient * power;
            power *= t;
        }
        add_scaled(dx, -residual, powers);
    }
}

impl Floats for Mixture {
    fn each(&mut self, visit: &mut impl FnMut(&mut f64)) {
        self.alpha.each(visit);
        for matrix in [&mut self.mu, &mut self.q, &mut self.l] {
            matrix.each(visit);
        }
    }
}

fn gmm_gradient(p: &Mixture, x: &Tensor<f64, 2>, m: f64, gamma: f64, gradient: &mut Mixture) {
    let ([k, d], packed) = (p.mu.shape(), p.l.shape()[1]);
    let (mu, q, l) = (p.mu.as_slice(), p.q.as_slice(), p.l.as_slice());
    let (d_alpha, d_mu) = (&mut gradient.alpha, gradient.mu.as_mut_slice());
    let (d_q, d_l) = (gradient.q.as_mut_slice(), gradient.l.as_mut_slice());
    let diagonal: Vec<f64> = q.iter().map(|q| q.exp()).collect();
    let offsets: Vec<f64> = (q.chunks(d).zip(&p.alpha))
        .map(|(q, alpha)| alpha + q.iter().sum::<f64>())
        .collect();
    // Where the part of column `j` below the diagonal lies.
    let column = |c: usize, j: usize| {
        let start = c * packed + j * (2 * d - j - 1) / 2;
        start..start + d - j - 1
    };

    // The prior, and the normalisation of the weights.
    d_alpha.copy_from_slice(&p.alpha);
    softmax(d_alpha);
    d_alpha
        .iter_mut()
        .for_each(|a| *a *= -(x.shape()[0] as f64));
    d_mu.fill(0.0);
    for (d_q, diagonal) in d_q.iter_mut().zip(&diagonal) {
        *d_q = m - (gamma * diagonal).powi(2);
    }
    d_l.fill(0.0);
    add_scaled(d_l, -gamma * gamma, l);

    let (mut centred, mut scaled, mut shares) = (vec![0.0; k * d], vec![0.0; k * d], vec![0.0; k]);
    for point in x.as_slice().chunks(d) {
        for (c, (centred, z)) in centred.chunks_mut(d).zip(scaled.chunks_mut(d)).enumerate() {
            let (mu, diagonal) = (&mu[c * d..][..d], &diagonal[c * d..][..d]);
            for j in 0..d {
                centred[j] = point[j] - mu[j];
                z[j] = diagonal[j] * centred[j];
            }
            for j in 0..d {
                add_scaled(&mut z[j + 1..], centred[j], &l[column(c, j)]);
            }
            shares[c] = offsets[c] - 0.5 * dot(z, z);
        }
        softmax(&mut shares);
        for (c, (centred, z)) in centred.chunks(d).zip(scaled.chunks(d)).enumerate() {
            let share = shares[c];
            d_alpha[c] += share;
            for j in 0..d {
                let (own, below) = (diagonal[c * d + j] * z[j], &z[j + 1..]);
                d_mu[c * d + j] += share * (own + dot(&l[column(c, j)], below));
                d_q[c * d + j] += share * (1.0 - own * centred[j]);
                add_scaled(&mut d_l[column(c, j)], -share * centred[j], below);
            }
        }
    }
}
