//! The factorisations that come from `faer` alone.

use cotangent::prelude::*;

use super::*;

const OBLONGS: [[usize; 2]; 7] = [[0, 2], [1, 1], [4, 4], [7, 3], [3, 7], [30, 21], [21, 30]];

fn largest_of<const N: usize>(residuals: [Matrix; N]) -> Matrix {
    array(residuals.map(|m| m.abs().sum() / 10.0)).broadcast_rows(1)
}

fn departure(columns: Matrix) -> Matrix {
    let gram = columns.transpose().matmul(columns);
    gram - identity_like(gram)
}

/// With its second column twice its first, if it has one.
fn deficient(a: Matrix) -> Matrix {
    build(a.shape(), |[i, j]| {
        j.eq(1).select(2.0 * a.at((i, 0)), a.at((i, j)))
    })
}

#[test]
fn eigenvectors_diagonalise() {
    vanishes(
        |a| {
            let (symmetric, (values, v)) = (a + a.transpose(), lower(a + a.transpose()).eigh());
            let again = symmetric.eigh().0;
            let order = (values - values.sort()).abs() + (values - again).abs();
            largest_of([
                symmetric.matmul(v) - v.matmul(values.diag()),
                departure(v),
                order.diag(),
            ])
        },
        &squares(),
    );
}

#[test]
fn factors_multiply_back_at_any_rank() {
    fn residuals(a: Matrix) -> Matrix {
        let ((u, s, vt), (q, r)) = (a.svd(), a.qr());
        largest_of([
            u.matmul(s.diag()).matmul(vt) - a,
            departure(u),
            departure(vt.transpose()),
            (s + (-a.svd().1).sort()).diag(),
            q.matmul(r) - a,
            departure(q),
            lower(r.transpose()) - r.transpose(),
            (r.diagonal() - r.diagonal().abs()).diag(),
        ])
    }
    vanishes(|a| residuals(a).concat(residuals(deficient(a))), &OBLONGS);
}

#[test]
fn least_squares_solutions_are_the_shortest() {
    fn residuals(a: Matrix) -> Matrix {
        let p = a.lstsq(identity_like(a));
        let (ap, pa) = (a.matmul(p), p.matmul(a));
        largest_of([
            ap.matmul(a) - a,
            pa.matmul(p) - p,
            ap - ap.transpose(),
            pa - pa.transpose(),
        ])
    }
    vanishes(|a| residuals(a).concat(residuals(deficient(a))), &OBLONGS);
}

#[test]
fn eigh_has_derivatives() {
    differentiates(
        |a| {
            let (values, vectors) = (a + a.transpose()).eigh();
            weighed(vectors.matmul(values.diag()))
        },
        &squares(),
    );
}

#[test]
fn svd_has_derivatives() {
    differentiates(
        |a| {
            let (u, s, vt) = a.svd();
            weighed(u) + weighed(vt) + s.sin().sum()
        },
        &OBLONGS,
    );
}

#[test]
fn qr_has_derivatives() {
    differentiates(
        |a| {
            let (q, r) = (a + build(a.shape(), |[i, j]| i.eq(j).select(20.0, 0.0))).qr();
            weighed(q) + weighed(r)
        },
        &OBLONGS,
    );
}

#[test]
fn least_squares_have_derivatives_at_constant_rank() {
    differentiates(
        |a| deficient(a).lstsq(a.cos().sum_inner()).sin().sum(),
        &OBLONGS,
    );
}

#[test]
fn only_the_vectors_of_repeated_values_have_no_derivative() {
    let gradient = trace(|a: Matrix, k: Scalar<i64>| grad(|a| a.eigh().1.at((0, k)), a));
    for gradient in both(&gradient.unwrap()) {
        for n in [3, 9] {
            let mut a = Tensor::new([n, n], vec![0.0; n * n]).unwrap();
            a[[n - 1, n - 1]] = 2.0;
            let mut expected = vec![0.0; n * n];
            expected[(n - 1) * n] = 0.5;
            assert_eq!(
                gradient.call((&a, n as i64 - 1)).unwrap().into_vec(),
                expected
            );
            assert!(
                gradient
                    .call((&a, 0))
                    .unwrap()
                    .as_slice()
                    .iter()
                    .any(|x| x.is_nan())
            );
        }
    }
}

#[test]
fn extreme_scales_are_factored_and_what_is_not_finite_gives_nan() {
    let values = trace(|a: Matrix| [a.eigh().0, a.svd().1, a.qr().1.diagonal()]).unwrap();
    for values in both(&values) {
        let at = |scale: f64| {
            let a = [3.0, 4.0, 4.0, -3.0].map(|x| x * scale);
            values
                .call(TensorView::new([2, 2], &a).unwrap())
                .unwrap()
                .concat()
        };
        for scale in [1e-300, 1.0, 1e300] {
            let found: Vec<f64> = at(scale).iter().map(|x| x / scale).collect();
            assert_close(&found, &[-5.0, 5.0, 5.0, 5.0, 5.0, 5.0], 1e-15, "values");
        }
        assert!(
            [f64::NAN, f64::INFINITY]
                .map(at)
                .concat()
                .iter()
                .all(|x| x.is_nan())
        );
    }
}
