//! Tests of what derivatives cost. They count statements, steps and bytes, and time nothing.

mod chad;
mod growth;
mod memory;
mod steps;
mod structure;

use std::sync::Arc;

use crate::call::Executable;
use crate::contain::contained;
use crate::interp::{self, Limits, Outcome};
use crate::ir::{Array, Datum, Elements, Program};
use crate::pipeline::{self, Presence};
use crate::settings::Settings;
use crate::syntax::Module;
use crate::{Options, Workspace};

/// Expressions in `x` for a function `f` and its derivatives.
const VALUE: &str = "f(x)";
const GRADIENT: &str = "grad(|x| f(x), x)";
const TANGENT: &str = "jvp(|x| f(x), x, x).1";
const FORWARD_OVER_REVERSE: &str = "jvp(|x| grad(|x| f(x), x), x, x).1";
const REVERSE_OVER_REVERSE: &str = "vjp(|x| grad(|x| f(x), x), x, x).1";
const REVERSE_OVER_FORWARD: &str = "grad(|y| jvp(|x| f(x), y, x).1, x)";

/// The source program of an expression about `f(x: [f64; n]) -> f64`, which has this body.
fn source(body: &str, expression: &str) -> Program {
    let result = match expression {
        VALUE | TANGENT => "f64",
        _ => "[f64; _]",
    };
    let text = format!(
        "fn f(x: [f64; n]) -> f64 {{ {body} }}\nfn g(x: [f64; n]) -> {result} {{ {expression} }}"
    );
    let built = Module::new("cost.ct", &text).and_then(|module| module.build(1));
    built.unwrap_or_else(|error| panic!("{error}")).program
}

fn optimised(source: &Program, presence: Presence) -> Program {
    let run = || {
        pipeline::run(
            source.clone(),
            presence,
            &Settings::default(),
            &mut |_, _| {},
        )
    };
    contained(|| Ok(run().unwrap())).unwrap()
}

/// `n` different numbers between 0.5 and 1.
fn input(n: usize) -> Vec<Datum> {
    let element = |i| 0.5 + (0.618_033_988_75 * (i + 1) as f64).fract() / 2.0;
    vec![Datum::Array(Arc::new(Array {
        shape: vec![n],
        elements: Elements::F64((0..n).map(element).collect()),
    }))]
}

fn interpret(core: &Program, n: usize) -> Outcome {
    interp::run(core, input(n), &Limits::default()).unwrap()
}

fn numbers(results: &[Datum]) -> Vec<f64> {
    match &results[0] {
        Datum::Scalar(number) => vec![number.float()],
        Datum::Array(array) => match &array.elements {
            Elements::F64(numbers) => numbers.clone(),
            other => panic!("not floats: {other:?}"),
        },
    }
}

struct Native(Executable);

/// What one native call gave and took.
struct Usage {
    numbers: Vec<f64>,
    allocations: u64,
    peak_bytes: usize,
}

impl Native {
    fn new(source: &Program) -> Self {
        Self(Executable::new(source.clone(), Vec::new(), &Options::new()).unwrap())
    }

    fn run(&self, n: usize) -> Usage {
        let mut workspace = Workspace::new();
        workspace.set_memory_limit(1 << 30);
        let results = self.0.call_data(&mut workspace, &input(n)).unwrap();
        Usage {
            numbers: numbers(&results),
            allocations: workspace.context().allocations(),
            peak_bytes: workspace.context().peak_bytes(),
        }
    }
}
