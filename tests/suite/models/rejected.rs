//! Programs that are refused, and what is said of them.

use cotangent::ErrorKind;
use cotangent::model::Model;

#[track_caller]
pub fn refused(source: &str, phrases: &[&str]) {
    let error = Model::parse("m.ct", source).expect_err(source);
    assert_eq!(
        (error.kind(), error.file()),
        (ErrorKind::Program, Some("m.ct")),
        "{error}"
    );
    for phrase in phrases {
        assert!(
            error.message().contains(phrase),
            "{source}: no `{phrase}` in {error}"
        );
    }
}

/// Each line is `BODY ## PHRASE; ...`.
#[track_caller]
pub fn bodies_refused(table: &str) {
    for line in table.trim().lines() {
        let (body, phrases) = line.split_once(" ## ").unwrap();
        let source = format!(
            "fn f(x: f64, k: i64, v: [f64; n], m: [f64; n, n], o: Option<f64>) -> f64 {{ {body} }}"
        );
        refused(&source, &phrases.split("; ").collect::<Vec<_>>());
    }
}

#[test]
fn bad_syntax() {
    bodies_refused(
        r#"
        x + ## expected an expression; `}`
        (x ## `)`
        x @ x ## unexpected character; @
        x − x ## U+2212
        x ^ 2 ## powi
        let y = x; y = y + x; y ## no mutation
        for i in v { x } ## `fold`
        x; x ## remove the `;`
        if x > 0.0 { x } ## `else`
        if 0.0 < x < 1.0 { x } else { x } ## chained
        x.sin() ## `sin(x)`
        1.0i32 ## suffix
        error("open ## unterminated string
        error("\q") ## escape
        /* x ## unterminated comment
        let (a, a) = (x, x); a ## `a`; twice
        let y: float = x; y ## unknown type `float`
        let y: [f64] = v; x ## sizes
        let y: [f64; d] = v; x ## unknown size `d`
    "#,
    );
    refused("// nothing", &["no function"]);
    refused("fn f(x: f64, x: f64) {}", &["`x`", "twice"]);
    refused("fn f() {} fn f() {}", &["`f`", "twice"]);
    refused("fn f(n: f64, a: [f64; n]) {}", &["`n`", "`f64`"]);
    refused("fn f() -> f64 {", &["end of the file"]);
}

#[test]
fn bad_names() {
    bodies_refused(
        "
        y ## unknown name `y`
        { let y = x; y } + y ## unknown name `y`
        ln(x) ## `log`
        f(x, k, v, m, o) ## recursion
        x(1.0) ## `x`; function
    ",
    );
    refused("fn f() { g() } fn g() {}", &["`g`", "later"]);
}

#[test]
fn bad_types() {
    bodies_refused(
        r#"
        x * 2 ## `f64`; `i64`; `as`
        k ## result of `f`; `f64`; `i64`
        x + 1f32 ## `f64`; `f32`
        exp(k) ## `exp`; `i64`
        powi(x, 2.0) ## `pow`; `f64`
        if x { x } else { x } ## `bool`; `f64`
        if k > 0 { x } else { v } ## branches
        if v < v { x } else { x } ## comparison; scalars
        if x as bool { x } else { x } ## compare
        v[x] ## index; `f64`
        v[0, 0] ## 2; rank 1
        x[0] ## array; `f64`
        (x, x).2 ## no field 2
        sum(v + m) ## ranks 1 and 2
        sum([v, v]) ## `stack`
        sum(matvec([v, v], v)) ## rank 2; `stack`
        dot(m, v) ## `dot`; rank 1
        fold(m, x, |a, b| a) ## `fold`; rank 1
        fold(v, 0, |a, b| b) ## `i64`; `f64`
        sum(build((n, n), |i| x)) ## takes 1; given 2
        dot(v) ## `dot` takes 2; given 1
        while_loop(x, |s| s, |s| s) ## `bool`; `f64`
        sum([x, k]) ## elements; `f64`; `i64`
        let (a, b) = (x, x, x); a ## pattern
        grad(|x| [x], x) ## `grad`; `jacobian`
        sum(jacobian(|v| sum(v), v)) ## `jacobian`; `grad`
        custom_vjp(x, |x| x, |t, dy| dy) ## `custom_vjp`
        let k: i32 = 3000000000; x ## 3000000000; `i32`
        let y: f32 = 1e39; x ## 1e39; `f32`
        let t = (|y| y, x); x ## closure; stored
        let g = |y| |z| y; g(x) ## closure; returned
        sum(map(v, x)) ## closure
        error(x) ## string
        "text" ## string
    "#,
    );
}

#[test]
fn bad_matches() {
    bodies_refused(
        "
        match o { Some(y) => y } ## `None`
        match Left(x) { Left(y) => y } ## `Right`
        match (o, o) { (None, _) => x, (_, None) => x } ## `Some` with `Some`
        match o { Left(y) => y, _ => x } ## `Option<f64>`; Either
        match o { Some(y) => y, None => k } ## arms; `f64`; `i64`
        let Some(y) = o; y ## `None`; `match`
    ",
    );
}

#[test]
fn a_function_that_is_never_called_is_still_checked() {
    refused("fn unused(x: f64) -> i64 { x } fn f() {}", &["`unused`"]);
}

#[test]
fn an_error_shows_its_line() {
    let error = Model::parse("m.ct", "fn f(é: f64) -> f64 {\r\n    é + nope\r\n}").unwrap_err();
    assert_eq!((error.line(), error.column()), (Some(2), Some(9)));
    let expected = "unknown name `nope`\n --> m.ct:2:9\n  |\n2 |     é + nope\n  |         ^^^^";
    assert_eq!(error.to_string(), expected);
}

#[test]
fn no_prefix_of_a_program_causes_a_panic() {
    let source = "fn f(é: [Option<f64>; n]) -> f64 { /* ü */ sum(map(é, |o| match o { Some(x) => -x * 1.5e3, None => error(\"a\\u{e9}\") })) }";
    Model::parse("m.ct", source).unwrap();
    for (end, _) in source.char_indices() {
        let error = Model::parse("m.ct", &source[..end]).unwrap_err();
        assert_eq!(error.kind(), ErrorKind::Program, "{error}");
    }
}
