//! A function that is ready to be called, on either back end.

use std::sync::atomic::Ordering;
use std::sync::{Arc, OnceLock};

use rayon::ThreadPool;

use super::native::Native;
use super::results::Layout;
use super::source::Source;
use super::view::Kind;
use super::{Backend, Options, OutputBuffers, Place, Reader, View, Workspace, datum};
use crate::contain::contained;
use crate::error::Location;
use crate::interp::{self, Limits};
use crate::ir::{Datum, Failure, Fault, Program};
use crate::pipeline::Presence;
use crate::settings::Settings;
use crate::{Error, ErrorKind, Result};

pub struct Executable {
    pub(super) source: Source,
    pub(super) settings: Settings,
    layout: Layout,
    engine: Engine,
    pool: Option<Arc<ThreadPool>>,
}

enum Engine {
    Interpreter(Box<Program>),
    Native {
        fast: Box<Native>,
        /// Tracks presence, for the calls in which a NaN guard of the fast code fails.
        fallback: OnceLock<Result<Box<Native>>>,
    },
}

impl Executable {
    pub fn new(program: Program, locations: Vec<Location>, options: &Options) -> Result<Self> {
        let (pool, settings) = (options.pool()?, options.settings());
        let layout = match options.backend {
            Backend::Interpreter => Layout::new(&program),
            Backend::Native => Layout::packed(&program, &options.packing),
        };
        let source = Source::new(program, locations, options)?;
        let engine = match options.backend {
            Backend::Interpreter => Engine::Interpreter(source.interpretable(&settings)?.into()),
            Backend::Native => Engine::Native {
                fast: source.native(Presence::Ignored, &settings)?.into(),
                fallback: OnceLock::new(),
            },
        };
        Ok(Self {
            source,
            settings,
            layout,
            engine,
            pool,
        })
    }

    /// The native function under each of these options, which must differ only in their processor
    /// level. No pass depends on that, so the passes run once.
    #[cfg(all(test, unix))]
    pub fn at_levels(
        program: &Program,
        locations: &[Location],
        all: &[Options],
    ) -> Result<Vec<Self>> {
        let source = |options| Source::new(program.clone(), locations.to_vec(), options);
        let (first, settings) = (source(&all[0])?, all[0].settings());
        let core = first.core(Presence::Ignored, &settings, &mut |_, _| {})?;
        let compile = |options| {
            let (source, settings) = (source(options)?, options.settings());
            Ok(Self {
                layout: Layout::new(program),
                engine: Engine::Native {
                    fast: Native::compile(&core, &settings)?.into(),
                    fallback: OnceLock::new(),
                },
                source,
                settings,
                pool: options.pool()?,
            })
        };
        all.iter().map(compile).collect()
    }

    /// A core program, compiled as it stands for one thread. It has no fallback.
    pub(super) fn of_core(core: Program, settings: &Settings) -> Result<Self> {
        let settings = Settings {
            parallel: false,
            ..settings.clone()
        };
        let none = Error::new(ErrorKind::Internal, "there is no fallback");
        Ok(Self {
            layout: Layout::new(&core),
            engine: Engine::Native {
                fast: Native::compile(&core, &settings)?.into(),
                fallback: OnceLock::from(Err(none)),
            },
            source: Source::new(core, Vec::new(), &Options::new())?,
            settings,
            pool: None,
        })
    }

    pub fn call_data(&self, workspace: &mut Workspace, arguments: &[Datum]) -> Result<Vec<Datum>> {
        self.call_for_data(workspace, arguments.len(), |leaf, place| {
            datum::write(&arguments[leaf], place)
        })
    }

