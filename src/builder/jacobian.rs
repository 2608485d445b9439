//! Dense Jacobians and Hessians, of and by values of any type.
//!
//! The Jacobian of `y` by `x` is `y` with each float replaced by that float's gradient, which has
//! the type of `x`. Where an array of floats would thus become an array of arrays, it gains their
//! axes instead, so that the Jacobian of a vector by a vector is a matrix.

use super::function::Lambda;
use super::{Builder, Term, Ty};
use crate::error::Result;
use crate::ir::{Binary, Emitter, Literal, Mode, Output, Prim, Renamer, Scalar, Type, Var};

/// One float of a term: its leaf, and its indices in that leaf through all nesting.
#[derive(Clone, Default)]
struct Place {
    leaf: usize,
    indices: Vec<Var>,
}

type Replace<'a> = &'a mut dyn FnMut(&Place) -> Result<Term>;

/// The passes of one mode, each seeded at one float of a term.
struct Passes {
    value: Term,
    /// What they derive, a row a pass.
    derived: Vec<Var>,
    /// For each float leaf of the term, by its position, the pass of each float. With one pass,
    /// there are neither these nor rows.
    numbers: Vec<(usize, Var)>,
}

impl Passes {
    /// The leading index, if any, of what the pass for this float derived.
    fn row(&self, e: &mut Emitter, float: &Place) -> Option<Var> {
        let &(_, numbers) = self.numbers.iter().find(|pair| pair.0 == float.leaf)?;
        Some(descend(e, numbers, &float.indices))
    }
}

/// Counts the scalars of the part of `leaf` at `outer`, from `first`. Gives their numbers, in the
/// shape of that part, and the next number.
fn number(e: &mut Emitter, leaf: Var, outer: &[Var], first: Var) -> [Var; 2] {
    let dims = e.dims(leaf);
    if !e.ty(leaf).is_nested() {
        let (zero, one) = (e.constant(0_i64), e.constant(1_i64));
        let numbers = e.build(&dims, &mut |e, indices| {
            let axes = indices.iter().zip(&dims);
            let offset = axes.fold(zero, |offset, (&index, &size)| {
                let rows = e.binary(Binary::Mul, offset, size);
                e.binary(Binary::Add, rows, index)
            });
            e.binary(Binary::Add, first, offset)
        });
        let count = (dims.iter()).fold(one, |count, &size| e.binary(Binary::Mul, count, size));
        return [numbers, e.binary(Binary::Add, first, count)];
    }
    let Some((&count, rest)) = dims[outer.len()..].split_first() else {
        let element = e.index(leaf, outer);
        return number(e, element, &[], first);
    };
    let results = e.counted(count, |e, index| {
        let before = e.vars.fresh(Type::I64);
        let [row, after] = number(e, leaf, &[outer, &[index]].concat(), before);
        vec![
            (Output::rows(rest), row),
            (Output::carry(before, first), after),
        ]
    });
    [results[0], results[1]]
}

/// For each of `count` passes, linear values that are absent but for a 1 at that pass's number.
fn identity(e: &mut Emitter, numbers: Var, count: Var) -> Var {
    let (one, dims) = (e.constant(1.0), e.dims(numbers));
    let (present, absent) = (e.prim(Prim::Inject, &[one]), e.prim(Prim::Zero, &[]));
    e.counted(count, |e, pass| {
        let seed = e.map_scalars(&[numbers], &mut |e, number| {
            let is_hot = e.binary(Binary::Eq, number[0], pass);
            e.select(is_hot, present, absent)
        });
        vec![(Output::rows(&dims), seed)]
    })[0]
}

