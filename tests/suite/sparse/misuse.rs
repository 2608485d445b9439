//! A call that the pattern does not hold for is an error, and never a wrong matrix.

use cotangent::ErrorKind;
use cotangent::prelude::*;

use super::backends;

#[track_caller]
fn assert_misfit<T: std::fmt::Debug>(outcome: cotangent::Result<T>, name: &str) {
    let error = outcome.unwrap_err();
    assert_eq!(error.kind(), ErrorKind::Argument, "{error}");
    let message = error.message();
    assert!(
        message.contains(name) && message.contains("sparsity pattern"),
        "{error}"
    );
}

#[test]
fn other_sizes_and_indices_are_refused_but_other_integers_are_not() {
    let f = trace(
        |x: Vector, at: Vector<i64>, shift: Scalar<i64>, counts: Vector<i64>| {
            build(at.len(), |k| {
                x.at(at.at(k) + shift) * counts.at(k).cast::<f64>()
            })
        },
    );
    let (f, x) = (f.unwrap(), &[1.0, 2.0, 3.0][..]);
    for options in backends() {
        let first = (x, &[0, 1][..], 1, [5, 6]);
        let sparse = f.sparse_jacobian_with(first, &options, &mut Workspace::new());
        let mut sparse = sparse.unwrap();
        assert_misfit(sparse.call((&x[..2], [0, 1], 1, [5, 6])), "argument 0");
        assert_misfit(sparse.call((x, [1, 0], 1, [5, 6])), "argument 1");
        assert_misfit(sparse.call((x, [0], 1, [5, 6])), "argument 1");
        assert_misfit(sparse.call((x, [0, 1], 0, [5, 6])), "argument 2");
        let (_, matrix) = sparse.call((x, [0, 1], 1, [7, 8])).unwrap();
        assert_eq!(matrix.values(), [7.0, 8.0]);
    }
}

#[test]
fn other_inner_sizes_and_variants_are_refused() {
    let f = trace(|rows: Array<Vector, 1>, _: Maybe<Scalar>| rows.map(|row| row.sum())).unwrap();
    let rows = |a, b| vec![vec![1.0; a], vec![1.0; b]];
    for options in backends() {
        let sparse =
            f.sparse_jacobian_with((rows(1, 2), Some(1.0)), &options, &mut Workspace::new());
        let mut sparse = sparse.unwrap();
        assert_misfit(sparse.call((rows(2, 1), Some(1.0))), "argument 0");
        assert_misfit(sparse.call((rows(1, 2), None::<f64>)), "argument 1");
        assert_eq!(sparse.call((rows(1, 2), Some(2.0))).unwrap().0, [1.0, 2.0]);
    }
}

#[test]
fn the_function_fails_as_it_would_alone() {
    let f = trace(|x: Vector, at: Vector<i64>| at.map(|k| x.at(k))).unwrap();
    let line = line!() - 1;
    for options in backends() {
        let arguments = ([1.0, 2.0], [0, 5]);
        let sparse = f.sparse_jacobian_with(arguments, &options, &mut Workspace::new());
        let error = sparse.unwrap().call(arguments).unwrap_err();
        assert_eq!((error.kind(), error.line()), (ErrorKind::Run, Some(line)));
        assert!(error.message().contains("index 5"), "{error}");
    }
}

#[test]
fn the_search_for_a_pattern_obeys_its_workspace() {
    let (f, x) = (trace(|x: Vector| x * x.sum()).unwrap(), vec![1.0; 300]);
    let mut workspace = Workspace::new();
    let search = |workspace: &mut _| f.sparse_jacobian_with(&x, &Options::new(), workspace);
    workspace.interrupter().interrupt();
    assert_eq!(
        search(&mut workspace).unwrap_err().kind(),
        ErrorKind::Interrupted
    );
    assert_eq!(
        search(&mut workspace).unwrap().matrix().values().len(),
        90_000
    );
    workspace.set_memory_limit(1 << 20);
    assert_eq!(search(&mut workspace).unwrap_err().kind(), ErrorKind::Limit);
}
