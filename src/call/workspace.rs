//! The memory that calls reuse, and the handle that stops them.

use std::cell::RefCell;
use std::fmt;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use cotangent_runtime::Context;
use rayon::ThreadPool;

use super::scratch::Scratch;

/// Memory that one call leaves for the next, so that repeated calls allocate nothing, but for a
/// large matrix product's packing buffer, and a few words for each thread that shares a loop.
///
/// A workspace serves any compiled function, one call at a time, and works as before after an
/// error. Give each thread its own.
#[derive(Default)]
pub struct Workspace {
    pub(super) context: Context,
    pub(super) scratch: Scratch,
    /// The words of the arguments, of the results, and of the output buffers.
    pub(super) words: Vec<u64>,
    /// The address of the context's thread pool, which saves a call from counting references.
    pool: usize,
}

impl Workspace {
    /// An empty workspace.
    pub fn new() -> Self {
        Self::default()
    }

    /// The most bytes that a call's arrays and tapes may take. At first that is three quarters of
    /// physical memory on Unix, or of the process's cgroup limit if that is less, and unlimited
    /// elsewhere.
    pub fn memory_limit(&self) -> usize {
        self.context.memory_limit()
    }

    /// Makes a call that needs more than so many bytes fail with
    /// [`ErrorKind::Limit`](crate::ErrorKind::Limit).
    pub fn set_memory_limit(&mut self, bytes: usize) {
        self.context.set_memory_limit(bytes);
    }

    /// A handle with which another thread can stop this workspace's calls.
    pub fn interrupter(&self) -> Interrupter {
        Interrupter(self.context.interrupt_flag().clone())
    }

    #[cfg(test)]
    pub(crate) fn context(&self) -> &Context {
        &self.context
    }

    #[inline]
    pub(super) fn use_threads(&mut self, pool: &Arc<ThreadPool>) {
        if self.pool != Arc::as_ptr(pool).addr() {
            self.pool = Arc::as_ptr(pool).addr();
            self.context.set_thread_pool(Some(pool.clone()));
        }
    }

    /// Runs a call in the thread's own workspace, or in a new one while that is busy or gone.
    #[inline]
    pub(crate) fn of_thread<T>(mut call: impl FnMut(&mut Self) -> T) -> T {
        thread_local!(static OWN: RefCell<Workspace> = RefCell::default());
        match OWN.try_with(|own| own.try_borrow_mut().map(|mut own| call(&mut own))) {
            Ok(Ok(result)) => result,
            _ => call(&mut Self::new()),
        }
    }
}

impl fmt::Debug for Workspace {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Workspace")
            .field("held_bytes", &self.context.held_bytes())
            .field("memory_limit", &self.memory_limit())
            .finish()
    }
}

/// Stops a [`Workspace`]'s call from any thread.
#[derive(Clone, Debug)]
pub struct Interrupter(Arc<AtomicBool>);

impl Interrupter {
    /// Makes one call fail with [`ErrorKind::Interrupted`](crate::ErrorKind::Interrupted): the
    /// running one, or the next if none is running or it ends before it notices.
    pub fn interrupt(&self) {
        self.0.store(true, Ordering::Relaxed);
    }

    /// Takes back an interrupt that has not stopped a call yet.
    pub fn withdraw(&self) {
        self.0.store(false, Ordering::Relaxed);
    }
}
