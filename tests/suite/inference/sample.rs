//! `cotangent sample`, against distributions whose moments are known.

use super::{assert_near, read, run};
use crate::models::harness::Folder;

const NORMAL: &str = "fn f(x: f64) -> f64 { normal_lpdf(x, 3.0, 2.0) }";

/// The header and the draws of a chain's file.
fn table(text: &str) -> (Vec<&str>, Vec<Vec<f64>>) {
    let mut lines = text.lines().filter(|line| !line.starts_with('#'));
    let header = lines.next().unwrap().split(',').collect();
    let row = |line: &str| line.split(',').map(|cell| cell.parse().unwrap()).collect();
    (header, lines.map(row).collect())
}

#[test]
fn constraints_add_their_jacobians() {
    let folder = Folder::with_model(
        "fn f(#[lower(0.0)] s: f64, #[simplex] w: [f64; 3], #[ordered] o: [f64; 2], #[lower(0.0)] #[upper(s)] u: f64) -> f64 {
            gamma_lpdf(s, 4.0, 2.0) + dirichlet_lpdf(w, [2.0, 3.0, 5.0]) + normal_lpdf(o, 0.0, 1.0) - log(s)
        }",
    );
    let found = folder.json("sample m.ct --seed 1 --chains 2 --warmup 300");
    assert_near(&found["mean"]["s"], 2.0, 0.15);
    assert_near(&found["sd"]["s"], 1.0, 0.15);
    assert_near(&found["mean"]["w"][2], 0.5, 0.02);
    assert_near(
        &found["mean"]["o"][1],
        std::f64::consts::PI.sqrt().recip(),
        0.1,
    );
    assert_near(&found["mean"]["u"], 1.0, 0.12);
    assert_near(&found["r_hat"]["w"][0], 1.0, 0.02);
    assert!(found["ess"]["s"].as_f64().unwrap() > 400.0);
}

#[test]
fn the_low_rank_metric_learns_a_correlation() {
    let folder =
        Folder::with_model("fn f(a: f64, b: f64) -> f64 { -0.5 * a * a - 50.0 * powi(a - b, 2) }");
    let [diagonal, low_rank] = ["--metric diagonal", ""].map(|flag| {
        let found = folder.json(&format!(
            "sample m.ct --seed 1 --chains 1 --warmup 300 {flag}"
        ));
        assert_near(&found["sd"]["a"], 1.0, 0.3);
        found["ess"]["a"].as_f64().unwrap()
    });
    assert!(low_rank > 2.0 * diagonal, "{low_rank} and {diagonal}");
}

#[test]
fn a_seed_repeats_a_run() {
    let folder = Folder::with_model(NORMAL);
    let words = "sample m.ct --warmup 50 --draws 50";
    let first = folder.json(words);
    let seed = first["seed"].as_u64().unwrap();
    let mean = |seed| folder.json(&format!("{words} --seed {seed}"))["mean"].take();
    assert_eq!(mean(seed), first["mean"]);
    assert_ne!(mean(seed + 1), first["mean"]);
}

#[test]
fn draws_are_written_as_cmdstan_writes_them() {
    let folder = Folder::with_model(
        "fn f(m: [f64; 2, 2]) -> f64 { normal_lpdf(reshape(m, 4), [0.0, 100.0, 200.0, 300.0], 1.0) }",
    );
    let flags = "--seed 1 --chains 2 --warmup 100 --draws 50 --output a/b --plot p.svg";
    let found = folder.json(&format!("sample m.ct {flags}"));
    let texts = [1, 2].map(|chain| read(&folder, &format!("a/b/chain-{chain}.csv")));
    assert!(texts[1].contains("num_samples = 50\n") && texts[1].contains("# id = 2\n"));
    let ((header, first), (_, second)) = (table(&texts[0]), table(&texts[1]));
    assert_eq!((header[0], header[5]), ("lp__", "divergent__"));
    assert_eq!(header[7..], ["m.1.1", "m.2.1", "m.1.2", "m.2.2"]);
    assert!(first.len() == 50 && first != second);
    let mean = first.iter().chain(&second).map(|row| row[8]).sum::<f64>() / 100.0;
    assert!((mean - 200.0).abs() < 1.0);
    assert_near(&found["mean"]["m"][1][0], mean, 1e-10);
    let squares = first[0][7..].iter().zip([0.0, 200.0, 100.0, 300.0]);
    let squares: f64 = squares.map(|(x, mean)| (x - mean).powi(2)).sum();
    assert!((first[0][0] + 0.5 * squares + 2.0 * std::f64::consts::TAU.ln()).abs() < 1e-10);
    assert_eq!(read(&folder, "p.svg").matches("m[1, 0]").count(), 2);
}

