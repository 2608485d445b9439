//! What is known of a value without the floats, and the join of two such.

use std::rc::Rc;

use smallvec::SmallVec;

use super::cells::Cells;
use super::totals::Total;
use crate::ir::{Datum, Elements, Literal, Scalar};

/// A number's place in a [`Graph`].
pub type Node = u32;

/// The node of a number that does not depend on the direction.
pub const NONE: Node = 0;

/// The most values that an integer is known to be one of.
pub const CHOICES: usize = 32;

/// Records how numbers come from the direction.
pub trait Graph {
    /// A number that is computed from both.
    fn sum(&mut self, a: Node, b: Node) -> Node;

    /// A number that is one or the other.
    fn either(&mut self, a: Node, b: Node) -> Node;

    /// `factor * x + rest`.
    fn multiply_add(&mut self, factor: &Value, x: Node, rest: Node) -> Node;

    /// A number that is whatever [`Graph::feed`] gives it, even later and from itself.
    fn variable(&mut self) -> Node;

    fn feed(&mut self, variable: Node, value: Node);

    /// Says whether any variable is still to be fed, and gives what was said before.
    fn set_open(&mut self, is_open: bool) -> bool;

    /// The memory that it holds. More than any limit, once it is running out of nodes.
    fn bytes(&self) -> usize;
}

pub type Shape = SmallVec<[usize; 3]>;
pub type Sizes = SmallVec<[Option<usize>; 3]>;

#[derive(Clone)]
pub enum Value {
    /// The result of an operation that fails, or an element of an empty array.
    Nothing,
    Known(Literal),
    /// An integer or a `bool`.
    OneOf(Rc<Vec<Literal>>),
    /// An `i64` from the first to the second, which are far apart.
    Between(Rc<[i64; 2]>),
    Unknown(Node),
    Array(Rc<Array>),
    Blur(Rc<Blur>),
    Total(Rc<Total>),
}

/// A part of some cells, in row-major order.
#[derive(Clone)]
pub struct Window {
    pub offset: usize,
    pub shape: Shape,
}

pub struct Array {
    pub cells: Cells,
    pub window: Window,
}

/// An array whose elements are not told apart.
pub struct Blur {
    pub sizes: Sizes,
    pub element: Value,
}

pub fn volume(shape: &[usize]) -> usize {
    shape.iter().fold(1, |all, &size| size.saturating_mul(all))
}

impl Window {
    pub fn whole(shape: &[usize]) -> Self {
        let shape = shape.into();
        Self { offset: 0, shape }
    }

    pub fn count(&self) -> usize {
        volume(&self.shape)
    }

    pub fn sizes(&self) -> Sizes {
        self.shape.iter().copied().map(Some).collect()
    }
}

impl Array {
    pub fn elements(&self) -> impl Iterator<Item = &Value> {
        (0..self.window.count()).map(|k| self.cells.get(self.window.offset + k))
    }

    pub fn is_whole(&self) -> bool {
        self.window.count() == self.cells.len()
    }
}

impl Value {
    pub const ANY: Self = Self::Unknown(NONE);

    pub fn array(elements: Vec<Self>, shape: &[usize]) -> Self {
        Self::view(Cells::new(elements), Window::whole(shape))
    }

    pub fn view(cells: Cells, window: Window) -> Self {
        Self::Array(Rc::new(Array { cells, window }))
    }

    pub fn blur(sizes: Sizes, element: Self) -> Self {
        Self::Blur(Rc::new(Blur { sizes, element }))
    }

    /// The sizes of a datum, and its scalars too if they are to be known.
    pub fn import(datum: &Datum, is_known: bool) -> Self {
        let array = match datum {
            Datum::Scalar(literal) if is_known => return Self::Known(*literal),
            Datum::Scalar(_) => return Self::ANY,
            Datum::Array(array) => array,
        };
        if !is_known && !matches!(array.elements, Elements::Arrays(_)) {
            return Self::blur(Window::whole(&array.shape).sizes(), Self::ANY);
        }
        let element = |k| Self::import(&array.elements.get(k), is_known);
        Self::array(
            (0..volume(&array.shape)).map(element).collect(),
            &array.shape,
        )
    }

    /// An integer or a `bool` that is one of these.
    pub fn one_of(mut choices: Vec<Literal>) -> Self {
        choices.sort_unstable_by_key(|choice| choice.bits);
        choices.dedup();
        match choices[..] {
            [] => Self::Nothing,
            [only] => Self::Known(only),
            [first, ..] if first.scalar.is_float() => Self::ANY,
            _ if choices.len() <= CHOICES => Self::OneOf(Rc::new(choices)),
            [first, ..] if first.scalar == Scalar::I64 => {
                Self::Between(Rc::new(Self::OneOf(Rc::new(choices)).bounds()))
            }
            _ => Self::ANY,
        }
    }

