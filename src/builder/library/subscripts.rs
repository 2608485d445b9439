//! Parts of an array that are chosen by ranges and by vectors of indices.

use crate::builder::{Builder, Term};
use crate::error::Result;
use crate::ir::{Binary, Failure, Var};

/// What is taken of one axis.
pub enum Subscript<T> {
    /// One index. The result lacks the axis.
    At(T),
    Range {
        from: Option<T>,
        to: Option<T>,
        is_inclusive: bool,
    },
    /// A vector of indices.
    Gather(T),
}

impl<T> Subscript<T> {
    pub fn index(&self) -> Option<&T> {
        match self {
            Self::At(index) => Some(index),
            _ => None,
        }
    }

    pub fn map<U>(&self, f: impl Fn(&T) -> U) -> Subscript<U> {
        match self {
            Self::At(index) => Subscript::At(f(index)),
            Self::Range {
                from,
                to,
                is_inclusive,
            } => Subscript::Range {
                from: from.as_ref().map(&f),
                to: to.as_ref().map(&f),
                is_inclusive: *is_inclusive,
            },
            Self::Gather(indices) => Subscript::Gather(f(indices)),
        }
    }
}

/// An axis of the array, by where its index comes from.
enum Axis<'a> {
    Fixed(Var),
    From(Var),
    Listed(&'a Term),
}

impl Builder {
    /// The first integer after a range that includes `last`. It saturates.
    pub fn range_end(&self, last: &Term) -> Result<Term> {
        let last = self.num(self.integer("the end of a range", last)?);
        Ok((last.min(i64::MAX - 1) + 1_i64).term())
    }

    /// The part at these subscripts, of which there are no more than axes, and not all are
    /// indices. A range after only indices is a view, and any other part is a new array.
    pub fn select_part(&self, array: &Term, subscripts: &[Subscript<Term>]) -> Result<Term> {
        let leading: Vec<Term> = subscripts
            .iter()
            .map_while(Subscript::index)
            .cloned()
            .collect();
        if !leading.is_empty() {
            return self.select_part(&self.index(array, &leading)?, &subscripts[leading.len()..]);
        }
        let (sizes, zero) = (self.dims(array), self.literal(0_i64));
        let (mut axes, mut dims) = (Vec::new(), Vec::new());
        for (subscript, &size) in subscripts.iter().zip(&sizes) {
            match subscript {
                Subscript::At(index) => {
                    let index = self.integer("an index", index)?;
                    self.check(Failure::Index, index, size);
                    axes.push(Axis::Fixed(index));
                }
                Subscript::Range {
                    from,
                    to,
                    is_inclusive,
                } => {
                    let from = from.as_ref().map_or(Ok(zero), |from| self.size(from))?;
                    let to = match to {
                        Some(last) if *is_inclusive => self.range_end(last)?.var(),
                        Some(to) => self.integer("the end of a range", to)?,
                        None => size,
                    };
                    if subscripts.len() == 1 {
                        return self.slice(array, &Term::int(from), &Term::int(to));
                    }
                    self.check(Failure::SliceReversed, from, to);
                    self.check(Failure::SliceEnd, to, size);
                    axes.push(Axis::From(from));
                    dims.push(self.operate(Binary::Sub, to, from));
                }
                Subscript::Gather(indices) => {
                    axes.push(Axis::Listed(indices));
                    dims.extend(self.dims(indices));
                }
            }
        }
        dims.extend(&sizes[axes.len()..]);
        axes.resize_with(sizes.len(), || Axis::From(zero));
        self.tabulate(&dims, &mut |at| {
            let mut at = at.iter().copied();
            let mut next = || at.next().expect("the result has this axis");
            let index = |axis: &Axis| match *axis {
                Axis::Fixed(index) => index,
                Axis::From(from) => self.operate(Binary::Add, next(), from),
                Axis::Listed(indices) => self.read_wide(indices, &[next()]),
            };
            Ok(self.read(array, &axes.iter().map(index).collect::<Vec<_>>()))
        })
    }
}
