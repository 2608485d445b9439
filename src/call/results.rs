//! Where a call's values lie among its words, the output buffers, and reading results.

use std::marker::PhantomData;

use super::place::{HEADER, stride};
use super::scratch::Scratch;
use super::view::Kind;
use super::{Primitive, View};
use crate::ir::{Program, Scalar, Type, Var};
use crate::lower::OUTPUT_BUFFER_WORDS;
use crate::{Error, ErrorKind, Result};

const NO_BUFFER: u64 = u64::MAX;

pub struct Leaf {
    pub ty: Type,
    /// The index of its first word.
    pub at: usize,
    /// For an array result, the index of the words that describe its output buffer.
    output_buffer: Option<usize>,
}

/// A result that is an array.
struct ArrayResult {
    at: usize,
    rank: usize,
    element_bytes: usize,
    /// The index of three words: the output buffer's address and count, and once the results are
    /// settled, whether the result is there.
    output_buffer: usize,
}

/// A call's words: the arguments, then the results, then the output buffers.
pub struct Layout {
    pub arguments: Vec<Leaf>,
    pub results: Vec<Leaf>,
    pub results_at: usize,
    pub word_count: usize,
    arrays: Vec<ArrayResult>,
    /// An array of arrays could point into an output buffer, so a function that returns one takes
    /// none.
    takes_output_buffers: bool,
}

impl Layout {
    pub fn new(program: &Program) -> Self {
        let lay_out = |vars: &[Var], next: &mut usize| -> Vec<Leaf> {
            let leaf = |&var| {
                let (ty, at) = (program.vars.ty(var).clone(), *next);
                *next += stride(&ty).div_ceil(8);
                let output_buffer = None;
                Leaf {
                    ty,
                    at,
                    output_buffer,
                }
            };
            vars.iter().map(leaf).collect()
        };
        let mut next = 0;
        let arguments = lay_out(&program.body.params, &mut next);
        let results_at = next;
        let mut results = lay_out(&program.body.results, &mut next);
        let mut arrays = Vec::new();
        for leaf in results.iter_mut().filter(|leaf| !leaf.ty.is_scalar()) {
            leaf.output_buffer = Some(next);
            arrays.push(ArrayResult {
                at: leaf.at,
                rank: leaf.ty.rank(),
                element_bytes: stride(leaf.ty.element()),
                output_buffer: next,
            });
            next += OUTPUT_BUFFER_WORDS;
        }
        Self {
            arrays,
            takes_output_buffers: !results.iter().any(|leaf| leaf.ty.is_nested()),
            arguments,
            results,
            results_at,
            word_count: next,
        }
    }

    /// Notes which results were delivered, and moves to scratch memory any that lies in another
    /// result's output buffer.
    ///
    /// # Safety
    /// The words hold a call's results, and the output buffers are still borrowed.
    #[inline(always)]
    pub unsafe fn settle(&self, words: &mut [u64], scratch: &mut Scratch) -> Result<()> {
        for array in &self.arrays {
            let sizes = &words[array.at + HEADER..][..array.rank];
            let count = sizes.iter().fold(1, |all, size| size.saturating_mul(all));
            let (address, output_buffer) = (
                words[array.at],
                &mut words[array.output_buffer..][..OUTPUT_BUFFER_WORDS],
            );
            let is_delivered =
                count != NO_BUFFER && output_buffer[0] == address && output_buffer[1] == count;
            output_buffer[2] = is_delivered.into();
            if !is_delivered && self.is_in_output_buffer(address, words) {
                let (count, bytes) = (count as usize, array.element_bytes);
                let copy = scratch.take(count, bytes)?;
                // SAFETY: the result has so many bytes, and so has the new buffer.
                unsafe { copy.copy_from_nonoverlapping(address as *const u8, count * bytes) };
                words[array.at] = copy as u64;
            }
        }
        Ok(())
    }

