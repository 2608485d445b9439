//! Linear systems with a general or a triangular matrix.
//!
//! The surrogate of `x = solve(a, b)` is `solve(hold(a), b - a · hold(x))`, on the same factors. The
//! solve that remains is linear, and its transpose is the solve with `aᵀ`.

use cotangent_runtime::{Algorithm, Builtin};

use super::external::{Code, Rules, Site, vars};
use super::matrices::{MATRIX, Product, VECTOR_OR_MATRIX};
use crate::builder::library::formula::Num;
use crate::builder::{Builder, Term};
use crate::error::Result;
use crate::ir::{Mode, Output, Scalar, Situation};

impl Builder {
    /// The operands of `a x = b`, checked.
    fn system(&self, what: &str, a: &Term, b: &Term) -> Result<(Scalar, [Num<'_>; 2])> {
        let (scalar, [a, b]) = self.floats(what, [(a, MATRIX), (b, VECTOR_OR_MATRIX)])?;
        let side = if b.shape().len() == 1 {
            "vector"
        } else {
            "right side"
        };
        let n = a.require_square(what);
        n.require_size(b.rows(), &format!("the matrix and the {side} of `{what}`"));
        Ok((scalar, [a, b]))
    }

    pub fn solve(&self, a: &Term, b: &Term) -> Result<Term> {
        let (scalar, [a, b]) = self.system("solve", a, b)?;
        Factored::new(a).solve(b, false).narrowed(scalar)
    }

    /// Reads only the lower triangle.
    pub fn solve_lower(&self, l: &Term, b: &Term) -> Result<Term> {
        let (scalar, [l, b]) = self.system("solve_lower", l, b)?;
        Part::Lower.solve(l, b, false).narrowed(scalar)
    }

    /// Reads only the upper triangle.
    pub fn solve_upper(&self, u: &Term, b: &Term) -> Result<Term> {
        let (scalar, [u, b]) = self.system("solve_upper", u, b)?;
        Part::Upper.solve(u, b, false).narrowed(scalar)
    }

    /// Solves `l lᵀ x = b`, reading only the lower triangle.
    pub fn cholesky_solve(&self, l: &Term, b: &Term) -> Result<Term> {
        let (scalar, [l, b]) = self.system("cholesky_solve", l, b)?;
        let half = Part::Lower.solve(l, b, false);
        Part::Lower.solve(l, half, true).narrowed(scalar)
    }
}

/// A square matrix with its LU factors. They have no derivative: they only speed up operations
/// that take theirs from the matrix.
#[derive(Clone, Copy)]
pub struct Factored<'b> {
    pub a: Num<'b>,
    /// The fields of the runtime's `Lu`.
    pub lu: [Num<'b>; 2],
}

impl<'b> Factored<'b> {
    pub fn new(a: Num<'b>) -> Self {
        Self::with_determinant(a).0
    }

    /// Also gives the fields of [`linalg::Determinant`].
    pub fn with_determinant(a: Num<'b>) -> (Self, [Num<'b>; 3]) {
        let n = a.rows();
        let call =
            a.b.external(Factorise, &[], &[a])
                .floats(&[n, n])
                .ints(&[n]);
        let all = call.floats(&[]).floats(&[]).floats(&[]).results();
        let lu = [all[0], all[1]];
        (Self { a, lu }, [all[2], all[3], all[4]])
    }

    pub fn solve(self, b: Num<'b>, is_transposed: bool) -> Num<'b> {
        let part = Part::Whole;
        Solve {
            part,
            is_transposed,
        }
        .call(&self.lu, self.a, b)
    }
}

struct Factorise;

impl Rules for Factorise {
    fn name(&self) -> &str {
        "lu"
    }

