//! Where Rust panics, and what only tracing can refuse.

use cotangent::prelude::*;
use cotangent::{ErrorKind, differentiable};

use crate::api::harness::both;

const FIRST: u32 = line!();
#[differentiable]
fn fails(x: &[f64], n: usize, case: u8) -> f64 {
    let (mut v, mut m) = (Vec::new(), vec![vec![0.0; 3], vec![0.0; 1]]);
    v.push(1.0);
    m[0][0] = 1.0;
    match case {
        0 => x[n],
        1 => (1 - n) as f64,
        2 => (7 / (n - 2)) as f64,
        3 => v[n - 1],
        4 => m[1][n],
        5 => x[n..1].iter().sum(),
        6 => *x.get(n).unwrap(),
        7 => x[0].clamp(n as f64, 1.0),
        8 => (i8::MIN / (1 - n as i8)) as f64,
        9 => [1.0, 2.0][n],
        10 => x.windows(n - 2).count() as f64,
        _ => panic!("no such case"),
    }
}

#[test]
fn a_panic_is_an_error_at_its_line() {
    for compiled in both(&trace(fails::traced).unwrap().value_and_grad()) {
        for case in 0..12 {
            let error = compiled.call(([1.0, 2.0], 2, case)).unwrap_err();
            let place = (error.kind(), error.file(), error.line());
            let line = FIRST + 7 + u32::from(case);
            assert_eq!(
                place,
                (ErrorKind::Run, Some(file!()), Some(line)),
                "{error}"
            );
        }
    }
}

#[differentiable]
fn check(x: f64) {
    assert!(x > 0.0, "it must be positive");
}

#[differentiable]
fn checked(x: f64) -> f64 {
    check(x);
    x
}

#[test]
fn an_assertion_is_kept() {
    for compiled in both(&trace(checked::traced).unwrap()) {
        assert_eq!(compiled.call(1.0).unwrap(), 1.0);
        assert_eq!(
            compiled.call(-1.0).unwrap_err().message(),
            "it must be positive"
        );
    }
}

#[differentiable]
fn even(n: u32) -> bool {
    n == 0 || odd(n - 1)
}

#[differentiable]
fn odd(n: u32) -> bool {
    n != 0 && even(n - 1)
}

#[differentiable]
fn add_to(total: &mut f64, x: f64) -> f64 {
    *total += x;
    *total
}

#[differentiable]
fn skips_a_change(x: &[f64], total: &mut f64) -> f64 {
    x.iter().map(|&x| add_to(total, x)).skip(1).sum()
}

#[differentiable]
fn reverses_a_change(x: &[f64], total: &mut f64) -> f64 {
    x.iter().map(|&x| add_to(total, x)).take(2).rev().sum()
}

#[test]
fn what_the_macro_cannot_see_is_an_error_of_the_trace() {
    let errors = [
        (trace(even::traced).unwrap_err(), "recursive"),
        (trace(skips_a_change::traced).unwrap_err(), "`collect`"),
        (trace(reverses_a_change::traced).unwrap_err(), "`rev`"),
    ];
    for (error, word) in errors {
        assert_eq!(
            (error.kind(), error.file()),
            (ErrorKind::Program, Some(file!()))
        );
        assert!(error.message().contains(word), "{error}");
    }
}
