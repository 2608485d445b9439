//! Requiring types, and saying how they differ.

use super::Checker;
use super::unify::{Clash, Head, Node, TypeId};
use crate::builder::Domain;
use crate::error::{Error, Result};
use crate::limits;
use crate::syntax::advice::POWERS;
use crate::syntax::ast::Magnitude;
use crate::syntax::{Files, Span};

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
            Err(Clash::TooLarge) => Err(too_large(self.files, site.span)),
            Err(Clash::Different(a, b)) => {
                let cure = match (self.float_literals(a, b), self.cure(expected, found)) {
                    (literals, cure) if literals.is_empty() => cure.into(),
                    (literals, cure) => literals + &cure.replacen(';', ", or", 1),
                };
                let expected = format!("`{}`", self.types.describe(expected));
                Err(self.mismatch(site, &expected, found, &cure))
            }
        }
    }

    /// Requires a scalar of the domain.
    pub(super) fn restrict(&mut self, site: Site, domain: Domain, found: TypeId) -> Result<()> {
        let expected = self.types.within(domain);
        if self.types.unify(expected, found).is_ok() {
            return Ok(());
        }
        let cure = match site.what {
            What::Operation("^" | "^=") if self.types.is_within(Domain::Floats, found) => {
                format!("; {POWERS}")
            }
            _ => self.float_literals(expected, found),
        };
        Err(self.mismatch(site, domain.name(), found, &cure))
    }

    /// If one type is a float, and the other is an integer only because of how some literals are
    /// written, says how to write them.
    fn float_literals(&mut self, a: TypeId, b: TypeId) -> String {
        let mut sides = [(a, b), (b, a)].into_iter();
        let Some((_, integer)) =
            sides.find(|&(float, _)| self.types.is_within(Domain::Floats, float))
        else {
            return String::new();
        };
        if !matches!(self.types.node(integer), Node::Scalars(bits) if bits.count_ones() > 1) {
            return String::new();
        }
        let (integer, mut floats) = (self.types.root(integer), Vec::new());
        for &(slot, number) in &self.body.numbers {
            if let Magnitude::Integer { digits, negative } = number
                && self.types.root(self.body.slots[slot as usize].0) == integer
            {
                let float = format!("`{}{digits}.0`", if negative { "-" } else { "" });
                if floats.len() < 3 && !floats.contains(&float) {
                    floats.push(float);
                }
            }
        }
        match floats.is_empty() {
            true => String::new(),
            false => format!("; for a float, write {}", floats.join(", ")),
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
        self.files.error(site.span, message)
    }
}

pub const STACK_CURE: &str = "; `stack` makes an array of arrays rectangular";

pub fn too_large(files: &Files, span: Span) -> Error {
    let problem = format!(
        "this type contains itself, is nested more than {} deep, or has too many parts",
        limits::TYPE_DEPTH
    );
    files.past_limit(span, &problem, limits::TYPE_SIZE)
}
