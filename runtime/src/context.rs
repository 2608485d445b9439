//! The state that generated code is handed.

mod memory;

use std::sync::Arc;
use std::sync::atomic::AtomicBool;

use rayon::ThreadPool;

use crate::block::Header;
use crate::pool::Pool;
use crate::share::{Chunk, Helpers};
pub use memory::default_memory_limit;

/// The memory and the error state of one thread's calls. It may move between calls.
#[repr(C)]
pub struct Context {
    /// The two integers of the last failure.
    pub values: [i64; 2],
    /// The owner of all memory that is not the context's. Its count never comes down to 1.
    pub borrowed: *mut Header,
    /// The flag of [`Self::interrupt_flag`].
    pub interrupted: *const AtomicBool,
    pub(crate) pool: Pool,
    flag: Arc<AtomicBool>,
    pub(crate) helpers: Option<Helpers>,
    pub(crate) chunks: Vec<Chunk>,
    #[cfg(feature = "guard-pages")]
    pub(crate) is_eager: bool,
}

// SAFETY: the pointers lead to memory that the context alone owns, or to an atomic in an `Arc`.
unsafe impl Send for Context {}

impl Default for Context {
    fn default() -> Self {
        let pool = Pool::new(default_memory_limit());
        let flag = Arc::default();
        Self {
            values: [0; 2],
            borrowed: pool.anchor,
            interrupted: Arc::as_ptr(&flag),
            pool,
            flag,
            helpers: None,
            chunks: Vec::new(),
            #[cfg(feature = "guard-pages")]
            is_eager: false,
        }
    }
}

impl Context {
    /// Returns every live buffer to the pool. It leaves the interrupt flag as it is.
    #[inline]
    pub fn reset(&mut self) {
        self.pool.reset();
    }

    /// The most bytes that buffers may hold, with their headers and rounding.
    pub fn memory_limit(&self) -> usize {
        self.pool.limit
    }

    /// Sets [`Self::memory_limit`].
    pub fn set_memory_limit(&mut self, bytes: usize) {
        self.pool.limit = bytes;
        if self.held_bytes() > bytes {
            self.trim();
        }
    }

    /// Gives the free buffers back to the system.
    pub fn trim(&mut self) {
        self.pool.trim();
        self.chunks.clear();
    }

    /// The flag that stops a running call, and every later one until it is cleared.
    #[inline]
    pub fn interrupt_flag(&self) -> &Arc<AtomicBool> {
        &self.flag
    }

    /// Replaces [`Self::interrupt_flag`].
    pub fn set_interrupt_flag(&mut self, flag: Arc<AtomicBool>) {
        self.interrupted = Arc::as_ptr(&flag);
        self.flag = flag;
    }

    /// Sets the threads among which large loops are shared.
    pub fn set_thread_pool(&mut self, threads: Option<Arc<ThreadPool>>) {
        self.helpers = threads.map(Helpers::new);
    }

    /// Sets how later buffers are guarded.
    #[cfg(all(unix, feature = "guard-pages"))]
    pub fn set_guard_pages(&mut self, side: crate::GuardPages) {
        self.reset();
        self.trim();
        self.pool.guard_pages = side;
    }

    /// Shares even the smallest loops among the threads, so that small tests reach that code.
    #[cfg(feature = "guard-pages")]
    pub fn share_eagerly(&mut self) {
        self.is_eager = true;
    }

    /// How many buffers have been served, new or reused, outside shared loops.
    pub fn allocations(&self) -> u64 {
        self.pool.served
    }

    /// The capacity of the live buffers.
    pub fn live_bytes(&self) -> usize {
        self.pool.live_bytes
    }

    /// The highest that [`Self::live_bytes`] has been.
    pub fn peak_bytes(&self) -> usize {
        self.pool.peak_bytes
    }

    /// The bytes taken from the system for buffers, live or free, on all threads.
    pub fn held_bytes(&self) -> usize {
        let shared = self.chunks.iter().map(|chunk| chunk.context.held_bytes());
        self.pool.held_bytes + shared.sum::<usize>()
    }

    /// Starts [`Self::allocations`] and [`Self::peak_bytes`] afresh.
    pub fn reset_statistics(&mut self) {
        self.pool.served = 0;
        self.pool.peak_bytes = self.pool.live_bytes;
    }
}
