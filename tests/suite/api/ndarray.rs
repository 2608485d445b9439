//! ndarray's arrays, in every layout.

use cotangent::prelude::*;
use ndarray::{Array2, ShapeBuilder, s};

use super::harness::both;

#[test]
fn any_layout_is_read_and_written_by_its_indices() {
    let number = |(i, j)| (10 * i + j) as f64;
    let (by_rows, by_columns) = (
        Array2::from_shape_fn((3, 4), number),
        Array2::from_shape_fn((3, 4).f(), number),
    );
    let one_row = by_rows.row(1);
    for double in both(&trace(|m: Matrix| m * 2.0).unwrap()) {
        let (workspace, mut owned) = (&mut Workspace::new(), Array2::<f64>::zeros((0, 0)));
        for m in [
            by_rows.view(),
            by_rows.t(),
            by_columns.view(),
            by_rows.slice(s![..;-1, ..;2]),
            one_row.broadcast((2, 4)).unwrap(),
        ] {
            let mut transposed = Array2::<f64>::zeros(m.t().dim());
            let mut view = transposed.view_mut().reversed_axes();
            double.call_into(workspace, m, &mut owned).unwrap();
            double.call_into(workspace, m, &mut view).unwrap();
            assert_eq!(owned, &m * 2.0);
            assert_eq!(view, &m * 2.0);
        }
        let misfit = double.call_into(workspace, &by_rows, &mut owned.view_mut());
        assert!(misfit.unwrap_err().message().contains("[3, 4]"));
    }
}
