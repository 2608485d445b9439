//! Options change how a function runs, and not what it gives.

use std::sync::Arc;

use cotangent::prelude::*;
use cotangent::{CpuLevel, ErrorKind, Optimisation};

use super::harness::{assert_close, backends, numbers};

fn gradient() -> Traced<(Vector, Matrix), Vector> {
    let loss = |w: Vector, x: Matrix| build(x.len(), |i| x.row(i).dot(w).exp()).sum();
    trace(loss).unwrap().wrt(|(w, _)| w).grad()
}

fn data(rows: usize) -> (Vec<f64>, Tensor<f64, 2>) {
    (
        numbers(3, 1),
        Tensor::new([rows, 3], numbers(3 * rows, 2)).unwrap(),
    )
}

#[test]
fn every_option_gives_the_same_gradient() {
    let (w, x) = data(50_000);
    let mut expected = [0.0; 3];
    for row in x.as_slice().chunks(3) {
        let weight = row.iter().zip(&w).map(|(x, w)| x * w).sum::<f64>().exp();
        (0..3).for_each(|k| expected[k] += weight * row[k]);
    }
    let pool = Arc::new(
        rayon::ThreadPoolBuilder::new()
            .num_threads(3)
            .build()
            .unwrap(),
    );
    let (mut workspace, mut found) = (Workspace::new(), [0.0; 3]);
    for options in [
        Options::new(),
        Options::new().without(Optimisation::Simplify),
        Options::new().without(Optimisation::Fuse),
        Options::new().without(Optimisation::Vectorise),
        Options::new().max_cpu_level(CpuLevel::Baseline),
        Options::new().max_cpu_level(CpuLevel::Avx2),
        Options::new().threads(2),
        Options::new().thread_pool(pool),
        Options::new().fixed_size(0, 0, 3).fixed_size(1, 1, 3),
    ] {
        let compiled = gradient().compile_with(&options).unwrap();
        compiled
            .call_into(&mut workspace, (&w, &x), &mut found)
            .unwrap();
        assert_close(&found, &expected, 1e-12, &format!("{options:?}"));
    }
}

#[test]
fn a_fixed_size_is_checked() {
    for options in backends() {
        let compiled = gradient()
            .compile_with(&options.fixed_size(1, 0, 5))
            .unwrap();
        assert_eq!(compiled.call(data(5)).unwrap().len(), 3);
        let error = compiled.call(data(4)).unwrap_err();
        assert!(
            error.message().contains("4 and 5, in axis 0 of argument 1"),
            "{error}"
        );
    }
}

#[test]
fn impossible_options_are_refused() {
    let new = Options::new;
    for options in [
        new().threads(0),
        new().fixed_size(2, 0, 3),
        new().fixed_size(0, 1, 3),
    ] {
        assert_eq!(
            gradient().compile_with(&options).unwrap_err().kind(),
            ErrorKind::Argument
        );
    }
}

#[test]
fn threads_share_one_function() {
    let (compiled, arguments) = (gradient().compile().unwrap(), data(257));
    let alone = compiled.call(&arguments).unwrap();
    std::thread::scope(|scope| {
        for _ in 0..8 {
            let (compiled, arguments, alone) = (&compiled, &arguments, &alone);
            scope.spawn(move || assert_eq!(&compiled.call(arguments).unwrap(), alone));
        }
    });
    std::thread::spawn(move || drop(compiled)).join().unwrap();
}

#[test]
fn every_stage_has_a_listing() {
    let listing = |stage| gradient().listing(stage, &Options::new());
    let unknown = listing("nonesuch").unwrap_err();
    let (_, stages) = unknown.message().split_once("the stages are ").unwrap();
    for stage in stages.split(", ") {
        assert!(!listing(stage).unwrap().is_empty(), "{stage}");
    }
    assert!(listing("remarks").unwrap().contains(file!()));
}
