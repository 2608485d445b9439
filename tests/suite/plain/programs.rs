//! Whole numerical routines, written as they would be with no thought of tracing.
#![allow(clippy::needless_range_loop)]

use std::f64::consts::{PI, TAU};

use cotangent::{Record, differentiable};

use super::harness::cases;

const WEIGHTS: [f64; 4] = [1.0 / 6.0, 1.0 / 3.0, 1.0 / 3.0, 1.0 / 6.0];
const DIM: usize = 3;
const NODES: &[(f64, f64)] = &[
    (-0.774_596_7, 5.0 / 9.0),
    (0.0, 8.0 / 9.0),
    (0.774_596_7, 5.0 / 9.0),
];

#[derive(Clone, Copy, Record)]
struct Body {
    position: [f64; DIM],
    velocity: [f64; DIM],
    mass: f64,
    is_fixed: bool,
}

#[derive(Clone, Record)]
struct Layer {
    weights: Vec<Vec<f64>>,
    bias: Option<Vec<f64>>,
}

#[differentiable]
fn dot(a: &[f64], b: &[f64]) -> f64 {
    a.iter().zip(b.iter()).map(|(&a, &b)| a * b).sum()
}

#[differentiable]
fn cholesky(a: &[Vec<f64>]) -> Option<Vec<Vec<f64>>> {
    let n = a.len();
    let mut l = vec![vec![0.0; n]; n];
    for i in 0..n {
        for j in 0..=i {
            let s = a[i][j] - dot(&l[i][..j], &l[j][..j]);
            l[i][j] = if i == j {
                if s <= 0.0 {
                    return None;
                }
                s.sqrt()
            } else {
                s / l[j][j]
            };
        }
    }
    Some(l)
}

#[differentiable]
fn integrate(f: impl Fn(f64) -> f64, (a, b): (f64, f64)) -> f64 {
    let (middle, half) = ((a + b) / 2.0, (b - a) / 2.0);
    half * NODES
        .iter()
        .map(|&(t, w)| w * f(middle + half * t))
        .sum::<f64>()
}

#[differentiable]
fn log_sum_exp(x: &[f64]) -> f64 {
    let largest = x.iter().fold(f64::MIN, |a, &b| a.max(b));
    largest + x.iter().map(|x| (x - largest).exp()).sum::<f64>().ln()
}

#[differentiable]
fn uniform(state: &mut u64) -> f64 {
    *state ^= *state << 13;
    *state ^= *state >> 7;
    *state ^= *state << 17;
    (*state >> 11) as f64 / (1u64 << 53) as f64
}

