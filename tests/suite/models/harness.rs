//! Runs the command in a scratch folder, and compares what it prints.

use std::fs;
use std::path::PathBuf;
use std::process::{Command, Output};
use std::sync::atomic::{AtomicUsize, Ordering};

use cotangent::model::Model;
use serde_json::{Map, Value as Json};

/// A folder that is removed when it is dropped.
pub struct Folder(PathBuf);

impl Folder {
    pub fn new() -> Self {
        static COUNT: AtomicUsize = AtomicUsize::new(0);
        let name = format!(
            "{}-{}",
            std::process::id(),
            COUNT.fetch_add(1, Ordering::Relaxed)
        );
        let path = PathBuf::from(env!("CARGO_TARGET_TMPDIR")).join(name);
        fs::create_dir_all(&path).unwrap();
        Self(path)
    }

    /// A folder with this model in `m.ct`.
    pub fn with_model(source: impl AsRef<[u8]>) -> Self {
        let folder = Self::new();
        folder.write("m.ct", source);
        folder
    }

    #[cfg(target_os = "linux")]
    pub fn path(&self) -> &std::path::Path {
        &self.0
    }

    pub fn write(&self, name: &str, contents: impl AsRef<[u8]>) -> PathBuf {
        let path = self.0.join(name);
        fs::write(&path, contents).unwrap();
        path
    }

    /// The words are split at spaces, except between single quotes.
    pub fn command(&self, words: &str) -> Command {
        let mut command = crate::emulator::command(env!("CARGO_BIN_EXE_cotangent"));
        for (k, part) in words.split('\'').enumerate() {
            match k % 2 {
                0 => command.args(part.split_whitespace()),
                _ => command.arg(part),
            };
        }
        command.current_dir(&self.0);
        command
    }

    pub fn run(&self, words: &str) -> Output {
        self.command(words).output().unwrap()
    }

    #[track_caller]
    pub fn text(&self, words: &str) -> String {
        let output = self.run(words);
        let errors = String::from_utf8_lossy(&output.stderr);
        assert!(output.status.success(), "{words}: {errors}");
        String::from_utf8(output.stdout).unwrap()
    }

    #[track_caller]
    pub fn json(&self, words: &str) -> Json {
        serde_json::from_str(&self.text(words)).unwrap()
    }

    /// Requires status 1 and each phrase on the first line, and gives all of standard error.
    #[track_caller]
    pub fn fails(&self, words: &str, phrases: &[&str]) -> String {
        let output = self.run(words);
        let errors = String::from_utf8(output.stderr).unwrap();
        assert_eq!(output.status.code(), Some(1), "{words}: {errors}");
        assert!(output.stdout.is_empty());
        for phrase in phrases {
            let cause = errors.lines().next().unwrap();
            assert!(cause.contains(phrase), "{words}: no `{phrase}` in {errors}");
        }
        errors
    }
}

impl Drop for Folder {
    fn drop(&mut self) {
        _ = fs::remove_dir_all(&self.0);
    }
}

/// Integers match exactly, and floats relatively.
pub fn matches(expected: &Json, found: &Json, tolerance: f64) -> bool {
    let same = |(a, b)| matches(a, b, tolerance);
    match (expected, found) {
        (Json::Number(a), Json::Number(b)) if b.is_f64() => {
            let (a, b) = (a.as_f64().unwrap(), b.as_f64().unwrap());
            (a - b).abs() <= tolerance * a.abs()
        }
        (Json::Array(a), Json::Array(b)) => a.len() == b.len() && a.iter().zip(b).all(same),
        (Json::Object(a), Json::Object(b)) => {
            a.keys().eq(b.keys()) && a.values().zip(b.values()).all(same)
        }
        _ => expected == found,
    }
}

fn list(items: &str) -> Vec<Json> {
    serde_json::from_str(&format!("[{items}]")).unwrap_or_else(|error| panic!("{items}: {error}"))
}

/// Runs the cases in a text on both back ends. Each is about the last function above it:
///
/// ```text
/// > COMMAND [--FLAG=VALUE]... ARGUMENT, ... => VALUE, DERIVATIVE, ...
/// > COMMAND [--FLAG=VALUE]... ARGUMENT, ... => fails PHRASE; ...
/// ```
#[track_caller]
pub fn cases(text: &str) {
    let (mut source, mut count) = (String::new(), 0);
    for line in text.lines().map(str::trim) {
        match line.strip_prefix("> ") {
            Some(case) => {
                run_case(&source, case);
                count += 1;
            }
            None => source.extend([line, "\n"]),
        }
    }
    assert!(count > 0);
}

#[track_caller]
fn run_case(source: &str, case: &str) {
    let (call, expected) = case.split_once(" => ").unwrap();
    let words: Vec<&str> = call.split(' ').collect();
    let (command, arguments) =
        words.split_at(1 + words.iter().filter(|word| word.starts_with("--")).count());
    let function = Model::parse("m.ct", source)
        .unwrap()
        .last_function()
        .unwrap();
    let names = || {
        function
            .parameters()
            .iter()
            .map(|parameter| parameter.name.clone())
    };
    let folder = Folder::with_model(source);
    let data: Map<_, _> = names().zip(list(&arguments.join(" "))).collect();
    folder.write("d.json", Json::Object(data).to_string());
    for backend in ["interpreter", "jit"] {
        let words = format!(
            "{} m.ct --data d.json --backend {backend}",
            command.join(" ")
        );
        let context = format!("`{}` on {backend}: {case}", function.name());
        if let Some(phrases) = expected.strip_prefix("fails ") {
            assert!(!folder.run(&words).status.success(), "{context}");
            let errors = folder.fails(&words, &phrases.split("; ").collect::<Vec<_>>());
            assert!(errors.contains("--> m.ct:"), "{context}: {errors}");
            continue;
        }
        let output = folder.json(&words);
        let mut found = vec![output["value"].clone()];
        for (_, derivatives) in output
            .as_object()
            .unwrap()
            .iter()
            .filter(|(key, _)| *key != "value")
        {
            found.extend(names().filter_map(|name| derivatives.get(name).cloned()));
        }
        let is_narrow = function
            .parameters()
            .iter()
            .any(|p| p.ty.to_string().contains("f32"));
        let (found, tolerance) = (Json::Array(found), if is_narrow { 1e-6 } else { 1e-12 });
        assert!(
            matches(&Json::Array(list(expected)), &found, tolerance),
            "{context}\nfound {found}"
        );
    }
}
