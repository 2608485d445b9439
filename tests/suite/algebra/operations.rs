//! Users' own operations.

use cotangent::prelude::*;
use cotangent::{ErrorKind, Operation};

use super::*;

/// The `k`th derivative of the sine, whose rule calls the next.
fn sine(k: i32, is_forward: bool) -> Operation<Scalar, Scalar> {
    let shift = f64::from(k) * std::f64::consts::FRAC_PI_2;
    let bare = Operation::<Scalar, Scalar>::new("sine", move |x| Ok((x + shift).sin()));
    let rule = move |x, _, seed| seed * sine(k + 1, is_forward).call(x);
    if is_forward {
        bare.with_jvp(rule)
    } else {
        bare.with_vjp(rule)
    }
}

#[test]
fn one_rule_serves_both_modes_and_every_order() {
    for is_forward in [true, false] {
        let f = |x: Scalar| sine(0, is_forward).call(x);
        let second = |x| jvp(|x| grad(f, x), x, 1.0).1;
        let orders = trace(|x: Scalar| {
            [
                f(x),
                jvp(f, x, 1.0).1,
                grad(f, x),
                second(x),
                grad(second, x),
            ]
        });
        for orders in both(&orders.unwrap()) {
            let (sin, cos) = 0.3_f64.sin_cos();
            assert_close(
                &orders.call(0.3).unwrap(),
                &[sin, cos, cos, -sin, -cos],
                1e-14,
                "orders",
            );
        }
    }
}

/// Each row's powers summed, and how many rows there are.
fn power_sums() -> Operation<(Matrix, Scalar<i64>), (Vector, Scalar<i64>)> {
    Operation::<(Matrix, Scalar<i64>), (Vector, Scalar<i64>)>::new("power_sums", |(m, power)| {
        let [rows, columns] = m.shape();
        let sum = |i: usize| {
            (0..columns)
                .map(|j| m.as_slice()[i * columns + j].powi(power as i32))
                .sum()
        };
        Ok(((0..rows).map(sum).collect(), rows as i64))
    })
    .with_vjp(|(m, power), _, (dy, _)| {
        let slope = |[i, j]: [Scalar<i64>; 2]| {
            dy.at(i) * power.cast::<f64>() * m.at((i, j)).powi(power - 1)
        };
        (build(m.shape(), slope), power)
    })
}

#[test]
fn arrays_and_integers_pass_through() {
    differentiates(
        |a| {
            let (sums, rows) = power_sums().call_like((0.2 * a, 3), (replicate(a.len(), 0.0), 0));
            sums.sin().sum() * rows.cast::<f64>()
        },
        &[[0, 3], [2, 5], [12, 1]],
    );
}

#[test]
fn a_jacobian_runs_a_rule_for_each_direction() {
    let rows =
        trace(|x: Vector| jacobian(|x: Vector| x.map(|x| sine(0, true).call(x)).cumsum(), x));
    for rows in both(&rows.unwrap()) {
        let [a, b] = [1.0_f64, 2.0].map(f64::cos);
        assert_close(
            rows.call([1.0, 2.0]).unwrap().as_slice(),
            &[a, 0.0, a, b],
            1e-15,
            "rows",
        );
    }
}

#[test]
fn an_unused_result_adds_nothing_beside_an_infinite_slope() {
    let root = Operation::<Scalar, Scalar>::new("root", |x| Ok(x.sqrt()))
        .with_jvp(|_, y, dx| dx / (2.0 * y));
    let larger = trace(|x: Scalar| root.call(x).max(x + 1.0)).unwrap();
    for gradient in both(&larger.value_and_grad()) {
        assert_eq!(gradient.call(0.0).unwrap(), (1.0, 1.0));
    }
}

#[test]
fn a_missing_rule_is_an_error_and_never_zero() {
    let bare = || Operation::<Scalar, Scalar>::new("bare", |x| Ok(2.0 * x));
    let once = Operation::<Scalar, Scalar>::new("once", |x| Ok(x * x));
    let once = once.with_jvp(move |x, _, dx| dx * bare().call(x));
    let square = trace(|x: Scalar| once.call(x) + bare().call(stop_gradient(x))).unwrap();
    assert_eq!(
        square
            .value_and_grad()
            .compile()
            .unwrap()
            .call(3.0)
            .unwrap(),
        (15.0, 6.0)
    );
    let line = line!() + 1;
    let first = trace(|x: Scalar| bare().call(x))
        .unwrap()
        .value_and_grad()
        .compile()
        .unwrap_err();
    assert_eq!(
        first.line().map(|found| found.abs_diff(line) <= 1),
        Some(true)
    );
    for error in [first, square.hvp().compile().unwrap_err()] {
        assert_eq!(error.kind(), ErrorKind::Program);
        assert!(
            error.message().contains("`bare` has no derivative rule"),
            "{error}"
        );
    }
}

#[test]
fn a_faulty_rule_is_an_error() {
    let copy = || Operation::<Vector, Vector>::new("copy", |x| Ok(x.to_vec()));
    let gradient = |copy: Operation<Vector, Vector>| {
        let total = trace(|x: Vector| copy.call_like(x, x).sum()).unwrap();
        total.value_and_grad().compile()?.call([1.0, 2.0])
    };
    let short = gradient(copy().with_vjp(|_, _, dy| dy.slice(0, 1))).unwrap_err();
    assert!(short.message().contains("a rule of `copy`"), "{short}");
    let panicked = gradient(copy().with_jvp(|_, _, _| panic!("not yet"))).unwrap_err();
    assert!(
        panicked.message().contains("panicked: not yet"),
        "{panicked}"
    );
    let shapeless = trace(|x: Vector| copy().call(x)).unwrap_err();
    assert!(shapeless.message().contains("`call_like`"), "{shapeless}");
}

#[test]
fn a_failure_of_the_function_is_the_calls_error_on_any_thread() {
    let picky = Operation::<Scalar, Vector>::new("picky", |x| match x {
        1.0 => Err("one is refused".into()),
        2.0 => panic!("two is a bug"),
        3.0 => Ok(Vec::new()),
        _ => Ok(vec![x]),
    });
    let total = trace(|x: Vector| x.map(|x| picky.call_like(x, array([x])).at(0)).sum()).unwrap();
    for options in backends().into_iter().chain([Options::new().threads(2)]) {
        let total = total.compile_with(&options).unwrap();
        let mut x = vec![0.5; 5000];
        for (last, phrase) in [
            (1.0, "failed: one is refused"),
            (2.0, "panicked: two is a bug"),
            (3.0, "shape [0]"),
        ] {
            x[4999] = last;
            let error = total.call(&x).unwrap_err();
            assert!(error.message().contains(phrase), "{error}");
            assert_eq!(
                (error.kind(), error.file()),
                (ErrorKind::Run, Some(file!()))
            );
        }
        assert_eq!(total.call(&x[..4000]).unwrap(), 2000.0);
    }
}
