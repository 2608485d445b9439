//! Arrays that are open for additions.

use std::cell::RefCell;
use std::rc::Rc;

use smallvec::SmallVec;

use super::Fallible;
use super::array::{Array, Cells, Number, Window};
use super::memory::Memory;
use super::provenance::Mark;

/// A part of an opened array. It names its place by a path, since an inner array moves to a new
/// buffer when it is first written. Each offset counts from the start of its own array.
#[derive(Clone)]
pub struct Accumulator<M> {
    root: Rc<RefCell<Array<M>>>,
    /// The element to enter at each level of nesting.
    path: SmallVec<[usize; 2]>,
    pub window: Window,
}

impl<M: Mark> Accumulator<M> {
    pub fn open(memory: &Rc<Memory>, mut array: Array<M>) -> Fallible<Self> {
        array.unshare(memory)?;
        Ok(Self {
            path: SmallVec::new(),
            window: Window::whole(array.window.shape.clone()),
            root: Rc::new(RefCell::new(array)),
        })
    }

    pub fn close(&self) -> Array<M> {
        self.root.borrow().clone()
    }

    pub fn view(&self, window: Window) -> Self {
        let (root, path) = (self.root.clone(), self.path.clone());
        Self { root, path, window }
    }

    /// The inner array at an offset.
    pub fn element(&self, offset: usize) -> Self {
        let mut inner = self.clone();
        inner.path.push(offset);
        let root = self.root.borrow();
        let array = (inner.path.iter()).fold(&*root, |array, place| match array.cells() {
            Cells::Arrays(rows) => &rows[array.window.offset + place],
            Cells::Numbers(..) => unreachable!("a verified program reads no accumulator"),
        });
        inner.window = Window::whole(array.window.shape.clone());
        inner
    }

    /// Changes the number at an offset.
    pub fn modify(
        &self,
        memory: &Rc<Memory>,
        offset: usize,
        change: impl FnOnce(Number<M>) -> Fallible<Number<M>>,
    ) -> Fallible<()> {
        let mut root = self.root.borrow_mut();
        let mut array = &mut *root;
        for place in &self.path {
            let (Cells::Arrays(rows), start) = array.unshare(memory)? else {
                unreachable!("a path leads through arrays of arrays");
            };
            array = &mut rows[start + place];
        }
        let (Cells::Numbers(_, words), start) = array.unshare(memory)? else {
            unreachable!("a verified program adds only to numbers");
        };
        let word = &mut words[start + offset];
        let (value, mark) = (f64::from_bits(word.0).into(), word.1);
        let new = change(Number { value, mark })?;
        *word = (new.value.bits, new.mark);
        Ok(())
    }
}
