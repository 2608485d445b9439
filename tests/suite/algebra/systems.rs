//! What needs no feature: solves, determinants, the Cholesky factor and the exponential.

use cotangent::prelude::*;
use cotangent::{ErrorKind, solve_tridiagonal};

use super::*;

fn definite(a: Matrix) -> Matrix {
    a.matmul(a.transpose())
}

fn row_sums(a: Matrix) -> Vector {
    a.cos().sum_inner()
}

fn as_matrix(v: Vector) -> Matrix {
    v.broadcast_rows(1)
}

#[test]
fn solutions_satisfy_their_systems() {
    vanishes(
        |a| {
            let (l, b, v) = (definite(a).cholesky(), a.sin(), row_sums(a));
            let residuals = [
                a.matmul(a.solve(b)) - b,
                a.matmul(a.inverse()) - identity_like(a),
                (definite(l) - definite(a)) / 100.0,
                l - lower(l),
                l.matmul(l.solve_lower_matrix(b)) - b,
                l.transpose().matmul(l.transpose().solve_upper(b)) - b,
                definite(a).matmul(l.cholesky_solve(b)) - b,
                as_matrix(a.matvec(a.solve(v)) - v),
                as_matrix(definite(a).matvec(l.cholesky_solve(v)) - v),
            ];
            residuals
                .into_iter()
                .reduce(|all, more| all.concat(more))
                .unwrap()
        },
        &squares(),
    );
}

/// At this size the inverse has a kernel of its own.
#[test]
fn a_large_inverse_is_the_solve_with_the_identity() {
    vanishes(
        |a| {
            let solved = a.solve(identity_like(a));
            let slope = grad(|a: Matrix| a.log_det(), a);
            (a.inverse() - solved).concat(slope.transpose() - solved)
        },
        &[[101, 101]],
    );
}

#[test]
fn general_solves_have_derivatives() {
    differentiates(
        |a| weighed(a.solve(a.sin()) + a.inverse()) + a.solve(row_sums(a)).sin().sum(),
        &squares(),
    );
}

/// At this size the product of triangles has a kernel of its own.
#[test]
fn a_large_cholesky_factor_has_the_derivatives_of_its_square() {
    vanishes(
        |a| {
            let s = (a + a.transpose()) / 100.0 + 3.0 * identity_like(a);
            let v = row_sums(a) / 100.0;
            let form = |s: Matrix| {
                let half = s.cholesky().transpose().matvec(v);
                half.dot(half)
            };
            let (slope, tangent) = (grad(form, s), jvp(form, s, s).1);
            let halves = (slope + slope.transpose()) / 2.0;
            halves - build(a.shape(), |[i, j]| v.at(i) * v.at(j)) + (tangent - form(s))
        },
        &[[101, 101]],
    );
}

#[test]
fn triangular_solves_and_cholesky_have_derivatives() {
    differentiates(
        |a| {
            let l = definite(a).cholesky();
            weighed(l.cholesky_solve(a)) + l.transpose().solve_upper(row_sums(a)).sin().sum()
        },
        &squares(),
    );
}

#[test]
fn determinants_have_derivatives() {
    differentiates(
        |a| a.det() / stop_gradient(a.len().cast::<f64>() * 2.0).exp() + a.log_det().sin(),
        &squares(),
    );
}

#[test]
fn the_exponential_is_inverted_by_its_opposite_and_has_derivatives() {
    let shapes = [[0, 0], [3, 3], [21, 21]];
    vanishes(
        |a| (0.4 * a).expm().matmul((-0.4 * a).expm()) - identity_like(a),
        &shapes,
    );
    differentiates(|a| weighed((a - a.transpose()).expm()), &shapes);
}

#[test]
fn a_large_element_of_a_triangle_costs_the_exponential_no_digits() {
    let (up, down) = (1.0_f64.exp(), (-1.0_f64).exp());
    for exponential in both(&trace(|a: Matrix| a.expm()).unwrap()) {
        for large in [1e4, 1e8, 1e12] {
            let a = Tensor::new([2, 2], vec![1.0, large, 0.0, -1.0]).unwrap();
            let mut found = exponential.call(a).unwrap().into_vec();
            found[1] /= large;
            assert_close(&found, &[up, 1.0_f64.sinh(), 0.0, down], 1e-14, "triangle");
        }
    }
}

