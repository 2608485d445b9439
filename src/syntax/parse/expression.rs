//! Expressions, with Rust's precedence.

use super::Parser;
use crate::builder::{BinaryOp, Comparison, UnaryOp};
use crate::error::Result;
use crate::limits;
use crate::syntax::Span;
use crate::syntax::advice::{is_built_in, spelling};
use crate::syntax::ast::{Closure, Expr, ExprKind, Link, Magnitude, Number, Operator};
use crate::syntax::lex::{Token, scalar_named};

const COMPARISON: u8 = 3;

/// A binary operator, and how tightly it binds.
fn operator(token: &Token) -> Option<(Operator, u8)> {
    let Token::Symbol(symbol) = *token else {
        return None;
    };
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

impl Parser<'_> {
    pub(super) fn expression(&mut self) -> Result<Expr> {
        self.nested(|p| p.operators(0))
    }

    /// An expression that began at `start`, and has just ended.
    fn finish(&self, start: Span, kind: ExprKind) -> Expr {
        let span = start.to(self.previous);
        Expr { kind, span }
    }

    fn count_expression(&mut self) -> Result<()> {
        self.expression_count += 1;
        if self.expression_count <= limits::OPERATIONS {
            return Ok(());
        }
        Err(self.file.past_limit(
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
    fn operators(&mut self, floor: u8) -> Result<Expr> {
        let (start, first) = (self.span, self.prefixed()?);
        let mut links = Vec::new();
        while self.eat("as")? {
            self.count_expression()?;
            let to = scalar_named(self.file.text(self.span));
            let to = to.ok_or_else(|| self.unexpected("a scalar type to cast to"))?;
            links.push((Link::Cast(to), start.to(self.advance()?)));
        }
        let mut last = None;
        while let Some((operator, strength)) =
            operator(&self.token).filter(|&(_, strength)| strength > floor)
        {
            if last.replace(strength) == Some(COMPARISON) && strength == COMPARISON {
                return Err(self.file.error(
                    self.span,
                    "comparisons cannot be chained: join them with `&&`",
                ));
            }
            let span = self.advance()?;
            links.push((Link::Operator(operator, self.operators(strength)?), span));
        }
        Ok(self.chain(start, first, links))
    }

    fn prefixed(&mut self) -> Result<Expr> {
        self.count_expression()?;
        let op = match self.token {
            Token::Symbol("-") => UnaryOp::Neg,
            Token::Symbol("!") => UnaryOp::Not,
            _ => return self.suffixed(),
        };
        let start = self.advance()?;
        let mut operand = self.nested(Self::prefixed)?;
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

    fn suffixed(&mut self) -> Result<Expr> {
        let (start, first) = (self.span, self.primary()?);
        // After a block, `(` begins the next arm of a `match`.
        let is_callable = self.file.text(self.previous) != "}";
        let mut links = Vec::new();
        loop {
            let link = if is_callable && self.eat("(")? {
                Link::Call(self.list(")", Self::expression)?.0)
            } else if self.eat("[")? {
                Link::Index(self.list("]", Self::expression)?.0)
            } else if self.eat(".")? {
                Link::Field(self.field()?)
            } else {
                return Ok(self.chain(start, first, links));
            };
            self.count_expression()?;
            links.push((link, start.to(self.previous)));
        }
    }

    fn field(&mut self) -> Result<usize> {
        let text = self.file.text(self.span);
        if self.token == Token::Name {
            let ours = spelling(text).filter(|_| !is_built_in(text));
            let ours = ours.as_deref().unwrap_or(text);
            let operand = if ours.contains(['(', ' ']) { "" } else { "(x)" };
            let message = format!(
                "there are no methods or named fields: write `{ours}{operand}` in place of `x.{text}()`"
            );
            return Err(self.file.error(self.span, message));
        }
        let position = text
            .parse()
            .map_err(|_| self.unexpected("a field's number"))?;
        self.advance()?;
        Ok(position)
    }

    fn primary(&mut self) -> Result<Expr> {
        let start = self.span;
        let kind = match &self.token {
            Token::Number(number) => ExprKind::Number(*number),
            Token::Text(text) => ExprKind::Text(text.clone()),
            Token::Symbol(word @ ("true" | "false")) => ExprKind::Bool(*word == "true"),
            Token::Name => {
                let local = self.scope.find(self.file.text(start));
                self.mentioned.iter_mut().for_each(|all| all.extend(local));
                local.map_or(ExprKind::Global(start), ExprKind::Local)
            }
            Token::Symbol("{") => return self.block(),
            Token::Symbol("if") => return self.conditional(),
            Token::Symbol("match") => return self.arms(),
            Token::Symbol("|" | "||") => return self.closure(),
            Token::Symbol("(") => {
                self.advance()?;
                let tuple = |parts, span| Expr {
                    kind: ExprKind::Tuple(parts),
                    span,
                };
                return self.parenthesised(Self::expression, tuple);
            }
            Token::Symbol("[") => {
                self.advance()?;
                let (elements, _) = self.list("]", Self::expression)?;
                return Ok(self.finish(start, ExprKind::Array(elements)));
            }
            _ => return Err(self.unexpected("an expression")),
        };
        self.advance()?;
        Ok(self.finish(start, kind))
    }

    pub(super) fn block(&mut self) -> Result<Expr> {
        let (start, mark) = (self.expect("{")?, self.scope.enter_block());
        let mut bindings = Vec::new();
        while self.eat("let")? {
            let mut binder = self.binder()?;
            self.expect("=")?;
            let value = self.expression()?;
            self.expect(";")?;
            self.declare([&mut binder.pattern])?;
            bindings.push((binder, value));
        }
        let value = match self.at("}") {
            true => Expr {
                kind: ExprKind::Tuple(Vec::new()),
                span: self.span,
            },
            false => self.expression()?,
        };
        if self.at(";") {
            let message = "expected `}`, found `;`: an expression has no effect but its value, so bind it with `let` or remove the `;`";
            return Err(self.file.error(self.span, message));
        }
        self.expect("}")?;
        self.scope.leave(mark);
        Ok(self.finish(start, ExprKind::Block(bindings, value.into())))
    }

    fn conditional(&mut self) -> Result<Expr> {
        let start = self.expect("if")?;
        let (condition, then) = (self.expression()?, self.block()?);
        if !self.eat("else")? {
            return Err(self.file.error(
                start,
                "this `if` is missing its `else`: both branches must give a value",
            ));
        }
        let otherwise = match self.at("if") {
            true => self.nested(Self::conditional)?,
            false => self.block()?,
        };
        Ok(self.finish(start, ExprKind::If([condition, then, otherwise].into())))
    }

    fn arms(&mut self) -> Result<Expr> {
        let (start, subject) = (self.expect("match")?, self.expression()?);
        self.expect("{")?;
        let mut arms = Vec::new();
        while !self.eat("}")? {
            let (mark, mut pattern) = (self.scope.enter_block(), self.pattern()?);
            self.declare([&mut pattern])?;
            self.expect("=>")?;
            arms.push((pattern, self.expression()?));
            self.scope.leave(mark);
            let ends_in_block = self.file.text(self.previous) == "}";
            if !(self.eat(",")? || ends_in_block || self.at("}")) {
                return Err(self.unexpected("`,` or `}`"));
            }
        }
        Ok(self.finish(start, ExprKind::Match(subject.into(), arms)))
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
        self.scope.leave(mark);
        Ok(self.finish(
            start,
            ExprKind::Closure(
                Closure {
                    params,
                    result,
                    body,
                }
                .into(),
            ),
        ))
    }
}
