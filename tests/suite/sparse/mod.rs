//! Sparse Jacobians and Hessians. Random programs compare many more with the dense ones.

#[cfg(feature = "cli")]
mod command;
mod misuse;
mod patterns;
mod traced;

use cotangent::{Backend, Options, SparseMatrix};

fn backends() -> [Options; 2] {
    [Backend::Native, Backend::Interpreter].map(|backend| Options::new().backend(backend))
}

/// Each row as a word, with `x` for an entry and `.` for none.
fn picture(matrix: &SparseMatrix) -> String {
    let [height, width] = matrix.shape();
    let mark = |i, j| matrix.get(i, j).map_or('.', |_| 'x');
    let row = |i| (0..width).map(|j| mark(i, j)).collect::<String>();
    (0..height).map(row).collect::<Vec<_>>().join(" ")
}

#[track_caller]
fn assert_dense(matrix: &SparseMatrix, dense: &[f64]) {
    let [height, width] = matrix.shape();
    assert_eq!(height * width, dense.len());
    for (k, &expected) in dense.iter().enumerate() {
        let found = matrix.get(k / width, k % width).unwrap_or(0.0);
        let is_close = (found - expected).abs() <= 1e-12 * (1.0 + expected.abs());
        let is_same = found == expected || (found.is_nan() && expected.is_nan());
        assert!(is_close || is_same, "number {k}: {found}, not {expected}");
    }
}
