//! Blocks, branches, loops, jumps and assignments.
//!
//! `for`, `while`, `loop`, `break`, `continue`, `return` and `mut` can also be names.

use super::Parser;
use crate::error::Result;
use crate::syntax::Span;
use crate::syntax::ast::{
    Expr, ExprKind, Jump, Link, Pattern, PatternKind, Place, Statement, Target,
};
use crate::syntax::lex::Token;

impl Expr {
    /// Whether its form shows that some path through it gives no value. At the start of a statement
    /// it is then the whole statement, where any other block may be an operand.
    fn is_statement(&self) -> bool {
        match &self.kind {
            ExprKind::Block(_, value) => value.as_ref().is_none_or(|value| value.is_statement()),
            ExprKind::If(parts, otherwise) => {
                parts[1].is_statement() || otherwise.as_ref().is_none_or(|e| e.is_statement())
            }
            ExprKind::Match(_, arms) => arms.iter().any(|(_, arm)| arm.is_statement()),
            ExprKind::Assign(_) | ExprKind::Jump(..) => true,
            ExprKind::For(..) | ExprKind::While(_) | ExprKind::Loop(_) => true,
            _ => false,
        }
    }
}

impl Parser<'_, '_> {
    /// Whether a name or a literal comes after the next token, as none can after a name.
    fn precedes_operand(&self) -> bool {
        matches!(
            self.lexer.clone().next(),
            Ok((Token::Name | Token::Number(_), _))
        )
    }

    pub(super) fn eat_mut(&mut self) -> Result<bool> {
        Ok(self.at_word("mut") && self.precedes_operand() && self.eat_word("mut")?)
    }

