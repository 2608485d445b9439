//! The front end for model files.
//!
//! [`files`] reads a file and those that it uses. [`parse`] turns them into a tree, with each name
//! resolved. [`check`] infers the types of every function, and flattens it into steps, with closures
//! inlined. [`elaborate`] then runs the steps of one function through the builder, and inlines the
//! functions that it calls.

mod advice;
mod ast;
mod builtin;
mod check;
mod elaborate;
mod files;
mod lex;
mod parse;
mod steps;

use std::path::Path;
use std::sync::Arc;

pub use ast::{Declared, Signature};
use files::Files;
pub use files::{Read, Span};

use crate::builder::Built;
use crate::builder::library::densities::Constraint;
use crate::contain::contained;
use crate::error::{Location, Result};

/// A model file whose functions have all been checked. It is cheap to clone.
#[derive(Clone)]
pub struct Module(Arc<Checked>);

struct Checked {
    files: Files,
    /// Every function and constant of every file.
    items: Vec<steps::Function>,
    /// The items that are functions of the model: those that it uses, and then its own, of which
    /// there is at least one.
    functions: Vec<usize>,
}

impl Module {
    pub fn new(name: &str, text: &str) -> Result<Self> {
        Self::check(Files::of_text(name, text)?)
    }

    pub fn load(path: &Path, read: Read) -> Result<Self> {
        Self::check(Files::load(path, read)?)
    }

    fn check(files: Files) -> Result<Self> {
        let (items, functions) = contained(|| {
            let tree = parse::parse(&files)?;
            Ok((check::check(&files, &tree)?, tree.functions))
        })?;
        Ok(Self(Arc::new(Checked {
            files,
            items,
            functions,
        })))
    }

    fn function(&self, position: usize) -> &steps::Function {
        &self.0.items[self.0.functions[position]]
    }

    pub fn signatures(&self) -> impl ExactSizeIterator<Item = &Arc<Signature>> {
        (0..self.0.functions.len()).map(|position| &self.function(position).signature)
    }

    pub fn location(&self, span: Span) -> Location {
        self.0.files.location(span)
    }

    /// The function at this position. Its first location is its result's type.
    pub fn build(&self, function: usize) -> Result<Built> {
        let function = self.function(function);
        if let Some(span) = function.signature.first_callback {
            let name = &function.signature.name;
            let message = format!(
                "`{name}` takes a function, which data cannot give: call it from another function"
            );
            return Err(self.0.files.error(span, message));
        }
        contained(|| elaborate::elaborate(&self.0, function))
    }

    /// A parameter's constraint. Each bound is a function of the same parameters. Of those that are
    /// not its [`Module::bound_inputs`], it reads only the sizes.
    pub fn constraint(&self, function: usize, param: usize) -> Result<Option<Constraint<Built>>> {
        let build = |bound| contained(|| elaborate::elaborate_bound(&self.0, bound));
        let constraint = self.function(function).constraints[param].as_ref();
        constraint.map(|c| c.try_map(build)).transpose()
    }

    /// The parameters that the bounds of this one name.
    pub fn bound_inputs(&self, function: usize, param: usize) -> Vec<usize> {
        self.function(function).signature.bound_inputs[param].clone()
    }
}
