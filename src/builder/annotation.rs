//! Types with their sizes written out, as in `[f64; n, 3]`: finding the named sizes, and checking.

use super::{Builder, Term, Ty};
use crate::error::Result;
use crate::ir::{Binary, Prim, Scalar, Var};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Size {
    Any,
    Fixed(i64),
    /// An index into the function's list of size names.
    Named(usize),
}

/// A type, with a size for each axis of each array in it: outer ones first, then left to right.
#[derive(Clone, Copy)]
pub struct Annotation<'a> {
    pub ty: &'a Ty,
    pub sizes: &'a [Size],
}

/// The value of a size that no array shows.
const UNSHOWN: i64 = -1;

fn axes(ty: &Ty) -> usize {
    ty.rank() + ty.children().iter().map(axes).sum::<usize>()
}

impl<'a> Annotation<'a> {
    /// The sizes of the array itself, if it is one.
    pub fn own(self) -> &'a [Size] {
        &self.sizes[..self.ty.rank()]
    }

    pub fn children(self) -> impl Iterator<Item = Self> {
        let mut rest = &self.sizes[self.ty.rank()..];
        self.ty.children().iter().map(move |ty| {
            let sizes;
            (sizes, rest) = rest.split_at(axes(ty));
            Self { ty, sizes }
        })
    }

    pub fn element(self) -> Self {
        let (ty, sizes) = (self.ty.element(), &self.sizes[self.ty.rank()..]);
        Self { ty, sizes }
    }

    fn says_anything(self) -> bool {
        self.sizes.iter().any(|&size| size != Size::Any)
    }
}

/// What a check is about, and the names and values of the named sizes.
struct Subject<'a> {
    what: &'a str,
    named: &'a [(&'a str, Term)],
    /// Whether the checks need a witness.
    in_loop: bool,
}

impl Builder {
    /// The value of a named size: from an argument that always shows it if there is one, else
    /// from any that does so at run time, else 0.
    pub fn find_size(&self, name: usize, args: &[(&Term, Annotation)]) -> Result<Term> {
        let size = Size::Named(name);
        if let Some(found) = args
            .iter()
            .find_map(|&(arg, annotation)| self.always_shown(size, arg, annotation))
        {
            return Ok(Term::int(found));
        }
        let mut largest = self.literal(0i64);
        for &(arg, annotation) in args {
            largest = self.largest_shown(size, arg, annotation, None, largest)?;
        }
        Ok(Term::int(largest))
    }

    fn always_shown(&self, size: Size, term: &Term, annotation: Annotation) -> Option<Var> {
        if let Ty::Tuple(_) = term.ty {
            let mut parts = term.children().into_iter().zip(annotation.children());
            return parts.find_map(|(part, annotation)| self.always_shown(size, &part, annotation));
        }
        let axis = annotation.own().iter().position(|&own| own == size)?;
        let outer_axes = self.stacked_axes(term).unwrap_or(usize::MAX);
        (axis < outer_axes).then(|| self.dims(term)[axis])
    }

    /// `in_use` is the condition under which the term is not the payload of another variant.
    fn largest_shown(
        &self,
        size: Size,
        term: &Term,
        annotation: Annotation,
        in_use: Option<Var>,
        mut largest: Var,
    ) -> Result<Var> {
        if !annotation.sizes.contains(&size) {
            return Ok(largest);
        }
        if term.ty.rank() == 0 {
            for (k, (child, annotation)) in term
                .children()
                .iter()
                .zip(annotation.children())
                .enumerate()
            {
                largest = self.largest_shown(
                    size,
                    child,
                    annotation,
                    self.in_use(term, k, in_use),
                    largest,
                )?;
            }
            return Ok(largest);
        }
        let dims = self.dims(term);
        if let Some(axis) = annotation.own().iter().position(|&own| own == size) {
            let shown = self.unless_unused(in_use, dims[axis], self.literal(UNSHOWN));
            return Ok(self.operate(Binary::Max, largest, shown));
        }
        let found = self.carry_over(&dims, &Term::int(largest), &mut |largest, at| {
            let element = self.read(term, at);
            self.largest_shown(size, &element, annotation.element(), None, largest.var())
                .map(Term::int)
        })?;
        Ok(found.var())
    }

