//! The one error type, and the places in users' source that it names.

use std::fmt;
use std::ops::Range;
use std::sync::Arc;

use annotate_snippets::{AnnotationKind, Group, Level, Renderer, Snippet};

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

impl Source {
    /// The number of the line that holds a byte, from 1, and that line's bytes without its ending.
    fn line_at(&self, offset: usize) -> (u32, Range<usize>) {
        let before = &self.text[..offset];
        let start = before.rfind('\n').map_or(0, |newline| newline + 1);
        let rest = self.text[offset..].lines().next().unwrap_or("");
        let number = before.matches('\n').count() as u32 + 1;
        (number, start..offset + rest.len())
    }

    /// The position, and under it the first line of the range, underlined.
    fn excerpt(&self, range: &Range<usize>) -> String {
        let (number, line) = self.line_at(range.start);
        let underlined = range.start - line.start..range.end.min(line.end) - line.start;
        let snippet = Snippet::source(&self.text[line])
            .path(&self.name)
            .line_start(number as usize)
            .annotation(AnnotationKind::Primary.span(underlined));
        Renderer::plain().render(&[Group::with_level(Level::ERROR).element(snippet)])
    }
}

impl Location {
    fn file(&self) -> &str {
        match self {
            Self::Rust(location) => location.file(),
            Self::Model(source, _) => &source.name,
        }
    }

    fn line_and_column(&self) -> (u32, u32) {
        match self {
            Self::Rust(location) => (location.line(), location.column()),
            Self::Model(source, range) => {
                let (number, line) = source.line_at(range.start);
                let before = &source.text[line.start..range.start];
                (number, before.chars().count() as u32 + 1)
            }
        }
    }
}

/// `FILE:LINE:COLUMN`.
impl fmt::Display for Location {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let (line, column) = self.line_and_column();
        write!(f, "{}:{line}:{column}", self.file())
    }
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

    /// The same error at the same place, in other words.
    pub(crate) fn reworded(mut self, message: String) -> Self {
        self.0.message = message;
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

    /// The Rust source file or the model file that the error points at, if any.
    pub fn file(&self) -> Option<&str> {
        self.0.location.as_ref().map(Location::file)
    }

    /// The line in [`Error::file`], counted from 1.
    pub fn line(&self) -> Option<u32> {
        Some(self.0.location.as_ref()?.line_and_column().0)
    }

    /// The column in [`Error::line`], counted in characters from 1.
    pub fn column(&self) -> Option<u32> {
        Some(self.0.location.as_ref()?.line_and_column().1)
    }
}

/// The cause on the first line. Its place follows, with the source underlined for a model file.
impl fmt::Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.message())?;
        match &self.0.location {
            None => Ok(()),
            Some(Location::Model(source, range)) => write!(f, "\n{}", source.excerpt(range)),
            Some(location) => write!(f, "\n --> {location}"),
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
