//! Very large and very deep programs, on a small stack.

use cotangent::model::{Model, Value};
use cotangent::{Backend, ErrorKind, Options, Result, Scalar, Workspace, trace};

use super::{each_setting, on_a_small_stack};

fn value_at_one(source: String) -> Result<Value> {
    on_a_small_stack(move || {
        let function = Model::parse("m.ct", &source)?.last_function()?;
        function
            .compile_with(&Options::new().backend(Backend::Interpreter))?
            .call(&[1.0.into()])
    })
}

fn function(body: String) -> String {
    format!("fn f(x: f64) -> f64 {{ {body} }}")
}

fn nested(open: &str, close: &str, depth: usize) -> String {
    format!("{}x{}", open.repeat(depth), close.repeat(depth))
}

fn calls(count: usize, body: fn(usize) -> String) -> String {
    let later = (0..count).map(|k| format!("fn f{}(x: f64) -> f64 {{ {} }}\n", k + 1, body(k)));
    "fn f0(x: f64) -> f64 { x + 1.0 }\n".to_owned() + &later.collect::<String>()
}

fn of_rank(rank: usize) -> String {
    function(format!("sum(reshape([x], ({})))", "1, ".repeat(rank)))
}

#[test]
fn long_and_deep_programs_within_the_limits_run() {
    for (source, expected) in [
        (
            function("let x = x + 1.0;".repeat(100_000) + "x"),
            100_001.0,
        ),
        (function("1.0 + ".repeat(50_000) + "x"), 50_001.0),
        (function(nested("abs(1.0 + 1.0 * ", ")", 990)), 991.0),
        (function(nested("if x > 0.0 {", "} else { 0.0 }", 200)), 1.0),
        (calls(1000, |k| format!("f{k}(x) + 1.0")), 1002.0),
        (of_rank(32), 1.0),
        (
            function("let y = Some(x);".to_owned() + &"let y = Some(y);".repeat(62) + "x"),
            1.0,
        ),
        (function(format!("({}).9998", "x, ".repeat(9_999))), 1.0),
    ] {
        assert_eq!(value_at_one(source).unwrap(), Value::F64(expected));
    }
}

#[test]
fn programs_past_a_limit_are_refused_by_its_number() {
    let many = 100_000;
    let doubling = "let g = |x| x * x;".to_owned() + &"let g = |x| g(g(x));".repeat(60) + "g(x)";
    for (limit, source) in [
        (1_000, function(nested("(", ")", many))),
        (1_000, function(nested("-", "", many))),
        (1_000, function(nested("{", "}", many))),
        (1_000, function(nested("|y| ", "", many))),
        (
            1_000,
            function("if true { x } else ".repeat(many) + "{ x }"),
        ),
        (
            1_000,
            function(format!("let {} = x; x", nested("(", ",)", many))),
        ),
        (
            1_000,
            function(format!("let y: {} = x; x", nested("Option<", ">", many))),
        ),
        (1_000, function("let again = |g| g(g); again(again)".into())),
        (1_000, calls(1001, |k| format!("f{k}(x)"))),
        (200, function(nested("if x > 0.0 {", "} else { 0.0 }", 201))),
        (200, calls(201, |k| format!("recompute(|| f{k}(x))"))),
        (10_000, function("let x = (x, x);".repeat(60) + "1.0")),
        (10_000, function(format!("({}).0", "x, ".repeat(10_000)))),
        (64, function("let x = Some(x);".repeat(100) + "1.0")),
        (
            64,
            function("let _ = iterate(2, None, |s, _| Some(s)); x".into()),
        ),
        (32, of_rank(33)),
        (2_000_000, function(doubling)),
        (4_000_000, calls(60, |k| format!("f{k}(f{k}(x))"))),
        (4_000_000, function("x+".repeat(4_000_000) + "x")),
        (64 << 20, " ".repeat((64 << 20) + 1)),
    ] {
        let error = value_at_one(source).unwrap_err();
        let names_it = error.message().contains(&format!(" {limit}"));
        assert!(
            error.kind() == ErrorKind::Limit && names_it,
            "{limit}: {}",
            error.message()
        );
    }
}

#[test]
fn a_trace_of_too_many_operations_is_refused() {
    let chain = |x: Scalar| (0..4_000_000).fold(x, |y, _| y * x);
    let error = on_a_small_stack(move || trace(chain).unwrap_err());
    assert_eq!(error.kind(), ErrorKind::Limit);
    assert!(error.message().contains("4000000"), "{error}");
}

#[test]
fn the_memory_limit_is_the_workspaces_own() {
    on_a_small_stack(|| {
        let f = super::function("fn f(n: i64) -> [i64; _] { range(n) }");
        for options in each_setting() {
            let (f, mut workspace) = (f.compile_with(&options).unwrap(), Workspace::new());
            let refused = f.call_with(&mut workspace, &[(1_i64 << 50).into()]);
            assert_eq!(refused.unwrap_err().kind(), ErrorKind::Limit);
            for (bytes, fits) in [(1 << 19, false), (1 << 21, true)] {
                workspace.set_memory_limit(bytes);
                let outcome = f.call_with(&mut workspace, &[100_000_i64.into()]);
                let kind = outcome.err().map(|error| error.kind());
                assert_eq!(kind, (!fits).then_some(ErrorKind::Limit), "{options:?}");
            }
        }
    });
}
