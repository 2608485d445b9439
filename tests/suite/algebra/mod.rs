//! Arrays, linear algebra, equations, differential equations and users' operations.

#[cfg(feature = "cli")]
mod conventions;
#[cfg(feature = "faer")]
mod factorisations;
mod operations;
mod products;
mod small;
mod solvers;
mod systems;

use cotangent::prelude::*;

use crate::api::harness::{assert_close, backends, both, difference, numbers};

/// Plain loops, either side of where they give way to `faer`, and nothing at all.
const SIZES: [usize; 6] = [0, 1, 3, 8, 19, 33];

/// A matrix that is well conditioned, but whose large elements lie off the diagonal.
fn matrix(rows: usize, columns: usize) -> Tensor<f64, 2> {
    let mut elements: Vec<f64> = numbers(rows * columns, 1).iter().map(|x| x - 0.5).collect();
    for k in 0..rows.min(columns) {
        elements[k * columns + (k + 1) % columns] += 3.0 + 0.4 * k as f64;
    }
    Tensor::new([rows, columns], elements).unwrap()
}

/// Each element with a weight and a curvature of its own, summed.
fn weighed(m: Matrix) -> Scalar {
    let term = |[i, j]: [Scalar<i64>; 2]| (0.3 * m.at((i, j)) + (i + 2 * j).cast::<f64>()).sin();
    build(m.shape(), term).sum()
}

/// Requires that a function of a matrix gives what is all zeros, to rounding.
#[track_caller]
fn vanishes(residual: fn(Matrix) -> Matrix, shapes: &[[usize; 2]]) {
    for function in both(&trace(residual).unwrap()) {
        for &[rows, columns] in shapes {
            let found = function.call(matrix(rows, columns)).unwrap().into_vec();
            let what = format!("{rows} by {columns}");
            assert_close(&found, &vec![0.0; found.len()], 1e-11, &what);
        }
    }
}

/// Holds a function's gradient and Hessian product to finite differences, and its forward
/// derivative to its gradient. A 3 by 3 matrix is also compiled as a constant size.
#[track_caller]
fn differentiates(function: fn(Matrix) -> Scalar, shapes: &[[usize; 2]]) {
    let orders = trace(|a: Matrix, da: Matrix| {
        let ((value, gradient), (_, product)) = jvp(|a| value_and_grad(function, a), a, da);
        (value, gradient, jvp(function, a, da).1, product)
    });
    let [interpreted, native] = backends();
    let fixed = (native.clone().fixed_size(0, 0, 3)).fixed_size(0, 1, 3);
    let small: Vec<_> = shapes.iter().copied().filter(|s| s[0] < 10).collect();
    let orders = orders.unwrap();
    for (options, shapes) in [
        (interpreted, &small[..]),
        (native, shapes),
        (fixed, &[[3, 3]]),
    ] {
        let orders = orders.compile_with(&options).unwrap();
        for &shape in shapes {
            let (a, along) = (matrix(shape[0], shape[1]), numbers(shape[0] * shape[1], 3));
            let at = |a: &[f64]| {
                let pair = [a, &along].map(|m| TensorView::new(shape, m).unwrap());
                orders.call((pair[0], pair[1])).unwrap()
            };
            let (_, gradient, tangent, product) = at(a.as_slice());
            let what = |part| format!("{part} at {shape:?}");
            let inner: f64 = gradient
                .as_slice()
                .iter()
                .zip(&along)
                .map(|(g, d)| g * d)
                .sum();
            assert_close(&[tangent], &[inner], 1e-10, &what("tangent"));
            let slope = difference(|a| vec![at(a).0], a.as_slice(), &along);
            assert_close(&[tangent], &slope, 1e-6, &what("slope"));
            let curvature = difference(|a| at(a).1.into_vec(), a.as_slice(), &along);
            assert_close(
                product.as_slice(),
                &curvature,
                1e-6,
                &what("Hessian product"),
            );
        }
    }
}

fn squares() -> [[usize; 2]; SIZES.len()] {
    SIZES.map(|n| [n, n])
}

fn identity_like(a: Matrix) -> Matrix {
    Matrix::identity(a.len())
}

fn lower(a: Matrix) -> Matrix {
    build(a.shape(), |[i, j]| j.le(i).select(a.at((i, j)), 0.0))
}
