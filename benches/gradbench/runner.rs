//! Compiles and calls a function, and times both.

use std::time::{Duration, Instant};

use cotangent::prelude::*;
use cotangent::{Input, Output, Result};
use serde::Serialize;

pub type Outcome<T> = std::result::Result<T, Box<dyn std::error::Error>>;

#[derive(Serialize)]
pub struct Timing {
    name: &'static str,
    nanoseconds: u128,
}

pub struct Runner<'o> {
    options: &'o Options,
    workspace: &'o mut Workspace,
    min_runs: u64,
    min_seconds: f64,
    pub timings: Vec<Timing>,
}

impl<'o> Runner<'o> {
    pub fn new(
        options: &'o Options,
        workspace: &'o mut Workspace,
        input: &serde_json::Value,
    ) -> Self {
        Self {
            options,
            workspace,
            min_runs: input["min_runs"].as_u64().unwrap_or(1).max(1),
            min_seconds: input["min_seconds"].as_f64().unwrap_or(0.0),
            timings: Vec::new(),
        }
    }

    /// Compiles what `function` traces, and gives the result of the last of its timed calls.
    pub fn run<A: Value, Y: Value<Data: Default + Output<Y>>>(
        &mut self,
        function: impl FnOnce() -> Result<Traced<A, Y>>,
        arguments: impl Input<A>,
    ) -> Result<Y::Data> {
        let (compiled, mut result) = (self.compile(function)?, Y::Data::default());
        self.repeat(|workspace| compiled.call_into(workspace, &arguments, &mut result))?;
        Ok(result)
    }

    pub fn compile<A: Value, Y: Value>(
        &mut self,
        function: impl FnOnce() -> Result<Traced<A, Y>>,
    ) -> Result<Compiled<A, Y>> {
        let start = Instant::now();
        let compiled = function()?.compile_with(self.options)?;
        self.note("compile", start.elapsed());
        Ok(compiled)
    }

    /// Times as many calls as the message asks for.
    pub fn repeat(&mut self, mut call: impl FnMut(&mut Workspace) -> Result<()>) -> Result<()> {
        let (mut runs, mut total) = (0, Duration::ZERO);
        while runs < self.min_runs || total.as_secs_f64() < self.min_seconds {
            let start = Instant::now();
            call(self.workspace)?;
            let took = start.elapsed();
            self.note("evaluate", took);
            (runs, total) = (runs + 1, total + took);
        }
        Ok(())
    }

    fn note(&mut self, name: &'static str, took: Duration) {
        let nanoseconds = took.as_nanos();
        self.timings.push(Timing { name, nanoseconds });
    }
}
