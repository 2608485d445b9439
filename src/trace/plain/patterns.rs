//! Testing a value against a pattern, and binding its names.

use super::Tracer;
use super::syntax::{Bound, Pattern, Site};
use super::types::{Data, Type};
use super::values::{Binding, Scope, Val};
use crate::builder::statements::Flow;
use crate::builder::{BinaryOp, Comparison, Term, UnaryOp};

impl Tracer<'_> {
    /// The patterns directly inside one that is not an alternative, each with its part of the value.
    fn inner<'p>(&self, pattern: &'p Pattern, value: &Val) -> Flow<Vec<(&'p Pattern, Val)>> {
        let mut inner = Vec::new();
        match pattern {
            Pattern::Bind(.., also) => inner.push((&**also, value.clone())),
            Pattern::Deref(target) => inner.push((target, self.shared(value.clone())?)),
            Pattern::Some(payload) => inner.push((payload, self.part(value, 0)?)),
            Pattern::Fields(fields) => {
                for (name, field) in fields {
                    inner.push((field, self.field(value, name)?));
                }
            }
            Pattern::Elements(first, rest, last) if self.is_sequence(value)? => {
                let start = self.size(first.len());
                let end = self.offset(
                    BinaryOp::Sub,
                    &self.length_of(value)?,
                    &self.size(last.len()),
                )?;
                for (k, element) in first.iter().enumerate() {
                    inner.push((element, self.element_of(value, &self.size(k))?));
                }
                if let Some(rest @ (Pattern::Bind(..) | Pattern::Deref(_))) = rest.as_deref() {
                    let length = self.offset(BinaryOp::Sub, &end, &start)?;
                    inner.push((rest, self.window_of(value, &start, &length)?));
                }
                for (k, element) in last.iter().enumerate() {
                    let index = self.offset(BinaryOp::Add, &end, &self.size(k))?;
                    inner.push((element, self.element_of(value, &index)?));
                }
            }
            Pattern::Elements(first, _, last) => {
                let count = match value {
                    Val::Tuple(parts) => parts.len(),
                    _ => self.load(value)?.term.ty.children().len(),
                };
                for (k, part) in (0..).zip(first).chain((count - last.len()..).zip(last)) {
                    inner.push((part, self.part(value, k)?));
                }
            }
            _ => {}
        }
        Ok(inner)
    }

    /// Whether the value matches. The parts are read only if it has them.
    pub(super) fn test(&self, pattern: &Pattern, value: &Val, scope: &Scope) -> Flow<Term> {
        let b = &self.b;
        let combine = |op, start: bool, tests: &mut dyn Iterator<Item = Flow<Term>>| {
            let mut all = b.constant(start);
            for test in tests {
                all = b.binary(op, &all, &test?)?;
            }
            Ok(all)
        };
        let parts_match = || {
            let inner = self.inner(pattern, value)?;
            let mut tests = inner
                .iter()
                .map(|(pattern, part)| self.test(pattern, part, scope));
            combine(BinaryOp::And, true, &mut tests)
        };
        match pattern {
            Pattern::None => Ok(b.unary(UnaryOp::Not, &self.load(value)?.term.tag())?),
            Pattern::Some(_) => self.both(&self.load(value)?.term.tag(), parts_match),
            Pattern::Or(cases) => {
                let mut tests = cases.iter().map(|case| self.test(case, value, scope));
                combine(BinaryOp::Or, false, &mut tests)
            }
            Pattern::Compare(bounds) => {
                let value = self.load(value)?;
                let test = |(op, bound): &(_, _)| {
                    self.compare(*op, &value, &self.bound(bound, &value.ty, scope)?)
                };
                combine(BinaryOp::And, true, &mut bounds.iter().map(test))
            }
            Pattern::Elements(first, rest, last) if self.is_sequence(value)? => {
                let op = if rest.is_some() {
                    Comparison::Ge
                } else {
                    Comparison::Eq
                };
                let fits = b.compare(
                    op,
                    &self.length_of(value)?,
                    &self.size(first.len() + last.len()),
                )?;
                self.both(&fits, parts_match)
            }
            _ => parts_match(),
        }
    }

    fn bound(&self, bound: &Bound, ty: &Type, scope: &Scope) -> Flow<Data> {
        match (bound, ty) {
            (Bound::Constant(e), _) => self.data(e, scope),
            (Bound::Int(n), Type::Int(int)) => Ok(ty.of(self.integers.constant(*int, *n))),
            (Bound::Float(x), _) => self.float(ty, *x),
            (Bound::Int(n), _) => self.float(ty, *n as f64),
        }
    }

    /// Binds the names of a pattern that matches.
    pub(super) fn bind(&self, pattern: &Pattern, value: Val, scope: &Scope) -> Flow<()> {
        for (pattern, part) in self.inner(pattern, &value)? {
            self.bind(pattern, part, scope)?;
        }
        if let Pattern::Bind(slot, is_mutable, _) = pattern {
            let binding = match value {
                Val::Data(_) if *is_mutable => {
                    Binding::Variable(self.variable(Site::of(pattern), Some(value))?)
                }
                _ => Binding::Value(value),
            };
            scope.set(*slot, binding);
        }
        Ok(())
    }

    /// Declares the names of a `let` that has no value.
    pub(super) fn bind_later(&self, pattern: &Pattern, scope: &Scope) -> Flow<()> {
        match pattern {
            Pattern::Bind(slot, ..) => {
                scope.set(
                    *slot,
                    Binding::Variable(self.variable(Site::of(pattern), None)?),
                );
                Ok(())
            }
            Pattern::Deref(name) => self.bind_later(name, scope),
            Pattern::Elements(first, _, last) => {
                (first.iter().chain(last)).try_for_each(|part| self.bind_later(part, scope))
            }
            Pattern::Fields(fields) => fields
                .iter()
                .try_for_each(|(_, field)| self.bind_later(field, scope)),
            _ => Ok(()),
        }
    }
}
