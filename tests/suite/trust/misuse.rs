//! Nothing that safe code does with a compiled function is unsound.

use std::sync::Barrier;
use std::thread;

use cotangent::prelude::*;
use cotangent::{Backend, ErrorKind};

use super::each_setting;

fn ramp(length: usize) -> Vec<f64> {
    (0..length).map(|i| (i as f64).sin()).collect()
}

fn bits(floats: &[f64]) -> Vec<u64> {
    floats.iter().map(|x| x.to_bits()).collect()
}

#[test]
fn views_may_overlap_and_start_anywhere() {
    let f = trace(|x: Vector, y: Vector| x.update(0, 7.0) * y + x).unwrap();
    let data = ramp(64);
    for options in each_setting() {
        let (f, mut workspace) = (f.compile_with(&options).unwrap(), Workspace::new());
        for (start, length) in (0..9).flat_map(|start| [1, 7, 8, 19].map(|n| (start, n))) {
            let (x, y) = (&data[start..][..length], &data[1..][..length]);
            let mut around = [f64::MAX; 40];
            f.call_into(&mut workspace, (x, y), &mut around[start..][..length])
                .unwrap();
            for (k, &found) in around.iter().enumerate() {
                let expected = match k.checked_sub(start).filter(|&i| i < length) {
                    Some(0) => 7.0 * y[0] + x[0],
                    Some(i) => x[i] * y[i] + x[i],
                    None => f64::MAX,
                };
                assert!((found - expected).abs() < 1e-14, "{options:?}");
            }
        }
    }
    assert_eq!(data, ramp(64));
}

#[test]
fn a_destination_of_the_wrong_size_is_not_overrun() {
    let f = trace(|x: Vector| x * 2.0).unwrap();
    for options in each_setting() {
        let f = f.compile_with(&options).unwrap();
        for room in [0, 1, 16, 18] {
            let mut around = [9.0; 32];
            let failed = f.call_into(&mut Workspace::new(), ramp(17), &mut around[..room]);
            assert_eq!(failed.unwrap_err().kind(), ErrorKind::Argument);
            assert_eq!(around, [9.0; 32]);
        }
    }
}

#[test]
fn one_workspace_serves_functions_that_come_and_go() {
    let mut workspace = Workspace::new();
    for (round, options) in each_setting().iter().enumerate() {
        let rows = trace(|x: Vector| build(x.len(), |i| x.slice(0, i))).unwrap();
        let flags = trace(|n: Scalar<i64>| build(n, |i| (i % 3).eq(0))).unwrap();
        let (x, mut ragged, mut found) =
            (ramp(round * 9), Vec::<Vec<f64>>::new(), Vec::<bool>::new());
        let rows = rows.compile_with(options).unwrap();
        rows.call_into(&mut workspace, &x, &mut ragged).unwrap();
        thread::spawn(move || drop(rows)).join().unwrap();
        let flags = flags.compile_with(options).unwrap();
        assert!(flags.call_into(&mut workspace, -1, &mut found).is_err());
        // The workspace moves to another thread, and back.
        let call = || flags.call_into(&mut workspace, 4, &mut found);
        thread::scope(|scope| scope.spawn(call).join().unwrap()).unwrap();
        assert_eq!(found, [true, false, false, true]);
        assert!(ragged.iter().eq((0..x.len()).map(|i| &x[..i])));
    }
}

#[test]
fn eight_threads_get_the_bits_that_one_gets() {
    let loss = |x: Vector| build(x.len(), |i| (x * x.at(i)).tanh().sum()).logsumexp();
    let (gradient, x) = (trace(loss).unwrap().grad(), ramp(403));
    for threads in [1, 3] {
        let gradient = gradient
            .compile_with(&Options::new().threads(threads))
            .unwrap();
        let (alone, start) = (bits(&gradient.call(&x).unwrap()), Barrier::new(8));
        thread::scope(|scope| {
            for _ in 0..8 {
                scope.spawn(|| {
                    start.wait();
                    (0..10).for_each(|_| assert_eq!(bits(&gradient.call(&x).unwrap()), alone));
                });
            }
        });
    }
}

/// Small enough for valgrind: a tape, an accumulator, a wide kernel and a matrix product.
#[test]
fn a_gradient_with_tapes_and_products() {
    let f = trace(|m: Matrix, at: Vector<i64>| {
        let last = iterate(2, m, |s, _| s.matmul(m).tanh());
        at.map(|i| last.at((i, 0))).sum()
    });
    let gradient = f.unwrap().wrt(|(m, _)| m).grad();
    let elements = (0..19 * 19).map(|k| f64::from(k).sin() / 4.0).collect();
    let arguments = (Tensor::new([19, 19], elements).unwrap(), [18_i64, 0, 18]);
    let [native, expected] = [Backend::Native, Backend::Interpreter].map(|backend| {
        let compiled = gradient.compile_with(&Options::new().backend(backend));
        compiled.unwrap().call(&arguments).unwrap()
    });
    for (found, expected) in native.as_slice().iter().zip(expected.as_slice()) {
        assert!((found - expected).abs() < 1e-12, "{found}, not {expected}");
    }
}

#[test]
fn vectors_are_compared_at_any_alignment() {
    let f = trace(|x: Vector| x.map(|x| x.gt(0.1).select(1.0, 0.0))).unwrap();
    let x = ramp(40);
    for options in each_setting() {
        let f = f.compile_with(&options).unwrap();
        for part in [&x[..], &x[1..]] {
            let above: Vec<f64> = part.iter().map(|&x| f64::from(x > 0.1)).collect();
            assert_eq!(f.call(part).unwrap(), above);
        }
    }
}
