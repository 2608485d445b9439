//! A warm `call_into` leaves the heap alone.

use std::alloc::{GlobalAlloc, Layout, System};
use std::cell::Cell;

use cotangent::Input;
use cotangent::prelude::*;

use super::harness::numbers;

thread_local!(static ALLOCATIONS: Cell<usize> = const { Cell::new(0) });

struct Counting;

// SAFETY: every request goes to the system's allocator unchanged.
unsafe impl GlobalAlloc for Counting {
    unsafe fn alloc(&self, layout: Layout) -> *mut u8 {
        ALLOCATIONS.set(ALLOCATIONS.get() + 1);
        // SAFETY: the caller keeps the same contract.
        unsafe { System.alloc(layout) }
    }

    unsafe fn dealloc(&self, memory: *mut u8, layout: Layout) {
        // SAFETY: the memory came from `System.alloc`.
        unsafe { System.dealloc(memory, layout) }
    }
}

#[global_allocator]
static ALLOCATOR: Counting = Counting;

#[track_caller]
fn assert_warm<A: Value, Y: Value>(function: Traced<A, Y>, arguments: impl Input<A>) {
    let (compiled, mut workspace) = (function.compile().unwrap(), Workspace::new());
    let mut result = compiled.call(&arguments).unwrap();
    let mut count = || {
        let before = ALLOCATIONS.get();
        compiled
            .call_into(&mut workspace, &arguments, &mut result)
            .unwrap();
        ALLOCATIONS.get() - before
    };
    assert!(count() > 0, "a new workspace is empty");
    assert_eq!([count(), count()], [0, 0]);
}

#[test]
fn scalars() {
    let f = trace(|x: Scalar, y: Scalar| x.sin() * y).unwrap();
    assert_warm(f.value_and_grad(), (1.0, 2.0));
}

#[test]
fn arrays_and_tapes() {
    let f = trace(|x: Vector| {
        let smooth = iterate(5, x, |v, _| (v * v.sum()).tanh());
        while_loop(smooth.logsumexp(), |s| s.gt(0.5), |s| s.sqrt() / 2.0)
    });
    assert_warm(f.unwrap().value_and_grad(), numbers(1000, 1));
}

#[test]
fn a_smaller_call_uses_the_buffers_of_a_larger() {
    let f = trace(|x: Vector| iterate(5, x, |v, _| (v * v.sum()).tanh()).logsumexp());
    let (gradient, mut workspace) = (f.unwrap().grad().compile().unwrap(), Workspace::new());
    let (x, mut dx) = (numbers(1000, 1), vec![0.0; 1000]);
    let counts = [1000, 500, 1000, 999, 70, 1000].map(|n| {
        let before = ALLOCATIONS.get();
        (gradient.call_into(&mut workspace, &x[..n], &mut dx[..n])).unwrap();
        let count = ALLOCATIONS.get() - before;
        assert_eq!(dx[..n], gradient.call(&x[..n]).unwrap());
        count
    });
    assert_eq!(counts[1..], [0; 5]);
}

#[test]
fn data_that_is_rearranged() {
    let f = trace(
        |rows: Array<Vector, 1>, pairs: Array<(Scalar, Scalar), 1>| {
            rows.map(Vector::norm).sum() * pairs.map(|(a, b)| a * b).sum()
        },
    );
    let rows = vec![numbers(3, 1), numbers(40, 2)];
    assert_warm(f.unwrap().grad(), (rows, vec![(1.0, 2.0); 9]));
}

#[test]
fn a_result_is_built_in_its_destination() {
    let double = trace(|x: Vector| x * 2.0).unwrap().compile().unwrap();
    let (mut workspace, x, mut y) = (Workspace::new(), vec![1.0; 1 << 16], vec![0.0; 1 << 16]);
    workspace.set_memory_limit(1 << 12);
    double.call_into(&mut workspace, &x, &mut y).unwrap();
    assert!(y.iter().all(|&y| y == 2.0));
}

#[cfg(feature = "ndarray")]
#[test]
fn only_an_ndarray_out_of_order_is_copied() {
    let total = trace(|m: Matrix| m.sum()).unwrap().compile().unwrap();
    let (m, mut workspace) = (ndarray::Array2::from_elem((30, 40), 0.5), Workspace::new());
    let mut count = |m: &ndarray::ArrayRef2<f64>| {
        let (before, mut sum) = (ALLOCATIONS.get(), 0.0);
        total.call_into(&mut workspace, m, &mut sum).unwrap();
        assert_eq!(sum, m.sum());
        ALLOCATIONS.get() - before
    };
    count(&ndarray::Array2::zeros((0, 0)));
    assert_eq!(count(&m), 0);
    assert!(count(&m.t()) > 0);
}

#[test]
fn sparse_derivatives_by_blocks_and_by_colours() {
    let chain = |x: Vector| build(x.len() - 1, |i| (x.at(i) * x.at(i + 1)).sin()).sum();
    let ragged = |x: Vector| build(x.len(), |i| x.slice(i - i % 4, i).sum().sin()).sum();
    let x: Vec<f64> = (0..100).map(f64::from).collect();
    for (f, method) in [(trace(chain), "blocks"), (trace(ragged), "colours")] {
        let (mut sparse, mut workspace) =
            (f.unwrap().sparse_hessian(&x).unwrap(), Workspace::new());
        assert!(format!("{sparse:?}").contains(method), "{sparse:?}");
        let counts = [(); 3].map(|()| {
            let before = ALLOCATIONS.get();
            sparse.call_with(&mut workspace, &x).unwrap();
            ALLOCATIONS.get() - before
        });
        assert!(counts[0] > 0 && counts[1..] == [0, 0], "{counts:?}");
    }
}
