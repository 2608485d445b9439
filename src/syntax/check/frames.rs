//! The locals of the function, and of each call of a closure or an inlined function under way.

use rustc_hash::FxHashMap;

use super::unify::TypeId;
use super::{Callable, Checker, Item};
use crate::error::Result;
use crate::syntax::Span;
use crate::syntax::ast::{Closure, Function, Local, Signature};
use crate::syntax::steps::{Action, Slot, Statement};

#[derive(Default)]
pub struct Frame<'a> {
    level: u32,
    /// The frame in which the closure was written.
    parent: usize,
    locals: FxHashMap<u32, Item<'a>>,
    /// What the mutable variables of the parent held when the closure was made.
    captured: FxHashMap<Local, Slot>,
    /// A function's size names and their values.
    sizes: Vec<(&'a str, Slot)>,
    /// Where `return` goes.
    pub exit: Option<Exit>,
    /// Where `break` and `continue` go, for each open loop.
    pub loops: Vec<[Exit; 2]>,
}

/// A label, and the type of the value that a jump to it takes along.
#[derive(Clone, Copy)]
pub struct Exit {
    pub label: Slot,
    pub ty: TypeId,
}

/// A closure, where it was made.
#[derive(Clone, Copy)]
pub struct Made<'a> {
    pub closure: &'a Closure,
    frame: usize,
    /// The first of the consecutive slots that hold its captures.
    captures: Slot,
}

impl<'a> Checker<'a> {
    pub(super) fn frame(&mut self) -> &mut Frame<'a> {
        self.body
            .frames
            .last_mut()
            .expect("the function has a frame")
    }

    /// The frame of the function in which the current code is written.
    pub(super) fn function_frame(&self) -> usize {
        let mut frame = self.body.frames.len() - 1;
        while self.body.frames[frame].level > 0 {
            frame = self.body.frames[frame].parent;
        }
        frame
    }

    pub(super) fn size(&self, frame: usize, size: usize) -> (&'a str, Slot) {
        self.body.frames[frame].sizes[size]
    }

    pub(super) fn local(&self, local: Local) -> Item<'a> {
        let mut frame = self.body.frames.last().expect("the function has a frame");
        while frame.level > local.level {
            if let Some(&slot) = frame.captured.get(&local) {
                return Item::Value(slot);
            }
            frame = &self.body.frames[frame.parent];
        }
        frame.locals[&local.index]
    }

    /// The variable of a mutable local of this frame.
    pub(super) fn variable(&self, local: Local) -> Slot {
        match self.local(local) {
            Item::Variable(variable) => variable,
            _ => unreachable!("the parser lets only a variable be assigned"),
        }
    }

    pub(super) fn load(&mut self, variable: Slot, span: Span) -> Result<Slot> {
        let action = Action::Statement(Statement::Load(variable, Vec::new()));
        self.step(action, &[], Vec::new(), self.ty(variable), span)
    }

    pub(super) fn define(&mut self, local: Local, mut item: Item<'a>, span: Span) -> Result<()> {
        if local.is_mut {
            let value = self.as_value(item, span)?;
            item = Item::Variable(self.effect(
                Statement::Declare,
                &[value],
                Vec::new(),
                self.ty(value),
                span,
            )?);
        }
        self.frame().locals.insert(local.index, item);
        Ok(())
    }

    /// Arrays are values, and so is what a closure captures: a later write does not reach it.
    pub(super) fn make_closure(
        &mut self,
        closure: &'a Closure,
        span: Span,
    ) -> Result<Callable<'a>> {
        let captures = self.body.slots.len() as Slot;
        for &local in &closure.captures {
            self.load(self.variable(local), span)?;
        }
        Ok(Callable::Closure(Made {
            closure,
            frame: self.body.frames.len() - 1,
            captures,
        }))
    }

    pub(super) fn enter_closure(&mut self, made: Made<'a>) {
        let captured = made.closure.captures.iter().copied().zip(made.captures..);
        self.body.frames.push(Frame {
            level: self.body.frames[made.frame].level + 1,
            parent: made.frame,
            captured: captured.collect(),
            ..Frame::default()
        });
    }

    /// A slot for each parameter that is a value, and then for each size name.
    pub(super) fn inputs(&mut self, signature: &Signature) -> Result<Vec<Slot>> {
        let mut inputs = Vec::new();
        for (_, declared) in &signature.params {
            let ty = self.types.import(&declared.ty);
            inputs.push(self.slot(ty, declared.span)?);
        }
        for _ in &signature.size_names {
            inputs.push(self.slot(TypeId::I64, signature.span)?);
        }
        Ok(inputs)
    }

    /// Opens a frame for a function with these [`Checker::inputs`]. Where its `callbacks` are not
    /// given, only their types are known.
    pub(super) fn enter_function(
        &mut self,
        function: &'a Function,
        inputs: &[Slot],
        callbacks: &[(Callable<'a>, Span)],
    ) -> Result<()> {
        let signature = &function.signature;
        let (values, sizes) = inputs.split_at(signature.params.len());
        let names = signature.size_names.iter().map(String::as_str);
        let mut frame = Frame {
            sizes: names.zip(sizes.iter().copied()).collect(),
            ..Frame::default()
        };
        let unnamed = (0..sizes.len()).filter(|&size| signature.parameter_for_size(size).is_none());
        let locals =
            (function.params.len() as u32..).zip(unnamed.map(|size| Item::Value(sizes[size])));
        frame.locals.extend(locals);
        self.body.frames.push(frame);
        let (mut values, mut callbacks) = (values.iter(), callbacks.iter());
        for param in &function.params {
            let item = match &param.callback {
                None => Item::Value(*values.next().expect("it has an input")),
                Some(declared) => {
                    Item::Callable(self.callback(declared, callbacks.next().copied()))
                }
            };
            self.define(param.local, item, signature.span)?;
        }
        Ok(())
    }
}
