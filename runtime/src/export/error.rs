//! Why a call failed.

use std::fmt;

/// What sort of thing went wrong. Its number is the status that C gets.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum ErrorKind {
    /// An argument is not a valid array.
    Argument = 1,
    /// The function failed as it ran. Other arguments may succeed.
    Run = 2,
    /// Memory or threads were refused.
    Limit = 3,
    /// The function was exported for another version of this crate.
    Version = 4,
}

/// Why an exported function failed.
#[derive(Clone)]
pub struct Error(Box<(ErrorKind, String)>);

impl Error {
    #[cold]
    pub(super) fn new(kind: ErrorKind, message: String) -> Self {
        Self(Box::new((kind, message)))
    }

    #[cold]
    pub(super) fn refused_copy(count: usize) -> Self {
        let message = format!("memory refused for a copy of {count} elements");
        Self::new(ErrorKind::Limit, message)
    }

    /// What sort of thing went wrong.
    pub fn kind(&self) -> ErrorKind {
        self.0.0
    }
}

/// The cause on the first line, and then its place in the source.
impl fmt::Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.0.1)
    }
}

/// The same as `Display`, so that `unwrap` and a failing `main` are readable.
impl fmt::Debug for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self, f)
    }
}

impl std::error::Error for Error {}
