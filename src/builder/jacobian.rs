//! Dense Jacobians and Hessians, of and by values of any type.
//!
//! The Jacobian of `y` by `x` is `y` with each float replaced by that float's gradient, which has
//! the type of `x`. Where an array of floats would thus become an array of arrays, it gains their
//! axes instead, so that the Jacobian of a vector by a vector is a matrix.

use super::function::Lambda;
use super::{Builder, Term, Ty};
use crate::error::Result;
use crate::ir::{Binary, Emitter, Literal, Mode, Prim, Renamer, Scalar, Var};

/// One float of a term: its leaf, and its indices in that leaf through all nesting.
#[derive(Clone, Default)]
struct Place {
    leaf: usize,
    indices: Vec<Var>,
}

type Replace<'a> = &'a mut dyn FnMut(&Place) -> Result<Term>;

/// Linear values in the shape of `leaf`, all absent but for a 1 at the indices `hot`.
fn one_hot(e: &mut Emitter, leaf: Var, hot: &[Var], so_far: Option<Var>) -> Var {
    if e.ty(leaf).is_scalar() {
        let one = e.constant(1.0);
        let present = e.prim(Prim::Inject, &[one]);
        let Some(is_hot) = so_far else { return present };
        let absent = e.prim(Prim::Zero, &[]);
        return e.select(is_hot, present, absent);
    }
    let dims = e.dims(leaf);
    let (here, deeper) = hot.split_at(dims.len());
    e.build(&dims, &mut |e, indices| {
        let mut is_hot = so_far;
        for (&index, &hot) in indices.iter().zip(here) {
            let same = e.binary(Binary::Eq, index, hot);
            is_hot = Some(is_hot.map_or(same, |before| e.binary(Binary::And, before, same)));
        }
        let element = e.index(leaf, indices);
        one_hot(e, element, deeper, is_hot)
    })
}

/// The scalar at these indices, through all nesting.
fn descend(e: &mut Emitter, mut leaf: Var, mut indices: &[Var]) -> Var {
    while !indices.is_empty() {
        let (here, deeper) = indices.split_at(e.ty(leaf).rank());
        (leaf, indices) = (e.index(leaf, here), deeper);
    }
    leaf
}

impl Builder {
    /// Gives `(y, jacobian)`, by whichever mode needs fewer passes.
    pub fn jacobian(
        &self,
        at: &Term,
        f: impl FnOnce(Term) -> Result<Term>,
    ) -> Result<(Term, Term)> {
        let function = self.function_at(at, f)?;
        let y = self.inline(&function, &self.float_leaves(at))?;
        let by_columns = || self.jacobian_by_columns(&function, at, &y);
        let by_rows = || self.jacobian_by_rows(&function, at, &y);
        let jacobian = if at.ty.as_scalar().is_some() {
            by_columns()?
        } else if y.ty.as_scalar().is_some() {
            by_rows()?
        } else {
            let is_tall = self.operate(Binary::Le, self.count_floats(at)?, self.count_floats(&y)?);
            self.branch_on(is_tall, by_columns, by_rows)?
        };
        Ok((y, jacobian))
    }

    /// Gives `(y, hessian)`, by forward over reverse. By symmetry, each column is stored as a row.
    pub fn hessian(&self, at: &Term, f: impl FnOnce(Term) -> Result<Term>) -> Result<(Term, Term)> {
        let function = self.function_at(at, f)?;
        self.require_float_result("hessian", &function.result)?;
        let y = self.inline(&function, &self.float_leaves(at))?;
        let gradient = self.function_at(at, |x| {
            let again = |x: Term| self.inline(&function, &self.float_leaves(&x));
            Ok(self.value_and_grad(&x, again)?.1)
        })?;
        let hessian = self.replace_floats(at, &self.dims(at), &Place::default(), &mut |place| {
            self.totals_like(at, &self.pass(Mode::Forward, &gradient, at, at, place)?)
        })?;
        Ok((y, hessian))
    }

    /// The linear values that one pass derives from a seed at one place of `seeded`.
    fn pass(
        &self,
        mode: Mode,
        function: &Lambda,
        at: &Term,
        seeded: &Term,
        hot: &Place,
    ) -> Result<Vec<Var>> {
        self.reserve_copy(&function.region)?;
        let seed = |(k, &leaf): (usize, &Var)| {
            self.emit(|e| match k == hot.leaf {
                true => one_hot(e, leaf, &hot.indices, None),
                false => e.map_scalars(&[leaf], &mut |e, _| e.prim(Prim::Zero, &[])),
            })
        };
        let floats = seeded.leaves.iter().enumerate();
        let seeds = floats
            .filter(|(_, leaf)| self.holds_floats(**leaf))
            .map(seed)
            .collect();
        let copy = Lambda {
            region: self.emit(|e| Renamer::default().copy_region(&mut e.vars, &function.region)),
            result: function.result.clone(),
        };
        Ok(self.derive(mode, copy, at, seeds).1)
    }

