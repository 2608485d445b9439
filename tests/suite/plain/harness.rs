//! Compares a traced function with the plain one.

use cotangent::Int;
use cotangent::prelude::*;

use crate::api::harness::{assert_close, both, numbers};

/// Declares functions of `(&[f64], usize)`, and for each a test of its value and its gradient.
macro_rules! cases {
    ($($(#[$attribute:meta])* fn $name:ident $parameters:tt -> f64 $body:block)*) => {
        $(
            $(#[$attribute])*
            #[cotangent::differentiable]
            fn $name $parameters -> f64 $body
        )*

        mod agrees {$(
            #[test]
            fn $name() {
                $crate::plain::harness::agree(super::$name::traced, super::$name);
            }
        )*}
    };
}
pub(super) use cases;

#[track_caller]
pub fn agree(traced: fn(Vector, Int<usize>) -> Scalar, plain: fn(&[f64], usize) -> f64) {
    let function = trace(traced).unwrap().wrt(|(x, _)| x);
    for gradient in both(&function.value_and_grad()) {
        for (length, n) in [(4, 0), (5, 1), (9, 3), (21, 4)] {
            let (x, what) = (numbers(length, n), format!("at length {length}"));
            let (value, slopes) = gradient.call((&x, n)).unwrap();
            assert_close(&[value], &[plain(&x, n)], 1e-12, &what);
            let moved = |k: usize, step: f64| {
                let mut x = x.clone();
                x[k] += step;
                plain(&x, n)
            };
            let slope = |k| (moved(k, 1e-6) - moved(k, -1e-6)) / 2e-6;
            assert_close(
                &slopes,
                &Vec::from_iter((0..length).map(slope)),
                1e-5,
                &what,
            );
        }
    }
}
