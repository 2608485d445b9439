//! The peak memory and the allocations of native code.

use super::*;

const WORD: usize = size_of::<f64>();

fn usage(body: &str, expression: &str, n: usize) -> Usage {
    Native::new(&source(body, expression)).run(n)
}

/// Requires a peak of at most so many arrays of `n` numbers.
#[track_caller]
fn assert_linear(body: &str, expression: &str, n: usize, arrays: usize) {
    let peak = usage(body, expression, n).peak_bytes;
    assert!(
        peak <= arrays * n * WORD,
        "{peak} bytes for {expression} of {body}"
    );
}

#[test]
fn sums_over_all_pairs_take_linear_memory() {
    for body in [
        "log(sum(build((n, n), |i, j| exp(-powi(x[i] - x[j], 2)))))",
        "let y = sin(x); log(sum(build(n, |i| sum(build(i, |j| sqrt(1.0 + y[i] * y[j]))))))",
        "sin(sum(map(x, |a| log(sum(map(x, |b| exp(a * b)))))))",
        "logsumexp(build(n, |i| logsumexp(build(n, |j| x[i] * x[j]))))",
        "sin(sum(build(n, |i| minimum(build(n, |j| cos(x[i] + x[j]))))))",
        "sin(sum(build((n, n), |i, j| if i == j { 0.0 } else { 1.0 / abs(x[i] - x[j]) })))",
        "let y = build(n, |i| sum(build(n, |j| tanh(x[i] * x[j])))); dot(y, y)",
        "iterate(min(n, 2), 1.0, |t, _| sin(sum(build((n, n), |i, j| tanh(t * x[i] * x[j])))))",
        "sum(iterate(min(n, 2), x, |y, _| build(n, |i| sin(sum(build(n, |j| tanh(y[i] * y[j])))))))",
        "if x[0] > 0.0 { log(sum(build((n, n), |i, j| exp(x[i] * x[j])))) } else { 0.0 }",
        "log(sum(exp(build((n, n), |i, j| x[i] * x[j]))))",
        "log(sum(sum_inner(build((n, n), |i, j| exp(x[i] * x[j])))))",
        "logsumexp(build((n, n), |i, j| x[i] * x[j]))",
        "sin(maximum(build((n, n), |i, j| cos(x[i] - x[j]))))",
        "sin(sum(minimum_inner(build((n, n), |i, j| cos(x[i] - x[j])))))",
        "sin(norm(build((n, n), |i, j| cos(x[i] - x[j]))))",
        "iterate(n, 0.0, |t, i| t + sum(build(n, |j| tanh(x[i] * x[j]))))",
        "sin(iterate(n, 0.0, |t, i| iterate(n, t, |t, j| t + x[i] * x[j])))",
    ] {
        for expression in [VALUE, GRADIENT, TANGENT, FORWARD_OVER_REVERSE] {
            assert_linear(body, expression, 512, 24);
        }
    }
}

#[test]
fn a_jacobian_tapes_no_sum_that_outgrows_its_arrays() {
    for function in [
        "|p| p * sum(build(n * n, |i| exp(p[0] / (i + 1) as f64)))",
        "|p| grad(|p| sum(map(x, |a| log(sum(map(x, |b| exp(p[0] * a * b * p[1])))))), p)",
    ] {
        let body = format!("sum(jacobian({function}, slice(x, 0, min(n, 2))))");
        let peak = Native::new(&source(&body, VALUE)).run(1000).peak_bytes;
        assert!(peak < 1000 * 1000, "{function}: {peak} bytes");
    }
}

#[test]
fn writes_allocate_nothing() {
    for body in [
        "sum(iterate(n - 1, x, |a, i| update(a, i + 1, sin(a[i]) * a[i + 1])))",
        "sum(iterate(n, x, |a, i| if a[i] > 0.7 { update(a, i / 2, sin(a[i])) } else { a }))",
        "sum(iterate(n / 2, reshape(x, (2, n / 2)), |m, i| update(m, (1, i), m[0, i] * m[1, 0])))",
        "sum(iterate(n / 2, x, |a, i| reshape(update(reshape(a, (2, n / 2)), (1, i), sin(a[i])), n)))",
        "sum(iterate(n, (x, sin(x)), |(a, b), i| (update(b, i, sin(a[i / 2])), a)).0)",
        "sum(sin(iterate(n, x, |a, i| scatter_add(a, [i, i / 2], [x[i] * x[0], x[i]]))))",
        "sum(iterate(n, x, |a, i| recompute(|| update(a, i, sin(a[i / 2])))))",
        "let y = sin(x); iterate(n, (x, 0.0), |(a, t), i| (if t > 1.0 { x } else { y }, sin(t + a[i]))).1",
    ] {
        for expression in [VALUE, GRADIENT, FORWARD_OVER_REVERSE, REVERSE_OVER_REVERSE] {
            let native = Native::new(&source(body, expression));
            let [small, large] = [1000, 10_000].map(|n| native.run(n).allocations);
            assert_eq!(small, large, "{expression} of {body}");
        }
    }
}

