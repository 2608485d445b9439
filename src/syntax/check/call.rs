//! Calls of functions, closures and built-ins.

use rustc_hash::FxHashMap;

use super::unify::TypeId;
use super::{Callable, Checker, Frame, Item, Site};
use crate::error::Result;
use crate::limits;
use crate::syntax::Span;
use crate::syntax::ast::Closure;
use crate::syntax::builtin::Builtin;
use crate::syntax::steps::{Action, Block, Slot};

pub type Arguments<'s, 'a> = &'s [(Item<'a>, Span)];

impl<'a> Checker<'a> {
    pub(super) fn as_callable(&mut self, item: Item<'a>, span: Span) -> Result<Callable<'a>> {
        let found = match item {
            Item::Callable(callable) => return Ok(callable),
            Item::Text(_) => "a string".into(),
            Item::Value(slot) => {
                format!("a value of type `{}`", self.types.describe(self.ty(slot)))
            }
        };
        let name = self.file.text(span);
        let is_name = name.chars().all(unicode_ident::is_xid_continue);
        let subject = if is_name {
            format!("`{name}`, ")
        } else {
            String::new()
        };
        Err(self.file.error(
            span,
            format!("expected a closure or function, found {subject}{found}"),
        ))
    }

    pub(super) fn call(
        &mut self,
        callable: Callable<'a>,
        args: Arguments<'_, 'a>,
        span: Span,
    ) -> Result<Slot> {
        let (name, arity) = match callable {
            Callable::Closure(closure, _) => (None, closure.params.len()),
            Callable::Builtin(name, _, arity) => (Some(name), arity),
            Callable::Library(operation) => (Some(operation.name), operation.params.len()),
            Callable::Function(position) => {
                let signature = &self.tree.functions[position].signature;
                (Some(signature.name.as_str()), signature.params.len())
            }
        };
        if args.len() != arity {
            let callee = name.map_or("the closure".into(), |name| format!("`{name}`"));
            let message = format!(
                "wrong number of arguments: {callee} takes {arity}, but is given {}",
                args.len()
            );
            return Err(self.file.error(span, message));
        }
        match callable {
            Callable::Closure(closure, parent) => self.call_closure(closure, parent, args),
            Callable::Function(position) => self.call_function(position, args, span),
            Callable::Library(operation) => {
                self.operation(Site::operation(operation.name, span), operation, args)
            }
            Callable::Builtin(name, builtin, _) => {
                self.call_builtin(Site::operation(name, span), builtin, args)
            }
        }
    }

    fn call_closure(
        &mut self,
        closure: &'a Closure,
        parent: usize,
        args: Arguments<'_, 'a>,
    ) -> Result<Slot> {
        self.body.frames.push(Frame {
            level: self.body.frames[parent].level + 1,
            parent,
            locals: FxHashMap::default(),
        });
        for (param, &(arg, span)) in closure.params.iter().zip(args) {
            self.bind(param, arg, span)?;
        }
        let result = self.value(&closure.body)?;
        self.body.frames.pop();
        match &closure.result {
            Some(declared) => self.annotate(
                "the closure's result".into(),
                result,
                declared,
                closure.body.value_span(),
            ),
            None => Ok(result),
        }
    }

    fn call_function(
        &mut self,
        position: usize,
        args: Arguments<'_, 'a>,
        span: Span,
    ) -> Result<Slot> {
        let signature = &self.tree.functions[position].signature;
        let mut slots = Vec::new();
        for ((name, declared), &(arg, span)) in signature.params.iter().zip(args) {
            let (slot, expected) = (self.as_value(arg, span)?, self.types.import(&declared.ty));
            let what = format!("the parameter `{name}` of `{}`", signature.name);
            self.expect(Site::phrase(&what, span), expected, self.ty(slot))?;
            slots.push(slot);
        }
        let callee = &self.checked[position];
        self.body.call_depth = self.body.call_depth.max(callee.call_depth + 1);
        self.grow(callee.inlined_size, span)?;
        if self.body.call_depth > limits::NESTING {
            return Err(self
                .file
                .past_limit(span, "calls are nested too deeply", limits::NESTING));
        }
        let ty = self.types.import(&signature.result.ty);
        self.step(Action::Call(position), &slots, Vec::new(), ty, span)
    }

    fn call_builtin(
        &mut self,
        site: Site<'a>,
        builtin: Builtin,
        args: Arguments<'_, 'a>,
    ) -> Result<Slot> {
        if builtin == Builtin::Error {
            let (Item::Text(text), _) = args[0] else {
                return Err(self
                    .file
                    .error(args[0].1, "`error` takes a string, as in `error(\"text\")`"));
            };
            let ty = self.types.unknown();
            return self.step(Action::Raise(text.into()), &[], Vec::new(), ty, site.span);
        }
        let (mut values, mut closures) = (Vec::new(), Vec::new());
        for (position, &(arg, span)) in args.iter().enumerate() {
            match builtin.takes_closure(position) {
                true => closures.push((self.as_callable(arg, span)?, span)),
                false => values.push(self.as_value(arg, span)?),
            }
        }
        self.builtin(site, builtin, &values, &closures)
    }

    /// The block for a closure that is given to an operation. Its result must have the type
    /// `result`, if there is one.
    pub(super) fn closure_argument(
        &mut self,
        site: Site,
        closure: (Callable<'a>, Span),
        params: &[TypeId],
        result: Option<TypeId>,
    ) -> Result<Block> {
        let block = self.lambda(closure, params)?;
        let found = self.ty(block.result);
        let what = format!("the result of the closure given to {}", site.what);
        let span = match closure {
            (Callable::Closure(closure, _), _) => closure.body.value_span(),
            (_, span) => span,
        };
        self.expect(Site::phrase(&what, span), result.unwrap_or(found), found)?;
        Ok(block)
    }

    /// A block that calls the closure on parameters of these types.
    fn lambda(
        &mut self,
        (callable, span): (Callable<'a>, Span),
        params: &[TypeId],
    ) -> Result<Block> {
        let params = params
            .iter()
            .map(|&ty| self.slot(ty, span))
            .collect::<Result<Vec<_>>>()?;
        let args: Vec<_> = params
            .iter()
            .map(|&slot| (Item::Value(slot), span))
            .collect();
        self.block(params, span, |c| c.call(callable, &args, span))
    }
}
