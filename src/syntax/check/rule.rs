//! The typing rules that unification alone cannot state, because they look at a rank or a length.
//!
//! A rule whose operand is still unknown, as the payload of a loop's initial `None` is, waits until
//! the rest of the function has been seen.

use smallvec::SmallVec;

use super::unify::{Head, Node, TypeId};
use super::{Checker, STACK_CURE, Site, too_large};
use crate::builder::Domain;
use crate::error::Result;
use crate::ir::Scalar;
use crate::limits;

/// Each is about one type, its subject.
#[derive(Clone, Copy)]
pub enum Rule {
    /// The element of an array.
    Element,
    /// The element of an array, or any other type itself.
    Scalar,
    /// An array of this element, with so many axes fewer than the subject, which is an array.
    Like(TypeId, usize),
    /// This type, or if it is a scalar and the subject is an array, such an array of it.
    Broadcast(TypeId),
    /// The element of an array with a rank in this inclusive range. Rank 0 is the type itself.
    Ranked(usize, usize),
    Field(usize),
    Shape,
    Stack,
}

pub struct Deferred<'a> {
    rule: Rule,
    subject: TypeId,
    result: TypeId,
    site: Site<'a>,
}

impl<'a> Checker<'a> {
    pub(super) fn apply(&mut self, site: Site<'a>, rule: Rule, subject: TypeId) -> Result<TypeId> {
        if self.blocker(rule, subject).is_none() {
            return self.apply_now(site, rule, subject);
        }
        let result = self.types.unknown();
        self.body.deferred.push(Deferred {
            rule,
            subject,
            result,
            site,
        });
        Ok(result)
    }

    /// The unknown type that the rule waits for.
    fn blocker(&mut self, rule: Rule, subject: TypeId) -> Option<TypeId> {
        let second = match (rule, self.types.node(subject)) {
            (_, Node::Unknown) => return Some(subject),
            (Rule::Broadcast(other), _) => other,
            (Rule::Stack, Node::Compound(Head::Array(_), row)) => row[0],
            _ => return None,
        };
        matches!(self.types.node(second), Node::Unknown).then_some(second)
    }

    fn as_array(&mut self, ty: TypeId) -> Option<(TypeId, usize)> {
        match self.types.node(ty) {
            Node::Compound(Head::Array(rank), element) => Some((element[0], rank)),
            _ => None,
        }
    }

    fn apply_now(&mut self, site: Site, rule: Rule, subject: TypeId) -> Result<TypeId> {
        match (rule, self.as_array(subject)) {
            (Rule::Field(position), _) => match self.types.node(subject) {
                Node::Compound(Head::Tuple, parts) if position < parts.len() => Ok(parts[position]),
                _ => {
                    let message =
                        format!("`{}` has no field {position}", self.types.describe(subject));
                    Err(self.files.error(site.span, message))
                }
            },
            (Rule::Ranked(least, most), array) => {
                let (element, rank) = array.unwrap_or((subject, 0));
                if (least..=most).contains(&rank) {
                    return Ok(element);
                }
                let expected = match (least, most) {
                    (0, 1) => "a scalar or a vector".into(),
                    (1, 2) => "a vector or a matrix".into(),
                    (1, limits::RANK) => "an array".into(),
                    _ => format!("an array of rank {least} to {most}"),
                };
                Err(self.mismatch(site, &expected, subject, ""))
            }
            (Rule::Scalar, None) => Ok(subject),
            (Rule::Broadcast(other), None) => Ok(other),
            (_, None) => Err(self.mismatch(site, "an array", subject, "")),
            (Rule::Scalar, Some((element, _))) if self.as_array(element).is_some() => {
                Err(self.mismatch(site, "a number or an array of numbers", subject, STACK_CURE))
            }
            (Rule::Element | Rule::Scalar, Some((element, _))) => Ok(element),
            (Rule::Like(element, fewer), Some((_, rank))) if fewer <= rank => {
                Ok(self.types.array(element, rank - fewer))
            }
            (Rule::Like(_, count), Some((_, rank))) => {
                let ty = self.types.describe(subject);
                Err(self.files.error(
                    site.span,
                    format!("too many indices: {count} for `{ty}`, which has rank {rank}"),
                ))
            }
            (Rule::Broadcast(other), Some((_, rank))) => match self.as_array(other) {
                None => Ok(self.types.array(other, rank)),
                Some((_, other_rank)) if other_rank == rank => Ok(other),
                Some((_, other_rank)) => {
                    let expected = format!("`{}`", self.types.describe(other));
                    let cure = format!("; the ranks {other_rank} and {rank} differ");
                    Err(self.mismatch(site, &expected, subject, &cure))
                }
            },
            (Rule::Shape, Some((_, 1))) => Ok(TypeId::scalar(Scalar::I64)),
            (Rule::Shape, Some((_, rank))) => Ok(self
                .types
                .compound(Head::Tuple, &vec![TypeId::scalar(Scalar::I64); rank])),
            (Rule::Stack, Some((row, rank))) => match self.as_array(row) {
                Some((_, inner)) if rank + inner > limits::RANK => Err(self.rank_too_high(site)),
                Some((element, inner)) => Ok(self.types.array(element, rank + inner)),
                None => Err(self.mismatch(site, "an array of arrays", subject, "")),
            },
        }
    }

