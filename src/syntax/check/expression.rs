//! Names, literals, operators, blocks and branches.

use super::rule::Rule;
use super::unify::{Head, TypeId};
use super::{Callable, Checker, Item, Site};
use crate::builder::library::Operation;
use crate::builder::{Domain, UnaryOp};
use crate::error::{Error, Result};
use crate::ir::Scalar;
use crate::limits;
use crate::syntax::Span;
use crate::syntax::advice::spelling;
use crate::syntax::ast::{Expr, ExprKind, Link, Magnitude, Number, Operator, Variant};
use crate::syntax::builtin::{Builtin, constant_named};
use crate::syntax::parse::advice;
use crate::syntax::steps::{Action, Slot};

impl<'a> Checker<'a> {
    pub(super) fn value(&mut self, expr: &'a Expr) -> Result<Slot> {
        let item = self.item(expr)?;
        self.as_value(item, expr.value_span())
    }

    fn values(&mut self, exprs: &'a [Expr]) -> Result<Vec<Slot>> {
        exprs.iter().map(|expr| self.value(expr)).collect()
    }

    pub(super) fn as_value(&self, item: Item, span: Span) -> Result<Slot> {
        let message = match item {
            Item::Value(slot) => return Ok(slot),
            Item::Text(_) => "expected a value, found a string: only `error` takes one",
            Item::Callable(_) => {
                "expected a value, found a closure or function: it can be called or passed as an argument, but not stored or returned"
            }
        };
        Err(self.file.error(span, message))
    }

    pub(super) fn visit(&mut self, span: Span) -> Result<()> {
        let problem = "the function is too large: its closures expand to too many operations";
        let left = self.visits_left.checked_sub(1);
        self.visits_left = left.ok_or_else(|| {
            self.file
                .past_limit(span, problem, limits::CLOSURE_EXPANSION)
        })?;
        Ok(())
    }

