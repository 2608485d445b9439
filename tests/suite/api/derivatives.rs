//! The derivatives of a traced function, against closed-form formulas.

use cotangent::prelude::*;

use super::harness::{LENGTHS, assert_close, both, numbers};

fn cubic(w: Vector, b: Scalar, k: Scalar<i64>) -> Scalar {
    w.powi(3).sum() * b + k.cast::<f64>() * b * b
}

#[test]
fn gradients_by_any_subset_of_the_arguments() {
    let (f, arguments) = (trace(cubic).unwrap(), ([1.0, 2.0], 3.0, 5));
    for all in both(&f.value_and_grad()) {
        assert_eq!(
            all.call(arguments).unwrap(),
            (72.0, (vec![9.0, 36.0], 39.0, 0))
        );
    }
    for one in both(&f.wrt(|(_, b, _)| b).grad()) {
        assert_eq!(one.call(arguments).unwrap(), 39.0);
    }
    for swapped in both(&f.wrt(|(w, b, _)| (b, w)).grad()) {
        assert_eq!(swapped.call(arguments).unwrap(), (39.0, vec![9.0, 36.0]));
    }
}

#[test]
fn derivatives_of_derivatives() {
    let slope = trace(cubic).unwrap().wrt(|(_, b, _)| b).grad();
    for mixed in both(&slope.wrt(|(w, ..)| w).grad()) {
        assert_eq!(mixed.call(([1.0, 2.0], 3.0, 5)).unwrap(), [3.0, 12.0]);
    }
}

#[test]
fn hessians_lay_out_fields_in_order() {
    let f = trace(cubic).unwrap();
    for hessian in both(&f.hessian()) {
        let matrix = hessian.call(([1.0, 2.0], 3.0, 5)).unwrap();
        assert_eq!(matrix.shape(), [3, 3]);
        assert_eq!(
            matrix.as_slice(),
            [18.0, 0.0, 3.0, 0.0, 36.0, 12.0, 3.0, 12.0, 10.0]
        );
    }
    for product in both(&f.wrt(|(w, ..)| w).hvp()) {
        let found = product.call((([1.0, 2.0], 3.0, 5), [1.0, -1.0]));
        assert_eq!(found.unwrap(), [18.0, -36.0]);
    }
}

#[test]
fn jacobians_both_tall_and_wide() {
    let f = trace(|a: Matrix, x: Vector| a.matvec(x * x))
        .unwrap()
        .wrt(|(_, x)| x);
    let jacobians = both(&f.value_and_jacobian());
    for (rows, columns) in LENGTHS.into_iter().flat_map(|n| [(n, 3), (3, n)]) {
        let a = Tensor::new([rows, columns], numbers(rows * columns, 1)).unwrap();
        let x = numbers(columns, 2);
        let entries = a.as_slice().iter().zip(x.iter().cycle());
        let expected: Vec<f64> = entries.map(|(a, x)| 2.0 * a * x).collect();
        for jacobian in &jacobians {
            let (value, matrix) = jacobian.call((&a, &x)).unwrap();
            assert_eq!((value.len(), matrix.shape()), (rows, [rows, columns]));
            assert_close(matrix.as_slice(), &expected, 1e-14, "the Jacobian");
        }
    }
}

#[test]
fn jacobians_of_matrices_and_narrow_floats() {
    let f = trace(|m: Matrix, s: Scalar<f32>| {
        jacobian(|(m, s)| (s * s, m.transpose() * s.cast::<f64>()), (m, s))
    });
    for jacobian in both(&f.unwrap()) {
        let matrix = jacobian.call(([[1.0, 2.0]], 3.0)).unwrap();
        assert_eq!(
            matrix.as_slice(),
            [0.0, 0.0, 6.0, 3.0, 0.0, 1.0, 0.0, 3.0, 2.0]
        );
    }
}

#[test]
fn products_with_the_jacobian() {
    let f = trace(|x: Vector, s: Scalar| (x * s, s * s)).unwrap();
    let (at, value) = (([1.0, 2.0], 3.0), (vec![3.0, 6.0], 9.0));
    for forward in both(&f.jvp()) {
        let found = forward.call((at, ([1.0, 0.0], 2.0))).unwrap();
        assert_eq!(found, (value.clone(), (vec![5.0, 4.0], 12.0)));
    }
    for reverse in both(&f.wrt(|(_, s)| s).vjp()) {
        assert_eq!(
            reverse.call((at, ([1.0, 1.0], 0.5))).unwrap(),
            (value.clone(), 6.0)
        );
    }
}

#[test]
fn perturbations_are_not_confused() {
    let f = trace(|x: Scalar| grad(|x| x * jvp(|y| x + y, 1.0, 1.0).1, x));
    for slope in both(&f.unwrap()) {
        assert_eq!(slope.call(5.0).unwrap(), 1.0);
    }
}

#[test]
fn stop_gradient_blocks_every_order() {
    let f = trace(|x: Scalar| x * x * stop_gradient(x)).unwrap();
    for slopes in both(&f.grad().value_and_grad()) {
        assert_eq!(slopes.call(3.0).unwrap(), (18.0, 6.0));
    }
}

