//! The reverse of the operations without regions.
//!
//! ```text
//! y = a[i]                 da[i] += dy
//! b = update(a, i, x)      dx += db[i];  da += update(db, i, 0)
//! t = open(a)              da += dt
//! t[i] += x                dx += dt[i]
//! b = close(t)             dt = db
//! ```
//! A view has no cotangent of its own: its cotangent is added straight to the viewed array's.

use super::Reverse;
use crate::ad::{deep_zero, rules};
use crate::ir::*;

impl Reverse<'_> {
    pub fn prim(&mut self, prim: &Prim, args: &[Var], result: Option<Var>) {
        match (prim, args, result) {
            (Prim::Accumulate, &[total, ref indices @ .., value], _)
                if self.activity.includes(value) =>
            {
                if let Some(dense) = self.total(total) {
                    let linear = self.e.index(dense, indices);
                    self.add(value, &[], linear);
                }
            }
            (Prim::Open, &[array], Some(total)) => {
                if let Some(dense) = self.totals.remove(&total) {
                    self.add(array, &[], dense);
                }
            }
            (.., Some(result)) => {
                if let Some(linear) = self.take(result) {
                    self.pull(prim, args, result, linear);
                }
            }
            _ => {}
        }
    }

    fn pull(&mut self, prim: &Prim, args: &[Var], result: Var, linear: Var) {
        match (prim, args) {
            (Prim::Index, &[array, ref indices @ ..]) => self.add(array, indices, linear),
            (Prim::Close, &[total]) => _ = self.totals.insert(total, linear),
            (Prim::Pack, _) => {
                for (position, &element) in (0_i64..).zip(args) {
                    let index = self.e.constant(position);
                    let part = self.e.index(linear, &[index]);
                    self.add(element, &[], part);
                }
            }
            (Prim::Update, &[array, ref indices @ .., value]) => {
                // The row is copied: a view would keep the whole array alive, so the next update
                // could not be in place.
                let part = self.e.index(linear, indices);
                let copied = self.e.map_scalars(&[part], &mut |_, x| x[0]);
                let zero = match self.e.ty(array).is_nested() {
                    true => self.zero_of_replaced_part(array, indices),
                    false => deep_zero(self.e, self.shapes, value),
                };
                let rest = self
                    .e
                    .prim(Prim::Update, &[&[linear], indices, &[zero]].concat());
                self.add(array, &[], rest);
                // This comes second so that, if the new row is a row of the same array, its
                // cotangent is added to `rest` in place.
                self.add(value, &[], copied);
            }
            _ => {
                for (k, &arg) in args.iter().enumerate() {
                    if self.activity.includes(arg) {
                        let term = rules::apply(self.e, prim, args, result, k, linear);
                        self.add(arg, &[], term);
                    }
                }
            }
        }
    }

    /// The reverse of updating a ragged array needs the shapes of the replaced rows. They are read
    /// in the primal code, so that the tape holds only those rows and not the whole array.
    fn zero_of_replaced_part(&mut self, array: Var, indices: &[Var]) -> Var {
        let dims = self.shapes.of(array);
        let read = self.e.region(|e| {
            let mut row = |e: &mut Emitter, rest: &[Var]| e.index(array, &[indices, rest].concat());
            vec![e.build(&dims[indices.len()..], &mut row)]
        });
        (self.level().before_next).extend(read.stmts.into_iter().rev());
        (self.e).map_scalars(&read.results, &mut |e, _| e.prim(Prim::Zero, &[]))
    }

    /// The cotangent of an accumulator's total, or the same view of it.
    fn total(&mut self, accumulator: Var) -> Option<Var> {
        let Some((prim, mut args)) = self.views.get(&accumulator).cloned() else {
            return self.totals.get(&accumulator).copied();
        };
        args[0] = self.total(args[0])?;
        Some(self.e.prim(prim, &args))
    }
}
