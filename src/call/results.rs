//! Where a call's values lie among its words, the output buffers, and reading results.

use std::marker::PhantomData;
use std::ops::Range;

use super::place::{HEADER, stride};
use super::rows::Rows;
use super::scratch::Scratch;
use super::view::{Column, Kind};
use super::{Packing, Primitive, RowReader, View};
use crate::ir::{Program, Scalar, Type, Var};
use crate::lower::{NO_BUFFER, OUTPUT_BUFFER_WORDS};
use crate::{Error, ErrorKind, Result};

pub struct Leaf {
    pub ty: Type,
    /// The index of its first word.
    pub at: usize,
    pub column: Column,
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
    /// The words of each argument in rows, which the program takes again right after them.
    pub twice: Vec<Range<usize>>,
    pub results_at: usize,
    pub word_count: usize,
    arrays: Vec<ArrayResult>,
    /// An array of arrays could point into an output buffer, so a function that returns one takes
    /// none.
    takes_output_buffers: bool,
}

impl Layout {
    pub fn new(program: &Program) -> Self {
        Self::packed(program, &Packing::default())
    }

    /// The layout that the program will have once it is packed. The leaves are still its own.
    pub fn packed(Program { vars, body }: &Program, packing: &Packing) -> Self {
        let leaves = |list: &[Var]| -> Vec<Leaf> {
            let leaf = |&var| Leaf {
                ty: vars.ty(var).clone(),
                at: 0,
                column: Column::default(),
                output_buffer: None,
            };
            list.iter().map(leaf).collect()
        };
        let (mut arguments, mut results) = (leaves(&body.params), leaves(&body.results));
        let (mut next, mut twice) = (0, Vec::new());
        let mut take = |ty: &Type| {
            let start = next;
            next += stride(ty).div_ceil(8);
            start..next
        };
        for run in runs(&mut arguments, &packing.arguments) {
            if let width @ 2.. = run.len() as u32 {
                (0..)
                    .zip(&mut *run)
                    .for_each(|(offset, leaf)| leaf.column = Column { offset, width });
                run[0].ty = Type::array(Type::F64, run[0].ty.rank() + 1);
                let words = take(&run[0].ty);
                take(&run[0].ty);
                run[0].at = words.start;
                twice.push(words);
            } else {
                run[0].at = take(&run[0].ty).start;
            }
        }
        let mut arrays = Vec::new();
        let mut results_at = None;
        for run in runs(&mut results, &packing.results) {
            let is_packed = run.len() > 1;
            for is_float in [true, false] {
                let mut own: Vec<_> = (run.iter_mut())
                    .filter(|leaf| leaf.ty.holds_floats() == is_float)
                    .collect();
                let (ty, width) = match own.first() {
                    None => continue,
                    Some(leaf) if is_packed => {
                        (Type::array(Type::F64, leaf.ty.rank() + 1), own.len())
                    }
                    Some(leaf) => (leaf.ty.clone(), 0),
                };
                let at = take(&ty).start;
                results_at.get_or_insert(at);
                for (offset, leaf) in (0..).zip(&mut own) {
                    (leaf.at, leaf.column) = (
                        at,
                        Column {
                            offset,
                            width: width as u32,
                        },
                    );
                    leaf.output_buffer =
                        (!ty.is_scalar()).then_some(OUTPUT_BUFFER_WORDS * arrays.len());
                }
                arrays.extend((!ty.is_scalar()).then(|| ArrayResult {
                    at,
                    rank: ty.rank(),
                    element_bytes: stride(ty.element()),
                    output_buffer: OUTPUT_BUFFER_WORDS * arrays.len(),
                }));
            }
        }
        // The output buffers were counted from 0, and come after all the results.
        let buffers = results.iter_mut().flat_map(|leaf| &mut leaf.output_buffer);
        (buffers.chain(arrays.iter_mut().map(|array| &mut array.output_buffer)))
            .for_each(|at| *at += next);
        Self {
            word_count: next + OUTPUT_BUFFER_WORDS * arrays.len(),
            results_at: results_at.unwrap_or(next),
            arrays,
            takes_output_buffers: !results.iter().any(|leaf| leaf.ty.is_nested()),
            arguments,
            results,
            twice,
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

/// The leaves of each group together, and every other leaf alone.
fn runs<'l>(mut leaves: &'l mut [Leaf], groups: &[Range<usize>]) -> Vec<&'l mut [Leaf]> {
    let (mut runs, mut groups, mut at) = (Vec::new(), groups.iter().peekable(), 0);
    while !leaves.is_empty() {
        let length = groups
            .next_if(|group| group.start == at)
            .map_or(1, Range::len);
        runs.extend(leaves.split_off_mut(..length));
        at += length;
    }
    runs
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
            && leaf.column.width == 0
            && T::SCALAR != Scalar::Bool
            && leaf.ty.element().is(T::SCALAR)
            && !buffer.is_empty()
        {
            self.words[output_buffer + 1] = buffer.len() as u64;
            self.words[output_buffer] = buffer.as_mut_ptr() as u64;
        }
    }

    /// Lends items for the leaves from `first` on, if they are rows of `width` words as the result is.
    #[inline]
    pub(crate) fn lend_rows<H>(
        &mut self,
        first: usize,
        width: usize,
        items: &'o mut [H],
        read: impl Fn(&mut H, &mut RowReader),
    ) {
        if let Some(leaf) = self.layout.results.get(first)
            && let Some(output_buffer) = leaf.output_buffer
            && self.layout.takes_output_buffers
            && (leaf.column.width > 0 || leaf.ty.scalar().bytes() == 8)
            && leaf.column.width.max(1) as usize == width
            && (items.first_mut()).is_some_and(|item| RowReader::is_row(item, width, read))
        {
            self.words[output_buffer + 1] = (items.len() * width) as u64;
            self.words[output_buffer] = items.as_mut_ptr() as u64;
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
                Ok(unsafe {
                    let memory = words.as_ptr().add(leaf.at).cast();
                    View::in_column(&leaf.ty, memory, kind, leaf.column)
                })
            }
            Origin::Element(array, offset) => array.skip(self.first).leaf_element(offset),
        }
    }

    /// This array's items, which have so many leaves, if they lie in rows of words.
    #[inline]
    pub(crate) fn rows(self, leaves: usize) -> Result<Option<Rows<'r>>> {
        let mut rows = Rows::default();
        for leaf in 0..leaves {
            let view = self.skip(leaf).leaf()?;
            let Some(words) = view.words(leaves) else {
                return Ok(None);
            };
            match view.ty().holds_floats() {
                true => rows.floats = words,
                false => rows.integers = words,
            }
        }
        Ok(Some(rows))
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