    fn is_in_output_buffer(&self, address: u64, words: &[u64]) -> bool {
        self.arrays.iter().any(|array| {
            let (start, count) = (words[array.output_buffer], words[array.output_buffer + 1]);
            let bytes = array.element_bytes as u64;
            count != NO_BUFFER && (start..start + count * bytes).contains(&address)
        })
    }
}

impl Leaf {
    #[inline(always)]
    fn is_delivered(&self, words: &[u64]) -> bool {
        self.output_buffer
            .and_then(|output_buffer| words.get(output_buffer + 2))
            == Some(&1)
    }
}

/// Takes buffers, borrowed for `'o`, in which native code may build results.
pub struct OutputBuffers<'o, 'w> {
    layout: &'w Layout,
    words: &'w mut [u64],
    borrow: PhantomData<fn(&'o ()) -> &'o ()>,
}

impl<'o, 'w> OutputBuffers<'o, 'w> {
    #[inline]
    pub(super) fn new(layout: &'w Layout, words: &'w mut [u64]) -> Self {
        for array in &layout.arrays {
            words[array.output_buffer + 1] = NO_BUFFER;
        }
        let borrow = PhantomData;
        Self {
            layout,
            words,
            borrow,
        }
    }

    /// Lends an output buffer for a leaf of the result. One that does not suit is ignored.
    #[inline]
    pub(crate) fn lend<T: Primitive>(&mut self, leaf: usize, buffer: &'o mut [T]) {
        if let Some(leaf) = self.layout.results.get(leaf)
            && let Some(output_buffer) = leaf.output_buffer
            && self.layout.takes_output_buffers
            && T::SCALAR != Scalar::Bool
            && leaf.ty.element().is(T::SCALAR)
            && !buffer.is_empty()
        {
            self.words[output_buffer + 1] = buffer.len() as u64;
            self.words[output_buffer] = buffer.as_mut_ptr() as u64;
        }
    }
}

/// The leaves of one value among a call's results.
#[derive(Clone, Copy)]
pub struct Reader<'r> {
    origin: Origin<'r>,
    first: usize,
}

#[derive(Clone, Copy)]
enum Origin<'r> {
    Call(&'r [Leaf], &'r [u64]),
    /// The same element of each of another value's leaves.
    Element(&'r Reader<'r>, usize),
}

impl<'r> Reader<'r> {
    /// # Safety
    /// The words hold settled results, whose memory stays as it is during `'r`.
    #[inline(always)]
    pub(super) unsafe fn new(layout: &'r Layout, words: &'r [u64]) -> Self {
        let origin = Origin::Call(&layout.results, words);
        Self { origin, first: 0 }
    }

    /// The value that starts so many leaves further on.
    #[inline(always)]
    pub fn skip(mut self, leaves: usize) -> Self {
        self.first += leaves;
        self
    }

    /// An element of this array, counted in row-major order.
    #[inline]
    pub(crate) fn element(&self, offset: usize) -> Reader<'_> {
        let origin = Origin::Element(self, offset);
        Reader { origin, first: 0 }
    }

    /// The value's first leaf.
    #[inline(always)]
    pub(crate) fn leaf(self) -> Result<View<'r>> {
        match self.origin {
            Origin::Call(leaves, words) => {
                let Some(leaf) = leaves.get(self.first) else {
                    return Err(too_few_results());
                };
                let kind = match leaf.is_delivered(words) {
                    true => Kind::Delivered,
                    false => Kind::Whole,
                };
                // SAFETY: the words hold this result, as `new` was promised.
                Ok(unsafe { View::new(&leaf.ty, words.as_ptr().add(leaf.at).cast(), kind) })
            }
            Origin::Element(array, offset) => array.skip(self.first).leaf_element(offset),
        }
    }

    #[inline(never)]
    fn leaf_element(self, offset: usize) -> Result<View<'r>> {
        self.leaf()?.element(offset)
    }
}

#[cold]
fn too_few_results() -> Error {
    let message = "the destination has more parts than the function's result";
    Error::new(ErrorKind::Argument, message)
}
