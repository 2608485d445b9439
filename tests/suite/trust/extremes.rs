//! Sizes, indices, programs and loops at their worst.

use std::sync::mpsc;
use std::thread;
use std::time::Duration;

use cotangent::model::Value;
use cotangent::{ErrorKind, Options, Workspace};

use super::{count, each_setting, function, on_a_small_stack};

/// Each is a sum that must fail for these arguments, however its arithmetic wraps.
#[test]
fn wild_sizes_and_indices_are_errors() {
    let (max, min) = (i64::MAX, i64::MIN);
    let indices = [max, min, max - 8, -1, 1 << 61, 1 << 62, 20].map(|k| [k, 0]);
    let strides = [max, min, 1 << 60, 1 << 61, 1 << 62, -1, 2].map(|k| [k, 0]);
    let sizes = [
        [1 << 32, 1 << 32],
        [max, max],
        [1 << 61, 8],
        [-4, -5],
        [1 << 62, 4],
        [min, 2],
    ];
    let kept = |array| format!("iterate(n, {array}, |v, i| update(v, (i, i), x[i]))[n, 0]");
    let cases: [(&str, &[[i64; 2]]); 9] = [
        ("sum(build(n, |i| x[i + a]))", &indices),
        ("sum(build(n, |i| x[a - i]))", &indices),
        ("sum(build(n, |i| x[i * a]))", &strides),
        ("sum(build(17, |i| x[i * a]))", &strides),
        ("sum(slice(x, a, a + 2))", &indices),
        ("sum(update(x, a, 1.0))", &indices),
        ("sum(scatter_add(x, replicate(n, a), x))", &indices),
        ("sum(reshape(x, (a, b)))", &sizes),
        (&kept("build((a, b), |i, j| x[0])"), &sizes),
    ];
    for (body, arguments) in cases {
        let f = function(&format!(
            "fn f(x: [f64; n], a: i64, b: i64) -> f64 {{ {body} }}"
        ));
        for (f, options) in [f.value_and_grad(&["x"]).unwrap(), f]
            .iter()
            .flat_map(|f| each_setting().map(|options| (f, options)))
        {
            let (f, mut workspace) = (f.compile_with(&options).unwrap(), Workspace::new());
            workspace.set_memory_limit(1 << 20);
            for &[a, b] in arguments {
                let arguments = [vec![1.0; 20].into(), a.into(), b.into()];
                let kind = f
                    .call_with(&mut workspace, &arguments)
                    .map_err(|error| error.kind());
                let is_refused = matches!(kind, Err(ErrorKind::Run | ErrorKind::Limit));
                assert!(
                    is_refused,
                    "{body} at {a}, {b} gave {kind:?} with {options:?}"
                );
            }
        }
    }
}

#[test]
fn a_runaway_loop_stops_wherever_it_is() {
    let forever = "while_loop(x[0], |s| s > 0.0, |s| sqrt(s))";
    let inside = format!(
        "sum(build(n, |i| x[i] * {}))",
        forever.replace("x[0]", "x[i]")
    );
    for body in [forever, &inside] {
        let f = function(&format!("fn f(x: [f64; n]) -> f64 {{ {body} }}"));
        for options in each_setting() {
            let (f, mut workspace) = (f.compile_with(&options).unwrap(), Workspace::new());
            let (interrupter, (started, start)) = (workspace.interrupter(), mpsc::channel());
            let stopper = thread::spawn(move || {
                start.recv().unwrap();
                thread::sleep(Duration::from_millis(20));
                interrupter.interrupt();
            });
            let endless = [vec![2.0; 100_000].into()];
            started.send(()).unwrap();
            let error = f.call_with(&mut workspace, &endless).unwrap_err();
            assert_eq!(error.kind(), ErrorKind::Interrupted, "{error}");
            stopper.join().unwrap();
            let result = f.call_with(&mut workspace, &[vec![0.0].into()]);
            assert_eq!(result.unwrap(), Value::F64(0.0));
        }
    }
}

#[test]
fn a_runaway_tape_meets_the_memory_limit() {
    let f = function("fn f(x: f64) -> f64 { while_loop(x, |s| s > 0.0, |s| sqrt(s)) }");
    for options in each_setting() {
        let gradient = f
            .value_and_grad(&["x"])
            .unwrap()
            .compile_with(&options)
            .unwrap();
        let mut workspace = Workspace::new();
        workspace.set_memory_limit(1 << 20);
        let error = gradient
            .call_with(&mut workspace, &[2.0.into()])
            .unwrap_err();
        assert_eq!(error.kind(), ErrorKind::Limit, "{error}");
    }
}

/// `COTANGENT_CHAIN` sets the number of operations. The gradient keeps half of their results.
#[test]
fn a_long_chain_runs_on_a_small_stack() {
    on_a_small_stack(|| {
        let links = count("COTANGENT_CHAIN", 20_000) / 2;
        let chain = "let y = y * x + 0.5;".repeat(links);
        let f = function(&format!("fn f(x: f64) -> f64 {{ let y = x; {chain} y }}"));
        let value = Value::F64(1.0 + 0.5 * links as f64);
        assert_eq!(f.compile().unwrap().call(&[1.0.into()]).unwrap(), value);
        let slope: f64 = 1.0 + (0..links).map(|k| 1.0 + 0.5 * k as f64).sum::<f64>();
        let gradient = f.value_and_grad(&["x"]).unwrap().compile().unwrap();
        let expected = Value::Tuple(vec![value, Value::Tuple(vec![slope.into()])]);
        assert_eq!(gradient.call(&[1.0.into()]).unwrap(), expected);
    });
}

#[test]
fn the_deepest_nest_of_loops_runs_on_a_small_stack() {
    on_a_small_stack(|| {
        let nest = |open: &str, close: &str| open.repeat(200) + "x * x" + &close.repeat(200);
        for body in [
            nest("iterate(n, x, |x, _| ", ")"),
            nest("while_loop(x, |x| x < 4.0, |x| ", ")"),
        ] {
            let f = function(&format!("fn f(x: f64, n: i64) -> f64 {{ {body} }}"));
            let result = f.compile().unwrap().call(&[3.0.into(), 1_i64.into()]);
            assert_eq!(result.unwrap(), Value::F64(9.0));
        }
    });
}

#[test]
fn many_long_branches_share_their_stack() {
    let powers: String = (1..400)
        .map(|k| format!("let a{k} = a{} * x;", k - 1))
        .collect();
    let products: String = (0..400).map(|k| format!("let y = y * a{k};")).collect();
    let loops = "let y = iterate(n, y, |s, _| s * s + 0.5);".repeat(2);
    let side = format!("let a0 = x * x; {powers} let y = x; {loops} {products} y");
    let branches = format!("let x = if x > 0.5 {{ {side} }} else {{ x }};").repeat(8);
    let f = function(&format!("fn f(x: f64, n: i64) -> f64 {{ {branches} x }}"));
    let clif = f.listing("clif", &Options::new()).unwrap();
    let size = |line: &str| {
        line.split([' ', ','])
            .find_map(|word| word.parse::<usize>().ok())
    };
    let slots = clif.lines().filter(|line| line.contains("= explicit_slot"));
    let bytes: usize = slots.filter_map(size).sum();
    assert!((1..20_000).contains(&bytes), "{bytes} bytes");
}
