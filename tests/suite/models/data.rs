//! Arguments from JSON and NumPy files.

use std::io::{Cursor, Write};

use serde_json::{Value as Json, json};
use zip::write::SimpleFileOptions;
use zip::{CompressionMethod, ZipWriter};

use super::harness::Folder;

const ECHO: &str = "eval m.ct --backend interpreter --data";

fn identity(ty: &str) -> Folder {
    Folder::with_model(format!("fn f(p: {ty}) -> {ty} {{ p }}"))
}

fn with_json(ty: &str, json: &str) -> Folder {
    let folder = identity(ty);
    folder.write("d.json", format!("{{\"p\": {json}}}"));
    folder
}

#[test]
fn json_is_read_and_written_exactly() {
    for (ty, given, written) in [
        (
            "[f64; _]",
            r#"[NaN, Infinity, -Infinity, "NaN", "-Infinity"]"#,
            r#"["NaN","Infinity","-Infinity","NaN","-Infinity"]"#,
        ),
        (
            "[f64; _]",
            "[3, 0.30000000000000004, 5e-324, -0.0]",
            "[3.0,0.30000000000000004,5e-324,-0.0]",
        ),
        ("f64", "100000000000000000000", "1e+20"),
        (
            "[i64; _]",
            "[9007199254740993, 3.0, -1e3]",
            "[9007199254740993,3,-1000]",
        ),
        ("f32", "0.1", "0.1"),
        ("(bool, (), Option<()>)", "[true, [], []]", "[true,[],[]]"),
        (
            "[Either<i32, Option<f64>>; _]",
            r#"[{"Left": 1}, {"Right": null}]"#,
            r#"[{"Left":1},{"Right":null}]"#,
        ),
    ] {
        let output = with_json(ty, given).text(&format!("{ECHO} d.json"));
        assert_eq!(output.trim(), format!("{{\"value\":{written}}}"));
    }
}

#[test]
fn bad_json_names_the_parameter_and_the_place() {
    for (ty, given, phrases) in [
        ("f64", "\"1.5\"", &["`p`", "`f64`", "\"1.5\""][..]),
        ("f64", "null", &["`p`", "null"]),
        ("f64", "true", &["`p`", "true"]),
        ("f32", "1e39", &["`p`", "range"]),
        ("i64", "2.5", &["`p`", "2.5"]),
        ("i64", "9223372036854775808", &["`p`", "`i64`"]),
        ("i32", "2147483648", &["`p`", "`i32`"]),
        ("bool", "1", &["`p`", "`bool`"]),
        ("[f64; _]", "[[1]]", &["`p[0]`"]),
        ("[f64; _, _]", "[1]", &["`p[0]`", "list"]),
        (
            "[f64; _, _]",
            "[[1, 2], [3, 4, 5]]",
            &["`p[1]`", "length 2", "length 3"],
        ),
        ("(f64, [i64; _])", "[1, [2, {}]]", &["`p[1][1]`"]),
        ("(f64, f64)", "[1]", &["`p`", "length 2", "length 1"]),
        ("Either<f64, f64>", "{\"left\": 1}", &["`p`", "Left"]),
        ("Option<Option<f64>>", "null", &["`p`", "no JSON form"]),
        ("f64", "1,,", &["invalid JSON"]),
        ("f64", &"[".repeat(100_000), &["invalid JSON"]),
    ] {
        with_json(ty, given).fails(&format!("{ECHO} d.json"), phrases);
    }
    let folder = identity("f64");
    folder.write("list.json", "[1]");
    folder.fails(&format!("{ECHO} list.json"), &["object"]);
    folder.write("latin.json", b"{\"\xe9\": 1}");
    folder.fails(&format!("{ECHO} latin.json"), &["UTF-8"]);
}

