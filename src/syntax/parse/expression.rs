//! Expressions, with Rust's precedence.

use super::Parser;
use crate::builder::{BinaryOp, Comparison, UnaryOp};
use crate::error::Result;
use crate::limits;
use crate::syntax::Span;
use crate::syntax::advice::{is_built_in, spelling};
use crate::syntax::ast::{
    Assignment, Closure, Expr, ExprKind, Link, Magnitude, Number, Operator, Range, Target,
};
use crate::syntax::lex::{Token, scalar_named};

const COMPARISON: u8 = 3;

/// A binary operator, and how tightly it binds.
fn operator(symbol: &str) -> Option<(Operator, u8)> {
    let compare = |comparison| (Operator::Compare(comparison), COMPARISON);
    Some(match symbol {
        "||" => (Operator::Or, 1),
        "&&" => (Operator::And, 2),
        "==" => compare(Comparison::Eq),
        "!=" => compare(Comparison::Ne),
        "<" => compare(Comparison::Lt),
        "<=" => compare(Comparison::Le),
        ">" => compare(Comparison::Gt),
        ">=" => compare(Comparison::Ge),
        "|" => (Operator::Bits, 4),
        "^" => (Operator::Bits, 5),
        "&" => (Operator::Bits, 6),
        "<<" | ">>" => (Operator::Bits, 7),
        "+" => (Operator::Arithmetic(BinaryOp::Add), 8),
        "-" => (Operator::Arithmetic(BinaryOp::Sub), 8),
        "*" => (Operator::Arithmetic(BinaryOp::Mul), 9),
        "/" => (Operator::Arithmetic(BinaryOp::Div), 9),
        "%" => (Operator::Arithmetic(BinaryOp::Rem), 9),
        _ => return None,
    })
}

impl Parser<'_, '_> {
    pub(super) fn expression(&mut self) -> Result<Expr> {
        self.nested(|p| p.assignment(None))
    }