    pub(super) fn item(&mut self, expr: &'a Expr) -> Result<Item<'a>> {
        self.visit(expr.span)?;
        // Operators of rising precedence make several levels of the tree from one of the source.
        if self.depth == 4 * limits::NESTING {
            let problem = "expressions and calls of closures are nested too deeply, or recursive";
            return Err(self.file.past_limit(expr.span, problem, limits::NESTING));
        }
        self.depth += 1;
        let item = self.item_within(expr);
        self.depth -= 1;
        item
    }

    fn item_within(&mut self, expr: &'a Expr) -> Result<Item<'a>> {
        let span = expr.span;
        let slot = match &expr.kind {
            ExprKind::Text(text) => return Ok(Item::Text(text)),
            ExprKind::Local(local) => return Ok(self.local(*local)),
            ExprKind::Global(name) => return self.global(*name),
            ExprKind::Closure(closure) => {
                return Ok(Item::Callable(Callable::Closure(
                    closure,
                    self.body.frames.len() - 1,
                )));
            }
            ExprKind::Number(number) => self.number(*number, span),
            ExprKind::Bool(value) => self.boolean(*value, span),
            ExprKind::Tuple(parts) => self.tuple(parts, span),
            ExprKind::Array(elements) => self.array(elements, span),
            ExprKind::Unary(op, operand) => {
                let site = Site::operation(if *op == UnaryOp::Neg { "-" } else { "!" }, span);
                let operand = self.value(operand)?;
                self.builtin(site, Builtin::Unary(*op), &[operand], &[])
            }
            ExprKind::Chain(first, links) => {
                let mut current = (self.item(first)?, first.span);
                for (link, span) in links {
                    current = (Item::Value(self.link(current, link, *span)?), *span);
                }
                return Ok(current.0);
            }
            ExprKind::Block(bindings, value) => {
                for (binder, bound) in bindings {
                    let item = self.item(bound)?;
                    self.bind(binder, item, bound.span)?;
                }
                self.value(value)
            }
            ExprKind::If(parts) => {
                let [condition, then, otherwise] = &**parts;
                let test = self.condition(
                    Site::phrase("the condition of `if`", condition.span),
                    condition,
                )?;
                let site = Site::phrase("the branches of `if`", otherwise.value_span());
                self.branch(site, test, |c| c.value(then), |c| c.value(otherwise))
            }
            ExprKind::Match(subject, arms) => self.arms(subject, arms, span),
        };
        slot.map(Item::Value)
    }

    fn global(&mut self, span: Span) -> Result<Item<'a>> {
        let name = self.file.text(span);
        if let Some(&position) = self.positions.get(name) {
            return Ok(Item::Callable(Callable::Function(position)));
        }
        if let Some(operation) = Operation::named(name) {
            return Ok(Item::Callable(Callable::Library(operation)));
        }
        if let Some((builtin, arity)) = Builtin::named(name) {
            return Ok(Item::Callable(Callable::Builtin(name, builtin, arity)));
        }
        let slot = match constant_named(name) {
            Some(value) => self.number(
                Number {
                    value: Magnitude::Float(value, value as f32),
                    suffix: None,
                },
                span,
            ),
            None if name == "None" => self.builtin(
                Site::operation(name, span),
                Builtin::Variant(Variant::None),
                &[],
                &[],
            ),
            None => Err(self.unknown_name(name, span)),
        };
        slot.map(Item::Value)
    }

    fn unknown_name(&self, name: &str, span: Span) -> Error {
        let mut unchecked = self.tree.functions[self.checked.len()..].iter();
        let reason = match unchecked.position(|function| function.signature.name == name) {
            Some(0) => Some("there is no recursion; use `iterate` or `while_loop`"),
            Some(_) => Some("it is defined later, and a function sees only earlier ones"),
            None => advice(name),
        };
        let reason = (reason.map(|reason| format!(": {reason}")))
            .or_else(|| Some(format!(": did you mean `{}`?", spelling(name)?)))
            .unwrap_or_default();
        self.file
            .error(span, format!("unknown name `{name}`{reason}"))
    }

    fn number(&mut self, number: Number, span: Span) -> Result<Slot> {
        let ty = match (number.suffix, number.value) {
            (Some(scalar), _) => TypeId::scalar(scalar),
            (None, Magnitude::Integer { .. }) => self.types.within(Domain::Integers),
            (None, Magnitude::Float(..)) => self.types.within(Domain::Floats),
        };
        let slot = self.slot(ty, span)?;
        self.body.numbers.push((slot, number.value));
        Ok(slot)
    }

    fn boolean(&mut self, value: bool, span: Span) -> Result<Slot> {
        let slot = self.slot(TypeId::scalar(Scalar::Bool), span)?;
        self.body.constants.push((slot, value.into()));
        Ok(slot)
    }

    fn tuple(&mut self, parts: &'a [Expr], span: Span) -> Result<Slot> {
        let parts = self.values(parts)?;
        let types: Vec<_> = parts.iter().map(|&part| self.ty(part)).collect();
        let ty = self.types.compound(Head::Tuple, &types);
        self.step(Action::Tuple, &parts, Vec::new(), ty, span)
    }

    fn array(&mut self, elements: &'a [Expr], span: Span) -> Result<Slot> {
        let (slots, element) = (self.values(elements)?, self.types.unknown());
        for (&slot, expr) in slots.iter().zip(elements) {
            self.expect(
                Site::phrase("an array's elements", expr.span),
                element,
                self.ty(slot),
            )?;
        }
        let ty = self.types.array(element, 1);
        self.step(Action::Array, &slots, Vec::new(), ty, span)
    }

    fn condition(&mut self, site: Site, expr: &'a Expr) -> Result<Slot> {
        let slot = self.value(expr)?;
        self.expect(site, TypeId::scalar(Scalar::Bool), self.ty(slot))?;
        Ok(slot)
    }

    fn branch(
        &mut self,
        site: Site,
        test: Slot,
        then: impl FnOnce(&mut Self) -> Result<Slot>,
        otherwise: impl FnOnce(&mut Self) -> Result<Slot>,
    ) -> Result<Slot> {
        let then = self.block(Vec::new(), site.span, then)?;
        let otherwise = self.block(Vec::new(), site.span, otherwise)?;
        let ty = self.ty(then.result);
        self.expect(site, ty, self.ty(otherwise.result))?;
        let span = self.body.slots[test as usize].1;
        self.step(Action::Branch, &[test], vec![then, otherwise], ty, span)
    }

    fn link(
        &mut self,
        (item, item_span): (Item<'a>, Span),
        link: &'a Link,
        span: Span,
    ) -> Result<Slot> {
        self.visit(span)?;
        if let Link::Call(args) = link {
            let callable = self.as_callable(item, item_span)?;
            let args = args.iter().map(|arg| Ok((self.item(arg)?, arg.span)));
            let args = args.collect::<Result<Vec<_>>>()?;
            return self.call(callable, &args, span);
        }
        let subject = self.as_value(item, item_span)?;
        match link {
            Link::Operator(operator, right) => self.operator(*operator, subject, right, span),
            Link::Cast(to) => self.cast(subject, *to, span),
            Link::Index(indices) => self.index(subject, indices, span),
            Link::Field(position) => {
                let ty = self.apply(
                    Site::phrase("a field", span),
                    Rule::Field(*position),
                    self.ty(subject),
                )?;
                self.step(Action::Child(*position), &[subject], Vec::new(), ty, span)
            }
            Link::Call(_) => unreachable!("handled above"),
        }
    }

    fn operator(
        &mut self,
        operator: Operator,
        left: Slot,
        right: &'a Expr,
        span: Span,
    ) -> Result<Slot> {
        let site = Site::operation(self.file.text(span), span);
        let boolean = TypeId::scalar(Scalar::Bool);
        match operator {
            Operator::Arithmetic(op) => {
                let right = self.value(right)?;
                self.builtin(site, Builtin::Binary(op), &[left, right], &[])
            }
            Operator::Bits => {
                let symbol = self.file.text(span);
                let args = [(Item::Value(left), span), (self.item(right)?, right.span)];
                let unknown = || {
                    self.file.error(
                        span,
                        format!(
                            "unknown operator `{symbol}`: {}",
                            crate::syntax::advice::POWERS
                        ),
                    )
                };
                self.operation(site, Operation::named(symbol).ok_or_else(unknown)?, &args)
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

    fn cast(&mut self, subject: Slot, to: Scalar, span: Span) -> Result<Slot> {
        let site = Site::phrase("a cast", span);
        let from = self.apply(site, Rule::Scalar, self.ty(subject))?;
        self.restrict(site, Domain::Any, from)?;
        if to == Scalar::Bool && self.types.unify(from, TypeId::scalar(to)).is_err() {
            let from = self.types.describe(from);
            return Err(self.file.error(
                span,
                format!("cannot cast `{from}` as `bool`: compare it with zero instead"),
            ));
        }
        let ty = self.apply(site, Rule::Broadcast(TypeId::scalar(to)), self.ty(subject))?;
        self.step(Action::Cast(to), &[subject], Vec::new(), ty, span)
    }

    fn index(&mut self, array: Slot, indices: &'a [Expr], span: Span) -> Result<Slot> {
        if indices.is_empty() {
            return Err(self
                .file
                .error(span, "expected an index between `[` and `]`"));
        }
        let site = Site::phrase("what is indexed", span);
        let element = self.apply(site, Rule::Element, self.ty(array))?;
        let mut args = vec![array];
        for index in indices {
            let slot = self.value(index)?;
            self.restrict(
                Site::phrase("an index", index.span),
                Domain::Integers,
                self.ty(slot),
            )?;
            args.push(slot);
        }
        let ty = self.apply(site, Rule::Like(element, indices.len()), self.ty(array))?;
        self.step(Action::Index, &args, Vec::new(), ty, span)
    }
}