#[test]
fn later_data_wins() {
    let folder = with_json("f64", "\"not a number\"");
    assert_eq!(
        folder.json(&format!(r#"{ECHO} d.json --data {{"p":2}}"#))["value"],
        2.0
    );
}

fn npy(dtype: &str, fortran: bool, shape: &str, data: &[u8]) -> Vec<u8> {
    let order = if fortran { "True" } else { "False" };
    let header = format!("{{'descr': '{dtype}', 'fortran_order': {order}, 'shape': {shape}, }}\n");
    let length = (header.len() as u16).to_le_bytes();
    [b"\x93NUMPY\x01\x00", &length[..], header.as_bytes(), data].concat()
}

fn with_npy(ty: &str, bytes: Vec<u8>) -> Folder {
    let folder = identity(ty);
    folder.write("a.npy", bytes);
    folder
}

fn from_npy(ty: &str, bytes: Vec<u8>) -> Json {
    with_npy(ty, bytes).json(&format!("{ECHO} p=a.npy"))["value"].take()
}

#[test]
fn npy_in_any_order_and_lossless_dtype() {
    let six = [1, 2, 3, 4, 5, 6];
    assert_eq!(
        from_npy("[i64; 2, 3]", npy("|u1", false, "(2, 3)", &six)),
        json!([[1, 2, 3], [4, 5, 6]])
    );
    assert_eq!(
        from_npy("[i32; 2, 3]", npy("|i1", true, "(2, 3)", &six)),
        json!([[1, 3, 5], [2, 4, 6]])
    );
    assert_eq!(
        from_npy("[[i64; _]; _]", npy("|u1", false, "(3, 2)", &six)),
        json!([[1, 2], [3, 4], [5, 6]])
    );
    assert_eq!(
        from_npy("f64", npy(">f4", false, "()", &1.5f32.to_be_bytes())),
        json!(1.5)
    );
    assert_eq!(
        from_npy("[f32; 1]", npy("<f2", false, "(1,)", &[0x00, 0x3e])),
        json!([1.5])
    );
    assert_eq!(
        from_npy(
            "[f64; 1]",
            npy("<i8", false, "(1,)", &(-7i64).to_le_bytes())
        ),
        json!([-7.0])
    );
    assert_eq!(
        from_npy("[i32; 1]", npy("<f8", false, "(1,)", &3f64.to_le_bytes())),
        json!([3])
    );
    assert_eq!(
        from_npy("[bool; 2]", npy("|b1", false, "(2,)", &[1, 0])),
        json!([true, false])
    );
    assert_eq!(
        from_npy("[f64; 0, 3]", npy("<f8", true, "(0, 3)", &[])),
        json!([])
    );
}

#[test]
fn bad_npy_names_the_parameter() {
    for (ty, bytes, phrase) in [
        (
            "[f32; _]",
            npy("<f8", false, "(1,)", &0.1f64.to_le_bytes()),
            "`p[0]`",
        ),
        (
            "f64",
            npy("<i8", false, "()", &((1i64 << 53) + 1).to_le_bytes()),
            "without loss",
        ),
        ("[f64; _]", npy("|u1", false, "(1, 1)", &[1]), "rank 2"),
        ("[f64; _]", npy("<c8", false, "(1,)", &[0; 8]), "dtype"),
        (
            "[f64; _]",
            npy("<f8", false, "(1000000000000,)", &[0; 8]),
            "cut short",
        ),
        (
            "[f64; _, _]",
            npy("<f8", true, "(4294967296, 4294967296)", &[]),
            "too large",
        ),
        ("(f64, f64)", npy("<f8", false, "()", &[0; 8]), "JSON"),
        ("f64", b"text".to_vec(), "not a valid"),
    ] {
        with_npy(ty, bytes).fails(&format!("{ECHO} p=a.npy"), &["`p`", phrase]);
    }
    identity("f64").fails(&format!("{ECHO} a.npy"), &["NAME=a.npy"]);
}

#[test]
fn npz_stored_or_compressed() {
    for method in [CompressionMethod::Stored, CompressionMethod::Deflated] {
        let mut archive = ZipWriter::new(Cursor::new(Vec::new()));
        for (name, bytes) in [
            ("other.npy", npy("|O", false, "()", &[])),
            ("p.npy", npy("|u1", false, "(2,)", &[4, 5])),
        ] {
            archive
                .start_file(
                    name,
                    SimpleFileOptions::default().compression_method(method),
                )
                .unwrap();
            archive.write_all(&bytes).unwrap();
        }
        let folder = identity("[f64; _]");
        folder.write("d.npz", archive.finish().unwrap().into_inner());
        assert_eq!(
            folder.json(&format!("{ECHO} d.npz"))["value"],
            json!([4.0, 5.0])
        );
    }
}

#[test]
fn an_integer_that_a_float_may_have_rounded_is_refused() {
    super::harness::cases(
        r#"
        fn g(n: i64) -> i64 { n }
        > eval 9007199254740991.0 => 9007199254740991
        > eval 9007199254740993.0 => fails no point or exponent
    "#,
    );
}

#[test]
fn json_as_r_and_stan_write_it() {
    for (ty, given, read) in [
        (
            "[f64; _]",
            r#"["Inf", "-Inf", "+inf", "nan", Inf, -Inf, -infinity, 1e999]"#,
            r#"["Infinity","-Infinity","Infinity","NaN","Infinity","-Infinity","-Infinity","Infinity"]"#,
        ),
        (
            "[f32; _]",
            r#"["-Inf", Infinity, NaN], "q\\": "\" Inf \\\" NaN""#,
            r#"["-Infinity","Infinity","NaN"]"#,
        ),
        (
            "[Option<f64>; _]",
            r#"[1, "NA", null, "NaN"]"#,
            r#"[1.0,null,null,"NaN"]"#,
        ),
        ("[Option<i64>; _]", r#"["NA", 2]"#, "[null,2]"),
    ] {
        let output = with_json(ty, given).text(&format!("{ECHO} d.json"));
        assert_eq!(output.trim(), format!("{{\"value\":{read}}}"));
    }
    for (ty, given, phrase) in [
        ("f32", "1e999", "range of `f32`"),
        ("[f32; _]", "[Infinity, -1e999]", "`p[1]`"),
        ("f32", &"9".repeat(400), "range of `f32`"),
        ("f64", "\"1e999\"", "the string"),
        ("f64", "\"NA\"", "only an `Option`"),
        ("i64", "\"Inf\"", "`i64`"),
    ] {
        with_json(ty, given).fails(&format!("{ECHO} d.json"), &[phrase]);
    }
    let errors = with_json("[f64; _]", "[Inf, NaN, ?]").fails(&format!("{ECHO} d.json"), &[]);
    assert!(errors.contains("d.json:1:18"), "{errors}");
}

#[test]
fn no_flipped_bit_in_an_npz_gives_other_numbers() {
    let folder = with_json("[f64; _]", "[0]");
    let words = format!("{ECHO} d.json --data d.npz");
    for method in [CompressionMethod::Stored, CompressionMethod::Deflated] {
        let mut archive = ZipWriter::new(Cursor::new(Vec::new()));
        let options = SimpleFileOptions::default().compression_method(method);
        archive.start_file("p.npy", options).unwrap();
        archive
            .write_all(&npy("|u1", false, "(3,)", &[4, 5, 6]))
            .unwrap();
        let bytes = archive.finish().unwrap().into_inner();
        let mut refused = 0;
        for offset in 0..bytes.len() {
            let mut damaged = bytes.clone();
            damaged[offset] ^= 1;
            folder.write("d.npz", damaged);
            let output = folder.run(&words);
            match output.status.code() {
                Some(0) => assert_eq!(output.stdout, b"{\"value\":[4.0,5.0,6.0]}\n", "{offset}"),
                Some(1) => refused += 1,
                other => panic!("status {other:?} for byte {offset}"),
            }
        }
        assert!(refused > 60, "{refused}");
    }
}
