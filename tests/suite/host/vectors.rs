//! Every width of vector gives what the interpreter does, at every length.

use cotangent::model::{Compiled, Model, Value};
use cotangent::{Backend, CpuLevel, Optimisation, Options};

/// Enough for two of the widest blocks, and every remainder.
const LONGEST: usize = 70;

const FLOATS: [f64; 13] = [
    0.0,
    -0.0,
    1.0,
    -2.5,
    3.5,
    0.1,
    -3e9,
    9.3e18,
    -1e300,
    1e-310,
    f64::INFINITY,
    f64::NEG_INFINITY,
    f64::NAN,
];
const INTS: [i64; 11] = [
    0,
    1,
    -1,
    3,
    -7,
    63,
    1 << 31,
    (1 << 53) + 1,
    -(1 << 40) - 1,
    i64::MAX,
    i64::MIN,
];

fn natives() -> [Options; 4] {
    [
        Options::new(),
        Options::new().max_cpu_level(CpuLevel::Avx2),
        Options::new().without(Optimisation::WideVectors),
        Options::new().max_cpu_level(CpuLevel::Baseline),
    ]
}

fn compile(body: &str, result: &str, options: &Options) -> Compiled {
    let text = format!(
        "fn f(a: [f64; n], b: [f64; n], p: [i64; n], q: [i64; n], at: [i64; n], w: [f64; n]) -> {result} {{ {body} }}"
    );
    let function = Model::parse("m.ct", &text).and_then(|model| model.last_function());
    let compiled = function.and_then(|function| function.compile_with(options));
    compiled.unwrap_or_else(|error| panic!("{text}\n{error}"))
}

/// Over all the lengths, each number meets each other one.
fn arguments(n: usize) -> Vec<Value> {
    fn cycle<T: Copy>(numbers: &[T], from: usize, n: usize) -> Vec<T> {
        numbers.iter().cycle().skip(from).take(n).copied().collect()
    }
    let at: Vec<i64> = (0..n).map(|i| (i * i % n) as i64).collect();
    let [a, b] = [0, n].map(|from| cycle(&FLOATS, from, n).into());
    let [p, q] = [0, n].map(|from| cycle(&INTS, from, n).into());
    let exact = cycle(&[1.0, -2.0, 0.5, -1.0, 2.0, -0.5, 4.0], n, n);
    vec![a, b, p, q, at.into(), exact.into()]
}

/// As text, in which every NaN is the same and zeros have their signs.
fn outcome(function: &Compiled, arguments: &[Value]) -> String {
    format!(
        "{:?}",
        function
            .call(arguments)
            .map_err(|error| error.message().to_owned())
    )
}

#[track_caller]
fn assert_agree(body: &str, result: &str, inputs: &[Vec<Value>]) {
    let reference = compile(body, result, &Options::new().backend(Backend::Interpreter));
    let expected: Vec<String> = inputs
        .iter()
        .map(|input| outcome(&reference, input))
        .collect();
    for options in natives() {
        let native = compile(body, result, &options);
        for (input, expected) in inputs.iter().zip(&expected) {
            assert_eq!(&outcome(&native, input), expected, "{body}\n{options:?}");
        }
    }
}

#[track_caller]
fn assert_agree_at_each_length(body: &str, result: &str) {
    assert_agree(body, result, &Vec::from_iter((0..=LONGEST).map(arguments)));
}

/// With their types, on `x` and `y`, which are floats, and the integers `u` and `v`.
const OPERATIONS: [(&str, &str); 12] = [
    ("(x + y, x - y, x * y, x / y)", "(f64, f64, f64, f64)"),
    (
        "(-x, abs(x), sqrt(x), floor(x), ceil(x))",
        "(f64, f64, f64, f64, f64)",
    ),
    (
        "(max(x, y), min(x, y), if x < y { x } else { 0.0 })",
        "(f64, f64, f64)",
    ),
    (
        "(x == y, x != y, x <= y, !(x < y), (x < y) == (u < v))",
        "(bool, bool, bool, bool, bool)",
    ),
    (
        "(u + v, u - v, u * v, u * 24, -u, abs(u))",
        "(i64, i64, i64, i64, i64, i64)",
    ),
    (
        "(u / (v | 1), u % (v | 1), u / 8, max(u, v), min(u, v))",
        "(i64, i64, i64, i64, i64)",
    ),
    (
        "(u & v, u | v, u ^ v, u << v, u >> v, u >> 5, u >> q[0])",
        "(i64, i64, i64, i64, i64, i64, i64)",
    ),
    (
        "(u == v, u != v, u <= v, if x < y { u < v } else { v < 3 })",
        "(bool, bool, bool, bool)",
    ),
    (
        "(u as f64, x as i64, x as f32, u as f32)",
        "(f64, i64, f32, f32)",
    ),
    ("(x as i32, u as i32, (x < y) as i64)", "(i32, i32, i64)"),
    (
        "(a[at[i]], p[at[i]], b[n - 1 - i], b[i / 2])",
        "(f64, i64, f64, f64)",
    ),
    (
        "if i + 3 < n && x < y { (a[i + 3], q[i + 1]) } else { (y, u) }",
        "(f64, i64)",
    ),
];

