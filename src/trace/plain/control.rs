//! Blocks, branches, loops and jumps.

use std::cell::RefCell;
use std::rc::Rc;

use super::Tracer;
use super::iterators::Iter;
use super::syntax::{Arm, Expr, For, Kind, Pattern, Site};
use super::types::{Data, Layout, Type};
use super::values::{Binding, Scope, Val};
use crate::builder::statements::{Flow, Loop, Stop};
use crate::builder::{Term, Ty, UnaryOp};

impl Tracer<'_> {
    pub(super) fn statement(&self, e: &Expr, scope: &Scope) -> Flow<Val> {
        let (s, site) = (&self.statements, Site::of(e));
        let run_body = |label, body, Loop { exit, next }| {
            scope.set(label, Binding::Label(exit, site, Some(next)));
            self.value(body, scope).map(drop)
        };
        match &*e.kind {
            Kind::Sequence(all) => {
                return all
                    .iter()
                    .try_fold(self.unit(), |_, e| self.value(e, scope));
            }
            Kind::Let(pattern, value, otherwise) => {
                self.declare(pattern, value, otherwise, scope)?
            }
            Kind::If(condition, then, otherwise) => {
                let (then, otherwise) =
                    (|| self.value(then, scope), || self.value(otherwise, scope));
                return self.choose(site, &self.data(condition, scope)?.term, then, otherwise);
            }
            Kind::Match(value, arms) => {
                return self.arms(site, &self.value(value, scope)?, arms, scope);
            }
            Kind::Labelled(slot, body) => {
                let term = s.block(|label| {
                    scope.set(*slot, Binding::Label(label, site, None));
                    self.hold(site, &self.stored(self.value(body, scope)?)?)
                })?;
                return Ok(self.held(site, term).into());
            }
            Kind::Break(slot, value) => {
                let Binding::Label(label, site, _) = scope.get(*slot) else {
                    unreachable!("the slot is a label's");
                };
                let value = self.hold(site, &self.stored(self.value(value, scope)?)?)?;
                return Err(s.leave(label, &value));
            }
            Kind::Continue(slot) => {
                let Binding::Label(.., Some(next)) = scope.get(*slot) else {
                    unreachable!("the slot is a loop's");
                };
                return Err(s.leave(next, &self.b.tuple(&[])));
            }
            Kind::For(looped) => self.for_loop(site, looped, scope)?,
            Kind::While(label, condition, body) => s.while_loop(
                || Ok(self.data(condition, scope)?.term),
                |labels| run_body(*label, body, labels),
            )?,
            Kind::Loop(label, body) => {
                let term = s.forever(|labels| run_body(*label, body, labels))?;
                return Ok(self.held(site, term).into());
            }
            Kind::PanicIf(condition, message) => {
                let is_fine = self
                    .b
                    .unary(UnaryOp::Not, &self.data(condition, scope)?.term)?;
                self.b.require(&is_fine, message)?;
            }
            Kind::Panic(message) => {
                self.b.raise(message, &Ty::unit())?;
                return Err(Stop::Left);
            }
            _ => unreachable!("it is an expression"),
        }
        Ok(self.unit())
    }

    /// `if`.
    pub(super) fn choose(
        &self,
        site: Site,
        condition: &Term,
        then: impl FnOnce() -> Flow<Val>,
        otherwise: impl FnOnce() -> Flow<Val>,
    ) -> Flow<Val> {
        let hold = |value| self.hold(site, &self.stored(value)?);
        let term = (self.statements).branch(condition, || hold(then()?), || hold(otherwise()?))?;
        Ok(self.held(site, term).into())
    }

    /// `if` with no `else`.
    pub(super) fn when(&self, condition: &Term, then: impl FnOnce() -> Flow<()>) -> Flow<()> {
        let unit = self.b.tuple(&[]);
        let then = || then().map(|()| unit.clone());
        self.statements
            .branch(condition, then, || Ok(unit.clone()))
            .map(drop)
    }

    /// `a && b()`.
    pub(super) fn both(&self, a: &Term, b: impl FnOnce() -> Flow<Term>) -> Flow<Term> {
        self.statements.branch(a, b, || Ok(self.b.constant(false)))
    }

    fn declare(
        &self,
        pattern: &Pattern,
        value: &Option<Expr>,
        otherwise: &Option<Expr>,
        scope: &Scope,
    ) -> Flow<()> {
        let Some(value) = value else {
            return self.bind_later(pattern, scope);
        };
        let value = self.value(value, scope)?;
        if let Some(otherwise) = otherwise {
            let fails = self
                .b
                .unary(UnaryOp::Not, &self.test(pattern, &value, scope)?)?;
            self.when(&fails, || self.value(otherwise, scope).map(drop))?;
        }
        self.bind(pattern, value, scope)
    }

    /// Rustc has checked that the last arm takes all that is left.
    fn arms(&self, site: Site, value: &Val, arms: &[Arm], scope: &Scope) -> Flow<Val> {
        let (arm, rest) = arms.split_first().expect("a match has an arm");
        let bound = |e: &Expr| {
            self.bind(&arm.pattern, value.clone(), scope)?;
            self.value(e, scope)
        };
        if rest.is_empty() {
            return bound(&arm.body);
        }
        let mut matches = self.test(&arm.pattern, value, scope)?;
        if let Some(guard) = &arm.guard {
            matches = self.both(&matches, || Ok(self.load(&bound(guard)?)?.term))?;
        }
        self.choose(
            site,
            &matches,
            || bound(&arm.body),
            || self.arms(site, value, rest, scope),
        )
    }

    fn for_loop(&self, site: Site, looped: &For, scope: &Scope) -> Flow<()> {
        let (s, items) = (
            &self.statements,
            self.iterate(self.value(&looped.items, scope)?)?,
        );
        let body = |item| {
            self.bind(&looped.pattern, item, scope)?;
            self.value(&looped.body, scope).map(drop)
        };
        if !looped.pushed.is_empty() && matches!(items, Iter::Indexed(..)) {
            return self.collect_pushes(&items, &looped.pushed, scope, &body);
        }
        let unit = || self.b.tuple(&[]);
        let whole = |exit| {
            let iteration = |item, next| {
                scope.set(looped.label, Binding::Label(exit, site, Some(next)));
                body(item).map(|()| unit())
            };
            self.each(&items, &|item| {
                s.block(|next| iteration(item, next)).map(drop)
            })?;
            Ok(unit())
        };
        s.block(whole).map(drop)
    }

    /// A loop whose pushes become the elements that it collects, so that it can be parallel.
    fn collect_pushes(
        &self,
        items: &Iter,
        pushed: &[usize],
        scope: &Scope,
        body: &dyn Fn(Val) -> Flow<()>,
    ) -> Flow<()> {
        let vectors: Vec<Binding> = pushed.iter().map(|&slot| scope.get(slot)).collect();
        let cells: Vec<Rc<RefCell<Option<Data>>>> = pushed.iter().map(|_| Rc::default()).collect();
        for (&slot, cell) in pushed.iter().zip(&cells) {
            scope.set(slot, Binding::Pushed(cell.clone()));
        }
        let rows = self.collect_indexed(items, &|item| {
            body(item)?;
            let elements = cells
                .iter()
                .map(|cell| cell.take().expect("it was pushed to"));
            Ok(self.tuple(&[], &elements.collect::<Vec<_>>()))
        })?;
        let Type::Tuple(_, types) = self.sequence(&rows.ty)?.1 else {
            unreachable!("the elements are tuples");
        };
        let mut leaves = rows.term.leaves.iter().copied();
        for ((&slot, vector), element) in pushed.iter().zip(vectors).zip(&**types) {
            let ty = Type::sequence(Layout::Array, element.clone());
            let leaves = leaves.by_ref().take(ty.ty().width()).collect();
            let column = ty.of(Term {
                ty: ty.ty(),
                leaves,
            });
            scope.set(slot, vector.clone());
            let (Binding::Variable(place) | Binding::Value(Val::Reference(place))) = vector else {
                return Err(self.no_method("push"));
            };
            self.extend(&place, column.into())?;
        }
        Ok(())
    }
}
