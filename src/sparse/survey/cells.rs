//! The elements of an array, as a persistent trie.
//!
//! Both sides of a branch start from the same arrays. Sharing makes an update, the join of the two
//! outcomes, and a read at an unknown index each take logarithmic time.

use std::cell::{Cell, OnceCell};
use std::ops::Range;
use std::rc::Rc;

use super::value::{Graph, Value};

const BITS: u32 = 5;
const FAN: usize = 1 << BITS;

thread_local!(static HELD: Cell<usize> = const { Cell::new(0) });

/// The memory of this thread's tries.
pub fn held_bytes() -> usize {
    HELD.get()
}

#[derive(Clone)]
pub struct Cells {
    root: Rc<Trie>,
    len: usize,
    /// How many bits of an offset are left below the root.
    shift: u32,
}

struct Trie {
    items: Items,
    /// The join of all the values below.
    join: OnceCell<Value>,
}

#[derive(Clone)]
enum Items {
    Values(Vec<Value>),
    Tries(Vec<Rc<Trie>>),
}

impl Cells {
    pub fn new(values: Vec<Value>) -> Self {
        let len = values.len();
        if len <= FAN {
            let root = Trie::new(Items::Values(values));
            return Self {
                root,
                len,
                shift: 0,
            };
        }
        let (mut level, mut shift) = (group(values, Items::Values), 0);
        while level.len() > 1 {
            (level, shift) = (group(level, Items::Tries), shift + BITS);
        }
        let root = level.remove(0);
        Self { root, len, shift }
    }

    pub fn len(&self) -> usize {
        self.len
    }

    #[inline]
    pub fn get(&self, offset: usize) -> &Value {
        let (mut trie, mut shift) = (&*self.root, self.shift);
        loop {
            match &trie.items {
                Items::Values(values) => return &values[offset % FAN],
                Items::Tries(tries) => trie = &tries[(offset >> shift) % FAN],
            }
            shift -= BITS;
        }
    }

    pub fn set(&mut self, offset: usize, value: Value) {
        let (mut trie, mut shift) = (&mut self.root, self.shift);
        loop {
            if Rc::get_mut(trie).is_none() {
                *trie = Trie::new(trie.items.clone());
            }
            let own = Rc::get_mut(trie).expect("it is not shared");
            own.join.take();
            match &mut own.items {
                Items::Values(values) => return values[offset % FAN] = value,
                Items::Tries(tries) => trie = &mut tries[(offset >> shift) % FAN],
            }
            shift -= BITS;
        }
    }

    /// Element by element, with as many other cells.
    pub fn join(&self, other: &Self, graph: &mut dyn Graph) -> Self {
        let root = join(&self.root, &other.root, graph);
        Self { root, ..*self }
    }

    pub fn join_of(&self, range: Range<usize>, graph: &mut dyn Graph) -> Value {
        join_of(&self.root, 0..self.len, self.shift, &range, graph)
    }
}

impl Trie {
    fn new(items: Items) -> Rc<Self> {
        let join = OnceCell::new();
        let trie = Self { items, join };
        HELD.set(HELD.get() + trie.bytes());
        Rc::new(trie)
    }

    fn bytes(&self) -> usize {
        size_of::<Self>()
            + match &self.items {
                Items::Values(values) => size_of_val(&values[..]),
                Items::Tries(tries) => size_of_val(&tries[..]),
            }
    }
}

impl Drop for Trie {
    fn drop(&mut self) {
        HELD.set(HELD.get() - self.bytes());
    }
}

fn group<T>(items: Vec<T>, wrap: fn(Vec<T>) -> Items) -> Vec<Rc<Trie>> {
    let (count, mut items) = (items.len().div_ceil(FAN), items.into_iter());
    let trie = |_| Trie::new(wrap(items.by_ref().take(FAN).collect()));
    (0..count).map(trie).collect()
}

fn join(a: &Rc<Trie>, b: &Rc<Trie>, graph: &mut dyn Graph) -> Rc<Trie> {
    if Rc::ptr_eq(a, b) {
        return a.clone();
    }
    Trie::new(match (&a.items, &b.items) {
        (Items::Values(a), Items::Values(b)) => {
            Items::Values(a.iter().zip(b).map(|(a, b)| a.join(b, graph)).collect())
        }
        (Items::Tries(a), Items::Tries(b)) => {
            Items::Tries(a.iter().zip(b).map(|(a, b)| join(a, b, graph)).collect())
        }
        _ => unreachable!("tries of one length have one form"),
    })
}

/// The join of the values in `wanted`, among those of a trie that holds the offsets `own`.
fn join_of(
    trie: &Trie,
    own: Range<usize>,
    shift: u32,
    wanted: &Range<usize>,
    graph: &mut dyn Graph,
) -> Value {
    let is_all = wanted.start <= own.start && own.end <= wanted.end;
    if let Some(all) = trie.join.get().filter(|_| is_all) {
        return all.clone();
    }
    let mut all = Value::Nothing;
    for (k, start) in own.clone().step_by(1 << shift).enumerate() {
        let part = start..own.end.min(start + (1 << shift));
        if part.start.max(wanted.start) < part.end.min(wanted.end) {
            let next = match &trie.items {
                Items::Values(values) => values[k].clone(),
                Items::Tries(tries) => join_of(&tries[k], part, shift - BITS, wanted, graph),
            };
            all = all.join(&next, graph);
        }
    }
    if is_all {
        _ = trie.join.set(all.clone());
    }
    all
}
