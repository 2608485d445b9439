//! What an expression can give, and what a name can stand for.

use std::any::TypeId;
use std::cell::RefCell;
use std::rc::Rc;
use std::sync::Arc;

use super::Tracer;
use super::data::Constant;
use super::iterators::Iter;
use super::places::Place;
use super::syntax::{Callee, Function, Site, Slot};
use super::types::{Data, Layout, SMALL, Type};
use crate::Result;
use crate::builder::Term;
use crate::builder::statements::{Flow, Label};
use crate::ir::{self, Elements};

#[derive(Clone)]
pub enum Val {
    Data(Data),
    /// A tuple with a part that is not data.
    Tuple(Vec<Val>),
    /// `&mut`.
    Reference(Place),
    Range(Rc<Range>),
    Iterator(Iter),
    /// With the functions that were being called where it was named.
    Function(Callee, Rc<[TypeId]>),
    Closure(Rc<Function>, Rc<Scope>),
    Method(&'static str, Option<Type>, Site),
}

pub struct Range {
    pub from: Option<Data>,
    pub to: Option<Data>,
    pub is_inclusive: bool,
}

#[derive(Clone)]
pub enum Binding {
    Value(Val),
    Variable(Place),
    /// The end of a block or loop, the site of its value, and the end of a loop's iteration.
    Label(Label, Site, Option<Label>),
    /// A vector whose one `push` in a loop gives the element that the loop collects.
    Pushed(Rc<RefCell<Option<Data>>>),
}

/// The names of one call.
#[derive(Clone, Default)]
pub struct Scope {
    slots: RefCell<Vec<Option<Binding>>>,
    pub callers: Rc<[TypeId]>,
}

impl Scope {
    pub fn new(callers: Rc<[TypeId]>) -> Self {
        let slots = RefCell::default();
        Self { slots, callers }
    }

    pub fn get(&self, slot: Slot) -> Binding {
        self.slots.borrow()[slot].clone().expect("it is in scope")
    }

    pub fn set(&self, slot: Slot, binding: Binding) {
        let mut slots = self.slots.borrow_mut();
        if slots.len() <= slot {
            slots.resize(slot + 1, None);
        }
        slots[slot] = Some(binding);
    }
}

impl From<Data> for Val {
    fn from(data: Data) -> Self {
        Self::Data(data)
    }
}

impl Tracer<'_> {
    /// The data itself, or that which it points to.
    pub(super) fn load(&self, value: &Val) -> Flow<Data> {
        match value {
            Val::Data(data) => Ok(data.clone()),
            Val::Reference(place) => self.read(place),
            Val::Tuple(parts) => {
                let parts = parts.iter().map(|part| self.load(part));
                Ok(self.tuple(&[], &parts.collect::<Flow<Vec<_>>>()?))
            }
            _ => Err(self.unsupported(
                "store a range, an iterator or a closure, or choose one at run time",
                "use it in each branch, or keep an index instead",
            )),
        }
    }

    /// What a shared reference to the value is.
    pub(super) fn shared(&self, value: Val) -> Flow<Val> {
        match value {
            Val::Reference(place) => Ok(self.read(&place)?.into()),
            Val::Tuple(parts) => {
                let parts = parts.into_iter().map(|part| self.shared(part));
                Ok(self.tuple_of(parts.collect::<Flow<_>>()?))
            }
            _ => Ok(value),
        }
    }

    /// A value that is to be stored, or chosen at run time. Rustc has checked that its type is
    /// [`Storable`](super::checks::Storable), so any `&mut` in it has been coerced to `&`.
    pub(super) fn stored(&self, value: Val) -> Flow<Data> {
        self.load(&value)
    }