#[test]
fn trouble_is_a_warning_that_says_what_to_try() {
    for (body, phrases) in [
        (
            r#"if x > 0.0 { -x } else { error("negative") }"#,
            ["divergence", "--target-accept"],
        ),
        ("-10.0 * powi(x * x - 9.0, 2)", ["R-hat", "modes"]),
    ] {
        let folder = Folder::with_model(format!("fn f(x: f64) -> f64 {{ {body} }}"));
        let (status, found, errors) = run(
            &folder,
            "sample m.ct --seed 1 --chains 12 --warmup 50 --draws 50",
        );
        assert!(status == 0 && errors.starts_with("warning: "), "{errors}");
        assert!(
            phrases.iter().all(|phrase| errors.contains(phrase)),
            "{errors}"
        );
        assert_eq!(found["divergences"] != 0, errors.contains("divergence"));
    }
}

#[test]
fn a_start_at_the_mode_serves() {
    let words = r#"sample m.ct --seed 1 --chains 1 --warmup 200 --wrt x --data {"x":3}"#;
    assert_near(&Folder::with_model(NORMAL).json(words)["sd"]["x"], 2.0, 0.4);
}

#[test]
fn what_cannot_be_sampled_is_named() {
    for (model, phrase) in [
        (
            "(x: f64, unused: f64) -> f64 { -x * x }",
            "flat in `unused`",
        ),
        ("(x: f64) -> [f64; 1] { [x] }", "one float"),
        ("(lp__: f64) -> f64 { -lp__ * lp__ }", "rename `lp__`"),
    ] {
        Folder::with_model(format!("fn f{model}")).fails("sample m.ct --output out", &[phrase]);
    }
}

#[cfg(unix)]
#[test]
fn ctrl_c_keeps_the_draws_so_far() {
    use std::process::{Command, Stdio};
    use std::time::Duration;

    // A busy machine may have made no draws yet, and then gets longer.
    for wait in [100, 1000, 10_000].map(Duration::from_millis) {
        let folder = Folder::with_model(NORMAL);
        let mut command = folder.command("sample m.ct --warmup 20 --draws 1000000000 --output out");
        let mut child = command
            .stdout(Stdio::piped())
            .stderr(Stdio::piped())
            .spawn()
            .unwrap();
        while !super::path(&folder, "out").exists() && child.try_wait().unwrap().is_none() {
            std::thread::sleep(Duration::from_millis(10));
        }
        std::thread::sleep(wait);
        let signal = format!("kill -INT {0}; kill -INT {0}", child.id());
        Command::new("sh").args(["-c", &signal]).status().unwrap();
        let output = child.wait_with_output().unwrap();
        if (1..=4).all(|chain| super::path(&folder, &format!("out/chain-{chain}.csv")).exists()) {
            assert_eq!(output.status.code(), Some(130));
            let found: serde_json::Value = serde_json::from_slice(&output.stdout).unwrap();
            for chain in 1..=4 {
                let text = read(&folder, &format!("out/chain-{chain}.csv"));
                assert_eq!(found["draws"], 4 * table(&text).1.len());
            }
            return;
        }
    }
    panic!("no draws were kept");
}
