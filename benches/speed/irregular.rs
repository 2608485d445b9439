//! Programs whose iterations differ, or whose reads are scattered, beside hand-derived gradients.

use cotangent::prelude::*;
use criterion::Criterion;

use crate::contest::{contest, indices, uniform};

pub fn all(c: &mut Criterion) {
    hawkes(c);
    kepler(c);
    neighbours(c);
    mesh(c);
}

/// The log likelihood of a self-exciting process, over histories of 1 to 200 gaps between events.
fn hawkes(c: &mut Criterion) {
    let model = trace(
        |[base, jump, decay]: [Scalar; 3], histories: Array<Vector, 1>| {
            let event = |(excess, total): (Scalar, Scalar), gap: Scalar| {
                let left = excess * (-decay * gap).exp();
                let expected = base * gap + (excess - left) / decay;
                (left + jump, total + (base + left).ln() - expected)
            };
            histories.map(|gaps| gaps.fold((0.0, 0.0), event).1).sum()
        },
    );
    let f = model.unwrap().wrt(|(p, _)| p).value_and_grad();
    let lengths = uniform(1, 2000, 0.0, 200_f64.ln());
    let history = |(seed, log): (u64, f64)| uniform(seed, log.exp() as usize, 0.1, 2.0);
    let histories: Vec<Vec<f64>> = (2..).zip(lengths).map(history).collect();
    let arguments = ([0.5, 0.4, 1.3], histories);
    contest(
        c,
        "irregular_hawkes",
        f,
        arguments,
        |(p, histories), result| {
            // The excess's two slopes are cheaper to carry than a tape.
            let ([base, jump, decay], mut total, mut g) = (*p, 0.0, [0.0; 3]);
            let time = 1.0 / decay;
            for gaps in histories {
                let (mut excess, mut by_jump, mut by_decay) = (0.0, 0.0, 0.0);
                for gap in gaps {
                    let kept = (-decay * gap).exp();
                    let left = excess * kept;
                    let (left_jump, left_decay) = (by_jump * kept, by_decay * kept - gap * left);
                    let (inverse, spent) = (1.0 / (base + left), (excess - left) * time);
                    total += (base + left).ln() - base * gap - spent;
                    g[0] += inverse - gap;
                    g[1] += inverse * left_jump - (by_jump - left_jump) * time;
                    g[2] += inverse * left_decay - (by_decay - left_decay - spent) * time;
                    (excess, by_jump, by_decay) = (left + jump, left_jump + 1.0, left_decay);
                }
            }
            *result = (total, g);
        },
    );
}

/// Least squares on Kepler's equation, which Newton's method solves in 2 to 6 steps.
fn kepler(c: &mut Criterion) {
    const TOLERANCE: f64 = 1e-12;
    let model = trace(|e: Scalar, means: Vector, seen: Vector| {
        let anomaly = |mean: Scalar| {
            let step = |(x, _): (Scalar, Scalar)| {
                let change = (x - e * x.sin() - mean) / (1.0 - e * x.cos());
                (x - change, change.abs())
            };
            while_loop((mean, 1.0), |(_, change)| change.gt(TOLERANCE), step).0
        };
        means
            .zip(seen)
            .map(|(mean, y)| (anomaly(mean) - y).powi(2))
            .sum()
    });
    let f = model.unwrap().wrt(|(e, ..)| e).value_and_grad();
    let arguments = (0.6, uniform(1, 5000, 0.0, 6.0), uniform(2, 5000, 0.0, 6.0));
    contest(
        c,
        "irregular_kepler",
        f,
        arguments,
        |(e, means, seen), result| {
            *result = (0.0, 0.0);
            for (&mean, y) in means.iter().zip(seen) {
                // Only the root is differentiated.
                let (mut x, mut change, mut slope) = (mean, 1.0_f64, 0.0);
                while change.abs() > TOLERANCE {
                    let (sin, cos) = x.sin_cos();
                    let inverse = 1.0 / (1.0 - e * cos);
                    (change, slope) = ((x - e * sin - mean) * inverse, sin * inverse);
                    x -= change;
                }
                *result = (
                    result.0 + (x - y) * (x - y),
                    result.1 + 2.0 * (x - y) * slope,
                );
            }
        },
    );
}

