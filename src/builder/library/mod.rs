//! The library: operations that are built from the core ones, and listed in one table.
//!
//! An entry gives an operation's name in model files, the signature that their type checker
//! applies, and its builder function. The Rust front end calls that function directly.

pub mod algebra;
pub mod densities;
pub mod formula;
pub mod scalars;
pub mod subscripts;

use std::ops::Deref;

use super::{Builder, Domain, Term, Ty};
use crate::error::Result;
use crate::ir::Scalar;
use crate::limits;

pub struct Operation {
    /// A function's name, or a binary operator's symbol.
    pub name: &'static str,
    /// What [`Element::Shared`] may be. `None` is any type, not only a scalar.
    pub domain: Option<Domain>,
    pub params: &'static [Kind],
    pub result: Kind,
    pub build: Build,
}

pub type Build = fn(&Builder, &Call) -> Result<Term>;

/// The types that an operand or a result may have.
#[derive(Clone, Copy)]
pub enum Kind {
    /// An array, or at rank 0 its element.
    Of(Element, Rank),
    /// The type of the operand at this position in the [`Call`].
    Like(usize),
    Tuple(&'static [Kind]),
    /// Its parameters and its result. An operation takes at most one.
    Closure(&'static [Kind], &'static Kind),
}

#[derive(Clone, Copy)]
pub enum Element {
    /// One type of the operation's domain, the same wherever it appears.
    Shared,
    /// `i64` or `i32`, for each operand by itself.
    Integer,
    Is(Scalar),
}

#[derive(Clone, Copy)]
pub enum Rank {
    Is(usize),
    /// Inclusive. Only for operands.
    Between(usize, usize),
    /// For an operand, 0 or the one rank of all such arrays. For a result, the highest of them.
    Broadcast,
}

impl Kind {
    pub const SCALAR: Self = Self::Of(Element::Shared, Rank::Is(0));
    pub const VECTOR: Self = Self::Of(Element::Shared, Rank::Is(1));
    pub const MATRIX: Self = Self::Of(Element::Shared, Rank::Is(2));
    pub const ARRAY: Self = Self::Of(Element::Shared, Rank::Between(1, limits::RANK));
    pub const SCALAR_OR_VECTOR: Self = Self::Of(Element::Shared, Rank::Between(0, 1));
    pub const VECTOR_OR_MATRIX: Self = Self::Of(Element::Shared, Rank::Between(1, 2));
    pub const EACH: Self = Self::Of(Element::Shared, Rank::Broadcast);
    pub const INTEGER: Self = Self::Of(Element::Integer, Rank::Is(0));
    pub const INTEGERS: Self = Self::Of(Element::Integer, Rank::Is(1));
}

/// What a builder function is given. It is indexed like a slice of the operands that are not
/// closures.
pub struct Call<'a> {
    pub operands: &'a [Term],
    /// Decided by the context where no operand decides it.
    pub result: &'a Ty,
    /// Runs the closure in the current region, as often as needed.
    pub closure: &'a dyn Fn(&[Term]) -> Result<Term>,
}

impl Deref for Call<'_> {
    type Target = [Term];

    fn deref(&self) -> &[Term] {
        self.operands
    }
}

impl Operation {
    /// An operation whose shared element is a float.
    pub const fn new(
        name: &'static str,
        params: &'static [Kind],
        result: Kind,
        build: Build,
    ) -> Self {
        Self {
            name,
            domain: Some(Domain::Floats),
            params,
            result,
            build,
        }
    }

    /// The same on another domain.
    pub const fn on(self, domain: Option<Domain>) -> Self {
        Self { domain, ..self }
    }

    pub fn all() -> impl Iterator<Item = &'static Self> {
        let tables = [
            scalars::OPERATIONS,
            algebra::OPERATIONS,
            densities::OPERATIONS,
        ];
        tables.into_iter().flatten()
    }

    pub fn named(name: &str) -> Option<&'static Self> {
        Self::all().find(|operation| operation.name == name)
    }
}
