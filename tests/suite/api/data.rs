//! Rust data as arguments, results and destinations.

use cotangent::prelude::*;
use cotangent::{Data, ErrorKind};

use super::harness::both;

/// Sends each value through the identity, into one destination that still holds the one before.
#[track_caller]
fn round_trip<D: Data + Clone + PartialEq + std::fmt::Debug>(values: &[D]) {
    for identity in both(&trace(|x: D::Traced| x).unwrap()) {
        let (mut workspace, mut result) = (Workspace::new(), values.last().unwrap().clone());
        for value in values {
            identity
                .call_into(&mut workspace, value, &mut result)
                .unwrap();
            assert_eq!(&result, value);
        }
    }
}

record! {
    #[derive(Clone, Debug, PartialEq)]
    struct Layer => TracedLayer {
        weights: Tensor<f64, 2>,
        bias: [f64; 2],
    }

    #[derive(Clone, Debug, PartialEq)]
    struct Network => TracedNetwork {
        layers: Vec<Layer>,
        scale: f64,
        steps: i64,
    }
}

fn layer(weights: [f64; 2], bias: [f64; 2]) -> Layer {
    let weights = Tensor::new([1, 2], weights.to_vec()).unwrap();
    Layer { weights, bias }
}

#[test]
fn scalars_and_tuples_round_trip() {
    round_trip(&[
        (1.5, -0.1_f32, i64::MIN, -7_i32, true, ()),
        (0.0, 0.0, 1, i32::MAX, false, ()),
    ]);
    round_trip(&[([(1.0, 2_i32), (3.0, 4)], [0.0_f64; 0], (5.0,))]);
}

#[test]
fn arrays_round_trip() {
    round_trip(&[vec![], vec![1.0], vec![2.0, 3.0, 4.0], vec![5.0, 6.0, 7.0]]);
    round_trip(&[vec![(1.5_f32, true, -3_i32), (2.5, false, 4)], vec![]]);
    round_trip(&[vec![(); 3], vec![]]);
    let cube = |shape| Tensor::new(shape, (0..6_i64).collect()).unwrap();
    round_trip(&[
        cube([1, 2, 3]),
        cube([3, 2, 1]),
        Tensor::new([2, 0, 3], vec![]).unwrap(),
    ]);
}

#[test]
fn nested_data_round_trips() {
    round_trip(&[
        vec![vec![vec![1.0], vec![]], vec![]],
        vec![vec![vec![2.0, 3.0]]],
    ]);
    round_trip(&[Some(Some(vec![true, false])), Some(None), None]);
    let (left, right) = (Either::Left(vec![1.0, 2.0]), Either::Right(Some(3_i64)));
    round_trip(&[
        vec![left.clone(), right.clone()],
        vec![right, Either::Right(None), left],
    ]);
}

#[test]
fn a_gradient_comes_back_as_the_record() {
    let f = trace(|net: TracedNetwork| {
        let each = |layer: TracedLayer| layer.weights.powi(2).sum() + layer.bias[1];
        net.layers.map(each).sum() * net.scale
    });
    let network = |layers, scale, steps| Network {
        layers,
        scale,
        steps,
    };
    let at = network(vec![layer([1.0, 2.0], [3.0, 4.0])], 2.0, 7);
    let f = f.unwrap();
    for gradient in both(&f.grad()) {
        let expected = network(vec![layer([4.0, 8.0], [0.0, 2.0])], 9.0, 0);
        assert_eq!(gradient.call(&at).unwrap(), expected);
    }
    for by_field in both(&f.wrt(|net| net.scale).grad()) {
        assert_eq!(by_field.call(&at).unwrap(), 9.0);
    }
}

#[test]
fn a_matrix_has_many_spellings() {
    let flat = [1.0, 2.0, 3.0, 4.0, 5.0, 6.0];
    let expected = Tensor::new([3, 2], vec![1.0, 4.0, 2.0, 5.0, 3.0, 6.0]).unwrap();
    for transpose in both(&trace(|m: Matrix| m.transpose()).unwrap()) {
        let view = TensorView::new([2, 3], &flat).unwrap();
        let nested = vec![flat[..3].to_vec(), flat[3..].to_vec()];
        assert_eq!(transpose.call(view).unwrap(), expected);
        assert_eq!(transpose.call(&nested).unwrap(), expected);
        assert_eq!(
            transpose.call([[1.0, 2.0, 3.0], [4.0, 5.0, 6.0]]).unwrap(),
            expected
        );

        let workspace = &mut Workspace::new();
        let (mut slice, mut fixed, mut rows) = ([0.0; 6], [[0.0; 2]; 3], Vec::<Vec<f64>>::new());
        transpose
            .call_into(workspace, view, &mut slice[..])
            .unwrap();
        transpose.call_into(workspace, view, &mut fixed).unwrap();
        transpose.call_into(workspace, view, &mut rows).unwrap();
        assert_eq!(slice, expected.as_slice());
        assert_eq!(fixed.concat(), expected.as_slice());
        assert_eq!(rows, fixed);
    }
}

