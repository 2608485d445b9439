//! The `cotangent` command: evaluates, differentiates, fits and samples the functions of model files.

mod arguments;
mod bench;
mod check;
mod data;
mod export;
mod inference;
mod json;
mod numpy;
mod output;
mod sparse;
mod table;
mod task;

use std::io::{self, Write};
use std::process::ExitCode;

use clap::Parser;

use crate::arguments::{Command, Quantity, Run};
use crate::inference::Interrupted;
use crate::output::{print_json, print_text};
use crate::task::Task;

type Result<T> = std::result::Result<T, Box<dyn std::error::Error>>;

/// What Linux and macOS give the main thread. Windows gives it 1 MiB, and the library asks for 2.
const STACK: usize = 8 << 20;

fn main() -> ExitCode {
    let thread = std::thread::Builder::new().stack_size(STACK);
    match cfg!(windows).then(|| thread.spawn(execute)) {
        Some(Ok(thread)) => thread.join().unwrap_or(ExitCode::FAILURE),
        _ => execute(),
    }
}

fn execute() -> ExitCode {
    let outcome = match Command::parse() {
        Command::Eval(arguments) => run(Quantity::Eval, &arguments),
        Command::Grad(arguments) => run(Quantity::Grad, &arguments),
        Command::Jacobian(arguments) => matrix(Quantity::Jacobian, &arguments),
        Command::Hessian(arguments) => matrix(Quantity::Hessian, &arguments),
        Command::Fit(arguments) => inference::fit(&arguments),
        Command::Sample(arguments) => inference::sample(&arguments),
        Command::Check(arguments) => check::check(&arguments),
        Command::Bench(arguments) => bench::bench(&arguments),
        Command::Export(arguments) => export::export(&arguments),
        Command::Show(arguments) => show(&arguments),
    };
    match outcome {
        Ok(()) => ExitCode::SUCCESS,
        Err(error) => {
            _ = writeln!(io::stderr(), "error: {error}");
            match error.is::<Interrupted>() {
                true => Interrupted::STATUS.into(),
                false => ExitCode::FAILURE,
            }
        }
    }
}

fn run(quantity: Quantity, run: &Run) -> Result<()> {
    let task = Task::load(&run.subject)?;
    json::require_form(&task.function)?;
    let function = task.derived(quantity)?;
    let arguments = data::read(&task.function, &run.subject)?;
    let compiled = function.compile_with(&run.subject.options(run.backend))?;
    if run.check_finite {
        compiled.check_finite(&arguments)?;
    }
    let result = compiled.call(&arguments)?;
    print_json(&output::Answer {
        quantity,
        wrt: &task.wrt,
        result: &result,
    })
}

fn matrix(quantity: Quantity, matrix: &arguments::Matrix) -> Result<()> {
    match matrix.sparse {
        true => sparse::run(quantity, &matrix.run, matrix.output.as_deref()),
        false => run(quantity, &matrix.run),
    }
}

fn show(show: &arguments::Show) -> Result<()> {
    let task = Task::load(&show.subject)?;
    let function = task.derived(show.of.unwrap_or(task.usual_quantity()))?;
    print_text(&function.listing(&show.stage, &show.subject.options(arguments::Backend::Jit))?)
}
