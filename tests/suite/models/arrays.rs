//! Making, writing and reducing arrays, and the linear algebra.

use super::harness::cases;

#[test]
fn making() {
    cases(
        r#"
        fn counted(n: i64) -> ([i64; _], [i64; _, _], [(bool, ()); _]) {
            (range(n), build((2, n), |i, j| 10 * i + j), replicate(n, (true, ())))
        }
        > eval 2 => [[0, 1], [[0, 1], [10, 11]], [[true, []], [true, []]]]
        > eval 0 => [[], [[], []], []]
        > eval -4 => fails negative; -4
        fn paired(a: [f64; _, _], b: [i64; _, _]) -> f64 { sum(map(zip(a, b), |(x, k)| x * k as f64)) }
        > grad [[1, 2], [3, 4]], [[5, 6], [7, 8]] => 70, [[5, 6], [7, 8]]
        > eval [[1, 2]], [[5, 6, 7]] => fails zip; 2; 3
        fn measured(a: [f64; _, _, _]) -> (i64, (i64, i64, i64), i64) { (len(a), shape(a), shape(a[0, 0])) }
        > eval [[[1, 2, 3], [4, 5, 6]]] => [1, [1, 2, 3], 3]
    "#,
    );
}

#[test]
fn indexing() {
    cases(
        r#"
        fn element(m: [f64; _, _], i: i64, j: i32) -> f64 { m[i, j] + m[i][j] }
        > grad [[1, 2], [3, 4]], 1, 0 => 6, [[0, 0], [2, 0]]
        > eval [[1, 2], [3, 4]], 0, 2 => fails index 2; size 2
        > eval [[1, 2], [3, 4]], -1, 0 => fails index -1
        fn row_length(m: [f64; _, _], i: i64) -> i64 { len(m[i]) }
        > eval [[1, 2]], 7 => fails index 7; size 1
    "#,
    );
}

#[test]
fn rearranging() {
    cases(
        r#"
        fn reshaped(a: [i64; _], r: i64, c: i64) -> [i64; _, _] { transpose(reshape(a, (r, c))) }
        > eval [1, 2, 3, 4, 5, 6], 2, 3 => [[1, 4], [2, 5], [3, 6]]
        > eval [1, 2, 3, 4, 5, 6], 2, 4 => fails reshape; 6; 8
        > eval [1, 2, 3, 4, 5, 6], -2, -3 => fails negative
        > eval [], 4294967296, 4294967296 => fails reshape
        fn sliced(m: [f64; _, _], from: i64, to: i64) -> [f64; _, _] { slice(m, from, to) }
        > eval [[1], [2], [3]], 1, 3 => [[2], [3]]
        > eval [[1], [2], [3]], 3, 3 => []
        > eval [[1], [2], [3]], 2, 1 => fails reversed; 2; 1
        > eval [[1], [2], [3]], 0, 4 => fails 4; 3
        > eval [[1], [2], [3]], -1, 1 => fails -1
        fn joined(a: [f64; _, _], b: [f64; _, _]) -> [f64; _] { reshape(concat(a, b), 6) }
        > eval [[1, 2]], [[3, 4], [5, 6]] => [1, 2, 3, 4, 5, 6]
        > eval [[1, 2]], [[3, 4, 5, 6]] => fails concat; 2; 4
    "#,
    );
}

#[test]
fn arrays_of_arrays() {
    cases(
        r#"
        fn triangle(x: f64, n: i64) -> [[f64; _]; _] { build(n, |i| replicate(i, x * i as f64)) }
        > jacobian 2, 3 => [[], [2], [4, 4]], [[], [1], [2, 2]]
        fn stacked(rows: [[f64; _]; _]) -> [f64; _, _] { stack(rows) }
        > eval [[1, 2], [3, 4]] => [[1, 2], [3, 4]]
        > eval [] => []
        > eval [[1, 2], [3]] => fails stack; 2; 1
        fn blocks(x: f64) -> [f64; 1, 2, 2] { stack(build((1, 2), |_, j| [x, j as f64])) }
        > eval 5 => [[[5, 0], [5, 1]]]
    "#,
    );
}

