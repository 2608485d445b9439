//! The behaviour behind each of the CHAD compiler's terms, as docs/architecture.md lists them.

use std::path::Path;

use super::steps::assert_close;
use super::*;
use crate::ir::{Failure, Loop, Prim, Stmt};

const N: usize = 100;

/// The optimised gradient, with its argument and its result.
fn gradient(body: &str) -> (Program, Vec<f64>, Vec<f64>) {
    let core = optimised(&source(body, GRADIENT), Presence::Tracked);
    let found = numbers(&interpret(&core, N).results);
    (core, numbers(&input(N)), found)
}

fn each(element: impl Fn(usize) -> f64) -> Vec<f64> {
    (0..N).map(element).collect()
}

fn count(program: &Program, test: impl Fn(&Prim) -> bool) -> usize {
    let mut count = 0;
    (program.body).walk(&mut |stmt| count += usize::from(stmt.prim().is_some_and(|p| test(p.0))));
    count
}

fn loops(program: &Program) -> Vec<(&Stmt, &Loop)> {
    let mut loops = Vec::new();
    (program.body).walk(&mut |stmt| loops.extend(stmt.as_loop().map(|looped| (stmt, looped))));
    loops
}

#[test]
fn the_reverse_of_a_build_is_a_build() {
    let (core, x, found) = gradient("sum(build(n, |i| x[i] * x[i]))");
    assert_eq!(found, each(|i| 2.0 * x[i]));
    assert_eq!((loops(&core).len(), count(&core, Prim::consumes)), (1, 0));
}

#[test]
fn a_fold_keeps_its_order_unless_it_has_the_flag() {
    let (_, _, last) = gradient("fold_inner(x, 0.0, |a, b| b)");
    assert_eq!(last, each(|i| f64::from(i == N - 1)));
    for fold in ["fold_inner", "fold_inner_commutative"] {
        let (_, x, found) = gradient(&format!("log({fold}(x, 1.0, |a, b| a * b))"));
        assert_close(fold, &found, &each(|i| 1.0 / x[i]));
    }
    // This is each element's weight if they are taken in order.
    let in_order = |fold| {
        gradient(&format!("{fold}(build(n, |i| (x[i], 1.0)), (0.0, 0.0), |(a, k), (b, m)| (a + b * exp2(k), k + m)).0")).2
    };
    let weights = each(|i| (i as f64).exp2());
    assert_eq!(in_order("fold_inner"), weights);
    assert_ne!(in_order("fold_inner_commutative"), weights);
}

#[test]
fn a_fold_stores_what_its_reverse_reads() {
    let (core, x, found) = gradient("log(fold(x, 1.0, |a, v| a * v))");
    assert_close("a product", &found, &each(|i| 1.0 / x[i]));
    let mut serial = loops(&core);
    serial.retain(|(_, looped)| !looped.is_parallel());
    let [(d1, fold), (d2, _)] = serial[..] else {
        panic!("{core}");
    };
    let outputs = fold.outputs.iter().zip(&d1.results);
    let stores: Vec<_> = outputs.filter(|(output, _)| output.is_array()).collect();
    assert!(
        stores.len() == 1 && d2.free().contains(stores[0].1),
        "{core}"
    );
}

#[test]
fn an_inner_sum_hands_its_cotangent_to_each_element() {
    let (core, x, found) = gradient("sum(sin(sum_inner(reshape(x, (n / 2, 2)))))");
    assert_close("sums", &found, &each(|i| (x[i] + x[i ^ 1]).cos()));
    assert!(loops(&core).iter().all(|(_, looped)| looped.is_parallel()));
}

#[test]
fn an_inner_maximum_hands_its_cotangent_to_the_winner() {
    let (_, x, found) = gradient("sum(maximum_inner(reshape(x, (n / 2, 2))))");
    assert_eq!(found, each(|i| f64::from(x[i] > x[i ^ 1])));
}

#[test]
fn scattered_reads_add_to_one_accumulator() {
    let (core, _, found) = gradient("sum(build(n, |i| x[i * i % n]))");
    let reads = |k| (0..N).filter(|i| i * i % N == k).count() as f64;
    assert_eq!(found, each(reads));
    let counts = [Prim::Open, Prim::Accumulate, Prim::Close].map(|p| count(&core, |q| *q == p));
    assert_eq!(counts, [1, 1, 1]);
}

