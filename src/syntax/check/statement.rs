//! Blocks, loops and jumps.

use super::frames::Exit;
use super::rule::Rule;
use super::unify::{Head, TypeId};
use super::{Checker, Item, Site};
use crate::builder::Domain;
use crate::error::Result;
use crate::syntax::Span;
use crate::syntax::ast::{self, Binder, Expr, ExprKind, Jump, Range};
use crate::syntax::steps::{Action, Block, Repeat, Slot, Statement};

const UNUSED: &str =
    "this expression has no effect but its value, so bind it with `let` or remove the `;`";
const LOOP_VALUE: &str =
    "a loop's body gives no value: add to a `let mut` variable, or use `fold` or `build`";

impl<'a> Checker<'a> {
    /// A step that changes a variable or jumps, so that the branches around it are statements.
    pub(super) fn effect(
        &mut self,
        statement: Statement,
        args: &[Slot],
        blocks: Vec<Block>,
        ty: TypeId,
        span: Span,
    ) -> Result<Slot> {
        self.body.effects += 1;
        self.step(Action::Statement(statement), args, blocks, ty, span)
    }

    pub(super) fn unit_type(&mut self) -> TypeId {
        self.types.compound(Head::Tuple, &[])
    }

    pub(super) fn unit(&mut self, span: Span) -> Result<Slot> {
        let ty = self.unit_type();
        self.step(Action::Tuple, &[], Vec::new(), ty, span)
    }

    /// Notes that a step never gives its value.
    pub(super) fn never(&mut self, slot: Slot) -> Slot {
        self.body.never.insert(slot);
        slot
    }

    /// Checks an expression that is there for its effects. If it has a value, that is the problem.
    pub(super) fn for_effect(&mut self, expr: &'a Expr, problem: &str, span: Span) -> Result<Slot> {
        self.body.statement_depth += 1;
        let (slot, unit) = (self.value(expr)?, self.unit_type());
        self.body.statement_depth -= 1;
        match self.types.unify(unit, self.ty(slot)) {
            Ok(()) => Ok(slot),
            Err(_) => Err(self.files.error(span, problem)),
        }
    }

    pub(super) fn statements(
        &mut self,
        statements: &'a [ast::Statement],
        value: Option<&'a Expr>,
        span: Span,
    ) -> Result<Slot> {
        let mut goes_on = true;
        for statement in statements {
            match statement {
                ast::Statement::Let(binder, bound) => {
                    let item = self.item(bound)?;
                    self.bind(binder, item, bound.span)?;
                }
                ast::Statement::Do(expr) => {
                    let slot = self.for_effect(expr, UNUSED, expr.value_span())?;
                    goes_on &= !self.body.never.contains(&slot);
                }
            }
        }
        match value {
            Some(value) => self.value(value),
            None if goes_on => self.unit(span),
            None => {
                let ty = self.types.unknown();
                let slot = self.step(Action::Placeholder, &[], Vec::new(), ty, span)?;
                Ok(self.never(slot))
            }
        }
    }

    /// The body of the function or closure whose frame is open, with a result of type `ty`. One
    /// that `has_statements` is a block of its own, which `return` leaves.
    pub(super) fn routine(
        &mut self,
        what: &str,
        body: &'a Expr,
        has_statements: bool,
        ty: TypeId,
    ) -> Result<Slot> {
        let value = |c: &mut Self| {
            let slot = c.value(body)?;
            c.expect(Site::phrase(what, body.value_span()), ty, c.ty(slot))?;
            Ok(slot)
        };
        if !has_statements {
            return value(self);
        }
        let exit = self.exit(ty, body.span)?;
        self.frame().exit = Some(exit);
        let block = self.block(Vec::new(), body.span, value)?;
        let action = Action::Statement(Statement::Labelled(exit.label));
        self.step(action, &[], vec![block], ty, body.span)
    }

    fn exit(&mut self, ty: TypeId, span: Span) -> Result<Exit> {
        let label = self.slot(ty, span)?;
        Ok(Exit { label, ty })
    }

