//! Compressed Jacobians: a pass for each group of columns or rows, in place of one for each.

use super::{Builder, Term, Ty};
use crate::error::Result;
use crate::ir::{Binary, Mode, Prim, Scalar};

impl Builder {
    /// For a function from a vector to a vector, gives the value and a matrix with a row for each of
    /// `count` colours from `first` on. Forward, that row is the sum of the Jacobian's columns of
    /// its colour; in reverse, of its rows. The others are absent, and not merely zero.
    pub fn compressed_jacobian(
        &self,
        mode: Mode,
        at: &Term,
        colours: &Term,
        [first, count]: [&Term; 2],
        f: impl FnOnce(Term) -> Result<Term>,
    ) -> Result<(Term, Term)> {
        let function = self.function_at(at, f)?;
        let seeds = self.emit(|e| {
            let (one, length) = (e.constant(1.0), e.prim(Prim::Dim(0), &[colours.var()]));
            let (present, absent) = (e.prim(Prim::Inject, &[one]), e.prim(Prim::Zero, &[]));
            e.build(&[count.var(), length], &mut |e, at| {
                let (own, wanted) = (
                    e.index(colours.var(), &at[1..]),
                    e.binary(Binary::Add, first.var(), at[0]),
                );
                let own = e.cast(Scalar::I64, own);
                let is_hot = e.binary(Binary::Eq, own, wanted);
                e.select(is_hot, present, absent)
            })
        });
        let (value, derived) = self.derive(mode, function, at, vec![seeds], Some(count.var()));
        let totals = self.emit(|e| e.total(derived[0], Scalar::F64));
        Ok((value, self.term(Ty::array(Ty::F64, 2), vec![totals])?))
    }
}
