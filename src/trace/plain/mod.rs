//! Traces the functions that `#[differentiable]` describes.
//!
//! Rustc has checked the function, so the tracer walks its [`syntax`] with dynamically typed
//! values. A `&mut` is the [`places::Place`] that it points to; closures and iterators exist only
//! while tracing; a call is inlined.
//!
//! A variable or a branch must keep one layout, and which one suits shows only when it is used, as
//! by a `push` further down. The tracer then notes the layout for that [`Site`] and starts again.

mod calls;
pub mod checks;
mod consumers;
mod control;
pub mod data;
mod expressions;
mod floats;
mod integers;
mod iterators;
mod layouts;
mod numbers;
mod options;
mod patterns;
mod places;
mod slices;
pub mod syntax;
pub mod types;
mod values;

use std::any::TypeId;
use std::cell::{Cell, RefCell};
use std::rc::Rc;

use rustc_hash::FxHashMap;

use super::session::record;
use super::{Node, Value};
use crate::Result;
use crate::builder::integers::Integers;
use crate::builder::statements::{Flow, Statements, Stop};
use crate::builder::{Builder, Built, Term};
use crate::error::Location;
use crate::ir::VarMap;
use data::Plain;
use syntax::{Callee, Differentiable, Function, Site, callee};
use types::{Data, Type};
use values::Val;

/// An argument of `NAME::traced`.
pub struct Argument {
    ty: Type,
    node: Node,
    is_mutable: bool,
}

pub fn argument<T: Plain + ?Sized>(value: T::Traced, is_mutable: bool) -> Argument {
    Argument {
        ty: T::plain_type(),
        node: value.node(),
        is_mutable,
    }
}

/// Records a call. `Y` is the function's result unless `is_unit`, and the last value of each `&mut`
/// argument: the only one of these, or else their tuple.
#[track_caller]
pub fn traced<F: Differentiable, Y: Plain + ?Sized>(
    arguments: &[Argument],
    is_unit: bool,
) -> Y::Traced {
    Value::from_node(record(|s| {
        let terms = arguments.iter().map(|argument| s.term(argument.node));
        let terms = terms.collect::<Result<Vec<_>>>()?;
        let memory = Memory::default();
        let built = loop {
            let tracer = Tracer::new(s.builder.location(), &memory);
            let built = tracer.entry(callee::<F>(), arguments, is_unit, &Y::plain_type());
            if !tracer.is_outdated.get() {
                break built?;
            }
        };
        s.builder.call(&built, &terms)
    }))
}

/// What one attempt hands to the next.
#[derive(Default)]
struct Memory {
    functions: RefCell<FxHashMap<TypeId, Rc<Function>>>,
    layouts: RefCell<FxHashMap<Site, Type>>,
}

/// One attempt to trace a function.
struct Tracer<'m> {
    b: Builder,
    statements: Statements,
    integers: Integers,
    memory: &'m Memory,
    /// Whether a site's layout has changed since it was used.
    is_outdated: Cell<bool>,
    /// The element of each array that is one element repeated, and `None` for an empty one.
    uniform: RefCell<VarMap<Option<Data>>>,
    variables_made: Cell<usize>,
    /// The number of the oldest variable that has been assigned to, since this was last reset.
    oldest_assigned: Cell<usize>,
    /// Whether `rev` is asking for an item.
    is_reversing: Cell<bool>,
}

impl<'m> Tracer<'m> {
    fn new(location: Location, memory: &'m Memory) -> Self {
        let b = Builder::new(location);
        Self {
            statements: Statements::new(&b),
            integers: Integers::new(&b),
            b,
            memory,
            is_outdated: Cell::default(),
            uniform: RefCell::default(),
            variables_made: Cell::default(),
            oldest_assigned: Cell::default(),
            is_reversing: Cell::new(false),
        }
    }

    fn entry(
        &self,
        callee: Callee,
        arguments: &[Argument],
        is_unit: bool,
        result: &Type,
    ) -> Result<Built> {
        let parameter = |argument: &Argument| self.b.parameter(&argument.ty.ty());
        let parameters: Vec<Term> = arguments.iter().map(parameter).collect();
        let value = self.statements.function(|_| {
            let (mut values, mut outputs) = (Vec::new(), Vec::new());
            for (argument, term) in arguments.iter().zip(&parameters) {
                let mut value = Val::Data(argument.ty.of(term.clone()));
                if argument.is_mutable {
                    value = Val::Reference(self.variable(Site::of(argument), Some(value))?);
                    outputs.push(value.clone());
                }
                values.push(value);
            }
            let value = self.call(&Val::Function(callee, Rc::default()), values)?;
            if !is_unit {
                outputs.insert(0, value);
            }
            let outputs = outputs.iter().map(|output| self.load(output));
            let value = match &outputs.collect::<Flow<Vec<_>>>()?[..] {
                [only] => only.clone(),
                all => self.tuple(&[], all),
            };
            Ok(self.convert(&value, result)?)
        })?;
        Ok(self.b.finish(&parameters, &value))
    }

    /// The value in the layout of its site.
    fn hold(&self, site: Site, value: &Data) -> Flow<Term> {
        let ty = self.layout(site).unwrap_or_else(|| value.ty.settled());
        self.require_layout(site, ty.admitting(&value.ty))?;
        Ok(self.convert(value, &ty)?)
    }

    /// A term that [`Tracer::hold`] made, perhaps joined with others.
    fn held(&self, site: Site, term: Term) -> Data {
        self.layout(site).expect("it has held a value").of(term)
    }

    fn layout(&self, site: Site) -> Option<Type> {
        self.memory.layouts.borrow().get(&site).cloned()
    }

    /// Gives up this attempt if the site has been used with another layout.
    fn require_layout(&self, site: Site, ty: Type) -> Flow<()> {
        match self.memory.layouts.borrow_mut().insert(site, ty.clone()) {
            Some(old) if old != ty => {
                self.is_outdated.set(true);
                Err(self.b.error("a layout has changed").into())
            }
            _ => Ok(()),
        }
    }

    /// For what only the types show to be outside the subset.
    fn unsupported(&self, what: &str, instead: &str) -> Stop {
        let message = format!("a `#[differentiable]` function cannot {what}: {instead}");
        self.b.error(message).into()
    }

    fn no_method(&self, name: &str) -> Stop {
        let instead = "write it with operators on numbers, loops and marked functions";
        self.unsupported(&format!("use `{name}` on this type"), instead)
    }
}
