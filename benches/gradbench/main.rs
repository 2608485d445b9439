//! A GradBench tool: it answers each JSON message on standard input with a line of JSON.

mod evals;
mod geometry;
#[path = "../models/mod.rs"]
mod models;
mod runner;

use std::io::{self, BufRead, BufWriter, Write};

use clap::{Parser, ValueEnum};
use cotangent::{Backend, Options, Workspace};
use serde::{Deserialize, Serialize};
use serde_json::Value;

use runner::{Outcome, Runner, Timing};

/// Runs GradBench's evals with cotangent, over standard input and output.
#[derive(Parser)]
#[command(name = "gradbench")]
struct Flags {
    /// What runs the functions.
    #[arg(long, value_enum, default_value_t = Engine::Jit)]
    backend: Engine,
    /// How many threads share large loops.
    #[arg(long, default_value_t = 1)]
    threads: usize,
}

#[derive(Clone, Copy, ValueEnum)]
enum Engine {
    Jit,
    Interpreter,
}

#[derive(Deserialize)]
struct Message {
    id: Value,
    kind: String,
    #[serde(default)]
    module: String,
    #[serde(default)]
    function: String,
    #[serde(default)]
    input: Value,
}

#[derive(Default, Serialize)]
struct Response {
    id: Value,
    #[serde(skip_serializing_if = "Option::is_none")]
    tool: Option<&'static str>,
    #[serde(skip_serializing_if = "Option::is_none")]
    success: Option<bool>,
    #[serde(skip_serializing_if = "Option::is_none")]
    output: Option<Value>,
    #[serde(skip_serializing_if = "Option::is_none")]
    error: Option<String>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    timings: Vec<Timing>,
}

fn main() -> Outcome<()> {
    let flags = Flags::parse();
    let options = Options::new()
        .threads(flags.threads)
        .backend(match flags.backend {
            Engine::Jit => Backend::Native,
            Engine::Interpreter => Backend::Interpreter,
        });
    let mut output = BufWriter::new(io::stdout().lock());
    let mut workspace = Workspace::new();
    for line in io::stdin().lock().lines() {
        let response = respond(serde_json::from_str(&line?)?, &options, &mut workspace);
        serde_json::to_writer(&mut output, &response)?;
        writeln!(output)?;
        output.flush()?;
    }
    Ok(())
}

fn respond(message: Message, options: &Options, workspace: &mut Workspace) -> Response {
    let mut response = Response::default();
    let eval = evals::find(&message.module);
    let outcome = match message.kind.as_str() {
        "define" => {
            // An eval's calls share a workspace, as a fit's would. The next eval starts afresh.
            *workspace = Workspace::new();
            Some(eval.map(drop))
        }
        "evaluate" => Some(eval.and_then(|eval| {
            let mut runner = Runner::new(options, workspace, &message.input);
            response.output = Some(eval(&mut runner, &message.function, message.input)?);
            response.timings = runner.timings;
            Ok(())
        })),
        _ => None,
    };
    Response {
        id: message.id,
        tool: (message.kind == "start").then_some("cotangent"),
        success: outcome.as_ref().map(Result::is_ok),
        error: outcome.and_then(Result::err).map(|error| error.to_string()),
        ..response
    }
}
