//! Five statistical models, each written as its formula reads and again with a hand-derived
//! gradient. Both give the log density and its gradient.

use cotangent::prelude::*;
use criterion::Criterion;

use crate::contest::{add_scaled, contest, dot, indices, matrix, softmax, uniform};

/// `ln(2π) / 2`.
const LOG_ROOT_TAU: f64 = 0.918_938_533_204_672_8;

fn normal(y: Scalar, mean: impl Into<Scalar>, sd: impl Into<Scalar>) -> Scalar {
    let sd = sd.into();
    -0.5 * ((y - mean.into()) / sd).powi(2) - sd.ln() - LOG_ROOT_TAU
}

pub fn all(c: &mut Criterion) {
    eight_schools(c);
    garch(c);
    hidden_markov(c);
    varying_intercepts(c);
    logistic(c);
}

fn eight_schools(c: &mut Criterion) {
    let model = trace(
        |z: Vector, [mu, log_tau]: [Scalar; 2], y: Vector, sigma: Vector| {
            let tau = log_tau.exp();
            let school =
                |j| normal(z.at(j), 0.0, 1.0) + normal(y.at(j), mu + tau * z.at(j), sigma.at(j));
            let prior = normal(mu, 0.0, 5.0) - (tau / 5.0).powi(2).ln_1p() + log_tau;
            build(z.len(), school).sum() + prior
        },
    );
    let f = model.unwrap().wrt(|(z, p, ..)| (z, p)).value_and_grad();
    let (y, sigma) = (uniform(2, 8, -5.0, 30.0), uniform(3, 8, 9.0, 18.0));
    let arguments = (uniform(1, 8, -2.0, 2.0), [4.0_f64, 1.0], y, sigma);
    contest(
        c,
        "model_eight_schools",
        f,
        arguments,
        |arguments, (value, (dz, dp))| {
            let (z, [mu, log_tau], y, sigma) = arguments;
            let tau = log_tau.exp();
            let ratio = tau * tau / 25.0;
            let constant = 5.0_f64.ln() + (2 * z.len() + 1) as f64 * LOG_ROOT_TAU;
            let mut total = log_tau - mu * mu / 50.0 - ratio.ln_1p() - constant;
            let (mut d_mu, mut d_tau) = (-mu / 25.0, 0.0);
            for (((z, y), sigma), dz) in z.iter().zip(y).zip(sigma).zip(dz) {
                let residual = (y - mu - tau * z) / sigma;
                let pull = residual / sigma;
                total -= 0.5 * (z * z + residual * residual) + sigma.ln();
                *dz = pull * tau - z;
                d_mu += pull;
                d_tau += pull * z;
            }
            (*value, *dp) = (
                total,
                [d_mu, d_tau * tau + 1.0 - 2.0 * ratio / (1.0 + ratio)],
            );
        },
    );
}

fn garch(c: &mut Criterion) {
    let model = trace(|p: Vector, y: Vector, first_sd: Scalar| {
        let [mu, omega, alpha, beta] = p.unpack();
        let (_, total) = y.fold((first_sd, 0.0), |(sd, total), y| {
            let variance = omega + alpha * (y - mu).powi(2) + beta * sd * sd;
            (variance.sqrt(), total + normal(y, mu, sd))
        });
        total
    });
    let f = model.unwrap().wrt(|(p, ..)| p).value_and_grad();
    let arguments = ([5.0, 1.5, 0.5, 0.3], uniform(1, 200, 1.0, 9.0), 0.5);
    contest(
        c,
        "model_garch",
        f,
        arguments,
        |(p, y, first_sd), (value, dp)| {
            // With four parameters, the variance's own gradient is cheaper to carry than a tape.
            let [mu, omega, alpha, beta] = *p;
            let (mut variance, mut slopes): (f64, _) = (first_sd * first_sd, [0.0; 4]);
            let (mut total, mut gradient) = (-LOG_ROOT_TAU * y.len() as f64, [0.0; 4]);
            for y in y {
                let (error, precision) = (y - mu, 1.0 / variance);
                let square = error * error;
                total -= 0.5 * (square * precision + variance.ln());
                add_scaled(
                    &mut gradient,
                    0.5 * precision * (square * precision - 1.0),
                    &slopes,
                );
                gradient[0] += error * precision;
                let direct = [-2.0 * alpha * error, 1.0, square, variance];
                slopes = std::array::from_fn(|k| direct[k] + beta * slopes[k]);
                variance = omega + alpha * square + beta * variance;
            }
            *value = total;
            dp.copy_from_slice(&gradient);
        },
    );
}

fn hidden_markov(c: &mut Criterion) {
    let model = trace(|transition: Matrix, mean: Vector, y: Vector| {
        let (k, first) = (mean.len(), mean.map(|mean| normal(y.at(0), mean, 1.0)));
        let last = y.slice(1, y.len()).fold(first, |previous, y| {
            build(k, |to| {
                let paths = build(k, |from| previous.at(from) + transition.at((from, to)).ln());
                paths.logsumexp() + normal(y, mean.at(to), 1.0)
            })
        });
        last.logsumexp()
    });
    let f = model
        .unwrap()
        .wrt(|(transition, mean, _)| (transition, mean))
        .value_and_grad();
    let arguments = (
        [[0.7, 0.3], [0.1, 0.9]],
        vec![3.0, 9.0],
        uniform(1, 100, 1.0, 11.0),
    );
    let mut scratch = HmmScratch::default();
    contest(
        c,
        "model_hmm",
        f,
        arguments,
        |(transition, mean, y), (value, (dt, dm))| {
            *value = scratch.gradient(transition.as_flattened(), mean, y, dt.as_mut_slice(), dm);
        },
    );
}

