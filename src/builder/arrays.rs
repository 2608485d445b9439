//! Making, reading and writing arrays.

use super::scalar::Domain;
use super::{BinaryOp, Builder, Term, Ty};
use crate::error::Result;
use crate::ir::{Binary, Failure, Output, Prim, Scalar, Var};

type Element<'a> = &'a mut dyn FnMut(&[Var]) -> Result<Term>;

impl Builder {
    /// Applies a primitive to each leaf of an array, with these further operands.
    pub(super) fn each_leaf(&self, prim: Prim, array: &Term, operands: &[Var]) -> Vec<Var> {
        let apply = |&leaf| self.emit(|e| e.prim(prim.clone(), &[&[leaf], operands].concat()));
        array.leaves.iter().map(apply).collect()
    }

    /// An element or a row, at no more indices than the array has axes.
    pub(super) fn read(&self, array: &Term, indices: &[Var]) -> Term {
        if indices.is_empty() {
            return array.clone();
        }
        Term {
            ty: Ty::array(array.ty.element().clone(), array.ty.rank() - indices.len()),
            leaves: self.each_leaf(Prim::Index, array, indices),
        }
    }

    /// An array of these sizes, from its element at given indices. No sizes give the element.
    pub(super) fn tabulate(&self, dims: &[Var], element: Element) -> Result<Term> {
        self.tabulate_blocks(dims, &[], element)
    }

    /// As `tabulate`, but each `block` is an array of the sizes `inner`, which become further axes.
    pub(super) fn tabulate_blocks(
        &self,
        dims: &[Var],
        inner: &[Var],
        block: Element,
    ) -> Result<Term> {
        let Some((&count, rest)) = dims.split_first() else {
            return block(&[]);
        };
        let row_dims = [rest, inner].concat();
        self.require_rank(row_dims.len() + 1)?;
        let (leaves, row) = self.gather(count, Output::rows(&row_dims), |i| {
            self.tabulate_blocks(rest, inner, &mut |more| block(&[&[i], more].concat()))
        })?;
        let ty = match row_dims.len() {
            0 => Ty::array(row, 1),
            rank => Ty::array(row.element().clone(), rank + 1),
        };
        self.term(ty, leaves)
    }

    /// The literal `[a, b, c]`.
    pub fn array(&self, element: &Ty, elements: &[Term]) -> Result<Term> {
        let ty = Ty::array(element.clone(), 1);
        if elements.is_empty() {
            return Ok(self.placeholder(&ty));
        }
        for term in elements {
            self.expect("an array's element", element, term)?;
        }
        let pack = |leaf: usize| {
            let column: Vec<Var> = elements.iter().map(|term| term.leaves[leaf]).collect();
            self.emit(|e| e.prim(Prim::Pack, &column))
        };
        self.term(ty, (0..element.width()).map(pack).collect())
    }

    pub fn build(
        &self,
        sizes: &[Term],
        mut element: impl FnMut(&[Term]) -> Result<Term>,
    ) -> Result<Term> {
        self.tabulate(&self.sizes(sizes)?, &mut |indices| {
            element(&indices.iter().copied().map(Term::int).collect::<Vec<_>>())
        })
    }

    pub fn range(&self, count: &Term) -> Result<Term> {
        self.tabulate(&[self.size(count)?], &mut |i| Ok(Term::int(i[0])))
    }

    pub fn replicate(&self, count: &Term, element: &Term) -> Result<Term> {
        self.tabulate(&[self.size(count)?], &mut |_| Ok(element.clone()))
    }

    pub fn map(&self, array: &Term, mut f: impl FnMut(Term) -> Result<Term>) -> Result<Term> {
        let dims = self.array_dims("`map`", array)?;
        self.tabulate(&dims, &mut |indices| f(self.read(array, indices)))
    }

    pub fn zip(&self, a: &Term, b: &Term) -> Result<Term> {
        let rank = self.array_dims("`zip`", a)?.len();
        self.require_same_dims("the arrays of `zip`", a, b)?;
        let pair = Ty::tuple([a, b].map(|array| array.ty.element().clone()));
        self.term(Ty::array(pair, rank), [&a.leaves[..], &b.leaves].concat())
    }

