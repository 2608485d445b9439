//! The Rust API, on the problems that it is for.

use cotangent::Input;
use cotangent::prelude::*;

use super::{assert_dense, backends, picture};

#[track_caller]
fn check<A: Value, Y: Value, W: Value>(f: Traced<A, Y, W>, arguments: impl Input<A>) -> String {
    let dense = f.value_and_jacobian().compile().unwrap();
    let (value, dense) = dense.call(&arguments).unwrap();
    let pictures = backends().map(|options| {
        let sparse = f.sparse_jacobian_with(&arguments, &options, &mut Workspace::new());
        let mut sparse = sparse.unwrap();
        let (vector, matrix) = sparse.call(&arguments).unwrap();
        assert_eq!(vector.len(), value.len());
        assert!(
            vector
                .iter()
                .zip(&value)
                .all(|(a, b)| (a - b).abs() < 1e-12)
        );
        assert_dense(matrix, dense.as_slice());
        picture(matrix)
    });
    assert_eq!(pictures[0], pictures[1]);
    pictures[0].clone()
}

#[test]
fn rows_and_columns_are_in_the_order_of_the_dense_jacobian() {
    type Ends = Array<[Scalar<i64>; 2], 1>;
    let f = trace(|points: Array<[Scalar; 2], 1>, ends: Ends, scale: Scalar| {
        let offsets = ends.map(|[i, j]| [0, 1].map(|k| points.at(i)[k] * points.at(j)[k]));
        (offsets, scale * scale)
    });
    let f = f.unwrap().wrt(|(points, _, scale)| (scale, points));
    let points = [[1.0, 2.0], [3.0, 4.0], [5.0, 6.0]];
    assert_eq!(
        check(f, (points, [[2, 0], [1, 1]], 7.0)),
        ".x...x. ..x...x ...x... ....x.. x......"
    );
}

#[test]
fn ragged_arrays_variants_and_narrow_floats_have_their_places() {
    let f = trace(
        |rows: Array<Vector, 1>, first: Maybe<Scalar>, narrow: Vector<f32>| {
            (rows.map(|row| row.dot(row)), first, narrow * narrow)
        },
    );
    let rows = vec![vec![1.0, 2.0], vec![], vec![3.0]];
    assert_eq!(
        check(f.unwrap(), (rows, Some(4.0), [0.5_f32])),
        "xx... ..... ..x.. ...x. ....x"
    );
}

#[test]
fn matrices_may_be_empty() {
    assert_eq!(check(trace(|x: Vector| x * x).unwrap(), [0.0; 0]), "");
    assert_eq!(check(trace(|x: Vector| x.len()).unwrap(), [1.0]), "");
    let constant = trace(|x: Vector| x.len().cast::<f64>());
    assert_eq!(check(constant.unwrap(), [1.0, 2.0]), "..");
}

#[test]
fn a_lagrangian_takes_its_multipliers_as_arguments() {
    let lagrangian = trace(|x: Vector, weight: Scalar, multipliers: Vector| {
        let constraints = build(x.len() - 1, |i| x.at(i) * x.at(i + 1).sin());
        weight * x.dot(x) + multipliers.dot(constraints)
    });
    let (f, x) = (lagrangian.unwrap().wrt(|(x, _, _)| x), [1.0, 2.0, 3.0]);
    let (gradient, dense) = (f.grad().compile().unwrap(), f.hessian().compile().unwrap());
    let mut sparse = f.sparse_hessian((x, 0.0, [0.0; 2])).unwrap();
    for arguments in [(x, 1.0, [2.0, -3.0]), (x, 0.0, [0.5, 0.0])] {
        let (slopes, hessian) = sparse.call(arguments).unwrap();
        assert_eq!(picture(hessian), "xx. xxx .xx");
        assert_dense(hessian, dense.call(arguments).unwrap().as_slice());
        let expected = gradient.call(arguments).unwrap();
        assert!(
            slopes
                .iter()
                .zip(expected)
                .all(|(a, b)| (a - b).abs() < 1e-12)
        );
    }
}