#[derive(Default)]
struct HmmScratch {
    log_transition: Vec<f64>,
    state: Vec<f64>,
    next: Vec<f64>,
    /// For each step and each state, the chance of each state before it.
    origins: Vec<f64>,
}

impl HmmScratch {
    /// The same recursion on logarithms as the model's, and its reverse, for any number of states.
    fn gradient(
        &mut self,
        transition: &[f64],
        mean: &[f64],
        y: &[f64],
        dt: &mut [f64],
        dm: &mut [f64],
    ) -> f64 {
        let Self {
            log_transition,
            state,
            next,
            origins,
        } = self;
        let (k, emission) = (mean.len(), |y: f64, mean: f64| {
            -0.5 * (y - mean).powi(2) - LOG_ROOT_TAU
        });
        log_transition.clear();
        log_transition.extend(transition.iter().map(|p| p.ln()));
        state.clear();
        state.extend(mean.iter().map(|&mean| emission(y[0], mean)));
        next.resize(k, 0.0);
        origins.resize((y.len() - 1) * k * k, 0.0);
        for (&y, step) in y[1..].iter().zip(origins.chunks_mut(k * k)) {
            for (to, paths) in step.chunks_mut(k).enumerate() {
                for (from, path) in paths.iter_mut().enumerate() {
                    *path = state[from] + log_transition[from * k + to];
                }
                next[to] = softmax(paths) + emission(y, mean[to]);
            }
            std::mem::swap(state, next);
        }
        let value = softmax(state);

        dt.fill(0.0);
        dm.fill(0.0);
        for (&y, step) in y[1..].iter().zip(origins.chunks(k * k)).rev() {
            next.fill(0.0);
            for (to, chances) in step.chunks(k).enumerate() {
                dm[to] += state[to] * (y - mean[to]);
                for (from, chance) in chances.iter().enumerate() {
                    next[from] += state[to] * chance;
                    dt[from * k + to] += state[to] * chance;
                }
            }
            std::mem::swap(state, next);
        }
        for ((dm, share), mean) in dm.iter_mut().zip(state).zip(mean) {
            *dm += *share * (y[0] - mean);
        }
        dt.iter_mut().zip(transition).for_each(|(dt, p)| *dt /= p);
        value
    }
}

fn varying_intercepts(c: &mut Criterion) {
    let model = trace(
        |a: Vector, p: Vector, group: Vector<i64>, x: Vector, y: Vector| {
            let [slope, log_sd, centre, log_spread] = p.unpack();
            let fit = |i| normal(y.at(i), a.at(group.at(i)) + slope * x.at(i), log_sd.exp());
            build(y.len(), fit).sum() + a.map(|a| normal(a, centre, log_spread.exp())).sum()
        },
    );
    let f = model.unwrap().wrt(|(a, p, ..)| (a, p)).value_and_grad();
    // Observations come group by group, as in a survey's table.
    let mut groups = indices(2, 919, 85);
    groups.sort_unstable();
    let (x, y) = (uniform(3, 919, 0.0, 1.0), uniform(4, 919, -1.0, 3.0));
    let arguments = (
        uniform(1, 85, 0.0, 2.0),
        [-0.6_f64, -0.3, 1.4, -1.0],
        groups,
        x,
        y,
    );
    contest(
        c,
        "model_varying_intercepts",
        f,
        arguments,
        |arguments, (value, (da, dp))| {
            let (a, [slope, log_sd, centre, log_spread], group, x, y) = arguments;
            let [precision, prior_precision] = [log_sd, log_spread].map(|log| (-2.0 * log).exp());
            let (mut offsets, mut prior_squares) = (0.0, 0.0);
            for (a, da) in a.iter().zip(&mut *da) {
                let offset = a - centre;
                offsets += offset;
                prior_squares += offset * offset;
                *da = -offset * prior_precision;
            }
            let (mut moment, mut squares) = (0.0, 0.0);
            for ((&group, x), y) in group.iter().zip(x).zip(y) {
                let residual = y - a[group as usize] - slope * x;
                moment += residual * x;
                squares += residual * residual;
                da[group as usize] += residual * precision;
            }
            let (n, groups) = (y.len() as f64, a.len() as f64);
            let (fit, prior) = (squares * precision, prior_squares * prior_precision);
            *value = -0.5 * (fit + prior)
                - n * log_sd
                - groups * log_spread
                - (n + groups) * LOG_ROOT_TAU;
            dp.copy_from_slice(&[
                moment * precision,
                fit - n,
                offsets * prior_precision,
                prior - groups,
            ]);
        },
    );
}

fn logistic(c: &mut Criterion) {
    let model = trace(|beta: Vector, x: Matrix, y: Vector| {
        let logits = x.matvec(beta);
        (y * logits - logits.softplus()).sum()
    });
    let f = model.unwrap().wrt(|(beta, ..)| beta).value_and_grad();
    let y: Vec<f64> = indices(3, 3020, 2).iter().map(|&y| y as f64).collect();
    let arguments = (uniform(1, 4, -1.0, 1.0), matrix(2, 3020, 4), y);
    contest(
        c,
        "model_logistic",
        f,
        arguments,
        |(beta, x, y), (value, d_beta)| {
            let mut total = 0.0;
            d_beta.fill(0.0);
            for (row, y) in x.as_slice().chunks_exact(beta.len()).zip(y) {
                let logit = dot(row, beta);
                let odds = (-logit.abs()).exp();
                let chance = if logit < 0.0 { odds } else { 1.0 } / (1.0 + odds);
                total += y * logit - logit.max(0.0) - odds.ln_1p();
                add_scaled(d_beta, y - chance, row);
            }
            *value = total;
        },
    );
}
