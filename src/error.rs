//! The one error type, and the places in users' source that it names.

use std::fmt;
use std::ops::Range;
use std::sync::Arc;

/// A place in a user's source.
#[derive(Clone, Debug)]
pub enum Location {
    Rust(&'static std::panic::Location<'static>),
    /// A range of bytes in a model file.
    Model(Arc<Source>, Range<usize>),
}

#[derive(Debug)]
pub struct Source {
    pub name: String,
    pub text: String,
}

/// What sort of thing went wrong.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum ErrorKind {
    /// The function is not a valid program: its syntax, its types, or a misused handle.
    Program,
    /// An argument or a destination does not fit the function.
    Argument,
    /// The function failed as it ran. Other arguments may succeed.
    Run,
    /// A stated limit was passed, or memory was refused.
    Limit,
    /// The call was stopped from another thread.
    Interrupted,
    /// A bug in cotangent.
    Internal,
}

/// Why a function could not be built, compiled or run.
#[derive(Clone)]
pub struct Error(Box<Details>);

#[derive(Clone)]
struct Details {
    kind: ErrorKind,
    message: String,
    location: Option<Location>,
}

/// A value, or an [`Error`].
pub type Result<T, E = Error> = std::result::Result<T, E>;

impl Error {
    pub(crate) fn new(kind: ErrorKind, message: impl Into<String>) -> Self {
        Self(Box::new(Details {
            kind,
            message: message.into(),
            location: None,
        }))
    }

    pub(crate) fn at(mut self, location: Location) -> Self {
        self.0.location = Some(location);
        self
    }

    /// What sort of thing went wrong.
    pub fn kind(&self) -> ErrorKind {
        self.0.kind
    }

    /// The cause, without its place in the source.
    pub fn message(&self) -> &str {
        &self.0.message
    }
}

impl fmt::Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.message())
    }
}

/// The same as `Display`, so that `unwrap` and a failing `main` are readable.
impl fmt::Debug for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self, f)
    }
}

impl std::error::Error for Error {}
