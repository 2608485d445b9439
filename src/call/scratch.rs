//! Memory for arguments that have to be rearranged before a call.

use crate::{Error, ErrorKind, Result};

/// Buffers that keep their addresses until `clear`. A call that repeats an earlier one's requests
/// allocates nothing.
#[derive(Default)]
pub struct Scratch {
    buffers: Vec<Vec<u64>>,
    used: usize,
}

impl Scratch {
    /// Uninitialised room for `count` items of so many bytes, aligned to a word.
    pub fn take(&mut self, count: usize, bytes: usize) -> Result<*mut u8> {
        if self.used == self.buffers.len() {
            self.buffers.push(Vec::new());
        }
        let buffer = &mut self.buffers[self.used];
        let words = count.saturating_mul(bytes).div_ceil(8);
        buffer.try_reserve(words).map_err(|_| refused(count))?;
        self.used += 1;
        Ok(buffer.as_mut_ptr().cast())
    }

    #[inline]
    pub fn clear(&mut self) {
        self.used = 0;
    }
}

#[cold]
pub fn refused(count: usize) -> Error {
    let message = format!("memory refused for a copy of {count} elements");
    Error::new(ErrorKind::Limit, message)
}
