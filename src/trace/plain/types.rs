//! Rust's types, each with the layout that a value of it has in the IR.

use std::rc::Rc;

use crate::builder::integers::IntType;
use crate::builder::{Term, Ty};
use crate::ir::Scalar;

#[derive(Clone, Debug, PartialEq)]
pub enum Type {
    Float(Scalar),
    Int(IntType),
    Bool,
    /// A tuple, or with its fields' names a record.
    Tuple(&'static [&'static str], Rc<[Type]>),
    Option(Rc<Type>),
    /// A slice, a `Vec` or a fixed array.
    Sequence(Layout, Rc<Type>),
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Layout {
    /// A tuple of the elements, which is how a fixed array is passed.
    Fixed(usize),
    /// An array.
    Array,
    /// An array with room to spare and the length in use, so that `push` takes constant time.
    Growing,
    /// For rows whose elements are written: a matrix as wide as the longest, and each one's length.
    /// Writing into an array of arrays would copy the row.
    Table,
}

/// The most leaves of a fixed array that is written at run-time indices and still kept as a tuple.
pub const SMALL: usize = 16;

/// A value that the IR can hold.
#[derive(Clone, Debug)]
pub struct Data {
    pub ty: Type,
    pub term: Term,
}

impl Type {
    pub(super) const USIZE: Self = Self::Int(IntType::USIZE);

    pub fn tuple(names: &'static [&'static str], fields: impl IntoIterator<Item = Self>) -> Self {
        Self::Tuple(names, fields.into_iter().collect())
    }

    pub(super) fn sequence(layout: Layout, element: Self) -> Self {
        Self::Sequence(layout, Rc::new(element))
    }

    pub(super) fn of(&self, term: Term) -> Data {
        let ty = self.clone();
        Data { ty, term }
    }

    pub(super) fn ty(&self) -> Ty {
        match self {
            Self::Float(scalar) => Ty::Scalar(*scalar),
            Self::Int(int) => int.ty(),
            Self::Bool => Ty::BOOL,
            Self::Tuple(_, fields) => Ty::tuple(fields.iter().map(Self::ty)),
            Self::Option(payload) => Ty::option(payload.ty()),
            Self::Sequence(layout, element) => match layout {
                Layout::Fixed(length) => Ty::tuple(vec![element.ty(); *length]),
                Layout::Array => Ty::array(element.ty(), 1),
                Layout::Growing => Ty::tuple([Ty::array(element.ty(), 1), Ty::I64]),
                Layout::Table => {
                    let cells = Ty::array(element.ty().element().clone(), 2);
                    Ty::tuple([cells, Ty::array(Ty::I64, 1)])
                }
            },
        }
    }

    pub(super) fn is_scalar(&self) -> bool {
        matches!(self, Self::Float(_) | Self::Int(_) | Self::Bool)
    }

    /// Whether a write at a run-time index may as well choose each leaf anew.
    pub(super) fn is_small(&self) -> bool {
        let ty = self.ty();
        ty.width() <= SMALL && !ty.holds_arrays()
    }

    /// The position of a field, by its name or number.
    pub(super) fn position(&self, field: &str) -> Option<usize> {
        match self {
            Self::Tuple([], _) => field.parse().ok(),
            Self::Tuple(names, _) => names.iter().position(|name| *name == field),
            _ => None,
        }
    }

    /// The type without the layouts that only a variable's own writes call for.
    pub(super) fn settled(&self) -> Self {
        match self {
            Self::Tuple(names, fields) => Self::tuple(names, fields.iter().map(Self::settled)),
            Self::Option(payload) => Self::Option(Rc::new(payload.settled())),
            Self::Sequence(layout @ Layout::Fixed(_), element) => {
                Self::sequence(*layout, element.settled())
            }
            Self::Sequence(_, element) => Self::sequence(Layout::Array, element.settled()),
            _ => self.clone(),
        }
    }

    /// The type of a place that holds this, once it must hold the other too.
    pub(super) fn admitting(&self, other: &Self) -> Self {
        match (self, other) {
            (Self::Tuple(names, own), Self::Tuple(_, others)) => {
                let fields = own.iter().zip(&**others);
                Self::tuple(names, fields.map(|(own, other)| own.admitting(other)))
            }
            (Self::Option(own), Self::Option(other)) => Self::Option(Rc::new(own.admitting(other))),
            (Self::Sequence(layout, own), Self::Sequence(other_layout, other)) => {
                let layout = match layout {
                    Layout::Fixed(_) if layout != other_layout => Layout::Array,
                    _ => *layout,
                };
                Self::sequence(layout, own.admitting(other))
            }
            _ => self.clone(),
        }
    }
}

impl Data {
    /// The fields of a tuple, the payload of an `Option`, or the elements of a fixed array.
    pub(super) fn parts(&self) -> Vec<Self> {
        let terms = self.term.children().into_iter();
        match &self.ty {
            Type::Tuple(_, fields) => fields.iter().zip(terms).map(|(ty, t)| ty.of(t)).collect(),
            Type::Option(part) | Type::Sequence(Layout::Fixed(_), part) => {
                terms.map(|term| part.of(term)).collect()
            }
            _ => Vec::new(),
        }
    }
}
