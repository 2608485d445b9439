//! Statements that are refused, and what is said of them.

use cotangent::ErrorKind;
use cotangent::model::Model;

use crate::models::rejected::{bodies_refused, refused};

#[test]
fn bad_assignments() {
    bodies_refused(
        "
        x = 1.0; x ## `let mut x`
        for i in 0..n { i += 1; } x ## `let mut i`
        y = x; x ## unknown name `y`
        let mut t = x; sum(map(v, |a| { t += a; t })) ## closure; `t`; `for`
        let mut t = x; t = k; t ## assignment to `t`; `i64`
        let mut t = x; t += v; t ## assignment to `t`
        let mut w = v; w[1..] = v; x ## element or a row
        let mut w = v; update(w, 0, x); x ## no effect
        sin(x) = x; x ## only a variable
        let mut g = |a| a; x ## closure; stored
    ",
    );
}

#[test]
fn bad_loops_and_subscripts() {
    bodies_refused(
        "
        break; x ## `break`; outside
        for a in v { let w = map(v, |b| { continue; }); } x ## `continue`; closure
        for a in v { break a; } x ## `break`; `f64`
        return k; ## `return`; `i64`
        for a in 0.0..x { } x ## `for`; integers
        for a in x { } x ## `for`; an array
        for i in 0.. { } x ## both ends
        for i 0..n { } x ## `in`
        while x { } x ## `while`; `bool`
        sum(0..n) ## `range(n)`
        sum(v[v]) ## index; `f64`
        sum(m[[0], [1]]) ## two vectors
        sum(v[.., 0]) ## too many indices
    ",
    );
}

#[test]
fn bad_items() {
    refused("const A: f64 = 1; fn f() {}", &["value of `A`", "`1.0`"]);
    refused("const A: f64 = 1.0; fn A() {}", &["`A`", "twice"]);
    refused(
        "const N: i64 = len([1]); fn f(v: [f64; N]) {}",
        &["`N`", "cannot be a size"],
    );
    refused(
        "fn f(g: impl Fn(f64) -> f64) -> f64 { g(1) }",
        &["argument of `g`"],
    );
    refused("fn f(g: impl Fn([f64; n])) {}", &["size `n`"]);
    refused(
        "fn f(g: impl Fn() -> f64) -> f64 { g() } fn h() -> f64 { f(|| 1) }",
        &["result of `g`"],
    );
    refused(
        "fn f(g: impl Fn()) {} fn h() { f(1.0) }",
        &["expected a closure"],
    );
}

#[test]
fn no_prefix_of_a_program_causes_a_panic() {
    let source = "const N: i64 = 2; fn f(#[lower(-a)] mut v: [f64; N], a: f64, g: impl Fn(f64)) { for i in (0..=1).rev() { v[i] -= sum(v[i..]); if let None = Some(i) { return } } }";
    Model::parse("m.ct", source).unwrap();
    for end in 0..source.len() {
        let error = Model::parse("m.ct", &source[..end]).unwrap_err();
        assert_eq!(error.kind(), ErrorKind::Program, "{error}");
    }
}
