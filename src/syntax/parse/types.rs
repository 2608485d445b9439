//! Types, with their sizes.

use super::Parser;
use crate::builder::{Size, Ty};
use crate::error::Result;
use crate::limits;
use crate::syntax::Span;
use crate::syntax::ast::{Declared, Magnitude, Number};
use crate::syntax::lex::{Token, scalar_named};

impl Parser<'_, '_> {
    pub(super) fn declared(&mut self) -> Result<Declared> {
        let (start, mut sizes) = (self.span, Vec::new());
        let ty = self.ty(&mut sizes)?;
        let span = start.to(self.previous);
        Ok(Declared { ty, sizes, span })
    }

    fn ty(&mut self, sizes: &mut Vec<Size>) -> Result<Ty> {
        self.nested(|p| {
            if p.eat("(")? {
                p.parenthesised(|p| p.ty(sizes), |parts, _| Ty::tuple(parts))
            } else if p.eat("[")? {
                p.array_type(sizes)
            } else {
                p.named_type(sizes)
            }
        })
    }

    fn array_type(&mut self, sizes: &mut Vec<Size>) -> Result<Ty> {
        let first = sizes.len();
        let element = self.ty(sizes)?;
        if !self.eat(";")? {
            return Err(self.unexpected("`;` and the array's sizes, as in `[f64; n]`"));
        }
        if self.at("]") {
            return Err(self.unexpected("a size"));
        }
        let (own, _) = self.list("]", Self::size)?;
        let rank = own.len();
        if rank > limits::RANK {
            return Err(self.files.past_limit(
                self.previous,
                "the array's rank is too high",
                limits::RANK,
            ));
        }
        sizes.splice(first..first, own);
        Ok(Ty::array(element, rank))
    }

    fn named_type(&mut self, sizes: &mut Vec<Size>) -> Result<Ty> {
        let name = self.name("a type")?;
        if let Some(scalar) = scalar_named(name) {
            return Ok(Ty::Scalar(scalar));
        }
        if !matches!(name, "Option" | "Either") {
            if name == "impl" {
                let message = "only a function's parameter can have the type `impl Fn`";
                return Err(self.files.error(self.previous, message));
            }
            let message = format!(
                "unknown type `{name}`: the scalars are `f64`, `f32`, `i64`, `i32` and `bool`"
            );
            return Err(self.files.error(self.previous, message));
        }
        self.expect("<")?;
        let first = self.ty(sizes)?;
        let ty = match name {
            "Option" => Ty::option(first),
            _ => {
                self.expect(",")?;
                Ty::either(first, self.ty(sizes)?)
            }
        };
        self.eat(",")?;
        match self.token {
            Token::Symbol(symbol) if symbol.len() > 1 && symbol.starts_with('>') => {
                self.previous = Span {
                    end: self.span.start + 1,
                    ..self.span
                };
                self.span.start += 1;
                self.token = Token::Symbol(&symbol[1..]);
            }
            _ => _ = self.expect(">")?,
        }
        Ok(ty)
    }

    fn size(&mut self) -> Result<Size> {
        if self.eat("_")? {
            return Ok(Size::Any);
        }
        if let Token::Number(Number {
            value: Magnitude::Integer { digits, .. },
            ..
        }) = self.token
            && let Ok(size) = i64::try_from(digits)
        {
            self.advance()?;
            return Ok(Size::Fixed(size));
        }
        let name = self.name("a size: a number, a name or `_`")?;
        if let Some(known) = self.size_names.iter().position(|&known| known == name) {
            return Ok(Size::Named(known));
        }
        if let Some(&item) = self.names.get(name)
            && self.tree.items[item].is_constant
            && !self.integer_params.contains(&name)
        {
            let size = self.tree.integers.get(&item).filter(|&&size| size >= 0);
            let message = || {
                format!(
                    "the constant `{name}` cannot be a size: it must be plain arithmetic on integers, and not negative"
                )
            };
            let size = size.ok_or_else(|| self.files.error(self.previous, message()))?;
            return Ok(Size::Fixed(*size));
        }
        if !self.in_parameters && !self.integer_params.contains(&name) {
            let message = format!(
                "unknown size `{name}`: only an `i64` parameter, a constant or a size name in a parameter's type can appear here; write `_` for any size"
            );
            return Err(self.files.error(self.previous, message));
        }
        if self.size_names.len() == limits::TYPE_SIZE {
            return Err(self.files.past_limit(
                self.previous,
                "there are too many size names",
                limits::TYPE_SIZE,
            ));
        }
        self.size_names.push(name);
        Ok(Size::Named(self.size_names.len() - 1))
    }
}
