//! Which method serves a program, and how many passes its colours take.

use super::colour::{colour_rows, colour_symmetric};
use super::pattern::Pattern;
use crate::model::{Model, Value};
use crate::{Backend, Options, Workspace};

/// Whether the derivative by `x` has blocks, its passes in each mode, and its entries.
fn plan(source: &str, n: usize, backend: Backend) -> (bool, Vec<usize>, usize) {
    let model = Model::parse("m.ct", source).unwrap();
    let (f, options) = (
        model.last_function().unwrap(),
        Options::new().backend(backend),
    );
    let x = [Value::from(
        (0..n).map(|k| 1.5 + (k as f64).sin()).collect::<Vec<_>>(),
    )];
    let sparse = match source.contains("-> f64") {
        true => f.sparse_hessian_with(&["x"], &x, &options, &mut Workspace::new()),
        false => f.sparse_jacobian_with(&["x"], &x, &options, &mut Workspace::new()),
    };
    let mut sparse = sparse.unwrap();
    let entries = sparse.call(&x).unwrap().1.values().len();
    let (has_blocks, passes) = sparse.evaluator.passes();
    (has_blocks, passes, entries)
}

fn jacobian(body: &str) -> String {
    format!("fn f(x: [f64; n]) -> [f64; _] {{ {body} }}")
}

fn hessian(body: &str) -> String {
    format!("fn f(x: [f64; n]) -> f64 {{ {body} }}")
}

#[test]
fn regular_loops_have_blocks_and_never_need_colours() {
    for (source, entries) in [
        (jacobian("build(n, |i| x[i] * x[(i + 1) % n])"), 200),
        (
            jacobian("build(n, |i| if i == 0 { x[0] } else { x[i] / x[i - 1] })"),
            199,
        ),
        (
            jacobian("build(n - 1, |i| if x[i] > 1.5 { x[i] } else { exp(x[i + 1]) })"),
            198,
        ),
        (jacobian("concat(x * x, [dot(x, x)])"), 200),
        (jacobian("scatter_add(x, build(n, |i| i / 2), x * x)"), 199),
        (hessian("sum(build(n - 1, |i| sqrt(x[i] * x[i + 1])))"), 298),
        (hessian("sum(build(n, |i| sin(x[i] * x[0])))"), 298),
        (
            hessian("sum(build(n - 1, |i| if x[i] < 2.0 { sin(x[i] * x[i + 1]) } else { 0.0 }))"),
            298,
        ),
    ] {
        let found = plan(&source, 100, Backend::Native);
        assert_eq!(found, (true, vec![], entries), "{source}");
    }
}

#[test]
fn dense_rows_and_columns_cost_a_pass_each() {
    for (source, passes) in [
        (
            jacobian("build(n - 2, |i| x[i] * x[i + 1] * x[i + 2])"),
            vec![3],
        ),
        (jacobian("x * x[0]"), vec![2]),
        (jacobian("concat(x * x[0], [dot(x, x)])"), vec![2, 1]),
        (
            hessian("sum(build(n - 1, |i| sin(x[i] * x[i + 1])))"),
            vec![3],
        ),
        (hessian("sum(build(n, |i| sin(x[i] * x[n / 2])))"), vec![2]),
    ] {
        assert_eq!(
            plan(&source, 100, Backend::Interpreter).1,
            passes,
            "{source}"
        );
    }
}

#[test]
fn many_stages_and_many_terms_for_an_entry_go_to_colours() {
    let steps = "let mut u = x; \
                 for _ in 0..12 { u = build(n, |i| u[i] + sin(u[(i + 1) % n])); } u";
    let (has_blocks, _, entries) = plan(&jacobian(steps), 130, Backend::Native);
    assert_eq!((has_blocks, entries), (false, 13 * 130));
    let terms = hessian("sum(build(5000, |i| sin(x[0] * x[1] * i as f64)))");
    assert_eq!(plan(&terms, 2, Backend::Native), (false, vec![2], 4));
}

fn random_pattern(rng: &mut fastrand::Rng) -> Pattern {
    let (n, density) = (rng.usize(1..150), rng.f64().powi(3));
    let mut pattern = Pattern::new(n);
    for _ in 0..n {
        (pattern.columns).extend((0..n).filter(|_| rng.f64() < density));
        pattern.end_row();
    }
    pattern
}

#[test]
fn each_entry_is_alone_in_the_pass_that_gives_it() {
    let rng = &mut fastrand::Rng::with_seed(1);
    let is_alone = |pattern: &Pattern, colours: &[i32], i: usize, j: usize| {
        (pattern.row(i).iter()).all(|&other| other == j || colours[other] != colours[j])
    };
    for _ in 0..20 {
        let pattern = random_pattern(rng);
        let colours = colour_rows(&pattern.transposed(), |_| true, |_| true);
        assert!(
            pattern
                .entries()
                .all(|(i, j)| is_alone(&pattern, &colours, i, j))
        );
        let pattern = pattern.symmetrised().unwrap_or(pattern);
        let colours = colour_symmetric(&pattern);
        let mut read = pattern.entries().filter(|&(i, j)| colours[j] <= colours[i]);
        assert!(read.all(|(i, j)| is_alone(&pattern, &colours, i, j)));
    }
}
