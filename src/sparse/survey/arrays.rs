//! Making, reading and writing arrays in a survey.

use std::rc::Rc;

use smallvec::{SmallVec, smallvec};

use super::cells::Cells;
use super::machine::Machine;
use super::totals::Total;
use super::value::{Array, CHOICES, Shape, Sizes, Value, Window, volume};
use crate::ir::{Fault, Var};

/// Where some indices lead in a window.
pub enum Places {
    /// To one of these offsets. There is none if an index is out of bounds.
    Among(SmallVec<[usize; 2]>),
    /// To any of these cells.
    Within(std::ops::Range<usize>),
}

#[inline]
pub fn locate(m: &Machine, window: &Window, indices: &[Var]) -> Places {
    let mut offsets: SmallVec<[usize; 2]> = smallvec![window.offset];
    for (axis, &index) in indices.iter().enumerate() {
        let (size, stride) = (window.shape[axis], volume(&window.shape[axis + 1..]));
        let step = |index: i64| usize::try_from(index).ok().filter(|&index| index < size);
        match m.get(index) {
            Value::Known(index) => match step(index.int()) {
                Some(index) => offsets.iter_mut().for_each(|at| *at += index * stride),
                None => return Places::Among(SmallVec::new()),
            },
            Value::OneOf(choices) if choices.len() * offsets.len() <= CHOICES * CHOICES => {
                let steps = choices.iter().filter_map(|choice| step(choice.int()));
                let moved = |index: usize| offsets.iter().map(move |at| at + index * stride);
                offsets = steps.flat_map(moved).collect();
            }
            Value::Nothing => return Places::Among(SmallVec::new()),
            other => {
                let [least, most] = other.bounds();
                let (from, to) = (least.max(0), most.saturating_add(1).min(size as i64));
                return match offsets.iter().min().zip(offsets.iter().max()) {
                    Some((&first, &last)) if from < to => {
                        Places::Within(first + from as usize * stride..last + to as usize * stride)
                    }
                    _ => Places::Among(SmallVec::new()),
                };
            }
        }
    }
    Places::Among(offsets)
}

fn sizes(m: &Machine, sizes: &[Var]) -> Sizes {
    sizes.iter().map(|&size| m.get(size).size()).collect()
}

pub fn known(sizes: &[Option<usize>]) -> Option<Shape> {
    sizes.iter().copied().collect()
}

pub fn fill(m: &Machine, args: &[Var]) -> Result<Value, Fault> {
    let (element, sizes) = (m.get(args[0]).clone(), sizes(m, &args[1..]));
    let Some(shape) = known(&sizes) else {
        return Ok(Value::blur(sizes, element));
    };
    let mut elements = m.room(volume(&shape))?;
    elements.resize(volume(&shape), element);
    Ok(Value::array(elements, &shape))
}

/// An element, or if there are sizes a row of such elements.
fn vague_part(m: &mut Machine, sizes: &[Option<usize>], element: Value) -> Value {
    m.note_vague(&element);
    match sizes {
        [] => element,
        _ => Value::blur(sizes.into(), element),
    }
}

pub fn index(m: &mut Machine, args: &[Var]) -> Value {
    let indices = &args[1..];
    let array = match m.get(args[0]) {
        Value::Array(array) => array,
        Value::Blur(blur) => {
            let blur = blur.clone();
            return vague_part(m, &blur.sizes[indices.len()..], blur.element.clone());
        }
        Value::Total(total) => return Value::Total(Rc::new(total.part(m, indices))),
        _ => return Value::Nothing,
    };
    let part = |array: &Array, offset: usize| match &array.window.shape[indices.len()..] {
        [] => array.cells.get(offset).clone(),
        rest => {
            let shape = rest.into();
            Value::view(array.cells.clone(), Window { offset, shape })
        }
    };
    match locate(m, &array.window, indices) {
        Places::Among(offsets) if offsets.len() == 1 => part(array, offsets[0]),
        Places::Among(offsets) => {
            let array = array.clone();
            (offsets.iter()).fold(Value::Nothing, |all, &at| {
                all.join(&part(&array, at), m.graph)
            })
        }
        Places::Within(range) => {
            let array = array.clone();
            let element = array.cells.join_of(range, m.graph);
            vague_part(m, &array.window.sizes()[indices.len()..], element)
        }
    }
}

/// A view of an array or an accumulator, through the window that `narrow` gives if it can. Otherwise
/// only these sizes are known of it.
fn view(
    m: &mut Machine,
    whole: Var,
    sizes: Sizes,
    narrow: impl Fn(&Window) -> Option<Window>,
) -> Value {
    match m.get(whole).clone() {
        Value::Array(array) if let Some(window) = narrow(&array.window) => {
            Value::view(array.cells.clone(), window)
        }
        Value::Total(total) => Value::Total(Rc::new(Total {
            store: total.store.clone(),
            window: total.window.as_ref().and_then(narrow),
        })),
        Value::Nothing => Value::Nothing,
        other => {
            let element = other.any_element(m.graph);
            vague_part(m, &sizes, element)
        }
    }
}

pub fn slice(m: &mut Machine, args: &[Var]) -> Value {
    let mut sizes = m.get(args[0]).sizes(m.vars.ty(args[0]).rank());
    let ends = m.get(args[1]).int().zip(m.get(args[2]).int());
    let fits = |(from, to)| 0 <= from && from <= to && sizes[0].is_none_or(|n| to as usize <= n);
    if ends.is_some_and(|ends| !fits(ends)) {
        return Value::Nothing;
    }
    sizes[0] = ends.map(|(from, to)| (to - from) as usize);
    view(m, args[0], sizes, |window| {
        let ((from, to), mut part) = (ends?, window.clone());
        part.offset += from as usize * volume(&window.shape[1..]);
        part.shape[0] = (to - from) as usize;
        Some(part)
    })
}

pub fn reshape(m: &mut Machine, args: &[Var]) -> Value {
    let sizes = sizes(m, &args[1..]);
    let shape = known(&sizes);
    view(m, args[0], sizes, |window| {
        let shape = shape.clone().filter(|new| volume(new) == window.count())?;
        Some(Window { shape, ..*window })
    })
}

pub fn update(m: &mut Machine, args: &[Var]) -> Value {
    let (indices, rank) = (&args[1..args.len() - 1], m.vars.ty(args[0]).rank());
    let (whole, value) = (m.get(args[0]).clone(), m.get(args[args.len() - 1]).clone());
    let is_row = indices.len() < rank;
    if let Value::Array(array) = &whole
        && let Places::Among(offsets) = locate(m, &Window::whole(&array.window.shape), indices)
    {
        let row = &array.window.shape[indices.len()..];
        let elements: Vec<Value> = match &value {
            _ if !is_row => vec![value],
            Value::Array(new) if new.window.shape[..] == *row => new.elements().cloned().collect(),
            other => vec![other.any_element(m.graph); volume(row)],
        };
        let mut cells = match array.is_whole() {
            true => array.cells.clone(),
            false => Cells::new(array.elements().cloned().collect()),
        };
        for &offset in &offsets {
            for (at, new) in (offset..).zip(&elements) {
                match offsets.len() {
                    1 => cells.set(at, new.clone()),
                    _ => cells.set(at, cells.get(at).join(new, m.graph)),
                }
            }
        }
        return Value::view(cells, Window::whole(&array.window.shape));
    }
    let new = match is_row {
        true => value.any_element(m.graph),
        false => value,
    };
    let element = whole.any_element(m.graph).join(&new, m.graph);
    vague_part(m, &whole.sizes(rank), element)
}
