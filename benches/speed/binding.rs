//! Functions with their data bound, and one whose arguments and results are arrays of tuples.

use cotangent::prelude::*;
use criterion::Criterion;

use crate::contest::{add_scaled, contest, dot, indices, matrix, softmax, uniform};

pub fn all(c: &mut Criterion) {
    regression(c);
    counts(c);
    choices(c);
    rotations(c);
}

/// A narrow matrix times a vector, and its transpose.
fn regression(c: &mut Criterion) {
    let model =
        trace(|w: Vector, data: (Matrix, Vector)| 0.5 * (data.0.matvec(w) - data.1).powi(2).sum());
    let (x, y) = (matrix(1, 3000, 20), uniform(2, 3000, -1.0, 1.0));
    let f = model.unwrap().bind(|both| both, (&x, &y)).value_and_grad();
    let w = uniform(3, 20, -1.0, 1.0);
    contest(c, "bound_regression", f, w, |w, (value, dw)| {
        *value = 0.0;
        dw.fill(0.0);
        for (row, y) in x.as_slice().chunks_exact(w.len()).zip(&y) {
            let residual = dot(row, w) - y;
            *value += 0.5 * residual * residual;
            add_scaled(dw, residual, row);
        }
    });
}

/// Poisson counts by two factors. By hand the normalising term is found once, too.
fn counts(c: &mut Criterion) {
    let model = trace(|p: Vector, data: (Vector<i64>, Vector<i64>, Vector)| {
        let (row, column, y) = data;
        let term = |i| {
            let eta = p.at(row.at(i)) + p.at(30 + column.at(i));
            y.at(i) * eta - eta.exp() - (y.at(i) + 1.0).ln_gamma()
        };
        build(y.len(), term).sum()
    });
    let (row, column) = (indices(1, 4000, 30), indices(2, 4000, 10));
    let y: Vec<f64> = indices(3, 4000, 6).iter().map(|&y| y as f64).collect();
    let log_factorial = |&y: &f64| (1..=y as i32).map(|k| f64::from(k).ln()).sum::<f64>();
    let constant: f64 = y.iter().map(log_factorial).sum();
    let f = model.unwrap().bind(|both| both, (&row, &column, &y));
    let p = uniform(4, 40, 0.0, 1.0);
    contest(
        c,
        "bound_counts",
        f.value_and_grad(),
        p,
        |p, (value, dp)| {
            *value = -constant;
            dp.fill(0.0);
            for ((&row, &column), y) in row.iter().zip(&column).zip(&y) {
                let (row, column) = (row as usize, 30 + column as usize);
                let eta = p[row] + p[column];
                let rate = eta.exp();
                *value += y * eta - rate;
                dp[row] += y - rate;
                dp[column] += y - rate;
            }
        },
    );
}

/// A choice among two to four prices, of which the first was taken.
fn choices(c: &mut Criterion) {
    let model = trace(|slope: Scalar, offers: Array<Vector, 1>| {
        let chance = |prices: Vector| slope * prices.at(0) - (slope * prices).logsumexp();
        offers.map(chance).sum()
    });
    let lengths = (0..).zip(indices(1, 3000, 3));
    let offers: Vec<_> = (lengths.map(|(i, n)| uniform(i, 2 + n as usize, 1.0, 5.0))).collect();
    let f = model.unwrap().bind(|both| both, &offers).value_and_grad();
    let mut chances = Vec::new();
    contest(c, "bound_choices", f, -0.7, |slope: &f64, result| {
        *result = (0.0, 0.0);
        for prices in &offers {
            chances.clear();
            chances.extend(prices.iter().map(|price| slope * price));
            result.0 += slope * prices[0] - softmax(&mut chances);
            result.1 += prices[0] - dot(&chances, prices);
        }
    });
}

/// Points turned by their own angles, each with its derivative by that angle.
fn rotations(c: &mut Criterion) {
    let turn = trace(|points: Array<([Scalar; 2], Scalar), 1>| {
        points.map(|([x, y], angle)| {
            let turned = |a: Scalar| [a.cos() * x - a.sin() * y, a.sin() * x + a.cos() * y];
            jvp(turned, angle, Scalar::from(1.0))
        })
    });
    let numbers = uniform(1, 3 * 10_000, -3.0, 3.0);
    let points: Vec<_> = (numbers.chunks(3).map(|p| ([p[0], p[1]], p[2]))).collect();
    contest(c, "rows_rotations", turn.unwrap(), points, |points, out| {
        for (([x, y], angle), out) in points.iter().zip(out) {
            let (sin, cos) = angle.sin_cos();
            let [u, v] = [cos * x - sin * y, sin * x + cos * y];
            *out = ([u, v], [-v, u]);
        }
    });
}
