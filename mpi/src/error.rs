//! The error that all ranks get.

use std::fmt;

/// Why a step failed. It is the same on every rank.
#[derive(Clone, PartialEq, Eq)]
pub struct Error {
    pub(crate) rank: Option<usize>,
    pub(crate) message: String,
}

impl Error {
    /// The lowest rank that failed or left, unless the ranks only disagree.
    pub fn rank(&self) -> Option<usize> {
        self.rank
    }
}

impl fmt::Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.rank {
            Some(rank) => write!(f, "rank {rank}: {}", self.message),
            None => f.write_str(&self.message),
        }
    }
}

/// The same as `Display`, so that `unwrap` and a failing `main` are readable.
impl fmt::Debug for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self, f)
    }
}

impl std::error::Error for Error {}