    fn builtin(&self) -> Option<Builtin> {
        Some(Algorithm::Lu.into())
    }
}

/// The part of a matrix that is read.
#[derive(Clone, Copy, PartialEq)]
pub enum Part {
    Whole,
    Lower,
    Upper,
}

impl Part {
    /// Solves with a triangle.
    pub fn solve<'b>(self, a: Num<'b>, b: Num<'b>, is_transposed: bool) -> Num<'b> {
        let part = self;
        Solve {
            part,
            is_transposed,
        }
        .call(&[], a, b)
    }
}

/// Takes the factors, if the matrix is whole, then the matrix and the right side.
#[derive(Clone, Copy)]
struct Solve {
    part: Part,
    is_transposed: bool,
}

impl Solve {
    fn call<'b>(self, factors: &[Num<'b>], a: Num<'b>, b: Num<'b>) -> Num<'b> {
        let call = a.b.external(self, factors, &[a, b]);
        call.floats(&b.shape()).result()
    }

    /// Whether the system's own matrix, after any transposing, is lower triangular.
    fn is_lower(self) -> bool {
        self.part != Part::Whole && (self.part == Part::Lower) != self.is_transposed
    }

    /// The system's matrix times `x`.
    fn apply<'b>(self, a: Num<'b>, x: Num<'b>) -> Num<'b> {
        let n = x.rows();
        if x.shape().len() == 2 {
            let read = match self.part {
                Part::Whole => a,
                part => a.triangle(part == Part::Lower),
            };
            return Product([self.is_transposed, false]).of(read, x);
        }
        let term = |i, j| a.at(&if self.is_transposed { [j, i] } else { [i, j] }) * x.at(&[j]);
        n.build(|i| match self.part {
            Part::Whole => n.sum(|j| term(i, j)),
            _ if self.is_lower() => (i + 1_i64).sum(|j| term(i, j)),
            _ => (n - i).sum(|j| term(i, i + j)),
        })
    }

    /// The solve as scalar code. Several with one matrix share its elimination, once simplified.
    fn written_out<'b>(self, a: Num<'b>, b: &[Num<'b>]) -> Vec<Num<'b>> {
        let n = b.len();
        // Reversing the equations and the unknowns makes a lower triangle an upper one.
        let place = |i: usize| if self.is_lower() { n - 1 - i } else { i };
        let entry = |i, j| a.entry(&if self.is_transposed { [j, i] } else { [i, j] });
        let row = |i| {
            (0..n)
                .map(|j| entry(place(i), place(j)))
                .chain([b[place(i)]])
                .collect()
        };
        let mut rows: Vec<Vec<Num>> = (0..n).map(row).collect();
        if self.part == Part::Whole {
            eliminate(&mut rows);
        }
        let mut x = b.to_vec();
        for (i, row) in rows.iter().enumerate().rev() {
            let rest = (i + 1..n)
                .rev()
                .fold(row[n], |rest, j| rest - row[j] * x[place(j)]);
            x[place(i)] = rest / row[i];
        }
        x
    }
}

/// Makes the leading square of these rows upper triangular, by partial pivoting without branches.
/// What lies below its diagonal is left stale. Gives the determinant of the swaps.
pub fn eliminate<'b>(rows: &mut [Vec<Num<'b>>]) -> Num<'b> {
    let mut parity = rows[0][0].b.num(1.0);
    for k in 0..rows.len() {
        let (top, below) = rows[k..].split_first_mut().expect("a row");
        for row in &mut *below {
            let swaps = row[k].abs().gt(top[k].abs());
            for (a, b) in top[k..].iter_mut().zip(&mut row[k..]) {
                (*a, *b) = (swaps.select(*b, *a), swaps.select(*a, *b));
            }
            parity = swaps.select(-parity, parity);
        }
        // Under a pivot of 0 there are only zeros, which must not become NaN.
        let pivot = top[k].eq(0.0).select(1.0, top[k]);
        for row in below {
            let factor = row[k] / pivot;
            (k + 1..row.len()).for_each(|j| row[j] = row[j] - factor * top[j]);
        }
    }
    parity
}

impl Rules for Solve {
    fn name(&self) -> &str {
        match self.part {
            Part::Whole => "solve",
            Part::Lower => "solve_lower",
            Part::Upper => "solve_upper",
        }
    }

    fn builtin(&self) -> Option<Builtin> {
        let algorithm = match self.part {
            Part::Whole => Algorithm::Solve,
            Part::Lower => Algorithm::SolveLower,
            Part::Upper => Algorithm::SolveUpper,
        };
        Some(algorithm.transposing([self.is_transposed, false]))
    }

    fn unfold<'b>(&self, site: &Site<'b>, _: &Situation) -> Code<'b> {
        let (&[.., a, b], shape) = (&site.args[..], &site.shapes[0]) else {
            unreachable!("the operands of a solve");
        };
        let Some(n) = shape[0].small() else {
            return Ok(None);
        };
        let solution = |column: &[Num<'b>]| {
            let side = (0..n).map(|i| b.at(&[&[site.b.int(i)], column].concat()));
            self.written_out(a, &side.collect::<Vec<_>>())
        };
        let Some(&count) = shape.get(1) else {
            return Ok(Some(vec![site.b.vector(&solution(&[]))]));
        };
        let columns = match count.small() {
            Some(count) => {
                let columns: Vec<_> = (0..count).map(|j| solution(&[site.b.int(j)])).collect();
                site.b.matrix(&columns)
            }
            None => {
                let column = |j| [site.b.vector(&solution(&[j]))];
                count.repeat([Output::rows(&vars(&shape[..1]))], column)[0]
            }
        };
        Ok(Some(vec![columns.transposed()]))
    }

    fn surrogate<'b>(&self, site: &Site<'b>, held: &[Num<'b>]) -> Code<'b> {
        let &[ref factors @ .., a, b] = &site.args[..] else {
            unreachable!("the operands of a solve");
        };
        let by_matrix = || vec![self.call(factors, a.held(), b.minus(self.apply(a, held[0])))];
        Ok(site.active[factors.len()].then(by_matrix))
    }

    fn direct_rule<'b>(
        &self,
        site: &Site<'b>,
        _: &[Num<'b>],
        mode: Mode,
        seeds: &[Num<'b>],
    ) -> Result<Vec<Num<'b>>> {
        let &[ref factors @ .., a, _] = &site.args[..] else {
            unreachable!("the operands of a solve");
        };
        let is_transposed = self.is_transposed != (mode == Mode::Reverse);
        let solve = Self {
            is_transposed,
            ..*self
        };
        Ok(vec![solve.call(factors, a, seeds[0])])
    }
}
