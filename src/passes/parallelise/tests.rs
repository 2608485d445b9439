//! Which loops become parallel, and that their results, failures and growth stay the same.

use std::sync::Arc;

use crate::call::Executable;
use crate::contain::contained;
use crate::interp::{self, Limits, Outcome};
use crate::ir::{Array, Datum, Elements, Failure, Program};
use crate::pipeline::{self, Presence};
use crate::settings::Settings;
use crate::syntax::Module;
use crate::{Options, Workspace};

const VALUE: &str = "[f(x)]";
const GRADIENT: &str = "grad(f, x)";
const CURVATURE: &str = "jvp(|x| grad(f, x), x, cos(x)).1";

/// Each is the body of `f(x: [f64; n]) -> f64`, after the number of loops that keep a state.
const PROGRAMS: &[(usize, &str)] = &[
    (
        0,
        "let mut t = x[0]; for a in x { t += a * a; t -= sin(a); } t",
    ),
    (
        0,
        "let mut t = 0.0; for a in x { if a > 0.7 { continue; } t += exp(a); if a < 0.6 { t = a + t; } } t",
    ),
    (
        0,
        "let mut t = 0.0; for i in 0..n { for j in i + 1..min(i + 4, n) { t += x[i] * x[j]; } } t",
    ),
    (
        0,
        "let (mut c, mut d) = (2147483647i32, 0); for a in x { if a > 0.7 { c += 1; d -= 2; } } x[0] * (c as i64 + d) as f64",
    ),
    (
        1,
        "let (mut s, mut t) = (1.0, 0.0); for a in x { s = sin(s + a); t += s; } t",
    ),
    (1, "let mut t = 0.0; for a in x { t = a - t; } t"),
    (
        1,
        "let mut t = 0.0; for a in x { if a > 0.9 { t = a; } else { t += a; } } t",
    ),
    (
        1,
        "let mut t = 0.0; for a in x { if t < 3.0 { t += a; } } t",
    ),
    (
        1,
        "let (mut s, mut t) = (0.0, 0.0); for a in x { s += a; t += s; } t",
    ),
    (
        1,
        "let (mut s, mut t) = (0.0, 1.0); for a in x { (s, t) = (t + a, s + a * a); } s * t",
    ),
    (
        1,
        "let mut t = 0.0f32; for a in x { t += a as f32; } t as f64",
    ),
    (
        0,
        "let mut v = x; for i in 0..n { v[i] *= sin(v[i]); } dot(v, x)",
    ),
    (
        0,
        "let mut v = [0.5; n]; for i in 1..n - 1 { v[i] = x[i - 1] * x[i + 1]; } dot(v, x)",
    ),
    (
        0,
        "let mut v = x; for i in (2..n).rev() { if x[i] > 0.7 { v[i - 1] = exp(x[i]); } } dot(v, x)",
    ),
    (
        0,
        "let mut v = x; for i in 0..n { v[n - 1 - i] += x[i] * x[i]; } dot(v, x)",
    ),
    (
        0,
        "let mut v = [1.0; n]; for i in n / 3..n / 2 { v[i] = x[i] * x[0]; } dot(v, x)",
    ),
    (
        0,
        "let mut v = [(0.0, 1); n]; for i in 0..n { v[i].0 = x[i] * x[i]; v[i].1 += i; } sum(map(v, |(a, k)| a * k as f64))",
    ),
    (
        0,
        "let k = n % 4 + 17; let mut m = build((n, k), |_, _| 0.5); for i in 1..n { for j in 0..k { m[i, j] = x[i] * x[j % n]; } } sum(m * m)",
    ),
    (
        0,
        "let mut m = [[0.5; 20]; n]; for i in 0..n { for j in 1..20 { m[i][j] = x[i] * x[j % n]; } } sum(map(m, |r| dot(r, r)))",
    ),
    (
        0,
        "let mut v = x; for i in 0..n { for j in 0..n % 5 { v[i] += x[i] * x[j]; } } dot(v, v)",
    ),
    (
        0,
        "let mut v = x; for i in 0..n { let j = i * 7 % n; v[i] += x[j] * x[i]; if x[j] > 0.7 { v[j] -= x[i]; } } dot(v, v)",
    ),
    (
        0,
        "let mut v = [0.0; n]; for i in 0..n { for j in 0..n % 5 { v[j] += x[i] * x[j]; v[i] -= x[j]; } } dot(v, v)",
    ),
    (
        1,
        "let (mut u, mut v) = (x, x); for _ in 0..n % 3 + 2 { for i in 1..n - 1 { v[i] = u[i - 1] * u[i + 1]; } (u, v) = (v, u); } dot(u, v)",
    ),
    (
        1,
        "let mut v = x; for i in 1..n { v[i] += 0.5 * v[i - 1]; } dot(v, x)",
    ),
    (
        1,
        "let mut v = x; for i in 0..n { v[i / 2] = v[i / 2] * x[i]; } dot(v, x)",
    ),
    (
        1,
        "let mut v = x; for i in 0..n { let old = v; v[i / 2] += x[i]; if x[i] > 0.7 { v = old; } } dot(v, v)",
    ),
    // To rebuild the array for each short inner loop would take quadratic time.
    (
        2,
        "let mut v = x; for i in 0..n { for j in i..min(i + n % 3, n) { v[j] = x[j] * x[i]; } v[0] = sin(v[i]); } dot(v, x)",
    ),
    (0, "let mut v = x; for i in 0..n + 1 { v[i] = 1.0; } v[0]"),
    (
        0,
        "let mut v = x; for i in (0..n).rev() { v[i - 2] = x[i]; } v[0]",
    ),
    (0, "let mut v = x; for i in 0..n { v[i * 2] += x[i]; } v[0]"),
    (
        1,
        "let mut v = x; for i in 0..n + 1 { if i != n - n % 2 { v[i] = 1.0; } } v[0]",
    ),
];