    fn jacobian_by_rows(&self, function: &Lambda, x: &Term, y: &Term) -> Result<Term> {
        let mode = match y.ty {
            Ty::Scalar(_) => Mode::Reverse,
            _ => Mode::ReverseRepeatedly,
        };
        self.replace_floats(y, &self.dims(x), &Place::default(), &mut |place| {
            self.totals_like(x, &self.pass(mode, function, x, y, place)?)
        })
    }

    fn jacobian_by_columns(&self, function: &Lambda, x: &Term, y: &Term) -> Result<Term> {
        let top = Place::default();
        let column_ty = widened(&y.ty);
        let columns = self.replace_floats(x, &self.dims(y), &top, &mut |place| {
            let linear = self.pass(Mode::Forward, function, x, x, place)?;
            let totals = linear
                .iter()
                .map(|&leaf| self.emit(|e| e.total(leaf, Scalar::F64)));
            let column = self.derivative_like(y, &totals.collect::<Vec<_>>())?;
            self.term(column_ty.clone(), column.leaves)
        })?;
        // In `columns`, each float leaf of `x` has become all the leaves of `y`.
        let mut first_leaves = vec![0];
        for (k, &leaf) in x.leaves.iter().enumerate() {
            let width = if self.holds_floats(leaf) {
                y.leaves.len()
            } else {
                1
            };
            first_leaves.push(first_leaves[k] + width);
        }
        self.replace_floats(y, &self.dims(x), &top, &mut |output| {
            self.replace_floats(x, &[], &top, &mut |input| {
                let leaf = columns.leaves[first_leaves[input.leaf] + output.leaf];
                let indices = [&input.indices[..], &output.indices].concat();
                let scalar = self.emit(|e| e.ty(x.leaves[input.leaf]).scalar());
                self.narrow(scalar, self.emit(|e| descend(e, leaf, &indices)))
            })
        })
    }

    /// The term, which stands at `place`, with each float replaced and each other scalar zero.
    /// `inner` holds the sizes of the replacements, if they are arrays.
    fn replace_floats(
        &self,
        term: &Term,
        inner: &[Var],
        place: &Place,
        replace: Replace,
    ) -> Result<Term> {
        let mut next = place.clone();
        next.leaf += term.ty.own_leaves();
        match &term.ty {
            Ty::Scalar(scalar) if scalar.is_float() => replace(place),
            Ty::Scalar(scalar) => Ok(self.constant(Literal::zero(*scalar))),
            Ty::Array(element, _) => {
                let merges = element.as_scalar().is_some_and(Scalar::is_float);
                let block = if merges { inner } else { &[] };
                self.tabulate_blocks(&self.dims(term), block, &mut |at| {
                    next.indices = [&place.indices, at].concat();
                    self.replace_floats(&self.read(term, at), inner, &next, replace)
                })
            }
            Ty::Tuple(_) => {
                let mut parts = Vec::new();
                for part in term.children() {
                    parts.push(self.replace_floats(&part, inner, &next, replace)?);
                    next.leaf += part.leaves.len();
                }
                Ok(self.tuple(&parts))
            }
            Ty::Option(_) | Ty::Either(_) => {
                let (mut leaves, mut types) = (vec![term.var()], Vec::new());
                for (payload, tag) in term.children().iter().zip([true, false]) {
                    let (used, ty) = self.enclose(Vec::new(), || {
                        self.replace_floats(payload, inner, &next, replace)
                    })?;
                    let (unused, _) = self.enclose(Vec::new(), || Ok(self.placeholder(&ty)))?;
                    let (then, otherwise) = if tag { (used, unused) } else { (unused, used) };
                    leaves.extend(self.emit(|e| e.branch(term.var(), then, otherwise)));
                    next.leaf += payload.leaves.len();
                    types.push(ty);
                }
                self.term(term.ty.with_children(types), leaves)
            }
        }
    }

    fn count_floats(&self, term: &Term) -> Result<Var> {
        let counts = self
            .float_leaves(term)
            .into_iter()
            .map(|leaf| self.count_scalars(leaf));
        Ok(self.add_up(counts.collect::<Result<Vec<_>>>()?))
    }

    fn count_scalars(&self, leaf: Var) -> Result<Var> {
        let dims = self.emit(|e| e.dims(leaf));
        if !self.emit(|e| e.ty(leaf).is_nested()) {
            return Ok(self.volume(&dims));
        }
        self.sum_over(&dims, Scalar::I64, &mut |at| {
            self.count_scalars(self.emit(|e| e.index(leaf, at)))
        })
    }
}

/// The type with `f64` for every float.
fn widened(ty: &Ty) -> Ty {
    match ty {
        Ty::Scalar(Scalar::F32) => Ty::F64,
        _ => ty.with_children(ty.children().iter().map(widened).collect()),
    }
}
