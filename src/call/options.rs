//! How a function is compiled.

use std::sync::Arc;

use cotangent_runtime::math::Level;
use rayon::{ThreadPool, ThreadPoolBuilder};

use super::Packing;
use crate::ir::{Datum, Emitter, Failure, Prim, Program};
use crate::settings::Settings;
use crate::{Error, ErrorKind, Result};

/// The most threads that [`Options::threads`] starts.
const MAX_THREADS: usize = 1024;

/// What runs a function.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum Backend {
    /// Machine code for this processor.
    #[default]
    Native,
    /// The reference interpreter: slow, and on one thread.
    Interpreter,
}

/// Something that the compiler does unless [`Options::without`] turns it off.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Optimisation {
    /// Folding constants, sharing repeated work and hoisting it out of loops.
    Simplify,
    /// Merging loops, so that the arrays between them are never stored.
    Fuse,
    /// Running several iterations of a loop in one instruction.
    Vectorise,
    /// Vectors of 256 and 512 bits, on AVX2 and AVX-512. Without it they have 128, and Cranelift
    /// compiles everything.
    WideVectors,
}

/// A set of vector instructions.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum CpuLevel {
    /// What every processor of the architecture has.
    Baseline,
    /// AVX2 with FMA.
    Avx2,
    /// AVX-512 F, DQ and VL.
    Avx512,
}

#[derive(Clone, Debug)]
enum Threads {
    Count(usize),
    Pool(Arc<ThreadPool>),
}

/// A size that is known at compile time.
#[derive(Clone, Copy, Debug)]
pub struct FixedSize {
    pub argument: usize,
    /// The IR parameter that has the size.
    pub leaf: usize,
    pub axis: usize,
    pub size: usize,
}

impl FixedSize {
    pub fn refusal(argument: usize, axis: usize) -> Error {
        let message = format!(
            "cannot fix the size: the function has no array argument {argument} with an axis {axis}"
        );
        Error::new(ErrorKind::Argument, message)
    }
}

/// How a function is compiled. The default is fully optimised native code, on the calling thread.
///
/// ```
/// use cotangent::{Optimisation, Options};
///
/// let options = Options::new().threads(2).without(Optimisation::Fuse);
/// ```
#[derive(Clone, Debug)]
#[must_use]
pub struct Options {
    pub(super) backend: Backend,
    pub(super) sizes: Vec<FixedSize>,
    /// Whether the function holds bound data.
    pub(super) is_bound: bool,
    pub(super) packing: Packing,
    settings: Settings,
    /// It may exceed this processor's, for exported code.
    max_level: Level,
    threads: Threads,
}

impl Default for Options {
    fn default() -> Self {
        Self {
            backend: Backend::default(),
            sizes: Vec::new(),
            is_bound: false,
            packing: Packing::default(),
            settings: Settings::default(),
            max_level: Level::Avx512,
            threads: Threads::Count(1),
        }
    }
}

impl Options {
    /// The defaults.
    pub fn new() -> Self {
        Self::default()
    }

    /// Chooses what runs the function.
    pub fn backend(mut self, backend: Backend) -> Self {
        self.backend = backend;
        self
    }

    /// Shares large loops among so many threads, from 1 to 1024. Small calls stay on the calling
    /// thread. The threads end once the function is dropped, and each workspace that called it is
    /// dropped or has used other threads.
    pub fn threads(mut self, count: usize) -> Self {
        self.threads = Threads::Count(count);
        self
    }

    /// Shares large loops between the calling thread and the free workers of your own pool, in as
    /// many parts as it has workers. A call may come from a job of that pool or any other: it never
    /// runs other jobs, nor waits for a worker to come free.
    pub fn thread_pool(mut self, pool: Arc<ThreadPool>) -> Self {
        self.threads = Threads::Pool(pool);
        self
    }

    /// Turns an optimisation off. Results change by rounding at most.
    pub fn without(mut self, optimisation: Optimisation) -> Self {
        *match optimisation {
            Optimisation::Simplify => &mut self.settings.simplify,
            Optimisation::Fuse => &mut self.settings.fuse,
            Optimisation::Vectorise => &mut self.settings.vectorise,
            Optimisation::WideVectors => &mut self.settings.wide,
        } = false;
        self
    }

    /// Uses no instructions above this level, though from AVX2 up the library for matrix products
    /// makes its own choice. Those that the processor lacks are never used.
    pub fn max_cpu_level(mut self, level: CpuLevel) -> Self {
        self.max_level = match level {
            CpuLevel::Baseline => Level::Baseline,
            CpuLevel::Avx2 => Level::Avx2,
            CpuLevel::Avx512 => Level::Avx512,
        };
        self
    }

    /// Compiles for one size of an axis of an array argument, both counted from 0. Short loops
    /// gain the most. A call with any other size is an error.
    pub fn fixed_size(mut self, argument: usize, axis: usize, size: usize) -> Self {
        self.sizes.push(FixedSize {
            argument,
            leaf: argument,
            axis,
            size,
        });
        self
    }