fn source(body: &str, expression: &str) -> Program {
    let text = format!(
        "fn f(x: [f64; n]) -> f64 {{ {body} }}\nfn g(x: [f64; n]) -> [f64; _] {{ {expression} }}"
    );
    let built = Module::new("loops.ct", &text).and_then(|module| module.build(1));
    built.unwrap_or_else(|error| panic!("{error}")).program
}

/// The core program, and how many of its loops kept a state through this pass.
fn optimised(source: &Program, fuse: bool) -> (Program, usize) {
    let (settings, mut serial) = (
        Settings {
            fuse,
            ..Settings::default()
        },
        0,
    );
    let mut observe = |step: pipeline::Step, program: &Program| {
        if step.name == "parallelise" {
            let is_serial =
                |stmt: &crate::ir::Stmt| stmt.as_loop().is_some_and(|l| !l.is_parallel());
            program
                .body
                .walk(&mut |stmt| serial += usize::from(is_serial(stmt)));
        }
    };
    let run =
        || Ok(pipeline::run(source.clone(), Presence::Tracked, &settings, &mut observe).unwrap());
    (contained(run).unwrap(), serial)
}

/// `n` different numbers between 0.5 and 1.
fn input(n: usize) -> Vec<Datum> {
    let elements = Elements::F64(
        (1..=n)
            .map(|i| 0.5 + (0.618 * i as f64).fract() / 2.0)
            .collect(),
    );
    vec![Datum::Array(Arc::new(Array {
        shape: vec![n],
        elements,
    }))]
}

fn interpret(core: &Program, n: usize) -> Result<Outcome, (Failure, [i64; 2])> {
    interp::run(core, input(n), &Limits::default()).map_err(|fault| (fault.failure, fault.values))
}

fn agree(expected: &[Datum], found: &[Datum]) -> bool {
    let ([Datum::Array(a)], [Datum::Array(b)]) = (expected, found) else {
        return false;
    };
    let (Elements::F64(a), Elements::F64(b)) = (&a.elements, &b.elements) else {
        return false;
    };
    a.len() == b.len()
        && a.iter()
            .zip(b)
            .all(|(a, b)| (a - b).abs() <= 1e-12 * (1.0 + a.abs()))
}

#[test]
fn only_real_recurrences_keep_a_state() {
    for &(serial, body) in PROGRAMS {
        assert_eq!(optimised(&source(body, VALUE), true).1, serial, "{body}");
    }
}

#[test]
fn results_failures_and_growth_do_not_change() {
    for (_, body) in PROGRAMS {
        for expression in [VALUE, GRADIENT, CURVATURE] {
            let (source, context) = (source(body, expression), format!("{expression} of {body}"));
            let [plain, parallel] = [false, true].map(|fuse| optimised(&source, fuse).0);
            let native = (expression == GRADIENT)
                .then(|| Executable::new(source, Vec::new(), &Options::new()).unwrap());
            for n in [1, 2, 3, 19] {
                let natively = (native.as_ref())
                    .map(|native| native.call_data(&mut Workspace::new(), &input(n)));
                match (interpret(&plain, n), interpret(&parallel, n)) {
                    (Ok(a), Ok(b)) => {
                        assert!(agree(&a.results, &b.results), "{context} at {n}");
                        assert!(
                            natively.is_none_or(|b| agree(&a.results, &b.unwrap())),
                            "{context} at {n}"
                        );
                    }
                    // A derivative need not run the statement that fails.
                    _ if expression != VALUE => {}
                    (a, b) => assert_eq!(a.err(), b.err(), "{context} at {n}"),
                }
            }
            if let [Ok(small), Ok(large)] = [59, 599].map(|n| interpret(&parallel, n)) {
                let [before, after] = [59, 599].map(|n| interpret(&plain, n).unwrap().steps);
                let growth = (after / before + 1).max(10);
                assert!(large.steps <= (growth + 3) * small.steps, "{context}");
            }
        }
    }
}
