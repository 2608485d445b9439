//! Memory stays flat. `COTANGENT_ROUNDS` and `COTANGENT_CALLS` set for how long.

use std::process::Command;

use cotangent::model::Value;
use cotangent::{ErrorKind, Options, Workspace};

use super::{count, function};

const MODEL: &str = "fn f(x: [f64; n], k: i64) -> f64 {
    let rows = build(n, |i| slice(x, 0, i) * 2.0);
    let grown = iterate(3, x, |v, _| concat(tanh(v), [1.0]));
    let large = iterate(n, replicate(k * k * k, 0.0), |v, i| update(v, i, x[i]));
    sum(map(rows, |row| sum(row))) * grown[k] + sum(large)
}";

/// Runs the calling test in a process of its own, where no other test's memory is counted.
fn alone(test: impl FnOnce()) {
    if std::env::var_os("COTANGENT_ALONE").is_some() {
        return test();
    }
    let output = Command::new(std::env::current_exe().unwrap())
        .args([
            "--exact",
            std::thread::current().name().unwrap(),
            "--nocapture",
        ])
        .env("COTANGENT_ALONE", "1")
        .output()
        .unwrap();
    let text = String::from_utf8([output.stdout, output.stderr].concat()).unwrap();
    println!("{text}");
    assert!(output.status.success() && text.contains("1 passed"));
}

/// Generated code counts, and the pages of the executable itself do not.
fn resident_kib() -> usize {
    let status = std::fs::read_to_string("/proc/self/status").unwrap();
    let (_, rest) = status.split_once("RssAnon:").unwrap();
    rest.split_whitespace().next().unwrap().parse().unwrap()
}

/// The first fifth of the steps warm the allocator up.
fn assert_flat(steps: usize, allowed_kib: usize, mut step: impl FnMut(usize)) {
    (0..steps / 5).for_each(&mut step);
    let before = resident_kib();
    (steps / 5..steps).for_each(&mut step);
    let after = resident_kib();
    println!("{steps} steps: from {before} KiB to {after} KiB");
    assert!(after <= before + allowed_kib);
}

#[test]
fn compiling_calling_and_dropping() {
    alone(|| {
        // A round that kept its code would take at least a page, and so twice this in all.
        assert_flat(count("COTANGENT_ROUNDS", 500), 768, |round| {
            let source = format!("fn f(x: [f64; n]) -> f64 {{ {round}.0 * dot(x, x) }}");
            let gradient = function(&source).value_and_grad(&["x"]).unwrap();
            let options = Options::new().threads(1 + round % 2);
            let result = gradient
                .compile_with(&options)
                .unwrap()
                .call(&[vec![0.5].into()]);
            let slopes = Value::Tuple(vec![vec![round as f64].into()]);
            assert_eq!(
                result.unwrap(),
                Value::Tuple(vec![(round as f64 / 4.0).into(), slopes])
            );
        });
    });
}

#[test]
fn calls_of_which_some_fail() {
    alone(|| {
        let gradient = function(MODEL);
        let gradient = gradient.value_and_grad(&["x"]).unwrap().compile().unwrap();
        let mut workspace = Workspace::new();
        workspace.set_memory_limit(1 << 16);
        let x = Value::from(vec![0.5; 40]);
        let mut call = |k: i64| gradient.call_with(&mut workspace, &[x.clone(), k.into()]);
        let first = call(4).unwrap();
        assert_flat(count("COTANGENT_CALLS", 20_000), 128, |step| {
            match step % 8 {
                0 => assert_eq!(call(-1).unwrap_err().kind(), ErrorKind::Run),
                1 => assert_eq!(call(2).unwrap_err().kind(), ErrorKind::Run),
                2 => assert_eq!(call(39).unwrap_err().kind(), ErrorKind::Limit),
                _ => assert_eq!(call(4).unwrap(), first),
            }
        });
    });
}
