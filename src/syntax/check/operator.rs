//! Operators, casts and branches.

use super::rule::Rule;
use super::unify::TypeId;
use super::{Checker, Item, Site};
use crate::builder::Domain;
use crate::builder::library::Operation;
use crate::error::Result;
use crate::ir::Scalar;
use crate::syntax::Span;
use crate::syntax::ast::{Expr, Operator};
use crate::syntax::builtin::Builtin;
use crate::syntax::steps::{Action, Block, Slot};

impl<'a> Checker<'a> {
    pub(super) fn condition(&mut self, site: Site, expr: &'a Expr) -> Result<Slot> {
        let slot = self.value(expr)?;
        self.expect(site, TypeId::scalar(Scalar::Bool), self.ty(slot))?;
        Ok(slot)
    }

    pub(super) fn conditional(
        &mut self,
        [condition, then]: &'a [Expr; 2],
        otherwise: Option<&'a Expr>,
        span: Span,
    ) -> Result<Slot> {
        let test = self.condition(
            Site::phrase("the condition of `if`", condition.span),
            condition,
        )?;
        let site = Site::phrase(
            "the branches of `if`",
            otherwise.map_or(span, Expr::value_span),
        );
        let problem = "this `if` is missing its `else`: both branches must give a value";
        match otherwise {
            Some(otherwise) => self.branch(site, test, |c| c.value(then), |c| c.value(otherwise)),
            None => self.branch(
                site,
                test,
                |c| c.for_effect(then, problem, span),
                |c| c.unit(span),
            ),
        }
    }

    /// A step that runs one of its blocks.
    pub(super) fn choice(
        &mut self,
        action: Action,
        subject: Slot,
        blocks: Vec<Block>,
        ty: TypeId,
        span: Span,
    ) -> Result<Slot> {
        let never_ends = blocks
            .iter()
            .all(|block| self.body.never.contains(&block.result));
        let slot = self.step(action, &[subject], blocks, ty, span)?;
        Ok(if never_ends { self.never(slot) } else { slot })
    }

    fn branch(
        &mut self,
        site: Site,
        test: Slot,
        then: impl FnOnce(&mut Self) -> Result<Slot>,
        otherwise: impl FnOnce(&mut Self) -> Result<Slot>,
    ) -> Result<Slot> {
        let before = self.body.effects;
        let then = self.block(Vec::new(), site.span, then)?;
        let otherwise = self.block(Vec::new(), site.span, otherwise)?;
        let ty = self.ty(then.result);
        self.expect(site, ty, self.ty(otherwise.result))?;
        let span = self.body.slots[test as usize].1;
        self.choice(
            Action::Branch(self.effects_since(before)),
            test,
            vec![then, otherwise],
            ty,
            span,
        )
    }

    /// Arithmetic or a bit operation, whose symbol at `span` may end in `=`.
    pub(super) fn combine(
        &mut self,
        operator: Operator,
        left: Slot,
        right: Slot,
        span: Span,
    ) -> Result<Slot> {
        let symbol = self.files.text(span);
        let site = Site::operation(symbol, span);
        if let Operator::Arithmetic(op) = operator {
            return self.builtin(site, Builtin::Binary(op), &[left, right], &[]);
        }
        let operation = Operation::named(symbol.trim_end_matches('='));
        let args = [left, right].map(|slot| (Item::Value(slot), span));
        self.operation(
            site,
            operation.expect("the library has each bit operator"),
            &args,
        )
    }

    pub(super) fn operator(
        &mut self,
        operator: Operator,
        left: Slot,
        right: &'a Expr,
        span: Span,
    ) -> Result<Slot> {
        let site = Site::operation(self.files.text(span), span);
        let boolean = TypeId::scalar(Scalar::Bool);
        match operator {
            Operator::Arithmetic(_) | Operator::Bits => {
                let right = self.value(right)?;
                self.combine(operator, left, right, span)
            }
            Operator::Compare(comparison) => {
                let right = self.value(right)?;
                for side in [left, right] {
                    self.restrict(
                        Site::phrase("a comparison", span),
                        Domain::Any,
                        self.ty(side),
                    )?;
                }
                self.expect(site, self.ty(left), self.ty(right))?;
                self.step(
                    Action::Compare(comparison),
                    &[left, right],
                    Vec::new(),
                    boolean,
                    span,
                )
            }
            Operator::And => {
                self.expect(site, boolean, self.ty(left))?;
                self.branch(
                    site,
                    left,
                    |c| c.condition(site, right),
                    |c| c.boolean(false, span),
                )
            }
            Operator::Or => {
                self.expect(site, boolean, self.ty(left))?;
                self.branch(
                    site,
                    left,
                    |c| c.boolean(true, span),
                    |c| c.condition(site, right),
                )
            }
        }
    }

    pub(super) fn cast(&mut self, subject: Slot, to: Scalar, span: Span) -> Result<Slot> {
        let site = Site::phrase("a cast", span);
        let from = self.apply(site, Rule::Scalar, self.ty(subject))?;
        self.restrict(site, Domain::Any, from)?;
        if to == Scalar::Bool && self.types.unify(from, TypeId::scalar(to)).is_err() {
            let from = self.types.describe(from);
            return Err(self.files.error(
                span,
                format!("cannot cast `{from}` as `bool`: compare it with zero instead"),
            ));
        }
        let ty = self.apply(site, Rule::Broadcast(TypeId::scalar(to)), self.ty(subject))?;
        self.step(Action::Cast(to), &[subject], Vec::new(), ty, span)
    }
}