    /// An `i64` in a range, with both its ends.
    pub fn between(least: i64, most: i64) -> Self {
        match most.saturating_sub(least) < CHOICES as i64 {
            true => Self::one_of((least..=most).map(Literal::from).collect()),
            false => Self::Between(Rc::new([least, most])),
        }
    }

    /// The least and the most that an `i64` may be.
    pub fn bounds(&self) -> [i64; 2] {
        match (self, self.choices()) {
            (Self::Between(bounds), _) => **bounds,
            (_, Some(choices)) => (choices.iter())
                .fold([i64::MAX, i64::MIN], |[least, most], x| {
                    [least.min(x.int()), most.max(x.int())]
                }),
            _ => [i64::MIN, i64::MAX],
        }
    }

    /// An index, given that it lies on an axis of this size.
    pub fn within(&self, size: i64) -> Self {
        let [least, most] = self.bounds();
        match self.choices() {
            Some(choices) => {
                let fits = choices.iter().filter(|x| (0..size).contains(&x.int()));
                Self::one_of(fits.copied().collect())
            }
            None => Self::between(least.max(0), most.min(size - 1)),
        }
    }

    /// The values that a scalar may have, if they are few.
    pub fn choices(&self) -> Option<&[Literal]> {
        match self {
            Self::Known(only) => Some(std::slice::from_ref(only)),
            Self::OneOf(choices) => Some(choices),
            _ => None,
        }
    }

    /// An integer, or a `bool` as 0 or 1.
    #[inline]
    pub fn int(&self) -> Option<i64> {
        match self {
            Self::Known(literal) => Some(literal.int()),
            _ => None,
        }
    }

    /// A size or a count, of which a negative one is 0.
    pub fn size(&self) -> Option<usize> {
        self.int().map(|size| size.max(0) as usize)
    }

    #[inline]
    pub fn node(&self) -> Node {
        match self {
            Self::Unknown(node) => *node,
            _ => NONE,
        }
    }

    pub fn sizes(&self, rank: usize) -> Sizes {
        match self {
            Self::Array(array) => array.window.sizes(),
            Self::Blur(blur) => blur.sizes.clone(),
            Self::Total(total) if let Some(window) = &total.window => window.sizes(),
            _ => SmallVec::from_elem(None, rank),
        }
    }

    /// The nodes of a vector's elements, if its length is known.
    pub fn nodes(&self) -> Option<Box<dyn Iterator<Item = Node> + '_>> {
        Some(match self {
            Self::Array(array) => Box::new(array.elements().map(Self::node)),
            Self::Blur(blur) => Box::new(std::iter::repeat_n(blur.element.node(), blur.sizes[0]?)),
            _ => return None,
        })
    }

    /// The join of an array's elements.
    pub fn any_element(&self, graph: &mut dyn Graph) -> Self {
        match self {
            Self::Array(array) => {
                let Window { offset, .. } = array.window;
                (array.cells).join_of(offset..offset + array.window.count(), graph)
            }
            Self::Blur(blur) => blur.element.clone(),
            _ => Self::Nothing,
        }
    }

    /// A value that may be either.
    pub fn join(&self, other: &Self, graph: &mut dyn Graph) -> Self {
        match (self, other) {
            (Self::Nothing, only) | (only, Self::Nothing) => only.clone(),
            (Self::Known(a), Self::Known(b)) if a == b => self.clone(),
            (Self::Array(a), Self::Array(b)) if a.window.shape == b.window.shape => {
                if Rc::ptr_eq(a, b) {
                    return self.clone();
                }
                if a.is_whole() && b.is_whole() {
                    return Self::view(a.cells.join(&b.cells, graph), a.window.clone());
                }
                let pairs = a.elements().zip(b.elements());
                Self::array(
                    pairs.map(|(a, b)| a.join(b, graph)).collect(),
                    &a.window.shape,
                )
            }
            (Self::Array(_) | Self::Blur(_), _) => {
                let (a, b) = (self.sizes(0), other.sizes(0));
                let sizes = a.iter().zip(&b).map(|(a, b)| a.filter(|_| a == b));
                let (a, b) = (self.any_element(graph), other.any_element(graph));
                Self::blur(sizes.collect(), a.join(&b, graph))
            }
            (Self::Between(_), _) | (_, Self::Between(_)) => {
                let ([a, b], [c, d]) = (self.bounds(), other.bounds());
                Self::between(a.min(c), b.max(d))
            }
            _ => match (self.choices(), other.choices()) {
                (Some(a), Some(b)) => Self::one_of([a, b].concat()),
                _ => Self::Unknown(graph.either(self.node(), other.node())),
            },
        }
    }
}
