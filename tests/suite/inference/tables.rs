//! Arguments from CSV files.

use serde_json::{Value as Json, json};

use crate::models::harness::Folder;

const ECHO: &str = "eval m.ct --backend interpreter --data";

fn folder(types: [&str; 2], table: impl AsRef<[u8]>) -> Folder {
    let [x, y] = types;
    let model = format!(
        "fn f(x: [{x}; n], dry_mass: [{y}; n]) -> ([{x}; n], [{y}; n]) {{ (x, dry_mass) }}"
    );
    let folder = Folder::with_model(model);
    folder.write("d.csv", table);
    folder
}

fn read(types: [&str; 2], table: impl AsRef<[u8]>, flags: &str) -> Json {
    folder(types, table).json(&format!("{ECHO} d.csv {flags}"))["value"].take()
}

#[test]
fn a_table_as_people_save_it_reads_as_the_clean_one() {
    let clean = "x,dry_mass\n1.5,-2\n3,1250.25\n";
    let utf16 = format!("\u{feff}{clean}");
    let utf16: Vec<u8> = utf16.encode_utf16().flat_map(u16::to_le_bytes).collect();
    let texts = [
        clean,
        "\u{feff}x,dry_mass\r\n1.5,-2\r\n3,1250.25",
        "x,dry_mass\r1.5,-2\r3,1250.25\r",
        "x;dry_mass\n1,5;-2\n3;1250,25\n",
        "x;dry_mass\n1.5;-2\n3;1250.25\n",
        "sep=;\nx;dry_mass;\n1,5;−2;\n3;1\u{a0}250,25;\n;;\n",
        "x\tdry_mass\n1,5\t-2\n3\t1250,25\n",
        "\"x\",\"dry_mass\"\n\"1,5\",\"-2\"\n\"3\",\"1250,25\"\n",
        "Growth, by x\nYear,2024\n\nX , Dry Mass\n\n 1.5 , -2\n,\n   \n3e0,+1250.25\n\n",
        ",note,dry.mass,x,more\n0,\"a, \"\"b\"\"\nc\",-2,1.5\n1,x,1250.25,3,1.2.3\n",
        "# x,dry_mass\n1.5,-2\n3,1250.25\n",
        "X,x,dry_mass\n0,1.5,-2\n0,3,1250.25\n",
        r#" {"x": [1.5, 3], "dry_mass": [-2, 1250.25]}"#,
    ];
    let latin = b"x,dry_mass,caf\xe9\n1.5,-2,\xe9\n3,1250.25,\n";
    for table in texts
        .map(str::as_bytes)
        .into_iter()
        .chain([&utf16[..], latin])
    {
        let found = read(["f64"; 2], table, "");
        let text = String::from_utf8_lossy(table);
        assert_eq!(found, json!([[1.5, 3.0], [-2.0, 1250.25]]), "{text}");
    }
}

#[test]
fn cells_of_every_type() {
    let table = "x,dry_mass\n9007199254740993,TRUE\n3.0,0\n";
    let expected = json!([[9007199254740993i64, 3], [true, false]]);
    assert_eq!(read(["i64", "bool"], table, ""), expected);
    let table = "x,dry_mass\n-Inf,\nNA,2\n0.5\n";
    let expected = json!([["-Infinity", null, 0.5], [null, 2, null]]);
    assert_eq!(read(["Option<f32>", "Option<i32>"], table, ""), expected);
}

#[test]
fn a_stated_decimal_mark_settles_thousands() {
    let table = "x;dry_mass\n1.234;2.000\n";
    let read = |flags| read(["f64"; 2], table, flags);
    assert_eq!(read("--decimal comma"), json!([[1234.0], [2000.0]]));
    assert_eq!(read("--decimal point"), json!([[1.234], [2.0]]));
}

#[test]
fn what_is_wrong_or_ambiguous_is_named() {
    for (table, phrases) in [
        (
            "Title\r\n\r\nx,dry_mass\r\n1,2\r\n\r\n3,\r\n",
            &["row 6", "column `dry_mass`", "Option"][..],
        ),
        ("x,dry_mass\nNA,2\n", &["row 2", "column `x`", "missing"]),
        ("x,dry_mass\n1,2 kg\n", &["row 2", "\"2 kg\""]),
        ("x,dry_mass\n1,2\nx,dry_mass\n3,4\n", &["row 3"]),
        (
            "x;dry_mass\n1.234;2\n",
            &["ambiguous", "1.234", "--decimal"],
        ),
        ("x,dry_mass\n\"1,234\",2\n", &["ambiguous", "thousands"]),
        ("x;dry_mass\n1,5;2.500\n", &["ambiguous", "1,5", "2.500"]),
        (
            "x,dry_mass\n1,5,2,5\n",
            &["row 2 has 4 cells", "decimal comma"],
        ),
        ("x,dry_mass,\n1,2\n1,5,2\n", &["row 3 has 3 cells"]),
        ("x,x,dry_mass\n1,2,3\n", &["ambiguous", "columns 1 and 2"]),
        ("x,dry_mass,note\n1,2,\"a\n3,4,b\n", &["quote", "row 2"]),
        ("id,x,dry_mass\na,1,2\nTotal,1,2\n", &["row 3", "summary"]),
        ("a,b\n1,2\n", &["no column", "`x`", "a,b"]),
        ("x\n1\n", &["missing data", "`dry_mass`"]),
        ("x,dry_mass\n", &["no rows"]),
        ("", &["empty"]),
    ] {
        folder(["f64"; 2], table).fails(&format!("{ECHO} d.csv"), phrases);
    }
}

#[test]
fn one_column_shows_no_separator() {
    let folder = Folder::with_model("fn f(y: [Option<f64>; n]) -> [Option<f64>; n] { y }");
    folder.write("d.csv", "y\n1,5\n\"\"\nNA\n2\n\n");
    let found = folder.json(&format!("{ECHO} d.csv"));
    assert_eq!(found["value"], json!([1.5, null, null, 2.0]));
    folder.write("d.csv", "y\n1\n\n2\n");
    folder.fails(&format!("{ECHO} d.csv"), &["row 3", "ambiguous"]);
}

#[test]
fn a_whole_table_is_a_matrix() {
    let folder = Folder::with_model("fn f(m: [f64; _, _]) -> [f64; _, _] { m }");
    let words = format!("{ECHO} m=d.csv");
    for table in [
        "1,2.5,3\n4,5,6\n",
        "Title\n\na;b;c\n1;2,5;3\n4;5;6;\n",
        "\"\",\"a\",\"b\",\"c\"\n\"1\",1,2.5,3\n\"2\",4,5,6\n",
    ] {
        folder.write("d.csv", table);
        let expected = json!([[1.0, 2.5, 3.0], [4.0, 5.0, 6.0]]);
        assert_eq!(folder.json(&words)["value"], expected, "{table}");
    }
    for (table, phrase) in [
        ("1,2\n3\n4,5\n", "row 2, column 2"),
        ("1,2\n3,4,5\n", "row 2 has 3 cells"),
        ("1,oops\n3,4\n", "row 1, column 2"),
        ("0,1\n0.5,2.0\n", "may be a header"),
        ("10 200 300\n", "spaces may separate cells"),
        ("a,b\n<0.1,<0.1\n3,4\n", "row 2 is ambiguous"),
        ("a\n-\n3\n", "row 2 is ambiguous"),
        ("\"a\",\"b\"\n\"1\",5,6\n", "may be names"),
    ] {
        folder.write("d.csv", table);
        folder.fails(&words, &["`m`", phrase]);
    }
}
