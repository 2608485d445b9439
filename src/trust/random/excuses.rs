//! Each reason to let a difference pass holds for its own case, and not for one just beside it.

use super::calculus;
use super::check::{Checker, Trial};
use super::engine::{Outcome, UNTOUCHED};
use super::failures::slices;
use super::generate::Case;
use super::tally::Tally;
use super::types::Ty;
use crate::model::Value;

/// Hands over the checker of a number that is made from the vector `p0`.
fn with_checker<T>(body: &str, test: impl FnOnce(&Checker) -> T) -> T {
    let case = Case {
        seed: 0,
        params: vec![Ty::array(Ty::F64, &["n"])],
        result: Ty::F64,
        body: body.into(),
        is_gradient: true,
    };
    test(&Checker::new(&case, UNTOUCHED, &Tally::default()).unwrap())
}

fn point(x: &[f64]) -> Vec<Value> {
    vec![x.to_vec().into(), Value::I64(0)]
}

fn accepts(body: &str, x: &[f64], found: Outcome) -> bool {
    with_checker(body, |checker| {
        let expected = checker.subjects[0].expected(&point(x)).0;
        checker.compare(0, &(point(x), expected), &found).is_ok()
    })
}

fn gave(x: f64) -> Outcome {
    Outcome::Gave(x.into())
}

fn failed(message: &str) -> Outcome {
    Outcome::Failed(message.into())
}

const INDEX: &str = "index 7 is out of bounds for an axis of size 1";
const DIVISION: &str = "integer division by zero";

#[test]
fn an_error_must_be_of_a_kind_that_some_operation_gives() {
    let both = "risky_index(p0, 5) + risky_quotient(1, m) as f64";
    assert!(accepts(both, &[1.0], failed(INDEX)) && accepts(both, &[1.0], failed(DIVISION)));
    assert!(!accepts(both, &[1.0], failed("raised")));
    let one = "risky_index(p0, 5) + risky_quotient(1, m + 1) as f64";
    assert!(!accepts(one, &[1.0], failed(DIVISION)));
    let unused = "let y = risky_index(p0, 5); p0[0]";
    assert!(accepts(unused, &[1.0], failed(INDEX)) && !accepts(unused, &[1.0], failed(DIVISION)));
}

#[test]
fn a_failure_is_found_beside_the_derivative_of_an_external_operation() {
    let body = "let y = risky_index(p0, 5); grad(|t| det(build((n, n), |i, j| t)), p0[0])";
    assert!(accepts(body, &[1.0], failed(INDEX)) && !accepts(body, &[1.0], failed(DIVISION)));
}

#[test]
fn an_unused_failure_is_found_behind_any_number_of_steps() {
    let fails = |body: &str| {
        with_checker(body, |checker| {
            let subject = &checker.subjects[0];
            let program = subject.in_full();
            let mut runs = slices(program).map(|slice| subject.interpret(&slice, &point(&[1.0])));
            runs.any(|run| matches!(run, Outcome::Failed(_)))
        })
    };
    let long = "let k = n * 1000000000000;";
    let after = |i| format!("{long} let y = iterate(k, 0.5, |s, i| sin(s)); let z = p0[{i}]; 1.0");
    assert!(fails(&after(1)) && !fails(&after(0)));
    let last = |i| format!("{long} let y = sum(build(k, |i| p0[i / (k - {i})])); 1.0");
    assert!(fails(&last(1)) && !fails(&last(0)));
}

#[test]
fn a_sum_that_cancels_may_be_a_zero_divisor_or_not() {
    let (body, infinity) = ("1.0 / sum(p0)", f64::INFINITY);
    assert!(accepts(body, &[0.1, 0.2, -0.3], gave(infinity)));
    assert!(accepts(body, &[1.0, 1e-17, -1.0], gave(1e17)));
    assert!(!accepts(body, &[0.1, 0.2, -0.299_999], gave(infinity)));
    assert!(!accepts(body, &[0.0, 0.0], gave(1e17)));
    assert!(!accepts("sum(p0)", &[1.0, -1.0], gave(1e-9)));
}

#[test]
fn a_sum_may_overflow_in_one_order_only() {
    let (body, large, infinity) = ("sum(p0)", 1e308, f64::INFINITY);
    assert!(accepts(body, &[large, -large, large], gave(infinity)));
    assert!(accepts(body, &[large, large, -large], gave(large)));
    assert!(accepts(
        body,
        &[large, -large, large, -large],
        gave(f64::NAN)
    ));
    assert!(!accepts(body, &[large, -large, large], gave(-infinity)));
    assert!(!accepts(body, &[large, -large, 1.0], gave(infinity)));
    assert!(!accepts(body, &[large, large], gave(large)));
}

/// Whether the derivative of `derived` passes for that of `body`.
fn passes_for(body: &str, derived: &str) -> bool {
    let at = |seed: Option<Value>| [point(&[0.75]), Vec::from_iter(seed)].concat();
    let seeds = [
        None,
        Some(Value::Tuple(vec![vec![1.0].into()])),
        Some(1.0.into()),
    ];
    with_checker(body, |plain| {
        with_checker(derived, |other| {
            let mut checker = Checker::new(other.case, UNTOUCHED, other.tally).unwrap();
            checker.subjects[0].reference = plain.subjects[0].reference.clone();
            let runs = (checker.subjects.iter().zip(seeds.map(at)))
                .map(|(subject, at)| (at.clone(), subject.expected(&at).0));
            let trial = Trial {
                n: 1,
                is_awkward: false,
                runs: runs.collect(),
            };
            calculus::check(&checker, &trial).is_ok()
        })
    })
}

#[test]
fn a_slope_may_differ_only_where_the_derivative_swings_within_the_step() {
    for body in [
        "1e-20 * sin(1e24 * p0[0])",
        "1e-10 * sin(1e24 + 1e10 * p0[0])",
    ] {
        assert!(passes_for(body, body), "{body}");
    }
    assert!(!passes_for("sin(p0[0])", "1.01 * sin(p0[0])"));
}
