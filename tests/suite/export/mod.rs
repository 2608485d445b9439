//! Object files, linked and run beside the JIT.

mod c;
mod refusals;
mod rust;

use std::path::PathBuf;
use std::process::Command;
use std::sync::LazyLock;
use std::{env, fs};

use crate::models::harness::Folder;

/// What a program prints, which must succeed.
#[track_caller]
fn printed(command: &mut Command) -> String {
    let output = command.output().unwrap();
    let errors = String::from_utf8_lossy(&output.stderr);
    assert!(output.status.success(), "{command:?}: {errors}");
    String::from_utf8(output.stdout).unwrap()
}

/// A command in the folder, whose words are split at spaces.
fn command(folder: &Folder, words: &str) -> Command {
    let mut words = words.split_whitespace();
    let mut command = match words.next().unwrap() {
        built if built.starts_with("./") => crate::emulator::command(built),
        installed => Command::new(installed),
    };
    command.args(words).current_dir(folder.path());
    command
}

/// rustc, with the runtime that these tests use and no other crate. Only that one has guard pages.
fn rustc(folder: &Folder) -> Command {
    let built = env::current_exe().unwrap().parent().unwrap().to_owned();
    let library = |file: fs::DirEntry| {
        let name = file.file_name().into_string().ok()?;
        let stem = name.strip_prefix("lib")?.strip_suffix(".rlib")?;
        let sources = fs::read_to_string(built.join(format!("{stem}.d"))).ok()?;
        let is_ours = stem.starts_with("cotangent_runtime-") && sources.contains("guard.rs");
        is_ours.then(|| (file.metadata().unwrap().modified().unwrap(), file.path()))
    };
    let libraries = fs::read_dir(&built).unwrap().flatten().filter_map(library);
    let library = libraries.max().unwrap().1;
    let mut rustc = Command::new(env::var_os("RUSTC").unwrap_or("rustc".into()));
    rustc
        .args(["--edition=2024", "-Cstrip=debuginfo"])
        .arg(format!("-Ldependency={}", built.display()))
        .arg(format!("--extern=cotangent_runtime={}", library.display()))
        .current_dir(folder.path());
    rustc
}

/// Puts the runtime's static library in the folder.
fn add_runtime(folder: &Folder) {
    static LIBRARY: LazyLock<PathBuf> = LazyLock::new(|| {
        let (folder, name) = (Folder::new(), "libcotangent_runtime.a");
        folder.write("all.rs", "extern crate cotangent_runtime;");
        printed(rustc(&folder).args(["--crate-type=staticlib", "all.rs", "-o", name]));
        let library = PathBuf::from(env!("CARGO_TARGET_TMPDIR")).join(name);
        fs::rename(folder.path().join(name), &library).unwrap();
        library
    });
    std::os::unix::fs::symlink(&*LIBRARY, folder.path().join("libcotangent_runtime.a")).unwrap();
}
