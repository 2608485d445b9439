//! A recursive-descent parser, which also resolves names.

mod attributes;
mod expression;
mod items;
mod pattern;
mod scope;
mod statement;
mod types;

use rustc_hash::FxHashMap;

use self::scope::Scope;
use super::advice::POWERS;
use super::ast::{Local, Tree};
use super::lex::{Lexer, Token};
use super::{Files, Span};
use crate::error::{Error, Result};
use crate::limits;

/// The items that a file defines or uses.
type Names<'a> = FxHashMap<&'a str, usize>;

pub fn parse(files: &Files) -> Result<Tree> {
    let (mut tree, mut names) = (Tree::default(), vec![Names::default(); files.order.len()]);
    for &file in &files.order {
        let mut lexer = Lexer::new(files, file);
        let (token, span) = lexer.next()?;
        let mut parser = Parser {
            files,
            tree: &mut tree,
            names: Names::default(),
            lexer,
            token,
            span,
            previous: span,
            depth: 0,
            scope: Scope::default(),
            size_names: Vec::new(),
            integer_params: Vec::new(),
            in_parameters: false,
            mentioned: None,
        };
        while parser.token != Token::End {
            parser.item(&names)?;
        }
        names[file as usize] = parser.names;
    }
    // The model's own file is read first, and parsed last.
    tree.functions = names[0].values().copied().collect();
    tree.functions.retain(|&item| !tree.items[item].is_constant);
    tree.functions.sort_unstable();
    if (tree.functions.last()).is_none_or(|&last| tree.items[last].signature.span.file != 0) {
        let span = Span {
            file: 0,
            start: 0,
            end: 0,
        };
        return Err(files.error(span, "the file has no function: expected `fn`"));
    }
    Ok(tree)
}

struct Parser<'a, 't> {
    files: &'a Files,
    tree: &'t mut Tree,
    names: Names<'a>,
    lexer: Lexer<'a>,
    /// The next token, and its span.
    token: Token,
    span: Span,
    previous: Span,
    depth: usize,
    scope: Scope<'a>,
    size_names: Vec<&'a str>,
    /// The `i64` parameters, whose names can be sizes.
    integer_params: Vec<&'a str>,
    /// Only a parameter's type may introduce any other size name.
    in_parameters: bool,
    /// While a bound is parsed, the locals that it names.
    mentioned: Option<Vec<Local>>,
}

/// A place among the tokens, to come back to.
#[derive(Clone)]
struct Cursor<'a>(Lexer<'a>, Token, Span, Span);

/// What to write in place of a piece of Rust, or of mathematics, that the language lacks.
fn advice(word: &str) -> Option<&'static str> {
    Some(match word {
        "const" | "use" => "`const NAME: f64 = 1.0;` and `use \"file.ct\";` go outside functions",
        "&" => "there are no references, and passing an array copies nothing",
        "**" => POWERS,
        _ => return None,
    })
}

impl<'a> Parser<'a, '_> {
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

    /// Whether the next token is this name, which is a keyword in some places.
    fn at_word(&self, word: &str) -> bool {
        self.token == Token::Name && self.files.text(self.span) == word
    }

    fn eat_word(&mut self, word: &str) -> Result<bool> {
        Ok(self.at_word(word) && self.advance().map(|_| true)?)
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
            return self.files.error(self.previous, message);
        }
        let found = match self.token {
            Token::Text(_) => "a string".into(),
            _ => format!("`{}`", self.files.text(self.span)),
        };
        let advice = [self.previous, self.span].map(|span| advice(self.files.text(span)));
        let advice = advice.into_iter().flatten().next();
        let advice = advice
            .map(|advice| format!(": {advice}"))
            .unwrap_or_default();
        self.files.error(
            self.span,
            format!("expected {expected}, found {found}{advice}"),
        )
    }

    fn name(&mut self, expected: &str) -> Result<&'a str> {
        match self.token {
            Token::Name => Ok(self.files.text(self.advance()?)),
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
            return Err(self.files.past_limit(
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
}
