//! Formulas on whole vectors and matrices, and the checks that operations start with.

use cotangent_runtime::{Algorithm, Builtin};

use super::external::{Code, Rules, Site, vars};
use crate::builder::library::formula::Num;
use crate::builder::{Builder, Domain, Term};
use crate::error::Result;
use crate::ir::{Failure, Mode, Output, Prim, Scalar, Situation, Var};

/// The most rows of a matrix of constant size whose operations are written out as scalars.
const SMALL: i64 = 6;
/// The most regions that one of these operations opens, its derivatives aside.
const DEPTH: usize = 6;

impl Builder {
    pub(super) fn nums(&self, vars: &[Var]) -> Vec<Num<'_>> {
        vars.iter().map(|&var| self.num(var)).collect()
    }

    pub(super) fn int(&self, value: usize) -> Num<'_> {
        self.num(value as i64)
    }

    /// Operands with one kind of float and ranks in these ranges: that kind, and them as `f64`.
    pub(super) fn floats<const N: usize>(
        &self,
        what: &str,
        operands: [(&Term, [usize; 2]); N],
    ) -> Result<(Scalar, [Num<'_>; N])> {
        self.reserve_depth(DEPTH)?;
        let what = &format!("`{what}`");
        let scalar = self.scalar_of(what, Domain::Floats, operands[0].0)?;
        let mut wide = Vec::new();
        for (term, [lowest, highest]) in operands {
            if !(lowest..=highest).contains(&term.ty.rank()) {
                let expected = match lowest == highest {
                    true => format!("rank {lowest}"),
                    false => format!("rank {lowest} to {highest}"),
                };
                return Err(self.mismatch(what, &expected, &term.ty));
            }
            if term.ty.element().as_scalar() != Some(scalar) {
                return Err(self.mismatch(what, &format!("`{scalar}`"), &term.ty));
            }
            wide.push(self.num(self.cast(term, Scalar::F64)?.var()));
        }
        Ok((scalar, std::array::from_fn(|k| wide[k])))
    }

    /// A square matrix of floats: its kind, itself as `f64`, and its rows.
    pub(super) fn square(&self, what: &str, a: &Term) -> Result<(Scalar, Num<'_>, Num<'_>)> {
        let (scalar, [a]) = self.floats(what, [(a, MATRIX)])?;
        Ok((scalar, a, a.require_square(what)))
    }

    /// The vector of these elements, of which there is at least one.
    pub(super) fn vector(&self, elements: &[Num]) -> Num<'_> {
        self.num(self.emit(|e| e.prim(Prim::Pack, &vars(elements))))
    }

    /// The matrix of these rows, of which neither is empty.
    pub(super) fn matrix(&self, rows: &[Vec<Num>]) -> Num<'_> {
        let flat = self.vector(&rows.concat());
        let args = [flat, self.int(rows.len()), self.int(rows[0].len())];
        self.num(self.emit(|e| e.prim(Prim::Reshape, &vars(&args))))
    }

    /// An array of this shape, from its element at given indices.
    pub(super) fn shaped<'b>(
        &'b self,
        shape: &[Num<'b>],
        element: &dyn Fn(&[Num<'b>]) -> Num<'b>,
    ) -> Num<'b> {
        let Some((count, rest)) = shape.split_first() else {
            return element(&[]);
        };
        let row = |i| [self.shaped(rest, &|more| element(&[&[i], more].concat()))];
        count.repeat([Output::rows(&vars(rest))], row)[0]
    }
}

pub const SCALAR: [usize; 2] = [0, 0];
pub const VECTOR: [usize; 2] = [1, 1];
pub const MATRIX: [usize; 2] = [2, 2];
pub const VECTOR_OR_MATRIX: [usize; 2] = [1, 2];

impl<'b> Num<'b> {
    /// This `f64` or array of them as a finished term of floats of this kind.
    pub(super) fn narrowed(self, scalar: Scalar) -> Result<Term> {
        self.b.reserve(0)?;
        self.b.cast(&self.term(), scalar)
    }

    pub(super) fn shape(self) -> Vec<Self> {
        self.b.nums(&self.b.emit(|e| e.dims(self.var)))
    }

    pub(super) fn rows(self) -> Self {
        self.shape()[0]
    }

    pub(super) fn columns(self) -> Self {
        self.shape()[1]
    }

    /// This size, if it is a small constant.
    pub(super) fn small(self) -> Option<usize> {
        let size = self.b.emit(|e| e.vars.int(self.var))?;
        (1..=SMALL).contains(&size).then_some(size as usize)
    }

    /// The element at constant indices.
    pub(super) fn entry(self, indices: &[usize]) -> Self {
        self.at(&indices.iter().map(|&i| self.b.int(i)).collect::<Vec<_>>())
    }

    /// The rows of a matrix with so many rows and columns.
    pub(super) fn entries(self, n: usize) -> Vec<Vec<Self>> {
        let row = |i| (0..n).map(|j| self.entry(&[i, j])).collect();
        (0..n).map(row).collect()
    }

    /// A matrix with this many rows.
    pub(super) fn grid(self, columns: Self, element: impl Fn(Self, Self) -> Self) -> Self {
        self.b.shaped(&[self, columns], &|at| element(at[0], at[1]))
    }

    /// The identity matrix with this many rows.
    pub(super) fn eye(self) -> Self {
        self.grid(self, |i, j| i.eq(j).select(1.0, 0.0))
    }

    /// An array of this one's shape, from each element and its indices.
    pub(super) fn mapped(self, element: impl Fn(Self, &[Self]) -> Self) -> Self {
        self.b.shaped(&self.shape(), &|at| element(self.at(at), at))
    }

    pub(super) fn minus(self, other: Self) -> Self {
        self.mapped(|x, at| x - other.at(at))
    }

