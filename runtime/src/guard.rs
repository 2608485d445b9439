//! Buffers that lie against a protected page, for tests of generated code.

use std::ops::{Deref, DerefMut};
use std::ptr::null_mut;
use std::slice;
use std::sync::LazyLock;

use crate::block::Header;

/// The class of a guarded buffer. No size has it.
pub(crate) const CLASS: u8 = u8::MAX;

/// Which end of each buffer's data touches a protected page.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum GuardPages {
    /// Neither: buffers come from the pool.
    #[default]
    Off,
    /// An access before the first element faults.
    Start,
    /// An access after the last element faults.
    End,
}

impl GuardPages {
    /// What `COTANGENT_GUARD` asks for, `start` or `end`, so that any test can run guarded.
    pub(crate) fn from_environment() -> Self {
        static SIDE: LazyLock<GuardPages> =
            LazyLock::new(|| match std::env::var("COTANGENT_GUARD").as_deref() {
                Ok("start") => GuardPages::Start,
                Ok("end") => GuardPages::End,
                _ => GuardPages::Off,
            });
        *SIDE
    }
}

fn page() -> usize {
    // SAFETY: `sysconf` has no preconditions.
    unsafe { libc::sysconf(libc::_SC_PAGESIZE) as usize }
}

/// Maps the data between two protected pages.
pub(crate) fn create(side: GuardPages, bytes: usize) -> Option<*mut Header> {
    let page = page();
    let open = bytes.checked_next_multiple_of(page)?;
    let length = open.checked_add(2 * page)?;
    let flags = libc::MAP_PRIVATE | libc::MAP_ANONYMOUS;
    // SAFETY: the mapping is new, and every address below lies in it.
    let data = unsafe {
        let start = libc::mmap(null_mut(), length, libc::PROT_NONE, flags, -1, 0);
        if start == libc::MAP_FAILED {
            return None;
        }
        let first = start.byte_add(page);
        if open != 0 && libc::mprotect(first, open, libc::PROT_READ | libc::PROT_WRITE) != 0 {
            libc::munmap(start, length);
            return None;
        }
        match side {
            GuardPages::End => first.byte_add(open - bytes),
            _ => first,
        }
    };
    let header = Header::new(data.cast(), bytes, CLASS);
    Some(Box::into_raw(Box::new(header)))
}

/// # Safety
/// `header` is from [`create`], and is not used again.
pub(crate) unsafe fn destroy(header: *mut Header) {
    let page = page();
    // SAFETY: the header is a box, and its data starts in the second page of its mapping.
    unsafe {
        let header = Box::from_raw(header);
        let start = header.data.sub(header.data.addr() % page + page);
        let length = header.capacity.next_multiple_of(page) + 2 * page;
        libc::munmap(start.cast(), length);
    }
}

/// Floats against a protected page, to stand for a caller's argument or destination.
pub struct GuardedFloats(*mut Header);

impl GuardedFloats {
    /// A copy of these floats. It panics if memory is refused.
    pub fn new(side: GuardPages, floats: &[f64]) -> Self {
        let mut copy = Self(create(side, size_of_val(floats)).expect("room for a mapping"));
        copy.copy_from_slice(floats);
        copy
    }
}

impl Deref for GuardedFloats {
    type Target = [f64];

    fn deref(&self) -> &[f64] {
        // SAFETY: the mapping is this value's own, starts as zeros, and ends on a multiple of 8.
        unsafe { slice::from_raw_parts((*self.0).data.cast(), (*self.0).capacity / 8) }
    }
}

impl DerefMut for GuardedFloats {
    fn deref_mut(&mut self) -> &mut [f64] {
        // SAFETY: as for `deref`.
        unsafe { slice::from_raw_parts_mut((*self.0).data.cast(), (*self.0).capacity / 8) }
    }
}

impl Drop for GuardedFloats {
    fn drop(&mut self) {
        // SAFETY: the header is from `create`, and this is its last use.
        unsafe { destroy(self.0) }
    }
}
