//! The module that a build script writes. `.ci/build-script` runs one under Cargo.

use std::env;
use std::process::Command;

use cotangent::model::Model;
use cotangent::prelude::*;

use super::{command, printed, rustc};
use crate::models::harness::Folder;

type Variants = (
    Maybe<Vector>,
    Choice<Scalar<i32>, (Scalar<bool>, Scalar<f32>)>,
);

/// Each gives its results from another place: a buffer, a part of one, or an argument.
fn overlapping(x: Vector, m: Matrix) -> (Vector, Vector, Vector, Matrix, Vector, Vector) {
    let y = x.exp();
    let start = x.sin().slice(0, x.len() - 1);
    (y.slice(1, y.len()), y, y, m.transpose(), x, start)
}

fn ragged(rows: Array<Vector, 1>, pairs: Array<(Scalar, Scalar<i64>), 1>) -> Scalar {
    pairs
        .map(|(weight, row)| weight * rows.at(row).sin().sum())
        .sum()
}

fn build_script() -> cotangent::Result<()> {
    let options = Options::new();
    trace(overlapping)?
        .export("overlapping", &options)?
        .build()?;
    let gradient = trace(ragged)?.wrt(|(rows, _)| rows).value_and_grad();
    gradient.export("ragged", &options)?.build()?;
    let swap = trace(|variants: Variants, unit: ()| (unit, variants.1, variants.0))?;
    swap.export("match", &options)?
        .name_argument(0, "call")
        .build()?;
    let model = Model::parse(
        "m.ct",
        "fn f(type: [f64; n], None_: f64) -> f64 { None_ * dot(type, type) }",
    )?;
    let gradient = model.last_function()?.value_and_grad(&["type"])?;
    gradient
        .export("model", &options.fixed_size(0, 0, 2))?
        .build()
}

const PROGRAM: &str = r#"
#![deny(warnings)]
use cotangent_runtime::export::{Either, ErrorKind, TensorView, Workspace};
include!("overlapping.rs");
include!("ragged.rs");
include!("match.rs");
include!("model.rs");

fn main() {
    let (mut workspace, mut output) = (Workspace::new(), overlapping::Output::default());
    let m = TensorView::new([2, 3], &[1.0, 2.0, 3.0, 4.0, 5.0, 6.0]).unwrap();
    for x in [&[0.1, 0.2, 0.3][..], &[0.4, 0.5, 0.6], &[0.7, 0.8], &[0.1, 0.2, 0.3]] {
        overlapping::call_into(&mut workspace, x, m, &mut output).unwrap();
        let (a, b, c, m, d, e) = &output;
        println!("{:?}", (a, b, c, m.shape(), m.as_slice(), d, e));
    }
    assert!(TensorView::new([2, 3], &[1.0]).is_err());

    let rows = [vec![1.0, 2.0], vec![], vec![3.0]];
    println!("{:?}", ragged::call(&rows, (&[0.5, 2.0], &[0, 2])));
    println!("{:?}", ragged::call(&rows, (&[0.5], &[3])));
    assert_eq!(ragged::call(&rows, (&[0.5], &[0, 0])).unwrap_err().kind(), ErrorKind::Argument);

    let mut output = ((), Either::Left(0), None);
    for (some, either) in [(Some(&[1.5][..]), Either::Right((true, 0.1))), (None, Either::Left(-3))] {
        match_::call_into(&mut workspace, (some, either), (), &mut output).unwrap();
        assert_eq!(output, ((), either, some.map(<[f64]>::to_vec)));
    }

    assert_eq!(model::call(&[1.0, 2.0], 3.0).unwrap(), (15.0, (vec![6.0, 12.0],)));
    assert_eq!(model::call(&[1.0], 3.0).unwrap_err().kind(), ErrorKind::Run);
}
"#;

fn by_the_jit() -> cotangent::Result<String> {
    let (function, mut lines) = (trace(overlapping)?.compile()?, String::new());
    for x in [
        &[0.1, 0.2, 0.3][..],
        &[0.4, 0.5, 0.6],
        &[0.7, 0.8],
        &[0.1, 0.2, 0.3],
    ] {
        let (a, b, c, m, d, e) = function.call((x, [[1.0, 2.0, 3.0], [4.0, 5.0, 6.0]]))?;
        lines += &format!("{:?}\n", (a, b, c, m.shape(), m.as_slice(), d, e));
    }
    let gradient = trace(ragged)?
        .wrt(|(rows, _)| rows)
        .value_and_grad()
        .compile()?;
    let rows = vec![vec![1.0, 2.0], vec![], vec![3.0]];
    for pairs in [vec![(0.5, 0_i64), (2.0, 2)], vec![(0.5, 3)]] {
        lines += &format!("{:?}\n", gradient.call((&rows, &pairs)));
    }
    Ok(lines)
}

#[test]
fn a_program_with_the_runtime_alone_gets_what_the_jit_gives() {
    // This test runs itself again as the build script.
    if env::var_os("OUT_DIR").is_some() {
        return build_script().unwrap();
    }
    let (folder, name) = (Folder::new(), std::thread::current());
    let mut script = Command::new(env::current_exe().unwrap());
    script.args(["--exact", name.name().unwrap(), "--nocapture"]);
    script.env("OUT_DIR", folder.path());
    let directives = printed(script.env("TARGET", target_lexicon::HOST.to_string()));

    let mut rustc = rustc(&folder);
    for (_, directive) in (directives.lines()).filter_map(|line| line.split_once("cargo::")) {
        rustc.args(["-L", directive.strip_prefix("rustc-link-search=").unwrap()]);
    }
    printed(rustc.arg(folder.write("main.rs", PROGRAM)));
    let found = printed(&mut command(&folder, "./main"));
    assert_eq!(found, by_the_jit().unwrap());
}
