//! `fit` and `sample`, and their files.

mod adapters;
mod fit;
mod sample;
mod tables;
mod tutorial;

use serde_json::Value as Json;

use crate::models::harness::Folder;

/// The exit status, the JSON on standard output, and standard error.
fn run(folder: &Folder, words: &str) -> (i32, Json, String) {
    let output = folder.run(words);
    let errors = String::from_utf8(output.stderr).unwrap();
    let json = serde_json::from_slice(&output.stdout);
    let json = json.unwrap_or_else(|_| panic!("{words}: {errors}"));
    (output.status.code().unwrap(), json, errors)
}

#[track_caller]
fn assert_near(found: &Json, expected: f64, tolerance: f64) {
    let is_near = (found.as_f64()).is_some_and(|found| (found - expected).abs() <= tolerance);
    assert!(is_near, "found {found}, expected {expected}");
}

fn path(folder: &Folder, name: &str) -> std::path::PathBuf {
    folder.command("").get_current_dir().unwrap().join(name)
}

fn read(folder: &Folder, name: &str) -> String {
    std::fs::read_to_string(path(folder, name)).unwrap()
}
