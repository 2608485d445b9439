//! The front end for model files.
//!
//! [`parse`] reads a file into a tree, with each local name resolved. [`check`] infers the types
//! of every function, and flattens it into steps, with closures inlined. [`elaborate`] then runs
//! the steps of one function through the builder, and inlines the functions that it calls.

mod advice;
mod ast;
mod builtin;
mod check;
mod elaborate;
mod lex;
mod parse;
mod steps;

use std::sync::Arc;

pub use ast::{Declared, Signature};

use crate::builder::Built;
use crate::builder::library::densities::Constraint;
use crate::call::contained;
use crate::error::{Error, ErrorKind, Location, Result, Source};
use crate::limits;

/// A range of bytes in the source.
#[derive(Clone, Copy, Debug, Default)]
pub struct Span {
    start: u32,
    end: u32,
}

impl Span {
    fn to(self, last: Self) -> Self {
        Self {
            end: last.end,
            ..self
        }
    }
}

/// A model file's text, as the origin of locations and errors.
#[derive(Clone)]
struct File(Arc<Source>);

impl File {
    fn text(&self, span: Span) -> &str {
        &self.0.text[span.start as usize..span.end as usize]
    }

    fn location(&self, span: Span) -> Location {
        Location::Model(self.0.clone(), span.start as usize..span.end as usize)
    }

    fn error(&self, span: Span, message: impl Into<String>) -> Error {
        Error::new(ErrorKind::Program, message).at(self.location(span))
    }

    fn past_limit(&self, span: Span, problem: &str, limit: usize) -> Error {
        let message = format!("{problem}: the limit is {limit}");
        Error::new(ErrorKind::Limit, message).at(self.location(span))
    }
}

/// A model file whose functions have all been checked. There is at least one.
#[derive(Clone)]
pub struct Module {
    file: File,
    functions: Arc<[steps::Function]>,
}

impl Module {
    pub fn new(name: &str, text: &str) -> Result<Self> {
        if text.len() > limits::SOURCE_BYTES {
            let (size, limit) = (text.len(), limits::SOURCE_BYTES);
            let message =
                format!("{name} is too large: it has {size} bytes, and the limit is {limit}");
            return Err(Error::new(ErrorKind::Limit, message));
        }
        let file = File(Arc::new(Source {
            name: name.into(),
            text: text.strip_prefix('\u{feff}').unwrap_or(text).into(),
        }));
        let functions = contained(|| check::check(&file, &parse::parse(&file)?))?;
        let functions = functions.into();
        Ok(Self { file, functions })
    }

    pub fn signatures(&self) -> impl ExactSizeIterator<Item = &Arc<Signature>> {
        self.functions.iter().map(|function| &function.signature)
    }

    pub fn location(&self, span: Span) -> Location {
        self.file.location(span)
    }

    /// The function at this position in the file. Its first location is its result's type.
    pub fn build(&self, function: usize) -> Result<Built> {
        contained(|| elaborate::elaborate(self, &self.functions[function]))
    }

    /// A parameter's constraint. Each bound is a function of the same parameters. Of those that are
    /// not its [`Module::bound_inputs`], it reads only the sizes.
    #[allow(dead_code)]
    pub fn constraint(&self, function: usize, param: usize) -> Result<Option<Constraint<Built>>> {
        let build = |bound| contained(|| elaborate::elaborate_bound(self, bound));
        let constraint = self.functions[function].constraints[param].as_ref();
        constraint.map(|c| c.try_map(build)).transpose()
    }

    /// The parameters that the bounds of this one name.
    #[allow(dead_code)]
    pub fn bound_inputs(&self, function: usize, param: usize) -> Vec<usize> {
        self.functions[function].signature.bound_inputs[param].clone()
    }
}
