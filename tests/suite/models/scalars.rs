//! Arithmetic, casts and the scalar functions.

use super::harness::cases;

/// The numbers are those of closed forms, such as `digamma(1/2) = -γ - 2 log 2`.
#[test]
fn smooth_functions_and_their_slopes() {
    cases(
        r#"
        fn of_exp(x: f64) -> f64 { exp(x) }
        > grad 0.5 => 1.6487212707001282, 1.6487212707001282
        fn of_expm1(x: f64) -> f64 { expm1(x) }
        > grad 0.5 => 0.6487212707001282, 1.6487212707001282
        fn of_log(x: f64) -> f64 { log(x) }
        > grad 0.5 => -0.6931471805599453, 2.0
        fn of_log1p(x: f64) -> f64 { log1p(x) }
        > grad 0.5 => 0.4054651081081644, 0.6666666666666666
        fn of_sqrt(x: f64) -> f64 { sqrt(x) }
        > grad 0.5 => 0.7071067811865476, 0.7071067811865475
        fn of_sin(x: f64) -> f64 { sin(x) }
        > grad 0.5 => 0.479425538604203, 0.8775825618903728
        fn of_cos(x: f64) -> f64 { cos(x) }
        > grad 0.5 => 0.8775825618903728, -0.479425538604203
        fn of_tan(x: f64) -> f64 { tan(x) }
        > grad 0.5 => 0.5463024898437905, 1.2984464104095248
        fn of_sinh(x: f64) -> f64 { sinh(x) }
        > grad 0.5 => 0.5210953054937474, 1.1276259652063807
        fn of_cosh(x: f64) -> f64 { cosh(x) }
        > grad 0.5 => 1.1276259652063807, 0.5210953054937474
        fn of_tanh(x: f64) -> f64 { tanh(x) }
        > grad 0.5 => 0.46211715726000974, 0.7864477329659275
        fn of_asin(x: f64) -> f64 { asin(x) }
        > grad 0.5 => 0.5235987755982989, 1.1547005383792517
        fn of_acos(x: f64) -> f64 { acos(x) }
        > grad 0.5 => 1.0471975511965979, -1.1547005383792517
        fn of_atan(x: f64) -> f64 { atan(x) }
        > grad 0.5 => 0.4636476090008061, 0.8
        fn of_sigmoid(x: f64) -> f64 { sigmoid(x) }
        > grad 0.5 => 0.6224593312018546, 0.2350037122015945
        fn of_softplus(x: f64) -> f64 { softplus(x) }
        > grad 0.5 => 0.9740769841801067, 0.6224593312018546
        fn of_erf(x: f64) -> f64 { erf(x) }
        > grad 0.5 => 0.5204998778130465, 0.8787825789354448
        fn of_erfc(x: f64) -> f64 { erfc(x) }
        > grad 0.5 => 0.4795001221869535, -0.8787825789354448
        fn of_log_ndtr(x: f64) -> f64 { log_ndtr(x) }
        > grad 0.5 => -0.36894641528865635, 0.5091604338370336
        fn of_lgamma(x: f64) -> f64 { lgamma(x) }
        > grad 0.5 => 0.5723649429247001, -1.9635100260214235
        fn of_digamma(x: f64) -> f64 { digamma(x) }
        > grad 0.5 => -1.9635100260214235, 4.934802200544679
    "#,
    );
}

#[test]
fn functions_of_two_arguments() {
    cases(
        r#"
        fn power(x: f64, y: f64) -> f64 { pow(x, y) }
        > grad 2, 3 => 8, 12, 5.545177444479562
        fn whole_power(x: f64, k: i32) -> f64 { powi(x, k) }
        > grad 2, -2 => 0.25, -0.25
        fn angle(y: f64, x: f64) -> f64 { atan2(y, x) }
        > grad 1, -1 => 2.356194490192345, -0.5, -0.5
        fn entropy(x: f64, y: f64) -> f64 { xlogy(x, y) }
        > grad 3, 2 => 2.0794415416798357, 0.6931471805599453, 1.5
        fn remainder(x: f64, y: f64) -> f64 { x % y }
        > grad -7.5, 2 => -1.5, 1, 3
    "#,
    );
}

