//! The command line.

use std::path::PathBuf;

use clap::{Args, Parser, ValueEnum, value_parser};
use cotangent::Options;

/// Evaluates, differentiates, fits and samples the functions of model files.
#[derive(Parser)]
#[command(name = "cotangent", version)]
pub enum Command {
    /// Prints the function's value
    Eval(Run),
    /// Prints the value, which must be one float, and its gradient by each parameter
    Grad(Run),
    /// Prints the value, and its Jacobian by each parameter
    Jacobian(Matrix),
    /// Prints the value, which must be one float, and each parameter's block of the Hessian
    Hessian(Matrix),
    /// Minimises a float, or the sum of the squares of an array, and prints estimates with standard errors
    Fit(Fit),
    /// Draws from a log density by NUTS, and prints a summary
    Sample(Sample),
    /// Compares native code with the interpreter and with finite differences
    Check(Subject),
    /// Times compiling, native code and the interpreter
    Bench(Bench),
    /// Prints the program at one stage of compiling
    Show(Show),
    /// Writes an object file and its C header, to link with the runtime
    Export(Export),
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
    /// The parameters to differentiate by [default: all that hold a float], or for `fit` and
    /// `sample` to estimate [default: those that the data leave out]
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
pub struct Matrix {
    #[command(flatten)]
    pub run: Run,
    /// Give one matrix over all the floats that it is taken by, in compressed rows
    #[arg(long, conflicts_with = "check_finite")]
    pub sparse: bool,
    /// Write the sparse matrix for `scipy.sparse.load_npz`, and print only its size
    #[arg(long, value_name = "FILE.npz", value_parser = npz_path, requires = "sparse")]
    pub output: Option<PathBuf>,
}

#[derive(Args)]
pub struct Fit {
    #[command(flatten)]
    pub subject: Subject,
    /// Maximise the float, as for a log likelihood
    #[arg(long)]
    pub maximize: bool,
    /// Draw the residuals, or for a float its value at each step
    #[arg(long, value_name = "FILE.svg", value_parser = svg_path)]
    pub plot: Option<PathBuf>,
    /// Chooses the random starting points
    #[arg(long, value_name = "N", default_value_t = 0)]
    pub seed: u64,
    /// What runs the function
    #[arg(long, value_enum, default_value_t = Backend::Jit)]
    pub backend: Backend,
}

#[derive(Args)]
pub struct Sample {
    #[command(flatten)]
    pub subject: Subject,
    /// How many chains to run, each on a thread
    #[arg(long, value_name = "N", default_value_t = 4, value_parser = value_parser!(u16).range(1..=1024))]
    pub chains: u16,
    /// How many iterations tune each chain, and are then dropped
    #[arg(long, value_name = "N", default_value_t = 1000, value_parser = value_parser!(u64).range(..=MAX_ITERATIONS))]
    pub warmup: u64,
    /// How many draws each chain keeps
    #[arg(long, value_name = "N", default_value_t = 1000, value_parser = value_parser!(u64).range(1..=MAX_ITERATIONS))]
    pub draws: u64,
    /// Repeats a run [default: a new one, which is printed]
    #[arg(long, value_name = "N")]
    pub seed: Option<u64>,
    /// The acceptance rate that warmup aims at. A higher one gives smaller steps and fewer divergences
    #[arg(long, value_name = "RATE", default_value_t = 0.8, value_parser = rate)]
    pub target_accept: f64,
    /// How many times a trajectory may double
    #[arg(long, value_name = "N", default_value_t = 10, value_parser = value_parser!(u8).range(1..=30))]
    pub max_depth: u8,
    /// The form of the mass matrix [default: low-rank for up to 50 parameters, else diagonal]
    #[arg(long, value_enum)]
    pub metric: Option<Metric>,
    /// Write the draws to DIR/chain-1.csv and so on, in CmdStan's format
    #[arg(long, value_name = "DIR")]
    pub output: Option<PathBuf>,
    /// Draw each parameter's trace and density
    #[arg(long, value_name = "FILE.svg", value_parser = svg_path)]
    pub plot: Option<PathBuf>,
    /// What runs the function
    #[arg(long, value_enum, default_value_t = Backend::Jit)]
    pub backend: Backend,
}

#[derive(Clone, Copy, PartialEq, Eq, ValueEnum)]
pub enum Metric {
    /// Learns each parameter's scale
    Diagonal,
    /// Also learns the strongest correlations, at more cost in warmup
    LowRank,
}

const MAX_ITERATIONS: u64 = 1_000_000_000_000;

fn svg_path(text: &str) -> Result<PathBuf, &'static str> {
    let is_svg = text.to_ascii_lowercase().ends_with(".svg");
    let problem = "plots are SVG, so the name must end in `.svg`";
    is_svg.then(|| text.into()).ok_or(problem)
}

fn npz_path(text: &str) -> Result<PathBuf, &'static str> {
    let is_npz = text.to_ascii_lowercase().ends_with(".npz");
    let problem = "the file is a NumPy archive, so the name must end in `.npz`";
    is_npz.then(|| text.into()).ok_or(problem)
}

fn rate(text: &str) -> Result<f64, &'static str> {
    let rate = text.parse().ok().filter(|rate| 0.0 < *rate && *rate < 1.0);
    rate.ok_or("it must be a number between 0 and 1")
}

#[derive(Args)]
pub struct Bench {
    #[command(flatten)]
    pub subject: Subject,
    /// What to time [default: grad if the result is one float, else eval]
    #[arg(long, value_enum)]
    pub of: Option<Quantity>,
    /// Time a sparse matrix and the search for its pattern [default for --of: hessian if the result
    /// is one float, else jacobian]
    #[arg(long)]
    pub sparse: bool,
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
    /// `source`, a pass's name, `schedule`, `lir`, `clif`, `asm`, or `remarks` on how each loop
    /// runs. Any other name lists the stages
    #[arg(long, default_value = "source")]
    pub stage: String,
}

#[derive(Args)]
#[command(mut_arg("data", |flag| flag.hide(true)), mut_arg("decimal", |flag| flag.hide(true)))]
pub struct Export {
    #[command(flatten)]
    pub subject: Subject,
    /// What to export [default: grad if the result is one float, else eval]
    #[arg(long, value_enum)]
    pub of: Option<Quantity>,
    /// Write NAME.o and NAME.h. Its last part starts the names in the header
    #[arg(long, value_name = "NAME")]
    pub output: PathBuf,
    /// The highest level of x86-64 to compile for. A call takes the best that its processor has
    #[arg(long, value_enum, value_name = "LEVEL", default_value_t = Level::Avx512)]
    pub cpu_level: Level,
    /// The platform, such as aarch64-apple-darwin [default: this machine's]
    #[arg(long, value_name = "TRIPLE")]
    pub target: Option<String>,
}

#[derive(Clone, Copy, PartialEq, Eq, ValueEnum)]
pub enum Level {
    Baseline,
    Avx2,
    Avx512,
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
