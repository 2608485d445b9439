//! Expressions that have no jump of their own.

use std::rc::Rc;

use super::Tracer;
use super::syntax::{Expr, Kind, Site};
use super::types::{Data, Layout, SMALL, Type};
use super::values::{Binding, Range, Scope, Val};
use crate::builder::statements::{Flow, Stop};
use crate::builder::{BinaryOp, Term};
use crate::error::Location;

/// An expression before it is read.
pub enum Operand {
    /// A `&mut` to the place that it names.
    Place(Val),
    /// Part of a named value that cannot change.
    Named(Val),
    Temporary(Val),
}

impl Operand {
    /// The value, or a `&mut` to it.
    pub fn inner(self) -> Val {
        let (Self::Place(value) | Self::Named(value) | Self::Temporary(value)) = self;
        value
    }

    /// A part of the operand, which follows a `&mut` as Rust does.
    fn then(self, part: impl FnOnce(&Val) -> Flow<Val>) -> Flow<Self> {
        let kind = match &self {
            Self::Place(_) => Self::Place,
            Self::Named(Val::Reference(_)) | Self::Temporary(Val::Reference(_)) => Self::Place,
            Self::Named(_) => Self::Named,
            Self::Temporary(_) => Self::Temporary,
        };
        part(&self.inner()).map(kind)
    }
}

