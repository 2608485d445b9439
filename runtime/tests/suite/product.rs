//! Matrix products.

use cotangent_runtime::{Product, multiply};

#[test]
fn products_match_plain_loops_at_any_size_and_layout() {
    let sizes = [0, 1, 2, 9];
    let shapes = (0..64).map(|k| [sizes[k / 16], sizes[k / 4 % 4], sizes[k % 4]]);
    for ([rows, columns, inner], add) in shapes.flat_map(|shape| [(shape, 0), (shape, 1)]) {
        let left: Vec<f64> = (0..rows * inner).map(|k| (k % 7) as f64).collect();
        let transposed: Vec<f64> = (0..columns * inner).map(|k| (k % 5) as f64).collect();
        let mut to = vec![[f64::NAN, 1.0][add]; rows * columns];
        let product = Product {
            rows: rows as u64,
            columns: columns as u64,
            inner: inner as u64,
            to: to.as_mut_ptr(),
            to_strides: [columns as i64, 1],
            left: left.as_ptr(),
            left_strides: [inner as i64, 1],
            right: transposed.as_ptr(),
            right_strides: [1, inner as i64],
            add: add as u64,
        };
        // SAFETY: the three vectors have these sizes.
        unsafe { multiply(&product) };
        for (at, &element) in to.iter().enumerate() {
            let term = |k| left[at / columns * inner + k] * transposed[at % columns * inner + k];
            assert_eq!(element, add as f64 + (0..inner).map(term).sum::<f64>());
        }
    }
}
