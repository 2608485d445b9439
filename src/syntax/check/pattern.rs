//! Binding values to patterns, and turning the arms of a `match` into a tree of tests.

use super::unify::{Head, TypeId};
use super::{Checker, Item, Site};
use crate::builder::Size;
use crate::error::Result;
use crate::limits;
use crate::syntax::Span;
use crate::syntax::ast::{Binder, Declared, Expr, Pattern, PatternKind, Variant};
use crate::syntax::steps::{Action, Decision, Sizes, Slot};

/// What a pattern asks of the variant at the end of a path of children.
type Test = (Vec<usize>, Variant);

/// Lists a pattern's tests, each after those that lead to it.
fn list_tests(pattern: &Pattern, path: &[usize], tests: &mut Vec<Test>) {
    match &pattern.kind {
        PatternKind::Ignore | PatternKind::Bind(_) => {}
        PatternKind::Tuple(parts) => {
            for (k, part) in parts.iter().enumerate() {
                list_tests(part, &[path, &[k]].concat(), tests);
            }
        }
        PatternKind::Variant(variant, payload) => {
            tests.push((path.to_vec(), *variant));
            if let Some(payload) = payload {
                list_tests(payload, &[path, &[variant.payload()]].concat(), tests);
            }
        }
    }
}

fn tests_of(pattern: &Pattern) -> Vec<Test> {
    let mut tests = Vec::new();
    list_tests(pattern, &[], &mut tests);
    tests
}

impl<'a> Checker<'a> {
    /// Binds an item, which is written at `span`, as a `let` or a closure's parameter does.
    pub(super) fn bind(&mut self, binder: &Binder, mut item: Item<'a>, span: Span) -> Result<()> {
        let pattern = &binder.pattern;
        if let Some(declared) = &binder.declared {
            let what = match pattern.kind {
                PatternKind::Bind(_) => format!("`{}`", self.files.text(pattern.span)),
                _ => "the pattern's value".into(),
            };
            item = Item::Value(self.annotate(
                what,
                self.as_value(item, span)?,
                (declared, self.function_frame()),
                span,
            )?);
        }
        self.destructure(pattern, item)?;
        match tests_of(pattern).first() {
            None => Ok(()),
            Some((_, variant)) => {
                let message = format!(
                    "this pattern does not cover `{:?}`: use `match`",
                    variant.other()
                );
                Err(self.files.error(pattern.span, message))
            }
        }
    }

    /// The frame is that of the function in which the type is written.
    pub(super) fn annotate(
        &mut self,
        what: String,
        slot: Slot,
        (declared, frame): (&Declared, usize),
        span: Span,
    ) -> Result<Slot> {
        let ty = self.types.import(&declared.ty);
        self.expect(Site::phrase(&what, span), ty, self.ty(slot))?;
        let (mut declared, mut names, mut args) = (declared.clone(), Vec::new(), vec![slot]);
        for size in &mut declared.sizes {
            if let Size::Named(position) = size {
                let (name, value) = self.size(frame, std::mem::replace(position, names.len()));
                names.push(name.into());
                args.push(value);
            }
        }
        let span = declared.span;
        let action = Action::Annotate(
            Sizes {
                what,
                declared,
                names,
            }
            .into(),
        );
        self.step(action, &args, Vec::new(), ty, span)
    }

    /// The type of a variant, and of its payloads, with nothing known of them.
    pub(super) fn variant_type(&mut self, variant: Variant) -> (TypeId, Vec<TypeId>) {
        match variant {
            Variant::Some | Variant::None => self.vague(Head::Option, 1),
            Variant::Left | Variant::Right => self.vague(Head::Either, 2),
        }
    }

    pub(super) fn vague(&mut self, head: Head, count: usize) -> (TypeId, Vec<TypeId>) {
        let children: Vec<_> = (0..count).map(|_| self.types.unknown()).collect();
        (self.types.compound(head, &children), children)
    }

