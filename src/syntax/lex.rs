//! Cuts a model file into tokens, one at a time.

use unicode_ident::{is_xid_continue, is_xid_start};

use super::ast::{Magnitude, Number};
use super::{Files, Span};
use crate::error::{Error, Result};
use crate::ir::Scalar;

/// Longer symbols come before their prefixes.
const SYMBOLS: &[&str] = &[
    "(", ")", "[", "]", "{", "}", ",", ";", ":", "#", "..=", "..", ".", "+=", "+", "->", "-=", "-",
    "**", "*=", "*", "/=", "/", "%=", "%", "=>", "==", "=", "!=", "!", "<<=", "<<", "<=", "<",
    ">>=", ">>", ">=", ">", "&&", "&=", "&", "||", "|=", "|", "^=", "^",
];
const KEYWORDS: [&str; 9] = [
    "fn", "let", "if", "else", "match", "as", "true", "false", "_",
];

#[derive(Clone, Debug, PartialEq)]
pub enum Token {
    /// Punctuation or a keyword.
    Symbol(&'static str),
    Name,
    Number(Number),
    Text(String),
    End,
}

pub fn scalar_named(name: &str) -> Option<Scalar> {
    Some(match name {
        "f64" => Scalar::F64,
        "f32" => Scalar::F32,
        "i64" => Scalar::I64,
        "i32" => Scalar::I32,
        "bool" => Scalar::Bool,
        _ => return None,
    })
}

fn starts_name(c: char) -> bool {
    c == '_' || is_xid_start(c)
}

#[derive(Clone)]
pub struct Lexer<'a> {
    files: &'a Files,
    file: u32,
    rest: &'a str,
    /// Where the current token begins.
    start: u32,
    /// Digits after a dot are a field, so that `t.0.1` holds no float.
    after_dot: bool,
}

impl<'a> Lexer<'a> {
    pub fn new(files: &'a Files, file: u32) -> Self {
        Self {
            files,
            file,
            rest: &files.source(file).text,
            start: 0,
            after_dot: false,
        }
    }

    pub fn next(&mut self) -> Result<(Token, Span)> {
        self.skip_blanks()?;
        let token = match self.rest.chars().next() {
            None => Token::End,
            Some('0'..='9') => Token::Number(self.number()?),
            Some('"') => Token::Text(self.text()?),
            Some(c) if starts_name(c) => {
                let word = self.take_while(is_xid_continue);
                let keyword = KEYWORDS.into_iter().find(|&keyword| keyword == word);
                keyword.map_or(Token::Name, Token::Symbol)
            }
            Some(c) => match SYMBOLS.iter().find(|symbol| self.eat(symbol)) {
                Some(symbol) => Token::Symbol(symbol),
                None => {
                    self.take_char();
                    return Err(
                        self.error(format!("unexpected character {c:?} (U+{:04X})", c as u32))
                    );
                }
            },
        };
        self.after_dot = token == Token::Symbol(".");
        Ok((token, self.span()))
    }

    fn offset(&self) -> u32 {
        (self.files.source(self.file).text.len() - self.rest.len()) as u32
    }

    fn span(&self) -> Span {
        Span {
            file: self.file,
            start: self.start,
            end: self.offset(),
        }
    }

    fn error(&self, message: impl Into<String>) -> Error {
        self.files.error(self.span(), message)
    }

    fn eat(&mut self, prefix: &str) -> bool {
        self.rest
            .strip_prefix(prefix)
            .map(|rest| self.rest = rest)
            .is_some()
    }

    fn take_char(&mut self) -> Option<char> {
        let c = self.rest.chars().next()?;
        self.rest = &self.rest[c.len_utf8()..];
        Some(c)
    }

