//! Assignment operators in the closures of loops. These tests hold at any level of optimisation.

use cotangent::prelude::*;
use cotangent::{ErrorKind, Int, Result};

#[track_caller]
fn assert_refused<A: Value, Y: Value>(traced: Result<Traced<A, Y>>) -> u32 {
    let error = traced.unwrap_err();
    assert_eq!(error.kind(), ErrorKind::Program);
    assert!(error.message().contains("`fold` or `scan`"), "{error}");
    error.line().unwrap()
}

fn at_twos(traced: Result<Traced<(Scalar, Vector), Scalar>>) -> f64 {
    let compiled = traced.unwrap().compile().unwrap();
    compiled.call((3.0, [2.0; 3])).unwrap()
}

#[test]
fn state_in_an_outer_variable_is_an_error_at_its_line() {
    let first = line!();
    let traced = trace(|rate: Scalar, flows: Vector| {
        let mut d = Scalar::from(1.0);
        let discounted = flows.map(|f| {
            d /= 1.0 + rate;
            f * d
        });
        discounted.sum()
    });
    assert_eq!(assert_refused(traced), first + 4);
}

#[test]
fn every_kind_of_loop_refuses_it() {
    fn bump(total: &mut Scalar, x: Scalar) -> Scalar {
        *total += x;
        *total
    }
    let loops: [fn(Scalar, Vector) -> Scalar; 9] = [
        |mut t, v| v.map(move |x| bump(&mut t, x)).sum(),
        |mut t, v| build(v.len(), |i| bump(&mut t, v.at(i))).sum(),
        |mut t, v| v.fold(0.0, |s, x| s + bump(&mut t, x)),
        |mut t, v| v.scan(0.0, move |s, x| s + bump(&mut t, x)).sum(),
        |mut t, v| v.fold_inner(0.0, |s, x| s + bump(&mut t, x)),
        |mut t, v| iterate(v.len(), 0.0, |s, _| bump(&mut t, s)),
        |mut t, _| while_loop(1.0, |s| s.lt(9.0), |s| bump(&mut t, s)),
        |mut t, v| v.map(|x| branch(x.gt(0.0), || bump(&mut t, x), || x)).sum(),
        |t, v| {
            let row = |_| {
                let mut own = [t, t];
                v.map(|x| bump(&mut own[1], x)).sum()
            };
            v.map(row).sum()
        },
    ];
    for function in loops {
        assert_refused(trace(function));
    }
}

#[test]
fn every_kind_of_variable_is_refused() {
    let mut outside = Scalar::from(1.0);
    assert_refused(trace(|v: Vector| {
        v.map(|x| {
            outside *= x;
            outside
        })
    }));
    assert_refused(trace(|mut v: Vector| {
        build(3, move |_| {
            v *= 2.0;
            v.sum()
        })
    }));
    assert_refused(trace(|v: Vector, mut i: Int<usize>| {
        build(3, |_| {
            i += 1;
            v.at(i)
        })
    }));
    // The first iteration starts from 1, and the others from 2.
    assert_refused(trace(|v: Vector| {
        let (mut d, two) = (Scalar::from(1.0), Scalar::from(2.0));
        v.map(|x| {
            d *= x;
            std::mem::replace(&mut d, two)
        })
    }));
}

#[test]
#[allow(unused_assignments)]
fn a_scratch_variable_that_the_closure_resets_is_right() {
    let mut runs = 0;
    let fresh = trace(|a: Scalar, v: Vector| {
        let (mut s, mut t) = (Scalar::from(0.0), a);
        let each = |x| {
            runs += 1;
            (s, t) = (Scalar::from(0.0), x);
            s += a;
            t *= s;
            t
        };
        v.map(each).sum()
    });
    assert_eq!((at_twos(fresh), runs), (18.0, 1));

    let copied = trace(|a: Scalar, v: Vector| {
        let mut s = a;
        let each = move |x| {
            s = a;
            s *= x;
            s
        };
        v.map(each).sum()
    });
    assert_eq!(at_twos(copied), 18.0);
}

#[test]
fn the_closures_own_variables_are_right() {
    let mut runs = 0;
    let own = trace(|mut a: Scalar, v: Vector| {
        a += 1.0;
        let mut total = v.fold(a, |mut state, x| {
            runs += 1;
            let (mut copy, mut pair) = (a, [a, a]);
            copy *= x;
            pair[0] -= x;
            state += copy + pair[0];
            state
        });
        total -= a;
        total
    });
    assert_eq!((at_twos(own), runs), (30.0, 1));

    let on_the_heap = trace(|a: Scalar, v: Vector| {
        let each = |x| {
            let mut parts = Vec::from([a; 2]);
            parts[1] *= x;
            parts[0] + parts[1]
        };
        v.map(each).sum()
    });
    assert_eq!(at_twos(on_the_heap), 27.0);
}
