//! Buffers that lie against a protected page, for tests of generated code.

use std::ptr::null_mut;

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