cases! {
    fn gaussian_process(x: &[f64], n: usize) -> f64 {
        let kernel = |i: usize, j: usize| (-(x[i] - x[j]).powi(2)).exp() + if i == j { 0.5 } else { 0.0 };
        let size = (n + 2).min(x.len());
        let k: Vec<Vec<f64>> = (0..size).map(|i| (0..size).map(|j| kernel(i, j)).collect()).collect();
        let Some(l) = cholesky(&k) else { return f64::NAN };
        let mut z = Vec::with_capacity(size);
        for (i, row) in l.iter().enumerate() {
            let known: f64 = row.iter().zip(&z).map(|(l, z)| l * z).sum();
            z.push((x[i] - known) / row[i]);
        }
        -0.5 * dot(&z, &z) - (0..size).map(|i| l[i][i].ln()).sum::<f64>() - size as f64 * TAU.ln() / 2.0
    }

    fn pivoted_elimination(x: &[f64], n: usize) -> f64 {
        let size = n + 1;
        let mut a: Vec<Vec<f64>> = Vec::new();
        for i in 0..size {
            a.push((0..=size).map(|j| (x[i] * (3 * j + i + 1) as f64).sin()).collect());
        }
        for column in 0..size {
            let mut best = column;
            for row in column + 1..size {
                if a[row][column].abs() > a[best][column].abs() {
                    best = row;
                }
            }
            a.swap(column, best);
            let (above, below) = a.split_at_mut(column + 1);
            let pivot = &above[column];
            for row in below {
                let factor = row[column] / pivot[column];
                for (v, p) in row.iter_mut().zip(pivot).skip(column) {
                    *v -= factor * p;
                }
            }
        }
        let mut solution = vec![0.0; size];
        for i in (0..size).rev() {
            solution[i] = (a[i][size] - dot(&a[i][i + 1..size], &solution[i + 1..])) / a[i][i];
        }
        solution.iter().map(|v| v.atan()).sum()
    }

    fn runge_kutta(x: &[f64], n: usize) -> f64 {
        let slope = |[u, v]: [f64; 2]| [x[0] * u - x[1] * u * v, x[2] * u * v - x[3] * v];
        let (mut y, mut t, h) = ([1.0, 0.5], 0.0, 0.125);
        while t < n as f64 * 0.3 {
            let mut k = [[0.0; 2]; 4];
            for stage in 0..4 {
                let along = match stage {
                    0 => [0.0; 2],
                    1 | 2 => k[stage - 1].map(|v| v / 2.0),
                    _ => k[2],
                };
                k[stage] = slope([y[0] + h * along[0], y[1] + h * along[1]]);
            }
            for (k, w) in k.iter().zip(WEIGHTS) {
                y.iter_mut().zip(k).for_each(|(y, k)| *y += h * w * k);
            }
            t += h;
        }
        y[0].hypot(y[1]) + integrate(|t| (PI * t * x[0]).cos(), (x[1], x[2]))
    }

    fn gravity(x: &[f64], n: usize) -> f64 {
        let body = |(i, w): (usize, &[f64])| Body { position: [w[0], w[1], i as f64], velocity: [0.0; DIM], mass: 1.0, is_fixed: i == 0 };
        let mut bodies: Vec<_> = x.windows(2).take(4).enumerate().map(body).collect();
        for _ in 0..n {
            for i in 0..bodies.len() {
                for j in 0..i {
                    let mut d = [0.0_f64; DIM];
                    for c in 0..DIM {
                        d[c] = bodies[j].position[c] - bodies[i].position[c];
                    }
                    let pull = 0.1 * dot(&d, &d).powf(-1.5);
                    for (c, d) in d.into_iter().enumerate() {
                        bodies[i].velocity[c] += pull * d * bodies[j].mass;
                        bodies[j].velocity[c] -= pull * d * bodies[i].mass;
                    }
                }
            }
            for Body { position, velocity, is_fixed, .. } in &mut bodies {
                if !*is_fixed {
                    (0..DIM).for_each(|c| position[c] += 0.1 * velocity[c]);
                }
            }
        }
        bodies.iter().map(|b| dot(&b.position, &b.velocity) + b.position[0]).sum()
    }

    fn network(x: &[f64], n: usize) -> f64 {
        let mut layers = vec![];
        for depth in 0..n {
            let weights = x.windows(3).skip(depth).take(3).map(|w| w.to_vec()).collect();
            layers.push(Layer { weights, bias: (depth % 2 == 1).then(|| x[..3].to_vec()) });
        }
        let output = layers.iter().fold(x[1..4].to_vec(), |input, layer| {
            let mut output: Vec<f64> = layer.weights.iter().map(|row| dot(row, &input)).collect();
            if let Some(bias) = &layer.bias {
                for (o, b) in output.iter_mut().zip(bias) {
                    *o -= b;
                }
            }
            output.into_iter().map(f64::tanh).collect()
        });
        log_sum_exp(&output) - output[0]
    }

    fn option_price(x: &[f64], n: usize) -> f64 {
        let (steps, up) = (n as i32 + 2, 1.0 + x[0] / 2.0);
        let exercise = |level: i32, j: i32| (1.0 + x[1] - up.powi(2 * j - level)).max(0.0);
        let mut values: Vec<f64> = (0..=steps).map(|j| exercise(steps, j)).collect();
        for level in (0..steps).rev() {
            let held = values.windows(2).map(|w| 0.97 * (x[2] * w[1] + (1.0 - x[2]) * w[0]));
            values = held.enumerate().map(|(j, v)| v.max(exercise(level, j as i32))).collect();
        }
        let (mut seed, mut paths) = (0x9e37_79b9_7f4a_7c15, 0.0);
        for _ in 0..8 {
            let radius = (-2.0 * uniform(&mut seed).ln()).sqrt();
            paths += (x[3] * radius * (TAU * uniform(&mut seed)).cos()).exp();
        }
        values[0] + paths / 8.0
    }

    fn time_warping(x: &[f64], n: usize) -> f64 {
        let (a, b) = x.split_at(n + 1);
        let width = b.len() + 1;
        let mut cost = vec![f64::INFINITY; (a.len() + 1) * width];
        cost[0] = 0.0;
        for (i, a) in a.iter().enumerate() {
            for (j, b) in b.iter().enumerate() {
                let before = [(0, 0), (0, 1), (1, 0)].map(|(di, dj)| cost[(i + di) * width + j + dj]);
                cost[(i + 1) * width + j + 1] = (a - b).powi(2) + before[0].min(before[1]).min(before[2]);
            }
        }
        cost[cost.len() - 1]
    }

    fn searches_and_sorts(x: &[f64], n: usize) -> f64 {
        let mut sorted = x.to_vec();
        for i in 1..sorted.len() {
            let mut j = i;
            while j > 0 && sorted[j - 1] > sorted[j] {
                sorted.swap(j - 1, j);
                j -= 1;
            }
        }
        let (target, mut low, mut high) = (0.3 + 0.1 * n as f64, 0, sorted.len() - 1);
        let cell = loop {
            match (low + high) / 2 {
                middle if middle == low => break low,
                middle if sorted[middle] <= target => low = middle,
                middle => high = middle,
            }
        };
        let mut best: Option<(usize, f64)> = None;
        'rows: for i in 0..x.len() {
            for j in 0..i {
                if j > n {
                    continue 'rows;
                }
                best = match best {
                    Some((_, gap)) if gap >= x[i] - x[j] => best,
                    _ => Some((i, x[i] - x[j])),
                };
            }
        }
        let mut anomaly = x[0];
        for _ in 0..50 {
            let step = (anomaly - x[1] * anomaly.sin() - x[0]) / (1.0 - x[1] * anomaly.cos());
            anomaly -= step;
            if step.abs() < 1e-14 {
                break;
            }
        }
        let mut counts = [0_u32; 20];
        for v in x {
            counts[((v * 7.3) as usize).min(19)] += 1;
        }
        let (i, gap) = best.unwrap();
        sorted[cell] * sorted[cell + 1] + gap * i as f64 + anomaly * counts[n + 1] as f64
    }
}