    pub(super) fn jump(&mut self, jump: Jump, value: Option<&'a Expr>, span: Span) -> Result<Slot> {
        let frame = self.frame();
        let (word, exit) = match jump {
            Jump::Break => ("break", frame.loops.last().map(|exits| exits[0])),
            Jump::Continue => ("continue", frame.loops.last().map(|exits| exits[1])),
            Jump::Return => ("return", frame.exit),
        };
        let Some(exit) = exit else {
            let message = format!(
                "`{word}` is outside any `for`, `while` or `loop`, and cannot leave a closure"
            );
            return Err(self.files.error(span, message));
        };
        let value = match value {
            Some(value) => self.value(value)?,
            None => self.unit(span)?,
        };
        self.expect(Site::operation(word, span), exit.ty, self.ty(value))?;
        let ty = self.types.unknown();
        let slot = self.effect(Statement::Leave(exit.label), &[value], Vec::new(), ty, span)?;
        Ok(self.never(slot))
    }

    /// A loop, whose `break` takes a value of type `ty`. `blocks` holds its test, if it has one.
    fn repeat(
        &mut self,
        (kind, args, mut blocks): (Repeat, &[Slot], Vec<Block>),
        element: Option<(&Binder, TypeId)>,
        body: &'a Expr,
        ty: TypeId,
        span: Span,
    ) -> Result<Slot> {
        let unit = self.unit_type();
        let exits = [self.exit(ty, span)?, self.exit(unit, span)?];
        let param = element.map(|(_, ty)| self.slot(ty, span)).transpose()?;
        self.frame().loops.push(exits);
        blocks.push(self.block(Vec::from_iter(param), span, |c| {
            if let Some(((binder, _), param)) = element.zip(param) {
                c.bind(binder, Item::Value(param), binder.pattern.span)?;
            }
            c.for_effect(body, LOOP_VALUE, body.value_span())
        })?);
        self.frame().loops.pop();
        let action = Action::Statement(Statement::Repeat(kind, exits.map(|exit| exit.label)));
        self.step(action, args, blocks, ty, span)
    }

    pub(super) fn for_loop(
        &mut self,
        (binder, source, body): &'a (Binder, Expr, Expr),
    ) -> Result<Slot> {
        let (site, unit) = (
            Site::phrase("what `for` goes over", source.span),
            self.unit_type(),
        );
        let (kind, args, element) = match &source.kind {
            ExprKind::Range(range) => {
                let Range {
                    ends: [Some(from), Some(to)],
                    is_inclusive,
                    is_reversed,
                } = &**range
                else {
                    let message =
                        "the range of a `for` needs both ends: for an endless one use `loop`";
                    return Err(self.files.error(source.span, message));
                };
                let ends = vec![self.value(from)?, self.value(to)?];
                self.restrict(site, Domain::Integers, self.ty(ends[0]))?;
                self.expect(site, self.ty(ends[0]), self.ty(ends[1]))?;
                let (is_inclusive, is_reversed, index) =
                    (*is_inclusive, *is_reversed, self.ty(ends[0]));
                (
                    Repeat::Range {
                        is_inclusive,
                        is_reversed,
                    },
                    ends,
                    index,
                )
            }
            _ => {
                let array = self.value(source)?;
                let element = self.apply(site, Rule::Element, self.ty(array))?;
                let row = self.apply(site, Rule::Like(element, 1), self.ty(array))?;
                (Repeat::Each, vec![array], row)
            }
        };
        self.repeat(
            (kind, &args, Vec::new()),
            Some((binder, element)),
            body,
            unit,
            source.span,
        )
    }

    pub(super) fn while_loop(&mut self, [test, body]: &'a [Expr; 2]) -> Result<Slot> {
        let site = Site::phrase("the condition of `while`", test.span);
        let (block, unit) = (
            self.block(Vec::new(), test.span, |c| c.condition(site, test))?,
            self.unit_type(),
        );
        self.repeat(
            (Repeat::While, &[], vec![block]),
            None,
            body,
            unit,
            test.span,
        )
    }

    pub(super) fn forever(&mut self, body: &'a Expr, span: Span) -> Result<Slot> {
        let ty = self.types.unknown();
        self.repeat((Repeat::Forever, &[], Vec::new()), None, body, ty, span)
    }
}
