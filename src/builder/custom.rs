//! Functions with the user's own reverse rule.

use super::{Builder, Term};
use crate::error::Result;
use crate::ir::{Custom, Op};

impl Builder {
    /// `forward` takes `x` to the pair `(y, tape)`, and `backward` takes the tape and `dy` to `dx`.
    pub fn custom_vjp(
        &self,
        x: &Term,
        forward: impl FnOnce(Term) -> Result<Term>,
        backward: impl FnOnce(Term, Term) -> Result<Term>,
    ) -> Result<Term> {
        // The rule may capture nothing that is differentiated, so what it needs beside the user's
        // tape is taped too: `x` for its shape, and the parts of `dy` that are not floats.
        let param = self.parameter(&x.ty);
        let (mut forward, pair) = self.enclose(param.leaves.clone(), || {
            let pair = self.keeping_location(|| forward(param.clone()))?;
            match &self.spread(&pair)[..] {
                [_, _] => Ok(pair),
                _ => {
                    Err(self.mismatch("the first closure of `custom_vjp`", "`(y, tape)`", &pair.ty))
                }
            }
        })?;
        let [y_ty, tape_ty] = [0, 1].map(|k| &pair.children()[k]);
        let value_count = y_ty.width();
        let is_discrete = |leaf: &_| !self.holds_floats(*leaf);
        let discrete: Vec<_> = forward.results[..value_count]
            .iter()
            .copied()
            .filter(is_discrete)
            .collect();
        forward.results.extend(param.leaves.iter().chain(&discrete));

        let [tape, x_again, dy] = [tape_ty, &x.ty, y_ty].map(|ty| self.parameter(ty));
        let dy_floats = self.float_leaves(&dy);
        let mut params = [&tape.leaves[..], &x_again.leaves].concat();
        params.extend(
            dy.leaves
                .iter()
                .copied()
                .filter(is_discrete)
                .chain(dy_floats.clone()),
        );
        let (mut backward, _) = self.enclose(params, || {
            let dy = self.derivative_like(&dy, &dy_floats)?;
            let dx = self.keeping_location(|| backward(tape, dy))?;
            self.require_same_shape(
                "the argument of `custom_vjp` and its cotangent",
                &x_again,
                &dx,
            )?;
            Ok(dx)
        })?;
        backward.results.retain(|&leaf| self.holds_floats(leaf));

        let custom = Custom {
            args: x.leaves.clone(),
            forward,
            value_count,
            backward,
        };
        let leaves = self.emit(|e| e.emit(Op::Custom(Box::new(custom))));
        self.term(y_ty.clone(), leaves[..value_count].to_vec())
    }
}