    /// Indices into the array, as `i64`s. Those of a row are checked here, because reading only
    /// its shape, or nothing of it, must fail too.
    fn indices(&self, array: &Term, indices: &[Term]) -> Result<Vec<Var>> {
        let (count, rank) = (indices.len(), array.ty.rank());
        if count == 0 || count > rank {
            let ty = &array.ty;
            return Err(self.error(format!(
                "`{ty}` has rank {rank}, but {count} indices are given"
            )));
        }
        let indices = indices.iter().map(|index| self.integer("an index", index));
        let indices = indices.collect::<Result<Vec<_>>>()?;
        if count < rank {
            for (&index, size) in indices.iter().zip(self.dims(array)) {
                self.check(Failure::Index, index, size);
            }
        }
        Ok(indices)
    }

    /// An element, or with fewer indices than axes a row.
    pub fn index(&self, array: &Term, indices: &[Term]) -> Result<Term> {
        let part = self.read(array, &self.indices(array, indices)?);
        self.term(part.ty, part.leaves)
    }

    pub fn slice(&self, array: &Term, from: &Term, to: &Term) -> Result<Term> {
        let length = self.array_dims("`slice`", array)?[0];
        let (from, to) = (self.size(from)?, self.integer("a slice's end", to)?);
        self.check(Failure::SliceReversed, from, to);
        self.check(Failure::SliceEnd, to, length);
        self.term(
            array.ty.clone(),
            self.each_leaf(Prim::Slice, array, &[from, to]),
        )
    }

    pub fn reshape(&self, array: &Term, sizes: &[Term]) -> Result<Term> {
        let old = self.array_dims("`reshape`", array)?;
        let new = self.sizes(sizes)?;
        self.check(
            Failure::Reshape,
            self.volume(&old),
            self.saturating_volume(&new),
        );
        let ty = Ty::array(array.ty.element().clone(), new.len());
        self.term(ty, self.each_leaf(Prim::Reshape, array, &new))
    }

    /// The product of the sizes, or `i64::MAX` where it might wrap. No array is that long.
    fn saturating_volume(&self, dims: &[Var]) -> Var {
        let exact = self.volume(dims);
        if dims.len() == 1 {
            return exact;
        }
        let floats = dims.iter().map(|&n| self.emit(|e| e.cast(Scalar::F64, n)));
        let estimate = floats.reduce(|a, b| self.operate(Binary::Mul, a, b));
        let estimate = estimate.expect("there are sizes");
        let wraps = self.operate(Binary::Lt, self.literal(9e18), estimate);
        self.select(wraps, self.literal(i64::MAX), exact)
    }

    pub fn transpose(&self, matrix: &Term) -> Result<Term> {
        let [rows, columns] = self.dims_of_rank("`transpose`", matrix)?;
        self.tabulate(&[columns, rows], &mut |at| {
            Ok(self.read(matrix, &[at[1], at[0]]))
        })
    }

    pub fn concat(&self, a: &Term, b: &Term) -> Result<Term> {
        let mut dims = self.array_dims("`concat`", a)?;
        self.expect("the second array of `concat`", &a.ty, b)?;
        let (split, other) = (dims[0], self.dims(b));
        self.require_equal_dims("the rows of `concat`", &dims[1..], &other[1..]);
        dims[0] = self.operate(Binary::Add, split, other[0]);
        self.tabulate(&dims, &mut |at| {
            let in_first = self.operate(Binary::Lt, at[0], split);
            let from_second = || {
                let row = self.operate(Binary::Sub, at[0], split);
                Ok(self.read(b, &[&[row], &at[1..]].concat()))
            };
            self.branch_on(in_first, || Ok(self.read(a, at)), from_second)
        })
    }