#[test]
fn a_fast_decay_costs_a_slow_one_no_digits() {
    let slow = (-1.0_f64).exp();
    for exponential in both(&trace(|a: Matrix| a.expm()).unwrap()) {
        for rate in [1e4, 1e8, 1e12] {
            let a = Tensor::new([2, 2], vec![-rate, 0.0, rate, -1.0]).unwrap();
            let expected = [0.0, 0.0, slow * rate / (rate - 1.0), slow];
            let found = exponential.call(a).unwrap();
            assert_close(found.as_slice(), &expected, 1e-14, "compartments");
        }
        let found = exponential.call(Tensor::new([1, 1], vec![-100.0]).unwrap());
        assert_close(
            &[found.unwrap()[[0, 0]] / slow.powi(100)],
            &[1.0],
            1e-12,
            "decay",
        );
    }
}

#[test]
fn tridiagonal_systems_pivot() {
    fn solution(a: Matrix) -> Vector {
        let band = |down: i64, right: i64| build(a.len() - 1, |i| a.at((i + down, i + right)));
        solve_tridiagonal(band(0, 1), a.diagonal(), band(1, 0) + 2.0, row_sums(a))
    }
    let shapes = [[1, 1], [2, 2], [8, 8]];
    vanishes(
        |a| {
            let whole = build(a.shape(), |[i, j]| {
                let within = a.at((j, i)) + j.eq(i + 1).select(2.0, 0.0);
                (i - j).abs().le(1).select(within, 0.0)
            });
            as_matrix(whole.matvec(solution(a)) - row_sums(a))
        },
        &shapes,
    );
    differentiates(|a| (0.1 * solution(a)).sin().sum(), &shapes);
}

/// A shift matrix has as many zero pivots as rows, yet one cofactor that is not 0.
#[test]
fn a_singular_matrix_has_cofactors_and_their_derivatives() {
    let orders = trace(|a: Matrix, da: Matrix| jvp(|a| value_and_grad(Matrix::det, a), a, da));
    for orders in both(&orders.unwrap()) {
        for n in [2, 5, 21] {
            let ones = |at: &dyn Fn(usize, usize) -> bool| {
                let elements = (0..n * n).map(|k| f64::from(at(k / n, k % n)));
                Tensor::new([n, n], elements.collect()).unwrap()
            };
            let is_corner = |i, j| i == n - 1 && j == 0;
            let (shift, corner) = (ones(&|i, j| j == i + 1), ones(&is_corner));
            let ((det, gradient), (_, product)) = orders.call((&shift, &corner)).unwrap();
            let sign = if n % 2 == 0 { -1.0 } else { 1.0 };
            let signed =
                |m: &Tensor<f64, 2>| m.as_slice().iter().map(|x| sign * x).collect::<Vec<_>>();
            assert_eq!(det, 0.0);
            assert_eq!(gradient.as_slice(), signed(&corner));
            assert_eq!(product.as_slice(), signed(&shift));
        }
    }
}

#[test]
fn a_pivot_that_is_not_positive_spoils_the_whole_factor() {
    let factor = trace(|a: Matrix| a.cholesky()).unwrap();
    let [interpreted, native] = backends();
    let fixed = native.clone().fixed_size(0, 0, 3);
    for (options, n) in [
        (interpreted, 3),
        (native.clone(), 3),
        (fixed, 3),
        (native, 40),
    ] {
        let factor = factor.compile_with(&options).unwrap();
        for last in [0.0, -1.0, f64::NAN] {
            let mut a: Vec<f64> = (0..n * n).map(|k| f64::from(k % (n + 1) == 0)).collect();
            a[n * n - 1] = last;
            let l = factor.call(TensorView::new([n, n], &a).unwrap()).unwrap();
            let is_right = |(k, x): (usize, &f64)| {
                if k % n <= k / n {
                    x.is_nan()
                } else {
                    *x == 0.0
                }
            };
            assert!(l.as_slice().iter().enumerate().all(is_right), "{l:?}");
        }
    }
}

#[test]
fn a_factorisation_that_is_refused_memory_is_an_error() {
    let a = matrix(100, 100);
    for inverse in both(&trace(|a: Matrix| a.inverse().sum()).unwrap()) {
        let outcomes = (1..40).map(|k| {
            let mut workspace = Workspace::new();
            workspace.set_memory_limit(k * 40_000);
            let outcome = inverse.call_into(&mut workspace, &a, &mut 0.0);
            outcome.map_err(|error| error.kind())
        });
        let mut outcomes: Vec<_> = outcomes.collect();
        outcomes.dedup();
        assert_eq!(outcomes, [Err(ErrorKind::Limit), Ok(())]);
    }
}
