//! Integers as sums of other integers, to compare indices and sizes.

use crate::analysis::Shapes;
use crate::ir::*;

/// How many additions deep a sum is followed.
const DEPTH: usize = 6;

pub struct Sizes {
    shapes: Shapes,
    sums: VarMap<Addends>,
}

/// Of a sum or difference of integers: its first operand, the sign of its second, and that.
pub type Addends = (Var, i64, Var);

pub fn addends(stmt: &Stmt, vars: &Vars) -> Option<Addends> {
    let (a, sign, b) = match stmt.prim()? {
        (Prim::Binary(Binary::Add), &[a, b]) => (a, 1, b),
        (Prim::Binary(Binary::Sub), &[a, b]) => (a, -1, b),
        _ => return None,
    };
    (*vars.ty(a) == Type::I64).then_some((a, sign, b))
}

/// A constant, plus multiples of variables.
#[derive(Default)]
pub struct Linear {
    terms: VarMap<i64>,
    constant: i64,
}

impl Sizes {
    pub fn new(program: &Program, shapes: Shapes) -> Self {
        let mut sums = VarMap::default();
        program.body.walk(&mut |stmt| {
            sums.extend(addends(stmt, &program.vars).map(|addends| (stmt.results[0], addends)));
        });
        let mut sizes = Self { shapes, sums };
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

    /// The sum of these multiples.
    pub fn linear(&self, vars: &Vars, multiples: &[(i64, Var)]) -> Linear {
        let mut sum = Linear::default();
        for &(factor, var) in multiples {
            self.add(vars, &mut sum, factor, var, DEPTH);
        }
        sum.terms.retain(|_, factor| *factor != 0);
        sum
    }

    fn add(&self, vars: &Vars, sum: &mut Linear, factor: i64, var: Var, depth: usize) {
        let var = self.shapes.canonical(var);
        match (vars.int(var), self.sums.get(&var).copied()) {
            (Some(value), _) => {
                sum.constant = sum.constant.wrapping_add(value.wrapping_mul(factor))
            }
            (_, Some((a, sign, b))) if depth > 0 => {
                self.add(vars, sum, factor, a, depth - 1);
                self.add(vars, sum, factor * sign, b, depth - 1);
            }
            _ => *sum.terms.entry(var).or_default() += factor,
        }
    }

    /// `a - b`, if that is a constant.
    pub fn difference(&self, vars: &Vars, a: Var, b: Var) -> Option<i64> {
        self.linear(vars, &[(1, a), (-1, b)]).as_constant()
    }
}

impl Linear {
    /// Its value, if it has no variables and is too small to make a size wrap.
    pub fn as_constant(&self) -> Option<i64> {
        (self.terms.is_empty() && i32::try_from(self.constant).is_ok()).then_some(self.constant)
    }
}
