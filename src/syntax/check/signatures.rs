//! The types of the built-ins.

use super::rule::Rule;
use super::unify::{Head, TypeId};
use super::{Callable, Checker, Site, too_large};
use crate::builder::{BinaryOp, Domain, UnaryOp, not_one_float};
use crate::error::Result;
use crate::ir::Scalar;
use crate::syntax::Span;
use crate::syntax::builtin::Builtin;
use crate::syntax::steps::{Action, Block, Slot};

type Closures<'s, 'a> = &'s [(Callable<'a>, Span)];

impl<'a> Checker<'a> {
    /// A call whose number of arguments is right.
    pub(super) fn builtin(
        &mut self,
        site: Site<'a>,
        builtin: Builtin,
        values: &[Slot],
        closures: Closures<'_, 'a>,
    ) -> Result<Slot> {
        let args: Vec<TypeId> = values.iter().map(|&slot| self.ty(slot)).collect();
        let mut blocks = Vec::new();
        let ty = match closures {
            [] => self.first_order(site, builtin, &args)?,
            _ => self.higher_order(site, builtin, &args, closures, &mut blocks)?,
        };
        self.step(Action::Builtin(builtin), values, blocks, ty, site.span)
    }

    /// Requires an array of this rank, and gives its element.
    pub(super) fn ranked(&mut self, site: Site, array: TypeId, rank: usize) -> Result<TypeId> {
        let (expected, element) = self.vague(Head::Array(rank), 1);
        if self.types.unify(expected, array).is_ok() {
            return Ok(element[0]);
        }
        let cure = self.cure(expected, array);
        Err(self.mismatch(site, &format!("an array of rank {rank}"), array, cure))
    }

    /// Requires arrays of these ranks, of one scalar of the domain, and gives that.
    fn tensors(
        &mut self,
        site: Site,
        domain: Domain,
        args: &[TypeId],
        ranks: &[usize],
    ) -> Result<TypeId> {
        let scalar = self.types.unknown();
        for (&arg, &rank) in args.iter().zip(ranks) {
            let element = self.ranked(site, arg, rank)?;
            self.expect(site, scalar, element)?;
        }
        self.restrict(site, domain, scalar)?;
        Ok(scalar)
    }

    /// Requires a scalar of the domain or an array of them, and gives the scalar.
    fn scalars(&mut self, site: Site<'a>, domain: Domain, ty: TypeId) -> Result<TypeId> {
        let scalar = self.apply(site, Rule::Scalar, ty)?;
        self.restrict(site, domain, scalar)?;
        Ok(scalar)
    }

    /// As `scalars`, of an array only.
    fn numbers(&mut self, site: Site<'a>, domain: Domain, array: TypeId) -> Result<TypeId> {
        self.apply(site, Rule::Element, array)?;
        self.scalars(site, domain, array)
    }

    fn elementwise(
        &mut self,
        site: Site<'a>,
        op: BinaryOp,
        a: TypeId,
        b: TypeId,
    ) -> Result<TypeId> {
        let (left, right) = (
            self.apply(site, Rule::Scalar, a)?,
            self.apply(site, Rule::Scalar, b)?,
        );
        match op {
            BinaryOp::Powi => self.restrict(
                Site::phrase("the exponent of `powi` (`pow` takes a float)", site.span),
                Domain::Integers,
                right,
            )?,
            _ => self.expect(site, left, right)?,
        }
        self.restrict(site, op.domain(), left)?;
        self.apply(site, Rule::Broadcast(a), b)
    }

