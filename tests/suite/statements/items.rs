//! Constants, parameters that are functions, and `use`.

use std::io;

use cotangent::model::{Model, Value};
use cotangent::{Error, Result};

use crate::models::harness::{Folder, cases};

#[test]
fn constants_and_integer_parameters_are_sizes() {
    cases(
        "
        const ORDER: i64 = 2;
        const TERMS: i64 = ORDER + 1;
        const WEIGHTS: [f64; TERMS] = [1.0, 2.0, sqrt(9.0)];
        fn f(v: [f64; TERMS]) -> f64 { dot(v, WEIGHTS) * ORDER as f64 }
        > grad [1, 1, 1] => 12, [2, 4, 6]
        > eval [1, 1] => fails sizes disagree
        fn filled(count: i64, made: i64) -> [f64; count] { [1.0; made] }
        > eval 2, 2 => [1, 1]
        > eval 2, 3 => fails sizes disagree; `count`
    ",
    );
}

#[test]
fn parameters_that_are_functions() {
    cases(
        "
        fn until(step: impl Fn([f64; n]) -> [f64; n], mut v: [f64; n], limit: f64) -> [f64; n] {
            for _ in 0..100 { if sum(v) > limit { return v; } v = step(v); }
            v
        }
        fn slope(f: impl Fn(f64) -> f64, x: f64) -> f64 { grad(f, x) }
        fn curvature(f: impl Fn(f64) -> f64, x: f64) -> f64 { slope(|x| slope(f, x), x) }
        fn f(k: f64, w: [f64; m]) -> f64 {
            let scaled = |v| { let same: [f64; m] = w; v * k * same[0] };
            until(scaled, [1.0], 5.0)[0] + curvature(|x| k * x * x, 1.0) + curvature(exp, 0.0)
        }
        > grad 2, [1, 7] => 13, 14, [24, 0]
        fn shrunk(v: [f64; n]) -> [f64; n] { until(|v| v[1..], v, 5.0) }
        > eval [1, 2] => fails sizes disagree; the result of `step`
    ",
    );
}

/// The first file is the model.
fn load(files: &[(&str, &str)]) -> Result<Model> {
    Model::load_with(files[0].0, |path| {
        let file = files.iter().find(|(name, _)| path == *name);
        Ok(file.ok_or(io::ErrorKind::NotFound)?.1.into())
    })
}

#[track_caller]
fn refusal(files: &[(&str, &str)], file: &str, phrase: &str) -> Error {
    let error = load(files).unwrap_err();
    assert!(
        error.file() == Some(file) && error.message().contains(phrase),
        "{error}"
    );
    error
}

#[test]
fn a_used_file_is_read_once_and_sees_only_its_own_names() {
    let model = load(&[
        ("m.ct", r#"fn exp(x: f64) -> f64 { x } use "a.ct"; fn f() -> f64 { a() + b() + exp(TWO) } use "b.ct";"#),
        ("a.ct", r#"use "b.ct"; fn a() -> f64 { exp(0.0) }"#),
        ("b.ct", "\u{feff}const TWO: f64 = 2.0;\r\nfn b() -> f64 { TWO }"),
    ])
    .unwrap();
    assert!(model.function_names().eq(["b", "a", "exp", "f"]));
    let value = model.last_function().unwrap().compile().unwrap().call(&[]);
    assert_eq!(value.unwrap(), Value::from(5.0));
}

#[test]
fn use_looks_beside_the_file_that_has_it() {
    let folder = Folder::new();
    let path = folder.write(
        "m.ct",
        r#"use "parts/a.ct"; use "b.ct"; fn f() -> f64 { a() }"#,
    );
    std::fs::create_dir(path.with_file_name("parts")).unwrap();
    folder.write("parts/a.ct", r#"use "../b.ct"; fn a() -> f64 { b() }"#);
    folder.write("b.ct", "\nfn b() -> f64 { error(\"from b\") }");
    let function = Model::load(path).unwrap().last_function().unwrap();
    let error = function.compile().unwrap().call(&[]).unwrap_err();
    assert!(
        error.file().unwrap().ends_with("b.ct") && error.line() == Some(2),
        "{error}"
    );
}

#[test]
fn faults_of_use() {
    let main = ("m.ct", "use \"a.ct\";\nfn f() {}");
    refusal(&[main], "m.ct", "cannot read a.ct");
    let cycle = [main, ("a.ct", r#"use "b.ct";"#), ("b.ct", r#"use "a.ct";"#)];
    refusal(&cycle, "b.ct", "cycle: a.ct uses b.ct, which uses a.ct");
    let error = refusal(
        &[main, ("a.ct", "\n\nfn a() -> f64 { 1 }")],
        "a.ct",
        "mismatched types",
    );
    assert_eq!(error.line(), Some(3));
    refusal(
        &[main, ("a.ct", "fn f() {}")],
        "m.ct",
        "twice, at a.ct:1:4 and m.ct:2:4",
    );
    refusal(
        &[("m.ct", r#"use "a.ct";"#), ("a.ct", "fn f() {}")],
        "m.ct",
        "no function",
    );
    let error = Model::parse(main.0, main.1).unwrap_err();
    assert!(error.message().contains("loaded from a path"), "{error}");
    let endless = Model::load_with("m.ct", |_| Ok(r#"use "more/m.ct";"#.into()));
    assert!(endless.unwrap_err().message().contains("too many files"));
}

#[test]
fn data_cannot_give_a_function() {
    let model = Model::parse("m.ct", "fn f(g: impl Fn() -> f64) -> f64 { g() }").unwrap();
    let error = model.last_function().unwrap_err();
    assert!(error.message().contains("takes a function"), "{error}");
}
