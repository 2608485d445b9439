//! The value and gradient of a small function for each kind of loop, and of one with no loop.

use cotangent::prelude::*;
use criterion::Criterion;

use crate::contest::{add_scaled, contest, dot, indices, matrix, uniform};

const N: usize = 10_000;

pub fn all(c: &mut Criterion) {
    scalar_call(c);
    elementwise(c);
    sequential(c);
    reductions(c);
    accumulating(c);
}

fn scalar_call(c: &mut Criterion) {
    let f = trace(|x: Scalar, y: Scalar| x * x * y + y).unwrap();
    contest(
        c,
        "scalar_call",
        f.value_and_grad(),
        (1.5, 2.5),
        |&(x, y), result| {
            *result = (x * x * y + y, (2.0 * x * y, x * x + 1.0));
        },
    );
}

/// A contest on a function of one vector. `by_hand` writes the gradient and gives the value.
fn of_vector(
    c: &mut Criterion,
    kind: &str,
    f: fn(Vector) -> Scalar,
    mut by_hand: impl FnMut(&[f64], &mut [f64]) -> f64,
) {
    let (f, x) = (trace(f).unwrap().value_and_grad(), uniform(1, N, -1.0, 1.0));
    let name = format!("kernel_{kind}");
    contest(c, &name, f, x, |x, (y, dx)| *y = by_hand(x, dx));
}

/// The sum of a function that gives its value and its derivative.
fn sum_of(f: impl Fn(f64) -> (f64, f64)) -> impl FnMut(&[f64], &mut [f64]) -> f64 {
    move |x, dx| {
        let mut total = 0.0;
        for (&x, dx) in x.iter().zip(dx) {
            let (y, slope) = f(x);
            total += y;
            *dx = slope;
        }
        total
    }
}

fn elementwise(c: &mut Criterion) {
    let roughness = |x: Vector| build(x.len() - 1, |i| (x.at(i + 1) - x.at(i)).powi(2)).sum();
    of_vector(c, "build", roughness, |x, dx| {
        let (mut total, mut previous) = (0.0, 0.0);
        for (pair, dx) in x.windows(2).zip(&mut *dx) {
            let step = pair[1] - pair[0];
            total += step * step;
            *dx = 2.0 * (previous - step);
            previous = step;
        }
        dx[x.len() - 1] = 2.0 * previous;
        total
    });

    let bells = sum_of(|x| {
        let y = (-x * x).exp();
        (y, -2.0 * x * y)
    });
    of_vector(c, "map", |x| x.map(|x| (-x * x).exp()).sum(), bells);

    let huber = |x: Vector| {
        let loss = |x: Scalar| branch(x.abs().lt(0.5), || x * x, || x.abs() - 0.25);
        x.map(loss).sum()
    };
    let by_hand = sum_of(|x| match x.abs() < 0.5 {
        true => (x * x, 2.0 * x),
        false => (x.abs() - 0.25, x.signum()),
    });
    of_vector(c, "branch", huber, by_hand);
}

fn sequential(c: &mut Criterion) {
    let recurrence = |x: Vector| x.fold(1.0, |state, x| state * (1.0 + 0.01 * x) + x);
    of_vector(c, "fold", recurrence, |x, dx| {
        // The gradient's buffer is the tape.
        let mut state = 1.0;
        for (x, tape) in x.iter().zip(&mut *dx) {
            *tape = state;
            state = state * (1.0 + 0.01 * x) + x;
        }
        let mut adjoint = 1.0;
        for (x, dx) in x.iter().zip(dx).rev() {
            *dx = adjoint * (0.01 * *dx + 1.0);
            adjoint *= 1.0 + 0.01 * x;
        }
        state
    });

    const H: f64 = 1e-3;
    let spring = trace(|stiffness: Scalar, steps: Scalar<i64>| {
        let step = |(x, v): (Scalar, Scalar), _| (x + H * v, v - H * stiffness * x * x * x);
        iterate(steps, (1.0, 0.0), step).0
    });
    let f = spring
        .unwrap()
        .wrt(|(stiffness, _)| stiffness)
        .value_and_grad();
    let mut tape = Vec::new();
    contest(
        c,
        "kernel_iterate",
        f,
        (2.0, N as i64),
        |&(k, steps), result| {
            let (mut x, mut v) = (1.0, 0.0);
            tape.clear();
            for _ in 0..steps {
                tape.push(x);
                (x, v) = (x + H * v, v - H * k * x * x * x);
            }
            let (mut dx, mut dv, mut dk) = (1.0, 0.0, 0.0);
            for &x in tape.iter().rev() {
                dk -= dv * H * x * x * x;
                (dx, dv) = (dx - dv * 3.0 * H * k * x * x, dv + H * dx);
            }
            *result = (x, dk);
        },
    );
}