#[test]
fn zero_is_the_identity_of_plus_and_is_not_the_number() {
    // The slope of the root is infinite at the first element, which the result does not use.
    let roots = "let y = sqrt(x - x[0]);";
    let (_, _, unused) = gradient(&format!("{roots} y[2] + y[2]"));
    assert!(unused.iter().all(|d| d.is_finite()) && unused[2] == -unused[0]);
    let (_, _, computed) = gradient(&format!("{roots} y[2] + 0.0 * y[0]"));
    assert!(computed[0].is_nan());
}

#[test]
fn a_ragged_accumulator_starts_with_every_rows_shape() {
    let rows = "let rows = scan(range(n), slice(x, 0, 0), |_, i| sin(slice(x, 0, i + 1)));";
    let (_, x, found) = gradient(&format!(
        "{rows} sum(build(n, |i| rows[n - 1 - i][n - 1 - i]))"
    ));
    assert_close("ragged", &found, &each(|i| x[i].cos()));
}

#[test]
fn the_unused_side_of_an_either_has_no_cotangent() {
    let (_, _, found) = gradient(
        "let sides = build(n, |i| if i % 2 == 0 { Left(x[i]) } else { Right(x[i]) });
         sum(build(n / 2, |i| match sides[i] { Left(a) => 2.0 * a, Right(b) => 3.0 * b }))",
    );
    let expected = each(|i| if i < N / 2 { [2.0, 3.0][i % 2] } else { 0.0 });
    assert_eq!(found, expected);
}

#[test]
fn a_chosen_array_keeps_its_sizes_and_its_accumulator() {
    let body = "let y = sin(x); sum(build(n, |i| (if i % 2 == 0 { x } else { y })[i]))";
    let (core, x, found) = gradient(body);
    assert_close("chosen", &found, &each(|i| [1.0, x[i].cos()][i % 2]));
    let [small, large] = [N, 10 * N].map(|n| interpret(&core, n).steps);
    assert!(large <= 11 * small, "{small} steps, then {large}");
    let (core, ..) = gradient("dot(x, if x[0] > 0.0 { sin(x) } else { x })");
    let is_size_check = |prim: &Prim| matches!(prim, Prim::Check(Failure::Sizes(_)));
    assert_eq!(count(&core, is_size_check), 0);
}

#[test]
fn unmonoid_leaves_only_arithmetic() {
    let mut counts = Vec::new();
    let mut observe = |step: pipeline::Step, program: &Program| {
        if ["differentiate", "unmonoid"].contains(&step.name) {
            counts.push(count(program, Prim::is_monoid));
        }
    };
    let (source, settings) = (source("dot(x, sin(x))", GRADIENT), Settings::default());
    assert!(pipeline::run(source, Presence::Tracked, &settings, &mut observe).is_ok());
    assert!(
        matches!(counts[..], [before, 0] if before > 0),
        "{counts:?}"
    );
}

#[test]
fn producers_and_siblings_fuse_into_one_loop() {
    let body = "sum(sin(x * x) + x) + sum(cos(x))";
    let core = optimised(&source(body, VALUE), Presence::Tracked);
    assert!(
        matches!(loops(&core)[..], [(_, only)] if only.is_reduction()),
        "{core}"
    );
}

/// Each row has terms in backticks, a file that names them all, and a test with its file.
#[test]
fn the_table_of_terms_leads_to_the_code() {
    let root = Path::new(env!("CARGO_MANIFEST_DIR"));
    let read = |path: &str| std::fs::read_to_string(root.join(path)).expect(path);
    let docs = read("docs/architecture.md");
    let (_, section) = docs.split_once("| CHAD's term |").unwrap();
    let rows = section
        .lines()
        .skip(2)
        .take_while(|row| row.starts_with('|'));
    let quoted = |cell: &str| Vec::from_iter(cell.split('`').skip(1).step_by(2).map(String::from));
    assert!(rows.clone().count() >= 14);
    for row in rows {
        let cells: Vec<_> = row.split('|').map(quoted).collect();
        let (terms, code, test) = (&cells[1], read(&cells[3][0]), &cells[4]);
        assert!(terms.iter().all(|term| code.contains(term)), "{row}");
        let tests = read(test.get(1).map_or(file!(), String::as_str));
        assert!(tests.contains(&format!("fn {}()", test[0])), "{row}");
    }
}
