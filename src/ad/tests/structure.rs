//! The loops, arrays and tapes of optimised gradients.

use super::*;
use crate::ir::{Output, Prim, Stmt, Type};

#[derive(Debug, Default, PartialEq)]
struct Census {
    loops: usize,
    /// Arrays filled with zeros.
    zeros: usize,
    /// Arrays of numbers that loops collect: tapes, and last of all the gradient.
    collected: usize,
    /// Arrays that loops collect from arrays.
    nested: usize,
}

fn census(body: &str) -> Census {
    let program = optimised(&source(body, GRADIENT), Presence::Ignored);
    let mut census = Census::default();
    program.body.walk(&mut |stmt: &Stmt| {
        census.zeros += usize::from(matches!(stmt.prim(), Some((Prim::Fill, _))));
        let Some(looped) = stmt.as_loop() else {
            return;
        };
        census.loops += 1;
        let yields = looped.outputs.iter().zip(&looped.body.results);
        for (_, &yielded) in yields.filter(|(output, _)| Output::is_array(output)) {
            match program.vars.ty(yielded) {
                Type::Scalar(_) => census.collected += 1,
                _ => census.nested += 1,
            }
        }
    });
    census
}

/// A gradient that fills its accumulator, keeps so many tapes of numbers, and makes its result.
fn with_tapes(loops: usize, tapes: usize) -> Census {
    Census {
        loops,
        zeros: 1,
        collected: tapes + 1,
        nested: 0,
    }
}

#[test]
fn a_recurrence_keeps_only_the_calls_that_it_waits_for() {
    let body = "fold(x, (1.0, 0.0), |(s, total), v| (tanh(s) + exp(v), total + log(s))).1";
    let program = optimised(&source(body, VALUE), Presence::Ignored);
    let calls_of = |stmt: &Stmt| {
        let looped = stmt.as_loop()?;
        let prims = looped.body.stmts.iter().filter_map(Stmt::prim);
        Some((
            looped.is_parallel(),
            prims.filter(|(prim, _)| prim.is_call()).count(),
        ))
    };
    let loops: Vec<_> = program.body.stmts.iter().filter_map(calls_of).collect();
    assert_eq!(loops, [(true, 1), (false, 1), (true, 1)]);
}

#[test]
fn a_few_reads_make_no_dense_zeros() {
    let only_the_result = Census {
        loops: 1,
        collected: 1,
        ..Census::default()
    };
    let reads = "y[1] * y[n / 2] + y[n - 1]";
    assert_eq!(census(&format!("let y = sin(x); {reads}")), only_the_result);
    // The scan is stored, but has no array of cotangents: the zeros are the argument's.
    let stored = census(&format!(
        "let y = scan(x, 0.0, |a, v| 0.5 * a + v); {reads}"
    ));
    assert_eq!(stored, with_tapes(3, 1));
}

#[test]
fn a_fold_by_plus_stores_nothing() {
    assert_eq!(census("sin(fold(x, 0.0, |a, v| a + v))"), with_tapes(3, 0));
}

#[test]
fn a_product_stores_one_number_an_element() {
    assert_eq!(census("sin(product(x))"), with_tapes(3, 1));
    assert_eq!(census("sin(fold(x, 1.0, |a, v| a * v))"), with_tapes(3, 1));
}

#[test]
fn no_input_is_kept_for_its_shape() {
    // Each iteration's array is stored, since it is written, and its length differs from iteration
    // to iteration.
    let iterations = census(
        "iterate(n, 1.0, |t, i| {
            let row = update(build(i + 1, |j| t + x[j]), 0, t);
            sin(fold(row, 0.0, |a, v| a + v))
        })",
    );
    assert_eq!(iterations.nested, 0, "{iterations:?}");
}

#[test]
fn the_initial_element_of_a_fold_is_summed_without_an_array() {
    let rows = |op| {
        let matrix = "reshape(x, (n / 12, min(n, 12)))";
        census(&format!(
            "sum(sin(fold_inner({matrix}, x[0] * x[1], |a, b| a {op} b)))"
        ))
    };
    assert_eq!(rows("+"), with_tapes(4, 0));
    assert_eq!(rows("*"), with_tapes(4, 1));
}

#[test]
fn a_write_tapes_only_the_numbers_that_it_read() {
    let last = |step| census(&format!("iterate(n - 1, x, |a, i| {step})[n - 1]"));
    let [moved, multiplied] = [
        "update(a, i + 1, a[i] + 1.0)",
        "update(a, i + 1, a[i] * a[i + 1])",
    ]
    .map(last);
    // Beside the tapes there are the last state's cotangent, and the result.
    assert_eq!((moved.collected, moved.nested), (2, 0));
    assert_eq!((multiplied.collected, multiplied.nested), (4, 0));
}

/// Nested and chained programs of this depth.
fn deep_programs(depth: usize) -> Vec<(&'static str, String)> {
    let nest = |wrap: &dyn Fn(usize, String) -> String| {
        let inside = (0..depth)
            .rev()
            .fold(format!("x[i{depth}] * x[0]"), |inner, k| wrap(k, inner));
        format!("let i0 = n - 1; let few = min(n, 1); {inside}")
    };
    let over = |reduce: &'static str| {
        nest(&|k, inner| {
            let next = k + 1;
            format!(
                "sin({reduce}(build(few, |j| {{ let i{next} = (i{k} * 7 + j) % n; x[i{k}] * {inner} }})))"
            )
        })
    };
    let chain =
        |first: &str, link: &str, last: &str| format!("{first} {} {last}", link.repeat(depth));
    vec![
        ("sums", over("sum")),
        ("products", over("product")),
        ("maxima", over("maximum")),
        ("logsumexps", over("logsumexp")),
        (
            "branches",
            nest(&|k, inner| {
                let next = k + 1;
                format!(
                    "if x[i{k}] > 0.1 {{ let i{next} = (i{k} * 7) % n; sin(x[i{k}] * {inner}) }} else {{ x[0] }}"
                )
            }),
        ),
        (
            "shared numbers",
            chain("let y = x[0];", "let y = sin(y) * y + y;", "y"),
        ),
        (
            "shared arrays",
            chain("let y = x;", "let y = y * y - y;", "sum(y)"),
        ),
        (
            "stencils",
            chain(
                "let y = x;",
                "let y = build(n, |i| y[i / 2] - y[n - 1 - i]);",
                "dot(y, y)",
            ),
        ),
        (
            "arrays chosen in a loop",
            chain(
                "sum(build(n, |i| { let y = x;",
                "let y = if y[i] > 0.0 { sin(y) } else { y };",
                "dot(y, y) }))",
            ),
        ),
        (
            "chosen arrays",
            chain(
                "let y = x;",
                "let y = if y[0] > 0.0 { sin(y) } else { y };",
                "dot(y, y)",
            ),
        ),
    ]
}

/// A value that is taped passes out through every region around it, so code may grow with the
/// square of the depth, but no faster.
#[test]
fn depth_is_never_exponential() {
    let [shallow, deep] = [6, 12].map(deep_programs);
    for ((name, shallow), (_, deep)) in shallow.iter().zip(&deep) {
        for expression in [VALUE, GRADIENT, FORWARD_OVER_REVERSE] {
            let [before, after] = [shallow, deep].map(|body| {
                let core = optimised(&source(body, expression), Presence::Tracked);
                (core.body.size() as u64, interpret(&core, 12).steps)
            });
            assert!(
                after.0 <= 4 * before.0 && after.1 <= 4 * before.1,
                "{name}, {expression}: statements and steps go from {before:?} to {after:?}"
            );
        }
    }
}
