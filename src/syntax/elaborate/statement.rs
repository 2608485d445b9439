//! Variables, loops and jumps.

use super::Activation;
use crate::builder::Term;
use crate::builder::statements::{self, Flow, Loop};
use crate::ir::Scalar;
use crate::syntax::steps::{Access, Repeat, Slot, Statement, Step};

impl Activation<'_> {
    pub(super) fn statement(
        &self,
        statement: &Statement,
        args: &[Term],
        step: &Step,
    ) -> Flow<Term> {
        let s = &self.shared.statements;
        let variable = |slot: &Slot| self.variables.borrow()[slot];
        match statement {
            Statement::Declare => {
                let variable = s.declare(Some(args[0].clone()));
                self.variables.borrow_mut().insert(step.result, variable);
                Ok(args[0].clone())
            }
            Statement::Load(slot, path) => Ok(s.load(variable(slot), &self.path(path))?),
            Statement::Assign(slot, path) => {
                s.assign(variable(slot), &self.path(path), &args[0])?;
                Ok(args[0].clone())
            }
            Statement::Labelled(slot) => s.block(|label| {
                self.labels.borrow_mut().insert(*slot, label);
                self.run(&step.blocks[0], &[])
            }),
            Statement::Leave(slot) => Err(s.leave(self.labels.borrow()[slot], &args[0])),
            Statement::Repeat(kind, labels) => self.repeat(*kind, *labels, args, step),
        }
    }

    fn path(&self, path: &[Access]) -> Vec<statements::Access> {
        let access = |access: &Access| match access {
            Access::Field(position) => statements::Access::Field(*position),
            Access::Index(indices) => {
                statements::Access::Index(indices.iter().map(|&index| self.get(index)).collect())
            }
        };
        path.iter().map(access).collect()
    }

    fn repeat(&self, kind: Repeat, slots: [Slot; 2], args: &[Term], step: &Step) -> Flow<Term> {
        let (b, s) = (&self.shared.builder, &self.shared.statements);
        let body = |element: &[Term], Loop { exit, next }| {
            (self.labels.borrow_mut()).extend(slots.into_iter().zip([exit, next]));
            self.run(step.blocks.last().expect("a loop has a body"), element)
                .map(drop)
        };
        match kind {
            Repeat::Range {
                is_inclusive,
                is_reversed,
            } => {
                let scalar = args[0].ty.as_scalar().expect("the ends are integers");
                let to = match is_inclusive {
                    true => b.range_end(&args[1])?,
                    false => b.cast(&args[1], Scalar::I64)?,
                };
                s.for_range(
                    &b.cast(&args[0], Scalar::I64)?,
                    &to,
                    is_reversed,
                    |i, labels| body(&[b.cast(&i, scalar)?], labels),
                )?
            }
            Repeat::Each => s.for_count(&b.len(&args[0])?, |k, labels| {
                body(&[b.index(&args[0], &[k])?], labels)
            })?,
            Repeat::While => s.while_loop(
                || self.run(&step.blocks[0], &[]),
                |labels| body(&[], labels),
            )?,
            Repeat::Forever => return s.forever(|labels| body(&[], labels)),
        }
        Ok(b.tuple(&[]))
    }
}