    pub(super) fn tuple(&self, names: &'static [&'static str], fields: &[Data]) -> Data {
        let terms: Vec<Term> = fields.iter().map(|field| field.term.clone()).collect();
        Type::tuple(names, fields.iter().map(|field| field.ty.clone())).of(self.b.tuple(&terms))
    }

    pub(super) fn tuple_of(&self, parts: Vec<Val>) -> Val {
        let data = |part: &Val| match part {
            Val::Data(data) => Some(data.clone()),
            _ => None,
        };
        match parts.iter().map(data).collect::<Option<Vec<_>>>() {
            Some(fields) => self.tuple(&[], &fields).into(),
            None => Val::Tuple(parts),
        }
    }

    pub(super) fn unit(&self) -> Val {
        self.tuple(&[], &[]).into()
    }

    pub(super) fn truth(&self, holds: bool) -> Data {
        Type::Bool.of(self.b.constant(holds))
    }

    pub(super) fn some(&self, payload: &Data) -> Data {
        Type::Option(Rc::new(payload.ty.clone())).of(self.b.some(&payload.term))
    }

    /// Zeros, `None` and empty sequences.
    pub(super) fn empty(&self, ty: &Type) -> Data {
        let term = self.b.placeholder(&ty.ty());
        if let Type::Sequence(Layout::Array, _) = ty {
            self.uniform.borrow_mut().insert(term.leaves[0], None);
        }
        ty.of(term)
    }

    /// The sequence of these elements, of which there is one at least.
    pub(super) fn list(&self, elements: &[Data], is_fixed: bool) -> Result<Data> {
        let first = elements[0].ty.settled();
        let ty = (elements.iter()).fold(first, |ty, element| ty.admitting(&element.ty));
        let terms = elements.iter().map(|element| self.convert(element, &ty));
        let terms = terms.collect::<Result<Vec<_>>>()?;
        Ok(match is_fixed {
            true => Type::sequence(Layout::Fixed(terms.len()), ty).of(self.b.tuple(&terms)),
            false => {
                Type::sequence(Layout::Array, ty.clone()).of(self.b.array(&ty.ty(), &terms)?)
            }
        })
    }

    pub(super) fn constant(&self, ty: &Type, value: &Constant) -> Result<Data> {
        let parts = match value {
            Constant::Scalar(literal) => return Ok(ty.of(self.b.constant(*literal))),
            Constant::Parts(parts) if parts.is_empty() => return Ok(self.empty(ty)),
            Constant::Parts(parts) => parts,
        };
        match ty {
            Type::Tuple(names, fields) => {
                let fields = fields.iter().zip(parts).map(|(ty, v)| self.constant(ty, v));
                Ok(self.tuple(names, &fields.collect::<Result<Vec<_>>>()?))
            }
            Type::Option(payload) => Ok(self.some(&self.constant(payload, &parts[0])?)),
            Type::Sequence(_, element) if parts.len() > SMALL && element.is_scalar() => {
                Ok(Type::Sequence(Layout::Array, element.clone()).of(self.table(parts)?))
            }
            Type::Sequence(layout, element) => {
                let elements = parts.iter().map(|part| self.constant(element, part));
                let is_fixed = matches!(layout, Layout::Fixed(..=SMALL));
                self.list(&elements.collect::<Result<Vec<_>>>()?, is_fixed)
            }
            _ => unreachable!("a scalar has no parts"),
        }
    }

    /// A constant array of scalars, whose size costs no compile time.
    fn table(&self, scalars: &[Constant]) -> Result<Term> {
        let literal = |scalar: &Constant| match scalar {
            Constant::Scalar(literal) => *literal,
            Constant::Parts(_) => unreachable!("the elements are scalars"),
        };
        let (scalar, all) = (literal(&scalars[0]).scalar, scalars.iter().map(literal));
        let elements = match scalar {
            ir::Scalar::F64 => Elements::F64(all.map(|x| x.float()).collect()),
            ir::Scalar::F32 => Elements::F32(all.map(|x| x.float() as f32).collect()),
            ir::Scalar::I64 => Elements::I64(all.map(|x| x.int()).collect()),
            ir::Scalar::I32 => Elements::I32(all.map(|x| x.int() as i32).collect()),
            ir::Scalar::Bool => Elements::Bool(all.map(|x| x.is_true()).collect()),
        };
        let shape = vec![scalars.len()];
        self.b
            .table(scalar, Arc::new(ir::Array { shape, elements }))
    }
}
