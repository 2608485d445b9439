//! Every construct, beside the same function in plain Rust.

use std::f64::consts::PI;

use cotangent::prelude::*;

use super::harness::{agree, assert_close, both};

fn pairs(x: &[f64], y: &[f64], term: impl Fn(f64, f64) -> f64) -> f64 {
    x.iter().zip(y).map(|(&a, &b)| term(a, b)).sum()
}

fn sum(count: usize, term: impl Fn(usize) -> f64) -> f64 {
    (0..count).map(term).sum()
}

fn largest(items: impl IntoIterator<Item = f64>) -> f64 {
    items.into_iter().fold(f64::NEG_INFINITY, f64::max)
}

/// Tests whose formula is spelled the same for `f64`, for a traced scalar and for a vector.
macro_rules! same_spelling {
    ($($name:ident: |$a:ident, $b:ident| $formula:expr;)*) => {$(
        #[test]
        fn $name() {
            let plain = |x: &[f64], y: &[f64]| pairs(x, y, |$a, $b| $formula);
            agree(|x, y| x.zip(y).map(|($a, $b)| $formula).sum(), plain);
            agree(|$a, $b| $formula.sum(), plain);
        }
    )*};
}

same_spelling! {
    arithmetic: |a, b| (2.0 * a + 1.0) * -b / (3.0 - a) + (a + 7.0) % (b + 4.0) - 1.0 / b;
    exponentials: |a, b| a.exp() * b.ln() + a.exp_m1() * b.ln_1p() + (a * b).sqrt();
    circular: |a, b| a.sin() * b.cos() + a.tan() + a.asin() * b.acos() + b.atan() * a.atan2(b);
    sine_and_cosine_of_one_angle: |a, b| (9.0 * a).sin() * b - (9.0 * a).cos() + b.cos() / (2.0 + b.sin());
    hyperbolic: |a, b| a.sinh() * b.cosh() + (a - b).tanh();
    powers: |a, b| a.powf(b) + (a - b).powi(3) + b.powi(-2) + a.powf(2.5);
    kinks: |a, b| (a - b).abs() * a.max(b) + a.min(b) * ((a * 3.0).floor() + (b * 3.0).ceil());
}

#[test]
fn activations() {
    agree(
        |x, y| ((x - y).relu() * x.sigmoid() + y.softplus() * (x - y).sign() + x.xlogy(y)).sum(),
        |x, y| {
            pairs(x, y, |a, b| {
                let gated = (a - b).max(0.0) / (1.0 + (-a).exp());
                gated + b.exp().ln_1p() * (a - b).signum() + a * b.ln()
            })
        },
    );
}

#[test]
fn special_functions_keep_their_identities() {
    agree(
        |x, y| {
            let one = x.erf() + x.erfc();
            let also_one = x.log_ndtr().exp() + (-x).log_ndtr().exp();
            let log_y = (y + 1.0).ln_gamma() - y.ln_gamma();
            (one * also_one * x * log_y + (x + 1.0).digamma() - x.digamma()).sum()
        },
        |x, y| pairs(x, y, |a, b| a * b.ln() + 1.0 / a),
    );
    for slope in both(&trace(|x: Scalar| x.erf()).unwrap().grad()) {
        assert_close(
            &[slope.call(0.0).unwrap()],
            &[2.0 / PI.sqrt()],
            1e-15,
            "erf",
        );
    }
}

#[test]
fn assigning_operators_and_iterators() {
    agree(
        |x, y| {
            let (mut v, mut s) = (x, y.sum());
            v *= y;
            v += 1.0;
            s -= v.sum();
            s /= 2.0;
            let powers = || (1..4).map(|k| x.powi(k).sum());
            let kept: Vec<Scalar> = powers().collect();
            s + kept.iter().sum::<Scalar>() + powers().take(0).product::<Scalar>()
        },
        |x, y| pairs(x, y, |a, b| (b - a * b - 1.0) / 2.0 + a + a * a + a.powi(3)) + 1.0,
    );
}

