//! Errors name their cause and their line, and leave everything usable.

use std::cell::Cell;
use std::panic::{AssertUnwindSafe, catch_unwind};

use cotangent::prelude::*;
use cotangent::{Error, ErrorKind};

use super::harness::both;

#[track_caller]
fn assert_error(error: Error, kind: ErrorKind, cause: &str, line: u32) {
    assert_eq!(error.kind(), kind, "{error}");
    assert!(error.message().contains(cause), "{error}");
    assert!(
        error.to_string().contains(&format!("{}:{line}:", file!())),
        "{error}"
    );
}

#[test]
fn failing_calls_name_the_line_and_do_no_harm() {
    let first = line!();
    let f = trace(|x: Vector, y: Vector, i: Scalar<i64>| {
        let element = x.at(i);
        let product = x.dot(y);
        let quotient = 6 / i;
        let guard = branch(element.lt(0.0), || error("negative"), || element);
        guard * product * quotient.cast::<f64>()
    });
    for gradient in both(&f.unwrap().wrt(|(x, ..)| x).value_and_grad()) {
        let (mut workspace, mut result) = (Workspace::new(), (0.0, Vec::<f64>::new()));
        let (x, y) = (&[1.0, 2.0, -3.0][..], &[1.0, 1.0, 0.0][..]);
        for (arguments, cause, line) in [
            ((x, y, 3), "index 3", 2),
            ((x, y, -1), "index -1", 2),
            ((x, &y[1..], 1), "3 and 2", 3),
            ((x, y, 0), "division by zero", 4),
            ((x, y, 2), "negative", 5),
        ] {
            let failed = gradient.call_into(&mut workspace, arguments, &mut result);
            assert_error(failed.unwrap_err(), ErrorKind::Run, cause, first + line);
            gradient
                .call_into(&mut workspace, (x, y, 1), &mut result)
                .unwrap();
            assert_eq!(result, (36.0, vec![12.0, 30.0, 0.0]));
        }
    }
}

#[test]
fn memory_is_refused_past_the_limit() {
    let (f, line) = (trace(|n: Scalar<i64>| range(n)), line!());
    for count in both(&f.unwrap()) {
        let (mut workspace, mut result) = (Workspace::new(), Vec::<i64>::new());
        workspace.set_memory_limit(1 << 16);
        for n in [1 << 20, i64::MAX] {
            let failed = count.call_into(&mut workspace, n, &mut result);
            assert_error(failed.unwrap_err(), ErrorKind::Limit, "memory", line);
            count.call_into(&mut workspace, 3, &mut result).unwrap();
            assert_eq!(result, [0, 1, 2]);
        }
    }
}

#[test]
fn another_thread_stops_a_runaway_loop() {
    let f = trace(|x: Scalar| while_loop(x, |x| x.lt(10.0), |x| x * 2.0));
    for doubling in both(&f.unwrap()) {
        let (mut workspace, mut result) = (Workspace::new(), 0.0);
        let interrupter = workspace.interrupter();
        let stopper = std::thread::spawn(move || {
            std::thread::sleep(std::time::Duration::from_millis(20));
            interrupter.interrupt();
        });
        let stopped = doubling.call_into(&mut workspace, 0.0, &mut result);
        assert_eq!(stopped.unwrap_err().kind(), ErrorKind::Interrupted);
        stopper.join().unwrap();
        doubling
            .call_into(&mut workspace, 1.0, &mut result)
            .unwrap();
        assert_eq!(result, 16.0);
    }
}

#[test]
fn a_value_cannot_leave_its_loop() {
    let first = line!();
    let traced = trace(|x: Vector| {
        let mut total = Scalar::from(0.0);
        _ = x.map(|element| total += element);
        total.exp()
    });
    let made_at = format!("{}:{}:", file!(), first + 3);
    assert_error(traced.unwrap_err(), ErrorKind::Program, &made_at, first + 4);
}

#[test]
fn a_value_cannot_leave_its_trace() {
    let kept = Cell::new(Scalar::from(0.0));
    _ = trace(|x: Scalar| kept.set(x)).unwrap();
    let (traced, line) = (trace(|x: Scalar| x + kept.get()), line!());
    assert_error(
        traced.unwrap_err(),
        ErrorKind::Program,
        "another trace",
        line,
    );

    let loose = build(3, |_| kept.get()).sum().exp();
    let (traced, line) = (trace(|x: Scalar| x + loose), line!());
    assert_error(traced.unwrap_err(), ErrorKind::Program, "outside", line);
}

#[test]
fn a_trace_within_a_trace_leaves_it_sound() {
    let outer = trace(|x: Scalar| {
        assert!(trace(|y: Scalar| x * y).is_err());
        assert!(catch_unwind(|| trace(|_: Scalar| -> Scalar { panic!("planned") })).is_err());
        let [square, _] = both(&trace(|y: Scalar| y * y).unwrap());
        x * square.call(3.0).unwrap()
    });
    for outer in both(&outer.unwrap()) {
        assert_eq!(outer.call(2.0).unwrap(), 18.0);
    }
}

#[test]
fn a_caught_panic_spoils_only_its_own_trace() {
    let traced = trace(|x: Vector| {
        let cut_short = AssertUnwindSafe(|| x.map(|_| -> Scalar { panic!("planned") }));
        assert!(catch_unwind(cut_short).is_err());
        x.sum()
    });
    assert!(traced.unwrap_err().message().contains("panic"));
    assert!(trace(Vector::<f64>::sum).is_ok());
}

#[test]
fn misused_derivatives_are_reported_by_compile() {
    let f = trace(|x: Scalar, rows: Array<Vector, 1>| x * rows.at(0).sum()).unwrap();
    let (twice, line) = (f.wrt(|(x, _)| (x, x)).grad().compile(), line!());
    assert_error(twice.unwrap_err(), ErrorKind::Program, "at most once", line);
    let (computed, line) = (f.wrt(|(x, _)| x.exp()).grad().compile(), line!());
    assert_error(computed.unwrap_err(), ErrorKind::Program, "compute", line);
}

#[test]
fn the_first_nan_is_traced_to_its_line_and_pass() {
    let (f, line) = (trace(|x: Scalar| x.sqrt() + 1.0), line!());
    for f in both(&f.unwrap().value_and_grad()) {
        f.check_finite(4.0).unwrap();
        assert_error(
            f.check_finite(-1.0).unwrap_err(),
            ErrorKind::Run,
            "primal",
            line,
        );
        assert_error(
            f.check_finite(0.0).unwrap_err(),
            ErrorKind::Run,
            "reverse",
            line,
        );
    }
}

#[test]
fn deep_nesting_fits_a_small_stack_or_is_refused() {
    fn nest(depth: usize, x: Scalar) -> Scalar {
        match depth {
            0 => x * x,
            _ => branch(x.gt(-(depth as f64)), || nest(depth - 1, x), || x),
        }
    }
    let run = || {
        for f in both(&trace(|x: Scalar| nest(200, x)).unwrap()) {
            assert_eq!(f.call(3.0).unwrap(), 9.0);
        }
        for slope in both(&trace(|x: Scalar| nest(199, x)).unwrap().grad()) {
            assert_eq!(slope.call(3.0).unwrap(), 6.0);
        }
        let refused = trace(|x: Scalar| nest(1_000_000, x));
        assert_eq!(refused.unwrap_err().kind(), ErrorKind::Limit);
    };
    let thread = std::thread::Builder::new().stack_size(2 << 20).spawn(run);
    thread.unwrap().join().unwrap();
}
