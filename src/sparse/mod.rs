//! Sparse Jacobians and Hessians. A Hessian is the Jacobian of the gradient.
//!
//! Both methods start from the *tangent program*: forward mode along one direction, at the core
//! stage. So no rule of differentiation is repeated here. A [`survey`] runs it on the sizes and the
//! integers, to see which elements of the direction reach each result.
//!
//! | method | values | serves |
//! |---|---|---|
//! | [`blocks`] | each iteration of a loop stores its partials, and a list says which entries they make up | regular loops with few stages, in native code |
//! | [`compressed`] | a pass for each colour | every program |
//!
//! Blocks are made from the fast version of the tangent program. Where they give a number that is
//! not finite, or a NaN guard fails, the call is answered by colours, which are found on first need.

mod blocks;
mod colour;
mod compressed;
mod flow;
mod guard;
mod matrix;
mod pattern;
mod problem;
mod survey;
#[cfg(test)]
mod tests;

use std::fmt;
use std::sync::{Arc, OnceLock};
use std::time::{Duration, Instant};

pub use matrix::SparseMatrix;
pub use problem::{Order, Problem};

use crate::call::{Place, limits, resize};
use crate::contain::contained;
use crate::interp::Limits;
use crate::{Error, ErrorKind, Result, Workspace};
use blocks::Blocks;
use compressed::{Compressed, find_pattern};
use pattern::Pattern;
use problem::MISFIT;

/// A sparse derivative that is ready to be called, with the storage of its results.
#[derive(Clone)]
pub struct Evaluator {
    method: Arc<Method>,
    value: Vec<f64>,
    matrix: SparseMatrix,
    buffer: Vec<f64>,
    /// The entries in the fallback's pattern.
    spare: Vec<f64>,
    /// See [`Blocks::run`].
    steady: Vec<f64>,
    /// How long the pattern took to find.
    pub search_time: Duration,
}

enum Method {
    Compressed(Compressed),
    Blocks(Box<Blocks>, Box<Fallback>),
}

struct Fallback {
    problem: Problem,
    is_read: Vec<bool>,
    found: OnceLock<(Pattern, Compressed)>,
}

/// So many leaves, which `write` gives one by one.
#[derive(Clone, Copy)]
pub struct Arguments<'w, 'a> {
    pub leaves: usize,
    pub write: &'w dyn Fn(usize, Place<'a, '_>) -> Result<()>,
}

/// Where a call leaves its results, and what it may use meanwhile.
struct Storage<'s> {
    value: &'s mut [f64],
    entries: &'s mut [f64],
    buffer: &'s mut Vec<f64>,
}

impl Evaluator {
    /// Finds the pattern and compiles, within the workspace's memory limit and until it is
    /// interrupted.
    pub fn new(problem: Problem, workspace: &Workspace) -> Result<Self> {
        let (started, mut search_time) = (Instant::now(), Duration::ZERO);
        let (pattern, method) = planning(workspace, |limits| {
            let columns = problem.columns(limits)?;
            let mut is_read = vec![false; problem.arguments.len()];
            if problem.options.is_native()
                && let Some((pattern, blocks)) =
                    Blocks::find(&problem, columns, &mut is_read, limits)?
            {
                search_time = started.elapsed();
                let blocks = blocks.compile(&problem.options)?;
                let fallback = Fallback {
                    problem,
                    is_read,
                    found: OnceLock::new(),
                };
                return Ok((pattern, Method::Blocks(blocks.into(), fallback.into())));
            }
            let pattern = find_pattern(&problem, columns, &mut is_read, limits)?;
            search_time = started.elapsed();
            let compressed = Compressed::new(&problem, &pattern, &is_read)?;
            Ok((pattern, Method::Compressed(compressed)))
        })?;
        let (mut value, mut values) = (Vec::new(), Vec::new());
        resize(&mut value, pattern.height(), f64::default)?;
        resize(&mut values, pattern.columns.len(), f64::default)?;
        let pattern = Arc::new(pattern);
        Ok(Self {
            method: Arc::new(method),
            value,
            matrix: SparseMatrix { pattern, values },
            buffer: Vec::new(),
            spare: Vec::new(),
            steady: Vec::new(),
            search_time,
        })
    }

    pub fn results(&self) -> (&[f64], &SparseMatrix) {
        (&self.value, &self.matrix)
    }

    /// Whether it has blocks, and the passes of each mode, if it has needed colours.
    #[cfg(test)]
    pub fn passes(&self) -> (bool, Vec<usize>) {
        match &*self.method {
            Method::Compressed(compressed) => (false, compressed.passes()),
            Method::Blocks(_, fallback) => {
                let found = fallback.found.get();
                (true, found.map_or(Vec::new(), |found| found.1.passes()))
            }
        }
    }

    pub fn call(&mut self, workspace: &mut Workspace, args: Arguments) -> Result<()> {
        self.run(workspace, args)
            .map_err(|error| match error.kind() {
                ErrorKind::Run if error.message().ends_with(MISFIT) => {
                    Error::new(ErrorKind::Argument, error.message())
                }
                _ => error,
            })
    }

    fn run(&mut self, workspace: &mut Workspace, args: Arguments) -> Result<()> {
        let to = Storage {
            value: &mut self.value,
            entries: &mut self.matrix.values,
            buffer: &mut self.buffer,
        };
        let (pattern, compressed) = match &*self.method {
            Method::Compressed(compressed) => return compressed.run(workspace, args, to),
            Method::Blocks(blocks, fallback) => {
                if blocks.run(workspace, args, to, &mut self.steady)? {
                    return Ok(());
                }
                self.steady.clear();
                fallback.get(self.matrix.pattern.width, workspace)?
            }
        };
        resize(&mut self.spare, pattern.columns.len(), f64::default)?;
        let to = Storage {
            value: &mut self.value,
            entries: &mut self.spare,
            buffer: &mut self.buffer,
        };
        compressed.run(workspace, args, to)?;
        self.matrix.values.fill(0.0);
        for ((row, column), &entry) in pattern.entries().zip(&self.spare) {
            match self.matrix.pattern.find(row, column) {
                Some(position) => self.matrix.values[position] = entry,
                None if entry == 0.0 => {}
                None => {
                    let message = "internal error: an entry lies outside the sparsity pattern";
                    return Err(Error::new(ErrorKind::Internal, message));
                }
            }
        }
        Ok(())
    }
}

impl fmt::Debug for Evaluator {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let ([height, width], entries) = (self.matrix.shape(), self.matrix.values.len());
        let method = match *self.method {
            Method::Compressed(_) => "colours",
            Method::Blocks(..) => "blocks",
        };
        write!(f, "{height} by {width}, {entries} entries, by {method}")
    }
}

impl Fallback {
    fn get(&self, columns: usize, workspace: &Workspace) -> Result<&(Pattern, Compressed)> {
        if let Some(found) = self.found.get() {
            return Ok(found);
        }
        let found = planning(workspace, |limits| {
            let mut is_read = self.is_read.clone();
            let pattern = find_pattern(&self.problem, columns, &mut is_read, limits)?;
            let compressed = Compressed::new(&self.problem, &pattern, &is_read)?;
            Ok((pattern, compressed))
        })?;
        Ok(self.found.get_or_init(|| found))
    }
}

fn planning<T: Send>(
    workspace: &Workspace,
    plan: impl FnOnce(&Limits) -> Result<T> + Send,
) -> Result<T> {
    let limits = limits(workspace);
    contained(|| plan(&limits)).inspect_err(|error| {
        if error.kind() == ErrorKind::Interrupted {
            workspace.interrupter().withdraw();
        }
    })
}
