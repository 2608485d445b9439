//! Imports between the folders of `src` run one way.

use std::collections::HashMap;
use std::fs;
use std::path::{Path, PathBuf};

/// Each may name only those before it.
const ORDER: &str = "error limits contain settings ir analysis interp builder syntax ad passes \
                     pipeline lir schedule lower backend call export sparse trace slot stats model \
                     adapters trust";

/// The product's files at or under this path. Tests may name any folder.
fn sources(path: &Path) -> Vec<PathBuf> {
    if path.file_stem().is_some_and(|stem| stem == "tests") {
        return Vec::new();
    }
    match fs::read_dir(path) {
        Ok(entries) => entries.flat_map(|e| sources(&e.unwrap().path())).collect(),
        Err(_) => vec![path.to_owned()],
    }
}

fn word(text: &str) -> &str {
    let mut words = text
        .trim_start()
        .split(|c: char| !c.is_alphanumeric() && c != '_');
    words.next().unwrap()
}

/// The first name of each path in a tree such as `{a::{b, c}, d}`.
fn heads(tree: &str) -> Vec<&str> {
    let (mut heads, mut depth) = (vec![word(tree)], 0);
    for (at, c) in tree.char_indices() {
        depth += i32::from(c == '{') - i32::from(c == '}');
        match c {
            _ if depth == 0 => break,
            '{' | ',' if depth == 1 => heads.push(word(&tree[at + 1..])),
            _ => {}
        }
    }
    heads.retain(|head| !head.is_empty());
    heads
}

/// A file without its comments and its inline tests. What a macro names with `$crate` is resolved
/// where it is expanded, so that goes too.
fn code(path: &Path) -> String {
    let text = fs::read_to_string(path).unwrap();
    let lines = text.lines().take_while(|line| *line != "mod tests {");
    let lines = lines.filter(|line| !line.trim_start().starts_with("//"));
    lines.collect::<String>().replace("$crate::", "")
}

#[test]
fn folders_import_only_from_those_before_them() {
    let src = Path::new(env!("CARGO_MANIFEST_DIR")).join("src");
    let order: Vec<&str> = ORDER.split_whitespace().collect();
    let rank = |name: &str| order.iter().position(|folder| *folder == name);
    let root = code(&src.join("lib.rs"));
    let mut exported = HashMap::new();
    for export in root.split("pub use ").skip(1) {
        let (folder, names) = export.split_once("::").unwrap();
        if rank(folder).is_some() {
            exported.extend(heads(names).into_iter().map(|name| (name, folder)));
        }
    }
    let (mut imports, mut wrong) = (0, Vec::new());
    for path in sources(&src) {
        let folder = word(path.strip_prefix(&src).unwrap().to_str().unwrap());
        if ["lib", "bin"].contains(&folder) {
            continue;
        }
        let own = rank(folder).unwrap_or_else(|| panic!("`{folder}` has no place in the order"));
        let code = code(&path);
        for name in code.split("crate::").skip(1).flat_map(heads) {
            // The root exports all of `trace`, and the others by name.
            let home = rank(name).or_else(|| rank(exported.get(name).unwrap_or(&"trace")));
            imports += 1;
            if home.unwrap() > own {
                wrong.push(format!("{} names crate::{name}", path.display()));
            }
        }
    }
    assert!(imports > 300 && wrong.is_empty(), "{imports}: {wrong:#?}");
}
