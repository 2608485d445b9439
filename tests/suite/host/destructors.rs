//! Use from a thread-local's destructor, when other thread-locals may be gone.

use std::cell::RefCell;
use std::fmt::Debug;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::mpsc;
use std::thread;

use cotangent::Backend;
use cotangent::prelude::*;

use super::square;
use crate::api::harness::numbers;

struct Deferred(Box<dyn Fn()>);

impl Drop for Deferred {
    fn drop(&mut self) {
        // A panic would abort the other tests too.
        _ = catch_unwind(AssertUnwindSafe(&self.0));
    }
}

/// Runs `work` on a new thread, and again in the destructors of a thread-local that is older than
/// any that it uses, and of one that is younger.
fn assert_works_at_exit<T: Debug + PartialEq + Send + 'static>(
    work: impl Fn() -> T + Clone + Send + 'static,
) {
    thread_local! {
        static OLDER: RefCell<Option<Deferred>> = const { RefCell::new(None) };
        static YOUNGER: RefCell<Option<Deferred>> = const { RefCell::new(None) };
    }
    let (sender, results) = mpsc::channel();
    let report = move || sender.send(work()).unwrap();
    let thread = thread::spawn(move || {
        OLDER.set(Some(Deferred(Box::new(report.clone()))));
        report();
        YOUNGER.set(Some(Deferred(Box::new(report))));
    });
    thread.join().unwrap();
    let results: Vec<T> = results.try_iter().collect();
    assert_eq!(results.len(), 3, "a destructor panicked");
    assert!(results.iter().all(|result| *result == results[0]));
}

#[test]
fn a_matrix_product() {
    let loss = trace(|a: Matrix, b: Matrix| a.matmul(b).sin().sum()).unwrap();
    let gradient = loss.grad().compile().unwrap();
    assert_works_at_exit(move || gradient.call((square(1), square(2))).unwrap());
}

#[test]
fn a_shared_loop() {
    let total = trace(|x: Vector| x.sin().sum()).unwrap();
    let total = total.compile_with(&Options::new().threads(2)).unwrap();
    assert_works_at_exit(move || total.call(numbers(200_000, 1)).unwrap());
}

#[test]
#[cfg_attr(windows, ignore = "no thread can start while a destructor runs")]
fn tracing_compiling_and_failing() {
    let interpreter = Options::new().backend(Backend::Interpreter);
    for options in [Options::new(), Options::new().threads(2), interpreter] {
        assert_works_at_exit(move || {
            let pick = trace(|x: Vector, i: Scalar<i64>| x.sqrt().at(i)).unwrap();
            let gradient = pick.wrt(|(x, _)| x).grad().compile_with(&options).unwrap();
            let error = gradient.call(([0.0, 4.0], 2)).unwrap_err().to_string();
            (gradient.call(([0.0, 4.0], 1)).unwrap(), error)
        });
    }
}

#[test]
#[cfg_attr(windows, ignore = "no thread can start while a destructor runs")]
fn a_model_file() {
    use cotangent::model::{Model, Value};
    assert_works_at_exit(|| {
        let model = Model::parse("cube.ct", "fn cube(x: f64) -> f64 { x * x * x }").unwrap();
        let cube = model.last_function().unwrap().compile().unwrap();
        cube.call(&[Value::from(2.0)]).unwrap().as_f64()
    });
}
