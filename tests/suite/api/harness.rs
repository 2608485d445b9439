//! Holds both back ends to plain Rust and to finite differences.

use cotangent::Backend;
use cotangent::prelude::*;

/// Either side of the vector and block widths.
pub const LENGTHS: [usize; 13] = [0, 1, 2, 3, 4, 5, 7, 8, 9, 15, 16, 17, 257];

pub fn backends() -> [Options; 2] {
    [Backend::Interpreter, Backend::Native].map(|backend| Options::new().backend(backend))
}

#[track_caller]
pub fn both<A: Value, Y: Value, W: Value>(function: &Traced<A, Y, W>) -> [Compiled<A, Y>; 2] {
    backends().map(|options| function.compile_with(&options).unwrap())
}

/// Numbers between 0.1 and 0.9 that lie well apart, and differ from those of other seeds.
pub fn numbers(length: usize, seed: usize) -> Vec<f64> {
    let number = |i| (((i * 389 + seed * 7) % 1031) as f64 + 0.3 * seed as f64 % 1.0) / 1031.0;
    (0..length)
        .map(|i| 0.1 + 0.8 * number(i + 100 * seed + 50))
        .collect()
}

#[track_caller]
pub fn assert_close(found: &[f64], expected: &[f64], tolerance: f64, what: &str) {
    assert_eq!(found.len(), expected.len(), "{what}");
    let scale = expected.iter().fold(1.0, |scale, x| x.abs().max(scale));
    for (k, (found, expected)) in found.iter().zip(expected).enumerate() {
        let is_close = (found - expected).abs() <= tolerance * scale;
        assert!(
            is_close,
            "{what}, element {k}: found {found}, expected {expected}"
        );
    }
}

/// The central difference of a function along a direction.
pub fn difference(function: impl Fn(&[f64]) -> Vec<f64>, at: &[f64], along: &[f64]) -> Vec<f64> {
    const STEP: f64 = 1e-6;
    let [after, before] = [STEP, -STEP].map(|step| {
        let moved: Vec<f64> = at.iter().zip(along).map(|(x, dx)| x + step * dx).collect();
        function(&moved)
    });
    let slopes = after.iter().zip(before);
    slopes
        .map(|(after, before)| (after - before) / (2.0 * STEP))
        .collect()
}

/// Checks a function of two vectors of one length against the same function in plain Rust: its
/// value, its gradient, its forward derivative and its Hessian-vector product, at every length.
#[track_caller]
pub fn agree(traced: fn(Vector, Vector) -> Scalar, plain: fn(&[f64], &[f64]) -> f64) {
    let function = trace(traced).unwrap();
    let (values, gradients) = (both(&function), both(&function.value_and_grad()));
    let (tangents, products) = (both(&function.jvp()), both(&function.hvp()));
    for n in LENGTHS {
        let at = [numbers(n, 1), numbers(n, 2)].concat();
        let along = numbers(2 * n, 3);
        let (point, direction) = (at.split_at(n), along.split_at(n));
        let plain = |at: &[f64]| vec![plain(&at[..n], &at[n..])];
        let axis = |k| (0..2 * n).map(|j| f64::from(j == k)).collect::<Vec<_>>();
        let slopes: Vec<f64> = (0..2 * n)
            .map(|k| difference(plain, &at, &axis(k))[0])
            .collect();
        let results = [0, 1].map(|backend| {
            let what = |part| {
                format!(
                    "{part} at length {n}, {}",
                    ["interpreted", "native"][backend]
                )
            };
            let gradient_at = |at: &[f64]| {
                let (_, (dx, dy)) = gradients[backend].call(at.split_at(n)).unwrap();
                [dx, dy].concat()
            };
            let (value, gradient) = (gradients[backend].call(point).unwrap().0, gradient_at(&at));
            let (again, tangent) = tangents[backend].call((point, direction)).unwrap();
            let (hx, hy) = products[backend].call((point, direction)).unwrap();
            let product = [hx, hy].concat();
            for value in [values[backend].call(point).unwrap(), value, again] {
                assert_close(&[value], &plain(&at), 1e-12, &what("value"));
            }
            assert_close(&gradient, &slopes, 1e-5, &what("gradient"));
            let inner = gradient.iter().zip(&along).map(|(g, d)| g * d).sum();
            assert_close(&[tangent], &[inner], 1e-11, &what("tangent"));
            let expected = difference(gradient_at, &at, &along);
            assert_close(&product, &expected, 1e-5, &what("Hessian product"));
            [gradient, product]
        });
        for (native, interpreted) in results[1].iter().zip(&results[0]) {
            assert_close(
                native,
                interpreted,
                1e-11,
                &format!("back ends at length {n}"),
            );
        }
    }
}