/// A copy of the outer array would double the peak, since its rows take no room of their own.
#[test]
fn a_ragged_array_is_written_in_place_while_a_row_is_held() {
    let rows = "build(n, |i| slice(x, i, i + 1))";
    let peak = |step: &str| {
        let body = format!("sum(map(iterate(n - 1, {rows}, |r, i| {step}), |row| sum(row)))");
        usage(&body, VALUE, 4096).peak_bytes
    };
    let holding = peak("{ let row = r[i]; update(update(r, i, r[i + 1]), i + 1, row) }");
    assert_eq!(holding, peak("update(r, i, slice(x, 0, 1))"));
}

#[test]
fn the_temporaries_of_an_iteration_end_with_it() {
    let iteration = "let y = scan(x, t, |a, v| sin(a + v)); y[i] * y[n - 1]";
    let summed = format!("sin(sum(build(n, |i| {{ let t = x[i]; {iteration} }})))");
    assert_linear(
        &format!("iterate(n, 0.0, |t, i| {{ {iteration} }})"),
        VALUE,
        512,
        2,
    );
    // Eight iterations run side by side.
    assert_linear(&summed, VALUE, 512, 10);
    assert_linear(&summed, GRADIENT, 512, 24);
}

#[test]
fn recompute_between_two_loops_keeps_a_root_of_the_states() {
    let state = 256;
    let states = |root: usize, wrap: &str| {
        let inner = format!("iterate({root}, s, |s, _| s + 0.001 * sin(s * s[0]))");
        let inner = wrap.replace("STEPS", &inner);
        let usage = usage(
            &format!("sum(iterate({root}, x, |s, _| {inner}))"),
            GRADIENT,
            state,
        );
        (usage.peak_bytes / (state * WORD), usage.numbers)
    };
    for root in [32, 64, 128] {
        let (taped, expected) = states(root, "STEPS");
        let (recomputed, gradient) = states(root, "recompute(|| STEPS)");
        assert!(taped >= root * root, "{taped} states");
        assert!(
            recomputed <= 3 * root,
            "{recomputed} states for {root}² steps"
        );
        assert_eq!(gradient, expected);
    }
}

#[test]
fn the_gradient_of_a_cholesky_factor_keeps_a_few_matrices() {
    let n = 128;
    let matrix = "build((n, n), |i, j| if i == j { n as f64 } else { x[i] * x[j] })";
    assert_linear(
        &format!("sum(sin(cholesky({matrix})))"),
        GRADIENT,
        n,
        10 * n,
    );
}

#[test]
fn a_long_recurrence_that_seldom_reads_stores_nothing() {
    let step = "0.5 * s + sin(i as f64) + if i < n { x[i] } else { 0.0 }";
    assert_linear(
        &format!("iterate(n * n, 0.0, |s, i| {step})"),
        VALUE,
        512,
        1,
    );
}

#[test]
fn a_gradient_by_few_numbers_through_a_small_recurrence_keeps_no_tape() {
    let step = "(sqrt(a + b * s * s + v), t + log(s))";
    let loss = format!("|(a, b)| fold(x, (1.0, 0.0), |(s, t), v| {step}).1");
    let gradient = format!("{{ let (a, b) = grad({loss}, (0.3, 0.6)); [a, b] }}");
    let program = source("0.0", &gradient);
    let (found, taped) = (
        Native::new(&program).run(5000),
        interpret(&optimised(&program, Presence::Tracked), 5000),
    );
    assert!(found.peak_bytes < 1000, "{} bytes", found.peak_bytes);
    for (found, taped) in found.numbers.iter().zip(numbers(&taped.results)) {
        assert!((found / taped - 1.0).abs() < 1e-12, "{found}, {taped}");
    }
}

#[test]
fn a_tangent_that_overflows_leaves_the_gradient_to_the_tape() {
    // The tangent reaches 1e400 on its way to 1e200.
    let step = "s * if i < 2 { 1e200 } else if i == 2 { 1e-200 } else { 1.0 } + 0.0 * x[i]";
    let gradient = format!("[grad(|a| iterate(n, a, |s, i| {step}), 1e-300)]");
    let slope = Native::new(&source("0.0", &gradient)).run(20).numbers[0];
    assert!((slope / 1e200 - 1.0).abs() < 1e-14, "{slope}");
}

#[test]
fn a_recurrence_takes_the_buffers_of_its_temporaries_once() {
    let shifted = |v| format!("build(n, |i| sin({v}[i] * {v}[n - 1 - i]))");
    let [a, b, c] = ["v", "a", "b"].map(shifted);
    let body = format!("sum(iterate(n, x, |v, _| {{ let a = {a}; let b = {b}; {c} }}))");
    let allocations = Native::new(&source(&body, VALUE)).run(100).allocations;
    assert!((100..110).contains(&allocations), "{allocations}");
}
