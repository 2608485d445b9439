//! Applies the signatures of the library's operations.

use super::call::Arguments;
use super::rule::Rule;
use super::unify::{Head, TypeId};
use super::{Checker, Site};
use crate::builder::Domain;
use crate::builder::library::{Element, Kind, Operation, Rank};
use crate::error::Result;
use crate::syntax::steps::{Action, Slot};

/// What one call makes of a signature.
struct Instance<'a> {
    site: Site<'a>,
    domain: Option<Domain>,
    shared: TypeId,
    operands: Vec<TypeId>,
    /// The types of the operands that are broadcast.
    broadcast: Vec<TypeId>,
}

impl<'a> Checker<'a> {
    /// A call whose number of arguments is right.
    pub(super) fn operation(
        &mut self,
        site: Site<'a>,
        operation: &'static Operation,
        args: Arguments<'_, 'a>,
    ) -> Result<Slot> {
        let mut instance = Instance {
            site,
            domain: operation.domain,
            shared: self.types.unknown(),
            operands: Vec::new(),
            broadcast: Vec::new(),
        };
        let (mut values, mut closures) = (Vec::new(), Vec::new());
        for (&kind, &(arg, span)) in operation.params.iter().zip(args) {
            if let Kind::Closure(params, result) = kind {
                closures.push(((self.as_callable(arg, span)?, span), params, result));
                continue;
            }
            let slot = self.as_value(arg, span)?;
            self.conform(&mut instance, kind, self.ty(slot))?;
            instance.operands.push(self.ty(slot));
            values.push(slot);
        }
        let mut blocks = Vec::new();
        for (closure, params, &result) in closures {
            let params = self.instantiate_all(&instance, params)?;
            let result = self.instantiate(&instance, result)?;
            blocks.push(self.closure_argument(site, closure, &params, Some(result))?);
        }
        let ty = self.instantiate(&instance, operation.result)?;
        self.step(Action::Library(operation), &values, blocks, ty, site.span)
    }

    /// Requires an operand's type to be of this kind.
    fn conform(&mut self, instance: &mut Instance<'a>, kind: Kind, ty: TypeId) -> Result<()> {
        let site = instance.site;
        let Kind::Of(element, rank) = kind else {
            let expected = self.instantiate(instance, kind)?;
            return self.expect(site, expected, ty);
        };
        let found = match rank {
            Rank::Is(0) => ty,
            Rank::Is(rank) => self.ranked(site, ty, rank)?,
            Rank::Between(least, most) => self.apply(site, Rule::Ranked(least, most), ty)?,
            Rank::Broadcast => {
                instance.broadcast.push(ty);
                self.apply(site, Rule::Scalar, ty)?
            }
        };
        match element {
            Element::Shared => {
                if let Some(domain) = instance.domain {
                    self.restrict(site, domain, found)?;
                }
                self.expect(site, instance.shared, found)
            }
            Element::Integer => self.restrict(site, Domain::Integers, found),
            Element::Is(scalar) => self.expect(site, TypeId::scalar(scalar), found),
        }
    }

    fn instantiate_all(&mut self, instance: &Instance<'a>, kinds: &[Kind]) -> Result<Vec<TypeId>> {
        let each = kinds.iter().map(|&kind| self.instantiate(instance, kind));
        each.collect()
    }

    /// The one type of a kind that the operands so far decide.
    fn instantiate(&mut self, instance: &Instance<'a>, kind: Kind) -> Result<TypeId> {
        let site = instance.site;
        let (element, rank) = match kind {
            Kind::Of(element, rank) => (element, rank),
            Kind::Like(position) => return Ok(instance.operands[position]),
            Kind::Tuple(parts) => {
                let parts = self.instantiate_all(instance, parts)?;
                return Ok(self.types.compound(Head::Tuple, &parts));
            }
            Kind::Closure(..) => unreachable!("only an operand is a closure"),
        };
        let element = match (element, instance.domain) {
            (Element::Shared, None) => instance.shared,
            (Element::Shared, Some(domain)) => {
                self.restrict(site, domain, instance.shared)?;
                instance.shared
            }
            (Element::Integer, _) => self.types.within(Domain::Integers),
            (Element::Is(scalar), _) => TypeId::scalar(scalar),
        };
        match rank {
            Rank::Is(rank) => Ok(self.types.array(element, rank)),
            Rank::Broadcast => (instance.broadcast.iter()).try_fold(element, |ty, &operand| {
                self.apply(site, Rule::Broadcast(ty), operand)
            }),
            Rank::Between(..) => unreachable!("only an operand has a range of ranks"),
        }
    }
}