    /// The next token, if it is punctuation or a keyword.
    fn symbol(&self) -> Option<&'static str> {
        match self.token {
            Token::Symbol(symbol) => Some(symbol),
            _ => None,
        }
    }

    pub(super) fn at_end_of_expression(&self) -> bool {
        matches!(self.symbol(), Some(";" | "," | ")" | "]" | "}"))
    }

    /// Any expression. Here and below, `first` is its first operand if that is parsed already.
    pub(super) fn assignment(&mut self, first: Option<Expr>) -> Result<Expr> {
        let (start, left) = (self.start_of(&first), self.range(first)?);
        let (target, operator) = match self.symbol().and_then(|symbol| symbol.strip_suffix('=')) {
            Some("") => (self.target(left)?, None),
            Some(symbol) if let Some((operator, _)) = operator(symbol) => (
                Target::Place(self.place(left)?),
                Some((operator, self.span)),
            ),
            _ => return Ok(left),
        };
        self.advance()?;
        let value = self.expression()?;
        Ok(self.finish(
            start,
            ExprKind::Assign(
                Assignment {
                    target,
                    operator,
                    value,
                }
                .into(),
            ),
        ))
    }

    fn start_of(&self, first: &Option<Expr>) -> Span {
        first.as_ref().map_or(self.span, |first| first.span)
    }

    fn range(&mut self, first: Option<Expr>) -> Result<Expr> {
        let at_dots = |p: &Self| p.at("..") || p.at("..=");
        let (start, mut from) = (self.start_of(&first), None);
        if first.is_some() || !at_dots(self) {
            let operand = self.operators(first, 0)?;
            if !at_dots(self) {
                return Ok(operand);
            }
            from = Some(operand);
        }
        let is_inclusive = self.at("..=");
        self.advance()?;
        let has_end = is_inclusive || !(self.at_end_of_expression() || self.at("{"));
        let ends = [from, has_end.then(|| self.operators(None, 0)).transpose()?];
        let range = Range {
            ends,
            is_inclusive,
            is_reversed: false,
        };
        Ok(self.finish(start, ExprKind::Range(range.into())))
    }

    /// An expression that began at `start`, and has just ended.
    pub(super) fn finish(&self, start: Span, kind: ExprKind) -> Expr {
        let span = start.to(self.previous);
        Expr { kind, span }
    }

    pub(super) fn count_expression(&mut self) -> Result<()> {
        self.tree.expression_count += 1;
        if self.tree.expression_count <= limits::OPERATIONS {
            return Ok(());
        }
        Err(self.files.past_limit(
            self.span,
            "the file is too large: it has too many expressions",
            limits::OPERATIONS,
        ))
    }

    fn chain(&self, start: Span, first: Expr, mut links: Vec<(Link, Span)>) -> Expr {
        if links.is_empty() {
            return first;
        }
        links.shrink_to_fit();
        self.finish(start, ExprKind::Chain(first.into(), links))
    }

    /// An operand, with the casts and the operators after it that bind more tightly than `floor`.
    fn operators(&mut self, first: Option<Expr>, floor: u8) -> Result<Expr> {
        let (start, first) = (self.start_of(&first), self.prefixed(first)?);
        let mut links = Vec::new();
        while self.eat("as")? {
            self.count_expression()?;
            let to = scalar_named(self.files.text(self.span));
            let to = to.ok_or_else(|| self.unexpected("a scalar type to cast to"))?;
            links.push((Link::Cast(to), start.to(self.advance()?)));
        }
        let mut last = None;
        while let Some((operator, strength)) = self
            .symbol()
            .and_then(operator)
            .filter(|&(_, strength)| strength > floor)
        {
            if last.replace(strength) == Some(COMPARISON) && strength == COMPARISON {
                return Err(self.files.error(
                    self.span,
                    "comparisons cannot be chained: join them with `&&`",
                ));
            }
            let span = self.advance()?;
            links.push((
                Link::Operator(operator, self.operators(None, strength)?),
                span,
            ));
        }
        Ok(self.chain(start, first, links))
    }

    fn prefixed(&mut self, first: Option<Expr>) -> Result<Expr> {
        self.count_expression()?;
        let op = match self.token {
            Token::Symbol("-") if first.is_none() => UnaryOp::Neg,
            Token::Symbol("!") if first.is_none() => UnaryOp::Not,
            _ => return self.suffixed(first),
        };
        let start = self.advance()?;
        let mut operand = self.nested(|p| p.prefixed(None))?;
        // The lowest integer is in range only together with its sign.
        if let ExprKind::Number(Number {
            value:
                Magnitude::Integer {
                    negative: negative @ false,
                    ..
                },
            ..
        }) = &mut operand.kind
            && op == UnaryOp::Neg
        {
            *negative = true;
            return Ok(self.finish(start, operand.kind));
        }
        Ok(self.finish(start, ExprKind::Unary(op, operand.into())))
    }

    fn suffixed(&mut self, first: Option<Expr>) -> Result<Expr> {
        let (start, mut first) = (
            self.start_of(&first),
            first.map_or_else(|| self.primary(), Ok)?,
        );
        // After a block, `(` begins the next arm of a `match`.
        let is_callable = self.files.text(self.previous) != "}";
        let mut links = Vec::new();
        loop {
            let link = if is_callable && self.eat("(")? {
                Link::Call(self.list(")", Self::expression)?.0)
            } else if self.eat("[")? {
                Link::Index(self.list("]", Self::expression)?.0)
            } else if self.eat(".")? {
                if let ExprKind::Range(range) = &mut first.kind
                    && self.eat_word("rev")?
                {
                    self.expect("(")?;
                    self.expect(")")?;
                    range.is_reversed ^= true;
                    continue;
                }
                Link::Field(self.field()?)
            } else {
                return Ok(self.chain(start, first, links));
            };
            self.count_expression()?;
            links.push((link, start.to(self.previous)));
        }
    }

    fn field(&mut self) -> Result<usize> {
        let text = self.files.text(self.span);
        if self.token == Token::Name {
            let ours = spelling(text).filter(|_| !is_built_in(text));
            let ours = ours.as_deref().unwrap_or(text);
            let operand = if ours.contains(['(', ' ']) { "" } else { "(x)" };
            let message = format!(
                "there are no methods or named fields: write `{ours}{operand}` in place of `x.{text}()`"
            );
            return Err(self.files.error(self.span, message));
        }
        let position = text
            .parse()
            .map_err(|_| self.unexpected("a field's number"))?;
        self.advance()?;
        Ok(position)
    }

    fn primary(&mut self) -> Result<Expr> {
        if let Some(expr) = self.braced()? {
            return Ok(expr);
        }
        if let Some(expr) = self.jump()? {
            return Ok(expr);
        }
        let start = self.span;
        let kind = match &self.token {
            Token::Number(number) => ExprKind::Number(*number),
            Token::Text(text) => ExprKind::Text(text.clone()),
            Token::Symbol(word @ ("true" | "false")) => ExprKind::Bool(*word == "true"),
            Token::Name => {
                let name = self.files.text(start);
                let local = self.scope.mention(name);
                self.mentioned.iter_mut().for_each(|all| all.extend(local));
                let item = || self.names.get(name).copied().map(ExprKind::Item);
                (local.map(ExprKind::Local).or_else(item)).unwrap_or(ExprKind::Global(start))
            }
            Token::Symbol("_") => ExprKind::Underscore,
            Token::Symbol("|" | "||") => return self.closure(),
            Token::Symbol("(") => {
                self.advance()?;
                let tuple = |parts, span| Expr {
                    kind: ExprKind::Tuple(parts),
                    span,
                };
                return self.parenthesised(Self::expression, tuple);
            }
            Token::Symbol("[") => return self.array(),
            _ => return Err(self.unexpected("an expression")),
        };
        self.advance()?;
        Ok(self.finish(start, kind))
    }

    fn array(&mut self) -> Result<Expr> {
        let (start, mut count, mut is_first) = (self.advance()?, None, true);
        let (mut elements, _) = self.list("]", |p| {
            let element = p.expression()?;
            if std::mem::take(&mut is_first) && p.eat(";")? {
                count = Some(p.expression()?);
                if !p.at("]") {
                    return Err(p.unexpected("`]`: for more axes use `build`"));
                }
            }
            Ok(element)
        })?;
        let kind = match count {
            Some(count) => ExprKind::Replicate([elements.remove(0), count].into()),
            None => ExprKind::Array(elements),
        };
        Ok(self.finish(start, kind))
    }

    fn closure(&mut self) -> Result<Expr> {
        let (is_empty, start) = (self.at("||"), self.advance()?);
        let mut params = match is_empty {
            true => Vec::new(),
            false => self.list("|", Self::binder)?.0,
        };
        let mark = self.scope.enter_closure();
        self.declare(params.iter_mut().map(|param| &mut param.pattern))?;
        let result = self.eat("->")?.then(|| self.declared()).transpose()?;
        let body = self.expression()?;
        let routine = self.scope.leave_closure(mark);
        Ok(self.finish(
            start,
            ExprKind::Closure(
                Closure {
                    params,
                    result,
                    body,
                    captures: routine.captures,
                    has_statements: routine.has_statements,
                }
                .into(),
            ),
        ))
    }
}
