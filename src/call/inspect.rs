//! Looking inside: listings of each stage, and the search for the first NaN.

use super::executable::limits;
use super::native::{self, Native};
use super::source::Source;
use super::{Executable, Options, Workspace};
use crate::contain::contained;
use crate::error::Location;
use crate::interp;
use crate::ir::{Datum, Program};
use crate::pipeline::{self, Presence, Step};
use crate::schedule;
use crate::settings::Settings;
use crate::{Error, ErrorKind, Result};

const NATIVE_STAGES: [&str; 5] = ["schedule", "lir", "clif", "asm", "remarks"];

/// The program after the last pass of this name, or one of [`NATIVE_STAGES`]. The error for any
/// other name lists the stages.
pub fn listing(
    program: Program,
    locations: Vec<Location>,
    options: &Options,
    stage: &str,
) -> Result<String> {
    let source = Source::new(program, locations, options)?;
    let settings = options.settings();
    if NATIVE_STAGES.contains(&stage) {
        return contained(|| native_listing(&source, settings, stage));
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

fn native_listing(source: &Source, mut settings: Settings, stage: &str) -> Result<String> {
    settings.listings = true;
    let core = source.core(Presence::Ignored, &settings, &mut |_, _| {})?;
    let listings = || Native::compile(&core, &settings).map(|native| native.listings);
    let schedule = || native::schedule(&core, &settings);
    let place = |at| {
        source
            .location(at)
            .map(Location::to_string)
            .unwrap_or_default()
    };
    Ok(match stage {
        "schedule" => schedule::listing(&core, &schedule()),
        "lir" => listings()?.lir,
        "clif" => listings()?.clif,
        "asm" => listings()?.machine_code,
        _ => schedule::remarks(&source.program, &core, &schedule(), &place),
    })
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
        let pass = at.phase.name();
        let message = format!("{value} arises in the {pass} pass, and reaches the result");
        Err(self.source.locate(Error::new(ErrorKind::Run, message), at))
    }
}
