//! Assignment to parts of values, `&mut`, and vectors that change.
#![allow(clippy::needless_range_loop, clippy::useless_vec)]

use cotangent::differentiable;
use cotangent::prelude::*;

use super::harness::cases;
use crate::api::harness::both;

#[differentiable]
fn axpy(y: &mut [f64], a: f64, x: &[f64]) {
    for (y, x) in y.iter_mut().zip(x) {
        *y += a * x;
    }
}

#[differentiable]
fn record_largest(log: &mut Vec<f64>, largest: &mut f64, x: f64) -> bool {
    let is_larger = x > *largest;
    if is_larger {
        log.push(std::mem::replace(largest, x));
    }
    is_larger
}

cases! {
    fn references_write_through(x: &[f64], n: usize) -> f64 {
        let (mut v, mut pair) = (x.to_vec(), (x[0], [x[1], x[2], x[3]]));
        let copy = v.clone();
        axpy(&mut v[1..], x[0], x);
        axpy(&mut pair.1, 2.0, &v);
        let (front, back) = v.split_at_mut(2);
        axpy(back, front[1], front);
        std::mem::swap(&mut front[0], &mut pair.0);
        let element = &mut pair.1[n % 3];
        *element *= *element;
        v.swap(0, n);
        v[2..].reverse();
        v[..2].copy_from_slice(&pair.1[1..]);
        v.iter().zip(&copy).map(|(a, b)| a * b).sum::<f64>() + pair.0 * pair.1[0]
    }

    fn the_rest_of_an_array_is_assigned(x: &[f64], n: usize) -> f64 {
        let mut v = [x[0], x[1], x[2]];
        let [_, rest @ ..] = &mut v;
        *rest = [x[n], 7.0];
        v[0] + 3.0 * v[1] * v[2]
    }

    fn vectors_grow(x: &[f64], n: usize) -> f64 {
        let (mut squares, mut sums, mut log) = (Vec::new(), vec![x[0]], Vec::with_capacity(n));
        let mut largest = 0.0;
        for &v in x {
            squares.push(v * v);
            sums.push(sums[sums.len() - 1] * 0.5 + v);
            record_largest(&mut log, &mut largest, v);
        }
        for i in 0..n {
            squares.push(x[i]);
        }
        log.extend_from_slice(&squares[1..]);
        log.resize(n + 6, largest);
        sums.truncate(n + 2);
        log.iter().chain(&sums).fold(*sums.last().unwrap(), |s, v| 0.9 * s + v)
    }

    fn elimination(x: &[f64], n: usize) -> f64 {
        let size = n + 1;
        let mut m = vec![vec![0.0; size]; size];
        for i in 0..size {
            for j in 0..size {
                m[i][j] = x[(i * i + 2 * j) % x.len()] + if i + j == n { 2.0 } else { 0.0 };
            }
        }
        for k in 0..size {
            let mut pivot = k;
            for i in k + 1..size {
                if m[i][k].abs() > m[pivot][k].abs() {
                    pivot = i;
                }
            }
            m.swap(k, pivot);
            for i in k + 1..size {
                let factor = m[i][k] / m[k][k];
                for j in k..size {
                    m[i][j] -= factor * m[k][j];
                }
            }
        }
        (0..size).map(|k| m[k][k]).product()
    }

    fn ragged_rows(x: &[f64], n: usize) -> f64 {
        let mut rows = Vec::new();
        for i in 0..=n {
            rows.push(x[..i].to_vec());
        }
        rows[0].push(x[3]);
        rows[n] = x.to_vec();
        for row in &mut rows {
            row[0] *= row.len() as f64;
        }
        rows.push(vec![x[1], x[2]]);
        rows.iter().flatten().fold(0.0, |s, v| 0.9 * s + v * v)
    }

    fn fixed_arrays(x: &[f64], n: usize) -> f64 {
        let (mut small, mut large) = ([[1.0; 2]; 2], [[0.0; 20]; 3]);
        let mut wide: [f64; 17] = std::array::from_fn(|k| k as f64 * x[0]);
        let mut points = vec![[0.0; 3]; 2];
        for (i, v) in x.iter().enumerate() {
            small[i % 2][n % 2] *= v;
            large[i % 3][i % 20] += v;
            wide[i % 17] -= v;
            points[i % 2][i % 3] += v * v;
        }
        let (two, three) = ([x[0], x[1]], [x[1], x[2], x[3]].map(|v| v * v));
        let mut chosen: &[f64] = if n > 1 { &two } else { &three };
        chosen = &chosen[1..];
        small[0][n % 2] + large[1][1] * wide[n] + points[1][1] + chosen.iter().sum::<f64>()
    }
}

#[test]
fn the_last_values_of_mutable_arguments_are_results() {
    for axpy in both(&trace(axpy::traced).unwrap()) {
        assert_eq!(axpy.call(([1.0, 2.0], 2.0, [10.0])).unwrap(), [21.0, 2.0]);
    }
    for record in both(&trace(record_largest::traced).unwrap()) {
        let found = record.call(([0.0], 1.0, 2.0)).unwrap();
        assert_eq!(found, (true, vec![0.0, 1.0], 2.0));
    }
}

#[differentiable]
fn long_writes(r: f64, n: usize) -> f64 {
    let (mut v, mut m) = (vec![1.0], vec![vec![1.0; n]; 2]);
    for i in 1..n {
        v.push(r * v[i - 1]);
        m[i % 2][i] = m[1 - i % 2][i - 1] + v[i];
    }
    m[1][n - 1]
}

/// A copy at each write would move a terabyte.
#[test]
fn writes_and_pushes_do_not_copy() {
    let slope = trace(long_writes::traced)
        .unwrap()
        .wrt(|(r, _)| r)
        .value_and_grad();
    assert_eq!(
        slope.compile().unwrap().call((0.5, 300_000)).unwrap(),
        (2.0, 4.0)
    );
}

#[differentiable]
fn parallel(x: &[f64], y: &[f64]) -> (f64, Vec<f64>, Vec<f64>) {
    let (mut total, mut written, mut pushed) = (0.0, vec![0.0; x.len()], Vec::new());
    for (x, y) in x.iter().zip(y) {
        if *x < 0.0 {
            continue;
        }
        total += x * y;
    }
    for i in 1..x.len() - 1 {
        written[i] = x[i - 1] * x[i + 1];
    }
    for y in y {
        pushed.push(y * y);
    }
    (total, written, pushed)
}

#[test]
fn sums_and_single_writes_carry_no_state() {
    let listing = trace(parallel::traced)
        .unwrap()
        .listing("optimised", &Options::new())
        .unwrap();
    assert!(
        listing.contains("sum") && !listing.contains("carry"),
        "{listing}"
    );
}