const ELEMENTS: &str = "let (x, y, u, v) = (a[i], b[i], p[i], q[i]);";

#[test]
fn each_operation_in_lanes() {
    for (operation, ty) in OPERATIONS {
        let body = format!("build(n, |i| {{ {ELEMENTS} {operation} }})");
        assert_agree_at_each_length(&body, &format!("[{ty}; n]"));
    }
}

/// The outer loop is a recurrence, so its own work is the scalar code of a nest with lanes.
#[test]
fn each_operation_beside_lanes() {
    for (operation, ty) in OPERATIONS {
        let body = format!(
            "if n == 0 {{ build(n, |i| {{ {ELEMENTS} ({operation}, 0) }}) }} else {{
                let first = {{ let i = 0; {ELEMENTS} {operation} }};
                scan(build(n, |i| i), (first, 0), |(_, total), i| {{
                    {ELEMENTS} ({operation}, sum(map(p, |w| w ^ total)))
                }})
            }}"
        );
        assert_agree_at_each_length(&body, &format!("[({ty}, i64); n]"));
    }
}

#[test]
fn lanes_past_the_end_count_for_nothing() {
    for (body, result) in [
        ("sum(map(at, |k| (k + 1) as f64))", "f64"),
        ("sum(map(at, |k| 3 * k + 1))", "i64"),
        ("maximum(map(at, |k| -1.0 - k as f64))", "f64"),
        ("argmin(map(at, |k| 100 - k))", "i64"),
        ("(argmax(a), argmin(b))", "(i64, i64)"),
        (
            "map(at, |k| (k as f32, k as i32, k > 3))",
            "[(f32, i32, bool); n]",
        ),
        ("build((n, 3), |i, j| a[i] + j as f64)", "[f64; n, 3]"),
        (
            "grad(|a| sum(build(n, |i| a[at[i]] * (i as f64) + a[n - 1 - i])), a)",
            "[f64; n]",
        ),
        ("build(n, |i| fold(at, i, |s, k| 3 * s + k))", "[i64; n]"),
    ] {
        assert_agree_at_each_length(body, result);
    }
}

/// No sum or product of `w` is rounded, however it is grouped.
#[test]
fn kernels_and_their_gradients_on_a_long_vector_and_on_short_rows() {
    for kernel in [
        "fold_inner(w, 1.0, |x, y| x * y)",
        "fold_inner_commutative(w, 1.0, |x, y| x * y)",
        "sum(w * w) + maximum(w)",
        "sum(fold_inner(m, 1.0, |x, y| x * y))",
        "sum(powi(sum_inner(m), 2)) + sum(maximum_inner(m))",
        "sum(build(len(m), |i| powi(dot(m[i], m[0]), 2)))",
    ] {
        let rows = "let k = 1 + n / 8; let m = reshape(slice(w, 0, n / k * k), (n / k, k));";
        let function = format!("|w| {{ {rows} {kernel} }}");
        let body = format!("({{ {rows} {kernel} }}, grad({function}, w))");
        let inputs = Vec::from_iter((1..=LONGEST).map(arguments));
        assert_agree(&body, "(f64, [f64; n])", &inputs);
    }
}

#[test]
fn the_first_index_out_of_bounds_is_the_one_reported() {
    let with_faults = |first: usize| {
        let mut arguments = arguments(LONGEST);
        let index = |i| if i < first { 0 } else { (LONGEST + i) as i64 };
        arguments[4] = Vec::from_iter((0..LONGEST).map(index)).into();
        arguments
    };
    let inputs = Vec::from_iter((0..=LONGEST).map(with_faults));
    assert_agree("map(at, |k| p[k])", "[i64; n]", &inputs);
    assert_agree(
        "build(n, |i| if a[i] < 1.0 { p[-at[i]] } else { 0 })",
        "[i64; n]",
        &inputs,
    );
}

#[test]
fn registers_are_as_wide_as_the_options_allow() {
    let squares = cotangent::trace(|x: cotangent::prelude::Vector| x.dot(x)).unwrap();
    let widest = |options: &Options| {
        let code = squares.listing("asm", options).unwrap();
        ["zmm", "ymm"].into_iter().find(|name| code.contains(name))
    };
    let [_, _, portable, baseline] = natives().each_ref().map(widest);
    assert_eq!([portable, baseline], [None; 2]);
    #[cfg(target_arch = "x86_64")]
    if is_x86_feature_detected!("avx2") {
        let has_512 = is_x86_feature_detected!("avx512vl");
        assert_eq!(
            widest(&natives()[0]),
            Some(if has_512 { "zmm" } else { "ymm" })
        );
        assert_eq!(widest(&natives()[1]), Some("ymm"));
    }
}
