//! Loops whose additions are moved out of them: a transposed product's, and a moving sum's.

use cotangent::prelude::*;

use super::harness::{LENGTHS, assert_close, both, numbers};

#[test]
fn a_matrix_and_its_transpose_at_every_shape() {
    let squares = trace(|w: Vector, x: Matrix| 0.5 * (x.matvec(w) - 1.0).powi(2).sum()).unwrap();
    let gradient = squares.wrt(|(w, _)| w).value_and_grad();
    let [before, after] = ["gather", "optimised"].map(|stage| {
        let code = gradient.listing(stage, &Options::new()).unwrap();
        code.contains("min")
    });
    assert!(!before && after, "the loop is not tiled");
    for compiled in both(&gradient) {
        for (n, k) in [
            (0, 3),
            (5, 0),
            (1, 1),
            (128, 4),
            (129, 9),
            (200, 24),
            (19, 300),
        ] {
            let (w, x) = (numbers(k, 1), numbers(n * k, 2));
            let (mut value, mut dw) = (0.0, vec![0.0; k]);
            for row in (0..n).map(|i| &x[i * k..][..k]) {
                let residual = row.iter().zip(&w).map(|(x, w)| x * w).sum::<f64>() - 1.0;
                value += 0.5 * residual * residual;
                (dw.iter_mut().zip(row)).for_each(|(dw, x)| *dw += residual * x);
            }
            let x = TensorView::new([n, k], &x).unwrap();
            let found = compiled.call((&w, x)).unwrap();
            assert_close(&[found.0], &[value], 1e-12, "value");
            assert_close(&found.1, &dw, 1e-12, "gradient");
        }
    }
}

#[test]
fn a_moving_sum_at_every_length() {
    let f = trace(|x: Vector, n: Scalar<i64>| {
        build(n, |i| (x.at(i + 1) + x.at(i + 2) + 3.0 * x.at(i + 7)).sin()).sum()
    });
    let gradient = f.unwrap().wrt(|(x, _)| x).grad();
    let code = gradient.listing("optimised", &Options::new()).unwrap();
    assert_eq!(code.matches("close").count(), 3, "{code}");
    for compiled in both(&gradient) {
        for n in LENGTHS {
            let (x, mut dx) = (numbers(n + 7, 1), vec![0.0; n + 7]);
            for i in 0..n {
                let slope = (x[i + 1] + x[i + 2] + 3.0 * x[i + 7]).cos();
                for (offset, weight) in [(1, 1.0), (2, 1.0), (7, 3.0)] {
                    dx[i + offset] += weight * slope;
                }
            }
            let found = compiled.call((&x, n as i64)).unwrap();
            assert_close(&found, &dx, 1e-12, "gradient");
            assert!(compiled.call((&x, n as i64 + 1)).is_err());
        }
        assert_eq!(compiled.call(([1.0], 0)).unwrap(), [0.0]);
    }
}