#[test]
fn comparisons_and_branches() {
    agree(
        |x, y| {
            let terms = build(x.len(), |i| {
                let (a, b) = (x.at(i), y.at(i));
                let rises = i.gt(0).and(|| x.at(i - 1).le(a));
                let is_odd = (i % 2).ne(0).or(|| a.is_nan());
                let root = branch(a.lt(b) | !rises, || (b - a).abs().sqrt(), || a * b);
                root + (is_odd & a.ge(0.5)).select(a * a, 1.0)
            });
            terms.sum()
        },
        |x, y| {
            sum(x.len(), |i| {
                let (a, b, rises) = (x[i], y[i], i > 0 && x[i - 1] <= x[i]);
                let root = if a < b || !rises {
                    (b - a).abs().sqrt()
                } else {
                    a * b
                };
                root + if i % 2 != 0 && a >= 0.5 { a * a } else { 1.0 }
            })
        },
    );
}

#[test]
fn products_norms_and_dots() {
    agree(
        |x, y| (1.0 + (x - y) / 8.0).product() + x.norm() * x.dot(y) / 100.0,
        |x, y| {
            let product: f64 = x.iter().zip(y).map(|(a, b)| 1.0 + (a - b) / 8.0).product();
            product + pairs(x, x, |a, b| a * b).sqrt() * pairs(x, y, |a, b| a * b) / 100.0
        },
    );
}

#[test]
fn extremes() {
    agree(
        |x, y| {
            let some = || x.maximum() * y.minimum() + y.at(x.argmin()) * x.at(y.argmax());
            branch(x.len().eq(0), || 0.0, || some() + (x * y).logsumexp())
        },
        |x, y| {
            let order = |v: &[f64], i: usize, j: usize| v[i].total_cmp(&v[j]);
            let Some(least) = (0..x.len()).min_by(|&i, &j| order(x, i, j)) else {
                return 0.0;
            };
            let most = (0..x.len()).max_by(|&i, &j| order(y, i, j)).unwrap();
            let extremes = largest(x.to_vec()) * -largest(y.iter().map(|b| -b));
            extremes + y[least] * x[most] + pairs(x, y, |a, b| (a * b).exp()).ln()
        },
    );
}

#[test]
fn innermost_reductions() {
    agree(
        |x, y| {
            let m = build((x.len(), 3), |(i, k)| {
                (x.at(i) + y.at(i) * k.cast::<f64>()).sqrt()
            });
            let folded = m.fold_inner_commutative(2.0, |a, b| a * b);
            (m.sum_inner() * m.maximum_inner() + m.minimum_inner() * folded).sum()
        },
        |x, y| {
            pairs(x, y, |a, b| {
                let [p, q, r] = [a, a + b, a + 2.0 * b].map(f64::sqrt);
                (p + q + r) * r + p * 2.0 * p * q * r
            })
        },
    );
}

#[test]
fn fold_inner_keeps_the_order_of_affine_maps() {
    agree(
        |x, y| {
            x.zip(y)
                .fold_inner((1.0, 0.5), |(a, b), (c, d)| (a * c, b * c + d))
                .1
        },
        |x, y| x.iter().zip(y).fold(0.5, |state, (a, b)| state * a + b),
    );
}

#[test]
fn fold_and_scan() {
    agree(
        |x, y| {
            let last = x.fold(0.5, |state, a| (state * a).cos());
            y.scan(last, |state, b| state.sin() + b).dot(x)
        },
        |x, y| {
            let mut state = x.iter().fold(0.5, |state, a| (state * a).cos());
            let mut step = |b: &f64| {
                state = state.sin() + b;
                state
            };
            x.iter().zip(y).map(|(a, b)| a * step(b)).sum()
        },
    );
}

#[test]
fn iterate_carries_arrays_and_fixed_arrays() {
    agree(
        |x, y| {
            let (v, [a, b]) = iterate(3, (x, [0.0, 1.0]), |(v, [a, b]), _| {
                ((v * y).cos(), [b, a + v.sum()])
            });
            v.sum() + a - b
        },
        |x, y| {
            let step = |a: f64, b: f64| (a * b).cos();
            pairs(x, y, |a, b| {
                let (second, third) = (step(a, b), step(step(a, b), b));
                step(third, b) + second - (a + third)
            }) + 1.0
        },
    );
}

