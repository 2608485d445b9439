//! Counts a run's steps and the memory of its arrays.

use std::cell::Cell;
use std::rc::Rc;

use super::{Fallible, saturate, stop};
use crate::ir::Failure;

pub struct Memory {
    limit: usize,
    used: Cell<usize>,
    #[cfg(test)]
    pub peak: Cell<usize>,
    steps: Cell<u64>,
}

impl Memory {
    pub fn new(limit: usize) -> Rc<Self> {
        Rc::new(Self {
            limit,
            used: Cell::new(0),
            #[cfg(test)]
            peak: Cell::new(0),
            steps: Cell::new(0),
        })
    }

    /// The bytes that may still be taken.
    pub fn left(&self) -> usize {
        self.limit.saturating_sub(self.used.get())
    }

    pub fn steps(&self) -> u64 {
        self.steps.get()
    }

    pub fn count_steps(&self, steps: usize) {
        self.steps.set(self.steps.get() + steps as u64);
    }
}

/// Bytes that count against the limit until this is dropped.
pub struct Lease {
    pub memory: Rc<Memory>,
    bytes: usize,
}

impl Lease {
    /// A lease that starts with the bytes of its holder, which are never refused.
    pub fn new(memory: &Rc<Memory>, bytes: usize) -> Self {
        memory.used.set(memory.used.get() + bytes);
        let memory = memory.clone();
        Self { memory, bytes }
    }

    /// Gives `items` room for `total`, at least doubling any room that it must enlarge.
    pub fn reserve<T>(&mut self, items: &mut Vec<T>, total: usize) -> Fallible<()> {
        let room = items.capacity();
        if total <= room {
            return Ok(());
        }
        let total = total.max(2 * room);
        let bytes = (total - room).saturating_mul(size_of::<T>());
        let used = self.memory.used.get().saturating_add(bytes);
        if used > self.memory.limit || items.try_reserve_exact(total - items.len()).is_err() {
            let size = size_of::<T>() as i64;
            return Err(stop(Failure::Memory, saturate(total), size));
        }
        self.memory.used.set(used);
        #[cfg(test)]
        self.memory.peak.update(|peak| peak.max(used));
        self.bytes += bytes;
        Ok(())
    }
}

impl Drop for Lease {
    fn drop(&mut self) {
        self.memory.used.set(self.memory.used.get() - self.bytes);
    }
}
