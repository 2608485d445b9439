//! Requiring types, and saying how they differ.

use super::Checker;
use super::unify::{Clash, Head, Node, TypeId};
use crate::builder::Domain;
use crate::error::{Error, Result};
use crate::limits;
use crate::syntax::{File, Span};

/// What an error is about: a short phrase or an operation's name, and a place.
#[derive(Clone, Copy)]
pub struct Site<'a> {
    pub what: What<'a>,
    pub span: Span,
}

#[derive(Clone, Copy)]
pub enum What<'a> {
    Phrase(&'a str),
    Operation(&'a str),
}

impl std::fmt::Display for What<'_> {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        match self {
            Self::Phrase(phrase) => f.write_str(phrase),
            Self::Operation(name) => write!(f, "`{name}`"),
        }
    }
}

impl<'a> Site<'a> {
    pub fn phrase(phrase: &'a str, span: Span) -> Self {
        let what = What::Phrase(phrase);
        Self { what, span }
    }

    pub fn operation(name: &'a str, span: Span) -> Self {
        let what = What::Operation(name);
        Self { what, span }
    }
}

impl Checker<'_> {
    pub(super) fn expect(&mut self, site: Site, expected: TypeId, found: TypeId) -> Result<()> {
        match self.types.unify(expected, found) {
            Ok(()) => Ok(()),
            Err(Clash::TooLarge) => Err(too_large(self.file, site.span)),
            Err(Clash::Different) => {
                let cure = self.cure(expected, found);
                let expected = format!("`{}`", self.types.describe(expected));
                Err(self.mismatch(site, &expected, found, cure))
            }
        }
    }

    /// Requires a scalar of the domain.
    pub(super) fn restrict(&mut self, site: Site, domain: Domain, found: TypeId) -> Result<()> {
        let expected = self.types.within(domain);
        match self.types.unify(expected, found) {
            Ok(()) => Ok(()),
            Err(_) => Err(self.mismatch(site, domain.name(), found, "")),
        }
    }

    pub(super) fn cure(&mut self, expected: TypeId, found: TypeId) -> &'static str {
        match (self.types.node(expected), self.types.node(found)) {
            (Node::Scalars(_), Node::Scalars(_)) if self.types.describe(expected) != "bool" => {
                "; convert with `as`"
            }
            (Node::Compound(Head::Array(2..), _), Node::Compound(Head::Array(1), row))
                if matches!(self.types.node(row[0]), Node::Compound(Head::Array(_), _)) =>
            {
                STACK_CURE
            }
            _ => "",
        }
    }

    pub(super) fn mismatch(
        &mut self,
        site: Site,
        expected: &str,
        found: TypeId,
        cure: &str,
    ) -> Error {
        let (what, found) = (site.what, self.types.describe(found));
        let message =
            format!("mismatched types in {what}: expected {expected}, found `{found}`{cure}");
        self.file.error(site.span, message)
    }
}

pub const STACK_CURE: &str = "; `stack` makes an array of arrays rectangular";

pub fn too_large(file: &File, span: Span) -> Error {
    let problem = format!(
        "this type contains itself, is nested more than {} deep, or has too many parts",
        limits::TYPE_DEPTH
    );
    file.past_limit(span, &problem, limits::TYPE_SIZE)
}
