//! The manual's examples. A `ct` block is a file, named on its first line. A `console` block runs
//! commands among the files so far, and shows what they print.

use super::harness::{Folder, matches};

fn run_examples(page: &str) {
    let (folder, mut commands) = (Folder::new(), 0);
    let page = page.replace('\r', "");
    for block in page.split("```").skip(1).step_by(2) {
        match block.split_once('\n').unwrap() {
            ("ct", source) => {
                _ = folder.write(
                    source.lines().next().unwrap().trim_start_matches("// "),
                    source,
                )
            }
            ("console", session) => {
                for exchange in session.split("$ cotangent ").skip(1) {
                    let (words, shown) = exchange.split_once('\n').unwrap();
                    match serde_json::from_str(shown) {
                        Ok(shown) => assert!(
                            matches(&shown, &folder.json(words), 1e-12),
                            "{words}: {}",
                            folder.text(words)
                        ),
                        Err(_) => assert_eq!(folder.fails(words, &[]), shown),
                    }
                    commands += 1;
                }
            }
            _ => {}
        }
    }
    assert!(commands > 0);
}

#[test]
fn language_reference() {
    run_examples(include_str!("../../../docs/language.md"));
}

#[test]
fn command_line_reference() {
    run_examples(include_str!("../../../docs/command-line.md"));
}

#[test]
fn cost_model() {
    run_examples(include_str!("../../../docs/cost-model.md"));
}

#[test]
fn densities() {
    run_examples(include_str!("../../../docs/densities.md"));
}
