//! Where native code finds a constant array: at the start of a cache line, if that pays.
//!
//! A vector load that straddles two lines costs as much as two.

use std::any::Any;
use std::ops::Range;

use rustc_hash::FxHashMap;

use crate::ir::{Elements, Table};

const LINE: usize = 64;
/// The sizes in bytes that are worth a copy. A larger table waits for memory either way.
const COPIED: Range<usize> = 2 * LINE..16 << 20;

/// Keeps alive the memory whose addresses it has given out.
#[derive(Default)]
pub struct Tables {
    addresses: FxHashMap<Table, usize>,
    copies: Vec<Box<dyn Any + Send + Sync>>,
}

impl Tables {
    pub fn address(&mut self, table: &Table) -> *const () {
        let copies = &mut self.copies;
        let place = || match &table.1.elements {
            Elements::F64(elements) => aligned(elements, copies),
            Elements::F32(elements) => aligned(elements, copies),
            Elements::I64(elements) => aligned(elements, copies),
            Elements::I32(elements) => aligned(elements, copies),
            Elements::Bool(elements) => aligned(elements, copies),
            Elements::Arrays(_) => unreachable!("a table holds scalars"),
        };
        *self.addresses.entry(table.clone()).or_insert_with(place) as *const ()
    }
}

fn aligned<T: Copy + Default + Send + Sync + 'static>(
    elements: &[T],
    copies: &mut Vec<Box<dyn Any + Send + Sync>>,
) -> usize {
    let address = elements.as_ptr() as usize;
    if address.is_multiple_of(LINE) || !COPIED.contains(&size_of_val(elements)) {
        return address;
    }
    let mut copy = vec![T::default(); elements.len() + LINE];
    let start = copy.as_ptr().align_offset(LINE).min(LINE);
    copy[start..][..elements.len()].copy_from_slice(elements);
    let address = copy[start..].as_ptr() as usize;
    copies.push(Box::new(copy));
    address
}
