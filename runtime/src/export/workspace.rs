//! The memory and the threads that calls reuse.

use std::cell::RefCell;
use std::collections::btree_map::{BTreeMap, Entry};
use std::fmt;
use std::sync::Arc;

use rayon::{ThreadPool, ThreadPoolBuilder};

use super::{Error, ErrorKind};
use crate::Context;
use crate::math::Level;

/// Memory that one call leaves for the next, and the threads of a function that was exported for
/// several.
///
/// A workspace serves any exported function, one call at a time, and works as before after an
/// error. Give each thread its own.
pub struct Workspace {
    pub(super) context: Context,
    pub(super) words: Vec<u64>,
    pub(super) scratch: Scratch,
    pub(super) level: Level,
    threads: usize,
    /// One for each count that a function has asked for, as starting threads is slow.
    pools: BTreeMap<usize, Arc<ThreadPool>>,
}

impl Default for Workspace {
    fn default() -> Self {
        Self {
            context: Context::default(),
            words: Vec::new(),
            scratch: Scratch::default(),
            level: Level::host(),
            threads: 1,
            pools: BTreeMap::new(),
        }
    }
}

impl Workspace {
    /// An empty workspace.
    pub fn new() -> Self {
        Self::default()
    }

    /// Makes a call whose arrays and tapes need more than so many bytes fail with
    /// [`ErrorKind::Limit`].
    pub fn set_memory_limit(&mut self, bytes: usize) {
        self.context.set_memory_limit(bytes);
    }

    #[inline]
    pub(super) fn use_threads(&mut self, count: usize) -> Result<(), Error> {
        match count == 1 || count == self.threads {
            true => Ok(()),
            false => self.change_pool(count),
        }
    }

    #[cold]
    fn change_pool(&mut self, count: usize) -> Result<(), Error> {
        let pool = match self.pools.entry(count) {
            Entry::Occupied(pool) => pool.into_mut(),
            Entry::Vacant(place) => {
                let pool = ThreadPoolBuilder::new().num_threads(count).build();
                place.insert(Arc::new(pool.map_err(|cause| {
                    let message = format!("cannot start {count} threads: {cause}");
                    Error::new(ErrorKind::Limit, message)
                })?))
            }
        };
        self.context.set_thread_pool(Some(pool.clone()));
        self.threads = count;
        Ok(())
    }
}

impl fmt::Debug for Workspace {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Workspace")
            .field("held_bytes", &self.context.held_bytes())
            .field("memory_limit", &self.context.memory_limit())
            .finish()
    }
}

/// Runs a call in the thread's own workspace, or in a new one while that is busy or gone.
#[inline]
pub fn in_thread_workspace<T>(mut call: impl FnMut(&mut Workspace) -> T) -> T {
    thread_local!(static OWN: RefCell<Workspace> = RefCell::default());
    match OWN.try_with(|own| own.try_borrow_mut().map(|mut own| call(&mut own))) {
        Ok(Ok(result)) => result,
        _ => call(&mut Workspace::new()),
    }
}

/// Buffers that keep their addresses until the next call, even if this one runs twice.
#[derive(Default)]
pub(super) struct Scratch {
    buffers: Vec<Vec<u64>>,
    pub used: usize,
}

impl Scratch {
    /// Uninitialised room for `count` items of so many bytes.
    pub fn take(&mut self, count: usize, bytes: usize) -> Result<*mut u64, Error> {
        if self.used == self.buffers.len() {
            self.buffers.push(Vec::new());
        }
        let buffer = &mut self.buffers[self.used];
        let words = count.saturating_mul(bytes).div_ceil(8);
        (buffer.try_reserve(words)).map_err(|_| Error::refused_copy(count))?;
        self.used += 1;
        Ok(buffer.as_mut_ptr())
    }
}
