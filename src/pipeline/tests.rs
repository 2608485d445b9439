//! The steps' names, stages and listings.

use std::path::Path;

use super::*;
use crate::contain::contained;
use crate::syntax::Module;

/// A program for which every pass runs.
const GRADIENT: &str = "grad(|x| sum(sin(x)), x)";
const MILESTONES: [&str; 3] = ["source", "core", "optimised"];

/// The steps for a vector that is made from `x`, each with its listing.
fn steps(body: &str) -> Vec<(Step, Program)> {
    let text = format!("fn f(x: [f64; n]) -> [f64; _] {{ {body} }}");
    let source = Module::new("steps.ct", &text).unwrap().build(0).unwrap();
    let mut steps = Vec::new();
    let mut observe = |step, program: &Program| steps.push((step, program.clone()));
    let settings = Settings::default();
    let ran = contained(move || {
        Ok(run(
            source.program,
            Presence::Ignored,
            &settings,
            &mut observe,
        ))
    });
    assert!(ran.unwrap().is_ok());
    steps
}

#[test]
fn each_pass_is_named_as_its_file_and_in_the_docs() {
    let root = Path::new(env!("CARGO_MANIFEST_DIR"));
    let docs = std::fs::read_to_string(root.join("docs/architecture.md")).unwrap();
    let names: Vec<&str> = steps(GRADIENT).iter().map(|(step, _)| step.name).collect();
    let mut passes = names.iter().filter(|name| !MILESTONES.contains(name));
    for name in passes.clone() {
        let file = name.replace('-', "_");
        let paths = ["passes", "ad"].map(|folder| root.join("src").join(folder).join(&file));
        let exists = |path: &Path| path.is_dir() || path.with_extension("rs").is_file();
        assert!(paths.iter().any(|path| exists(path)), "no file for {name}");
        assert!(docs.contains(&format!("| `{name}` |")), "no row for {name}");
    }
    for entry in std::fs::read_dir(root.join("src/passes")).unwrap() {
        let path = entry.unwrap().path();
        let name = path
            .file_stem()
            .unwrap()
            .to_str()
            .unwrap()
            .replace('_', "-");
        let is_listed = name == "mod" || passes.clone().any(|pass| *pass == name);
        assert!(is_listed, "{name} has no listing");
    }
    assert!(passes.any(|name| *name == "differentiate"));
}

#[test]
fn the_stage_follows_the_last_derivative() {
    let steps = steps("jvp(|x| grad(|x| sum(sin(x)), x), x, x).1");
    let of = |name| steps.iter().filter(move |(step, _)| step.name == name);
    let stages = |name| of(name).map(|(step, _)| step.stage).collect::<Vec<_>>();
    for name in ["differentiate", "simplify", "unmonoid"] {
        assert_eq!(stages(name), [Stage::Source, Stage::Differentiated]);
    }
    assert_eq!(stages("contract"), [Stage::Core]);
    assert!(steps.is_sorted_by_key(|(step, _)| step.stage));
    // Each stage refuses the program of the one before.
    for (step, program) in of("differentiate") {
        let next = match step.stage {
            Stage::Source => Stage::Differentiated,
            _ => Stage::Core,
        };
        assert!(verify(program, step.stage).is_ok() && verify(program, next).is_err());
    }
}

#[test]
fn a_pass_that_runs_many_times_is_last_shown_where_it_did_something() {
    let steps = steps("build(n, |t| sum(build(n, |i| log(x[i]) * x[t] + x[(i + t) % n])))");
    let shown = |name| steps.iter().filter(|(step, _)| step.name == name).count();
    let last = steps.iter().rfind(|(step, _)| step.name == "tabulate");
    let (step, program) = last.unwrap();
    let is_table = |stmt: &crate::ir::Stmt| {
        let looped = stmt.as_loop();
        looped.is_some_and(|looped| looped.has_calls() && !looped.has_loops())
    };
    assert!(step.stage == Stage::Differentiated && program.body.any(&mut |s| is_table(s)));
    assert_eq!((shown("unpack"), shown("simplify")), (1, 1));
}

#[test]
fn the_first_releases_stage_names_are_listed() {
    let text = format!("fn f(x: [f64; n]) -> [f64; _] {{ {GRADIENT} }}");
    let built = Module::new("steps.ct", &text).unwrap().build(0).unwrap();
    let listing = |stage| {
        let (program, options) = (built.program.clone(), crate::Options::new());
        crate::call::listing(program, built.locations.clone(), &options, stage).unwrap()
    };
    let names = "source prepared differentiated simplified unmonoid core hoisted contracted \
                 gathered split merged fused clif asm remarks";
    for name in names.split_whitespace() {
        assert!(!listing(name).is_empty(), "{name}");
    }
    assert_eq!(listing("merged"), listing("horizontal-fusion"));
    assert_ne!(listing("prepared"), listing("differentiated"));
}
