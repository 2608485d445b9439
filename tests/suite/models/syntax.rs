//! What the parser and the type inference accept, and what it means.

use serde_json::json;

use super::harness::{Folder, cases};

#[test]
fn precedence_is_rusts() {
    cases(
        r#"
        fn arithmetic(a: i64, b: i64) -> [i64; 5] { [a - b - 1, a + b * 2, a / b * 2, -a % b, a - -b] }
        > eval 7, 3 => [3, 13, 4, -1, 10]
        fn casts(x: f64, k: i64) -> (f64, i64, bool) { (x / k as f64 * 2.0, -x as i64 as i32 as i64, k as f64 < x) }
        > eval 7.5, 3 => [5, -7, true]
        fn logic(p: bool, q: bool) -> [bool; 3] { [p || q && !p, !p == q, 1 + 1 == 2 && p != q] }
        > eval true, false => [true, true, true]
        > eval false, false => [false, false, false]
    "#,
    );
}

#[test]
fn logic_short_circuits() {
    cases(
        r#"
        fn f(a: [f64; n], i: i64) -> (bool, bool) { (i < n && a[i] > 0.0, i >= n || a[i] > 0.0) }
        > eval [1], 5 => [false, true]
        > eval [-1], 0 => [false, false]
    "#,
    );
}

#[test]
fn literals_and_comments() {
    cases(
        r#"
        /* A block comment /* nests */ here. */
        fn floats() -> [f64; _] { [1., 2.5e-1, 1E2, 1_000.5, 3f64, PI, -INFINITY, NAN,] } // to the end
        > eval  => [1, 0.25, 100, 1000.5, 3, 3.141592653589793, "-Infinity", "NaN"]
        fn integers() -> (i64, i64, i64, i32, i32) { (0xff, 0b101, -9223372036854775808, -2147483648, 7i32) }
        > eval  => [255, 5, -9223372036854775808, -2147483648, 7]
        fn unit() {}
        > eval  => []
    "#,
    );
}

#[test]
fn blocks_shadowing_and_patterns() {
    cases(
        r#"
        fn f(x: f64, t: ((f64, i64), (f64,)),) -> f64 {
            let y = { let x = x * 2.0; x + 1.0 };
            let ((a, _), (b,)) = t;
            let x = x + y;
            x * a + b + t.0.1 as f64
        }
        > grad 1, [[10, 3], [5]] => 48, 30, [[4, null], [1]]
        fn ladder(x: f64) -> i64 { if x < 0.0 { -1 } else if x == 0.0 { 0 } else { 1 } }
        > eval -2 => -1
        > eval 0 => 0
        > eval 2 => 1
    "#,
    );
}

#[test]
fn any_name_may_shadow_a_built_in() {
    cases(
        r#"
        fn exp(x: f64) -> f64 { exp(x) + 1.0 }
        fn f(sum: f64) -> f64 { let PI = 3.0; let sin = |v| v * PI; sin(sum) + exp(0.0) }
        > eval 2 => 8
    "#,
    );
}

#[test]
fn closures_are_checked_at_each_call_and_capture_lexically() {
    cases(
        r#"
        fn generic(x: f64, k: i64, a: [f64; n]) -> (f64, i64, [f64; n]) {
            let twice = |v| v + v;
            (twice(x), twice(k), twice(a))
        }
        > eval 1.5, 2, [3] => [3, 4, [6]]
        fn lexical(x: f64) -> f64 { let add = |v| v + x; let x = 100.0; add(x) }
        > eval 1 => 101
        fn reentered(x: f64) -> f64 {
            let with = |use, c| use(|y| c + y);
            with(|outer| with(|inner| outer(inner(x)), 10.0), 200.0)
        }
        > eval 3 => 213
        fn square(x: f64) -> f64 { x * x }
        fn by_name(a: [f64; n]) -> f64 { let same = |v: f64| -> f64 { v }; sum(map(map(map(a, square), sqrt), same)) }
        > eval [-3, 4] => 7
    "#,
    );
}

#[test]
fn literals_take_their_types_from_the_context() {
    cases(
        r#"
        fn narrow(x: f32, k: i32) -> (f32, i32) { let half = 0.5; (half * x + PI - PI, 2147483647 + k) }
        > eval 8, 1 => [4, -2147483648]
        fn in_a_loop(a: [f32; n]) -> (f32, i32) { fold(a, (0.0, 0), |(s, c), x| (s + x, c + 1)) }
        > eval [1, 2] => [3, 2]
        fn wide(x: f64) -> i64 { 2147483647 + 1 }
        > eval 0 => 2147483648
    "#,
    );
}

#[test]
fn empty_and_partial_values_take_their_types_from_anywhere() {
    cases(
        r#"
        fn first(x: f64) -> f64 { let o = if x < 0.0 { None } else { Some((x, 2)) }; match o { Some(p) => p.0, _ => -1.0 } }
        > eval 3 => 3
        > eval -3 => -1
        fn later(a: [f64; n, d]) -> Option<[f64; d]> {
            fold(range(n), None, |seen, i| match seen { Some(best) => Some(max(best, a[i])), None => Some(a[i]) })
        }
        > eval [[1, 5], [4, 2]] => [4, 5]
        > eval [] => null
        fn grown(a: [f64; n]) -> [f64; _] { fold(a, [], |kept, x| if x > 0.0 { concat(kept, [x]) } else { kept }) }
        > jacobian [1, -2, 3] => [1, 3], [[1, 0, 0], [0, 0, 1]]
        fn sides(x: f64) -> f64 { match (if x > 0.0 { Left(x) } else { Right(7) }) { Left(a) => a, Right(k) => k as f64 } }
        > eval -1 => 7
        fn failing(x: f64) -> [f64; 1] { if x < 0.0 { error("say \"no\"") } else { [x] } }
        > eval -1 => fails say "no"
        fn undecided() -> (i64, f64) { let _ = None; (len([]), sum([])) }
        > eval  => [0, 0]
    "#,
    );
}

#[test]
fn match_takes_nested_patterns_in_order() {
    cases(
        r#"
        fn f(a: Option<Either<f64, f64>>, b: Option<f64>) -> f64 {
            match (a, b) {
                (Some(Left(x)), Some(y)) => { x * y }
                (Some(Right(x)), _) => -x,
                (_, other) => match other { Some(y) => y, None => 0.5 },
            }
        }
        > grad {"Left": 2}, 3 => 6, {"Left": 3}, 2
        > grad {"Right": 2}, 3 => -2, {"Right": -1}, 0
        > grad {"Left": 2}, null => 0.5, {"Left": 0}, null
        > grad null, 4 => 4, null, 1
    "#,
    );
}

#[test]
fn files_from_windows_and_names_in_any_script() {
    let source =
        "\u{feff}// größe\r\nfn плотность(σ: f64) -> f64 {\r\n\tlet 二 = 2.0;\r\n\tσ * 二\r\n}\r\n";
    let utf16: Vec<u8> = source.encode_utf16().flat_map(u16::to_le_bytes).collect();
    for bytes in [source.as_bytes(), &utf16] {
        let folder = Folder::with_model(bytes);
        folder.write("d.json", "\u{feff}{\"σ\": 4}\r\n");
        let output = folder.json("grad m.ct --data d.json --function плотность");
        assert_eq!(output, json!({"value": 8.0, "gradient": {"σ": 2.0}}));
    }
}
