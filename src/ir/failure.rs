//! The ways in which a running program can fail.

use std::sync::Arc;

use cotangent_runtime::Cause;

use super::Position;

/// A kind of failure. Each concerns two integers, `a` and `b`.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Failure {
    /// Index `a` on an axis of size `b`.
    Index,
    /// Sizes `a` and `b` of the things that the text names, which must be equal.
    Sizes(Arc<str>),
    /// A size or count `b` that must be at least `a`, which is 0.
    Negative,
    /// A slice from `a` to `b`.
    SliceReversed,
    /// A slice to `a`, of an array of length `b`.
    SliceEnd,
    /// `a` elements reshaped to a shape of `b` elements.
    Reshape,
    /// An `argmax` or `argmin`, whose length `b` must exceed `a`, which is 0.
    EmptySearch,
    DivisionByZero,
    /// The user's own `error`.
    Raised(Arc<str>),
    /// Where Rust would panic with this text, unless `a` is at most `b`.
    Unmet(Arc<str>),
    /// A request for `a` elements of `b` bytes; `a` saturates.
    Memory,
    Interrupted,
    /// An external operation's kernel failed, with the message whose key is `a`.
    Kernel,
    /// A NaN guard of the fast version has failed, so the call must run the fallback. See the note
    /// in `passes::unmonoid`.
    Fallback,
}

/// What must hold of `a` and `b` for a `Check` to pass.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Test {
    /// `0 <= a < b`.
    Within,
    Equal,
    AtMost,
    Never,
}

impl Test {
    pub fn passes(self, a: i64, b: i64) -> bool {
        match self {
            Self::Within => (0..b).contains(&a),
            Self::Equal => a == b,
            Self::AtMost => a <= b,
            Self::Never => false,
        }
    }
}

impl Failure {
    pub fn stacked_rows() -> Self {
        Self::Sizes("the rows of a rectangular array".into())
    }

    pub fn test(&self) -> Test {
        match self {
            Self::Index | Self::EmptySearch => Test::Within,
            Self::Sizes(_) | Self::Reshape => Test::Equal,
            Self::Negative | Self::SliceReversed | Self::SliceEnd | Self::Unmet(_) => Test::AtMost,
            _ => Test::Never,
        }
    }

    /// What [`Cause::message`] takes. Exported code keeps it for the runtime.
    pub fn wording(&self) -> (Cause, &'static str, &str) {
        let check = |template| (Cause::Check, template, "");
        match self {
            Self::Index => check("index {a} is out of bounds for an axis of size {b}"),
            Self::Sizes(what) => (Cause::Check, "sizes disagree: {a} and {b}, in ", what),
            Self::Negative => check("a size, count or start cannot be negative, but is {b}"),
            Self::SliceReversed => check("the slice is reversed: it runs from {a} to {b}"),
            Self::SliceEnd => check("the slice ends at {a}, out of bounds for length {b}"),
            Self::Reshape => check("cannot reshape {a} elements to a shape of size {b}"),
            Self::EmptySearch => check("an empty array has no argmax or argmin"),
            Self::DivisionByZero => check("integer division by zero"),
            Self::Raised(text) | Self::Unmet(text) => (Cause::Check, "", text),
            Self::Interrupted => check("interrupted"),
            Self::Memory => (Cause::Memory, "", ""),
            Self::Kernel => (Cause::Kernel, "", ""),
            Self::Fallback => (Cause::Fallback, "", ""),
        }
    }
}

/// A failure that happened.
#[derive(Clone, Debug, PartialEq)]
pub struct Fault {
    pub failure: Failure,
    pub values: [i64; 2],
    pub at: Position,
}

impl Fault {
    pub fn message(&self) -> String {
        let (cause, template, text) = self.failure.wording();
        cause.message(template, text, self.values)
    }
}
