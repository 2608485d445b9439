//! Binding data.

use cotangent::prelude::*;
use cotangent::{Data, ErrorKind, Input};

use super::harness::{assert_close, both, numbers};

/// Checks the bound function against the whole one on both back ends, and gives its optimised code.
#[track_caller]
fn bound<D: Value>(f: impl FnOnce(Vector, D) -> Scalar, n: usize, data: impl Input<D>) -> String {
    let (f, x) = (trace(f).unwrap(), numbers(n, 1));
    let [whole, _] = both(&f.wrt(|(x, _)| x).value_and_grad());
    let (value, gradient) = whole.call((&x, &data)).unwrap();
    let of_x = f.bind(|both| both, &data).value_and_grad();
    for compiled in both(&of_x) {
        let found = compiled.call(&x).unwrap();
        assert_close(&[found.0], &[value], 1e-12, "value");
        assert_close(&found.1, &gradient, 1e-12, "gradient");
    }
    let options = Options::new().fixed_size(0, 0, n);
    of_x.listing("optimised", &options).unwrap()
}

fn cycle(length: usize, period: usize) -> Vec<i64> {
    (0..length).map(|i| (i % period) as i64).collect()
}

#[test]
fn what_depends_on_the_data_alone_is_computed_once() {
    // The larger is more than the interpreter is given.
    for n in [40, 20_000] {
        let poisson = |x: Vector, (y, t): (Vector, Vector)| {
            let eta = x.at(0) + x.at(1) * (t - t.sum() / t.len().cast::<f64>());
            (y * eta - eta.exp() - (y + 1.0).ln_gamma()).sum()
        };
        let t: Vec<f64> = (0..n).map(|i| i as f64 / n as f64).collect();
        let code = bound(poisson, 2, (numbers(n, 2), t));
        assert!(!code.contains("lgamma"), "{code}");
        assert_eq!(code.matches("loop").count(), 1, "{code}");
    }
}

#[test]
fn a_recurrence_on_the_data_becomes_a_table() {
    let present_value = |x: Vector, rates: Vector| {
        let step = |(discount, total): (Scalar, Scalar), rate: Scalar| {
            (
                discount / (1.0 + rate),
                total + discount * (x.at(0) * rate).sin(),
            )
        };
        rates.fold((1.0, 0.0), step).1
    };
    let code = bound(present_value, 1, numbers(50, 2));
    assert!(!code.contains("div"), "{code}");
}

#[test]
fn no_table_outgrows_the_data() {
    let pairs = |x: Vector, y: Vector| y.map(|a| y.map(|b| (a * b).sin() * x.at(0)).sum()).sum();
    let distinct = |n| (0..n).map(f64::from).collect::<Vec<_>>();
    assert!(!bound(pairs, 1, distinct(30)).contains("sin"));
    assert!(bound(pairs, 1, distinct(300)).contains("sin"));
}

#[test]
fn equal_rows_run_once() {
    let logit = |x: Vector, (group, y): (Vector<i64>, Vector<i64>)| {
        let term =
            |(group, y): (Scalar<i64>, Scalar<i64>)| (x.at(group) * y.cast::<f64>()).softplus();
        group.zip(y).map(term).sum()
    };
    let code = bound(logit, 7, (cycle(1000, 7), cycle(1000, 3)));
    assert!(code.contains("loop 21") && !code.contains("1000"), "{code}");
}

#[test]
fn ragged_rows_of_few_lengths_get_a_loop_each() {
    let rows: Vec<_> = (0..300).map(|i| numbers(2 + i % 2, i)).collect();
    let spread =
        |x: Vector, rows: Array<Vector, 1>| rows.map(|row| (row * x.at(0)).logsumexp()).sum();
    let code = bound(spread, 1, &rows);
    assert!(
        code.contains("loop 150") && !code.contains("loop v"),
        "{code}"
    );
    // Here each row's result is stored, and must go back to its place.
    let ranked = |x: Vector, rows: Array<Vector, 1>| {
        let each = rows.map(|row| (row * x.at(0)).logsumexp());
        each.fold(0.0, |state, y| (0.9 * state + y).sin())
    };
    bound(ranked, 1, &rows);
}