impl Tracer<'_> {
    /// Runs `trace` at the expression's line.
    fn at<T>(&self, e: &Expr, trace: impl FnOnce() -> Flow<T>) -> Flow<T> {
        let outer = self.b.location();
        self.b.locate(Location::Rust(e.at));
        let result = trace();
        self.b.locate(outer);
        result
    }

    pub(super) fn value(&self, e: &Expr, scope: &Scope) -> Flow<Val> {
        self.at(e, || match self.unread(e, scope)? {
            Operand::Place(place) => self.shared(place),
            other => Ok(other.inner()),
        })
    }

    pub(super) fn data(&self, e: &Expr, scope: &Scope) -> Flow<Data> {
        self.load(&self.value(e, scope)?)
    }

    pub(super) fn values(&self, all: &[Expr], scope: &Scope) -> Flow<Vec<Val>> {
        all.iter().map(|e| self.value(e, scope)).collect()
    }

    pub(super) fn operand(&self, e: &Expr, scope: &Scope) -> Flow<Operand> {
        self.at(e, || self.unread(e, scope))
    }

    /// `&mut e`.
    pub(super) fn borrow(&self, e: &Expr, scope: &Scope) -> Flow<Val> {
        match self.operand(e, scope)? {
            Operand::Temporary(value @ Val::Data(_)) => {
                Ok(Val::Reference(self.variable(Site::of(e), Some(value))?))
            }
            Operand::Named(Val::Data(_) | Val::Iterator(_) | Val::Range(_)) => {
                Err(self.cannot_change())
            }
            other => Ok(other.inner()),
        }
    }

    fn cannot_change(&self) -> Stop {
        self.unsupported(
            "change a variable that holds a `&mut`, an iterator or a closure, or that a `move` \
             closure has copied",
            "declare a new one with `let`, or leave out `move`",
        )
    }

    fn unread(&self, e: &Expr, scope: &Scope) -> Flow<Operand> {
        match &*e.kind {
            Kind::Local(slot) => Ok(match scope.get(*slot) {
                Binding::Value(value) => Operand::Named(value),
                Binding::Variable(place) => Operand::Place(Val::Reference(place)),
                _ => unreachable!("the slot is a variable's"),
            }),
            Kind::Deref(pointer) => self
                .operand(pointer, scope)?
                .then(|value| Ok(value.clone())),
            Kind::Field(whole, name) => self.operand(whole, scope)?.then(|v| self.field(v, name)),
            Kind::Index(sequence, index) => {
                let (sequence, index) = (self.operand(sequence, scope)?, self.value(index, scope)?);
                sequence.then(|sequence| match &index {
                    Val::Range(range) => self.subslice(sequence, range),
                    _ => self.element_of(sequence, &self.load(&index)?.term),
                })
            }
            _ => self.compute(e, scope).map(Operand::Temporary),
        }
    }

    pub(super) fn field(&self, whole: &Val, name: &str) -> Flow<Val> {
        let position = match whole {
            Val::Tuple(_) => name.parse().ok(),
            Val::Range(range) => {
                let end = if name == "start" {
                    &range.from
                } else {
                    &range.to
                };
                return Ok(end.clone().expect("rustc has found the field").into());
            }
            _ => self.load(whole)?.ty.position(name),
        };
        let missing = || self.no_method(&format!(".{name}"));
        self.part(whole, position.ok_or_else(missing)?)
    }

    pub(super) fn subslice(&self, sequence: &Val, range: &Range) -> Flow<Val> {
        let length = self.length_of(sequence)?;
        let from = range
            .from
            .as_ref()
            .map_or(self.size(0), |from| from.term.clone());
        let to = match &range.to {
            Some(last) if range.is_inclusive => {
                self.b.require_index(&last.term, &length)?;
                self.offset(BinaryOp::Add, &last.term, &self.size(1))?
            }
            Some(to) => to.term.clone(),
            None => length.clone(),
        };
        self.b.require_slice(&from, &to, &length)?;
        self.window_of(sequence, &from, &self.offset(BinaryOp::Sub, &to, &from)?)
    }

    fn compute(&self, e: &Expr, scope: &Scope) -> Flow<Val> {
        let optional = |e: &Option<Expr>| e.as_ref().map(|e| self.data(e, scope)).transpose();
        Ok(match &*e.kind {
            Kind::Constant(ty, value) => self.constant(ty, value)?.into(),
            Kind::Empty(ty) => self.empty(ty).into(),
            Kind::Tuple(parts) => self.tuple_of(self.values(parts, scope)?),
            Kind::Record(ty, fields, rest) => self.record(ty, fields, rest.as_ref(), scope)?.into(),
            Kind::List(elements, is_vec) => {
                let elements = elements.iter().map(|e| self.data(e, scope));
                self.list(&elements.collect::<Flow<Vec<_>>>()?, !is_vec)?
                    .into()
            }
            Kind::Repeat(element, count, is_vec) => {
                let (element, count) = (self.data(element, scope)?, self.data(count, scope)?);
                self.repeat(&element, &count.term, *is_vec)?.into()
            }
            Kind::Range(from, to, is_inclusive) => Val::Range(Rc::new(Range {
                from: optional(from)?,
                to: optional(to)?,
                is_inclusive: *is_inclusive,
            })),
            Kind::Borrow(inner) => self.shared(self.value(inner, scope)?)?,
            Kind::BorrowMut(inner) => self.borrow(inner, scope)?,
            Kind::Binary(op, a, b) => self
                .binary(*op, &self.data(a, scope)?, &self.data(b, scope)?)?
                .into(),
            Kind::Compare(op, a, b) => {
                let holds = self.compare(*op, &self.data(a, scope)?, &self.data(b, scope)?)?;
                Type::Bool.of(holds).into()
            }
            Kind::Assign(target, op, value) => {
                self.assign_to(target, *op, self.value(value, scope)?, scope)?;
                self.unit()
            }
            Kind::Method(name, arguments, ty) => {
                self.method_call(e, name, arguments, ty.as_ref(), scope)?
            }
            Kind::MethodName(name, ty) => Val::Method(name, ty.clone(), Site::of(e)),
            Kind::Function(callee) => Val::Function(*callee, scope.callers.clone()),
            Kind::Closure(function, copied) => self.closure(function, copied, scope)?,
            Kind::Call(function, arguments) => self.call(
                &self.value(function, scope)?,
                self.values(arguments, scope)?,
            )?,
            _ => self.statement(e, scope)?,
        })
    }

    fn record(
        &self,
        ty: &Type,
        given: &[(&str, Expr)],
        rest: Option<&Expr>,
        scope: &Scope,
    ) -> Flow<Data> {
        let Type::Tuple(names, _) = ty else {
            unreachable!("a struct is a record");
        };
        let values = given.iter().map(|(_, e)| self.data(e, scope));
        let values = values.collect::<Flow<Vec<_>>>()?;
        let mut fields = match rest {
            Some(rest) => self.data(rest, scope)?.parts(),
            None => values.clone(),
        };
        for ((name, _), value) in given.iter().zip(values) {
            fields[ty.position(name).expect("rustc has found the field")] = value;
        }
        Ok(self.tuple(names, &fields))
    }

    fn repeat(&self, element: &Data, count: &Term, is_vec: bool) -> Flow<Data> {
        let ty = element.ty.settled();
        let element = ty.of(self.convert(element, &ty)?);
        if let Some(length @ 1..) = self.b.known_int(count).filter(|_| !is_vec)
            && length as usize <= SMALL / element.term.leaves.len()
        {
            return Ok(self.list(&vec![element; length as usize], true)?);
        }
        let array = self.b.replicate(count, &element.term)?;
        // That has checked it, so comparisons with it can be signed.
        self.integers.natural(count)?;
        self.uniform
            .borrow_mut()
            .insert(array.leaves[0], Some(element));
        Ok(Type::sequence(Layout::Array, ty).of(array))
    }

    /// Rust evaluates the value first, and then the place.
    fn assign_to(
        &self,
        target: &Expr,
        op: Option<BinaryOp>,
        value: Val,
        scope: &Scope,
    ) -> Flow<()> {
        match &*target.kind {
            Kind::Ignored => Ok(()),
            Kind::Tuple(targets) => {
                for (k, target) in targets.iter().enumerate() {
                    self.assign_to(target, None, self.nth(&value, k)?, scope)?;
                }
                Ok(())
            }
            _ => {
                let Operand::Place(Val::Reference(place)) = self.operand(target, scope)? else {
                    return Err(self.cannot_change());
                };
                let new = match op {
                    Some(op) => {
                        let old = self.at(target, || self.read(&place))?;
                        self.binary(op, &old, &self.load(&value)?)?
                    }
                    None => self.stored(value)?,
                };
                self.at(target, || self.assign(&place, &new))
            }
        }
    }

    /// A part of a tuple, or an element of a sequence.
    pub(super) fn nth(&self, whole: &Val, k: usize) -> Flow<Val> {
        match self.is_sequence(whole)? {
            true => self.element_of(whole, &self.size(k)),
            false => self.part(whole, k),
        }
    }

    pub(super) fn is_sequence(&self, value: &Val) -> Flow<bool> {
        Ok(matches!(value, Val::Data(_) | Val::Reference(_))
            && matches!(self.load(value)?.ty, Type::Sequence(..)))
    }
}
