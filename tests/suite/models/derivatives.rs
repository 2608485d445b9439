//! Derivatives inside programs, steering them, and the layout of Jacobians and Hessians.

use super::harness::cases;

#[test]
fn derivatives_have_their_inputs_shapes() {
    cases(
        r#"
        fn gradient(p: (f64, i64, [Option<(f64, bool)>; _])) -> (f64, i64, [Option<(f64, bool)>; _]) {
            grad(|(x, k, a)| x * k as f64 * sum(map(a, |o| match o { Some((v, _)) => v, None => 0.0 })), p)
        }
        > eval [2, 3, [null, [5, true]]] => [15, 0, [null, [6, false]]]
        fn forward(a: [f64; _], da: [f64; _]) -> ((f64, i64), (f64, i64)) { jvp(|a| (dot(a, a), len(a)), a, da) }
        > eval [1, 2], [10, 1] => [[5, 2], [24, 0]]
        > eval [1, 2], [10] => fails jvp; 2; 1
        fn reverse(x: f64, dy: [f64; _]) -> ([f64; _], f64) { vjp(|x| [x, x * x], x, dy) }
        > eval 3, [1, 10] => [[3, 9], 61]
        > eval 3, [1, 10, 100] => fails vjp; 2; 3
        fn variants(x: [Option<f64>; _], dx: [Option<f64>; _]) -> [Option<f64>; _] { jvp(|x| x, x, dx).1 }
        > eval [1, null], [2, null] => [2, null]
        > eval [1, null], [2, 3] => fails variants
    "#,
    );
}

#[test]
fn jacobians_are_the_same_in_both_modes() {
    cases(
        r#"
        fn f(x: [f64; n], m: i64) -> [f64; _, n] { jacobian(|x| build(m, |i| x[0] * powi(x[1], i)), x) }
        > eval [2, 3], 3 => [[1, 0], [3, 2], [9, 12]]
        > eval [2, 3, 4, 5], 3 => [[1, 0, 0, 0], [3, 2, 0, 0], [9, 12, 0, 0]]
        > eval [2, 3], 0 => []
        fn mixed(p: (f64, i64, [f64; _]), m: i64) -> (Option<f64>, [f64; _]) { (Some(p.0 * sum(p.2)), replicate(m, p.0)) }
        > jacobian [2, 7, [3]], 1 => [6, [2]], [[3, null, [2]], [[1, null, [0]]]]
        > jacobian [2, 7, [3, 4]], 1 => [14, [2]], [[7, null, [2, 2]], [[1, null, [0, 0]]]]
        fn ragged(rows: [[f64; _]; _], m: i64) -> [f64; _] { replicate(m, rows[0][0] * rows[1][1]) }
        > jacobian [[2], [3, 4]], 1 => [8], [[[4], [0, 2]]]
        > jacobian [[2], [3, 4]], 3 => [8, 8, 8], [[[4], [0, 2]], [[4], [0, 2]], [[4], [0, 2]]]
        fn widths(x: [f32; 1]) -> [f64; 2] { [x[0] as f64, 3.0 * x[0] as f64] }
        > jacobian [2] => [2, 6], [[1], [3]]
    "#,
    );
}

#[test]
fn hessians_are_a_block_for_each_parameter() {
    cases(
        r#"
        fn f(x: [f64; 2], p: (f64, f64)) -> f64 { x[0] * x[0] * x[1] * p.0 * p.1 }
        > hessian [1, 2], [3, 5] => 30, [[60, 30], [30, 0]], [[0, 2], [2, 0]]
        fn of_matrix(m: [f64; 1, 2]) -> f64 { product(m) }
        > hessian [[3, 4]] => 12, [[[[0, 1]], [[1, 0]]]]
    "#,
    );
}

#[test]
fn derivatives_nest() {
    cases(
        r#"
        fn third(x: f64) -> f64 { grad(|x| jvp(|x| vjp(|x| powi(x, 5), x, 1.0).1, x, 1.0).1, x) }
        > grad 2 => 240, 240
        fn unconfused(x: f64) -> f64 { x * grad(|y| x + y, x) }
        > grad 3 => 3, 1
        fn by_seed(x: f64, dx: f64) -> f64 { jvp(|x| x * x, x, dx).1 }
        > grad 3, 5 => 30, 10, 6
    "#,
    );
}

#[test]
fn steering() {
    cases(
        r#"
        fn stopped(x: f64) -> f64 { let (a, _) = stop_gradient(([x * x], 1)); a[0] * x }
        > grad 3 => 27, 9
        > hessian 3 => 27, 0
        fn again(a: [f64; _]) -> f64 { sum(recompute(|| a * a) * a) }
        > grad [1, 2] => 9, [3, 12]
        fn clipped(a: [f64; _]) -> f64 { 5.0 * sum(custom_vjp(a, |a| (a, ()), |_, da| min(da, 1.0))) }
        > grad [1, 2] => 15, [1, 1]
        fn transposed(x: f64) -> f64 { jvp(|x| custom_vjp(x, |x| (x, x), |x, dy| 7.0 * x * dy), x, 2.0).1 }
        > grad 3 => 42, 14
        fn with_variants(x: f64, k: i64) -> f64 {
            let rule = |k, dy| match dy { (Some(d), zero) => (d * (k + zero) as f64, 0), _ => (0.0, 0) };
            match custom_vjp((x, k), |(x, k)| ((Some(x), k), k), rule).0 { Some(y) => y, None => 0.0 }
        }
        > grad 1, 4 => 1, 4
        fn misshapen(a: [f64; _]) -> f64 { custom_vjp(a, |a| (sum(a), ()), |_, dy| [dy]) }
        > grad [1, 2] => fails custom_vjp; 2; 1
        fn capturing(x: f64, c: f64) -> f64 { custom_vjp(x, |x| (x, ()), |_, dy| c * dy) }
        > grad --wrt=x 1, 2 => 1, 2
        > grad 1, 2 => fails custom
    "#,
    );
}