    pub(super) fn call_for_data<'a>(
        &self,
        workspace: &mut Workspace,
        leaves: usize,
        write: impl Fn(usize, Place<'a, '_>) -> Result<()>,
    ) -> Result<Vec<Datum>> {
        let count = self.layout.results.len();
        let mut results = Vec::with_capacity(count);
        let read = |results: &mut Vec<Datum>, reader: Reader| {
            for leaf in 0..count {
                results.push(datum::read(reader.skip(leaf).leaf()?)?);
            }
            Ok(())
        };
        self.call(workspace, leaves, write, &mut results, |_, _| {}, read)?;
        Ok(results)
    }

    /// Makes a call in which a NaN guard fails give this error.
    pub fn without_fallback(mut self, error: Error) -> Self {
        if let Engine::Native { fallback, .. } = &mut self.engine {
            *fallback = OnceLock::from(Err(error));
        }
        self
    }

    /// Calls the function. `write` gives each of so many leaves of the arguments, `lend` lends
    /// buffers of the destination, and `read` takes the results.
    #[inline(always)]
    pub fn call<'a, D>(
        &self,
        workspace: &mut Workspace,
        leaves: usize,
        write: impl Fn(usize, Place<'a, '_>) -> Result<()>,
        destination: &mut D,
        lend: impl for<'o> FnOnce(&'o mut D, &mut OutputBuffers<'o, '_>),
        read: impl FnOnce(&mut D, Reader) -> Result<()>,
    ) -> Result<()> {
        let layout = &self.layout;
        self.load(workspace, leaves, write)?;
        lend(
            destination,
            &mut OutputBuffers::new(layout, &mut workspace.words),
        );
        // The interpreter's results, which the words point into.
        let mut kept = None;
        // SAFETY: the arguments are borrowed for `'a`, and nothing touches the destination, or so
        // the output buffers that it lent, before the results are settled. They then lie in the
        // arguments, `kept`, `self` or the workspace, all of which `read` can only read.
        let outcome = unsafe {
            self.run(workspace, &mut kept)
                .and_then(|()| layout.settle(&mut workspace.words, &mut workspace.scratch))
                .and_then(|()| read(destination, Reader::new(layout, &workspace.words)))
        };
        workspace.context.reset();
        outcome
    }

    #[inline(always)]
    fn load<'a>(
        &self,
        workspace: &mut Workspace,
        leaves: usize,
        write: impl Fn(usize, Place<'a, '_>) -> Result<()>,
    ) -> Result<()> {
        if leaves != self.layout.arguments.len() {
            return Err(miscounted(self.layout.arguments.len(), leaves));
        }
        if workspace.words.len() < self.layout.word_count {
            workspace.words.resize(self.layout.word_count, 0);
        }
        workspace.scratch.clear();
        let owner = workspace.context.borrowed as u64;
        for index in 0..leaves {
            let leaf = &self.layout.arguments[index];
            // An array in rows is written whole, with its first leaf.
            if leaf.column.offset > 0 {
                continue;
            }
            // SAFETY: the layout gives each leaf words of its own, below `word_count`.
            let place = unsafe {
                let memory = workspace.words.as_mut_ptr().add(leaf.at).cast();
                Place::new(&leaf.ty, memory, false, owner, &mut workspace.scratch)
            };
            write(index, place.in_rows_of(leaf.column.width))?;
        }
        for words in &self.layout.twice {
            workspace.words.copy_within(words.clone(), words.end);
        }
        Ok(())
    }

    /// # Safety
    /// The workspace holds this function's arguments, and what they borrow is alive.
    unsafe fn loaded(&self, workspace: &Workspace) -> Result<Vec<Datum>> {
        let views = self.layout.arguments.iter().map(|leaf| {
            let memory = workspace.words[leaf.at..].as_ptr().cast();
            // SAFETY: as the caller promises.
            unsafe { View::new(&leaf.ty, memory, Kind::Whole) }
        });
        views.map(datum::read).collect()
    }

    /// # Safety
    /// The workspace holds this function's arguments and output buffers, and what they borrow is
    /// alive.
    #[inline(always)]
    unsafe fn run(&self, workspace: &mut Workspace, kept: &mut Option<Vec<Datum>>) -> Result<()> {
        if workspace.context.interrupt_flag().load(Ordering::Relaxed) {
            return Err(interrupted(workspace));
        }
        // SAFETY: as the caller promises.
        unsafe {
            match &self.engine {
                Engine::Native { fast, fallback } => match self.enter(fast, workspace) {
                    0 => Ok(()),
                    status => self.recover(fast, status, fallback, workspace),
                },
                Engine::Interpreter(program) => self.interpret(program, workspace, kept),
            }
        }
    }

    /// # Safety
    /// As for `run`, and the code was compiled from this function.
    #[inline(always)]
    unsafe fn enter(&self, native: &Native, workspace: &mut Workspace) -> u64 {
        if let Some(pool) = &self.pool {
            workspace.use_threads(pool);
        }
        let words = workspace.words.as_mut_ptr();
        // SAFETY: each argument was checked against its parameter, and each output buffer against
        // its result. Generated code checks every index itself, and never writes to an argument.
        unsafe {
            (native.entry)(
                &mut workspace.context,
                words,
                words.add(self.layout.results_at),
            )
        }
    }

    /// After the fast code has failed: its error, or the fallback's outcome.
    ///
    /// # Safety
    /// As for `run`.
    #[cold]
    unsafe fn recover(
        &self,
        fast: &Native,
        status: u64,
        fallback: &OnceLock<Result<Box<Native>>>,
        workspace: &mut Workspace,
    ) -> Result<()> {
        let mut last = fault(fast, status, workspace);
        if last.failure == Failure::Fallback {
            let compile = || {
                Ok(self
                    .source
                    .native(Presence::Tracked, &self.settings)?
                    .into())
            };
            let fallback = fallback
                .get_or_init(compile)
                .as_ref()
                .map_err(Error::clone)?;
            workspace.context.reset();
            // SAFETY: the first run wrote to no argument.
            match unsafe { self.enter(fallback, workspace) } {
                0 => return Ok(()),
                status => last = fault(fallback, status, workspace),
            }
        }
        Err(self.fail(&last, workspace))
    }

    /// # Safety
    /// As for `run`.
    #[inline(never)]
    unsafe fn interpret(
        &self,
        program: &Program,
        workspace: &mut Workspace,
        kept: &mut Option<Vec<Datum>>,
    ) -> Result<()> {
        // SAFETY: as the caller promises.
        let arguments = unsafe { self.loaded(workspace) }?;
        let limits = limits(workspace);
        let outcome = contained(|| Ok(interp::run(program, arguments, &limits)))?;
        let outcome = outcome.map_err(|fault| self.fail(&fault, workspace))?;
        let kept = kept.insert(outcome.results);
        assert_eq!(kept.len(), self.layout.results.len());
        for (leaf, result) in self.layout.results.iter().zip(&*kept) {
            let memory = workspace.words[leaf.at..].as_mut_ptr().cast();
            // SAFETY: the layout gives each leaf words of its own.
            let place = unsafe { Place::new(&leaf.ty, memory, false, 0, &mut workspace.scratch) };
            datum::write(result, place)?;
        }
        Ok(())
    }

    pub(super) fn fail(&self, fault: &Fault, workspace: &Workspace) -> Error {
        match fault.failure {
            Failure::Interrupted => self.source.locate(interrupted(workspace), fault.at),
            _ => self.source.explain(fault),
        }
    }
}

pub fn limits(workspace: &Workspace) -> Limits {
    Limits {
        memory: workspace.memory_limit(),
        interrupted: workspace.context.interrupt_flag().clone(),
    }
}

fn fault(native: &Native, status: u64, workspace: &Workspace) -> Fault {
    let (failure, at) = native.failures[status as usize - 1].clone();
    let values = workspace.context.values;
    Fault {
        failure,
        values,
        at,
    }
}

/// Clears the interrupt, so that it does not stop the next call too.
#[cold]
fn interrupted(workspace: &Workspace) -> Error {
    workspace.interrupter().withdraw();
    Error::new(ErrorKind::Interrupted, "interrupted")
}

#[cold]
fn miscounted(expected: usize, found: usize) -> Error {
    let message = format!("the arguments have {found} parts, but the function takes {expected}");
    Error::new(ErrorKind::Argument, message)
}
