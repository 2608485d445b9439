//! Assignments and subscripts.

use crate::models::harness::cases;

#[test]
fn assignments() {
    cases(
        "
        fn parts(mut m: [f64; 2, 2], mut t: (f64, [i64; 2])) -> ([f64; 2, 2], (f64, [i64; 2])) {
            (m[0], m[1]) = (m[1], m[0]);
            m[0, 1] += m[1][0];
            m[1][1] = t.0;
            (t.0, _) = (m[0, 0], 1);
            t.1[0] <<= 2;
            t.1[1] ^= t.1[0];
            (m, t)
        }
        > eval [[1, 2], [3, 4]], [9, [1, 5]] => [[[3, 5], [1, 9]], [3, [4, 1]]]
        fn right_side_first() -> (i64, [i64; 2]) {
            let (mut k, mut v) = (0, [0, 0]);
            v[k] = { k = 1; 7 };
            k += { k = 10; 1 };
            (k, v)
        }
        > eval  => [11, [0, 7]]
        fn outside(mut v: [f64; n]) -> f64 { for i in 0..5 { v[i] = 1.0; } v[0] }
        > eval [1, 2] => fails index; size 2
    ",
    );
}

#[test]
fn a_write_reaches_no_copy_and_no_closure() {
    cases(
        "
        fn f(x: [f64; 2]) -> [f64; 4] {
            let mut v = x;
            let copy = v;
            let first = || sum(build(1, |i| v[i]));
            v[0] = 9.0;
            [v[0], copy[0], x[0], first()]
        }
        > eval [1, 2] => [9, 1, 1, 1]
    ",
    );
}

#[test]
fn ranges_and_vectors_as_subscripts() {
    cases(
        "
        fn vectors(v: [f64; n], g: [i32; k]) -> [[f64; _]; _] { [v[1..], v[..1], v[1..=1], v[..], v[g]] }
        > eval [1, 2, 3], [2, 0, 2] => [[2, 3], [1], [2], [1, 2, 3], [3, 1, 3]]
        > eval [1, 2, 3], [3] => fails index 3
        fn lines(m: [f64; r, c], g: [i64; k]) -> [[f64; _]; _] { [m[.., 1], m[1, 1..], m[g, 0], m[0, g]] }
        > eval [[1, 2, 3], [4, 5, 6]], [1, 1] => [[2, 5], [5, 6], [4, 4], [2, 2]]
        fn blocks(m: [f64; r, c], g: [i64; k]) -> [[f64; _, _]; _] { [m[g], m[1.., ..2], m[.., g]] }
        > eval [[1, 2, 3], [4, 5, 6]], [1] => [[[4, 5, 6]], [[4, 5]], [[2], [5]]]
        fn block(m: [f64; r, c], a: i64, b: i64) -> f64 { sum(m[.., a..b]) + sum(m[..0, b - 1]) }
        > grad [[1, 2], [3, 4]], 1, 2 => 6, [[0, 1], [0, 1]]
        > eval [[1, 2]], 2, 1 => fails reversed
        > eval [[1, 2]], 0, 0 => fails index -1
    ",
    );
}
