//! An array's items as rows of words: a word for each of an item's scalars, as `ir::Literal` has it.
//!
//! Items that lie in memory just so are used in place. Rust does not promise a layout, so the first
//! item shows it: if its fields are words that cover it in order, so are those of every other.

use std::mem::MaybeUninit;
use std::slice;

/// A scalar of an item. The code here trusts these implementations, so no other crate can name it.
pub trait Field: Copy {
    const IS_FLOAT: bool;

    fn to_word(self) -> u64;

    fn of_word(word: u64) -> Self;
}

macro_rules! fields {
    ($is_float:literal, $to_word:expr, $of_word:expr; $($native:ty),*) => {$(
        #[allow(clippy::useless_conversion, clippy::unnecessary_cast, reason = "words too")]
        impl Field for $native {
            const IS_FLOAT: bool = $is_float;

            #[inline(always)]
            fn to_word(self) -> u64 {
                $to_word(self)
            }

            #[inline(always)]
            fn of_word(word: u64) -> Self {
                $of_word(word)
            }
        }
    )*};
}

fields!(true, |x| f64::from(x).to_bits(), |word| f64::from_bits(word) as Self; f64, f32);
fields!(false, u64::from, |word| word != 0; bool);
fields!(false, |x| x as u64, |word| word as Self; i64, i32, i16, i8, isize, u64, u32, u16, u8, usize);

/// Follows an item's fields, to see whether they are its words in order.
struct Probe {
    next: usize,
    is_row: bool,
}

impl Probe {
    #[inline(always)]
    fn at<H>(item: &H) -> Self {
        Self {
            next: std::ptr::from_ref(item).addr(),
            is_row: align_of::<H>() >= 8,
        }
    }

    #[inline(always)]
    fn note<T: Field>(&mut self, field: &T) {
        self.is_row &= size_of::<T>() == 8 && std::ptr::from_ref(field).addr() == self.next;
        self.next = self.next.wrapping_add(8);
    }

    #[inline(always)]
    fn covers<H>(&self, item: &H, width: usize) -> bool {
        let end = std::ptr::from_ref(item).addr() + size_of::<H>();
        self.is_row && self.next == end && size_of::<H>() == 8 * width
    }
}

/// Takes an item's scalars in the order of its leaves.
pub struct RowWriter<'w> {
    words: slice::IterMut<'w, MaybeUninit<u64>>,
    probe: Probe,
}

impl RowWriter<'_> {
    /// Initialises all of the words.
    #[inline(always)]
    pub(super) fn fill(words: &mut [MaybeUninit<u64>], write: impl FnOnce(&mut RowWriter)) {
        let (words, probe) = (words.iter_mut(), Probe::at(&()));
        let mut row = RowWriter { words, probe };
        write(&mut row);
        row.words.for_each(|word| _ = word.write(0));
    }

    /// Whether items of this type are rows of so many words already.
    #[inline(always)]
    pub(super) fn is_row<H>(item: &H, width: usize, write: impl Fn(&H, &mut RowWriter)) -> bool {
        let (words, probe) = ([].iter_mut(), Probe::at(item));
        let mut row = RowWriter { words, probe };
        write(item, &mut row);
        row.probe.covers(item, width)
    }

    #[inline(always)]
    pub(crate) fn field<T: Field>(&mut self, field: &T) {
        self.probe.note(field);
        if let Some(word) = self.words.next() {
            word.write(field.to_word());
        }
    }
}

/// Overwrites an item's scalars in the order of its leaves.
pub struct RowReader<'r> {
    floats: slice::Iter<'r, u64>,
    integers: slice::Iter<'r, u64>,
    probe: Probe,
}

impl RowReader<'_> {
    /// As [`RowWriter::is_row`]. Any bits may then be written to such items.
    #[inline(always)]
    pub(super) fn is_row<H>(
        item: &mut H,
        width: usize,
        read: impl Fn(&mut H, &mut RowReader),
    ) -> bool {
        let mut row = RowReader {
            probe: Probe::at(item),
            ..Rows::default().row(0)
        };
        read(item, &mut row);
        row.probe.covers(item, width)
    }

    #[inline(always)]
    pub(crate) fn field<T: Field>(&mut self, field: &mut T) {
        self.probe.note(field);
        let words = match T::IS_FLOAT {
            true => &mut self.floats,
            false => &mut self.integers,
        };
        if let Some(&word) = words.next() {
            *field = T::of_word(word);
        }
    }
}

/// A result's floats and its other scalars: each a matrix, with its width.
#[derive(Clone, Copy, Default)]
pub struct Rows<'r> {
    pub(super) floats: (&'r [u64], usize),
    pub(super) integers: (&'r [u64], usize),
}

impl<'r> Rows<'r> {
    #[inline(always)]
    pub(crate) fn row(&self, offset: usize) -> RowReader<'r> {
        let row = |(words, width): (&'r [u64], usize)| {
            let row = words.get(offset * width..(offset + 1) * width);
            row.unwrap_or_default().iter()
        };
        RowReader {
            floats: row(self.floats),
            integers: row(self.integers),
            probe: Probe::at(&()),
        }
    }
}
