//! Looking inside: listings of each stage, and the search for the first NaN.

use std::fmt::Write;

use super::executable::limits;
use super::source::{Source, contained};
use super::{Executable, Options, Workspace};
use crate::error::Location;
use crate::interp;
use crate::ir::{Datum, Pass, Program};
use crate::pipeline::{self, Presence, Step};
use crate::{Error, ErrorKind, Result};

const NATIVE_STAGES: [&str; 3] = ["clif", "asm", "remarks"];

/// The program after the last pass of this name, or one of [`NATIVE_STAGES`]. The error for any
/// other name lists the stages.
pub fn listing(
    program: Program,
    locations: Vec<Location>,
    options: &Options,
    stage: &str,
) -> Result<String> {
    let source = Source::new(program, locations, options)?;
    let mut settings = options.settings();
    if NATIVE_STAGES.contains(&stage) {
        settings.listings = true;
        let native = source.native(Presence::Ignored, &settings)?;
        return Ok(match stage {
            "clif" => native.listings.clif.clone(),
            "asm" => native.listings.machine_code.clone(),
            _ => (native.listings.remarks.iter()).fold(String::new(), |mut text, (at, remark)| {
                let place = source.location(*at).map(line);
                let (place, pass) = (place.unwrap_or_default(), name(at.pass));
                _ = writeln!(text, "{place}: {pass} pass: {remark}");
                text
            }),
        });
    }
    let (mut stages, mut text) = (Vec::new(), None);
    let mut observe = |step: Step, program: &Program| {
        if !stages.contains(&step.name) {
            stages.push(step.name);
        }
        if step.name == pipeline::step_name(stage) {
            text = Some(program.to_string());
        }
    };
    contained(|| {
        source
            .core(Presence::Ignored, &settings, &mut observe)
            .map(drop)
    })?;
    text.ok_or_else(|| {
        let stages = [&stages[..], &NATIVE_STAGES].concat().join(", ");
        let message = format!("there is no stage `{stage}`; the stages are {stages}");
        Error::new(ErrorKind::Argument, message)
    })
}

fn line(location: &Location) -> String {
    match location {
        Location::Rust(place) => format!("{}:{}", place.file(), place.line()),
        Location::Model(source, range) => {
            let before = source.text.bytes().take(range.start);
            let line = 1 + before.filter(|&byte| byte == b'\n').count();
            format!("{}:{line}", source.name)
        }
    }
}

fn name(pass: Pass) -> &'static str {
    match pass {
        Pass::Primal => "primal",
        Pass::Forward => "forward",
        Pass::Reverse => "reverse",
    }
}

impl Executable {
    /// Runs the interpreter, and fails at the first NaN or infinity that reaches the result.
    pub fn check_finite(&self, workspace: &mut Workspace, arguments: Vec<Datum>) -> Result<()> {
        let program = self.source.interpretable(&self.settings)?;
        let limits = limits(workspace);
        let search = || Ok(interp::first_non_finite(&program, arguments, &limits));
        let found = contained(search)?.map_err(|fault| self.fail(&fault, workspace))?;
        let Some((at, value)) = found else {
            return Ok(());
        };
        let pass = name(at.pass);
        let message = format!("{value} arises in the {pass} pass, and reaches the result");
        Err(self.source.locate(Error::new(ErrorKind::Run, message), at))
    }
}