    /// Binds the pattern's names, as if its variants were the right ones.
    fn destructure(&mut self, pattern: &Pattern, item: Item<'a>) -> Result<()> {
        self.visit(pattern.span)?;
        let ((ty, children), parts): (_, Vec<(usize, &Pattern)>) = match &pattern.kind {
            PatternKind::Ignore => return Ok(()),
            PatternKind::Bind(local) => return self.define(*local, item, pattern.span),
            PatternKind::Tuple(parts) => (
                self.vague(Head::Tuple, parts.len()),
                parts.iter().enumerate().collect(),
            ),
            PatternKind::Variant(variant, payload) => {
                let parts = payload
                    .iter()
                    .map(|payload| (variant.payload(), &**payload));
                (self.variant_type(*variant), parts.collect())
            }
        };
        let whole = self.as_value(item, pattern.span)?;
        self.expect(Site::phrase("a pattern", pattern.span), self.ty(whole), ty)?;
        for (k, part) in parts {
            let child = self.step(
                Action::Child(k),
                &[whole],
                Vec::new(),
                children[k],
                part.span,
            )?;
            self.destructure(part, Item::Value(child))?;
        }
        Ok(())
    }

    pub(super) fn arms(
        &mut self,
        subject: &'a Expr,
        arms: &'a [(Pattern, Expr)],
        span: Span,
    ) -> Result<Slot> {
        let (subject, ty) = (self.value(subject)?, self.types.unknown());
        let (mut blocks, before) = (Vec::new(), self.body.effects);
        for (pattern, body) in arms {
            let block = self.block(Vec::new(), body.span, |c| {
                c.destructure(pattern, Item::Value(subject))?;
                c.value(body)
            })?;
            self.expect(
                Site::phrase("the arms of `match`", body.value_span()),
                ty,
                self.ty(block.result),
            )?;
            blocks.push(block);
        }
        let tests: Vec<_> = arms.iter().map(|(pattern, _)| tests_of(pattern)).collect();
        let decision = self.decide(&tests, &mut Vec::new(), span)?;
        let action = Action::Match(self.effects_since(before), decision.into());
        self.choice(action, subject, blocks, ty, span)
    }

    /// How to find the first arm whose tests pass, given the outcomes that are `known`.
    fn decide(
        &mut self,
        arms: &[Vec<Test>],
        known: &mut Vec<Test>,
        span: Span,
    ) -> Result<Decision> {
        if known.len() > limits::REGION_DEPTH {
            return Err(self.files.past_limit(
                span,
                "this `match` needs too many tests",
                limits::REGION_DEPTH,
            ));
        }
        for (arm, tests) in arms.iter().enumerate() {
            tests.iter().try_for_each(|_| self.visit(span))?;
            let outcome =
                |path: &[usize]| known.iter().find(|test| test.0 == path).map(|test| test.1);
            if tests
                .iter()
                .any(|(path, variant)| outcome(path) == Some(variant.other()))
            {
                continue;
            }
            let Some((path, variant)) = tests.iter().find(|(path, _)| outcome(path).is_none())
            else {
                return Ok(Decision::Arm(arm));
            };
            let set = if variant.tag() {
                *variant
            } else {
                variant.other()
            };
            let mut assuming = |variant| {
                known.push((path.clone(), variant));
                let decision = self.decide(arms, known, span);
                known.pop();
                decision
            };
            return Ok(Decision::Test(
                path.clone(),
                [assuming(set)?, assuming(set.other())?].into(),
            ));
        }
        let missing: Vec<_> = known
            .iter()
            .map(|(_, variant)| format!("`{variant:?}`"))
            .collect();
        let missing = if missing.is_empty() {
            "any value".into()
        } else {
            missing.join(" with ")
        };
        Err(self.files.error(
            span,
            format!("this `match` is not exhaustive: it is missing an arm for {missing}"),
        ))
    }
}
