//! Sums of gradients over batches.

mod accumulate;

use std::borrow::Cow;
use std::{fmt, mem};

pub use accumulate::Slots;

use crate::trace::data::summable::{Extent, Extents, Summable};
use crate::{Data, Error, ErrorKind, Result};

/// A sum of gradients for one parameter, which may be any [`Data`].
/// It is unset until the first.
///
/// A slot takes only gradients of its parameter's shape: the same sizes, row by row in a ragged
/// array, and the same variant of every `Option` and [`Either`](crate::Either).
///
/// ```
/// use cotangent::prelude::*;
///
/// let loss = trace(|w: Vector, x: Vector| w.dot(x).powi(2))?;
/// let gradient = loss.wrt(|(w, _)| w).value_and_grad().compile()?;
///
/// let w = vec![1.0, 2.0];
/// let (mut total, mut slot) = (Slot::like(&0.0), Slot::like(&w));
/// let mut workspace = Workspace::new();
/// for x in [[1.0, 0.0], [0.0, 1.0]] {
///     gradient.accumulate(&mut workspace, (&w, x), (&mut total, &mut slot))?;
/// }
/// assert_eq!((total.get(), slot.get()), (Some(&5.0), Some(&vec![2.0, 4.0])));
/// # Ok::<(), cotangent::Error>(())
/// ```
#[derive(Clone)]
pub struct Slot<G> {
    shape: Vec<Extent>,
    /// While the slot is unset this is only memory, kept for a later call to reuse.
    sum: G,
    is_set: bool,
    /// Where a call builds its contribution, so that one that fails leaves the sum alone.
    pending: G,
}

impl<G: Data> Slot<G> {
    /// An unset slot with the shape of this parameter.
    pub fn like(parameter: &G) -> Self {
        let mut shape = Vec::new();
        parameter.extents(&mut |extent| shape.push(extent));
        Self {
            shape,
            sum: G::blank(),
            is_set: false,
            pending: G::blank(),
        }
    }

    /// The sum, unless the slot is unset.
    pub fn get(&self) -> Option<&G> {
        self.is_set.then_some(&self.sum)
    }

    /// The sum, or zeros of the parameter's shape if the slot is unset. It stays unset.
    pub fn get_or_zeros(&self) -> Cow<'_, G>
    where
        G: Clone,
    {
        let zeros = || Cow::Owned(G::zeros(&mut Extents::new(&self.shape)));
        self.get().map_or_else(zeros, Cow::Borrowed)
    }

    /// Moves the sum out, and leaves the slot unset.
    pub fn take(&mut self) -> Option<G> {
        mem::take(&mut self.is_set).then(|| mem::replace(&mut self.sum, G::blank()))
    }

    /// Makes the slot unset. It keeps its memory for the calls that follow.
    pub fn reset(&mut self) {
        self.is_set = false;
    }

    /// Moves the first contribution in without a copy, and adds a later one element by element.
    ///
    /// # Errors
    /// If its shape is another, even one with as many elements. The slot stays as it was.
    pub fn add(&mut self, mut contribution: G) -> Result<(), Refused<G>> {
        if let Err(error) = self.check(&contribution) {
            return Err(Refused {
                contribution,
                error,
            });
        }
        absorb(&mut self.sum, &mut self.is_set, &mut contribution);
        Ok(())
    }

    fn check(&self, contribution: &G) -> Result<()> {
        // Data of one type whose extents agree so far has the same kind of extent next, or none.
        let (mut expected, mut difference) = (self.shape.iter(), None);
        contribution.extents(&mut |found| {
            if difference.is_none() {
                let other = expected.next().filter(|&expected| *expected != found);
                difference = other.map(|expected| (expected, found));
            }
        });
        difference.map_or(Ok(()), |(expected, found)| {
            let message = format!("the gradient has {found} where its slot has {expected}");
            Err(Error::new(ErrorKind::Argument, message))
        })
    }
}

fn absorb<G: Summable>(sum: &mut G, is_set: &mut bool, contribution: &mut G) {
    match mem::replace(is_set, true) {
        true => sum.add_elements(contribution),
        false => mem::swap(sum, contribution),
    }
}

impl<G: Data + fmt::Debug> fmt::Debug for Slot<G> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("Slot").field(&self.get()).finish()
    }
}

/// A contribution that [`Slot::add`] refused. `?` turns it into its [`Error`].
#[non_exhaustive]
pub struct Refused<G> {
    /// The contribution, untouched.
    pub contribution: G,
    /// How its shape differs from the slot's.
    pub error: Error,
}

impl<G> From<Refused<G>> for Error {
    fn from(refused: Refused<G>) -> Self {
        refused.error
    }
}

impl<G> fmt::Display for Refused<G> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(&self.error, f)
    }
}

impl<G> fmt::Debug for Refused<G> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Debug::fmt(&self.error, f)
    }
}

impl<G> std::error::Error for Refused<G> {}