/// Rows that repeat are assembled in runs, which keep the entries that only scalars decide.
#[test]
fn long_regular_rows_follow_their_scalars_and_recover_from_an_infinity() {
    let f = trace(|x: Vector, rate: Scalar| {
        let n = x.len();
        let pairs = build(n - 1, |i| {
            let own = x.at(i).sqrt() - x.at(n - 1 - i) * x.at(i);
            [rate * x.at(i + 1) - own, x.at(i) - x.at(i + 1).sin()]
        });
        (pairs, x.dot(x))
    });
    let f = f.unwrap().wrt(|(x, _)| x);
    let (dense, point) = (f.jacobian().compile().unwrap(), |shift: f64| -> Vec<f64> {
        (0..900).map(|k| (f64::from(k) - shift).abs()).collect()
    });
    let mut sparse = f.sparse_jacobian((point(0.0), 0.0)).unwrap();
    assert!(format!("{sparse:?}").ends_with("blocks)"));
    let rates = [2.0, 2.0, 3.0, 5.0, 3.0, f64::INFINITY, f64::INFINITY, 3.0];
    for (shift, rate) in [0.5, 1.5, 1.5, 9.0, 0.5, 0.5, 0.5, 0.5]
        .into_iter()
        .zip(rates)
    {
        let arguments = (point(shift), rate);
        let expected = dense.call(&arguments).unwrap();
        assert_dense(sparse.call(&arguments).unwrap().1, expected.as_slice());
    }
}

#[test]
fn bound_indices_need_no_place_among_the_arguments() {
    let f = trace(|x: Vector, at: Vector<i64>| at.map(|k| x.at(k).sin())).unwrap();
    let bound = f.bind(|(x, at)| (x, at), [2, 0]);
    assert_eq!(check(bound, [1.0, 2.0, 3.0]), "..x x..");
}

fn differences() -> cotangent::SparseDerivative<Vector> {
    let f = trace(|x: Vector| build(x.len() - 1, |i| x.at(i + 1) * x.at(i)));
    let mut sparse = f.unwrap().sparse_jacobian([0.0; 3]).unwrap();
    sparse.call([1.0, 2.0, 3.0]).unwrap();
    sparse
}

#[test]
fn a_matrix_gives_compressed_rows_and_triplets() {
    let sparse = differences();
    let matrix = sparse.matrix();
    assert_eq!(matrix.row_starts(), [0, 2, 4]);
    assert_eq!(matrix.columns(), [0, 1, 1, 2]);
    let triplets: Vec<_> = matrix.triplets().collect();
    assert_eq!(
        triplets,
        [(0, 0, 2.0), (0, 1, 1.0), (1, 1, 3.0), (1, 2, 2.0)]
    );
    assert_eq!(
        [(0, 2), (2, 0), (0, 9)].map(|(i, j)| matrix.get(i, j)),
        [None; 3]
    );
}

#[test]
fn a_clone_has_storage_of_its_own_for_another_thread() {
    let (sparse, mut clone) = (differences(), differences().clone());
    let other = std::thread::spawn(move || clone.call([1.0; 3]).unwrap().1.clone());
    assert_eq!(other.join().unwrap().values(), [1.0; 4]);
    assert_eq!(sparse.matrix().values(), [2.0, 1.0, 3.0, 2.0]);
}

#[test]
#[cfg(feature = "faer")]
fn faer_views_the_same_storage() {
    let sparse = differences();
    let view = sparse.matrix().as_faer();
    assert_eq!(
        (view.nrows(), view.ncols(), view.get(1, 1)),
        (2, 3, Some(&3.0))
    );
    assert_eq!(view.val().as_ptr(), sparse.matrix().values().as_ptr());
}

#[test]
#[cfg(feature = "sprs")]
fn sprs_takes_a_view_or_a_copy() {
    let owned = differences().matrix().as_sprs().to_owned();
    assert_eq!((owned.shape(), owned.get(1, 1)), ((2, 3), Some(&3.0)));
}
