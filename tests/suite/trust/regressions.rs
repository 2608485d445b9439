//! Faults that random programs found.

use cotangent::ErrorKind;
use cotangent::model::Value;

use super::{each_setting, function};

/// The body's outcome where `x` is `[1, 2, 3]`, under each setting.
#[track_caller]
fn assert_outcome(body: &str, expected: Result<Value, ErrorKind>) {
    let f = function(&format!("fn f(x: [f64; n]) -> f64 {{ {body} }}"));
    for options in each_setting() {
        let f = f.compile_with(&options).unwrap();
        let outcome = f.call(&[vec![1.0, 2.0, 3.0].into()]);
        assert_eq!(
            outcome.map_err(|error| error.kind()),
            expected,
            "{options:?}"
        );
    }
}

#[track_caller]
fn assert_gives(body: &str, expected: f64) {
    assert_outcome(body, Ok(Value::F64(expected)));
}

#[track_caller]
fn assert_fails(body: &str) {
    assert_outcome(body, Err(ErrorKind::Run));
}

#[test]
fn a_rule_is_differentiated_where_its_cotangent_is_zero() {
    let rule = "let g = |a| custom_vjp(a, |a| (a * a, a), |a, d| 2.0 * a * d);";
    let outer = "custom_vjp(a, |a| (g(a), a), |a, d| vjp(g, a, d).1)";
    assert_gives(&format!("{rule} jvp(|a| {outer}, x[2], 1.0).1"), 6.0);
    assert_gives(
        &format!("{rule} grad(|w| grad(|a| w * g(a), x[2]), x[0] - 1.0)"),
        6.0,
    );
}

#[test]
fn a_rule_may_capture_a_length() {
    let rule = "custom_vjp(v[0], |a| (a * len(v) as f64, ()), |_, d| d * len(v) as f64)";
    assert_gives(&format!("grad(|v| {rule}, x)[0]"), 3.0);
}

#[test]
fn an_array_hoisted_under_a_guard_has_a_tangent() {
    let rule = "let g = |v| build((n, 4), |i, _| v[i]);
        let m = custom_vjp(v, |v| (g(v), v), |v, d| vjp(g, v, d).1);";
    let side = "if sum(m) > 0.1 { Left(v) } else { Right(build(4, |_| sum(v))) }";
    let arms = "Left(w) => build((n, 2), |i, _| w[i]), Right(_) => build((n, 2), |_, _| sum(m))";
    let rows = format!("|v| {{ {rule} build(n, |_| match {side} {{ {arms} }}) }}");
    assert_gives(&format!("sum(jvp({rows}, x, x).1[2])"), 12.0);
}

#[test]
fn a_branch_may_give_one_small_array_on_both_sides() {
    let same = "if x[0] > 0.1 { build(2, |i| i) } else { build(2, |i| i) }";
    assert_gives(&format!("x[maximum({same})]"), 2.0);
}

#[test]
fn nothing_hoisted_from_a_loop_without_trips_is_read() {
    let cube = "build((n - 3, 3, 4), |_, _, k| if n > 0 { x[k % n] } else { 0.5 })";
    assert_gives(&format!("sum(sum_inner({cube}))"), 0.0);
    let matrix = "build((3, 3), |i, j| if i == j { 4.0 } else { sin(x[j]) })";
    let solved = format!("solve_lower(cholesky({matrix}), x)");
    assert_gives(
        &format!("sum(build(x[0] as i64 - 1, |_| sum({solved})))"),
        0.0,
    );
}

#[test]
fn a_size_check_outlives_the_code_that_it_emptied() {
    let dots = "build((n, 4), |_, k| dot(replicate(k, a), x))";
    assert_fails(&format!("jvp(|a| logsumexp({dots}), x[0], 1.0).1"));
}

#[test]
fn a_gradient_fails_on_an_index_into_a_build_that_was_inlined() {
    for read in [
        "if a > 0.1 { replicate(n, a)[3] } else { a }",
        "if a > 0.1 { sum(build(n, |i| replicate(n - 3, a)[i])) } else { a }",
        "iterate(n, a, |s, i| replicate(n, s)[i * i] + a)",
    ] {
        assert_fails(&format!("grad(|a| {read}, x[0])"));
    }
}

#[test]
fn a_replaced_row_of_ragged_elements_keeps_their_shapes() {
    let cells = "build((2, 2), |_, j| slice(v, 0, j + 2))";
    let later = "sum(update(m, 0, replicate(2, [sum(m[0, 1])]))[0, 0]) + sum(m[0, 0])";
    assert_gives(
        &format!("sum(grad(|v| {{ let m = {cells}; {later} }}, x))"),
        5.0,
    );
}

#[test]
fn a_loop_whose_result_is_known_still_fails() {
    assert_fails("iterate(n, x[0], |s, i| replicate(n, s)[i * i])");
    assert_fails("sum(build(n, |i| replicate(n, x[0])[i * i]))");
}

#[test]
fn a_recomputed_region_adds_to_an_outer_total_only_once() {
    let total = "let g = |m| recompute(|| sum(build(n, |_| sum(m))));";
    let rule = "custom_vjp(build((n, 3), |i, _| v[i]), |m| (g(m), m), |m, d| vjp(g, m, d).1)";
    assert_gives(&format!("{total} jvp(|v| {rule}, x, x).1"), 54.0);
}

