//! nalgebra's types as arguments and results.

use cotangent::prelude::*;
use nalgebra::{DMatrix, DVector, Matrix2x3, Vector2, Vector3};

use super::harness::both;

#[test]
fn vectors_matrices_and_views_are_arguments() {
    let m = DMatrix::from_row_slice(2, 3, &[1.0, 2.0, 3.0, 4.0, 5.0, 6.0]);
    for product in both(&trace(|m: Matrix, v: Vector| m.matvec(v)).unwrap()) {
        let v = Vector3::new(1.0, 10.0, 100.0);
        assert_eq!(product.call((&m, v)).unwrap(), [321.0, 654.0]);
        let (corner, column) = (m.view((0, 1), (2, 2)), m.column(0));
        assert_eq!(product.call((corner, column)).unwrap(), [14.0, 29.0]);
        let fixed = Matrix2x3::new(1.0, 0.0, 0.0, 0.0, 0.0, 1.0);
        let v = DVector::from_row_slice(&[7.0, 8.0, 9.0]);
        assert_eq!(product.call((fixed, &v)).unwrap(), [7.0, 9.0]);
    }
}

#[test]
fn they_take_results() {
    let (rows, workspace) = ([[1.0, 2.0, 3.0], [4.0, 5.0, 6.0]], &mut Workspace::new());
    let expected = DMatrix::from_row_slice(2, 3, &[2.0, 4.0, 6.0, 8.0, 10.0, 12.0]);
    for f in both(&trace(|m: Matrix| (2.0 * m, m.sum_inner())).unwrap()) {
        let (mut m, mut v) = (DMatrix::<f64>::zeros(3, 2), DVector::<f64>::zeros(0));
        for _ in 0..2 {
            f.call_into(workspace, rows, (&mut m, &mut v)).unwrap();
            assert_eq!(
                (&m, &v),
                (&expected, &DVector::from_row_slice(&[6.0, 15.0]))
            );
        }
        let (mut m, mut v) = (Matrix2x3::<f64>::zeros(), Vector2::<f64>::zeros());
        f.call_into(workspace, rows, (&mut m, &mut v)).unwrap();
        assert_eq!((m.as_slice(), v.y), (expected.as_slice(), 15.0));

        let mut large = DMatrix::<f64>::zeros(3, 4);
        let mut corner = large.view_mut((1, 1), (2, 3));
        f.call_into(workspace, rows, (&mut corner, &mut v)).unwrap();
        assert_eq!(corner, expected);
        let too_long = &mut Vector3::<f64>::zeros();
        assert!(f.call_into(workspace, rows, (&mut m, too_long)).is_err());
    }
}

record! {
    struct Layer => TracedLayer {
        weights: DMatrix<f64>,
        bias: DVector<f64>,
    }
}

#[test]
fn a_record_and_a_slot_hold_the_owned_ones() {
    let layer = Layer {
        weights: DMatrix::from_row_slice(2, 3, &[1.0, 2.0, 3.0, 4.0, 5.0, 6.0]),
        bias: DVector::from_row_slice(&[0.0, 1.0]),
    };
    let loss = trace(|l: TracedLayer, x: Vector| (l.weights.matvec(x) + l.bias).sum()).unwrap();
    for gradient in both(&loss.wrt(|(l, _)| l).grad()) {
        let (mut slot, workspace) = (Slot::like(&layer), &mut Workspace::new());
        for x in [[1.0, 2.0, 3.0], [1.0, 0.0, 0.0]] {
            (gradient.accumulate(workspace, (&layer, x), &mut slot)).unwrap();
        }
        let total = slot.get().unwrap();
        assert_eq!(
            total.weights,
            DMatrix::from_row_slice(2, 3, &[2.0, 2.0, 3.0, 2.0, 2.0, 3.0])
        );
        assert_eq!(total.bias, DVector::from_row_slice(&[2.0, 2.0]));
    }
}
