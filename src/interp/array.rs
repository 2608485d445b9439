//! Values as the interpreter holds them. An array is a view of a buffer that is copied on write.

use std::ops::Range;
use std::rc::Rc;

use smallvec::SmallVec;

use super::accumulator::Accumulator;
use super::memory::{Lease, Memory};
use super::provenance::Mark;
use super::{Fallible, check, saturate, stop};
use crate::ir::{Failure, Literal, Scalar, Type};

pub type Shape = SmallVec<[usize; 3]>;

#[derive(Clone, Copy)]
pub struct Number<M> {
    pub value: Literal,
    pub mark: M,
}

impl<M: Mark> Number<M> {
    pub fn new(value: impl Into<Literal>) -> Self {
        let (value, mark) = (value.into(), M::default());
        Self { value, mark }
    }
}

#[derive(Clone, Default)]
pub enum Value<M> {
    /// In a variable that is not yet defined, or is past its last use.
    #[default]
    Dead,
    Number(Number<M>),
    Array(Array<M>),
    Accumulator(Box<Accumulator<M>>),
}

impl<M: Mark> Value<M> {
    pub fn number(&self) -> Number<M> {
        match self {
            Self::Number(number) => *number,
            _ => unreachable!("a verified program has a scalar here"),
        }
    }

    pub fn array(&self) -> &Array<M> {
        match self {
            Self::Array(array) => array,
            _ => unreachable!("a verified program has an array here"),
        }
    }

    pub fn accumulator(&self) -> &Accumulator<M> {
        match self {
            Self::Accumulator(total) => total,
            _ => unreachable!("a verified program has an accumulator here"),
        }
    }

    pub fn window(&self) -> &Window {
        match self {
            Self::Accumulator(total) => &total.window,
            _ => &self.array().window,
        }
    }

    /// Another part of the same array or accumulator.
    pub fn view(&self, window: Window) -> Self {
        match self {
            Self::Accumulator(total) => Self::Accumulator(Box::new(total.view(window))),
            _ => Self::Array(self.array().view(window)),
        }
    }
}

/// The number of elements in a shape, which saturates.
pub fn element_count(shape: &[usize]) -> usize {
    (shape.iter()).fold(1, |count, &size| count.saturating_mul(size))
}

/// A run of elements, in row-major order.
#[derive(Clone)]
pub struct Window {
    pub offset: usize,
    pub shape: Shape,
}

impl Window {
    pub fn whole(shape: Shape) -> Self {
        Self { offset: 0, shape }
    }

    /// The offset of the element or row at these indices.
    pub fn locate(&self, indices: impl ExactSizeIterator<Item = i64>) -> Fallible<usize> {
        let stride = element_count(&self.shape[indices.len()..]);
        let mut row = 0usize;
        for (index, &size) in indices.zip(&self.shape) {
            check(&Failure::Index, index, size as i64)?;
            // Only the rows of an empty array can be too many to count, and their stride is 0.
            row = row.wrapping_mul(size).wrapping_add(index as usize);
        }
        Ok(self.offset + row * stride)
    }

    pub fn slice(&self, from: i64, to: i64) -> Fallible<Self> {
        check(&Failure::Negative, 0, from)?;
        check(&Failure::SliceReversed, from, to)?;
        check(&Failure::SliceEnd, to, self.shape[0] as i64)?;
        let mut part = self.clone();
        part.offset += from as usize * element_count(&self.shape[1..]);
        part.shape[0] = (to - from) as usize;
        Ok(part)
    }

    pub fn reshape(&self, sizes: impl Iterator<Item = i64>) -> Fallible<Self> {
        let size = |size| check(&Failure::Negative, 0, size).map(|()| size as usize);
        let shape: Shape = sizes.map(size).collect::<Fallible<_>>()?;
        let [old, new] = [&self.shape, &shape].map(|shape| saturate(element_count(shape)));
        check(&Failure::Reshape, old, new)?;
        let offset = self.offset;
        Ok(Self { offset, shape })
    }

    /// Fails unless the shape is that which an array's rows have.
    pub fn require_shape(&self, expected: &[usize]) -> Fallible<()> {
        match expected.iter().zip(&self.shape).find(|(a, b)| a != b) {
            Some((&a, &b)) => Err(stop(Failure::stacked_rows(), a as i64, b as i64)),
            None => Ok(()),
        }
    }
}

pub enum Cells<M> {
    /// The bits of literals.
    Numbers(Scalar, Vec<(u64, M)>),
    Arrays(Vec<Array<M>>),
}

pub struct Buffer<M> {
    pub cells: Cells<M>,
    lease: Lease,
}

impl<M: Mark> Buffer<M> {
    /// An empty buffer with room for so many elements of this type.
    pub fn new(memory: &Rc<Memory>, element: &Type, room: usize) -> Fallible<Self> {
        let cells = match element {
            Type::Scalar(scalar) => Cells::Numbers(*scalar, Vec::new()),
            _ => Cells::Arrays(Vec::new()),
        };
        Self::with_room(memory, cells, room)
    }

    fn with_room(memory: &Rc<Memory>, cells: Cells<M>, room: usize) -> Fallible<Self> {
        let lease = Lease::new(memory, size_of::<Self>());
        let mut buffer = Self { cells, lease };
        buffer.reserve(room)?;
        Ok(buffer)
    }

