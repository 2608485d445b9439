//! The command's `--sparse`.

use std::io::Read;

use serde_json::json;

use crate::models::harness::Folder;

const MODEL: &str = "
fn steps(x: [f64; n], k: f64) -> [f64; _] { build(n - 1, |i| k * sqrt(x[i + 1] - x[i])) }
fn energy(x: [f64; n], k: f64) -> f64 { k * x[0] * x[0] + x[2] }";

const DATA: &str = r#"--data '{"x": [1, 2, 2], "k": 4}'"#;

#[test]
fn one_matrix_covers_all_the_parameters() {
    let folder = Folder::with_model(MODEL);
    for backend in ["jit", "interpreter"] {
        let flags = format!("m.ct --sparse {DATA} --backend {backend}");
        let jacobian = json!({
            "shape": [2, 4],
            "indptr": [0, 3, 6],
            "indices": [0, 1, 2, 0, 2, 3],
            "data": [1.0, -2.0, 2.0, 0.0, "-Infinity", "Infinity"],
        });
        assert_eq!(
            folder.json(&format!("jacobian {flags} --function steps --wrt k,x")),
            json!({"value": [4.0, 0.0], "jacobian": jacobian})
        );
        let hessian = json!({
            "shape": [4, 4],
            "indptr": [0, 2, 2, 2, 3],
            "indices": [0, 3, 0],
            "data": [8.0, 2.0, 2.0],
        });
        assert_eq!(
            folder.json(&format!("hessian {flags}")),
            json!({"value": 6.0, "hessian": hessian})
        );
    }
}

#[test]
fn the_archive_has_the_arrays_that_scipy_reads() {
    let folder = Folder::with_model(MODEL);
    let path = folder.write("h.npz", "");
    let printed = folder.json(&format!("hessian m.ct --sparse {DATA} --output h.npz"));
    assert_eq!(printed["hessian"], json!({"shape": [4, 4], "entries": 3}));
    let mut archive = zip::ZipArchive::new(std::fs::File::open(path).unwrap()).unwrap();
    let mut array = |name: &str| {
        let (mut file, mut bytes) = (archive.by_name(&format!("{name}.npy")).unwrap(), Vec::new());
        file.read_to_end(&mut bytes).unwrap();
        npyz::NpyFile::new(std::io::Cursor::new(bytes)).unwrap()
    };
    assert_eq!(array("format").into_vec::<Vec<u8>>().unwrap(), [b"csr"]);
    assert_eq!(array("shape").into_vec::<i64>().unwrap(), [4, 4]);
    assert_eq!(array("indptr").into_vec::<i64>().unwrap(), [0, 2, 2, 2, 3]);
    assert_eq!(array("indices").into_vec::<i64>().unwrap(), [0, 3, 0]);
    assert_eq!(array("data").into_vec::<f64>().unwrap(), [8.0, 2.0, 2.0]);
}

#[test]
fn bench_times_the_pattern_too() {
    let report =
        Folder::with_model(MODEL).json(&format!("bench m.ct --sparse {DATA} --backend jit"));
    assert_eq!(report["of"], "hessian");
    for key in ["pattern_seconds", "compile_seconds", "native_seconds"] {
        assert!(report[key].as_f64().unwrap() > 0.0, "{report}");
    }
}

#[test]
fn misuse_names_its_cause() {
    let folder = Folder::with_model(MODEL);
    let fails = |words: &str, phrase| folder.fails(&format!("{words} {DATA}"), &[phrase]);
    fails(
        "hessian m.ct --sparse --function steps",
        "`hessian` needs a scalar result",
    );
    fails("hessian m.ct --sparse --wrt y", "unknown parameter `y`");
    fails(
        "hessian m.ct --sparse --output none/h.npz",
        "cannot write none/h.npz",
    );
    fails(
        "bench m.ct --sparse --of grad",
        "`--of jacobian` or `--of hessian`",
    );
    for flags in [
        "--output h.npz",
        "--sparse --output h.txt",
        "--sparse --check-finite",
    ] {
        let output = folder.run(&format!("hessian m.ct {flags} {DATA}"));
        assert_eq!(output.status.code(), Some(2), "{flags}");
    }
}
