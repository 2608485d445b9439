//! The constraints on parameters, such as `#[lower(0.0)]`.

use super::{Cursor, Parser};
use crate::builder::library::densities::Constraint;
use crate::error::Result;
use crate::ir::Scalar;
use crate::syntax::Span;
use crate::syntax::ast::{Declared, Expr};
use crate::syntax::lex::Token;

const KNOWN: &str = "`lower(a)`, `upper(b)`, `ordered`, `simplex` and `cholesky_corr`";

/// A constraint whose bounds have been skipped, since they may name later parameters.
pub struct Pending<'a> {
    constraint: Constraint<Cursor<'a>>,
    span: Span,
}

impl<'a> Parser<'a, '_> {
    pub(super) fn attributes(&mut self) -> Result<Option<Pending<'a>>> {
        let mut all: Option<Pending> = None;
        while self.eat("#")? {
            self.expect("[")?;
            for (constraint, span) in self.list("]", Self::attribute)?.0 {
                let constraint = match (all.map(|all| all.constraint), constraint) {
                    (None, only) => only,
                    (Some(Constraint::Lower(lo)), Constraint::Upper(hi))
                    | (Some(Constraint::Upper(hi)), Constraint::Lower(lo)) => {
                        Constraint::Between(lo, hi)
                    }
                    _ => {
                        let message =
                            "a parameter has one constraint: only `lower` and `upper` go together";
                        return Err(self.files.error(span, message));
                    }
                };
                all = Some(Pending { constraint, span });
            }
        }
        Ok(all)
    }

    fn attribute(&mut self) -> Result<(Constraint<Cursor<'a>>, Span)> {
        let span = self.span;
        let constraint = match self.name("a constraint")? {
            "lower" => Constraint::Lower(self.skip_bound()?),
            "upper" => Constraint::Upper(self.skip_bound()?),
            "ordered" => Constraint::Ordered,
            "simplex" => Constraint::Simplex,
            "cholesky_corr" => Constraint::CholeskyCorr,
            name => {
                let message = format!("unknown constraint `{name}`: there are {KNOWN}");
                return Err(self.files.error(span, message));
            }
        };
        Ok((constraint, span))
    }

    fn skip_bound(&mut self) -> Result<Cursor<'a>> {
        if !self.eat("(")? {
            return Err(self.unexpected("a bound in parentheses, as in `#[lower(0.0)]`"));
        }
        let (start, mut depth) = (self.cursor(), 1);
        while depth > 0 {
            match self.token {
                Token::Symbol("(") => depth += 1,
                Token::Symbol(")") => depth -= 1,
                Token::End => return Err(self.unexpected("`)`")),
                _ => {}
            }
            self.advance()?;
        }
        Ok(start)
    }

    /// Parses the bounds of a parameter's constraint, once all of `params` are in scope. Also
    /// gives the positions of those that the bounds name.
    pub(super) fn constraint(
        &mut self,
        Pending { constraint, span }: &Pending<'a>,
        params: &[(String, Declared)],
        position: usize,
    ) -> Result<(Constraint<Expr>, Vec<usize>)> {
        let (name, Declared { ty, .. }) = &params[position];
        let is_float = ty.element().as_scalar().is_some_and(Scalar::is_float);
        if !is_float || ty.rank() < constraint.rank() {
            let expected = ["a float or an array", "a vector", "a matrix"][constraint.rank()];
            let kind = self.files.text(*span);
            let message =
                format!("`{kind}` constrains {expected} of floats, but `{name}` is `{ty}`");
            return Err(self.files.error(*span, message));
        }
        let resume = self.cursor();
        self.mentioned = Some(Vec::new());
        let constraint = constraint.try_map(|start| {
            self.seek(start.clone());
            let bound = self.expression()?;
            self.expect(")").map(|_| bound)
        })?;
        self.seek(resume);
        let mentioned = self.mentioned.take().unwrap_or_default();
        let is_named = |&k: &usize| {
            let local = self.scope.find(&params[k].0);
            local.is_some_and(|local| mentioned.contains(&local))
        };
        let inputs: Vec<usize> = (0..params.len()).filter(is_named).collect();
        if inputs.contains(&position) {
            let message = format!("a bound of `{name}` cannot depend on `{name}` itself");
            return Err(self.files.error(*span, message));
        }
        Ok((constraint, inputs))
    }
}