    pub fn stack(&self, rows: &Term) -> Result<Term> {
        let dims = self.dims(rows);
        let row_ty = rows.ty.element();
        if dims.is_empty() || row_ty.rank() == 0 {
            return Err(self.mismatch("`stack`", "an array of arrays", &rows.ty));
        }
        let zero = self.literal(0i64);
        let has_rows = self.operate(Binary::Lt, zero, self.volume(&dims));
        let sizes =
            |dims: Vec<Var>| Ok(self.tuple(&dims.into_iter().map(Term::int).collect::<Vec<_>>()));
        let of_first = || sizes(self.dims(&self.read(rows, &vec![zero; dims.len()])));
        let inner = self.branch_on(has_rows, of_first, || sizes(vec![zero; row_ty.rank()]))?;
        let stacked = self.tabulate_blocks(&dims, &inner.leaves, &mut |at| {
            let row = self.read(rows, at);
            self.require_equal_dims("the rows of `stack`", &inner.leaves, &self.dims(&row));
            Ok(row)
        })?;
        self.0
            .borrow_mut()
            .stacked
            .insert(stacked.var(), dims.len());
        Ok(stacked)
    }

    /// If the term is the result of a `stack`, the rank of the array of rows.
    pub(super) fn stacked_axes(&self, term: &Term) -> Option<usize> {
        let axes = self.0.borrow().stacked.get(&term.var()).copied();
        axes.filter(|_| term.ty.rank() > 0)
    }

    /// The array with an element replaced by a value of its type.
    pub(super) fn write(&self, array: &Term, indices: &[Var], value: &Term) -> Result<Term> {
        let update = |(&leaf, &new): (&Var, &Var)| {
            self.emit(|e| e.prim(Prim::Update, &[&[leaf], indices, &[new]].concat()))
        };
        let leaves = array.leaves.iter().zip(&value.leaves).map(update);
        self.term(array.ty.clone(), leaves.collect())
    }

    /// The array with an element, or with fewer indices than axes a row, replaced.
    pub fn update(&self, array: &Term, indices: &[Term], value: &Term) -> Result<Term> {
        let indices = self.indices(array, indices)?;
        let row_rank = array.ty.rank() - indices.len();
        let part = Ty::array(array.ty.element().clone(), row_rank);
        self.expect("the new value of `update`", &part, value)?;
        if row_rank == 0 {
            return self.write(array, &indices, value);
        }
        let row_dims = &self.dims(array)[indices.len()..];
        self.require_equal_dims(
            "the old and new rows of `update`",
            row_dims,
            &self.dims(value),
        );
        // The row may be a view of the very array that is about to be written in place.
        let copy = self.tabulate(row_dims, &mut |at| Ok(self.read(value, at)))?;
        self.write(array, &indices, &copy)
    }

    /// Adds `values[k]`, an element or a row, to `base[indices[k]]`. An index may be a tuple.
    pub fn scatter_add(&self, base: &Term, indices: &Term, values: &Term) -> Result<Term> {
        let dims = self.array_dims("`scatter_add`", base)?;
        self.scalar_of("`scatter_add`", Domain::Numbers, base)?;
        let [count] = self.dims_of_rank("the indices of `scatter_add`", indices)?;
        self.require_equal_dims(
            "the indices and values of `scatter_add`",
            &[count],
            &self.array_dims("the values of `scatter_add`", values)?[..1],
        );
        let row_dims = dims.get(indices.ty.element().width()..).unwrap_or(&[]);
        let expected = Ty::array(base.ty.element().clone(), 1 + row_dims.len());
        self.expect("the values of `scatter_add`", &expected, values)?;
        self.require_equal_dims(
            "the rows of `scatter_add`",
            row_dims,
            &self.dims(values)[1..],
        );
        self.carry(count, base, |total, k| {
            let place = self.indices(base, &self.spread(&self.read(indices, &[k])))?;
            self.carry_over(row_dims, &total, &mut |total, within| {
                let at = [&place, within].concat();
                let value = self.read(values, &[&[k], within].concat());
                let sum = self.binary(BinaryOp::Add, &self.read(&total, &at), &value)?;
                self.write(&total, &at, &sum)
            })
        })
    }

    /// Carries a state over every index of these sizes, in row-major order.
    pub(super) fn carry_over(
        &self,
        dims: &[Var],
        init: &Term,
        step: &mut dyn FnMut(Term, &[Var]) -> Result<Term>,
    ) -> Result<Term> {
        let Some((&count, rest)) = dims.split_first() else {
            return step(init.clone(), &[]);
        };
        self.carry(count, init, |state, i| {
            self.carry_over(rest, &state, &mut |state, more| {
                step(state, &[&[i], more].concat())
            })
        })
    }
}
