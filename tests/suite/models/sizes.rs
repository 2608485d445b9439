//! The sizes that types declare.

use super::harness::cases;

#[test]
fn sizes_are_checked_at_calls_returns_and_lets() {
    cases(
        r#"
        fn pair(a: [f64; n], b: [f64; n], c: [f64; 1]) -> i64 { n }
        > eval [1, 2], [3, 4], [0] => 2
        > eval [1, 2], [3, 4, 5], [0] => fails `b`; `n`; 2; 3
        > eval [1], [3], [0, 0] => fails `c`; 2; 1
        fn inner(a: [f64; _]) -> i64 { pair(a, [1.0], [1.0]) }
        > eval [1, 2] => fails `b`; `pair`; 2; 1
        fn returned(a: [f64; n]) -> [f64; n] { concat(a, a) }
        > eval [] => []
        > eval [1] => fails result; 2; 1
        fn bound(a: [f64; n], k: i64) -> f64 { let n = k; let b: [f64; n] = replicate(n, 1.0); sum(b) }
        > eval [1, 2], 2 => 2
        > eval [1, 2], 3 => fails `b`; 3; 2
        fn given(n: i64, m: [f64; _, n]) -> (i64, i64) { shape(m) }
        > eval 4, [] => [0, 4]
        > eval 4, [[1]] => fails `m`; 1; 4
    "#,
    );
}

#[test]
fn sizes_are_checked_in_every_row_and_variant_in_use() {
    cases(
        r#"
        fn rows(a: [[f64; d]; _]) -> i64 { d }
        > eval [[1, 2], [3, 4]] => 2
        > eval [] => 0
        > eval [[1, 2], [3, 4], [5]] => fails `a`; 1; 2
        fn deep(a: [[[f64; 1]; _]; _]) -> f64 { 0.0 }
        > eval [[], [[1], [2]]] => 0
        > eval [[], [[1], [2, 3]]] => fails `a`; 2; 1
        fn optional(a: [Option<[f64; d]>; _], e: Either<[f64; 3], (f64, [f64; d])>) -> i64 { d }
        > eval [null, [1, 2]], {"Left": [1, 2, 3]} => 2
        > eval [null], {"Right": [0, [1]]} => 1
        > eval [null], {"Left": [1, 2, 3]} => 0
        > eval [[1, 2]], {"Right": [0, [1]]} => fails `e`; 1; 2
        > eval [], {"Left": []} => fails `e`; 0; 3
    "#,
    );
}

#[test]
fn a_size_that_empty_data_does_not_show_comes_from_elsewhere() {
    cases(
        r#"
        fn f(x: [f64; n, d], y: [f64; _, 3], w: [f64; d]) -> ((i64, i64), (i64, i64), [f64; n]) { (shape(x), shape(y), matvec(x, w)) }
        > eval [], [], [1, 2] => [[0, 2], [0, 3], []]
        > eval [[]], [], [1, 2] => fails 2; 0
        fn alone(x: [f64; _, d]) -> i64 { d }
        > eval [] => 0
        fn copied(x: [f64; n, d]) -> [f64; n, d] { stack(build(n, |i| x[i])) }
        fn g(x: [f64; n, 2]) -> (i64, i64) { shape(copied(x)) }
        > eval [] => [0, 2]
        > eval [[1, 2]] => [1, 2]
    "#,
    );
}
