//! The error that all ranks get.

use std::fmt;

/// What sort of thing went wrong.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum ErrorKind {
    /// A rank's own work failed or panicked. The job can go on.
    Failed,
    /// The ranks are in different steps, or their slots differ in shape. The job can go on.
    Mismatch,
    /// A rank has left the job, so every later step fails too.
    Left,
}

/// Why a step failed. It is the same on every rank.
#[derive(Clone, PartialEq, Eq)]
pub struct Error {
    kind: ErrorKind,
    rank: Option<usize>,
    message: String,
}

impl Error {
    pub(crate) fn new(kind: ErrorKind, rank: Option<usize>, message: &str) -> Self {
        let message = message.into();
        Self {
            kind,
            rank,
            message,
        }
    }

    /// What sort of thing went wrong.
    pub fn kind(&self) -> ErrorKind {
        self.kind
    }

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
