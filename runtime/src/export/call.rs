//! One call: its words, the choice of code, the fallback and the failure.
//!
//! A scalar is one word, with an `f32` widened to `f64`, and an `i32` or a `bool` to `i64`. An array
//! is its address, its owner and its sizes, and an array of arrays holds such words as its elements.

use std::ops::Range;
use std::{ptr, slice};

use super::description::{Code, Function, HEADER, INTERFACE, Leaf};
use super::values::{Argument, Output};
use super::{Error, ErrorKind, Workspace};
use crate::Cause;

/// The words that a call has for each array among its results.
pub const OUTPUT_BUFFER_WORDS: usize = 3;
/// In place of an output buffer's count, where none is lent.
pub const NO_BUFFER: u64 = u64::MAX;

/// The words of an array, which stay as they are while this is used.
#[derive(Clone, Copy)]
pub(super) struct Array<'a> {
    pub data: *const u8,
    pub shape: &'a [usize],
}

impl Array<'_> {
    /// # Safety
    /// The words are those of an array of this rank.
    #[inline]
    pub unsafe fn at(words: *const u64, rank: usize) -> Self {
        // SAFETY: as the caller promises.
        unsafe {
            let shape = slice::from_raw_parts(words.add(HEADER).cast(), rank);
            let data = *words as *const u8;
            Self { data, shape }
        }
    }

    #[inline]
    pub fn count(self) -> usize {
        (self.shape.iter()).fold(1, |count, &size| size.saturating_mul(count))
    }

    /// The words of an element that is an array of this rank.
    #[inline]
    pub fn row(self, offset: usize, rank: usize) -> *const u64 {
        (self.data.cast::<u64>()).wrapping_add(offset * (HEADER + rank))
    }
}

/// Writes the words of an array that the call only borrows.
///
/// # Safety
/// `to` has room for an array of this rank.
#[inline]
pub(super) unsafe fn describe(to: *mut u64, data: *const u8, shape: &[usize], of: &Workspace) {
    // An empty array too has an aligned address.
    let data = match data.is_null() {
        true => ptr::dangling::<u64>().cast(),
        false => data,
    };
    // SAFETY: as the caller promises.
    unsafe {
        to.write(data as u64);
        to.add(1).write(of.context.borrowed as u64);
        for (axis, &size) in shape.iter().enumerate() {
            to.add(HEADER + axis).write(size as u64);
        }
    }
}

/// A call in progress: its arguments are written, output buffers lent, the code run and the results
/// read. The results last until it is dropped.
pub struct Call<'a> {
    function: &'a Function,
    pub(super) workspace: &'a mut Workspace,
    words: *mut u64,
}

impl Drop for Call<'_> {
    #[inline]
    fn drop(&mut self) {
        self.workspace.context.reset();
    }
}

impl<'a> Call<'a> {
    /// Fails if the function is for another version of this crate.
    #[inline]
    pub fn new(function: &'a Function, workspace: &'a mut Workspace) -> Result<Self, Error> {
        if function.interface != INTERFACE {
            let message = "the function was exported for another version of cotangent-runtime: \
                           export it again, with the version that it is linked to";
            return Err(Error::new(ErrorKind::Version, message.into()));
        }
        workspace.use_threads(function.threads)?;
        if workspace.words.len() < function.word_count {
            workspace.words.resize(function.word_count, 0);
        }
        workspace.scratch.used = 0;
        // The output buffers follow the last result.
        let last = &function.results[function.results.len() - 1];
        let mut buffer = last.at + last.ranks.first().map_or(1, |rank| HEADER + rank);
        while buffer < function.word_count {
            workspace.words[buffer + 1] = NO_BUFFER;
            buffer += OUTPUT_BUFFER_WORDS;
        }
        let words = workspace.words.as_mut_ptr();
        Ok(Self {
            function,
            workspace,
            words,
        })
    }

    #[inline]
    pub(super) fn words(&self, leaf: &Leaf) -> *mut u64 {
        self.words.wrapping_add(leaf.at)
    }

    /// # Safety
    /// The argument has the leaf's type, and what it borrows outlives the call.
    #[inline]
    pub unsafe fn write(&mut self, leaf: usize, argument: &impl Argument) -> Result<(), Error> {
        let words = self.words(&self.function.arguments[leaf]);
        // SAFETY: the leaf has the words of its type.
        unsafe { argument.write(words, self.workspace) }
    }

    /// Writes the zeros and empty arrays of a payload that is not in use.
    pub fn write_unused(&mut self, leaves: Range<usize>) {
        for leaf in &self.function.arguments[leaves] {
            let words = self.words(leaf);
            // SAFETY: the leaf has the words of its type.
            unsafe {
                words.write(0);
                if let Some(&rank) = leaf.ranks.first() {
                    describe(words, ptr::null(), &[], self.workspace);
                    words.add(HEADER).write_bytes(0, rank);
                }
            }
        }
    }

    /// # Safety
    /// The output has the leaf's type, and nothing touches it until the code has run.
    #[inline]
    pub unsafe fn lend(&mut self, leaf: usize, output: &mut impl Output) {
        let (data, count) = output.buffer();
        // SAFETY: as the caller promises.
        unsafe { self.lend_buffer(&self.function.results[leaf], data, count) }
    }

    /// # Safety
    /// `data` has room for so many of the result's elements, and overlaps no argument.
    #[inline]
    pub(super) unsafe fn lend_buffer(&mut self, leaf: &Leaf, data: *mut u8, count: usize) {
        if leaf.buffer != 0 && count != 0 {
            // SAFETY: the index is that of two words.
            unsafe { *self.words.add(leaf.buffer).cast() = [data as u64, count as u64] };
        }
    }