fn reductions(c: &mut Criterion) {
    of_vector(c, "sum", |x| (x * x).sum(), sum_of(|x| (x * x, 2.0 * x)));
    of_vector(c, "norm", Vector::norm, |x, dx| {
        let norm = dot(x, x).sqrt();
        let inverse = 1.0 / norm;
        dx.iter_mut().zip(x).for_each(|(dx, x)| *dx = x * inverse);
        norm
    });
    let product = |x: Vector| (1.0 + 0.01 * x).fold_inner_commutative(1.0, |a, b| a * b);
    of_vector(c, "fold_commutative", product, |x, dx| {
        let (mut before, mut after) = (1.0, 0.01);
        for (x, dx) in x.iter().zip(&mut *dx) {
            *dx = before;
            before *= 1.0 + 0.01 * x;
        }
        for (x, dx) in x.iter().zip(dx).rev() {
            *dx *= after;
            after *= 1.0 + 0.01 * x;
        }
        before
    });
    let by_hand = sum_of(|x| {
        let (base, power) = (x + 2.0, (x + 2.0).powf(x));
        (power, power * (x / base + base.ln()))
    });
    of_vector(c, "power", |x| x.map(|x| (x + 2.0).powf(x)).sum(), by_hand);

    fn extreme(x: &[f64], dx: &mut [f64], beats: impl Fn(f64, f64) -> bool) -> f64 {
        let (mut winner, mut best) = (0, x[0]);
        for (i, &x) in x.iter().enumerate() {
            if beats(x, best) {
                (winner, best) = (i, x);
            }
        }
        dx.fill(0.0);
        dx[winner] = 1.0;
        best
    }
    of_vector(c, "maximum", Vector::maximum, |x, dx| {
        extreme(x, dx, |a, b| a > b)
    });
    of_vector(c, "minimum", Vector::minimum, |x, dx| {
        extreme(x, dx, |a, b| a < b)
    });

    let products = trace(|m: Matrix| m.fold_inner(1.0, |a, b| a * b).sum()).unwrap();
    let m = Tensor::new([100, 100], uniform(1, N, 0.9, 1.1)).unwrap();
    contest(
        c,
        "kernel_fold_inner",
        products.value_and_grad(),
        m,
        |m, (y, dm)| {
            let width = m.shape()[1];
            *y = 0.0;
            for (row, slopes) in m
                .as_slice()
                .chunks(width)
                .zip(dm.as_mut_slice().chunks_mut(width))
            {
                let (mut before, mut after) = (1.0, 1.0);
                for (x, slope) in row.iter().zip(&mut *slopes) {
                    *slope = before;
                    before *= x;
                }
                for (x, slope) in row.iter().zip(slopes).rev() {
                    *slope *= after;
                    after *= x;
                }
                *y += before;
            }
        },
    );
}

fn accumulating(c: &mut Criterion) {
    let gather = trace(|x: Vector, at: Vector<i64>| at.map(|i| x.at(i).powi(2)).sum());
    let f = gather.unwrap().wrt(|(x, _)| x).value_and_grad();
    let arguments = (uniform(1, 1000, -1.0, 1.0), indices(2, N, 1000));
    contest(c, "kernel_gather", f, arguments, |(x, at), (y, dx)| {
        dx.fill(0.0);
        let mut total = 0.0;
        for &i in at {
            let x = x[i as usize];
            total += x * x;
            dx[i as usize] += 2.0 * x;
        }
        *y = total;
    });

    let squares = trace(|w: Vector, m: Matrix| build(m.len(), |i| m.row(i).dot(w).powi(2)).sum());
    let f = squares.unwrap().wrt(|(w, _)| w).value_and_grad();
    let arguments = (uniform(1, 50, -1.0, 1.0), matrix(2, 200, 50));
    contest(c, "kernel_accumulate", f, arguments, |(w, m), (y, dw)| {
        dw.fill(0.0);
        *y = 0.0;
        for row in m.as_slice().chunks(w.len()) {
            let residual = dot(row, w);
            *y += residual * residual;
            add_scaled(dw, 2.0 * residual, row);
        }
    });
}