#[test]
fn while_loop_runs_until_its_test_fails() {
    agree(
        |x, y| {
            let goes_on = |(i, total): (Scalar<i64>, Scalar)| i.lt(x.len()) & total.lt(3.0);
            while_loop((0, 0.0), goes_on, |(i, total)| {
                (i + 1, total + x.at(i) * y.at(i))
            })
            .1
        },
        |x, y| {
            let step = |total: f64, (a, b)| if total < 3.0 { total + a * b } else { total };
            x.iter().copied().zip(y.iter().copied()).fold(0.0, step)
        },
    );
}

#[test]
fn rearranging() {
    agree(
        |x, y| {
            let n = x.len();
            let columns = x.concat(y).reshape((2, n)).transpose();
            let rows = array([x, y * y]).stack();
            let tail = y.slice(n / 2, n) * range(n - n / 2).cast::<f64>() / 100.0;
            (columns.transpose() * rows).sum() + tail.sum() + replicate(n, x.sum()).dot(y) / 100.0
        },
        |x, y| {
            let (n, total) = (x.len(), x.iter().sum::<f64>());
            let tail = sum(n - n / 2, |k| y[n / 2 + k] * k as f64 / 100.0);
            pairs(x, y, |a, b| a * a + b.powi(3) + total * b / 100.0) + tail
        },
    );
}

#[test]
fn updates() {
    agree(
        |x, y| {
            let n = x.len();
            let v = iterate(n, x, |v, i| v.update(n - 1 - i, v.at(i) * y.at(i)));
            let m = array([x, y]).stack().update_row(1, v);
            let m = iterate(n.min(1), m, |m, i| m.update((0, i), 2.0));
            m.row(0).dot(m.row(1)) + x.sum()
        },
        |x, y| {
            let (n, mut v) = (x.len(), x.to_vec());
            (0..n).for_each(|i| v[n - 1 - i] = v[i] * y[i]);
            sum(n, |i| v[i] * if i == 0 { 2.0 } else { x[i] } + x[i])
        },
    );
}

#[test]
fn scattering() {
    agree(
        |x, y| {
            let (n, thirds) = (x.len(), range(x.len()) / 3);
            let column = |v: Vector| v.reshape((n, 1));
            let by_rows = column(y).scatter_add_rows(thirds, column(x));
            let by_pairs = column(x).scatter_add(thirds.map(|i| (i, 0)), y);
            (by_rows * by_pairs).sum() + x.scatter_add(thirds, y).powi(2).sum()
        },
        |x, y| {
            let (mut u, mut v) = (x.to_vec(), y.to_vec());
            for i in 0..x.len() {
                u[i / 3] += y[i];
                v[i / 3] += x[i];
            }
            pairs(&u, &v, |a, b| a * b + a * a)
        },
    );
}

#[test]
fn matrix_products() {
    agree(
        |x, y| {
            let m = array([x, y]).stack();
            let [a, b] = m.matvec(y).unpack();
            (m.matmul(m.transpose()).powi(2).sum() + a * b) / 100.0
        },
        |x, y| {
            let [xx, xy, yy] = [(x, x), (x, y), (y, y)].map(|(u, v)| pairs(u, v, |a, b| a * b));
            (xx * xx + 2.0 * xy * xy + yy * yy + xy * yy) / 100.0
        },
    );
}

/// By the Sherman-Morrison formula, for the matrix `I + x xᵀ`.
#[test]
fn cholesky_and_solve() {
    agree(
        |x, y| {
            let n = x.len().min(9);
            let a = build((n, n), |(i, j)| x.at(i) * x.at(j) + i.eq(j).cast::<f64>());
            a.cholesky().solve_lower(y.slice(0, n)).powi(2).sum()
        },
        |x, y| {
            let dot = |u: &[f64], v: &[f64]| sum(u.len().min(9), |i| u[i] * v[i]);
            dot(y, y) - dot(x, y).powi(2) / (1.0 + dot(x, x))
        },
    );
}

