//! The sizes of arrays, and how indices compare with them.

use crate::analysis::{Affine, Shapes};
use crate::ir::*;

pub struct Sizes {
    shapes: Shapes,
    affine: Affine,
}

impl Sizes {
    pub fn new(program: &Program, shapes: Shapes) -> Self {
        let affine = Affine::of(&program.body, &program.vars);
        let mut sizes = Self { shapes, affine };
        let mut measured = VarMap::default();
        program.body.walk(&mut |stmt| {
            if let Some((Prim::Dim(_), &[array])) = stmt.prim() {
                measured.insert(stmt.results[0], array);
            }
        });
        program
            .body
            .walk(&mut |stmt| sizes.note_swaps(stmt, &measured));
        sizes
    }

    /// The simplifier looks at each state alone, so it misses that buffers which change places keep
    /// their shapes. `measured` gives the array that each size is read from.
    fn note_swaps(&mut self, stmt: &Stmt, measured: &VarMap<Var>) {
        let Some(looped) = stmt.as_loop() else { return };
        let outputs = looped
            .outputs
            .iter()
            .zip(&looped.body.results)
            .zip(&stmt.results);
        let (mut assumed, mut claims) = (VarMap::default(), Vec::new());
        for ((output, &next), &result) in outputs {
            let &Output::Carry {
                param,
                init,
                same_shape: false,
            } = output
            else {
                continue;
            };
            let first = self
                .dims(init)
                .iter()
                .map(|&size| self.shapes.canonical(size));
            claims.extend(self.dims(next).iter().copied().zip(first.clone()));
            for array in [param, result] {
                let pairs = self.dims(array).iter().copied().zip(first.clone());
                assumed.extend(pairs.filter(|(size, _)| measured.get(size) == Some(&array)));
            }
        }
        let holds = |&(next, first): &(Var, Var)| {
            let next = self.shapes.canonical(next);
            *assumed.get(&next).unwrap_or(&next) == first
        };
        if claims.iter().all(holds) {
            for (size, first) in assumed {
                self.shapes.equal.entry(size).or_insert(first);
            }
        }
    }

    /// None are given for an array that the simplifier has not seen.
    pub fn dims(&self, array: Var) -> &[Var] {
        self.shapes.dims.get(&array).map_or(&[], |dims| dims)
    }

    pub fn note_row(&mut self, row: Var, array: Var) {
        let dims = self.dims(array).iter().skip(1).copied().collect();
        self.shapes.dims.insert(row, dims);
    }

    /// The sum of these multiples, if that is a constant too small to make a size wrap.
    pub fn constant(&self, vars: &Vars, multiples: &[(Var, i64)]) -> Option<i64> {
        let sum = (self.affine).constant_sum(multiples, |var| self.shapes.canonical(var), vars);
        sum.filter(|&sum| i32::try_from(sum).is_ok())
    }

    /// `a - b`, likewise.
    pub fn difference(&self, vars: &Vars, a: Var, b: Var) -> Option<i64> {
        self.constant(vars, &[(a, 1), (b, -1)])
    }
}