    pub(super) fn solve_deferred(&mut self) -> Result<()> {
        while !self.body.deferred.is_empty() {
            let waiting = std::mem::take(&mut self.body.deferred);
            let count = waiting.len();
            for deferred in waiting {
                let Deferred {
                    rule,
                    subject,
                    result,
                    site,
                } = deferred;
                self.types
                    .spend()
                    .map_err(|_| too_large(self.files, site.span))?;
                if self.blocker(rule, subject).is_some() {
                    self.body.deferred.push(deferred);
                } else {
                    let found = self.apply_now(site, rule, subject)?;
                    self.expect(site, result, found)?;
                }
            }
            if self.body.deferred.len() == count {
                self.guess()?;
            }
        }
        Ok(())
    }

    /// Nothing decides the type that the first rule waits for, so it gets the simplest that fits.
    fn guess(&mut self) -> Result<()> {
        let Deferred {
            rule,
            subject,
            site,
            ..
        } = self.body.deferred[0];
        let unknown = self.blocker(rule, subject).expect("no rule could go on");
        let simplest = match rule {
            Rule::Scalar | Rule::Broadcast(_) | Rule::Ranked(0, _) => {
                self.types.within(Domain::Any)
            }
            Rule::Ranked(least, _) => {
                let element = self.types.unknown();
                self.types.array(element, least)
            }
            Rule::Field(_) => {
                return Err(self.files.error(
                    site.span,
                    "cannot infer the type of this tuple: give it one with `let`",
                ));
            }
            _ => {
                let element = self.types.unknown();
                self.types.array(element, 1)
            }
        };
        self.expect(site, simplest, unknown)
    }

    fn rank_too_high(&self, site: Site) -> crate::Error {
        (self.files).past_limit(site.span, "the array's rank is too high", limits::RANK)
    }

    /// Requires an integer, or a tuple of them, and gives how many there are.
    pub(super) fn count_integers(&mut self, site: Site, ty: TypeId) -> Result<usize> {
        let integers = match self.types.node(ty) {
            Node::Compound(Head::Tuple, parts) if parts.len() > limits::RANK => {
                return Err(self.rank_too_high(site));
            }
            Node::Compound(Head::Tuple, parts) if !parts.is_empty() => parts,
            _ => SmallVec::from_elem(ty, 1),
        };
        integers
            .iter()
            .try_for_each(|&part| self.restrict(site, Domain::Integers, part))?;
        Ok(integers.len())
    }
}
