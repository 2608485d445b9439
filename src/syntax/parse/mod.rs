//! A recursive-descent parser, which also resolves local names.

mod attributes;
mod expression;
mod pattern;
mod scope;
mod types;

use std::sync::Arc;

use self::scope::Scope;
use super::advice::POWERS;
use super::ast::{Declared, Function, Local, Signature, Tree};
use super::lex::{Lexer, Token};
use super::{File, Span};
use crate::builder::Ty;
use crate::error::{Error, Result};
use crate::limits;

pub fn parse(file: &File) -> Result<Tree> {
    let mut lexer = Lexer::new(file);
    let (token, span) = lexer.next()?;
    let mut parser = Parser {
        file,
        lexer,
        token,
        span,
        previous: Span::default(),
        depth: 0,
        expression_count: 0,
        scope: Scope::default(),
        size_names: Vec::new(),
        in_parameters: false,
        mentioned: None,
    };
    let mut functions = Vec::new();
    while parser.token != Token::End {
        functions.push(parser.function()?);
    }
    if functions.is_empty() {
        return Err(file.error(Span::default(), "the file has no function: expected `fn`"));
    }
    Ok(Tree {
        functions,
        expression_count: parser.expression_count,
    })
}

struct Parser<'a> {
    file: &'a File,
    lexer: Lexer<'a>,
    /// The next token, and its span.
    token: Token,
    span: Span,
    previous: Span,
    depth: usize,
    expression_count: usize,
    scope: Scope<'a>,
    size_names: Vec<&'a str>,
    /// Only a parameter's type may introduce a size name.
    in_parameters: bool,
    /// While a bound is parsed, the locals that it names.
    mentioned: Option<Vec<Local>>,
}

/// A place among the tokens, to come back to.
#[derive(Clone)]
struct Cursor<'a>(Lexer<'a>, Token, Span, Span);

/// What to write in place of a piece of Rust, or of mathematics, that the language lacks.
pub fn advice(word: &str) -> Option<&'static str> {
    Some(match word {
        "mut" | "=" => "there is no mutation; bind a new value with `let`",
        "for" | "while" | "loop" | ".." => "loops are `build`, `fold`, `iterate` and `while_loop`",
        "return" => "a block's value is its last expression",
        "**" => POWERS,
        _ => return None,
    })
}

impl<'a> Parser<'a> {
    /// Takes the next token, and gives its span.
    fn advance(&mut self) -> Result<Span> {
        self.previous = self.span;
        (self.token, self.span) = self.lexer.next()?;
        Ok(self.previous)
    }