#[test]
fn writing_leaves_the_old_array_as_it_was() {
    cases(
        r#"
        fn element(a: [f64; n], i: i64, x: f64) -> f64 { dot(update(a, i, x), a) }
        > grad [1, 2], 1, 5 => 11, [2, 5], 2
        > eval [1, 2], 2, 5 => fails index 2
        fn swapped(m: [f64; _, _]) -> [f64; _, _] { update(update(update(m, 0, m[1]), 1, m[0]), (1, 1), 9.0) }
        > eval [[1, 2], [3, 4]] => [[3, 4], [1, 9]]
        fn row(m: [f64; _, _], r: [f64; _]) -> [f64; _, _] { update(m, 0, r) }
        > eval [[1, 2]], [1, 2, 3] => fails update; 2; 3
        fn ragged(rows: [[f64; _]; _]) -> [[f64; _]; _] { update(rows, 0, concat(rows[0], rows[1])) }
        > eval [[1], [2, 3]] => [[1, 2, 3], [2, 3]]
    "#,
    );
}

#[test]
fn scattering() {
    cases(
        r#"
        fn f(base: [f64; _], at: [i64; _], values: [f64; _]) -> [f64; _] { scatter_add(base, at, values) }
        > jacobian [1, 1], [1, 0, 1], [10, 20, 30] => [21, 41], [[1, 0], [0, 1]], [[0, 1, 0], [1, 0, 1]]
        > eval [1, 1], [2], [10] => fails index 2
        > eval [1, 1], [0], [10, 20] => fails scatter_add; 1; 2
        fn of_matrix(m: [i64; 2, 2]) -> [i64; 2, 2] { scatter_add(scatter_add(m, [1, 1], m), [(0, 1)], [100]) }
        > eval [[1, 2], [3, 4]] => [[1, 102], [7, 10]]
    "#,
    );
}

#[test]
fn reductions() {
    cases(
        r#"
        fn whole(m: [f64; _, _]) -> [f64; 4] { [sum(m), product(m), maximum(m), minimum(m)] }
        > jacobian [[2, 5], [-1, 3]] => [9, -30, 5, -1], [[[1, 1], [1, 1]], [[-15, -6], [30, -10]], [[0, 1], [0, 0]], [[0, 0], [1, 0]]]
        > eval [[], []] => [0, 1, "-Infinity", "Infinity"]
        fn integers(a: [i32; _]) -> [i32; 4] { [sum(a), product(a), maximum(a), minimum(a)] }
        > eval [3, -2] => [1, -6, 3, -2]
        > eval [] => [0, 1, -2147483648, 2147483647]
        fn positions(a: [f64; _]) -> (i64, i64) { (argmax(a), argmin(a)) }
        > eval [1, 7, 0, 7, 0] => [1, 2]
        > eval [1, "NaN", 9, "NaN"] => [1, 1]
        > eval [] => fails empty
        fn inner(m: [f64; _, _]) -> ([f64; _], [f64; _], [f64; _], f64) {
            (sum_inner(m), maximum_inner(m), minimum_inner(m), sum_inner(m[0]))
        }
        > eval [[1, 2], [4, 3]] => [[3, 7], [2, 4], [1, 3], 3]
    "#,
    );
}

#[test]
fn linear_algebra() {
    cases(
        r#"
        fn products(a: [f64; _, _], b: [f64; _, _], v: [f64; _]) -> f64 { sum(matvec(matmul(a, b), v)) }
        > grad [[1, 2]], [[3, 4], [5, 6]], [1, 10] => 173, [[43, 65]], [[1, 10], [2, 20]], [13, 16]
        > eval [[1, 2, 3]], [[3], [5]], [1] => fails matmul; 3; 2
        > eval [[1]], [[3]], [1, 2] => fails matvec; 1; 2
        fn length(a: [f64; _]) -> f64 { norm(a) }
        > grad [3, 4] => 5, [0.6, 0.8]
        fn factor(a: [f64; _, _]) -> [f64; _, _] { cholesky(a) }
        > eval [[4, "NaN", "NaN"], [2, 10, "NaN"], [6, 15, 50]] => [[2, 0, 0], [1, 3, 0], [3, 4, 5]]
        > eval [[-1]] => [["NaN"]]
        > eval [[1, 2]] => fails cholesky; 1; 2
        fn log_determinant(a: [f64; n, n]) -> f64 { let l = cholesky(a); 2.0 * sum(build(n, |i| log(l[i, i]))) }
        > grad [[2, 0], [1, 3]] => 1.6094379124341003, [[0.6, 0], [-0.4, 0.4]]
        fn solved(l: [f64; _, _], b: [f64; _]) -> [f64; _] { solve_lower(l, b) }
        > jacobian --wrt=b [[2, "NaN"], [1, 4]], [2, 9] => [1, 2], [[0.5, 0], [-0.125, 0.25]]
    "#,
    );
}
