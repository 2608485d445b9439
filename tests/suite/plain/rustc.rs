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
        impl std::ops::Mul for V { type Output = f64; fn mul(self, _: V) -> f64 { 0.0 } } \
        impl std::ops::Deref for V { type Target = f64; fn deref(&self) -> &f64 { &self.0 } } \
        impl std::ops::Index<(u8, u8)> for V { type Output = f64; \
            fn index(&self, _: (u8, u8)) -> &f64 { &self.0 } } \
        impl std::ops::Index<V> for Vec<f64> { type Output = f64; \
            fn index(&self, _: V) -> &f64 { &0.0 } } \
        impl From<V> for f64 { fn from(v: V) -> f64 { v.0 } } \
        impl V { fn len(&self) -> f64 { self.0 } } \
        trait Total { fn sum(&self) -> f64 { 0.0 } } impl Total for [f64] {} \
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
        ("(v: V) -> V { v + v }", "the operands `(V, V)`"),
        ("(v: V) -> bool { v == v }", "cannot compare values of `V`"),
        (
            "() -> usize { (0..3).collect::<std::collections::HashSet<u8>>().len() }",
            "cannot collect",
        ),
        (
            "(mut a: f64, mut b: f64) { std::mem::swap(&mut &mut a, &mut &mut b) }",
            "cannot swap values of `&mut f64`",
        ),
        ("(v: V) -> f64 { v * v }", "the operands `(V, V)`"),
        ("(v: V) -> f64 { v.len() }", "cannot do this with `V`"),
        ("(v: V) -> f64 { v.sqrt() }", "cannot do this with `V`"),
        ("(v: V) -> f64 { v[(0, 0)] }", "cannot do this with `V`"),
        ("(v: V) -> f64 { f64::from(v) }", "cannot do this with `V`"),
        ("(v: V) -> f64 { *v }", "cannot use `*` on `V`"),
        ("(x: Vec<f64>, v: V) -> f64 { x[v] }", "cannot index by `V`"),
        (
            "(x: &[f64]) -> f64 { x.sum() }",
            "cannot do this with `&[f64]`",
        ),
        (
            "(a: Option<u8>) { a.zip(a); }",
            "cannot do this with `std::option::Option<u8>`",
        ),
        (
            "() { (0..3_u8).map(|k| (k, k)).max(); }",
            "no operators on `(u8, u8)`",
        ),
        (
            "(a: &mut f64, b: &mut f64) { *(if *a < *b { a } else { b }) = 0.0 }",
            "cannot store `&mut f64`",
        ),
        (
            "(a: &mut f64, k: u8) { *match k { 0 => a, _ => return } = 0.0 }",
            "cannot store `&mut f64`",
        ),
        (
            "(a: &mut f64) { *(loop { break a }) = 0.0 }",
            "cannot store `&mut f64`",
        ),
        (
            "(a: &mut f64) { *Some(a).unwrap() = 0.0 }",
            "cannot store `&mut f64`",
        ),
        (
            "(a: &mut f64) { *true.then_some(a).unwrap() = 0.0 }",
            "cannot store",
        ),
        (
            "(a: &mut f64) { for r in [a] { *r = 0.0 } }",
            "cannot store `[&mut f64; 1]`",
        ),
        (
            "(a: &mut f64) { for r in &mut [a] { **r = 0.0 } }",
            "cannot store `&mut f64`",
        ),
        ("(a: &mut f64) { *vec![a][0] = 0.0 }", "cannot store"),
        (
            "(mut x: &mut [f64]) { x = &mut x[1..]; x[0] = 0.0 }",
            "cannot store `&mut [f64]`",
        ),
        (
            "(x: &mut [f64]) { x.iter_mut().fold(&mut 0.0, |_, r| r); }",
            "cannot store `&mut f64`",
        ),
        ("(x: [f64; 2]) { x.map(|x| move || x); }", "cannot store"),
        (
            "(c: bool) -> f64 { let f = || 1.0; (if c { f } else { f })() }",
            "cannot store",
        ),
        (
            "(x: &[f64], c: bool) { for _ in if c { x.iter() } else { x[1..].iter() } {} }",
            "cannot store",
        ),
    ];
    let function = |(k, (text, _))| format!("\n#[cotangent::differentiable]\nfn f{k}{text}");
    let source =
        prelude.to_owned() + &String::from_iter(cases.into_iter().enumerate().map(function));
    let flags = [
        "--emit=metadata",
        "--crate-type=lib",
        "--error-format=short",
    ];
    let said = String::from_utf8(compile("refused", &source, &flags).1.stderr).unwrap();
    for (k, (_, message)) in cases.iter().enumerate() {
        let place = format!("refused.rs:{}:", 2 * k + 3);
        let errors = Vec::from_iter(said.lines().filter(|line| line.contains(&place)));
        assert!(
            errors.len() == 1 && errors[0].contains(message),
            "case {k}:\n{said}"
        );
    }
}