    /// # Safety
    /// Every argument has been written.
    #[inline]
    pub unsafe fn run(&mut self) -> Result<(), Error> {
        let Function {
            arguments,
            results,
            variants,
            ..
        } = self.function;
        for [before, leaf] in arguments.array_windows() {
            if leaf.shared_levels != 0 {
                // SAFETY: as the caller promises.
                unsafe { self.check_shapes(before, leaf)? };
            }
        }
        let variant = &variants[(self.workspace.level as usize).min(variants.len() - 1)];
        let (words, first_result) = (self.words, self.words(&results[0]));
        let context = &mut self.workspace.context;
        let mut code = &variant.fast;
        // SAFETY: the words hold the arguments, to which generated code never writes, and the
        // processor has the variant's level.
        unsafe {
            let mut status = (code.entry)(context, words, first_result);
            if status != 0 && code.failures[status as usize - 1].cause == Cause::Fallback {
                context.reset();
                code = &variant.fallback;
                status = (code.entry)(context, words, first_result);
            }
            match status {
                0 => self.settle(),
                _ => Err(failure(code, status, context.values)),
            }
        }
    }

    /// # Safety
    /// Both arguments have been written, and are neighbouring parts of one array's elements.
    #[inline(never)]
    unsafe fn check_shapes(&self, before: &Leaf, leaf: &Leaf) -> Result<(), Error> {
        let ranks = &leaf.ranks[..leaf.shared_levels];
        // SAFETY: both are arrays, with these ranks at their outer levels.
        if unsafe { have_one_shape([self.words(before), self.words(leaf)], ranks) } {
            return Ok(());
        }
        let (a, b) = (&*before.name, &*leaf.name);
        let message = format!("`{a}` and `{b}` are parts of one array, but differ in shape");
        Err(Error::new(ErrorKind::Argument, message))
    }

    /// The addresses of a result's output buffer, if one was lent.
    #[inline]
    fn lent(&self, leaf: &Leaf) -> Option<Range<u64>> {
        // SAFETY: the index is that of two words.
        let read = || unsafe { *self.words.add(leaf.buffer).cast::<[u64; 2]>() };
        let [start, count] = (leaf.buffer != 0).then(read)?;
        (count != NO_BUFFER).then(|| start..start + count * leaf.scalar.bytes() as u64)
    }

    /// Moves to scratch memory each result that lies in an output buffer but does not start its own,
    /// as reading another result may overwrite or free that buffer.
    ///
    /// # Safety
    /// The words hold the results.
    #[inline]
    unsafe fn settle(&mut self) -> Result<(), Error> {
        for leaf in (self.function.results.iter()).filter(|leaf| leaf.ranks.len() == 1) {
            // SAFETY: the leaf is an array, whose first word is its address.
            unsafe {
                if self.lent(leaf).map(|buffer| buffer.start) != Some(*self.words(leaf)) {
                    self.move_out_of_buffers(leaf)?;
                }
            }
        }
        Ok(())
    }

    /// # Safety
    /// The words hold the results, and this one is an array of scalars.
    #[inline(never)]
    unsafe fn move_out_of_buffers(&mut self, leaf: &Leaf) -> Result<(), Error> {
        // SAFETY: as the caller promises.
        let array = unsafe { Array::at(self.words(leaf), leaf.ranks[0]) };
        let mut buffers = (self.function.results.iter()).filter_map(|leaf| self.lent(leaf));
        if buffers.any(|buffer| buffer.contains(&(array.data as u64))) {
            let (count, bytes) = (array.count(), leaf.scalar.bytes());
            let copy = self.workspace.scratch.take(count, bytes)?;
            // SAFETY: the result has so many bytes, and so has the new buffer.
            unsafe {
                ptr::copy_nonoverlapping(array.data, copy.cast(), count * bytes);
                *self.words(leaf) = copy as u64;
            }
        }
        Ok(())
    }

    /// # Safety
    /// The code has run and succeeded, and the output has the leaf's type.
    #[inline]
    pub unsafe fn read(&self, leaf: usize, output: &mut impl Output) -> Result<(), Error> {
        // SAFETY: as the caller promises.
        unsafe { output.read(self.words(&self.function.results[leaf])) }
    }

    /// The tag of an `Option` or an `Either`.
    ///
    /// # Safety
    /// The code has run and succeeded.
    #[inline]
    pub unsafe fn tag(&self, leaf: usize) -> bool {
        // SAFETY: every leaf has a word.
        unsafe { *self.words(&self.function.results[leaf]) != 0 }
    }
}

/// # Safety
/// Both are arrays, with these ranks at their outer levels.
unsafe fn have_one_shape(words: [*const u64; 2], ranks: &[usize]) -> bool {
    // SAFETY: as the caller promises. Rows are compared only where both have them.
    unsafe {
        let [a, b] = words.map(|words| Array::at(words, ranks[0]));
        let have_one_row = |k| have_one_shape([a, b].map(|x| x.row(k, ranks[1])), &ranks[1..]);
        a.shape == b.shape && (ranks.len() == 1 || (0..a.count()).all(have_one_row))
    }
}

#[cold]
fn failure(code: &Code, status: u64, values: [i64; 2]) -> Error {
    let failure = &code.failures[status as usize - 1];
    let message = (failure.cause).message(&failure.template, &failure.text, values);
    let kind = match failure.cause {
        Cause::Memory => ErrorKind::Limit,
        _ => ErrorKind::Run,
    };
    Error::new(kind, message + &failure.place)
}
