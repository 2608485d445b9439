//! The array operations and the edges of the others, in model files.

use crate::models::harness::cases;

#[test]
fn sums_and_softmax() {
    cases(
        r#"
        fn average(m: [f64; _, _]) -> f64 { mean(m) }
        > grad [[1, 2], [3, 6]] => 3, [[0.25, 0.25], [0.25, 0.25]]
        fn running(k: [i32; _], x: f32) -> ([i32; _], f32) { (cumsum(k), cumsum(replicate(100000, x))[99999]) }
        > eval [1, 2, 3], 0.1 => [[1, 3, 6], 10000]
        fn both(x: [f64; n]) -> ([f64; n], [f64; n]) { (softmax(x), log_softmax(x)) }
        > eval [1000, 1000, "-Infinity"] => [[0.5, 0.5, 0], [-0.6931471805599453, -0.6931471805599453, "-Infinity"]]
        > eval [1, "Infinity"] => [[0, 1], ["-Infinity", 0]]
        > eval [] => [[], []]
    "#,
    );
}

#[test]
fn order() {
    cases(
        r#"
        fn sorted(x: [f64; n], k: [i64; m]) -> ([i64; n], [i64; m]) { (argsort(x), sort(k)) }
        > eval [0.0, "NaN", -0.0, -2, "Infinity", -2], [3, -9223372036854775807, 0] => [[3, 5, 0, 2, 4, 1], [-9223372036854775807, 0, 3]]
        fn least(x: [f64; n]) -> f64 { sort(x)[0] }
        > grad [2, 1, 1] => 1, [0, 1, 0]
        fn places(sorted: [f64; _], x: [f64; n]) -> [i64; n] { map(x, |v| searchsorted(sorted, v)) }
        > eval [1, 2, 2, "NaN"], [0, 1, 1.5, 2, 3, "Infinity", "NaN", 2, 0] => [0, 0, 1, 1, 3, 3, 3, 1, 0]
        fn between(x: f64, xs: [f64; _], ys: [f64; _]) -> f64 { interp(x, xs, ys) }
        > grad --wrt=x,ys 1, [0, 1, 3], [5, 1, 2] => 1, 0.5, [0, 1, 0]
        > grad --wrt=x,ys 4, [0, 1, 3], [5, 1, 2] => 2, 0, [0, 0, 1]
        > grad 1, [1], [7] => 7, 0, [0], [1]
        > eval "NaN", [0, 1], [5, 1] => "NaN"
        > eval 1, [], [] => fails at least one knot
    "#,
    );
}

#[test]
fn parts_of_matrices() {
    cases(
        r#"
        fn rows(m: [f64; _, _], at: [i64; _]) -> f64 { sum(take(m, at)) + sum(diagonal(m)) + sum(column(m, 2)) }
        > grad [[1, 2, 3], [4, 5, 6]], [1, 1] => 45, [[1, 0, 1], [2, 3, 3]]
        > eval [[1, 2, 3]], [1] => fails index 1
        > eval [[1, 2]], [0] => fails index 2
        fn made(u: [f32; _], v: [f32; _]) -> [f32; 3, 3] { outer(u, v) + diag(cross(u, v)) + identity(3) }
        > eval [1, 0, 0], [0, 2, 0] => [[1, 2, 0], [0, 1, 0], [0, 0, 3]]
        > eval [1, 0], [0, 2] => fails cross
    "#,
    );
}

#[test]
fn systems() {
    cases(
        r#"
        fn narrow(a: [f32; _, _], b: [f32; _]) -> [f32; _] { solve(a, b) }
        > jacobian --wrt=b [[0, 2], [4, 1]], [6, 7] => [1, 3], [[-0.125, 0.25], [0.5, 0]]
        > eval [[1, 2]], [1] => fails rows and columns of `solve`
        > eval [[1]], [1, 2] => fails the matrix and the vector of `solve`
        fn wide_range(d: [f64; _]) -> (f64, f64) { (det(diag(d)), log_det(diag(d))) }
        > eval [1e200, 1e200, -1e-200, 2e-200] => [-2, 0.6931471805599453]
        fn small(a: [f64; 3, 3]) -> f64 { det(a) }
        > grad [[0, 2, 1], [0, -1, 3], [0, 4, 5]] => 0, [[-17, 0, 0], [-6, 0, 0], [7, 0, 0]]
        fn retried(a: [f64; n, n]) -> f64 { let f = |m| sum(diagonal(cholesky(m))); let first = f(a); if is_nan(first) { f(a + 3.0 * identity(n)) } else { first } }
        > grad [[1, 0], [0, -2]] => 3, [[0.25, 0], [0, 0.5]]
        fn narrow_root(c: f32) -> f32 { root(|x| x * x - c, 1.0) }
        > grad 2 => 1.4142135, 0.35355339
    "#,
    );
}
