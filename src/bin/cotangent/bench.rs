//! `cotangent bench`: how long compiling takes, a call on each back end, and one with bound data.

use std::time::{Duration, Instant};

use cotangent::model::{Argument, Array, Compiled, Function, Value};
use cotangent::{Options, Workspace};
use serde_json::json;

use crate::arguments::{Backend, Bench, Quantity};
use crate::output::print_json;
use crate::task::Task;
use crate::{Result, data};

/// How long to go on calling each back end.
const BUDGET: Duration = Duration::from_millis(500);
/// Calls are timed in batches of about this length, so that reading the clock does not count.
const BATCH: Duration = Duration::from_millis(1);

/// Each with the key of its time.
const BACKENDS: [(Backend, &str); 2] = [
    (Backend::Jit, "native_seconds"),
    (Backend::Interpreter, "interpreter_seconds"),
];

pub fn bench(bench: &Bench) -> Result<()> {
    if bench.sparse {
        return sparse(bench);
    }
    let subject = &bench.subject;
    let started = Instant::now();
    let task = Task::load(subject)?;
    let quantity = bench.of.unwrap_or(task.usual_quantity());
    let function = task.derived(quantity)?;
    let front_end = started.elapsed();
    let arguments = data::read(&task.function, subject)?;

    let mut report = json!({ "of": quantity.name() });
    time_backends(bench, &mut report, |backend, report| {
        let started = Instant::now();
        let compiled = function.compile_with(&subject.options(backend))?;
        if backend == Backend::Jit {
            report["compile_seconds"] = json!((front_end + started.elapsed()).as_secs_f64());
        }
        median_seconds(&compiled, &arguments)
    })?;
    if bench.backend != Some(Backend::Interpreter) {
        let started = Instant::now();
        let (compiled, free) = bind(&function, &task, &arguments, subject.options(Backend::Jit))?;
        report["bind_seconds"] = json!(started.elapsed().as_secs_f64());
        report["bound_seconds"] = json!(median_seconds(&compiled, &free)?);
    }
    print_json(&report)
}

fn sparse(bench: &Bench) -> Result<()> {
    let (subject, started) = (&bench.subject, Instant::now());
    let task = Task::load(subject)?;
    let front_end = started.elapsed();
    let quantity = bench.of.unwrap_or(match task.has_gradient() {
        true => Quantity::Hessian,
        false => Quantity::Jacobian,
    });
    let arguments = data::read(&task.function, subject)?;

    let mut report = json!({ "of": quantity.name() });
    time_backends(bench, &mut report, |backend, report| {
        let started = Instant::now();
        let mut derivative = task.sparse(quantity, &arguments, &subject.options(backend))?;
        let (all, search) = (front_end + started.elapsed(), derivative.search_time());
        if report.get("pattern_seconds").is_none() {
            report["pattern_seconds"] = json!(search.as_secs_f64());
        }
        if backend == Backend::Jit {
            report["compile_seconds"] = json!(all.saturating_sub(search).as_secs_f64());
        }
        median_of(|| derivative.call(&arguments).map(|_| ()))
    })?;
    print_json(&report)
}

/// Reports the seconds that `time` gives for each chosen back end, and their ratio.
fn time_backends(
    bench: &Bench,
    report: &mut serde_json::Value,
    mut time: impl FnMut(Backend, &mut serde_json::Value) -> Result<f64>,
) -> Result<()> {
    let mut times = Vec::new();
    for (backend, key) in BACKENDS {
        if bench.backend.is_none_or(|only| only == backend) {
            times.push(time(backend, report)?);
            report[key] = json!(times.last());
        }
    }
    if let [native, interpreter] = times[..] {
        report["speedup"] = json!(interpreter / native);
    }
    Ok(())
}

/// The function of the `--wrt` parameters, and their arguments. As for a solver, their sizes are
/// fixed.
fn bind(
    function: &Function,
    task: &Task,
    arguments: &[Value],
    mut options: Options,
) -> Result<(Compiled, Vec<Value>)> {
    let (mut data, mut free) = (Vec::new(), Vec::new());
    for (parameter, value) in function.parameters().iter().zip(arguments) {
        if !task.wrt.contains(&parameter.name) {
            data.push((parameter.name.as_str(), value.clone()));
            continue;
        }
        let shape = value.as_array().map_or(&[][..], Array::shape);
        // An empty array may take its other sizes from its type.
        for (axis, &size) in shape.iter().enumerate().filter(|_| !shape.contains(&0)) {
            options = options.fixed_size(free.len(), axis, size);
        }
        free.push(value.clone());
    }
    Ok((function.bind(&data)?.compile_with(&options)?, free))
}

fn median_seconds(compiled: &Compiled, arguments: &[Value]) -> Result<f64> {
    let arguments: Vec<Argument> = arguments.iter().map(Argument::from).collect();
    let (mut workspace, mut result) = (Workspace::new(), Value::Bool(false));
    median_of(|| compiled.call_into(&mut workspace, &arguments, &mut result))
}

fn median_of(mut call: impl FnMut() -> cotangent::Result<()>) -> Result<f64> {
    let (started, mut calls, mut samples) = (Instant::now(), 1u32, Vec::new());
    while samples.is_empty() || started.elapsed() < BUDGET {
        let batch = Instant::now();
        for _ in 0..calls {
            call()?;
        }
        let taken = batch.elapsed();
        samples.push(taken.as_secs_f64() / f64::from(calls));
        if taken < BATCH {
            calls *= 2;
        }
    }
    samples.sort_by(f64::total_cmp);
    Ok(samples[(samples.len() - 1) / 2])
}