#[test]
fn a_lane_that_repeats_a_trip_still_adds_to_its_own_total() {
    let term = "|v| if i % 2 == 0 { sum(v * v) } else { v[i % n] }";
    // `exp` makes the loop worth a padded block.
    let slopes = format!("build(n, |i| exp(0.0 * s[i]) * sum(grad({term}, x + s[i])))");
    assert_gives(&format!("iterate(n, x, |s, _| {slopes})[2]"), 1164.0);
}

#[test]
fn a_size_check_outlives_unpacking_the_branch_that_it_checks() {
    for chosen in [
        "if x[0] > 0.0 { [x[0], x[1], x[2]] } else { [x[1], x[0]] }",
        "if x[0] > 0.0 { x } else { [x[1], x[0]] }",
    ] {
        assert_fails(&format!("dot([x[1], x[2]], {chosen})"));
    }
}

#[test]
fn a_while_loop_takes_no_room_for_large_rows_that_it_never_makes() {
    let step = "|(k, s)| (k + 1, iterate(100000, s, |t, _| sin(t)))";
    let last = format!("while_loop((0, a), |(k, _)| k < m, {step}).1");
    let source = format!("fn f(a: f64, m: i64) -> f64 {{ grad(|a| {last}, a) }}");
    let f = function(&source).compile().unwrap();
    let mut workspace = cotangent::Workspace::new();
    workspace.set_memory_limit(8 * 800_000);
    let slope = f.call_with(&mut workspace, &[0.0.into(), Value::I64(1)]);
    assert_eq!(slope.unwrap(), Value::F64(1.0));
}

#[test]
fn an_update_of_an_array_that_is_known_to_be_empty_fails() {
    assert_fails("sum(build(1, |i| sum(update(build(i, |j| x[j]), i, 2.0))))");
}

#[test]
fn a_derivative_does_not_fail_ahead_of_a_later_check_of_sizes() {
    for slopes in [
        "build(n, |i| sum(grad(|v| if i % 2 == 0 { dot(v, v) * v[i] } else { v[i] }, x + i as f64)))",
        "build(n, |i| jvp(|a| (if a > 0.0 { x } else { a * x })[i], x[i], 1.0).1)",
    ] {
        let f = function(&format!(
            "fn f(x: [f64; n], y: [f64; m]) -> f64 {{ dot(slice(y, 0, 1), sin({slopes})) }}"
        ));
        for options in each_setting() {
            let x = Value::from(vec![1.0, 2.0, 3.0]);
            let error = f
                .compile_with(&options)
                .unwrap()
                .call(&[x.clone(), x])
                .unwrap_err();
            assert!(
                error.message().contains("sizes disagree"),
                "{error}, with {options:?}"
            );
        }
    }
}

#[test]
fn no_read_fails_ahead_of_the_check_that_it_rests_on() {
    let (sizes, slice) = ("sizes disagree", "the slice ends");
    let three = "build(3, |j| 0.5 * j as f64)";
    let either = "if sum(x) > 0.0 { x } else { [sum(x), 1.0] }";
    for (body, cause) in [
        // The check equates a loop's index with a size.
        (
            "sum(build(n, |i| max(dot(build(i, |j| 1.0), x), x[i])))",
            sizes,
        ),
        (
            "sum(build(n, |i| dot(x, build(i + 1, |j| x[i] * x[j % n]))))",
            sizes,
        ),
        // Bounds are checked before the loop.
        (
            "sum(build(m, |i| if m < 0 { x[i % n] } else { dot(x, build(9, |j| 1.0)) }))",
            sizes,
        ),
        ("sum(build(m, |i| sum(slice(x, i, i + 2))))", slice),
        // The check leaves the loop under a guard.
        (&format!("sum(build(m, |i| dot({three}, {either})))"), sizes),
        // The reverse of a branch is the same in every iteration, but the branch is not.
        (
            &format!(
                "x[0] * sum(build(m, |i| grad(|a| dot({three}, if a > 0.0 {{ x }} else {{ [a, i as f64] }}), -x[0])))"
            ),
            sizes,
        ),
        // A derivative runs the branch again, or takes the place of an earlier loop.
        (
            "if x[0] > 0.0 { dot(build(m, |j| x[0]), x) } else { 0.0 }",
            sizes,
        ),
        (
            &format!("if x[0] > 0.0 {{ dot(sin(x), {three}) }} else {{ 0.0 }}"),
            sizes,
        ),
        (&format!("sum(x) + dot({three}, {either})"), sizes),
    ] {
        for result in ["f(x, m)", "sum(grad(|x| f(x, m), x))"] {
            let f = function(&format!(
                "fn f(x: [f64; n], m: i64) -> f64 {{ {body} }}
                 fn g(x: [f64; n], m: i64) -> f64 {{ {result} }}"
            ));
            for options in each_setting() {
                let arguments = [Value::from(vec![1.0, 2.0]), Value::I64(5)];
                let outcome = f.compile_with(&options).unwrap().call(&arguments);
                let error = outcome.expect_err(body);
                assert!(
                    error.message().contains(cause),
                    "{result} of {body}: {error}"
                );
            }
        }
    }
}

#[test]
fn a_loop_that_only_copies_keeps_its_checks() {
    let pairs = "build(n, |i| build(i + 1, |j| (x[i], 2.0 * x[i]))[(3.0 * x[i]) as i64])";
    let twice =
        "if sum(a) > 0.0 { sum(b) * sum(build((8, n), |i, j| b[j] * a[i % n])) } else { 0.0 }";
    assert_fails(&format!(
        "let p = {pairs}; let (a, b) = (map(p, |v| v.0), map(p, |v| v.1)); {twice}"
    ));
}
