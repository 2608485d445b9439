//! `cotangent bench`: how long compiling takes, and a call on each back end.

use std::time::{Duration, Instant};

use cotangent::model::{Compiled, Value};
use serde_json::json;

use crate::arguments::{Backend, Bench};
use crate::output::print_json;
use crate::task::Task;
use crate::{Result, data};

/// How long to go on calling each back end.
const BUDGET: Duration = Duration::from_millis(500);
/// Calls are timed in batches of about this length, so that reading the clock does not count.
const BATCH: Duration = Duration::from_millis(1);

pub fn bench(bench: &Bench) -> Result<()> {
    let subject = &bench.subject;
    let started = Instant::now();
    let task = Task::load(subject)?;
    let quantity = bench.of.unwrap_or(task.usual_quantity());
    let function = task.derived(quantity)?;
    let front_end = started.elapsed();
    let arguments = data::read(&task.function, subject)?;

    let mut report = json!({ "of": quantity.name() });
    let mut times = Vec::new();
    for (backend, key) in [
        (Backend::Jit, "native_seconds"),
        (Backend::Interpreter, "interpreter_seconds"),
    ] {
        if bench.backend.is_some_and(|only| only != backend) {
            continue;
        }
        let started = Instant::now();
        let compiled = function.compile_with(&subject.options(backend))?;
        if backend == Backend::Jit {
            report["compile_seconds"] = json!((front_end + started.elapsed()).as_secs_f64());
        }
        let seconds = median_seconds(&compiled, &arguments)?;
        report[key] = json!(seconds);
        times.push(seconds);
    }
    if let [native, interpreter] = times[..] {
        report["speedup"] = json!(interpreter / native);
    }
    print_json(&report)
}

fn median_seconds(compiled: &Compiled, arguments: &[Value]) -> Result<f64> {
    let (started, mut calls, mut samples) = (Instant::now(), 1u32, Vec::new());
    while samples.is_empty() || started.elapsed() < BUDGET {
        let batch = Instant::now();
        for _ in 0..calls {
            compiled.call(arguments)?;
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