    /// The next token, if it is one of these words and is not in use as a name.
    fn keyword(&self, words: &[&'static str]) -> Option<&'static str> {
        let word = *words.iter().find(|word| self.at_word(word))?;
        let is_name = self.scope.find(word).is_some() || self.names.contains_key(word);
        (!is_name || self.precedes_operand()).then_some(word)
    }

    /// An expression that ends with a block, if one begins here.
    pub(super) fn braced(&mut self) -> Result<Option<Expr>> {
        let parse = match (&self.token, self.keyword(&["for", "while", "loop"])) {
            (Token::Symbol("{"), _) => Self::block,
            (Token::Symbol("if"), _) => Self::conditional,
            (Token::Symbol("match"), _) => Self::arms,
            (_, Some("for")) => Self::for_loop,
            (_, Some(_)) => Self::other_loop,
            _ => return Ok(None),
        };
        parse(self).map(Some)
    }

    pub(super) fn block(&mut self) -> Result<Expr> {
        let (start, mark) = (self.expect("{")?, self.scope.enter_block());
        let (mut statements, mut value) = (Vec::new(), None);
        while !self.eat("}")? {
            if self.eat("let")? {
                let mut binder = self.binder()?;
                self.expect("=")?;
                let bound = self.expression()?;
                self.expect(";")?;
                self.declare([&mut binder.pattern])?;
                statements.push(Statement::Let(binder, bound));
            } else if !self.eat(";")? {
                let expr = self.nested(Self::statement)?;
                let ends_in_block = self.files.text(self.previous) == "}";
                if self.at("}") {
                    value = Some(expr.into());
                } else if self.eat(";")? || ends_in_block {
                    statements.push(Statement::Do(expr));
                } else {
                    return Err(self.unexpected("`;` or `}`"));
                }
            }
        }
        self.scope.leave(mark);
        Ok(self.finish(start, ExprKind::Block(statements, value)))
    }

    fn statement(&mut self) -> Result<Expr> {
        match self.braced()? {
            Some(expr) if expr.is_statement() => self.count_expression().map(|()| expr),
            first => self.assignment(first),
        }
    }

    fn conditional(&mut self) -> Result<Expr> {
        let (start, mark) = (self.expect("if")?, self.scope.enter_block());
        let mut pattern = None;
        if self.eat("let")? {
            pattern = Some(self.pattern()?);
            self.expect("=")?;
        }
        let condition = self.expression()?;
        self.declare(&mut pattern)?;
        let then = self.block()?;
        self.scope.leave(mark);
        let otherwise = match self.eat("else")? {
            true if self.at("if") => Some(self.nested(Self::conditional)?),
            true => Some(self.block()?),
            false => None,
        };
        let Some(pattern) = pattern else {
            let kind = ExprKind::If([condition, then].into(), otherwise.map(Box::new));
            return Ok(self.finish(start, kind));
        };
        let otherwise =
            otherwise.unwrap_or_else(|| self.finish(start, ExprKind::Block(Vec::new(), None)));
        let rest = Pattern {
            kind: PatternKind::Ignore,
            span: start,
        };
        let arms = vec![(pattern, then), (rest, otherwise)];
        Ok(self.finish(start, ExprKind::Match(condition.into(), arms)))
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
            let ends_in_block = self.files.text(self.previous) == "}";
            if !(self.eat(",")? || ends_in_block || self.at("}")) {
                return Err(self.unexpected("`,` or `}`"));
            }
        }
        Ok(self.finish(start, ExprKind::Match(subject.into(), arms)))
    }

    fn for_loop(&mut self) -> Result<Expr> {
        let (start, mut binder) = (self.advance()?, self.binder()?);
        if !self.eat_word("in")? {
            return Err(self.unexpected("`in`, as in `for i in 0..n { }`"));
        }
        let (source, mark) = (self.expression()?, self.scope.enter_block());
        self.declare([&mut binder.pattern])?;
        let body = self.block()?;
        self.scope.leave(mark);
        Ok(self.finish(start, ExprKind::For((binder, source, body).into())))
    }

    fn other_loop(&mut self) -> Result<Expr> {
        let (has_test, start) = (self.at_word("while"), self.advance()?);
        let kind = match has_test {
            true => ExprKind::While([self.expression()?, self.block()?].into()),
            false => ExprKind::Loop(self.block()?.into()),
        };
        Ok(self.finish(start, kind))
    }

    /// `break`, `continue` or `return`, if one begins here.
    pub(super) fn jump(&mut self) -> Result<Option<Expr>> {
        let jump = match self.keyword(&["break", "continue", "return"]) {
            Some("break") => Jump::Break,
            Some("continue") => Jump::Continue,
            Some(_) => Jump::Return,
            None => return Ok(None),
        };
        let start = self.advance()?;
        self.scope.note_statement();
        let has_value = jump != Jump::Continue && !self.at_end_of_expression();
        let value = has_value.then(|| self.expression()).transpose()?;
        Ok(Some(
            self.finish(start, ExprKind::Jump(jump, value.map(Box::new))),
        ))
    }

    /// What was parsed as an expression, as the left side of an assignment.
    pub(super) fn target(&self, expr: Expr) -> Result<Target> {
        let span = expr.span;
        Ok(match expr.kind {
            ExprKind::Underscore => Target::Ignore,
            ExprKind::Tuple(parts) => {
                let parts = parts.into_iter().map(|part| self.target(part));
                Target::Tuple(parts.collect::<Result<_>>()?, span)
            }
            _ => Target::Place(self.place(expr)?),
        })
    }

    pub(super) fn place(&self, expr: Expr) -> Result<Place> {
        let is_part = |(link, _): &(Link, Span)| matches!(link, Link::Field(_) | Link::Index(_));
        let (span, name) = (expr.span, self.files.text(expr.span));
        let message = match expr.kind {
            ExprKind::Chain(first, links) if links.iter().all(is_part) => {
                let mut place = self.place(*first)?;
                place.path.extend(links);
                return Ok(Place { span, ..place });
            }
            ExprKind::Local(local) if self.scope.is_captured(local) => format!(
                "a closure cannot assign to `{name}`, which is from outside it: use a `for` loop, or `fold`"
            ),
            ExprKind::Local(local) if local.is_mut => {
                let path = Vec::new();
                return Ok(Place { local, path, span });
            }
            ExprKind::Local(_) | ExprKind::Item(_) => {
                format!("cannot assign to `{name}`: there is no mutation without `let mut {name}`")
            }
            ExprKind::Global(_) => {
                format!("unknown name `{name}`: declare it with `let mut {name} = ...`")
            }
            _ => "only a variable, or an element or field of one, can be assigned to".into(),
        };
        Err(self.files.error(span, message))
    }
}
