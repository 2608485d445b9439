//! The transforms, and the attributes that choose them.

use cotangent::Result;
use cotangent::model::Model;
use cotangent::prelude::*;
use cotangent::stats::*;

use super::assert_close;
use crate::models::rejected::refused;

const FREE: [f64; 6] = [0.3, -1.2, 0.7, 2.0, -0.4, 0.1];

/// `constrain` gives the independent elements of the value, in an order that makes the Jacobian
/// triangular, then the log-Jacobian, and the free numbers again.
fn check(constrain: impl Fn(Vector) -> (Vector, Scalar, Vector)) -> Result<()> {
    let function = |u: Vector| {
        let slopes = jacobian(|u| constrain(u).0, u);
        let (_, log_jacobian, again) = constrain(u);
        let expected = build(u.len(), |i| slopes.at((i, i)).abs().ln()).sum();
        (expected, log_jacobian, again)
    };
    let (expected, log_jacobian, again) = trace(function)?.compile()?.call(FREE)?;
    assert_close(&[expected], &[log_jacobian], 1e-13, "the log-Jacobian");
    assert_close(&FREE, &again, 1e-13, "the inverse");
    Ok(())
}

#[test]
fn bounds() -> Result<()> {
    const INFINITY: f64 = f64::INFINITY;
    check(|u| {
        let lo = constant(&[-1.0, 2.0, -INFINITY, -INFINITY, 0.0, 0.0][..]);
        let hi = constant(&[3.0, INFINITY, 5.0, INFINITY, 1.0, 0.5][..]);
        let (x, log_jacobian) = constrain_bounded(u, lo, hi);
        (x, log_jacobian, unconstrain_bounded(x, lo, hi))
    })?;
    let near = trace(|u: Scalar| {
        let (x, log_jacobian) = constrain_bounded(u, -1.0, 0.0);
        (x, log_jacobian, unconstrain_bounded(x, -1.0, 0.0))
    })?;
    let (x, log_jacobian, again) = near.compile()?.call(100.0)?;
    assert_close(
        &[-(-100_f64).exp(), -100.0, 100.0],
        &[x, log_jacobian, again],
        1e-14,
        "",
    );
    Ok(())
}

#[test]
fn crossed_bounds_allow_no_value() -> Result<()> {
    let value = trace(|u: Scalar| constrain_bounded(u, 2.0, 1.0).0)?;
    assert!(value.compile()?.call(0.3)?.is_nan());
    Ok(())
}

#[test]
fn ordered_simplex_and_correlation() -> Result<()> {
    check(|u| {
        let (x, log_jacobian) = constrain_ordered(u);
        (x, log_jacobian, unconstrain_ordered(x))
    })?;
    check(|u| {
        let (x, log_jacobian) = constrain_simplex(u);
        (x.slice(0, u.len()), log_jacobian, unconstrain_simplex(x))
    })?;
    check(|u| {
        let (l, log_jacobian) = constrain_cholesky_corr(u, 4);
        let below = [(1, 0), (2, 0), (2, 1), (3, 0), (3, 1), (3, 2)].map(|at: (i64, i64)| l.at(at));
        (array(below), log_jacobian, unconstrain_cholesky_corr(l))
    })
}

#[test]
fn a_value_that_breaks_its_constraint_has_no_free_numbers() -> Result<()> {
    let inverses = trace(|x: Vector| {
        let l = x.reshape((2, 2));
        [
            unconstrain_bounded(x, 0.3, 1.0),
            unconstrain_ordered(x),
            unconstrain_simplex(x),
            unconstrain_cholesky_corr(l),
        ]
    })?;
    for free in inverses.compile()?.call([1.0, 0.0, 0.5, 0.5])? {
        assert!(free.iter().any(|u| !u.is_finite()), "{free:?}");
    }
    let short = trace(|u: Vector| constrain_cholesky_corr(u, 3).0)?.compile()?;
    assert!(
        short
            .call([0.0, 0.0])
            .unwrap_err()
            .message()
            .contains("2 and 3")
    );
    Ok(())
}

#[test]
fn attributes() {
    let source = "fn f(
        #[lower(0.0)] #[upper(1.0)] a: f64, #[lower(-a), upper(maximum(y) / n as f64)] b: [f64; 2],
        #[lower(y)] c: [f64; n], #[simplex] d: [f32; 2, 3], #[cholesky_corr] e: [f64; 2, 2], y: [f64; n],
    ) {}";
    Model::parse("m.ct", source).unwrap();
    for (parameter, phrase) in [
        ("#[positive] x: f64", "unknown constraint `positive`"),
        ("#[lower] x: f64", "`#[lower(0.0)]`"),
        ("#[lower(0)] x: f64", "write `0.0`"),
        ("#[lower(x)] x: f64", "itself"),
        ("#[lower([0.0])] x: f64", "the bound of `x`"),
        ("#[lower(0.0)] x: i64", "floats"),
        ("#[simplex] x: f64", "a vector"),
        ("#[cholesky_corr] x: [f64; n]", "a matrix"),
        ("#[ordered] #[lower(0.0)] x: [f64; n]", "one constraint"),
    ] {
        refused(&format!("fn f({parameter}) {{}}"), &[phrase]);
    }
}