    /// Makes room for `more` elements, which cost a step each.
    fn prepare(&mut self, more: usize) -> Fallible<()> {
        self.reserve(more)?;
        self.lease.memory.count_steps(more);
        Ok(())
    }

    fn reserve(&mut self, more: usize) -> Fallible<()> {
        match &mut self.cells {
            Cells::Numbers(_, words) => self.lease.reserve(words, more.saturating_add(words.len())),
            Cells::Arrays(rows) => self.lease.reserve(rows, more.saturating_add(rows.len())),
        }
    }

    /// Appends an element so many times.
    pub fn push(&mut self, value: &Value<M>, times: usize) -> Fallible<()> {
        self.prepare(times)?;
        match &mut self.cells {
            Cells::Numbers(_, words) => {
                let Number { value, mark } = value.number();
                words.resize(words.len() + times, (value.bits, mark));
            }
            Cells::Arrays(rows) => rows.resize(rows.len() + times, value.array().clone()),
        }
        Ok(())
    }

    /// Appends an array's elements.
    pub fn extend(&mut self, array: &Array<M>) -> Fallible<()> {
        let range = array.range();
        self.prepare(range.len())?;
        match (&mut self.cells, array.cells()) {
            (Cells::Numbers(_, to), Cells::Numbers(_, from)) => to.extend_from_slice(&from[range]),
            (Cells::Arrays(to), Cells::Arrays(from)) => to.extend_from_slice(&from[range]),
            _ => unreachable!("a verified program joins arrays of one type"),
        }
        Ok(())
    }

    pub fn finish(self, shape: Shape) -> Array<M> {
        let (buffer, window) = (Rc::new(self), Window::whole(shape));
        Array { buffer, window }
    }
}

#[derive(Clone)]
pub struct Array<M> {
    buffer: Rc<Buffer<M>>,
    pub window: Window,
}

impl<M: Mark> Array<M> {
    /// The whole buffer, of which [`Self::range`] is this array's.
    pub fn cells(&self) -> &Cells<M> {
        &self.buffer.cells
    }

    pub fn range(&self) -> Range<usize> {
        self.window.offset..self.window.offset + element_count(&self.window.shape)
    }

    pub fn view(&self, window: Window) -> Self {
        let buffer = self.buffer.clone();
        Self { buffer, window }
    }

    /// The element at an offset in the buffer.
    pub fn element(&self, offset: usize) -> Value<M> {
        match self.cells() {
            &Cells::Numbers(scalar, ref words) => {
                let (bits, mark) = words[offset];
                let value = Literal { scalar, bits };
                Value::Number(Number { value, mark })
            }
            Cells::Arrays(rows) => Value::Array(rows[offset].clone()),
        }
    }

    fn copy(&self, memory: &Rc<Memory>) -> Fallible<Self> {
        let cells = match self.cells() {
            Cells::Numbers(scalar, _) => Cells::Numbers(*scalar, Vec::new()),
            Cells::Arrays(_) => Cells::Arrays(Vec::new()),
        };
        let mut buffer = Buffer::with_room(memory, cells, 0)?;
        buffer.extend(self)?;
        Ok(buffer.finish(self.window.shape.clone()))
    }

    /// The buffer for writing, copied first if it is shared, and this array's offset in it.
    pub fn unshare(&mut self, memory: &Rc<Memory>) -> Fallible<(&mut Cells<M>, usize)> {
        if Rc::strong_count(&self.buffer) > 1 {
            *self = self.copy(memory)?;
        }
        let buffer = Rc::get_mut(&mut self.buffer).expect("the buffer has one owner");
        Ok((&mut buffer.cells, self.window.offset))
    }

    /// Replaces the element or row at these indices.
    pub fn update(&mut self, memory: &Rc<Memory>, at: &[i64], value: Value<M>) -> Fallible<()> {
        let place = self.window.locate(at.iter().copied())? - self.window.offset;
        if at.len() < self.window.shape.len() {
            let mut row = value.array().clone();
            drop(value);
            let expected = &self.window.shape[at.len()..];
            row.window.require_shape(expected)?;
            // A row of this very array must not force a copy of the whole.
            if Rc::ptr_eq(&row.buffer, &self.buffer) {
                row = row.copy(memory)?;
            }
            return self.overwrite(memory, place, &row);
        }
        match self.unshare(memory)? {
            (Cells::Numbers(_, words), start) => {
                let Number { value, mark } = value.number();
                words[start + place] = (value.bits, mark);
            }
            (Cells::Arrays(rows), start) => rows[start + place] = value.array().clone(),
        }
        Ok(())
    }

    fn overwrite(&mut self, memory: &Rc<Memory>, place: usize, row: &Self) -> Fallible<()> {
        let (cells, start) = self.unshare(memory)?;
        let from = row.range();
        let to = start + place..start + place + from.len();
        memory.count_steps(from.len());
        match (cells, row.cells()) {
            (Cells::Numbers(_, old), Cells::Numbers(_, new)) => old[to].copy_from_slice(&new[from]),
            (Cells::Arrays(old), Cells::Arrays(new)) => old[to].clone_from_slice(&new[from]),
            _ => unreachable!("a verified program joins arrays of one type"),
        }
        Ok(())
    }
}
