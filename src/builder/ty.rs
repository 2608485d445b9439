//! The language's types, and how a value of each is spread over IR variables, its leaves.
//!
//! | type | leaves |
//! |---|---|
//! | `()` | one `bool` that nobody reads, so that an array of units has a shape |
//! | tuple | its parts' leaves |
//! | `Option` | a tag, true for `Some`, then the payload's |
//! | `Either` | a tag, true for `Left`, then both payloads' |
//! | array | an array for each leaf of the element, all of one shape |
//!
//! A payload that is not in use holds zeros and empty arrays.
//!
//! The cotangent of an `Either`, CHAD's `LEither`, is the cotangents of both payloads' leaves. Those
//! of the unused payload are absent, and in the case `LNil` all are. It needs no tag of its own.

use std::fmt;
use std::sync::Arc;

use crate::ir::{Scalar, Type, Var};

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Ty {
    Scalar(Scalar),
    Tuple(Arc<[Ty]>),
    Option(Arc<Ty>),
    Either(Arc<[Ty; 2]>),
    /// The element, and a rank of at least 1.
    Array(Arc<Ty>, usize),
}

/// A value under construction.
#[derive(Clone, Debug)]
pub struct Term {
    pub ty: Ty,
    pub leaves: Vec<Var>,
}

impl Ty {
    pub const F64: Self = Self::Scalar(Scalar::F64);
    pub const I64: Self = Self::Scalar(Scalar::I64);
    pub const BOOL: Self = Self::Scalar(Scalar::Bool);

    pub fn unit() -> Self {
        Self::tuple([])
    }

    pub fn tuple(parts: impl IntoIterator<Item = Self>) -> Self {
        Self::Tuple(parts.into_iter().collect())
    }

    pub fn option(payload: Self) -> Self {
        Self::Option(Arc::new(payload))
    }

    pub fn either(left: Self, right: Self) -> Self {
        Self::Either(Arc::new([left, right]))
    }

    /// An array of `element`, or at rank 0 the element itself.
    pub fn array(element: Self, rank: usize) -> Self {
        match rank {
            0 => element,
            _ => Self::Array(Arc::new(element), rank),
        }
    }

    /// 0 for all but arrays.
    pub fn rank(&self) -> usize {
        match self {
            Self::Array(_, rank) => *rank,
            _ => 0,
        }
    }

    /// An array's element, or any other type itself.
    pub fn element(&self) -> &Self {
        match self {
            Self::Array(element, _) => element,
            _ => self,
        }
    }

    pub fn as_scalar(&self) -> Option<Scalar> {
        match self {
            Self::Scalar(scalar) => Some(*scalar),
            _ => None,
        }
    }

    /// A tuple's parts, a variant's payloads, or an array's element.
    pub fn children(&self) -> &[Self] {
        match self {
            Self::Scalar(_) => &[],
            Self::Tuple(parts) => parts,
            Self::Either(payloads) => &payloads[..],
            Self::Option(child) | Self::Array(child, _) => std::slice::from_ref(child),
        }
    }

    /// A type of the same kind, with as many other children.
    pub fn with_children(&self, mut children: Vec<Self>) -> Self {
        match self {
            Self::Scalar(_) => self.clone(),
            Self::Tuple(_) => Self::tuple(children),
            Self::Option(_) => Self::option(children.remove(0)),
            Self::Either(_) => Self::either(children.remove(0), children.remove(0)),
            Self::Array(_, rank) => Self::array(children.remove(0), *rank),
        }
    }

    /// How many leaves come before the children's: a scalar itself, a tag, or a unit's dummy.
    pub fn own_leaves(&self) -> usize {
        match self {
            Self::Tuple(parts) => usize::from(parts.is_empty()),
            Self::Array(..) => 0,
            _ => 1,
        }
    }

    /// The number of leaves, which is at least 1.
    pub fn width(&self) -> usize {
        self.own_leaves() + self.children().iter().map(Self::width).sum::<usize>()
    }

    pub fn leaf_types(&self) -> Vec<Type> {
        let children = self.children().iter().flat_map(Self::leaf_types);
        match self {
            Self::Scalar(scalar) => vec![Type::Scalar(*scalar)],
            Self::Array(_, rank) => children.map(|leaf| Type::array(leaf, *rank)).collect(),
            _ => (std::iter::repeat_n(Type::BOOL, self.own_leaves()).chain(children)).collect(),
        }
    }

    /// For each leaf, whether it holds the tags of an `Option` or `Either`.
    pub fn tags(&self) -> Vec<bool> {
        let is_tag = matches!(self, Self::Option(_) | Self::Either(_));
        let children = self.children().iter().flat_map(Self::tags);
        (std::iter::repeat_n(is_tag, self.own_leaves()).chain(children)).collect()
    }

    /// Whether this type or one inside it passes the test.
    pub fn any(&self, test: &impl Fn(&Self) -> bool) -> bool {
        test(self) || self.children().iter().any(|child| child.any(test))
    }

    pub fn holds_floats(&self) -> bool {
        self.any(&|ty| ty.as_scalar().is_some_and(Scalar::is_float))
    }

    pub fn holds_arrays(&self) -> bool {
        self.any(&|ty| ty.rank() > 0)
    }
}

impl Term {
    pub(super) fn scalar(scalar: Scalar, var: Var) -> Self {
        Self {
            ty: Ty::Scalar(scalar),
            leaves: vec![var],
        }
    }

    pub(super) fn int(var: Var) -> Self {
        Self::scalar(Scalar::I64, var)
    }

    /// The first leaf: a scalar itself, a tag, or an array with the term's shape.
    pub(super) fn var(&self) -> Var {
        self.leaves[0]
    }

    /// Whether an `Option` is `Some`, or an `Either` is `Left`.
    pub fn tag(&self) -> Self {
        Self::scalar(Scalar::Bool, self.var())
    }

    /// A tuple's parts, or a variant's payloads. Not for arrays.
    pub fn children(&self) -> Vec<Term> {
        let mut leaves = self.leaves[self.ty.own_leaves()..].iter().copied();
        let child = |ty: &Ty| Term {
            ty: ty.clone(),
            leaves: leaves.by_ref().take(ty.width()).collect(),
        };
        self.ty.children().iter().map(child).collect()
    }
}

impl fmt::Display for Ty {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Scalar(scalar) => write!(f, "{scalar}"),
            Self::Tuple(parts) if parts.len() == 1 => write!(f, "({},)", parts[0]),
            Self::Tuple(parts) => {
                let parts: Vec<_> = parts.iter().map(Self::to_string).collect();
                write!(f, "({})", parts.join(", "))
            }
            Self::Option(payload) => write!(f, "Option<{payload}>"),
            Self::Either(payloads) => write!(f, "Either<{}, {}>", payloads[0], payloads[1]),
            Self::Array(element, rank) => write!(f, "[{element}; {}]", vec!["_"; *rank].join(", ")),
        }
    }
}