    #[cfg(all(test, unix))]
    pub(crate) fn batching(mut self, batching: crate::settings::Batching) -> Self {
        self.settings.batching = batching;
        self
    }

    #[cfg(all(test, unix))]
    pub(crate) fn losing_lanes(mut self, loses: bool) -> Self {
        self.settings.loses_lanes = loses;
        self
    }

    #[cfg(all(test, unix))]
    pub(crate) fn longest_region(mut self, length: usize) -> Self {
        self.settings.longest_region = length;
        self
    }

    #[cfg(all(test, unix))]
    pub(crate) fn greedy_lanes(mut self) -> Self {
        self.settings.greedy_lanes = true;
        self
    }

    /// These options for a function whose arguments have so many leaves each, and are arrays or not.
    pub(crate) fn for_arguments(&self, arguments: &[(usize, bool)]) -> Result<Self> {
        let mut options = self.clone();
        options.sizes.clear();
        for &fixed in &self.sizes {
            let Some(&(count, true)) = arguments.get(fixed.argument) else {
                return Err(FixedSize::refusal(fixed.argument, fixed.axis));
            };
            let first: usize = arguments[..fixed.argument].iter().map(|(n, _)| n).sum();
            let leaves = (first..first + count).map(|leaf| FixedSize { leaf, ..fixed });
            options.sizes.extend(leaves);
        }
        Ok(options)
    }

    pub(crate) fn with_packing(mut self, packing: Packing) -> Self {
        self.packing = packing;
        self
    }

    pub(crate) fn with_bound_data(mut self, is_bound: bool) -> Self {
        self.is_bound = is_bound;
        self
    }

    /// These options once all the arguments are bound to these leaves, which must have the fixed
    /// sizes.
    pub(crate) fn for_data(mut self, leaves: &[Datum]) -> Result<Self> {
        for fixed in std::mem::take(&mut self.sizes) {
            let FixedSize {
                argument,
                axis,
                size,
                ..
            } = fixed;
            let found = match &leaves[fixed.leaf] {
                Datum::Array(array) => array.shape.get(axis),
                Datum::Scalar(_) => None,
            };
            let found = *found.ok_or_else(|| FixedSize::refusal(argument, axis))?;
            if found != size {
                let message = format!(
                    "sizes disagree: axis {axis} of argument {argument} has {found} elements, but its size is fixed at {size}"
                );
                return Err(Error::new(ErrorKind::Argument, message));
            }
        }
        Ok(self.with_bound_data(true))
    }

    /// Moves the fixed sizes into the program, as checks from which the simplifier learns them.
    pub(crate) fn check_sizes(&mut self, program: Program) -> Result<Program> {
        let Program { vars, body } = program;
        let mut emitter = Emitter::new(vars);
        for FixedSize {
            argument,
            leaf,
            axis,
            size,
        } in self.sizes.drain(..)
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
        Ok(emitter.finish(body.params, body.results))
    }

    fn thread_count(&self) -> usize {
        match &self.threads {
            Threads::Count(count) => *count,
            Threads::Pool(pool) => pool.current_num_threads(),
        }
    }

    pub(super) fn settings(&self) -> Settings {
        Settings {
            parallel: self.thread_count() > 1 && self.backend == Backend::Native,
            level: self.max_level.min(Level::host()),
            ..self.settings.clone()
        }
    }

    pub(crate) fn is_native(&self) -> bool {
        self.backend == Backend::Native
    }

    /// The settings at the highest level allowed, whatever this processor's, and the threads.
    #[cfg(feature = "export")]
    pub(crate) fn for_export(&self) -> Result<(Settings, usize)> {
        self.check_threads()?;
        if self.backend == Backend::Interpreter {
            let message = "an exported function is native code, so it cannot use the interpreter";
            return Err(Error::new(ErrorKind::Argument, message));
        }
        let settings = Settings {
            level: self.max_level,
            ..self.settings()
        };
        Ok((settings, self.thread_count()))
    }

    fn check_threads(&self) -> Result<()> {
        match self.threads {
            Threads::Count(count) if !(1..=MAX_THREADS).contains(&count) => {
                let message = format!("there must be 1 to {MAX_THREADS} threads, not {count}");
                Err(Error::new(ErrorKind::Argument, message))
            }
            _ => Ok(()),
        }
    }

    /// The threads for parallel code, started if need be.
    pub(super) fn pool(&self) -> Result<Option<Arc<ThreadPool>>> {
        self.check_threads()?;
        match self.threads {
            _ if !self.settings().parallel => Ok(None),
            Threads::Count(count) => match ThreadPoolBuilder::new().num_threads(count).build() {
                Ok(pool) => Ok(Some(Arc::new(pool))),
                Err(cause) => {
                    let message = format!("cannot start {count} threads: {cause}");
                    Err(Error::new(ErrorKind::Limit, message))
                }
            },
            Threads::Pool(ref pool) => Ok(Some(pool.clone())),
        }
    }
}
