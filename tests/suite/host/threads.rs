//! Calls that share their loops, made from the jobs of the user's own rayon pools.

use std::cell::RefCell;
use std::sync::{Arc, Barrier, Mutex, mpsc};
use std::thread;
use std::time::Duration;

use cotangent::prelude::*;
use rayon::prelude::*;
use rayon::{ThreadPool, ThreadPoolBuilder};

use crate::api::harness::numbers;

fn pool(threads: usize) -> Arc<ThreadPool> {
    let pool = ThreadPoolBuilder::new().num_threads(threads).build();
    Arc::new(pool.unwrap())
}

/// A gradient that is large enough to be shared, and its result on an ordinary thread.
struct Case {
    gradient: Compiled<(Vector, Vector), Vector>,
    arguments: (Vec<f64>, Vec<f64>),
    expected: Vec<f64>,
}

impl Case {
    fn new(options: Options) -> Self {
        let loss = trace(|w: Vector, x: Vector| (x * w.at(0) + w.at(1)).sin().sum()).unwrap();
        let gradient = loss.wrt(|(w, _)| w).grad();
        let arguments = (vec![0.3, 0.7], numbers(30_000, 1));
        let alone = gradient.compile().unwrap().call(&arguments).unwrap();
        let gradient = gradient.compile_with(&options).unwrap();
        let expected = gradient.call(&arguments).unwrap();
        assert_ne!(expected, alone, "sharing regroups the sums");
        Self {
            gradient,
            arguments,
            expected,
        }
    }

    fn check(&self, workspace: &mut Workspace) {
        let mut found = Vec::<f64>::new();
        (self
            .gradient
            .call_into(workspace, &self.arguments, &mut found))
        .unwrap();
        assert_eq!(found, self.expected);
    }
}

/// Fails, where the test would otherwise hang.
fn without_deadlock(test: impl FnOnce() + Send + 'static) {
    let (sender, ended) = mpsc::channel();
    thread::spawn(move || {
        test();
        sender.send(())
    });
    ended.recv_timeout(Duration::from_secs(300)).unwrap();
}

/// Runs a test with a pool to call from: the function's own, another, or one of a single thread.
fn from_each_pool(test: fn(&ThreadPool, &Case)) {
    without_deadlock(move || {
        let shared = pool(3);
        for options in [
            Options::new().threads(2),
            Options::new().thread_pool(shared.clone()),
        ] {
            let case = Case::new(options);
            for callers in [shared.clone(), pool(2), pool(1)] {
                test(&callers, &case);
            }
        }
    });
}

#[test]
fn jobs_accumulate_into_a_slot_under_a_mutex() {
    from_each_pool(|pool, case| {
        let slot = Mutex::new(Slot::like(&case.expected));
        let accumulate = |_| {
            let (workspace, mut slot) = (&mut Workspace::new(), slot.lock().unwrap());
            (case
                .gradient
                .accumulate(workspace, &case.arguments, &mut *slot))
            .unwrap();
        };
        pool.install(|| (0..40).into_par_iter().for_each(accumulate));
        let sum = |&term: &f64| (0..40).map(|_| term).sum();
        let expected: Vec<f64> = case.expected.iter().map(sum).collect();
        assert_eq!(slot.into_inner().unwrap().get(), Some(&expected));
    });
}

/// A job that ran inside another's call would find the workspace borrowed.
fn check_in_the_threads_workspace(case: &Case) {
    thread_local!(static WORKSPACE: RefCell<Workspace> = RefCell::default());
    WORKSPACE.with_borrow_mut(|workspace| case.check(workspace));
}

#[test]
fn jobs_borrow_a_thread_local_workspace() {
    from_each_pool(|pool, case| {
        let check = |_| check_in_the_threads_workspace(case);
        pool.install(|| (0..40).into_par_iter().for_each(check));
    });
}

#[test]
fn thousands_of_spawned_calls_do_not_nest() {
    without_deadlock(|| {
        let case = Case::new(Options::new().threads(2));
        pool(2).scope(|scope| {
            (0..2000).for_each(|_| scope.spawn(|_| check_in_the_threads_workspace(&case)));
        });
    });
}

#[test]
fn a_call_needs_no_free_worker() {
    without_deadlock(|| {
        let shared = pool(2);
        let case = Case::new(Options::new().thread_pool(shared.clone()));
        let (mut workspace, barrier) = (Workspace::new(), Barrier::new(3));
        shared.in_place_scope(|scope| {
            scope.spawn_broadcast(|_, _| _ = [barrier.wait(), barrier.wait()]);
            barrier.wait();
            (0..20).for_each(|_| case.check(&mut workspace));
            pool(1).install(|| case.check(&mut Workspace::new()));
            barrier.wait();
        });
        // The jobs of the calls above start only now.
        (0..20).for_each(|_| case.check(&mut workspace));
    });
}
