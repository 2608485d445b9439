//! Accumulators in a survey. An addition that may happen counts as one that does.

use std::cell::Cell;
use std::rc::Rc;

use super::arrays::{Places, locate};
use super::machine::Machine;
use super::value::{Graph, NONE, Node, Value, Window};
use crate::ir::{Fault, Type, Var};

/// A part of an opened array.
pub struct Total {
    pub store: Rc<Store>,
    /// Without one, it may be any part at any depth.
    pub window: Option<Window>,
}

pub struct Store {
    start: Value,
    /// What has been added to each element, if they are numbers.
    added: Vec<Cell<Node>>,
    /// The elements, if they are arrays.
    inner: Vec<Rc<Store>>,
    /// What has been added at places that are not known.
    anywhere: Cell<Node>,
}

impl Total {
    fn whole(store: Rc<Store>) -> Self {
        let window = match &store.start {
            Value::Array(array) => Some(Window::whole(&array.window.shape)),
            _ => None,
        };
        Self { store, window }
    }

    /// A row, or an element that is an array.
    pub fn part(&self, m: &Machine, indices: &[Var]) -> Self {
        let (store, mut window) = (self.store.clone(), None);
        if let Some(own) = &self.window
            && let Places::Among(offsets) = locate(m, own, indices)
            && let [offset] = offsets[..]
        {
            let shape = match &own.shape[indices.len()..] {
                [] => return Self::whole(store.inner[offset].clone()),
                rest => rest.into(),
            };
            window = Some(Window { offset, shape });
        }
        Self { store, window }
    }
}

impl Store {
    fn new(m: &Machine, start: &Value, ty: &Type) -> Result<Rc<Self>, Fault> {
        let (mut added, mut inner) = (Vec::new(), Vec::new());
        match start {
            Value::Array(array) if ty.is_nested() => {
                let store = |element| Self::new(m, element, ty.element());
                inner = array.elements().map(store).collect::<Result<_, _>>()?;
            }
            Value::Array(array) => {
                added = m.room(array.window.count())?;
                added.resize(array.window.count(), Cell::new(NONE));
            }
            _ => {}
        }
        Ok(Rc::new(Self {
            start: start.clone(),
            added,
            inner,
            anywhere: Cell::new(NONE),
        }))
    }

    /// The total, with `outer` added to every number.
    fn close(&self, outer: Node, ty: &Type, graph: &mut dyn Graph) -> Value {
        let anywhere = graph.sum(outer, self.anywhere.get());
        let Value::Array(array) = &self.start else {
            return add_to_all(&self.start, anywhere, ty, graph);
        };
        let elements = match ty.is_nested() {
            true => (self.inner.iter())
                .map(|inner| inner.close(anywhere, ty.element(), graph))
                .collect(),
            false => (array.elements().zip(&self.added))
                .map(|(start, added)| {
                    let own = graph.sum(start.node(), added.get());
                    Value::Unknown(graph.sum(own, anywhere))
                })
                .collect(),
        };
        Value::array(elements, &array.window.shape)
    }
}

fn add_to_all(value: &Value, node: Node, ty: &Type, graph: &mut dyn Graph) -> Value {
    if ty.is_scalar() {
        return Value::Unknown(graph.sum(value.node(), node));
    }
    let element = add_to_all(&value.any_element(graph), node, ty.element(), graph);
    Value::blur(value.sizes(ty.rank()), element)
}

pub fn open(m: &Machine, array: Var) -> Result<Value, Fault> {
    let store = Store::new(m, m.get(array), m.vars.ty(array))?;
    Ok(Value::Total(Rc::new(Total::whole(store))))
}

pub fn accumulate(m: &mut Machine, args: &[Var]) {
    let (indices, value) = (
        &args[1..args.len() - 1],
        m.get(args[args.len() - 1]).clone(),
    );
    let total = match m.get(args[0]) {
        Value::Total(total) => total.clone(),
        Value::Nothing => return,
        _ => unreachable!("an accumulator never passes through a branch or a loop"),
    };
    let places = total.window.as_ref().map(|own| locate(m, own, indices));
    let mut add = |cell: &Cell<Node>| cell.set(m.graph.sum(cell.get(), value.node()));
    match places {
        Some(Places::Among(offsets)) => offsets.iter().for_each(|&k| add(&total.store.added[k])),
        _ => {
            add(&total.store.anywhere);
            m.note_vague(&value);
        }
    }
}

pub fn close(m: &mut Machine, total: Var) -> Value {
    match m.get(total).clone() {
        Value::Total(open) => open.store.close(NONE, m.vars.ty(total), m.graph),
        _ => unreachable!("only a whole accumulator is closed"),
    }
}