    fn first_order(&mut self, site: Site<'a>, builtin: Builtin, args: &[TypeId]) -> Result<TypeId> {
        let int = TypeId::scalar(Scalar::I64);
        Ok(match builtin {
            Builtin::Unary(op) => {
                self.scalars(site, op.domain(), args[0])?;
                match op {
                    UnaryOp::IsNan => {
                        self.apply(site, Rule::Broadcast(TypeId::scalar(Scalar::Bool)), args[0])?
                    }
                    _ => args[0],
                }
            }
            Builtin::Binary(op) => self.elementwise(site, op, args[0], args[1])?,
            Builtin::Variant(variant) => {
                let (ty, payloads) = self.variant_type(variant);
                args.iter()
                    .try_for_each(|&arg| self.expect(site, payloads[variant.payload()], arg))?;
                ty
            }
            Builtin::Range | Builtin::Replicate => {
                self.restrict(site, Domain::Integers, args[0])?;
                self.types.array(args.get(1).copied().unwrap_or(int), 1)
            }
            Builtin::Zip => {
                let elements = [
                    self.apply(site, Rule::Element, args[0])?,
                    self.apply(site, Rule::Element, args[1])?,
                ];
                let second = self.apply(site, Rule::Like(elements[1], 0), args[0])?;
                self.expect(site, second, args[1])?;
                let pair = self.types.compound(Head::Tuple, &elements);
                self.apply(site, Rule::Like(pair, 0), args[0])?
            }
            Builtin::Reshape => {
                let (element, rank) = (
                    self.apply(site, Rule::Element, args[0])?,
                    self.count_integers(site, args[1])?,
                );
                self.types.array(element, rank)
            }
            Builtin::Transpose => self.ranked(site, args[0], 2).map(|_| args[0])?,
            Builtin::Concat => {
                self.expect(site, args[0], args[1])?;
                self.apply(site, Rule::Element, args[0]).map(|_| args[0])?
            }
            Builtin::Slice => {
                args[1..]
                    .iter()
                    .try_for_each(|&end| self.restrict(site, Domain::Integers, end))?;
                self.apply(site, Rule::Element, args[0]).map(|_| args[0])?
            }
            Builtin::Stack => self.apply(site, Rule::Stack, args[0])?,
            Builtin::Len => self.apply(site, Rule::Element, args[0]).map(|_| int)?,
            Builtin::Shape => self.apply(site, Rule::Shape, args[0])?,
            Builtin::Update => {
                let (element, count) = (
                    self.apply(site, Rule::Element, args[0])?,
                    self.count_integers(site, args[1])?,
                );
                let part = self.apply(site, Rule::Like(element, count), args[0])?;
                self.expect(site, part, args[2]).map(|()| args[0])?
            }
            Builtin::ScatterAdd => {
                let (scalar, index) = (
                    self.numbers(site, Domain::Numbers, args[0])?,
                    self.ranked(site, args[1], 1)?,
                );
                let count = self.count_integers(site, index)?;
                self.apply(site, Rule::Like(scalar, count), args[0])?;
                let values = self.apply(site, Rule::Like(scalar, count - 1), args[0])?;
                self.expect(site, values, args[2]).map(|()| args[0])?
            }
            Builtin::Sum | Builtin::Product | Builtin::Extreme(_) => {
                self.numbers(site, Domain::Numbers, args[0])?
            }
            Builtin::Norm | Builtin::Logsumexp => self.numbers(site, Domain::Floats, args[0])?,
            Builtin::ArgExtreme(_) => self
                .tensors(site, Domain::Numbers, args, &[1])
                .map(|_| int)?,
            Builtin::SumInner | Builtin::ExtremeInner(_) => {
                let scalar = self.numbers(site, Domain::Numbers, args[0])?;
                self.apply(site, Rule::Like(scalar, 1), args[0])?
            }
            Builtin::Dot => self.tensors(site, Domain::Numbers, args, &[1, 1])?,
            Builtin::Matvec => self
                .tensors(site, Domain::Numbers, args, &[2, 1])
                .map(|_| args[1])?,
            Builtin::Matmul => self
                .tensors(site, Domain::Numbers, args, &[2, 2])
                .map(|_| args[1])?,
            Builtin::Cholesky => self
                .tensors(site, Domain::Floats, args, &[2])
                .map(|_| args[0])?,
            Builtin::StopGradient => args[0],
            _ => unreachable!("{builtin:?} takes a closure or a string"),
        })
    }

    fn higher_order(
        &mut self,
        site: Site<'a>,
        builtin: Builtin,
        args: &[TypeId],
        closures: Closures<'_, 'a>,
        blocks: &mut Vec<Block>,
    ) -> Result<TypeId> {
        let int = TypeId::scalar(Scalar::I64);
        // Checks the next closure, whose result must have the type `result` if that is given.
        let mut next = |c: &mut Self, params: &[TypeId], result: Option<TypeId>| {
            let block = c.closure_argument(site, closures[blocks.len()], params, result)?;
            let found = c.ty(block.result);
            blocks.push(block);
            Result::<_>::Ok(found)
        };
        Ok(match builtin {
            Builtin::Build => {
                let rank = self.count_integers(site, args[0])?;
                let element = next(self, &vec![int; rank], None)?;
                self.types.array(element, rank)
            }
            Builtin::Map => {
                let element = self.apply(site, Rule::Element, args[0])?;
                let mapped = next(self, &[element], None)?;
                self.apply(site, Rule::Like(mapped, 0), args[0])?
            }
            Builtin::FoldInner(_) => {
                let element = self.apply(site, Rule::Element, args[0])?;
                self.expect(site, element, args[1])?;
                next(self, &[element, element], Some(element))?;
                self.apply(site, Rule::Like(element, 1), args[0])?
            }
            Builtin::Fold | Builtin::Scan => {
                let element = self.ranked(site, args[0], 1)?;
                next(self, &[args[1], element], Some(args[1]))?;
                self.types
                    .array(args[1], usize::from(builtin == Builtin::Scan))
            }
            Builtin::Iterate => {
                self.restrict(site, Domain::Integers, args[0])?;
                next(self, &[args[1], int], Some(args[1]))?
            }
            Builtin::WhileLoop => {
                next(self, args, Some(TypeId::scalar(Scalar::Bool)))?;
                next(self, args, Some(args[0]))?
            }
            Builtin::Grad => {
                let (result, float) = (next(self, args, None)?, self.types.within(Domain::Floats));
                if self.types.unify(float, result).is_err() {
                    let result = self
                        .types
                        .export(result)
                        .map_err(|_| too_large(self.files, site.span))?;
                    return Err(self.files.error(site.span, not_one_float("grad", &result)));
                }
                args[0]
            }
            Builtin::Jvp => {
                self.expect(site, args[0], args[1])?;
                let y = next(self, &args[..1], None)?;
                self.types.compound(Head::Tuple, &[y, y])
            }
            Builtin::Vjp => {
                let y = next(self, &args[..1], None)?;
                self.expect(site, y, args[1])?;
                self.types.compound(Head::Tuple, &[y, args[0]])
            }
            Builtin::Jacobian => {
                let scalar = self.tensors(site, Domain::Floats, args, &[1])?;
                let y = next(self, args, None)?;
                let site = Site::phrase(
                    "the result of the closure given to `jacobian` (`grad` takes a scalar)",
                    site.span,
                );
                self.tensors(site, Domain::Floats, &[y], &[1])?;
                self.types.array(scalar, 2)
            }
            Builtin::Recompute => next(self, &[], None)?,
            Builtin::CustomVjp => {
                let (pair, parts) = self.vague(Head::Tuple, 2);
                next(self, args, Some(pair))?;
                next(self, &[parts[1], parts[0]], Some(args[0]))?;
                parts[0]
            }
            _ => unreachable!("{builtin:?} takes no closure"),
        })
    }
}