    pub(super) fn plus(self, other: Self) -> Self {
        self.mapped(|x, at| x + other.at(at))
    }

    pub(super) fn transposed(self) -> Self {
        self.columns().grid(self.rows(), |i, j| self.at(&[j, i]))
    }

    /// The lower or the upper triangle, with zeros elsewhere.
    pub(super) fn triangle(self, is_lower: bool) -> Self {
        let [low, high] = [usize::from(is_lower), usize::from(!is_lower)];
        self.mapped(|x, at| at[low].le(at[high]).select(x, 0.0))
    }

    /// The symmetric matrix with this one's lower triangle.
    pub(super) fn symmetric(self) -> Self {
        let n = self.rows();
        n.grid(n, |i, j| j.le(i).select(self.at(&[i, j]), self.at(&[j, i])))
    }

    /// The largest of this many `f64`s. It has no derivative.
    pub(super) fn largest(self, term: impl FnOnce(Self) -> Self) -> Self {
        self.repeat([Output::Max], |i| [term(i).frozen()])[0]
    }

    /// A constant to every derivative.
    pub(super) fn frozen(self) -> Self {
        let stop = |x: Self| self.b.emit(|e| e.prim(Prim::StopGradient, &[x.var]));
        self.mapped(|x, _| self.b.num(stop(x)))
    }

    /// In a surrogate, a constant to the derivative being taken.
    pub(super) fn held(self) -> Self {
        self.b.num(self.b.emit(|e| e.attach(self.var, None)))
    }

    pub(super) fn is_finite(self) -> Self {
        self.abs().lt(f64::INFINITY)
    }

    /// Fails when the program runs unless this size is the other.
    pub(super) fn require_size(self, other: Self, what: &str) {
        self.b.require_equal_dims(what, &[self.var], &[other.var]);
    }

    /// The rows of a matrix, which must be as many as its columns.
    pub(super) fn require_square(self, what: &str) -> Self {
        let what = format!("the rows and columns of `{what}`");
        self.rows().require_size(self.columns(), &what);
        self.rows()
    }

    /// Fails with this message when the program runs, unless this condition holds.
    pub(super) fn or_fail(self, message: &str) {
        self.b.emit(|e| {
            let zero = e.constant(0_i64);
            let failing = e.region(|e| {
                e.check(Failure::Raised(message.into()), zero, zero);
                Vec::new()
            });
            e.branch(self.var, Default::default(), failing);
        });
    }

    /// The product of matrices.
    pub(super) fn times(self, other: Self) -> Self {
        Product([false, false]).of(self, other)
    }

    /// The product of this matrix's transpose and another.
    pub(super) fn transposed_times(self, other: Self) -> Self {
        Product([true, false]).of(self, other)
    }

    /// The product of this matrix and another's transpose.
    pub(super) fn times_transposed(self, other: Self) -> Self {
        Product([false, true]).of(self, other)
    }
}

/// A product of matrices, with each transposed or not. As loops, it would reach `gemm` only if no
/// mask or scaling were fused into it.
#[derive(Clone, Copy)]
pub struct Product(pub [bool; 2]);

impl Product {
    pub fn of<'b>(self, left: Num<'b>, right: Num<'b>) -> Num<'b> {
        let [first, second] = self.0.map(usize::from);
        let shape = [left.shape()[first], right.shape()[1 - second]];
        let inner = left.shape()[1 - first];
        let call = left.b.external(self, &[inner], &[left, right]);
        call.floats(&shape).result()
    }

    /// The same as loops, which tell an absent element from a zero.
    pub fn by_loops<'b>(self, shape: [Num<'b>; 3], factors: [Num<'b>; 2]) -> Num<'b> {
        let read = |k: usize, i, j| factors[k].at(&if self.0[k] { [j, i] } else { [i, j] });
        shape[0].grid(shape[1], |i, j| {
            shape[2].sum(|k| read(0, i, k) * read(1, k, j))
        })
    }
}

impl Rules for Product {
    fn name(&self) -> &str {
        "matmul"
    }

    fn builtin(&self) -> Option<Builtin> {
        Some(Algorithm::Product.transposing(self.0))
    }

    fn unfold<'b>(&self, site: &Site<'b>, _: &Situation) -> Code<'b> {
        let shape = [site.shapes[0][0], site.shapes[0][1], site.args[0]];
        let is_small = shape.iter().all(|size| size.small().is_some());
        Ok(is_small.then(|| vec![self.by_loops(shape, [site.args[1], site.args[2]])]))
    }

    fn surrogate<'b>(&self, _: &Site<'b>, _: &[Num<'b>]) -> Code<'b> {
        Ok(None)
    }

    fn direct_rule<'b>(
        &self,
        site: &Site<'b>,
        _: &[Num<'b>],
        mode: Mode,
        seeds: &[Num<'b>],
    ) -> Result<Vec<Num<'b>>> {
        let (left, right, [first, second]) = (site.args[1], site.args[2], self.0);
        let active = [1, 2].into_iter().filter(|&k| site.active[k]);
        if mode == Mode::Forward {
            let terms = active.zip(seeds).map(|(k, &tangent)| match k {
                1 => self.of(tangent, right),
                _ => self.of(left, tangent),
            });
            return Ok(terms.reduce(Num::plus).into_iter().collect());
        }
        let cotangent = |k| match (k, first, second) {
            (1, false, _) => Self([false, !second]).of(seeds[0], right),
            (1, true, _) => Self([second, true]).of(right, seeds[0]),
            (_, _, false) => Self([!first, false]).of(left, seeds[0]),
            (_, _, true) => Self([true, first]).of(seeds[0], left),
        };
        Ok(active.map(cotangent).collect())
    }
}