#[test]
fn an_unused_nan_contributes_nothing() {
    let f = trace(|x: Vector, i: Scalar<i64>| x.sqrt().at(i)).unwrap();
    for gradient in both(&f.wrt(|(x, _)| x).grad()) {
        let (mut workspace, mut dx) = (Workspace::new(), [9.0; 3]);
        for _ in 0..2 {
            gradient
                .call_into(&mut workspace, ([-1.0, 4.0, 0.0], 1), &mut dx)
                .unwrap();
            assert_eq!(dx, [0.0, 0.25, 0.0]);
        }
    }
}

#[test]
fn gradients_keep_variants_and_ragged_shapes() {
    type Input = (Array<Vector, 1>, Maybe<Scalar>, Choice<Scalar<f32>, Vector>);
    let f = trace(|(rows, scale, side): Input| {
        let rest = side.either(|narrow| (narrow * narrow).cast(), Vector::sum);
        rows.map(|row| row.dot(row)).sum() * scale.unwrap_or(1.0) + rest
    });
    for gradient in both(&f.unwrap().grad()) {
        let rows = vec![vec![1.0], vec![], vec![2.0, 3.0]];
        let found = gradient.call((&rows, Some(2.0), Either::<_, Vec<f64>>::Left(3.0)));
        let slopes = vec![vec![4.0], vec![], vec![8.0, 12.0]];
        assert_eq!(found.unwrap(), (slopes, Some(14.0), Either::Left(6.0)));
        let found = gradient.call((&rows[..1], None::<f64>, Either::<f32, _>::Right([7.0])));
        assert_eq!(
            found.unwrap(),
            (vec![vec![2.0]], None, Either::Right(vec![1.0]))
        );
    }
}

#[test]
fn dense_derivatives_of_ragged_arrays() {
    let rows = vec![vec![0.0], vec![], vec![4.0, 16.0]];
    let roots = trace(|rows: Array<Vector, 1>| rows.map(|row| row.sqrt())).unwrap();
    for jacobian in both(&roots.value_and_jacobian()) {
        let (value, matrix) = jacobian.call(&rows).unwrap();
        assert_eq!(value, [0.0, 2.0, 4.0]);
        let expected = [f64::INFINITY, 0.0, 0.0, 0.0, 0.25, 0.0, 0.0, 0.0, 0.125];
        assert_eq!(matrix.as_slice(), expected);
    }
    let totals = trace(|rows: Array<Vector, 1>| rows.map(|row| row.sqrt().sum())).unwrap();
    for wide in both(&totals.jacobian()) {
        let matrix = wide.call([&rows[0], &rows[2]]).unwrap();
        let expected = [f64::INFINITY, 0.0, 0.0, 0.0, 0.25, 0.125];
        assert_eq!(matrix.as_slice(), expected);
    }
    let products = trace(|rows: Array<Vector, 1>| rows.map(|row| row.product()).sum()).unwrap();
    for hessian in both(&products.hessian()) {
        let expected = [0.0, 0.0, 0.0, 0.0, 0.0, 1.0, 0.0, 1.0, 0.0];
        assert_eq!(hessian.call(&rows).unwrap().as_slice(), expected);
    }
}

#[test]
fn dense_derivatives_count_only_the_variants_held() {
    type Item = Choice<Scalar<f32>, (Scalar<i64>, Scalar, Scalar)>;
    let f = trace(|scale: Maybe<Scalar>, items: Array<Item, 1>| {
        let value = |item: Item| item.either(|x| x.cast::<f64>(), |(k, x, y)| x.powi(k) * y);
        let total = items.map(value).sum();
        scale.map(|scale| scale * total)
    })
    .unwrap();
    let items = [Either::Right((2, 3.0, 5.0)), Either::Left(7.0_f32)];
    for jacobian in both(&f.jacobian()) {
        let matrix = jacobian.call((Some(2.0), &items)).unwrap();
        assert_eq!(matrix.as_slice(), [52.0, 60.0, 18.0, 2.0]);
        let matrix = jacobian.call((None::<f64>, &items)).unwrap();
        assert_eq!(matrix.shape(), [0, 3]);
    }
}

#[test]
fn an_array_of_pairs_has_the_hessian_of_its_flat_form() {
    let energy = |(x, y): (Scalar, Scalar)| x.sin() * y * y;
    let paired = trace(|p: Array<(Scalar, Scalar), 1>| p.map(energy).sum().powi(2)).unwrap();
    let flat = trace(|v: Vector| {
        let term = |i: Scalar<i64>| energy((v.at(2 * i), v.at(2 * i + 1)));
        build(v.len() / 2, term).sum().powi(2)
    });
    let flat = flat.unwrap().hessian().compile().unwrap();
    for hessian in both(&paired.hessian()) {
        for n in [0, 1, 9, 17] {
            let v = numbers(2 * n, 1);
            let pairs: Vec<_> = v.chunks(2).map(|pair| (pair[0], pair[1])).collect();
            let (found, expected) = (hessian.call(&pairs).unwrap(), flat.call(&v).unwrap());
            assert_close(found.as_slice(), expected.as_slice(), 1e-13, "the Hessian");
        }
    }
}