#[test]
fn piecewise_functions() {
    cases(
        r#"
        fn floats(x: f64) -> ([f64; 5], bool) { ([abs(x), floor(x), ceil(x), sign(x), relu(x)], is_nan(x)) }
        > jacobian -1.5 => [[1.5, -2, -1, -1, 0], false], [[-1, 0, 0, 0, 0], null]
        > jacobian 1.5 => [[1.5, 1, 2, 1, 1.5], false], [[1, 0, 0, 0, 1], null]
        > jacobian 0 => [[0, 0, 0, 0, 0], false], [[0, 0, 0, 0, 0], null]
        > eval "NaN" => [["NaN", "NaN", "NaN", "NaN", "NaN"], true]
        fn integers(a: i32, b: i32) -> [i32; 4] { [abs(a), sign(a), max(a, b), min(a, b)] }
        > eval -3, 2 => [3, -1, 2, -3]
    "#,
    );
}

#[test]
fn comparisons() {
    cases(
        r#"
        fn f(a: f64, b: f64) -> [bool; 6] { [a < b, a <= b, a > b, a >= b, a == b, a != b] }
        > eval 1, 2 => [true, true, false, false, false, true]
        > eval 2, 2 => [false, true, false, true, true, false]
        > eval "NaN", 2 => [false, false, false, false, false, true]
    "#,
    );
}

#[test]
fn casts_are_rusts() {
    cases(
        r#"
        fn to_integers(x: f64) -> (i64, i32) { (x as i64, x as i32) }
        > eval -2.9 => [-2, -2]
        > eval 1e30 => [9223372036854775807, 2147483647]
        > eval "NaN" => [0, 0]
        fn from_integers(k: i64, p: bool) -> (i32, f64, i64) { (k as i32, k as f32 as f64, p as i64) }
        > eval 4294967297, true => [1, 4294967296, 1]
        fn through(x: f64) -> f64 { (x as f32 * 2.0) as f64 + x as i64 as f64 }
        > grad 1.5 => 4, 2
    "#,
    );
}

#[test]
fn integers_wrap_and_truncate() {
    cases(
        r#"
        fn wide(a: i64, b: i64) -> [i64; 4] { [a / b, a % b, a * b, -a] }
        > eval 7, -2 => [-3, 1, -14, -7]
        > eval -9223372036854775808, -1 => [-9223372036854775808, 0, -9223372036854775808, -9223372036854775808]
        > eval 1, 0 => fails division by zero
        fn narrow(a: i32, b: i32) -> [i32; 3] { [a / b, a + b, sum([a, a, a])] }
        > eval -2147483648, -1 => [-2147483648, 2147483647, -2147483648]
    "#,
    );
}

#[test]
fn narrow_floats_round_at_each_step() {
    cases(
        r#"
        fn f(x: f32) -> f32 { (x + 1.0) - x }
        > eval 16777216 => 0
        fn g(a: [f32; n]) -> f32 { dot(a, a) + norm(a) + product(a) }
        > grad [3, 4] => 42, [10.6, 11.8]
    "#,
    );
}

#[test]
fn arithmetic_works_elementwise() {
    cases(
        r#"
        fn f(a: [f64; _, _], b: [f64; _, _], c: f64) -> [f64; _, _] { c / a - b * c + max(-a, -1.5) }
        > eval [[1, 2]], [[3, 4]], 2 => [[-5, -8.5]]
        > eval [[1, 2]], [[3, 4, 5]], 2 => fails sizes disagree; 2; 3
        fn g(x: f64, k: [i64; n]) -> ([f64; n], [bool; n]) { (powi(x, k), is_nan(sqrt(k as f64))) }
        > eval 2, [3, -1] => [[8, 0.5], [false, true]]
    "#,
    );
}
