//! Very large and very deep programs, on a small stack.

use cotangent::model::{Model, Value};
use cotangent::{Backend, ErrorKind, Options, Result};

fn value_at_one(source: String) -> Result<Value> {
    let run = move || {
        let function = Model::parse("m.ct", &source)?.last_function()?;
        function
            .compile_with(&Options::new().backend(Backend::Interpreter))?
            .call(&[1.0.into()])
    };
    let thread = std::thread::Builder::new().stack_size(2 << 20);
    thread.spawn(run).unwrap().join().unwrap()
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
    ] {
        assert_eq!(value_at_one(source).unwrap(), Value::F64(expected));
    }
}

#[test]
fn programs_past_a_limit_are_refused() {
    let many = 100_000;
    for source in [
        function(nested("(", ")", many)),
        function(nested("-", "", many)),
        function(nested("{", "}", many)),
        function(nested("|y| ", "", many)),
        function("if true { x } else ".repeat(many) + "{ x }"),
        function(format!("let {} = x; x", nested("(", ",)", many))),
        function(format!("let y: {} = x; x", nested("Option<", ">", many))),
        function(nested("if x > 0.0 {", "} else { 0.0 }", 201)),
        function("let x = (x, x);".repeat(60) + "1.0"),
        function("let x = Some(x);".repeat(100) + "1.0"),
        function("let g = |x| x * x;".to_owned() + &"let g = |x| g(g(x));".repeat(60) + "g(x)"),
        function("let again = |g| g(g); again(again)".into()),
        function("let _ = iterate(2, None, |s, _| Some(s)); x".into()),
        calls(60, |k| format!("f{k}(f{k}(x))")),
        calls(1001, |k| format!("f{k}(x)")),
        calls(201, |k| format!("recompute(|| f{k}(x))")),
        " ".repeat((64 << 20) + 1),
    ] {
        let error = value_at_one(source).unwrap_err();
        assert_eq!(error.kind(), ErrorKind::Limit, "{error}");
        assert!(error.message().contains("limit"), "{error}");
    }
}
