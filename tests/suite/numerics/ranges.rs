//! Results that fit their type though the steps towards them do not, and the ends of domains.

use super::*;

#[track_caller]
fn check(text: &str, cases: &[(&[f64], &[f64])]) {
    for options in backends() {
        let function = compile(text, &options);
        for (at, expected) in cases {
            let found = numbers(&function, &[at.to_vec().into()]);
            assert_close(&found, expected, 1e-14, &format!("{text} at {at:?}"));
        }
    }
}

fn with_gradient(body: &str) -> String {
    format!("fn f(x: [f64; n]) -> (f64, [f64; n]) {{ vjp(|x| {body}, x, 1.0) }}")
}

#[test]
fn a_norm_is_right_wherever_it_fits() {
    let units = [5e-324, 1e-310, 1e-200, 1e-70, 1.0, 1e70, 1e200, 3e307];
    for body in ["norm(x)", "hypot(x[0], x[1])", "norm(stack([x, x * 0.0]))"] {
        let cases = units.map(|unit| ([3.0 * unit, -4.0 * unit], [5.0 * unit, 0.6, -0.8]));
        let mut cases: Vec<_> = cases.iter().map(|(at, all)| (&at[..], &all[..])).collect();
        cases.push((&[0.0, 0.0], &[0.0; 3]));
        check(&with_gradient(body), &cases);
    }
    let value = "fn f(x: [f64; n]) -> f64 { norm(x) }";
    check(
        value,
        &[
            (&[1e-300; 25], &[5e-300]),
            (&[1.0, INF], &[INF]),
            (&[NAN, 0.0], &[NAN]),
            (&[], &[0.0]),
        ],
    );
}

#[test]
fn the_derivatives_of_a_norm_need_not_come_with_its_value() {
    let text = "fn f(x: [f64; n]) -> ([f64; n], [f64; n]) { jvp(|x| grad(|x| norm(x), x), x, [1.0, 0.0]) }";
    for unit in [1e-280, 1e-100, 1e100, 1e280] {
        let expected = [0.6, 0.8, 0.128 / unit, -0.096 / unit];
        check(text, &[(&[3.0 * unit, 4.0 * unit], &expected)]);
    }
}

#[test]
fn logsumexp_keeps_a_remainder_and_an_infinity_takes_all_the_weight() {
    let small = (-40_f64).exp();
    for body in [
        "logsumexp(x)",
        "logaddexp(x[0], x[1])",
        "logsumexp(stack([x]))",
    ] {
        check(
            &with_gradient(body),
            &[
                (&[0.0, -40.0], &[small, 1.0, small]),
                (&[-40.0, small], &[2.0 * small, small, 1.0]),
                (&[1.0, INF], &[INF, 0.0, 1.0]),
                (&[INF, -INF], &[INF, 1.0, 0.0]),
                (&[INF, INF], &[INF, 1.0, 0.0]),
                (&[-INF, -INF], &[-INF, 0.0, 0.0]),
                (&[0.0, NAN], &[NAN; 3]),
            ],
        );
    }
    let rows = "fn f(x: [f64; n]) -> [f64; n] { map(x, |v| logsumexp(build(n, |j| if j == 3 { 0.0 } else { v }))) }";
    let x: [f64; 12] = std::array::from_fn(|k| -5.0 * k as f64);
    check(rows, &[(&x, &x.map(|v| (11.0 * v.exp()).ln_1p()))]);
}

#[test]
fn a_constant_exponent_gives_the_power_that_a_variable_one_does() {
    let exponents = [-64, -33, -32, -7, -3, -2, -1, 0, 2, 5, 32, 33];
    let pairs = exponents.map(|k| format!("powi(x, {k}), powi(x, {k} + zero)"));
    let text = format!(
        "fn f(x: f64, zero: i64) -> [f64; _] {{ [{}] }}",
        pairs.join(", ")
    );
    for options in backends() {
        let function = compile(&text, &options);
        for x in [
            1.5e154, -1e103, 1e-154, 5e9, 7e4, -1.1, 0.3, 1e-44, -0.0, INF,
        ] {
            let found = numbers(&function, &[Value::F64(x), Value::I64(0)]);
            for (pair, k) in found.chunks(2).zip(exponents) {
                let context = format!("powi({x}, {k})");
                assert_eq!(pair[0].to_bits(), pair[1].to_bits(), "{context}");
                assert_close(&pair[..1], &[x.powf(k.into())], 1e-14, &context);
            }
        }
    }
}

#[test]
fn the_incomplete_functions_are_total() {
    check(
        &with_gradient("gammainc(x[0], x[1])"),
        &[
            (&[2.0, 0.0], &[0.0, 0.0, 0.0]),
            (&[1.0, 0.0], &[0.0, 0.0, 1.0]),
            (&[0.5, 0.0], &[0.0, 0.0, INF]),
            (&[2.0, INF], &[1.0, 0.0, 0.0]),
            (&[2.0, 1e300], &[1.0, 0.0, 0.0]),
            (&[1e300, 2.0], &[0.0, 0.0, 0.0]),
            (&[-1.0, 2.0], &[NAN; 3]),
            (&[1.0, -2.0], &[NAN; 3]),
            (&[NAN, 2.0], &[NAN; 3]),
        ],
    );
    check(
        &with_gradient("betainc(x[0], x[1], x[2])"),
        &[
            (&[1.0, 3.0, 0.0], &[0.0, 0.0, 0.0, 3.0]),
            (&[2.0, 3.0, 1.0], &[1.0, 0.0, 0.0, 0.0]),
            (&[2.0, 3.0, 1.5], &[NAN; 4]),
            (&[-2.0, 3.0, 0.5], &[NAN; 4]),
        ],
    );
    let halves =
        "fn f(a: [f64; n]) -> [f64; 2] { [gammainc(a[0], a[0]), betainc(a[0], a[0], 0.5)] }";
    check(halves, &[(&[1e40], &[0.5; 2]), (&[1e300], &[0.5; 2])]);
}

#[test]
fn the_ends_of_domains_give_infinities_and_beyond_them_is_nan() {
    let text = "fn f(p: [f64; n]) -> [f64; 4] { let p = p[0]; [ndtri(p), logit(p), atanh(2.0 * p - 1.0), -log1mexp(log(p))] }";
    check(
        text,
        &[
            (&[0.0], &[-INF, -INF, -INF, 0.0]),
            (&[1.0], &[INF; 4]),
            (&[1.5], &[NAN; 4]),
            (&[-0.5], &[NAN; 4]),
            (&[NAN], &[NAN; 4]),
        ],
    );
    let kinks = with_gradient("i0e(x[0]) + i1e(x[1]) + cbrt(x[2]) + acosh(x[3])");
    check(
        &kinks,
        &[(&[0.0, 0.0, 0.0, 1.0], &[1.0, 0.0, 0.5, INF, INF])],
    );
}
