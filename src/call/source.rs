//! A source program on its way through the compiler.

use super::Packing;
use super::native::Native;
use super::precompute::evaluate;
use crate::ad::Rejection;
use crate::contain::contained;
use crate::error::Location;
use crate::ir::{Failure, Fault, Position, Program};
use crate::pipeline::{self, Evaluator, Presence, Step};
use crate::settings::Settings;
use crate::{Error, ErrorKind, Options, Result};

/// A function as a front end hands it over.
pub struct Source {
    pub program: Program,
    pub locations: Vec<Location>,
    is_bound: bool,
    packing: Packing,
}

impl Source {
    pub fn new(program: Program, locations: Vec<Location>, options: &Options) -> Result<Self> {
        let program = options.clone().check_sizes(program)?;
        Ok(Self {
            program,
            locations,
            is_bound: options.is_bound,
            packing: options.packing.clone(),
        })
    }

    /// The core stage, with each pass shown to `observe`. Call it [`contained`].
    pub fn core(
        &self,
        presence: Presence,
        settings: &Settings,
        observe: &mut dyn FnMut(Step, &Program),
    ) -> Result<Program> {
        let evaluate = |program| evaluate(program, settings);
        let evaluator = self.is_bound.then_some(&evaluate as Evaluator);
        let program = self.packing.pack_results(self.program.clone());
        pipeline::run_with(program, presence, settings, evaluator, observe)
            .map(|core| self.packing.pack_arguments(core))
            .map_err(|rejection| self.reject(rejection))
    }

    fn reject(&self, rejection: Rejection) -> Error {
        self.locate(Error::new(rejection.kind, rejection.message), rejection.at)
    }

    /// Nothing is precomputed for the interpreter, so that it sees where every value comes from.
    pub fn interpretable(&self, settings: &Settings) -> Result<Program> {
        contained(|| {
            pipeline::run(
                self.program.clone(),
                Presence::Tracked,
                settings,
                &mut |_, _| {},
            )
            .map_err(|rejection| self.reject(rejection))
        })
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