#[test]
fn ragged_arrays() {
    agree(
        |x, y| {
            let rows = build(x.len(), |i| x.slice(i - i % 4, i) * y.at(i));
            rows.map(|row| row.sum().sin()).sum()
        },
        |x, y| {
            sum(x.len(), |i| {
                (x[i - i % 4..i].iter().sum::<f64>() * y[i]).sin()
            })
        },
    );
}

#[test]
fn options_and_eithers() {
    agree(
        |x, y| {
            let pairs = x.zip(y);
            let gaps = pairs.map(|(a, b)| branch(a.gt(b), || Maybe::some(a - b), Maybe::none));
            let sides =
                pairs.map(|(a, b)| branch(a.gt(0.5), || Choice::left(a), || Choice::right((a, b))));
            let roots = gaps.map(|gap| gap.map(Scalar::exp).unwrap_or(2.0));
            let count = gaps.map(|gap| gap.is_some().cast::<f64>()).sum();
            roots.dot(sides.map(|side| side.either(|a| a.sin(), |(a, b)| a * b))) + count
        },
        |x, y| {
            pairs(x, y, |a, b| {
                let side = if a > 0.5 { a.sin() } else { a * b };
                if a > b {
                    (a - b).exp() * side + 1.0
                } else {
                    2.0 * side
                }
            })
        },
    );
}

#[test]
fn constant_arrays() {
    const TABLE: [f64; 3] = [2.0, -3.0, 5.0];
    agree(
        |x, y| {
            let (table, order) = (
                constant(&TABLE),
                Tensor::new([1, 3], vec![2_i32, 0, 1]).unwrap(),
            );
            let weight = |i: Scalar<i64>| table.at(constant(&order).at((0, i % 3)).cast::<i64>());
            build(x.len(), weight).dot(x * y)
        },
        |x, y| sum(x.len(), |i| TABLE[(i + 2) % 3] * x[i] * y[i]),
    );
}

#[test]
fn recompute_and_custom_rules() {
    agree(
        |x, y| {
            let cube = custom_vjp(x, |x| (x.powi(3), x), |x, dy| 3.0 * x * x * dy);
            recompute(|| cube.sin().dot(y))
        },
        |x, y| pairs(x, y, |a, b| a.powi(3).sin() * b),
    );
}

#[test]
fn nested_derivatives() {
    agree(
        |x, y| {
            let slope = grad(|x| (x * y).sin().sum(), x);
            let (_, along) = jvp(|y| y.exp() * x, y, slope);
            vjp(|x| x * x, x, along).1.sum()
        },
        |x, y| pairs(x, y, |a, b| 2.0 * a * b.exp() * a * b * (a * b).cos()),
    );
}

/// The determinant of a 4 by 4 matrix, whose inner loops differ on each trip of the outer ones.
#[test]
fn unrolled_loops_keep_their_own_inner_builds() {
    fn minor(a: Matrix, columns: &[Scalar<i64>]) -> Scalar {
        let (size, row) = (columns.len() as i64, 4 - columns.len() as i64);
        if size == 0 {
            return 1.0.into();
        }
        let terms = build(size, |j| {
            let pairs = (0..).zip(columns.windows(2));
            let others: Vec<_> = pairs
                .map(|(k, pair)| j.gt(k).select(pair[0], pair[1]))
                .collect();
            let column = array(columns.iter().copied()).at(j);
            (j % 2).eq(0).select(1.0, -1.0) * a.at((row, column)) * minor(a, &others)
        });
        terms.sum()
    }
    let a = [[2, 1, 0, 0], [1, 2, 1, 0], [0, 1, 2, 1], [0, 0, 1, 2]].map(|row| row.map(f64::from));
    for determinant in both(&trace(|a: Matrix| minor(a, &[0, 1, 2, 3].map(Scalar::from))).unwrap())
    {
        assert_eq!(determinant.call(a).unwrap(), 5.0);
    }
}