/// A robust smoothness penalty on a graph whose nodes have 2 to 24 neighbours.
fn neighbours(c: &mut Criterion) {
    const NODES: usize = 4000;
    let model = trace(|x: Vector, lists: Array<Array<Scalar<i64>, 1>, 1>| {
        let penalty = |i, j| (1.0 + (x.at(i) - x.at(j)).powi(2)).sqrt();
        build(x.len(), |i| lists.at(i).map(|j| penalty(i, j)).sum()).sum()
    });
    let f = model.unwrap().wrt(|(x, _)| x).value_and_grad();
    let list = |(seed, extra): (u64, i64)| indices(seed, 2 + extra as usize, NODES as i64);
    let lists: Vec<Vec<i64>> = (3..).zip(indices(2, NODES, 23)).map(list).collect();
    let arguments = (uniform(1, NODES, -1.0, 1.0), lists);
    contest(
        c,
        "irregular_neighbours",
        f,
        arguments,
        |(x, lists), (value, dx)| {
            let mut total = 0.0;
            dx.fill(0.0);
            for (i, list) in lists.iter().enumerate() {
                let mut own = 0.0;
                for &j in list {
                    let gap = x[i] - x[j as usize];
                    let root = (1.0 + gap * gap).sqrt();
                    (total, own) = (total + root, own + gap / root);
                    dx[j as usize] -= gap / root;
                }
                dx[i] += own;
            }
            *value = total;
        },
    );
}

fn cross<T: Copy + std::ops::Mul<Output = T> + std::ops::Sub<Output = T>>(
    u: [T; 3],
    v: [T; 3],
) -> [T; 3] {
    [(1, 2), (2, 0), (0, 1)].map(|(a, b)| u[a] * v[b] - u[b] * v[a])
}

/// The area of a surface of 20,000 triangles.
fn mesh(c: &mut Criterion) {
    const SIDE: i64 = 101;
    let model = trace(|x: Matrix, triangles: Array<[Scalar<i64>; 3], 1>| {
        let area = |[a, b, c]: [Scalar<i64>; 3]| {
            let edge = |to| [0, 1, 2].map(|k| x.at((to, k)) - x.at((a, k)));
            let [p, q, r] = cross(edge(b), edge(c));
            0.5 * (p * p + q * q + r * r).sqrt()
        };
        triangles.map(area).sum()
    });
    let f = model.unwrap().wrt(|(x, _)| x).value_and_grad();
    let corners = (0..SIDE * (SIDE - 1)).filter(|k| k % SIDE != SIDE - 1);
    let halves = |k: i64| [[k, k + 1, k + SIDE], [k + 1, k + SIDE + 1, k + SIDE]];
    let triangles: Vec<[i64; 3]> = corners.flat_map(halves).collect();
    let count = (SIDE * SIDE) as usize;
    let point = |(k, height): (i64, f64)| [(k / SIDE) as f64, (k % SIDE) as f64, height];
    let points = (0..).zip(uniform(1, count, 0.0, 1.0)).flat_map(point);
    let arguments = (
        Tensor::new([count, 3], points.collect()).unwrap(),
        triangles,
    );
    contest(
        c,
        "irregular_mesh",
        f,
        arguments,
        |(x, triangles), (value, dx)| {
            let (x, dx) = (
                x.as_slice().as_chunks::<3>().0,
                dx.as_mut_slice().as_chunks_mut::<3>().0,
            );
            let mut total = 0.0;
            dx.fill([0.0; 3]);
            for triangle in triangles {
                let [a, b, c] = triangle.map(|corner| corner as usize);
                let [u, v] = [b, c].map(|to| [0, 1, 2].map(|k| x[to][k] - x[a][k]));
                let normal = cross(u, v);
                let length = normal.iter().map(|n| n * n).sum::<f64>().sqrt();
                let unit = normal.map(|n| n * (0.5 / length));
                let (du, dv) = (cross(v, unit), cross(unit, u));
                for k in 0..3 {
                    dx[a][k] -= du[k] + dv[k];
                    dx[b][k] += du[k];
                    dx[c][k] += dv[k];
                }
                total += 0.5 * length;
            }
            *value = total;
        },
    );
}
