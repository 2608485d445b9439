//! A source program on its way through the compiler.

use super::native::Native;
use super::options::FixedSize;
use crate::contain::contained;
use crate::error::Location;
use crate::ir::{Emitter, Failure, Fault, Position, Prim, Program};
use crate::pipeline::{self, Presence, Step};
use crate::settings::Settings;
use crate::{Error, ErrorKind, Options, Result};

/// A function as a front end hands it over.
pub struct Source {
    pub program: Program,
    pub locations: Vec<Location>,
}

impl Source {
    /// The program with a check of each fixed size, from which the simplifier learns it.
    pub fn new(program: Program, locations: Vec<Location>, options: &Options) -> Result<Self> {
        let Program { vars, body } = program;
        let mut emitter = Emitter::new(vars);
        for &FixedSize {
            argument,
            leaf,
            axis,
            size,
        } in &options.sizes
        {
            let param = body.params.get(leaf).copied();
            let param = param.filter(|&param| axis < emitter.ty(param).rank());
            let (Some(param), Ok(size)) = (param, i64::try_from(size)) else {
                return Err(FixedSize::refusal(argument, axis));
            };
            let actual = emitter.prim(Prim::Dim(axis), &[param]);
            let size = emitter.constant(size);
            let what = format!("axis {axis} of argument {argument} and its size at compile time");
            emitter.check(Failure::Sizes(what.into()), actual, size);
        }
        body.stmts.into_iter().for_each(|stmt| emitter.push(stmt));
        let program = emitter.finish(body.params, body.results);
        Ok(Self { program, locations })
    }

    /// The core stage, with each pass shown to `observe`. Call it [`contained`].
    pub fn core(
        &self,
        presence: Presence,
        settings: &Settings,
        observe: &mut dyn FnMut(Step, &Program),
    ) -> Result<Program> {
        pipeline::run(self.program.clone(), presence, settings, observe).map_err(|rejection| {
            self.locate(Error::new(rejection.kind, rejection.message), rejection.at)
        })
    }

    pub fn interpretable(&self, settings: &Settings) -> Result<Program> {
        contained(|| self.core(Presence::Tracked, settings, &mut |_, _| {}))
    }

    pub fn native(&self, presence: Presence, settings: &Settings) -> Result<Native> {
        contained(|| {
            let core = self.core(presence, settings, &mut |_, _| {})?;
            Native::compile(&core, settings)
        })
    }

    pub fn location(&self, at: Position) -> Option<&Location> {
        self.locations.get(at.location as usize)
    }

    pub fn locate(&self, error: Error, at: Position) -> Error {
        match self.location(at) {
            Some(location) => error.at(location.clone()),
            None => error,
        }
    }

    #[cold]
    pub fn explain(&self, fault: &Fault) -> Error {
        let kind = match fault.failure {
            Failure::Memory => ErrorKind::Limit,
            Failure::Fallback => ErrorKind::Internal,
            _ => ErrorKind::Run,
        };
        self.locate(Error::new(kind, fault.message()), fault.at)
    }
}
