//! Variables and their parts: what is assigned to, and what a `&mut` points at.

use std::rc::Rc;

use super::Tracer;
use super::syntax::Site;
use super::types::{Data, Layout, Type};
use super::values::Val;
use crate::Result;
use crate::builder::statements::{Flow, Variable};
use crate::builder::{BinaryOp, Term};

#[derive(Clone)]
pub struct Place {
    variable: Variable,
    site: Site,
    /// How many variables were made before it.
    age: usize,
    path: Vec<Step>,
    /// The start and the length, if it is a slice of the sequence at the end of the path.
    window: Option<[Term; 2]>,
}

#[derive(Clone)]
enum Step {
    /// A field, or the payload of an `Option`.
    Part(usize),
    Element(Term),
}

#[derive(Clone, Copy, PartialEq)]
pub enum Change {
    Assign,
    Push,
}

impl Place {
    fn then(&self, step: Step) -> Self {
        let mut place = self.clone();
        place.path.push(step);
        place.window = None;
        place
    }
}

impl Tracer<'_> {
    pub(super) fn variable(&self, site: Site, value: Option<Val>) -> Flow<Place> {
        let term = value.map(|value| self.hold(site, &self.stored(value)?));
        Ok(Place {
            variable: self.statements.declare(term.transpose()?),
            site,
            age: self.variables_made.replace(self.variables_made.get() + 1),
            path: Vec::new(),
            window: None,
        })
    }

    /// A field or payload of a value, or a `&mut` to that of a `&mut`.
    pub(super) fn part(&self, whole: &Val, position: usize) -> Flow<Val> {
        let part = match whole {
            Val::Reference(place) => Some(Val::Reference(place.then(Step::Part(position)))),
            Val::Tuple(parts) => parts.get(position).cloned(),
            _ => self
                .load(whole)?
                .parts()
                .into_iter()
                .nth(position)
                .map(Val::Data),
        };
        part.ok_or_else(|| self.no_method("a field"))
    }

    pub(super) fn length_of(&self, sequence: &Val) -> Flow<Term> {
        match sequence {
            Val::Reference(Place {
                window: Some([_, length]),
                ..
            }) => Ok(length.clone()),
            _ => Ok(self.length(&self.load(sequence)?)?),
        }
    }

    /// As [`Tracer::part`], for an element.
    pub(super) fn element_of(&self, sequence: &Val, index: &Term) -> Flow<Val> {
        let Val::Reference(place) = sequence else {
            return Ok(self.element(&self.load(sequence)?, index)?.into());
        };
        let mut index = index.clone();
        if let Some([from, length]) = &place.window {
            self.b.require_index(&index, length)?;
            index = self.offset(BinaryOp::Add, from, &index)?;
        }
        Ok(Val::Reference(place.then(Step::Element(index))))
    }

    /// As [`Tracer::part`], for a slice that is known to lie within the sequence.
    pub(super) fn window_of(&self, sequence: &Val, from: &Term, length: &Term) -> Flow<Val> {
        let Val::Reference(place) = sequence else {
            return Ok(self.slice(&self.load(sequence)?, from, length)?.into());
        };
        let from = match &place.window {
            Some([start, _]) => self.offset(BinaryOp::Add, start, from)?,
            None => from.clone(),
        };
        let window = Some([from, self.integers.length(length)?]);
        Ok(Val::Reference(Place {
            window,
            ..place.clone()
        }))
    }

    pub(super) fn read(&self, place: &Place) -> Flow<Data> {
        let mut value = self.held(place.site, self.statements.get(place.variable)?);
        let mut path = &place.path[..];
        while let Some((step, rest)) = path.split_first() {
            (value, path) = match (&value.ty, step, rest) {
                (
                    Type::Sequence(Layout::Table, _),
                    Step::Element(i),
                    [Step::Element(j), rest @ ..],
                ) => (self.cell(&value, &[i.clone(), j.clone()])?, rest),
                (_, Step::Element(index), _) => (self.element(&value, index)?, rest),
                (_, Step::Part(k), _) => (self.stored(self.part(&value.into(), *k)?)?, rest),
            };
        }
        match &place.window {
            Some([from, length]) => Ok(self.slice(&value, from, length)?),
            None => Ok(value),
        }
    }

    pub(super) fn assign(&self, place: &Place, value: &Data) -> Flow<()> {
        let Some([from, length]) = &place.window else {
            return self.change(place, Change::Assign, value);
        };
        // The `rest @ ..` of a fixed array is a slice that can be assigned to.
        self.statements.for_count(length, |k, _| {
            let element = place.then(Step::Element(self.offset(BinaryOp::Add, from, &k)?));
            self.change(&element, Change::Assign, &self.element(value, &k)?)
        })
    }

    pub(super) fn change(&self, place: &Place, change: Change, value: &Data) -> Flow<()> {
        (self.oldest_assigned).set(self.oldest_assigned.get().min(place.age));
        let new = match self.layout(place.site) {
            Some(ty) if change == Change::Push || !place.path.is_empty() => {
                let needed = self.needed(&ty, &place.path, change, &value.ty, false)?;
                self.require_layout(place.site, needed)?;
                let whole = ty.of(self.statements.get(place.variable)?);
                self.changed(&whole, &place.path, change, value)?
            }
            _ => self.hold(place.site, value)?,
        };
        Ok(self.statements.set(place.variable, new)?)
    }

    /// The type in which a change at the end of the path is cheap. Inside an array's element, only
    /// copying will do.
    fn needed(
        &self,
        ty: &Type,
        path: &[Step],
        change: Change,
        new: &Type,
        is_inside: bool,
    ) -> Result<Type> {
        Ok(match (ty, path) {
            (_, []) if change == Change::Assign => ty.admitting(new),
            (Type::Sequence(layout, element), []) => {
                let grows = !is_inside && *layout != Layout::Table;
                let layout = if grows { Layout::Growing } else { *layout };
                Type::sequence(layout, element.admitting(new))
            }
            (Type::Tuple(names, fields), [Step::Part(k), rest @ ..]) => {
                let mut fields = fields.to_vec();
                fields[*k] = self.needed(&fields[*k], rest, change, new, is_inside)?;
                Type::tuple(names, fields)
            }
            (Type::Option(payload), [Step::Part(_), rest @ ..]) => {
                Type::Option(Rc::new(self.needed(payload, rest, change, new, is_inside)?))
            }
            (Type::Sequence(layout, element), [Step::Element(index), rest @ ..]) => {
                let is_known = self.b.known_int(index).is_some();
                if matches!(layout, Layout::Fixed(_)) && (is_known || ty.is_small()) {
                    let element = self.needed(element, rest, change, new, is_inside)?;
                    return Ok(Type::sequence(*layout, element));
                }
                let element = self.needed(element, rest, change, new, true)?.settled();
                let writes_a_row = matches!(element, Type::Sequence(Layout::Array, _))
                    && matches!(rest, [Step::Element(_), ..]);
                let layout = match layout {
                    _ if writes_a_row && !is_inside => Layout::Table,
                    Layout::Fixed(_) => Layout::Array,
                    _ => *layout,
                };
                Type::sequence(layout, element)
            }
            _ => {
                return Err(self
                    .sequence(ty)
                    .err()
                    .unwrap_or_else(|| self.b.error("no such part")));
            }
        })
    }

    fn changed(&self, whole: &Data, path: &[Step], change: Change, new: &Data) -> Result<Term> {
        // An element that is replaced whole is not read.
        let within = |ty: &Type, old: &dyn Fn() -> Result<Data>, rest: &[Step]| match rest {
            [] if change == Change::Assign => self.convert(new, ty),
            _ => self.changed(&old()?, rest, change, new),
        };
        match (&whole.ty, path) {
            (_, []) => {
                let element = self.sequence(&whole.ty)?.1;
                self.with_pushed(whole, &self.convert(new, element)?)
            }
            (
                Type::Sequence(Layout::Table, row),
                [Step::Element(i), Step::Element(j), rest @ ..],
            ) => {
                let at = [i.clone(), j.clone()];
                let cell = within(self.sequence(row)?.1, &|| self.cell(whole, &at), rest)?;
                self.with_cell(whole, &at, &cell)
            }
            (_, [Step::Element(index), rest @ ..]) => {
                let ty = self.sequence(&whole.ty)?.1;
                let element = within(ty, &|| self.element(whole, index), rest)?;
                self.with_element(whole, index, &element)
            }
            (_, [Step::Part(k), rest @ ..]) => {
                let (old, mut parts) = (whole.parts().swap_remove(*k), whole.term.children());
                parts[*k] = within(&old.ty, &|| Ok(old.clone()), rest)?;
                let mut term = whole.term.clone();
                term.leaves.truncate(term.ty.own_leaves());
                term.leaves
                    .extend(parts.into_iter().flat_map(|part| part.leaves));
                Ok(term)
            }
        }
    }
}
