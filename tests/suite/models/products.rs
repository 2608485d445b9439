//! Sums over examples that share matrices, which run a block at a time.

use cotangent::model::{Array, Function, Model, Value};
use cotangent::{Backend, ErrorKind, Optimisation, Options};
use cotangent_runtime::{Product, math::Level};

const SOURCE: &str = "
fn network(a: [f64; h, d], b: [f64; k, h], x: [f64; n, d], y: [i64; n]) -> f64 {
    sum(build(n, |i| {
        let z = matvec(b, tanh(matvec(a, x[i])));
        logsumexp(z) - z[y[i]]
    }))
}

fn attention(a: [f64; h, d], b: [f64; k, h], x: [f64; n, d], y: [i64; n]) -> f64 {
    sum(build(n, |i| {
        let scores = matvec(a, x[i]);
        let shares = exp(scores - logsumexp(scores));
        sum(powi(matvec(transpose(a), shares) - x[i], 2))
    }))
}

// The reverse adds to `hidden` on both sides of a product.
fn skipping(a: [f64; h, d], b: [f64; k, h], x: [f64; n, d], y: [i64; n]) -> f64 {
    sum(build(n, |i| {
        let hidden = sin(matvec(a, x[(7 * i) % n]));
        let z = cos(matvec(b, hidden) * hidden[i % h]);
        dot(z, z) * hidden[(3 * i) % h] + if y[i] > 0 { z[y[i]] } else { 0.0 }
    }))
}

fn curvature(a: [f64; h, d], b: [f64; k, h], x: [f64; n, d], y: [i64; n]) -> f64 {
    jvp(|a| network(a, b, x, y), a, cos(a)).1
}
";

fn matrix(rows: usize, columns: usize) -> Value {
    let element = |k| ((k * 389 + rows) % 1031) as f64 / 1031.0 - 0.5;
    let elements: Vec<f64> = (0..rows * columns).map(element).collect();
    Array::new(&[rows, columns], elements).unwrap().into()
}

fn arguments([n, d, h, k]: [usize; 4], label: impl Fn(usize) -> usize) -> Vec<Value> {
    let labels: Vec<i64> = (0..n).map(|i| label(i) as i64).collect();
    vec![matrix(h, d), matrix(k, h), matrix(n, d), labels.into()]
}

fn gradient(name: &str) -> Function {
    let function = Model::parse("m.ct", SOURCE).unwrap().function(name);
    function.unwrap().value_and_grad(&["a", "b", "x"]).unwrap()
}

fn floats(value: &Value) -> Vec<f64> {
    match value {
        Value::F64(x) => vec![*x],
        Value::Array(array) => array.as_slice::<f64>().unwrap().to_vec(),
        Value::Tuple(parts) => parts.iter().flat_map(floats).collect(),
        _ => unreachable!("a result of floats"),
    }
}

#[track_caller]
fn agrees_with_the_plain_loop(name: &str) {
    let function = gradient(name);
    let remarks = function.listing("remarks", &Options::new()).unwrap();
    let has_gemm = Product::is_supported(Level::host());
    assert_eq!(remarks.contains("a matrix product"), has_gemm, "{remarks}");
    let plain = Options::new().without(Optimisation::Fuse);
    let plain = function.compile_with(&plain).unwrap();
    let options = [
        Options::new(),
        Options::new().threads(2),
        Options::new().backend(Backend::Interpreter),
    ];
    for (options, most) in options.iter().zip([1100, 1100, 16]) {
        let batched = function.compile_with(options).unwrap();
        let counts = [0, 15, 16, 63, 64, 65, 1100]
            .into_iter()
            .filter(|&n| n <= most);
        let shapes = counts.map(|n| [n, 23, 9, 3]);
        for sizes in shapes.chain([[16, 0, 24, 8], [16, 1, 24, 8], [16, 22, 9, 3]]) {
            let arguments = arguments(sizes, |i| i % sizes[3]);
            let [found, expected] =
                [&batched, &plain].map(|f| floats(&f.call(&arguments).unwrap()));
            assert_eq!(found.len(), expected.len());
            for (found, expected) in found.iter().zip(&expected) {
                let is_close = (found - expected).abs() <= 1e-11 * (1.0 + expected.abs());
                assert!(is_close, "{sizes:?}: found {found}, expected {expected}");
            }
        }
    }
}

#[test]
fn layers_in_turn() {
    agrees_with_the_plain_loop("network");
}

#[test]
fn one_matrix_used_both_ways() {
    agrees_with_the_plain_loop("attention");
}

#[test]
fn a_total_that_is_open_across_a_product() {
    agrees_with_the_plain_loop("skipping");
}

#[test]
fn second_derivatives() {
    agrees_with_the_plain_loop("curvature");
}

#[test]
fn a_bad_index_in_the_last_block_is_named() {
    let arguments = arguments([130, 23, 9, 3], |i| if i == 129 { 77 } else { 0 });
    let error = (gradient("network").compile().unwrap().call(&arguments)).unwrap_err();
    assert_eq!((error.kind(), error.line()), (ErrorKind::Run, Some(5)));
    assert!(error.message().contains("77"), "{error}");
}
