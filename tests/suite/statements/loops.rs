//! Loops, jumps, and how statements are told from expressions.

use crate::models::harness::{Folder, cases};

#[test]
fn ranges() {
    cases(
        "
        fn f(a: i64, b: i64) -> [[i64; _]; 4] {
            let mut all = [[]; 4];
            for i in a..b { all[0] = concat(all[0], [i]); }
            for i in a..=b { all[1] = concat(all[1], [i]); }
            for i in (a..b).rev() { all[2] = concat(all[2], [i]); }
            for i in (a as i32..=b as i32).rev() { all[3] = concat(all[3], [i as i64]); }
            all
        }
        > eval -1, 1 => [[-1, 0], [-1, 0, 1], [0, -1], [1, 0, -1]]
        > eval 3, 1 => [[], [], [], []]
        fn rows(m: [f64; r, c]) -> f64 { let mut p = 1.0; for row in m { p *= sum(row); } p }
        > grad [[1, 2], [3, 4]] => 21, [[7, 7], [3, 3]]
    ",
    );
}

#[test]
fn jumps() {
    cases(
        "
        fn f(v: [f64; n], limit: f64) -> f64 {
            let mut total = 0.0;
            for a in v {
                if a < 0.0 { continue; }
                if a > 9.0 { break; }
                for _ in 0..2 {
                    total += a * a;
                    if total > limit { return -total; }
                }
            }
            total
        }
        > grad [1, -1, 2, 10, 3], 100 => 10, [4, 0, 8, 0, 0], 0
        > grad [1, -1, 2, 10, 3], 5 => -6, [-4, 0, -4, 0, 0], 0
        fn halved(mut x: f64) -> f64 { loop { if x < 1.0 { break x * x; } x /= 2.0; } }
        > hessian 6 => 0.5625, 0.03125
        fn doubled(mut x: f64) -> f64 { while x < 10.0 { x *= 2.0; } return x; }
        > grad 3 => 12, 4
        fn in_a_closure(v: [f64; n]) -> [f64; n] {
            map(v, |a| { let b = if a < 0.0 { return 0.0 } else { a }; b * b })
        }
        > eval [-1, 3] => [0, 9]
        fn present(v: [Option<f64>; n]) -> f64 {
            let mut total = 0.0;
            for o in v {
                if let Some(a) = o { total += a; }
                match o { Some(a) => total *= a, None => continue }
                total += 1.0;
            }
            total
        }
        > grad [2, null, 3] => 25, [12, null, 11]
    ",
    );
}

#[test]
fn an_error_that_is_a_statement_always_fails() {
    cases(
        r#"
        fn positive(x: f64) { if x <= 0.0 { error("not positive"); } }
        fn f(v: [f64; n], checks: bool) -> f64 {
            if checks { for a in v { positive(a); } }
            sum(v)
        }
        > grad [1, -2], true => fails not positive
        > eval [1, -2], false => -1
        > eval [1, 2], true => 3
    "#,
    );
}

#[test]
fn a_block_with_a_value_is_an_operand_and_any_other_is_a_statement() {
    cases(
        "
        fn operand(x: f64) -> f64 { if x > 0.0 { x } else { 1.0 } - 3.0 }
        > eval 2 => -1
        fn statement(mut x: f64) -> f64 { if x > 0.0 { x *= 2.0; } else { x = 1.0; } -x }
        > eval 2 => -4
    ",
    );
}

#[test]
fn keywords_can_be_names() {
    cases(
        "
        fn loop(impl: f64) -> f64 { -impl }
        fn f(for: f64, mut: [f64; n]) -> f64 {
            let (mut in, return) = (0.0, mut[0]);
            for while in mut { in += while - for; }
            for * loop(in) - return
        }
        > eval 2, [3, 5] => -11
    ",
    );
}

#[test]
fn plain_loops_are_vectorised_with_their_gradients() {
    let folder = Folder::with_model(
        "fn f(x: [f64; n], group: [i64; n]) -> f64 {
            let (mut v, mut totals, mut total) = (x, [0.0; n], 0.0);
            for i in 1..n { v[i] = exp(x[i - 1]) * v[i]; }
            for i in 0..n { totals[group[i]] += sin(v[i]); }
            for a in totals { if a > 0.0 { total += log(a); } }
            total
        }",
    );
    let remarks = folder.text("show m.ct --of grad --stage remarks");
    assert!(
        remarks.contains("lanes") && !remarks.contains("scalar"),
        "{remarks}"
    );
}

#[test]
fn a_fold_is_not_made_a_parallel_sum() {
    let text = "fn f(x: [f64; n]) -> f64 { fold(x, 1e16, |total, v| total + v) }";
    let f = cotangent::model::Model::parse("order.ct", text).unwrap();
    let f = f.last_function().unwrap().compile().unwrap();
    assert_eq!(f.call(&[vec![1.0; 64].into()]).unwrap(), 1e16.into());
}