    /// The condition under which child `k` of a tuple or variant is in use.
    fn in_use(&self, parent: &Term, k: usize, parent_in_use: Option<Var>) -> Option<Var> {
        if let Ty::Tuple(_) = parent.ty {
            return parent_in_use;
        }
        let chosen = self.operate(Binary::Eq, parent.var(), self.literal(k == 0));
        Some(parent_in_use.map_or(chosen, |outer| self.operate(Binary::And, outer, chosen)))
    }

    fn unless_unused(&self, in_use: Option<Var>, value: Var, otherwise: Var) -> Var {
        in_use.map_or(value, |in_use| self.select(in_use, value, otherwise))
    }

    /// Checks a term's sizes at run time, and gives the term to use from here on.
    pub fn check_sizes(
        &self,
        what: &str,
        term: &Term,
        annotation: Annotation,
        named: &[(&str, Term)],
    ) -> Result<Term> {
        let subject = Subject {
            what,
            named,
            in_loop: false,
        };
        let term = self.with_rows_sized(&subject, term, annotation);
        self.keep(what, self.check_within(&subject, &term, annotation, None)?);
        self.term(term.ty, term.leaves)
    }

    fn expected(&self, subject: &Subject, size: Size) -> Option<Var> {
        match size {
            Size::Any => None,
            Size::Fixed(size) => Some(self.literal(size)),
            Size::Named(name) => Some(subject.named[name].1.var()),
        }
    }

    /// A `stack` of no rows does not show their sizes, so it takes them from the annotation.
    fn with_rows_sized(&self, subject: &Subject, term: &Term, annotation: Annotation) -> Term {
        let Some(outer) = self
            .stacked_axes(term)
            .filter(|_| annotation.says_anything())
        else {
            return term.clone();
        };
        let mut dims = self.dims(term);
        let is_empty = self.operate(Binary::Eq, self.volume(&dims[..outer]), self.literal(0i64));
        for (dim, &size) in dims.iter_mut().zip(annotation.own()).skip(outer) {
            if let Some(expected) = self.expected(subject, size) {
                *dim = self.select(is_empty, expected, *dim);
            }
        }
        let leaves = self.each_leaf(Prim::Reshape, term, &dims);
        let ty = term.ty.clone();
        Term { ty, leaves }
    }

    /// Emits the checks, and gives a witness of them.
    fn check_within(
        &self,
        subject: &Subject,
        term: &Term,
        annotation: Annotation,
        in_use: Option<Var>,
    ) -> Result<Var> {
        let mut witnesses = Vec::new();
        if !annotation.says_anything() {
            return Ok(self.add_up(witnesses));
        }
        if term.ty.rank() == 0 {
            for (k, (child, annotation)) in term
                .children()
                .iter()
                .zip(annotation.children())
                .enumerate()
            {
                witnesses.push(self.check_within(
                    subject,
                    child,
                    annotation,
                    self.in_use(term, k, in_use),
                )?);
            }
            return Ok(self.add_up(witnesses));
        }
        let dims = self.dims(term);
        for (&dim, &size) in dims.iter().zip(annotation.own()) {
            let Some(expected) = self.expected(subject, size) else {
                continue;
            };
            let found = self.unless_unused(in_use, dim, expected);
            let what = match size {
                Size::Named(name) => {
                    format!("{} and the size `{}`", subject.what, subject.named[name].0)
                }
                _ => format!("{} and its declared size", subject.what),
            };
            self.require_equal_dims(&what, &[found], &[expected]);
            if subject.in_loop {
                witnesses.push(self.operate(Binary::Sub, found, expected));
            }
        }
        if annotation.element().says_anything() {
            let subject = Subject {
                in_loop: true,
                ..*subject
            };
            witnesses.push(self.sum_over(&dims, Scalar::I64, &mut |at| {
                self.check_within(&subject, &self.read(term, at), annotation.element(), None)
            })?);
        }
        Ok(self.add_up(witnesses))
    }
}
