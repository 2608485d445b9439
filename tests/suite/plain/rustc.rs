//! Compiles programs against the library that these tests use, so that nothing is built twice.

use std::path::PathBuf;
use std::process::{Command, Output};
use std::{env, fs};

/// The program's path, and what rustc said.
pub fn compile(name: &str, source: &str, flags: &[&str]) -> (PathBuf, Output) {
    let built = env::current_exe().unwrap().parent().unwrap().to_owned();
    let library = (fs::read_dir(&built).unwrap().flatten())
        .filter(|file| {
            let name = file.file_name().to_string_lossy().into_owned();
            name.starts_with("libcotangent-") && name.ends_with(".rlib")
        })
        .max_by_key(|file| file.metadata().unwrap().modified().unwrap());
    let program = PathBuf::from(env!("CARGO_TARGET_TMPDIR")).join(name);
    fs::write(program.with_extension("rs"), source).unwrap();
    let output = Command::new(env::var_os("RUSTC").unwrap_or("rustc".into()))
        .args(["--edition=2024", "-Awarnings", "-Cstrip=debuginfo"])
        .args(flags)
        .arg(format!("-Ldependency={}", built.display()))
        .arg(format!(
            "--extern=cotangent={}",
            library.unwrap().path().display()
        ))
        .arg(program.with_extension("rs"))
        .arg("-o")
        .arg(&program)
        .output();
    (program, output.unwrap())
}

#[test]
fn a_name_that_only_hygiene_tells_apart_is_an_error() {
    let source = "macro_rules! doubled { ($x:ident) => { #[cotangent::differentiable] \
        fn f($x: f64) -> f64 { let t = 2.0; t * $x } } } doubled!(t);";
    let flags = ["--emit=metadata", "--crate-type=lib"];
    let said = String::from_utf8(compile("hygiene", source, &flags).1.stderr).unwrap();
    assert!(said.contains("cannot tell a macro's `t`"), "{said}");
}

/// These need the library's traits. The macro's own errors are tested in its crate.
#[test]
fn a_type_or_callee_outside_the_subset_is_one_error_at_its_line() {
    let prelude = "#[derive(Clone, Copy, PartialEq, cotangent::Record)] struct V(f64); \
        impl std::ops::Add for V { type Output = V; fn add(self, _: V) -> V { self } } \
        fn unmarked(x: f64) -> f64 { x } const NAME: &str = \"\"; enum Kind { A }";
    let cases = [
        (
            "(x: f64) -> f64 { unmarked(x) }",
            "can only call others like it",
        ),
        ("(_: &str) -> f64 { 0.0 }", "cannot work with"),
        (
            "(x: f64) -> f64 { (x as i128) as f64 }",
            "cannot work with `i128`",
        ),
        ("() -> usize { NAME.len() }", "cannot work with"),
        ("() -> i32 { Kind::A as i32 }", "cannot work with `Kind`"),
        ("(v: V) -> V { v + v }", "no operators on `V`"),
        ("(v: V) -> bool { v == v }", "cannot compare values of `V`"),
        (
            "() -> usize { (0..3).collect::<std::collections::HashSet<u8>>().len() }",
            "cannot collect",
        ),
        (
            "(mut a: f64, mut b: f64) { std::mem::swap(&mut &mut a, &mut &mut b) }",
            "cannot swap values of `&mut f64`",
        ),
    ];
    let function = |(k, (text, _))| format!("\n#[cotangent::differentiable] fn f{k}{text}");
    let source =
        prelude.to_owned() + &String::from_iter(cases.into_iter().enumerate().map(function));
    let flags = [
        "--emit=metadata",
        "--crate-type=lib",
        "--error-format=short",
    ];
    let said = String::from_utf8(compile("refused", &source, &flags).1.stderr).unwrap();
    for (k, (_, message)) in cases.iter().enumerate() {
        let place = format!("refused.rs:{}:", k + 2);
        let errors = Vec::from_iter(said.lines().filter(|line| line.contains(&place)));
        assert!(
            errors.len() == 1 && errors[0].contains(message),
            "case {k}:\n{said}"
        );
    }
}