#[test]
fn a_narrow_matrix_is_stored_by_columns() {
    let squares = |w: Vector, x: Matrix| x.matvec(w).powi(2).sum();
    let matrix = |n, k| Tensor::new([n, k], numbers(n * k, 2)).unwrap();
    // One tile, and several of which the last is not full.
    assert!(bound(squares, 21, matrix(101, 21)).contains("table [21, 104]"));
    assert!(bound(squares, 21, matrix(301, 21)).contains("table [21, 312]"));
    assert!(bound(squares, 70, matrix(101, 70)).contains("table [101, 70]"));
}

#[test]
fn a_bad_index_is_an_error_of_each_call_that_reaches_it() {
    let f = trace(|x: Vector, at: Vector<i64>| {
        let picked = || at.map(|i| x.at(i - 1)).sum();
        picked() * branch(x.at(0).lt(0.0), || at.at(99).cast::<f64>(), || 1.0)
    });
    let (f, options) = (f.unwrap(), Options::new().fixed_size(0, 0, 30));
    let compile = |at: Vec<i64>| f.bind(|both| both, at).compile_with(&options).unwrap();
    let good = compile((1..=30).collect());
    assert_eq!(good.call([1.0; 30]).unwrap(), 30.0);
    assert!(
        good.call([-1.0; 30])
            .unwrap_err()
            .message()
            .contains("index 99")
    );
    for (bad, index) in [(0..30, "index -1"), (2..32, "index 30")] {
        let error = compile(bad.collect()).call([1.0; 30]).unwrap_err();
        assert!(error.kind() == ErrorKind::Run && error.line().is_some());
        assert!(error.message().contains(index), "{error}");
    }
}

#[test]
fn any_data_can_be_bound() {
    fn returns<D: Data + PartialEq + std::fmt::Debug>(data: D) {
        let same = trace(|(): (), data: D::Traced| data).unwrap();
        for compiled in both(&same.bind(|(_, data)| ((), data), &data)) {
            let mut found = D::blank();
            (compiled.call_into(&mut Workspace::new(), (), &mut found)).unwrap();
            assert_eq!(found, data);
        }
    }
    let matrix = |n: usize| Tensor::new([n, 2], numbers(2 * n, n)).unwrap();
    returns((
        1.5_f32,
        7_usize,
        true,
        Some(vec![1_i32, 2]),
        None::<Vec<f64>>,
    ));
    returns(vec![vec![vec![1.0], vec![]], vec![], vec![vec![2.0, 3.0]]]);
    returns(vec![(matrix(2), [true, false]), (matrix(0), [false; 2])]);
    returns(Tensor::new([2, 1], vec![vec![1_i64, 2], vec![3]]).unwrap());
    returns(Vec::<Vec<f64>>::new());
}

#[test]
fn binding_composes() {
    let f = trace(|a: Scalar, b: Scalar, c: Scalar| a * a * b + c).unwrap();
    let by_all = f.grad().bind(|(a, b, c)| ((c, a), b), 3.0);
    let of_c = by_all.bind(|both| both, 2.0).compile().unwrap();
    assert_eq!(of_c.call(5.0).unwrap(), (12.0, 4.0, 1.0));
}

#[test]
fn a_split_must_use_each_argument_once() {
    let f = trace(|a: Scalar, b: Scalar, c: Scalar| a * b + c).unwrap();
    for bound in [
        f.bind(|(a, b, _)| (a, b), 1.0),
        f.bind(|(a, b, c)| (a, (b, c, a)), (1.0, 1.0, 1.0)),
        f.bind(|(a, b, c)| (a, b + c), 1.0),
    ] {
        let error = bound.compile().unwrap_err();
        assert!(error.message().contains("`bind`") && error.line().is_some());
    }
    let total = trace(|x: Scalar, m: Matrix| x * m.sum()).unwrap();
    let uneven = total.bind(|both| both, [vec![1.0], vec![]]).compile();
    assert_eq!(uneven.unwrap_err().kind(), ErrorKind::Argument);
}

#[test]
fn check_finite_looks_into_the_bound_part() {
    let f = trace(|x: Scalar, y: Vector| x * y.ln().sum()).unwrap();
    let line = line!() - 1;
    let bound = f.bind(|both| both, [1.0, -1.0]).compile().unwrap();
    assert!(bound.call(1.0).unwrap().is_nan());
    assert_eq!(bound.check_finite(1.0).unwrap_err().line(), Some(line));
}