    fn cursor(&self) -> Cursor<'a> {
        Cursor(
            self.lexer.clone(),
            self.token.clone(),
            self.span,
            self.previous,
        )
    }

    fn seek(&mut self, cursor: Cursor<'a>) {
        Cursor(self.lexer, self.token, self.span, self.previous) = cursor;
    }

    fn at(&self, symbol: &str) -> bool {
        matches!(self.token, Token::Symbol(next) if next == symbol)
    }

    fn eat(&mut self, symbol: &str) -> Result<bool> {
        let found = self.at(symbol);
        if found {
            self.advance()?;
        }
        Ok(found)
    }

    fn expect(&mut self, symbol: &str) -> Result<Span> {
        match self.at(symbol) {
            true => self.advance(),
            false => Err(self.unexpected(&format!("`{symbol}`"))),
        }
    }

    fn unexpected(&self, expected: &str) -> Error {
        if self.token == Token::End {
            let message = format!("expected {expected}, found the end of the file");
            return self.file.error(self.previous, message);
        }
        let found = match self.token {
            Token::Text(_) => "a string".into(),
            _ => format!("`{}`", self.file.text(self.span)),
        };
        let advice = [self.previous, self.span].into_iter().find_map(|span| {
            let word = self.file.text(span);
            advice(word).filter(|_| word != "=" || self.at("="))
        });
        let advice = advice
            .map(|advice| format!(": {advice}"))
            .unwrap_or_default();
        self.file.error(
            self.span,
            format!("expected {expected}, found {found}{advice}"),
        )
    }

    fn name(&mut self, expected: &str) -> Result<&'a str> {
        match self.token {
            Token::Name => Ok(self.file.text(self.advance()?)),
            _ => Err(self.unexpected(expected)),
        }
    }

    /// Items between commas, through `close`. Also says whether a comma came last.
    fn list<T>(
        &mut self,
        close: &str,
        mut item: impl FnMut(&mut Self) -> Result<T>,
    ) -> Result<(Vec<T>, bool)> {
        let (mut items, mut comma) = (Vec::new(), false);
        while !self.eat(close)? {
            if !items.is_empty() && !comma {
                return Err(self.unexpected(&format!("`,` or `{close}`")));
            }
            items.push(item(self)?);
            comma = self.eat(",")?;
        }
        Ok((items, comma))
    }

    /// After `(`: one item in parentheses, or else the parts of a tuple.
    fn parenthesised<T>(
        &mut self,
        item: impl FnMut(&mut Self) -> Result<T>,
        tuple: impl FnOnce(Vec<T>, Span) -> T,
    ) -> Result<T> {
        let open = self.previous;
        let (mut items, comma) = self.list(")", item)?;
        Ok(match items.len() == 1 && !comma {
            true => items.remove(0),
            false => tuple(items, open.to(self.previous)),
        })
    }

    fn nested<T>(&mut self, parse: impl FnOnce(&mut Self) -> Result<T>) -> Result<T> {
        if self.depth == limits::NESTING {
            return Err(self.file.past_limit(
                self.span,
                "the source is nested too deeply",
                limits::NESTING,
            ));
        }
        self.depth += 1;
        let parsed = parse(self);
        self.depth -= 1;
        parsed
    }

    fn function(&mut self) -> Result<Function> {
        self.expect("fn")?;
        let (span, name) = (self.span, self.name("a function's name")?);
        self.expect("(")?;
        (self.scope, self.size_names, self.in_parameters) = (Scope::default(), Vec::new(), true);
        let (params, _) = self.list(")", |p| Ok((p.attributes()?, p.parameter()?)))?;
        let (attributes, params): (Vec<_>, Vec<_>) = params.into_iter().unzip();
        self.in_parameters = false;
        for size in self.size_names.clone() {
            if let Some((_, declared)) = params.iter().find(|(name, _)| name == size)
                && declared.ty != Ty::I64
            {
                let ty = &declared.ty;
                let message = format!(
                    "`{size}` names both a size, which is an `i64`, and a parameter of type `{ty}`"
                );
                return Err(self.file.error(declared.span, message));
            }
            self.scope.bind(size);
        }
        let result = match self.eat("->")? {
            true => self.declared()?,
            false => Declared {
                ty: Ty::unit(),
                sizes: Vec::new(),
                span,
            },
        };
        let (mut constraints, mut bound_inputs) = (Vec::new(), Vec::new());
        for (position, pending) in attributes.iter().enumerate() {
            let parsed =
                (pending.as_ref()).map(|pending| self.constraint(pending, &params, position));
            let (constraint, inputs) = parsed.transpose()?.unzip();
            constraints.push(constraint);
            bound_inputs.push(inputs.unwrap_or_default());
        }
        let kinds = constraints
            .iter()
            .map(|c| c.as_ref()?.try_map(|_| Ok(())).ok());
        let body = self.block()?;
        let signature = Arc::new(Signature {
            name: name.into(),
            span,
            params,
            constraints: kinds.collect(),
            bound_inputs,
            size_names: self.size_names.iter().map(|&name| name.into()).collect(),
            result,
        });
        Ok(Function {
            signature,
            body,
            constraints,
        })
    }

    fn parameter(&mut self) -> Result<(String, Declared)> {
        let (span, name) = (self.span, self.name("a parameter's name")?);
        if self.scope.find(name).is_some() {
            return Err(self.file.error(
                span,
                format!("duplicate parameter: `{name}` is declared twice"),
            ));
        }
        self.scope.bind(name);
        self.expect(":")?;
        let mut declared = self.declared()?;
        declared.span = span.to(declared.span);
        Ok((name.into(), declared))
    }
}
