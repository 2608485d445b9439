//! What small arrays and constant zeros become.

use crate::contain::contained;
use crate::ir::*;
use crate::pipeline::{self, Presence};
use crate::settings::Settings;
use crate::syntax::Module;

/// Gaussian elimination with partial pivoting, for any size.
const PIVOTED: &str = "fn pivoted(a: [f64; n, n], b: [f64; n]) -> [f64; n] {
    let (u, c) = iterate(n, (a, b), |(u, c), k| {
        let p = k + argmax(build(n - k, |i| abs(u[k + i, k])));
        let from = |i| if i == k { p } else if i == p { k } else { i };
        let by = |i| if i > k { u[from(i), k] / u[p, k] } else { 0.0 };
        (build((n, n), |i, j| u[from(i), j] - by(i) * u[p, j]), build(n, |i| c[from(i)] - by(i) * c[p]))
    });
    iterate(n, c, |x, k| {
        let i = n - 1 - k;
        update(x, i, (x[i] - dot(slice(u[i], i + 1, n), slice(x, i + 1, n))) / u[i, i])
    })
}";

/// The optimised program of an expression in a vector `x` of length `n`.
fn optimised(result: &str, body: &str, presence: Presence) -> Program {
    let text = format!("{PIVOTED}\nfn f(x: [f64; n]) -> {result} {{ {body} }}");
    let built = Module::new("small.ct", &text).and_then(|module| module.build(1));
    let source = built.unwrap_or_else(|error| panic!("{error}")).program;
    let run = || pipeline::run(source, presence, &Settings::default(), &mut |_, _| {});
    contained(|| Ok(run().unwrap())).unwrap()
}

fn loops(program: &Program) -> Vec<&Loop> {
    let mut loops = Vec::new();
    program.body.walk(&mut |stmt| loops.extend(stmt.as_loop()));
    loops
}

fn count(region: &Region, wanted: Prim) -> usize {
    let mut count = 0;
    region.walk(&mut |stmt| count += usize::from(stmt.prim().is_some_and(|p| *p.0 == wanted)));
    count
}

#[track_caller]
fn assert_in_registers(program: &Program) {
    let mut makes_array = |stmt: &Stmt| {
        stmt.results
            .iter()
            .any(|&v| !program.vars.ty(v).is_scalar())
    };
    for looped in loops(program) {
        let carries_array = looped.carried().any(|c| !program.vars.ty(c.0).is_scalar());
        let is_scalar = !carries_array && !looped.has_loops() && !looped.body.any(&mut makes_array);
        assert!(is_scalar, "{program}");
    }
}

#[test]
fn elimination_with_pivoting_stays_in_registers() {
    for size in [2, 3, 4] {
        let matrix = format!("build(({size}, {size}), |i, j| v * (i * j) as f64 + (i + j) as f64)");
        let f = format!("sum(map(x, |v| sum(pivoted({matrix}, replicate({size}, v)))))");
        let gradient = optimised("[f64; _]", &format!("grad(|x| {f}, x)"), Presence::Ignored);
        assert_in_registers(&gradient);
    }
}

#[test]
fn a_matrix_that_a_recurrence_carries_stays_in_registers() {
    for size in [3, 5] {
        let start = format!("build(({size}, {size}), |i, j| x[0] + (i - j) as f64)");
        let f = format!("sum(fold(x, {start}, |m, v| v * matmul(m, transpose(m))))");
        let gradient = optimised("[f64; _]", &format!("grad(|x| {f}, x)"), Presence::Ignored);
        assert_in_registers(&gradient);
    }
}

#[test]
fn arrays_that_take_their_sizes_from_each_other_stay_in_registers() {
    let body = "sum(fold(x, ([x[0], 1.0], [2.0, x[1]]), |(a, b), v| (v * b, sin(a))).0)";
    assert_in_registers(&optimised("f64", body, Presence::Ignored));
}

#[test]
fn stacked_jacobians_have_constant_sizes() {
    let body = "stack(map(x, |v| jacobian(|p| [p[0] * p[1], sin(p[1])], [v, 2.0 * v])))";
    let program = optimised("[f64; _, _, _]", body, Presence::Ignored);
    let [looped] = loops(&program)[..] else {
        panic!("{program}");
    };
    let sizes = looped.outputs[0].row_dims().iter();
    assert!(sizes.map(|&size| program.vars.int(size)).eq([Some(2); 2]));
}

#[test]
fn the_fast_version_drops_products_by_zero_and_tests_only_the_last_state() {
    let matrix = "build((4, 4), |i, j| if i == j { v } else if j == i + 1 { 0.5 } else { 0.0 })";
    let body = format!("sum(fold(x, replicate(4, x[0]), |s, v| matvec({matrix}, s)))");
    let [fast, fallback] =
        [Presence::Ignored, Presence::Tracked].map(|p| optimised("f64", &body, p));
    let products = |program| count(&loops(program)[0].body, Prim::Binary(Binary::Mul));
    assert_eq!((products(&fast), products(&fallback)), (7, 11));
    let guards = |region| count(region, Prim::Check(Failure::Fallback));
    let looped = loops(&fast)[0];
    assert_eq!((guards(&fast.body), guards(&looped.body)), (1, 0));
    assert_eq!(looped.outputs.len(), 4);
}

#[test]
fn a_while_loop_tests_its_factors_in_each_iteration() {
    let body = "while_loop((x[0], x[1]), |s| s.0 < 9.0, |(a, b)| (1.0 + a + 0.0 * b, b * b)).0";
    let fast = optimised("f64", body, Presence::Ignored);
    let guards = count(&loops(&fast)[0].body, Prim::Check(Failure::Fallback));
    assert_eq!(guards, 1, "{fast}");
}

#[test]
fn a_few_directions_through_a_recurrence_keep_no_tape() {
    let orbit = "fold(x, (p[0], 0.5), |(a, b), v| (b * p[1] + v, a * b - p[2]))";
    let body =
        format!("jacobian(|p| {{ let (a, b) = {orbit}; [a, b, a * b] }}, [x[0], x[1], x[2]])");
    let program = optimised("[f64; _, _]", &body, Presence::Ignored);
    let mut recurrences = loops(&program);
    recurrences.retain(|looped| !looped.is_parallel());
    let [recurrence] = recurrences[..] else {
        panic!("{program}");
    };
    assert!(
        !recurrence.outputs.iter().any(Output::is_array),
        "{program}"
    );
}

#[test]
fn a_function_and_its_jacobian_share_their_calls() {
    let g = "|v| build(6, |k| v[k % 3] * v[(k + 1) % 3] * (k + 2) as f64) * sin(v[0])";
    let at = "[x[i], x[i] + 1.0, x[i] * x[i]]";
    let body =
        format!("(build(n, |i| sum(({g})({at}))), build(n, |i| sum(abs(jacobian({g}, {at})))))");
    let program = optimised("([f64; _], [f64; _])", &body, Presence::Ignored);
    let sines = count(&program.body, Prim::Unary(Unary::Call(Function::Sin)));
    assert_eq!(sines, 1, "{program}");
}
