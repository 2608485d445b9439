//! Parts of values: reading them by subscripts, and assigning to them.

use super::rule::Rule;
use super::unify::{Head, Node};
use super::{Checker, Site};
use crate::builder::Domain;
use crate::builder::library::subscripts::Subscript;
use crate::error::Result;
use crate::syntax::Span;
use crate::syntax::ast::{Assignment, Expr, ExprKind, Link, Operator, Place, Target};
use crate::syntax::steps::{Access, Action, Slot, Statement};

impl<'a> Checker<'a> {
    fn integer(&mut self, expr: &'a Expr) -> Result<Slot> {
        let slot = self.value(expr)?;
        self.restrict(
            Site::phrase("an index", expr.span),
            Domain::Integers,
            self.ty(slot),
        )?;
        Ok(slot)
    }

    fn subscripts(&mut self, exprs: &'a [Expr], span: Span) -> Result<Vec<Subscript<Slot>>> {
        if exprs.is_empty() {
            return Err(self
                .files
                .error(span, "expected an index between `[` and `]`"));
        }
        let mut subscripts = Vec::new();
        for expr in exprs {
            if let ExprKind::Range(range) = &expr.kind
                && !range.is_reversed
            {
                let [from, to] = &range.ends;
                subscripts.push(Subscript::Range {
                    from: from.as_ref().map(|from| self.integer(from)).transpose()?,
                    to: to.as_ref().map(|to| self.integer(to)).transpose()?,
                    is_inclusive: range.is_inclusive,
                });
                continue;
            }
            let slot = self.value(expr)?;
            let (subscript, index) = match self.types.node(self.ty(slot)) {
                Node::Compound(Head::Array(1), element) => (Subscript::Gather(slot), element[0]),
                _ => (Subscript::At(slot), self.ty(slot)),
            };
            self.restrict(Site::phrase("an index", expr.span), Domain::Integers, index)?;
            subscripts.push(subscript);
        }
        if subscripts
            .iter()
            .filter(|s| matches!(s, Subscript::Gather(_)))
            .count()
            > 1
        {
            let message = "two vectors of indices may mean pairs or a block: write `build(k, |i| m[rows[i], columns[i]])` or `m[rows][.., columns]`";
            return Err(self.files.error(span, message));
        }
        Ok(subscripts)
    }

    pub(super) fn index(&mut self, array: Slot, exprs: &'a [Expr], span: Span) -> Result<Slot> {
        let site = Site::phrase("what is indexed", span);
        let element = self.apply(site, Rule::Element, self.ty(array))?;
        let subscripts = self.subscripts(exprs, span)?;
        let indices: Vec<Slot> = subscripts
            .iter()
            .filter_map(Subscript::index)
            .copied()
            .collect();
        let ty = self.apply(site, Rule::Like(element, subscripts.len()), self.ty(array))?;
        if indices.len() == subscripts.len() {
            return self.step(
                Action::Index,
                &[&[array], &indices[..]].concat(),
                Vec::new(),
                ty,
                span,
            );
        }
        let ty = self.apply(site, Rule::Like(element, indices.len()), self.ty(array))?;
        self.step(Action::Select(subscripts), &[array], Vec::new(), ty, span)
    }

    /// As in Rust, the right side is computed first.
    pub(super) fn assignment(&mut self, assignment: &'a Assignment, span: Span) -> Result<Slot> {
        let value = self.value(&assignment.value)?;
        match (&assignment.target, assignment.operator) {
            (Target::Place(place), operator) => self.assign(place, operator, value, span)?,
            (target, _) => {
                let mut parts = Vec::new();
                self.split(target, value, &mut parts)?;
                for (place, value) in parts {
                    self.assign(place, None, value, place.span)?;
                }
            }
        }
        self.unit(span)
    }

    /// Lists each place of a target with its part of the value.
    fn split(
        &mut self,
        target: &'a Target,
        value: Slot,
        all: &mut Vec<(&'a Place, Slot)>,
    ) -> Result<()> {
        match target {
            Target::Ignore => {}
            Target::Place(place) if place.path.is_empty() => all.push((place, value)),
            // Swapping two rows would copy the matrix, if one were still a view of it.
            Target::Place(place) => {
                all.push((
                    place,
                    self.step(
                        Action::Copy,
                        &[value],
                        Vec::new(),
                        self.ty(value),
                        place.span,
                    )?,
                ));
            }
            Target::Tuple(parts, span) => {
                let (ty, children) = self.vague(Head::Tuple, parts.len());
                self.expect(Site::phrase("an assignment", *span), ty, self.ty(value))?;
                for (k, part) in parts.iter().enumerate() {
                    let child =
                        self.step(Action::Child(k), &[value], Vec::new(), children[k], *span)?;
                    self.split(part, child, all)?;
                }
            }
        }
        Ok(())
    }

    fn assign(
        &mut self,
        place: &'a Place,
        operator: Option<(Operator, Span)>,
        mut value: Slot,
        span: Span,
    ) -> Result<()> {
        let (variable, mut path) = (self.variable(place.local), Vec::new());
        let mut ty = self.ty(variable);
        for (link, span) in &place.path {
            let exprs = match link {
                Link::Index(exprs) => exprs,
                Link::Field(position) => {
                    ty = self.apply(Site::phrase("a field", *span), Rule::Field(*position), ty)?;
                    path.push(Access::Field(*position));
                    continue;
                }
                _ => unreachable!("a place has only fields and subscripts"),
            };
            let subscripts = self.subscripts(exprs, *span)?;
            let Some(indices) = subscripts.iter().map(|s| s.index().copied()).collect() else {
                let message = "only an element or a row can be assigned to: use a `for` loop, or `scatter_add`";
                return Err(self.files.error(*span, message));
            };
            let site = Site::phrase("what is indexed", *span);
            let element = self.apply(site, Rule::Element, ty)?;
            ty = self.apply(site, Rule::Like(element, subscripts.len()), ty)?;
            path.push(Access::Index(indices));
        }
        if let Some((operator, symbol)) = operator {
            let read = Action::Statement(Statement::Load(variable, path.clone()));
            let old = self.step(read, &[], Vec::new(), ty, place.span)?;
            value = self.combine(operator, old, value, symbol)?;
        }
        let what = format!("the assignment to `{}`", self.files.text(place.span));
        self.expect(Site::phrase(&what, span), ty, self.ty(value))?;
        self.effect(
            Statement::Assign(variable, path),
            &[value],
            Vec::new(),
            ty,
            place.span,
        )?;
        Ok(())
    }
}
