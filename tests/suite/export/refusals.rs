//! What cannot be exported, and the formats of other targets.

use std::fs;

use cotangent::prelude::*;
use cotangent::{Backend, ErrorKind, Export, Operation};

use crate::models::harness::Folder;

#[test]
fn what_cannot_be_exported_is_an_error_that_names_it() {
    let folder = Folder::new();
    let refused = |export: Export, phrase: &str| {
        let error = export.write(folder.path().join("f")).unwrap_err();
        assert!(error.message().contains(phrase), "{error}");
        assert_ne!(error.kind(), ErrorKind::Internal);
    };
    let options = Options::new();
    let twice = Operation::<Scalar, Scalar>::new("twice", |x| Ok(2.0 * x));
    let callback = trace(|x: Scalar| twice.call(x)).unwrap();
    refused(callback.export("f", &options).unwrap(), "operation `twice`");

    let square = trace(|x: Scalar| x * x).unwrap();
    let export = |options: &Options| square.export("f", options).unwrap();
    refused(export(&options).target("toaster"), "`toaster`");
    refused(export(&options).target("i686-unknown-linux-gnu"), "x86-64");
    refused(export(&options).name_argument(1, "y"), "no argument 1");
    refused(export(&options).name_result(&[0], "y"), "no part [0]");
    refused(export(&Options::new().threads(0)), "threads");
    refused(
        export(&Options::new().backend(Backend::Interpreter)),
        "interpreter",
    );
    assert_eq!(fs::read_dir(folder.path()).unwrap().count(), 0);

    let error = export(&options).build().unwrap_err();
    assert!(error.message().contains("build scripts"), "{error}");
    folder.write("m.ct", "fn f(x: f64) -> f64 { x }");
    folder.fails("export m.ct --output missing/f", &["cannot write", "f.o"]);
    folder.fails("export m.ct --output ..", &["no file name"]);
    folder.fails("export m.ct --output folder/", &["no file name"]);
    let runtime = concat!("export m.ct --output cotangent-", env!("CARGO_PKG_VERSION"));
    folder.fails(runtime, &["the runtime's own"]);
    folder.fails("export m.ct --output f --data {}", &["--data"]);
}

#[test]
fn each_target_gets_its_own_format() {
    let folder = Folder::with_model(
        "fn f(x: [f64; n], m: [f64; n, n]) -> f64 { sum(exp(solve(m, floor(x) * x))) + lgamma(x[0]) }",
    );
    // The machine's number is at the start of COFF, after the magic of Mach-O, and at 18 in ELF.
    let x86 = [
        ("x86_64-unknown-linux-musl", 18, &[0x3e, 0][..]),
        ("x86_64-apple-darwin", 0, &[0xcf, 0xfa, 0xed, 0xfe, 7]),
        ("x86_64-pc-windows-msvc", 0, &[0x64, 0x86]),
    ];
    let aarch64 = [
        ("aarch64-unknown-linux-gnu", 18, &[0xb7, 0][..]),
        ("aarch64-apple-darwin", 0, &[0xcf, 0xfa, 0xed, 0xfe, 12]),
    ];
    let x86 = x86.iter().filter(|_| cfg!(target_arch = "x86_64"));
    let aarch64 = aarch64.iter().filter(|_| cfg!(feature = "test-aarch64"));
    for &(target, at, start) in x86.chain(aarch64) {
        folder.text(&format!("export m.ct --output f --target {target}"));
        let object = fs::read(folder.path().join("f.o")).unwrap();
        assert!(object[at..].starts_with(start), "{target}");

        // What depends on bound data alone is computed by native code for this machine.
        let loss = trace(|w: Scalar, x: Vector| w * x.exp().sum()).unwrap();
        let bound = loss.bind(|(w, x)| (w, x), vec![0.0; 100_000]);
        let export = bound.export("f", &Options::new()).unwrap().target(target);
        export.write(folder.path().join("f")).unwrap();
        let object = fs::read(folder.path().join("f.o")).unwrap();
        assert!(object.len() < 100_000, "{target}");
    }
}
