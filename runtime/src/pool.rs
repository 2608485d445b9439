//! Free lists by size class, under a limit on the memory held.

use std::ptr::null_mut;

use crate::block::{self, Header};
#[cfg(all(unix, feature = "guard-pages"))]
use crate::guard::{self, GuardPages};

/// So many references that no call can release them all, or see the count at 1.
const IMMORTAL: u64 = 1 << 62;
/// A block may serve a request that is so many size classes smaller, which is 64 times.
const REACH: u8 = 24;

pub(crate) struct Pool {
    /// The owner of borrowed memory, which also anchors the ring of live buffers.
    pub anchor: *mut Header,
    pub limit: usize,
    /// The footprint of every block, live or free.
    pub held_bytes: usize,
    pub live_bytes: usize,
    pub peak_bytes: usize,
    pub served: u64,
    created: usize,
    /// Counts the calls, and may wrap.
    call: u32,
    /// The lowest and the highest class that has borrowed a block in this call.
    borrowers: Option<[u8; 2]>,
    #[cfg(all(unix, feature = "guard-pages"))]
    pub guard_pages: GuardPages,
    free: Box<[*mut Header; 256]>,
}

impl Pool {
    pub fn new(limit: usize) -> Self {
        let anchor = Box::into_raw(Box::new(Header::new(null_mut(), 0, 0)));
        // SAFETY: the header was just made.
        unsafe {
            (*anchor).references = IMMORTAL;
            (*anchor).previous = anchor;
            (*anchor).next = anchor;
        }
        Self {
            anchor,
            limit,
            held_bytes: 0,
            live_bytes: 0,
            peak_bytes: 0,
            served: 0,
            created: 0,
            call: 0,
            borrowers: None,
            #[cfg(all(unix, feature = "guard-pages"))]
            guard_pages: GuardPages::from_environment(),
            free: Box::new([null_mut(); 256]),
        }
    }

    /// A live buffer with one reference, if a free list has one.
    #[inline(always)]
    pub fn reuse(&mut self, bytes: usize) -> Option<*mut Header> {
        let list = &mut self.free[usize::from(block::size_class(bytes).0)];
        let header = *list;
        // SAFETY: a free list holds valid headers.
        *list = unsafe { header.as_ref() }?.next;
        Some(self.enlist(header))
    }

    /// As `reuse`, from the larger blocks that this call has not used. The block serves the smaller
    /// class until the call ends.
    pub fn borrow_larger(&mut self, bytes: usize) -> Option<*mut Header> {
        // Near the limit, the room that such a block wastes could be missed.
        if self.held_bytes > self.limit / 64 {
            return None;
        }
        let class = block::size_class(bytes).0;
        let is_idle = |&list: &usize| {
            // SAFETY: a free list holds valid headers.
            unsafe { self.free[list].as_ref() }.is_some_and(|first| first.call != self.call)
        };
        let mut larger = usize::from(class) + 1..=usize::from(class.saturating_add(REACH));
        let list = larger.find(is_idle)?;
        let header = self.free[list];
        // SAFETY: as above, and this one is not null.
        unsafe { (self.free[list], (*header).class) = ((*header).next, class) };
        let [lowest, highest] = self.borrowers.unwrap_or([class; 2]);
        self.borrowers = Some([lowest.min(class), highest.max(class)]);
        Some(self.enlist(header))
    }

    /// Puts the free blocks of these classes that this call has used back in their own classes.
    #[cold]
    fn return_borrowed(&mut self, [lowest, highest]: [u8; 2]) {
        for class in (lowest..=highest).rev() {
            let (mut rest, mut used) = (self.free[usize::from(class)], null_mut());
            // SAFETY: a free list holds valid headers. Those of this call lie on top.
            unsafe {
                while !rest.is_null() && (*rest).call == self.call {
                    let next = std::mem::replace(&mut (*rest).next, used);
                    (used, rest) = (rest, next);
                }
                self.free[usize::from(class)] = rest;
                while !used.is_null() {
                    (*used).class = block::size_class((*used).capacity).0;
                    let list = &mut self.free[usize::from((*used).class)];
                    let next = std::mem::replace(&mut (*used).next, *list);
                    (*list, used) = (used, next);
                }
            }
        }
    }

    /// A live buffer with one reference from the system, unless that or the limit refuses.
    pub fn create(&mut self, bytes: usize) -> Option<*mut Header> {
        let header = self.new_block(bytes).or_else(|| {
            self.trim();
            self.new_block(bytes)
        })?;
        // SAFETY: the header was just made.
        self.held_bytes += block::footprint(unsafe { (*header).capacity });
        self.created += 1;
        Some(self.enlist(header))
    }

    fn new_block(&self, bytes: usize) -> Option<*mut Header> {
        let (class, capacity) = block::size_class(bytes);
        if block::footprint(capacity) > self.limit.saturating_sub(self.held_bytes) {
            return None;
        }
        #[cfg(all(unix, feature = "guard-pages"))]
        if self.guard_pages != GuardPages::Off {
            return guard::create(self.guard_pages, bytes);
        }
        block::create(class, capacity, self.created)
    }

    #[inline(always)]
    fn enlist(&mut self, header: *mut Header) -> *mut Header {
        // SAFETY: the header is valid and in no list, and the ring holds valid headers.
        unsafe {
            let first = (*self.anchor).next;
            (*header).references = 1;
            (*header).call = self.call;
            (*header).previous = self.anchor;
            (*header).next = first;
            (*first).previous = header;
            (*self.anchor).next = header;
            self.live_bytes += (*header).capacity;
        }
        self.peak_bytes = self.peak_bytes.max(self.live_bytes);
        self.served += 1;
        header
    }

    /// Takes a buffer back, whatever its count and contents.
    ///
    /// # Safety
    /// `header` is live in this pool.
    #[inline(always)]
    pub unsafe fn recycle(&mut self, header: *mut Header) {
        // SAFETY: the header and its neighbours are in the ring.
        unsafe {
            let (previous, next) = ((*header).previous, (*header).next);
            (*previous).next = next;
            (*next).previous = previous;
            self.live_bytes -= (*header).capacity;
            #[cfg(all(unix, feature = "guard-pages"))]
            if (*header).class == guard::CLASS {
                self.held_bytes -= block::footprint((*header).capacity);
                return guard::destroy(header);
            }
            let list = &mut self.free[usize::from((*header).class)];
            (*header).next = *list;
            *list = header;
        }
    }

    /// Takes every live buffer back.
    #[inline]
    pub fn reset(&mut self) {
        // SAFETY: the anchor lives as long as the pool, and the rest of its ring is live.
        unsafe {
            (*self.anchor).references = IMMORTAL;
            while (*self.anchor).next != self.anchor {
                self.recycle((*self.anchor).next);
            }
        }
        if let Some(classes) = self.borrowers.take() {
            self.return_borrowed(classes);
        }
        self.call = self.call.wrapping_add(1);
    }

    /// Gives every free block back to the system.
    pub fn trim(&mut self) {
        for list in self.free.iter_mut() {
            while !list.is_null() {
                // SAFETY: a free list holds blocks that nothing else refers to.
                unsafe {
                    let header = std::mem::replace(list, (**list).next);
                    self.held_bytes -= block::footprint((*header).capacity);
                    block::destroy(header);
                }
            }
        }
    }
}

impl Drop for Pool {
    fn drop(&mut self) {
        self.reset();
        self.trim();
        // SAFETY: `new` made the anchor as a box.
        drop(unsafe { Box::from_raw(self.anchor) });
    }
}
