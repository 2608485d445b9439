//! One buffer's header, and its memory from the system.

use std::alloc::{self, Layout};
use std::mem::MaybeUninit;
use std::ptr::null_mut;
use std::slice;

const ALIGNMENT: usize = 64;
const PAGE: usize = 4096;
/// The allocator starts large blocks at one offset in a page, where they would share cache sets.
const STAGGER_FROM: usize = 32 << 10;

/// The owner of a buffer. Generated code knows its first two fields.
#[repr(C)]
pub struct Header {
    /// Not atomic: a buffer belongs to one thread at a time.
    pub references: u64,
    /// The first element, aligned to 64 bytes unless guard pages are on.
    pub data: *mut u8,
    /// The neighbours in the ring of live buffers. A free list uses only `next`.
    pub(crate) previous: *mut Header,
    pub(crate) next: *mut Header,
    pub(crate) elements: usize,
    pub(crate) element_bytes: usize,
    /// The bytes that `data` has room for.
    pub(crate) capacity: usize,
    /// The last call that used it.
    pub(crate) call: u32,
    /// The free list that it returns to, whose requests it has room for.
    pub(crate) class: u8,
    pub(crate) nested: bool,
}

const _: () = assert!(size_of::<Header>() <= ALIGNMENT);

impl Header {
    pub(crate) fn new(data: *mut u8, capacity: usize, class: u8) -> Self {
        Self {
            references: 0,
            data,
            previous: null_mut(),
            next: null_mut(),
            elements: 0,
            element_bytes: 0,
            capacity,
            call: 0,
            class,
            nested: false,
        }
    }
}

/// The size class of a request, and that class's capacity. There are four classes to a doubling.
#[inline]
pub(crate) fn size_class(bytes: usize) -> (u8, usize) {
    let last = bytes.saturating_sub(1);
    let shift = (last | 256).ilog2() - 2;
    let steps = last >> shift;
    let class = (shift as usize - 6) * 4 + steps;
    (class as u8, (steps + 1).saturating_mul(1 << shift))
}

fn slack(capacity: usize) -> usize {
    if capacity < STAGGER_FROM { 0 } else { PAGE }
}

/// The bytes that a block takes from the system.
pub(crate) fn footprint(capacity: usize) -> usize {
    capacity.saturating_add(ALIGNMENT + slack(capacity))
}

fn layout(capacity: usize) -> Option<Layout> {
    Layout::from_size_align(footprint(capacity), ALIGNMENT).ok()
}

/// A new block, unless the system refuses. Blocks with successive `serial`s are staggered.
pub(crate) fn create(class: u8, capacity: usize, serial: usize) -> Option<*mut Header> {
    // SAFETY: the size is not zero, as it includes the header.
    let start = unsafe { alloc::alloc(layout(capacity)?) };
    if start.is_null() {
        return None;
    }
    let mut data = start.wrapping_add(ALIGNMENT);
    if slack(capacity) != 0 {
        let offset = serial.wrapping_mul(9 * ALIGNMENT);
        data = data.wrapping_add(offset.wrapping_sub(data.addr()) % PAGE);
    }
    // SAFETY: the block has so many bytes from `data` on, and nothing else refers to them.
    advise_huge_pages(unsafe {
        slice::from_raw_parts_mut(data.cast::<MaybeUninit<u8>>(), capacity)
    });
    let header = start.cast::<Header>();
    // SAFETY: the block starts with aligned room for a header.
    unsafe { header.write(Header::new(data, capacity, class)) };
    Some(header)
}

/// # Safety
/// `header` is from [`create`], and is not used again.
pub(crate) unsafe fn destroy(header: *mut Header) {
    // SAFETY: `create` allocated the block with this very layout.
    unsafe { alloc::dealloc(header.cast(), layout((*header).capacity).unwrap_unchecked()) }
}

/// Asks for fewer and larger page faults on the first writes to memory, if there is much of it.
#[inline]
#[cfg_attr(not(target_os = "linux"), expect(unused_variables))]
pub fn advise_huge_pages<T>(memory: &mut [MaybeUninit<T>]) {
    #[cfg(target_os = "linux")]
    {
        const HUGE_PAGE: usize = 2 << 20;
        let (bytes, data) = (size_of_val(memory), memory.as_mut_ptr().cast::<u8>());
        if bytes >= 2 * HUGE_PAGE {
            let skipped = data.addr().wrapping_neg() % HUGE_PAGE;
            let length = (bytes - skipped) / HUGE_PAGE * HUGE_PAGE;
            // SAFETY: the range lies in the slice, and the advice changes no contents.
            unsafe { libc::madvise(data.add(skipped).cast(), length, libc::MADV_HUGEPAGE) };
        }
    }
}
