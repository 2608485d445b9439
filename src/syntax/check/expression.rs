//! Names, literals, and what each kind of expression is checked by.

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
use crate::syntax::ast::{Expr, ExprKind, Link, Magnitude, Number, Variant};
use crate::syntax::builtin::{Builtin, constant_named};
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
            Item::Variable(_) => unreachable!("a variable is loaded where it is named"),
            Item::Text(_) => "expected a value, found a string: only `error` takes one",
            Item::Callable(_) => {
                "expected a value, found a closure or function: it can be called or passed as an argument, but not stored or returned"
            }
        };
        Err(self.files.error(span, message))
    }

    pub(super) fn visit(&mut self, span: Span) -> Result<()> {
        let problem = "the function is too large: its closures expand to too many operations";
        let left = self.visits_left.checked_sub(1);
        self.visits_left = left.ok_or_else(|| {
            self.files
                .past_limit(span, problem, limits::CLOSURE_EXPANSION)
        })?;
        Ok(())
    }

    pub(super) fn item(&mut self, expr: &'a Expr) -> Result<Item<'a>> {
        self.visit(expr.span)?;
        // Operators of rising precedence make several levels of the tree from one of the source.
        if self.depth == 4 * limits::NESTING {
            let problem = "expressions and calls of closures are nested too deeply, or recursive";
            return Err(self.files.past_limit(expr.span, problem, limits::NESTING));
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
            ExprKind::Local(local) => match self.local(*local) {
                Item::Variable(variable) => self.load(variable, span),
                item => return Ok(item),
            },
            ExprKind::Item(item) => match self.tree.items[*item].is_constant {
                true => self.call(Callable::Function(*item), &[], span),
                false => return Ok(Item::Callable(Callable::Function(*item))),
            },
            ExprKind::Global(name) => return self.global(*name),
            ExprKind::Closure(closure) => return self.make_closure(closure, span).map(Item::Callable),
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
            ExprKind::Replicate(parts) => {
                let [element, count] = [self.value(&parts[0])?, self.value(&parts[1])?];
                let site = Site::phrase("an array's length", parts[1].span);
                self.builtin(site, Builtin::Replicate, &[count, element], &[])
            }
            ExprKind::Block(statements, value) => self.statements(statements, value.as_deref(), span),
            ExprKind::If(parts, otherwise) => self.conditional(parts, otherwise.as_deref(), span),
            ExprKind::Assign(assignment) => self.assignment(assignment, span),
            ExprKind::For(parts) => self.for_loop(parts),
            ExprKind::While(parts) => self.while_loop(parts),
            ExprKind::Loop(body) => self.forever(body, span),
            ExprKind::Jump(jump, value) => self.jump(*jump, value.as_deref(), span),
            ExprKind::Range(_) => Err(self.files.error(
                span,
                "a range is a subscript, or what a `for` goes over, and only there has `.rev()`: `range(n)` is an array",
            )),
            ExprKind::Underscore => Err(self.files.error(span, "expected an expression, found `_`")),
            ExprKind::Match(subject, arms) => self.arms(subject, arms, span),
        };
        slot.map(Item::Value)
    }

    fn global(&mut self, span: Span) -> Result<Item<'a>> {
        let name = self.files.text(span);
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
        let mut unchecked = self.tree.items[self.checked.len()..].iter();
        let reason = match unchecked.position(|function| {
            function.signature.name == name && function.signature.span.file == span.file
        }) {
            Some(0) => Some("there is no recursion; use a loop"),
            Some(_) => Some("it is defined later, and a function sees only earlier ones"),
            None if self
                .tree
                .items
                .iter()
                .any(|item| item.signature.name == name) =>
            {
                Some("it is defined in another file, which needs a `use` before this")
            }
            None => None,
        };
        let reason = (reason.map(|reason| format!(": {reason}")))
            .or_else(|| Some(format!(": did you mean `{}`?", spelling(name)?)))
            .unwrap_or_default();
        self.files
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

    pub(super) fn boolean(&mut self, value: bool, span: Span) -> Result<Slot> {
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
}