/// The part at these indices, through all nesting.
fn descend(e: &mut Emitter, mut leaf: Var, mut indices: &[Var]) -> Var {
    while !indices.is_empty() {
        let (here, deeper) = indices.split_at(e.ty(leaf).rank().min(indices.len()));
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
        let by_columns = || self.jacobian_by_columns(&function, at);
        let both = if at.ty.as_scalar().is_some() {
            by_columns()?
        } else {
            // Only the shape of this copy is used.
            let y = self.inline(&function, &self.float_leaves(at))?;
            let by_rows = || self.jacobian_by_rows(&function, at, &y);
            if y.ty.as_scalar().is_some() {
                by_rows()?
            } else {
                let [columns, rows] = [at, &y].map(|term| self.number_floats(term).1);
                self.branch_on(self.operate(Binary::Le, columns, rows), by_columns, by_rows)?
            }
        };
        Ok((self.field(&both, 0)?, self.field(&both, 1)?))
    }

    /// Gives `(y, hessian)`, by forward over reverse. By symmetry, each column is stored as a row.
    pub fn hessian(&self, at: &Term, f: impl FnOnce(Term) -> Result<Term>) -> Result<(Term, Term)> {
        let both = self.function_at(at, |x| {
            let function = self.function_at(&x, f)?;
            self.require_float_result("hessian", &function.result)?;
            let (y, gradient) = self.gradient_of(function, &x)?;
            Ok(self.tuple(&[y, gradient]))
        })?;
        let mut passes = self.passes(Mode::Forward, &both, at, at)?;
        passes.derived.remove(0);
        Ok((self.field(&passes.value, 0)?, self.rows(&passes, at, at)?))
    }

    fn passes(&self, mode: Mode, function: &Lambda, at: &Term, seeded: &Term) -> Result<Passes> {
        self.reserve_copy(&function.region)?;
        let (mut numbers, mut directions) = (Vec::new(), None);
        let seeds = if seeded.ty.as_scalar().is_some_and(Scalar::is_float) {
            self.seeds(&self.constant(1.0))
        } else {
            let count;
            (numbers, count) = self.number_floats(seeded);
            directions = Some(count);
            let seed = |&(_, numbers): &_| self.emit(|e| identity(e, numbers, count));
            numbers.iter().map(seed).collect()
        };
        let copy = Lambda {
            region: self.emit(|e| Renamer::default().copy_region(&mut e.vars, &function.region)),
            result: function.result.clone(),
        };
        let (value, derived) = self.derive(mode, copy, at, seeds, directions);
        Ok(Passes {
            value,
            derived,
            numbers,
        })
    }

    /// `seeded`, with each float replaced by what its pass derived, which has the type of `x`.
    fn rows(&self, passes: &Passes, seeded: &Term, x: &Term) -> Result<Term> {
        self.replace_floats(seeded, &self.dims(x), &Place::default(), &mut |float| {
            let linear: Vec<Var> = self.emit(|e| {
                let row = passes.row(e, float);
                let part = |&all: &Var| descend(e, all, row.as_slice());
                passes.derived.iter().map(part).collect()
            });
            self.totals_like(x, &linear)
        })
    }

    /// Gives the value and the Jacobian, as a pair.
    fn jacobian_by_rows(&self, function: &Lambda, x: &Term, y: &Term) -> Result<Term> {
        let passes = self.passes(Mode::Reverse, function, x, y)?;
        let jacobian = self.rows(&passes, &passes.value, x)?;
        Ok(self.tuple(&[passes.value, jacobian]))
    }

    /// Gives the value and the Jacobian, as a pair.
    fn jacobian_by_columns(&self, function: &Lambda, x: &Term) -> Result<Term> {
        let (passes, top) = (
            self.passes(Mode::Forward, function, x, x)?,
            Place::default(),
        );
        let y = &passes.value;
        let jacobian = self.replace_floats(y, &self.dims(x), &top, &mut |output| {
            let earlier = y.leaves[..output.leaf].iter();
            let columns = passes.derived[earlier.filter(|&&leaf| self.holds_floats(leaf)).count()];
            self.replace_floats(x, &[], &top, &mut |input| {
                let (scalar, total) = self.emit(|e| {
                    let indices = [passes.row(e, input).as_slice(), &output.indices].concat();
                    let linear = descend(e, columns, &indices);
                    (
                        e.ty(x.leaves[input.leaf]).scalar(),
                        e.total(linear, Scalar::F64),
                    )
                });
                self.narrow(scalar, total)
            })
        })?;
        Ok(self.tuple(&[passes.value, jacobian]))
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

    /// Each float leaf's position and the numbers of its floats, and the count of them all.
    fn number_floats(&self, term: &Term) -> (Vec<(usize, Var)>, Var) {
        let (mut all, mut next) = (Vec::new(), self.literal(0_i64));
        for (k, &leaf) in term.leaves.iter().enumerate() {
            if self.holds_floats(leaf) {
                let numbers;
                [numbers, next] = self.emit(|e| number(e, leaf, &[], next));
                all.push((k, numbers));
            }
        }
        (all, next)
    }
}
