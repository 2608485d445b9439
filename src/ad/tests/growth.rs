//! Time, memory and code grow as the source says, whatever is fused or extracted.

use super::*;
use crate::builder::Builder;
use crate::call::listing;

/// Of `f(x: [f64; n], a: [f64; n, n], q: [f64; n, d])` with this body, by `x` or else by `q`.
fn program(body: &str, derivative: &str) -> Program {
    let parameters = "x: [f64; n], a: [f64; n, n], q: [f64; n, d]";
    let text = format!("fn f({parameters}) -> f64 {{ {body} }}");
    let function = Module::new("cost.ct", &text).and_then(|module| module.build(0));
    let function = function.unwrap_or_else(|error| panic!("{error}"));
    let b = Builder::new(function.locations[0].clone());
    let args: Vec<_> = function.params.iter().map(|ty| b.parameter(ty)).collect();
    let [x, a, q] = &args[..] else { unreachable!() };
    let by_x = |x| b.call(&function, &[x, a.clone(), q.clone()]);
    let by_q = |q| b.call(&function, &[x.clone(), a.clone(), q]);
    let by_a = |a| b.call(&function, &[x.clone(), a, q.clone()]);
    let derived = match derivative {
        "value" => return function.program,
        "grad by a" => b.value_and_grad(a, by_a),
        "grad by q" => b.value_and_grad(q, by_q),
        "hessian" => b.hessian(x, by_x),
        _ => b.jacobian(x, |x| Ok(b.value_and_grad(&x, by_x)?.1)),
    };
    b.finish(&args, &derived.unwrap().1).program
}

fn array(shape: &[usize]) -> Datum {
    let elements = Elements::F64(numbers(&input(shape.iter().product())));
    let shape = shape.into();
    Datum::Array(Arc::new(Array { shape, elements }))
}

#[track_caller]
fn assert_quadratic(body: &str, derivative: &str) {
    let core = optimised(&program(body, derivative), Presence::Tracked);
    let [small, large] = [16, 64].map(|n| {
        let arguments = vec![array(&[n]), array(&[n, n]), array(&[n, 3])];
        let outcome = interp::run(&core, arguments, &Limits::default());
        outcome.unwrap().steps
    });
    assert!(
        large < 20 * small,
        "{derivative} of {body}: {small}, then {large} steps"
    );
}

#[test]
fn a_hessian_takes_one_pass_for_each_row() {
    for body in [
        "sum(build(20, |i| log1p(exp(dot(x, a[i % n])))))",
        "sum(build(n - 1, |i| cos(x[i + 1] * x[i])))",
        "sum(build(n, |i| tanh(x[(7 * i) % n] * a[i, 0])))",
        "logsumexp(x) * norm(x)",
        "product(scan(x, 1.0, |s, v| sin(s * v) + 1.0))",
    ] {
        assert_quadratic(body, "hessian");
        assert_quadratic(body, "jacobian of grad");
    }
}

#[test]
fn the_work_that_a_row_shares_is_done_once() {
    let rows = [
        "a[i] / norm(a[i])",
        "sin(scan(a[i], 0.0, |s, v| s + v))",
        "cos(scatter_add(a[i], range(n), x))",
        "{ let r = slice(a[i], 0, n); r * sum(r) }",
        "update(a[i], i, 0.0) * 2.0",
    ];
    let readers = [
        "sum(p)",
        "sum(build((n, n), |i, j| if a[j, i] > 0.7 { p[i, j] } else { 0.0 }))",
        "sum(build((n, n), |i, j| p[j, i] * x[i]))",
        "sum(build((n - 1, n), |i, j| if j > i { p[i + 1, j] } else { 0.0 }))",
        "sum(build(n, |i| recompute(|| sum(build(n, |j| recompute(|| p[i, j]))))))",
        "sum(sin(concat(p, p * 2.0)))",
    ];
    for (row, reader) in rows
        .iter()
        .flat_map(|row| readers.map(|reader| (row, reader)))
    {
        let body = format!("let p = stack(build(n, |i| {row})); {reader}");
        assert_quadratic(&body, "value");
        assert_quadratic(&body, "grad by a");
    }
}

#[test]
fn few_long_rows_and_whole_rows_are_not_made_again_for_each_read() {
    for body in [
        "let p = stack(build(min(n, 2), |i| { let s = sum(a); x * s }));
         sum(build(n, |j| p[j % 2, j]))",
        "let t = transpose(a); sum(build(n * n, |k| slice(t[k % n], k % 2, n)[1]))",
    ] {
        assert_quadratic(body, "value");
        assert_quadratic(body, "grad by a");
    }
}

