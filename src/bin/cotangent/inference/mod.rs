//! `cotangent fit` and `cotangent sample`: from a model and its data to estimates.

mod elements;
mod fit;
mod plot;
mod report;
mod sample;

use std::fmt;
use std::io::{self, Write};
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::thread;
use std::time::Duration;

use cotangent::model::{Function, Objective, Value};
use signal_hook::consts::SIGINT;
use signal_hook::flag;

use self::elements::Elements;
pub use self::fit::fit;
pub use self::sample::sample;
use crate::arguments::{Backend, Subject};
use crate::task::Task;
use crate::{Result, data};

/// A function with its data, and the parameters to estimate.
struct Estimation {
    function: Function,
    objective: Objective,
    elements: Elements,
    /// The parameters that are not estimated.
    data: Vec<(String, Value)>,
    /// Whether the data give every estimated parameter a start.
    has_start: bool,
}

impl Estimation {
    fn load(subject: &Subject, backend: Backend) -> Result<Self> {
        let Task { function, mut wrt } = Task::load(subject)?;
        let mut given = Vec::new();
        let values = data::gather(&function, subject)?;
        for (parameter, value) in function.parameters().iter().zip(values) {
            match value {
                Some(value) => given.push((parameter.name.as_str(), value)),
                None if wrt.contains(&parameter.name) => {}
                None => return Err(data::missing(parameter)),
            }
        }
        let is_given = |name: &String| given.iter().any(|(given, _)| given == name);
        if subject.wrt.is_empty() {
            wrt.retain(|name| !is_given(name));
        }
        if wrt.is_empty() {
            return Err("there is nothing to estimate, since the data give every parameter: name some with `--wrt`, and they start from those values".into());
        }
        let names: Vec<&str> = wrt.iter().map(String::as_str).collect();
        let objective = Objective::new(&function, &names, &given, &subject.options(backend))?;
        let has_start = wrt.iter().all(is_given);
        let declared = function.parameters().iter().map(|p| p.name.clone());
        let declared = declared.filter(|name| wrt.contains(name)).collect();
        let shapes = objective.parameters(&vec![0.0; objective.dimension()])?;
        let data = given.into_iter().filter(|(name, _)| !names.contains(name));
        Ok(Self {
            data: data.map(|(name, value)| (name.into(), value)).collect(),
            elements: Elements::new(declared, shapes),
            function,
            objective,
            has_start,
        })
    }
}

fn warn(message: impl fmt::Display) {
    _ = writeln!(io::stderr(), "warning: {message}");
}

/// Notes the first Ctrl-C, so that the work so far can be kept. A second ends the process.
struct Interrupt(Arc<AtomicBool>);

impl Interrupt {
    fn catch() -> Result<Self> {
        let [raised, armed] = [false; 2].map(|flag| Arc::new(AtomicBool::new(flag)));
        flag::register_conditional_shutdown(SIGINT, Interrupted::STATUS.into(), armed.clone())?;
        flag::register(SIGINT, raised.clone())?;
        // `timeout` and other wrappers deliver one Ctrl-C twice, so a second counts only after a pause.
        let first = Self(raised.clone());
        thread::Builder::new().spawn(move || {
            loop {
                let was_raised = first.is_raised();
                thread::sleep(Duration::from_millis(250));
                armed.store(was_raised, Ordering::Relaxed);
            }
        })?;
        Ok(Self(raised))
    }

    fn is_raised(&self) -> bool {
        self.0.load(Ordering::Relaxed)
    }
}

/// The error after Ctrl-C, which says what was kept.
#[derive(Debug)]
pub struct Interrupted(String);

impl Interrupted {
    /// What shells report for a process that Ctrl-C ended.
    pub const STATUS: u8 = 130;
}

impl fmt::Display for Interrupted {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "interrupted {}", self.0)
    }
}

impl std::error::Error for Interrupted {}
