//! The command line.

use std::path::PathBuf;

use clap::{Args, Parser, ValueEnum, value_parser};
use cotangent::Options;

/// Evaluates and differentiates the functions of model files.
#[derive(Parser)]
#[command(name = "cotangent", version)]
pub enum Command {
    /// Prints the function's value
    Eval(Run),
    /// Prints the value, which must be one float, and its gradient by each parameter
    Grad(Run),
    /// Prints the value, and its Jacobian by each parameter
    Jacobian(Run),
    /// Prints the value, which must be one float, and each parameter's block of the Hessian
    Hessian(Run),
    /// Compares native code with the interpreter and with finite differences
    Check(Subject),
    /// Times compiling, native code and the interpreter
    Bench(Bench),
    /// Prints the program at one stage of compiling
    Show(Show),
}

/// A function, and what to run it on.
#[derive(Args)]
pub struct Subject {
    /// The model file
    pub file: PathBuf,
    /// Arguments by name: a JSON, .csv or .npz file, NAME=FILE.csv, NAME=FILE.npy, or a JSON
    /// object itself. May be repeated; the later one wins
    #[arg(long, value_name = "DATA")]
    pub data: Vec<String>,
    /// The decimal mark in CSV files; the other mark then separates thousands [default: the one
    /// that the file shows]
    #[arg(long, value_enum, value_name = "MARK")]
    pub decimal: Option<Decimal>,
    /// The parameters to differentiate by [default: all that hold a float]
    #[arg(long, value_name = "NAMES", value_delimiter = ',')]
    pub wrt: Vec<String>,
    /// The function to use [default: the file's last]
    #[arg(long, value_name = "NAME")]
    pub function: Option<String>,
    /// How many threads native code may use
    #[arg(long, value_name = "N", default_value_t = 1, value_parser = value_parser!(u16).range(1..=1024))]
    pub threads: u16,
}

#[derive(Args)]
pub struct Run {
    #[command(flatten)]
    pub subject: Subject,
    /// What runs the function
    #[arg(long, value_enum, default_value_t = Backend::Jit)]
    pub backend: Backend,
    /// Fail at the first NaN or infinity that reaches the result, and name its line and pass (slow)
    #[arg(long)]
    pub check_finite: bool,
}

#[derive(Args)]
pub struct Bench {
    #[command(flatten)]
    pub subject: Subject,
    /// What to time [default: grad if the result is one float, else eval]
    #[arg(long, value_enum)]
    pub of: Option<Quantity>,
    /// Time only this back end [default: both]
    #[arg(long, value_enum)]
    pub backend: Option<Backend>,
}

#[derive(Args)]
pub struct Show {
    #[command(flatten)]
    pub subject: Subject,
    /// What to show [default: grad if the result is one float, else eval]
    #[arg(long, value_enum)]
    pub of: Option<Quantity>,
    /// `source`, a pass's name, `clif`, `asm`, or `remarks` on why each loop was vectorised or
    /// not. Any other name lists the stages
    #[arg(long, default_value = "source")]
    pub stage: String,
}

#[derive(Clone, Copy, PartialEq, Eq, ValueEnum)]
pub enum Decimal {
    Point,
    Comma,
}

#[derive(Clone, Copy, PartialEq, Eq, ValueEnum)]
pub enum Backend {
    /// Native code
    Jit,
    /// The reference interpreter
    Interpreter,
}

#[derive(Clone, Copy, PartialEq, Eq, ValueEnum)]
pub enum Quantity {
    Eval,
    Grad,
    Jacobian,
    Hessian,
}

impl Quantity {
    /// Its key in the output.
    pub fn name(self) -> &'static str {
        match self {
            Self::Eval => "value",
            Self::Grad => "gradient",
            Self::Jacobian => "jacobian",
            Self::Hessian => "hessian",
        }
    }
}

impl Subject {
    pub fn options(&self, backend: Backend) -> Options {
        Options::new()
            .threads(self.threads.into())
            .backend(match backend {
                Backend::Jit => cotangent::Backend::Native,
                Backend::Interpreter => cotangent::Backend::Interpreter,
            })
    }
}