    fn take_while(&mut self, test: impl Fn(char) -> bool) -> &'a str {
        let end = self.rest.find(|c| !test(c)).unwrap_or(self.rest.len());
        let taken;
        (taken, self.rest) = self.rest.split_at(end);
        taken
    }

    fn skip_blanks(&mut self) -> Result<()> {
        loop {
            self.take_while(char::is_whitespace);
            self.start = self.offset();
            if self.eat("//") {
                self.take_while(|c| c != '\n' && c != '\r');
            } else if self.eat("/*") {
                self.skip_block_comment()?;
            } else {
                return Ok(());
            }
        }
    }

    fn skip_block_comment(&mut self) -> Result<()> {
        let mut depth = 1;
        while depth > 0 {
            if self.eat("*/") {
                depth -= 1;
            } else if self.eat("/*") {
                depth += 1;
            } else if self.take_char().is_none() {
                return Err(self.error("unterminated comment: expected `*/`"));
            }
        }
        Ok(())
    }

    fn number(&mut self) -> Result<Number> {
        let prefixes = [("0x", 16), ("0o", 8), ("0b", 2)];
        let radix = prefixes
            .into_iter()
            .find(|(prefix, _)| self.eat(prefix))
            .map_or(10, |(_, radix)| radix);
        let from = self.rest;
        self.take_while(|c| c.is_digit(radix) || c == '_');
        let has_fraction = radix == 10 && !self.after_dot && self.fraction_and_exponent();
        let digits = from[..from.len() - self.rest.len()].replace('_', "");
        let suffix = match self.take_while(is_xid_continue) {
            "" => None,
            suffix => {
                let fits = |scalar: &Scalar| match scalar {
                    Scalar::F64 | Scalar::F32 => radix == 10,
                    Scalar::I64 | Scalar::I32 => !has_fraction,
                    Scalar::Bool => false,
                };
                let invalid = || self.error(format!("invalid suffix `{suffix}` on a number"));
                Some(scalar_named(suffix).filter(fits).ok_or_else(invalid)?)
            }
        };
        let value = match has_fraction || suffix.is_some_and(Scalar::is_float) {
            true => digits
                .parse()
                .ok()
                .zip(digits.parse().ok())
                .map(|(wide, narrow)| Magnitude::Float(wide, narrow)),
            false => u64::from_str_radix(&digits, radix)
                .ok()
                .map(|digits| Magnitude::Integer {
                    digits,
                    negative: false,
                }),
        };
        let literal = self.files.text(self.span());
        let value = value.ok_or_else(|| {
            self.error(format!(
                "the literal {literal} is malformed, or out of range for `i64`"
            ))
        })?;
        Ok(Number { value, suffix })
    }

    /// Takes them if they are there, and says whether either was.
    fn fraction_and_exponent(&mut self) -> bool {
        let is_digit = |c: char| c.is_ascii_digit() || c == '_';
        let before = self.rest.len();
        if let Some(rest) = self.rest.strip_prefix('.')
            && !rest.starts_with(|c| c == '.' || starts_name(c))
        {
            self.rest = rest;
            self.take_while(is_digit);
        }
        if let Some(rest) = self.rest.strip_prefix(['e', 'E']) {
            let digits = rest.strip_prefix(['+', '-']).unwrap_or(rest);
            if digits.starts_with(is_digit) {
                self.rest = digits;
                self.take_while(is_digit);
            }
        }
        self.rest.len() < before
    }

    fn text(&mut self) -> Result<String> {
        self.take_char();
        let mut text = String::new();
        loop {
            match self.take_char() {
                None => return Err(self.error("unterminated string: expected a closing `\"`")),
                Some('"') => return Ok(text),
                Some('\r') => {}
                Some('\\') if self.rest.starts_with(['\r', '\n']) => {
                    _ = self.take_while(char::is_whitespace)
                }
                Some('\\') => {
                    let escaped = self.escape();
                    text.push(escaped.ok_or_else(|| self.error("unknown escape in a string"))?);
                }
                Some(c) => text.push(c),
            }
        }
    }

    fn escape(&mut self) -> Option<char> {
        Some(match self.take_char()? {
            'n' => '\n',
            'r' => '\r',
            't' => '\t',
            '0' => '\0',
            c @ ('\\' | '"' | '\'') => c,
            'x' => {
                let digits = [self.take_char()?, self.take_char()?];
                char::from_u32(digits[0].to_digit(8)? * 16 + digits[1].to_digit(16)?)?
            }
            'u' if self.eat("{") => {
                let code = u32::from_str_radix(self.take_while(|c| c.is_ascii_hexdigit()), 16);
                char::from_u32(code.ok()?).filter(|_| self.eat("}"))?
            }
            _ => return None,
        })
    }
}
