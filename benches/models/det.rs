//! A determinant by expansion in minors.

use cotangent::prelude::*;

/// The determinant of a matrix of this size. The recursion is Rust's, and leaves one loop a level.
pub fn determinant(a: Matrix, size: usize) -> Scalar {
    let columns: Vec<_> = (0..size as i64).map(Scalar::from).collect();
    minor(a, 0, &columns)
}

/// The determinant of these columns, from `row` down.
fn minor(a: Matrix, row: i64, columns: &[Scalar<i64>]) -> Scalar {
    match *columns {
        [] => return 1.0.into(),
        [column] => return a.at((row, column)),
        _ => {}
    }
    let terms = build(columns.len() as i64, |j| {
        let (mut column, mut others) = (columns[0], Vec::new());
        for (k, pair) in (0..).zip(columns.windows(2)) {
            let is_before = j.gt(k);
            others.push(is_before.select(pair[0], pair[1]));
            column = is_before.select(pair[1], column);
        }
        let sign = (j % 2).eq(0).select(1.0, -1.0);
        sign * a.at((row, column)) * minor(a, row + 1, &others)
    });
    terms.sum()
}
