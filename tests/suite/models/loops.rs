//! Loops that carry a state, and associative folds.

use super::harness::cases;

#[test]
fn counted_loops() {
    cases(
        r#"
        fn horner(c: [f64; _], x: f64) -> f64 { fold(c, 0.0, |p, c| p * x + c) }
        > grad [1, 2, 3], 2 => 11, [4, 2, 1], 6
        > grad [], 2 => 0, [], 0
        fn running(a: [f64; _]) -> [f64; _] { scan(a, 1.0, |p, x| p * x) }
        > jacobian [2, 0, 3] => [2, 0, 0], [[1, 0, 0], [0, 2, 0], [0, 6, 0]]
        fn history(a: [f64; _]) -> [[f64; _]; _] { scan(a, [], |seen, x| concat(seen, [x])) }
        > eval [1, 2] => [[1], [1, 2]]
        fn fibonacci(n: i64, x: f64) -> f64 { iterate(n, (0.0, x), |(a, b), _| (b, a + b)).0 }
        > grad 10, 2 => 110, 55
        > eval -1, 2 => fails negative; -1
    "#,
    );
}

#[test]
fn while_loops() {
    cases(
        r#"
        fn halved(x: f64) -> (f64, i64) { while_loop((x, 0), |(x, _)| x > 1.0, |(x, k)| (x / 2.0, k + 1)) }
        > jacobian 6 => [0.75, 3], [0.125, null]
        > jacobian 0.5 => [0.5, 0], [1, null]
        fn until_found(a: [f64; n]) -> f64 {
            let searching = |s| match s { Left(_) => true, Right(_) => false };
            let step = |s| match s { Left(i) => if a[i] < 0.0 { Right(a[i] * a[i]) } else { Left(i + 1) }, done => done };
            match while_loop(Left(0), searching, step) { Right(x) => x, Left(_) => error("unreachable") }
        }
        > grad [1, -3, -4] => 9, [0, -6, 0]
        > eval [1] => fails index 1
    "#,
    );
}

/// Keeping the first or the last is associative, and shows any change of order.
#[test]
fn fold_inner_keeps_the_order_and_uses_its_initial_value_once() {
    cases(
        r#"
        fn ends(n: i64) -> (i64, i64, i64, bool) {
            fold_inner(build(n, |i| (i, i, 1, true)), (-1, -1, 1000, true),
                |(first, last, count, ok), (next, end, more, also)| (first, end, count + more, ok && also && next == last + 1))
        }
        > eval 0 => [-1, -1, 1000, true]
        > eval 63 => [-1, 62, 1063, true]
        > eval 64 => [-1, 63, 1064, true]
        > eval 205 => [-1, 204, 1205, true]
        fn rows(m: [f64; _, _], c: f64) -> f64 { sum(fold_inner_commutative(m, c, |x, y| x * y)) }
        > grad [[2, 3], [0, 5]], 10 => 60, [[30, 20], [50, 0]], 6
        fn long(x: f64, n: i64) -> f64 { fold_inner(replicate(n, x), x, |a, b| a * b) }
        > hessian 1, 99 => 1, 9900
        fn added(m: [f32; _, _], c: f32) -> f32 { sum(fold_inner(m, c, |x, y| y + x)) }
        > grad [[1, 2], [3, 4]], 10 => 30, [[1, 1], [1, 1]], 2
        fn joined(rows: [[f64; _]; _]) -> [f64; _] { fold_inner(rows, [0.0], concat) }
        > eval [[1], [], [2, 3]] => [0, 1, 2, 3]
    "#,
    );
}
