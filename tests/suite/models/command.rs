//! The subcommands and their flags.

use std::process::Stdio;

use serde_json::json;

use super::harness::Folder;

fn folder() -> Folder {
    let folder = Folder::with_model(
        "fn vector(a: [f64; n]) -> [f64; n] { a * a }\nfn scalar(a: [f64; n], k: i64, c: f64) -> f64 { c * sum(vector(a)) }",
    );
    folder.write(
        "d.json",
        r#"{"a": [1, 2], "k": 1, "c": 3, "unrelated": "text"}"#,
    );
    folder
}

#[test]
fn flags_choose_the_function_and_the_parameters() {
    let folder = folder();
    let expected = "{\"value\":15.0,\"gradient\":{\"a\":[6.0,12.0],\"c\":5.0}}\n";
    assert_eq!(folder.text("grad m.ct --data d.json --threads 2"), expected);
    assert_eq!(
        folder.json("grad m.ct --data d.json --wrt c,k")["gradient"],
        json!({"c": 5.0, "k": null})
    );
    assert_eq!(
        folder.json("eval m.ct --data d.json --function vector"),
        json!({"value": [1.0, 4.0]})
    );
}

#[test]
fn mistakes_give_status_1_and_wrong_usage_2() {
    let folder = folder();
    folder.fails("grad m.ct --data d.json --wrt b", &["`b`", "`a`, `k`, `c`"]);
    folder.fails("eval m.ct --data d.json --function g", &["`g`", "`vector`"]);
    folder.fails("eval none.ct --data d.json", &["none.ct"]);
    folder.fails("eval m.ct --data none.json", &["none.json"]);
    assert!(
        folder
            .fails("eval m.ct", &["missing", "`a`"])
            .contains("m.ct:2:11")
    );
    for command in ["grad", "hessian"] {
        let errors = folder.fails(
            &format!("{command} m.ct --data d.json --function vector"),
            &["`jacobian`"],
        );
        assert!(errors.contains("m.ct:1:27"), "{errors}");
    }
    for words in [
        "",
        "eval",
        "run m.ct",
        "eval m.ct --backend gpu",
        "eval m.ct --threads 0",
    ] {
        assert_eq!(folder.run(words).status.code(), Some(2), "{words}");
    }
}

#[test]
fn check_passes_a_right_derivative_and_catches_a_wrong_rule() {
    let folder = folder();
    for (function, entries) in [("scalar", 3), ("vector", 4)] {
        let report = folder.json(&format!("check m.ct --data d.json --function {function}"));
        assert_eq!(report["finite_differences"]["compared"], entries);
    }
    assert_eq!(folder.json("check m.ct")["compiles"], true);
    folder.write("kink.ct", "fn f(c: f64) -> f64 { relu(c - 3.0) }");
    assert_eq!(
        folder.json("check kink.ct --data d.json")["finite_differences"]["compared"],
        1
    );
    folder.write(
        "wrong.ct",
        "fn f(c: f64) -> f64 { custom_vjp(c, |c| (c * c, c), |c, dy| 2.01 * c * dy) }",
    );
    folder.fails(
        "check wrong.ct --data d.json",
        &["finite differences", "`c`"],
    );
}

#[test]
fn bench_reports_each_time() {
    let report = folder().json("bench m.ct --data d.json");
    assert_eq!(report["of"], "gradient");
    for key in ["compile_seconds", "native_seconds", "interpreter_seconds"] {
        assert!(report[key].is_f64(), "{report}");
    }
}

#[test]
fn bench_reports_binding_for_native_code() {
    let report = folder().json("bench m.ct --data d.json --backend jit");
    for key in ["bind_seconds", "bound_seconds"] {
        assert!(report[key].as_f64() > Some(0.0), "{report}");
    }
}

#[test]
fn show_prints_every_stage_that_it_lists() {
    let folder = folder();
    let errors = folder.fails(
        "show m.ct --stage none",
        &["`none`", "source", "clif", "asm", "remarks"],
    );
    for stage in errors.trim().rsplit("are ").next().unwrap().split(", ") {
        assert!(
            !folder
                .text(&format!("show m.ct --stage {stage}"))
                .trim()
                .is_empty(),
            "{stage}"
        );
    }
    assert_ne!(
        folder.text("show m.ct --of eval"),
        folder.text("show m.ct --of hessian")
    );
}

#[test]
fn check_finite_names_the_line_and_the_pass() {
    let folder = Folder::with_model("fn f(x: f64) -> f64 {\nlet y = x - 1.0;\nsqrt(y)\n}");
    for (x, pass) in [(0, "primal"), (1, "reverse")] {
        let errors = folder.fails(
            &format!("grad m.ct --check-finite --data {{\"x\":{x}}}"),
            &[pass],
        );
        assert!(errors.contains("m.ct:3:1"), "{errors}");
    }
    assert_eq!(
        folder.json(r#"grad m.ct --check-finite --data {"x":5}"#)["value"],
        2.0
    );
}

#[test]
fn a_closed_pipe_is_no_failure() {
    let folder = Folder::with_model("fn f() -> [i64; _] { range(100000) }");
    let mut child = folder
        .command("eval m.ct")
        .stdout(Stdio::piped())
        .stderr(Stdio::piped())
        .spawn()
        .unwrap();
    drop(child.stdout.take());
    let output = child.wait_with_output().unwrap();
    assert!(output.status.success() && output.stderr.is_empty());
}
