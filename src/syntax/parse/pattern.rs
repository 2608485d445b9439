//! Patterns, and the binding of their names.

use rustc_hash::FxHashSet;

use super::Parser;
use crate::error::Result;
use crate::syntax::ast::{Binder, Local, Pattern, PatternKind, Variant};

impl<'a> Parser<'a, '_> {
    /// Its names are not in scope until [`Parser::declare`].
    pub(super) fn pattern(&mut self) -> Result<Pattern> {
        self.nested(|p| {
            let is_mut = p.eat_mut()?;
            let start = p.span;
            if p.eat("(")? {
                let tuple = |parts, span| Pattern {
                    kind: PatternKind::Tuple(parts),
                    span,
                };
                return p.parenthesised(Self::pattern, tuple);
            }
            let kind = match p.eat("_")? {
                true => PatternKind::Ignore,
                false => p.named_pattern(is_mut)?,
            };
            let span = start.to(p.previous);
            Ok(Pattern { kind, span })
        })
    }

    fn named_pattern(&mut self, is_mut: bool) -> Result<PatternKind> {
        Ok(match Variant::named(self.name("a pattern")?) {
            None => PatternKind::Bind(Local {
                is_mut,
                ..Local::default()
            }),
            Some(Variant::None) => PatternKind::Variant(Variant::None, None),
            Some(variant) => {
                self.expect("(")?;
                let payload = self.pattern()?;
                self.eat(",")?;
                self.expect(")")?;
                PatternKind::Variant(variant, Some(payload.into()))
            }
        })
    }

    pub(super) fn binder(&mut self) -> Result<Binder> {
        let pattern = self.pattern()?;
        let declared = self.eat(":")?.then(|| self.declared()).transpose()?;
        Ok(Binder { pattern, declared })
    }

    /// Brings the names of patterns that are bound together into scope.
    pub(super) fn declare<'p>(
        &mut self,
        patterns: impl IntoIterator<Item = &'p mut Pattern>,
    ) -> Result<()> {
        let mut seen = FxHashSet::default();
        patterns
            .into_iter()
            .try_for_each(|pattern| self.declare_within(pattern, &mut seen))
    }

    fn declare_within(
        &mut self,
        pattern: &mut Pattern,
        seen: &mut FxHashSet<&'a str>,
    ) -> Result<()> {
        match &mut pattern.kind {
            PatternKind::Ignore | PatternKind::Variant(_, None) => Ok(()),
            PatternKind::Variant(_, Some(payload)) => self.declare_within(payload, seen),
            PatternKind::Tuple(parts) => parts
                .iter_mut()
                .try_for_each(|part| self.declare_within(part, seen)),
            PatternKind::Bind(local) => {
                let name = self.files.text(pattern.span);
                if !seen.insert(name) {
                    return Err(self.files.error(
                        pattern.span,
                        format!("`{name}` is bound twice in one pattern"),
                    ));
                }
                *local = self.scope.bind(name, local.is_mut);
                Ok(())
            }
        }
    }
}