#[test]
fn results_may_share_memory() {
    let f = trace(|x: Vector| {
        let y = x * 2.0;
        (y.slice(1, 3), y, y, x.update(0, 9.0))
    });
    for f in both(&f.unwrap()) {
        let x = [1.0, 2.0, 3.0];
        let mut out = (vec![0.0; 3], vec![0.0; 3], vec![0.0; 3], vec![0.0; 3]);
        for _ in 0..2 {
            f.call_into(&mut Workspace::new(), x.as_slice(), &mut out)
                .unwrap();
            let y = vec![2.0, 4.0, 6.0];
            assert_eq!(out, (vec![4.0, 6.0], y.clone(), y, vec![9.0, 2.0, 3.0]));
            assert_eq!(x, [1.0, 2.0, 3.0]);
        }
    }
}

#[test]
fn misshapen_data_is_refused() {
    for double in both(&trace(|m: Matrix| m * 2.0).unwrap()) {
        let (workspace, m) = (&mut Workspace::new(), [[1.0, 2.0], [3.0, 4.0]]);
        let (mut short, mut column) = ([0.0; 3], [[0.0; 1]; 4]);
        for (error, cause) in [
            (
                double.call(vec![vec![1.0], vec![]]).unwrap_err(),
                "row 1 has 0",
            ),
            (
                double.call_into(workspace, m, &mut short[..]).unwrap_err(),
                "3 elements",
            ),
            (
                double.call_into(workspace, m, &mut column).unwrap_err(),
                "[4, 1]",
            ),
            (Tensor::new([2, 2], vec![1.0]).unwrap_err(), "needs 4"),
            (
                Tensor::<f64, 3>::new([0, 1 << 40, 1 << 40], vec![]).unwrap_err(),
                "counted",
            ),
        ] {
            assert_eq!(error.kind(), ErrorKind::Argument);
            assert!(error.message().contains(cause), "{error}");
        }
        assert_eq!(double.call(m).unwrap().as_slice(), [2.0, 4.0, 6.0, 8.0]);
    }
}

#[test]
fn functions_take_from_no_arguments_to_twelve() {
    type S = Scalar;
    for none in both(&trace(|| (1.0, 2)).unwrap()) {
        assert_eq!(none.call(()).unwrap(), (1.0, 2));
    }
    let many =
        trace(|a: S, _: S, _: S, _: S, _: S, _: S, _: S, _: S, _: S, _: S, _: S, z: S| a - z);
    for many in both(&many.unwrap()) {
        let arguments = (5.0, 0.0, 0.0, 0.0, 0.0, 0.0, 0.0, 0.0, 0.0, 0.0, 0.0, 3.0);
        assert_eq!(many.call(arguments).unwrap(), 2.0);
    }
}

#[test]
fn narrow_types_round_and_wrap_as_rust_does() {
    let f = trace(|x: Vector<f32>, k: Scalar<i32>| (x * 0.1 + 1.0, 2 * k, k / -1, x.cast::<i32>()));
    for f in both(&f.unwrap()) {
        let x = [0.3_f32, -7.9, 3e20];
        let expected = (
            x.map(|x| x * 0.1 + 1.0).to_vec(),
            0,
            i32::MIN,
            vec![0, -7, i32::MAX],
        );
        assert_eq!(f.call((x, i32::MIN)).unwrap(), expected);
    }
}

#[test]
fn pointers_to_data_and_references_to_scalars_serve_as_those() {
    let f = trace(|p: [Scalar; 2], x: Vector| {
        let terms = p.iter().map(|a| a * 2.0 + 3.0 * a - a * a);
        terms.sum::<Scalar>() * x.sum()
    });
    let (f, mut x) = (f.unwrap().compile().unwrap(), [0.25, 0.75]);
    let p = [1.0, 2.0];
    assert_eq!(f.call((p, Box::<[f64]>::from(x))).unwrap(), 10.0);
    assert_eq!(f.call((p, std::sync::Arc::<[f64]>::from(x))).unwrap(), 10.0);
    assert_eq!(f.call((p, &mut x[..])).unwrap(), 10.0);
}

#[test]
fn an_empty_result_whose_shape_cannot_be_counted_is_refused() {
    let f = trace(|x: Vector, n: Scalar<i64>| x.reshape((n, n, 0))).unwrap();
    for f in both(&f) {
        assert!(f.call((Vec::<f64>::new(), 1_i64 << 40)).is_err());
    }
}