#[test]
fn a_product_over_all_pairs_is_made_in_blocks() {
    for body in [
        "sum(build(n, |i| logsumexp(matvec(q, q[i])) - dot(q[i], q[i])))",
        "norm(build(n, |i| { let s = exp(matvec(q, q[i])); s[i] / sum(s) }) - sum(x))",
        "let mix = |i| { let s = exp(-matvec(q, q[i])); matvec(transpose(q), s) / sum(s) };
         let r = stack(build(n, mix)); norm(r - sum(r))",
        "sum(build(min(n, 2), |h| {
            let r = build(n, |i| { let s = sin(matvec(q, q[i]) * x[h]); dot(s, s) / s[i] });
            maximum(r) + sum(r)
         }))",
    ] {
        for derivative in ["value", "grad by q"] {
            let source = program(body, derivative);
            let schedule = listing(source.clone(), Vec::new(), &Options::new(), "schedule");
            let has_product = schedule.unwrap().contains("a matrix product");
            assert_eq!(has_product, Settings::default().has_gemm(), "{body}");
            let native = Native::new(&source);
            let run = |native: &Native, n: usize| {
                let mut workspace = Workspace::new();
                let arguments = [array(&[n]), array(&[n, n]), array(&[n, 8])];
                let results = native.0.call_data(&mut workspace, &arguments).unwrap();
                (numbers(&results), workspace.context().peak_bytes())
            };
            let [small, large] = [250, 1000].map(|n| run(&native, n));
            assert!(large.1 < 6 * small.1, "{derivative} of {body}: {}", large.1);
            let plain = Options::new().without(crate::Optimisation::Fuse);
            let plain = Native(Executable::new(source, Vec::new(), &plain).unwrap());
            steps::assert_close(body, &small.0, &run(&plain, 250).0);
        }
    }
}

/// The register allocator's time is worse than linear in a function's blocks.
#[test]
fn a_long_hessian_is_linear_in_size_and_made_of_short_functions() {
    for line in [
        "let y = y / norm(y) + sum(y) * x;",
        "let y = if y[0] > y[1] { cos(y) * x } else { y };",
        "let y = build(n, |i| sin(y[i] - y[(i + 1) % n]));",
    ] {
        let portable = Options::new().without(crate::Optimisation::WideVectors);
        // Each stage, with what starts a function there and what starts a block. Pieces have more
        // blocks than a whole, so the wide code is measured where both lengths are in pieces.
        for (options, stage, function, block, lines) in [
            (portable, "clif", "function ", "\nblock", 15),
            (Options::new(), "lir", "\n@function", "{\n", 45),
        ] {
            let [short, long] = [lines, 3 * lines].map(|lines| {
                let body = format!("let y = x; {} dot(y, x)", line.repeat(lines));
                let source = program(&body, "hessian");
                let code = listing(source, Vec::new(), &options, stage).unwrap();
                Vec::from_iter(code.split(function).map(|text| text.matches(block).count()))
            });
            let [short_blocks, long_blocks] = [&short, &long].map(|f| f.iter().sum::<usize>());
            assert!(
                long_blocks < 4 * short_blocks,
                "{line}: {short:?}, {long:?}"
            );
            assert!(long.iter().all(|&blocks| blocks < 3000), "{line}: {long:?}");
        }
    }
}

#[test]
fn nested_derivatives_are_refused_only_where_they_outgrow_the_limit() {
    let nested = |inner: &str| {
        format!(
            "let t = x[0]; {}{inner}{}",
            "grad(|t| ".repeat(40),
            ", t)".repeat(40)
        )
    };
    let settings = Settings::default();
    let run = |inner| {
        let source = source(&nested(inner), VALUE);
        contained(|| {
            Ok(pipeline::run(
                source,
                Presence::Ignored,
                &settings,
                &mut |_, _| {},
            ))
        })
    };
    let rejection = run("sin(t) * exp(t * t) / (1.0 + t)")
        .unwrap()
        .err()
        .unwrap();
    assert_eq!(rejection.kind, crate::ErrorKind::Limit);
    assert!(rejection.message.contains("4000000"), "{rejection:?}");
    let sine = interpret(&run("sin(t)").unwrap().unwrap(), 1);
    assert_eq!(numbers(&sine.results), [numbers(&input(1))[0].sin()]);
}
