//! A source program on its way through the compiler.

use std::thread;

use super::options::FixedSize;
use crate::error::Location;
use crate::ir::{Emitter, Failure, Fault, Position, Prim, Program};
use crate::lower::{self, Native};
use crate::pipeline::{self, Presence};
use crate::settings::Settings;
use crate::{Error, ErrorKind, Options, Result};

/// The passes and the interpreter recurse on the depth of regions. Only the pages that they touch are ever mapped.
const COMPILER_STACK: usize = 256 << 20;

/// A function as a front end hands it over.
pub struct Source {
    pub program: Program,
    pub locations: Vec<Location>,
}

/// Runs a part of the compiler on a thread with a large stack. A panic is an internal error.
pub fn contained<T: Send>(work: impl FnOnce() -> Result<T> + Send) -> Result<T> {
    let outcome = thread::scope(|scope| {
        let builder = thread::Builder::new().stack_size(COMPILER_STACK);
        let thread = builder.name("cotangent".into()).spawn_scoped(scope, work);
        thread.map(|thread| thread.join())
    });
    let outcome = outcome.map_err(|cause| {
        Error::new(
            ErrorKind::Limit,
            format!("cannot start the compiler's thread: {cause}"),
        )
    })?;
    outcome.unwrap_or_else(|panic| {
        let text = panic.downcast_ref::<String>().map(String::as_str);
        let text = text.or(panic.downcast_ref::<&str>().copied());
        Err(internal(text.unwrap_or("the compiler panicked")))
    })
}

fn internal(cause: &str) -> Error {
    Error::new(ErrorKind::Internal, format!("internal error: {cause}"))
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
        observe: &mut dyn FnMut(&'static str, &Program),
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
            lower::compile(&core, settings)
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
            Failure::Unsure => ErrorKind::Internal,
            _ => ErrorKind::Run,
        };
        self.locate(Error::new(kind, fault.message()), fault.at)
    }
}
