//! Calls of functions, closures and built-ins.

use super::frames::Made;
use super::unify::TypeId;
use super::{Callable, Checker, Item, Site};
use crate::error::Result;
use crate::limits;
use crate::syntax::Span;
use crate::syntax::ast::Callback;
use crate::syntax::builtin::Builtin;
use crate::syntax::steps::{Action, Block, Effects, Slot};

pub type Arguments<'s, 'a> = &'s [(Item<'a>, Span)];

/// A parameter that is a function, in one call of the function that has it.
#[derive(Clone, Copy)]
pub struct Given<'a> {
    declared: &'a Callback,
    /// That of the call.
    frame: usize,
    /// None while the function is checked by itself.
    argument: Option<(Callable<'a>, Span)>,
}

impl<'a> Checker<'a> {
    pub(super) fn as_callable(&mut self, item: Item<'a>, span: Span) -> Result<Callable<'a>> {
        let found = match item {
            Item::Callable(callable) => return Ok(callable),
            Item::Text(_) => "a string".into(),
            Item::Value(slot) | Item::Variable(slot) => {
                format!("a value of type `{}`", self.types.describe(self.ty(slot)))
            }
        };
        let name = self.files.text(span);
        let is_name = name.chars().all(unicode_ident::is_xid_continue);
        let subject = if is_name {
            format!("`{name}`, ")
        } else {
            String::new()
        };
        Err(self.files.error(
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
            Callable::Closure(made) => (None, made.closure.params.len()),
            Callable::Callback(given) => {
                let declared = self.body.callbacks[given].declared;
                (Some(self.files.text(declared.name)), declared.params.len())
            }
            Callable::Builtin(name, _, arity) => (Some(name), arity),
            Callable::Library(operation) => (Some(operation.name), operation.params.len()),
            Callable::Function(position) => {
                let function = &self.tree.items[position];
                (
                    Some(function.signature.name.as_str()),
                    function.params.len(),
                )
            }
        };
        if args.len() != arity {
            let callee = name.map_or("the closure".into(), |name| format!("`{name}`"));
            let message = format!(
                "wrong number of arguments: {callee} takes {arity}, but is given {}",
                args.len()
            );
            return Err(self.files.error(span, message));
        }
        match callable {
            Callable::Closure(made) => self.call_closure(made, args),
            Callable::Callback(given) => self.call_callback(self.body.callbacks[given], args, span),
            Callable::Function(position) => self.call_function(position, args, span),
            Callable::Library(operation) => {
                self.operation(Site::operation(operation.name, span), operation, args)
            }
            Callable::Builtin(name, builtin, _) => {
                self.call_builtin(Site::operation(name, span), builtin, args)
            }
        }
    }

    fn call_closure(&mut self, made: Made<'a>, args: Arguments<'_, 'a>) -> Result<Slot> {
        let (closure, what) = (made.closure, "the closure's result");
        self.enter_closure(made);
        for (param, &(arg, span)) in closure.params.iter().zip(args) {
            self.bind(param, arg, span)?;
        }
        let (ty, frame) = (self.types.unknown(), self.function_frame());
        let result = self.routine(what, &closure.body, closure.has_statements, ty)?;
        self.body.frames.pop();
        match &closure.result {
            Some(declared) => self.annotate(
                what.into(),
                result,
                (declared, frame),
                closure.body.value_span(),
            ),
            None => Ok(result),
        }
    }

    /// A parameter of the function whose frame is open.
    pub(super) fn callback(
        &mut self,
        declared: &'a Callback,
        argument: Option<(Callable<'a>, Span)>,
    ) -> Callable<'a> {
        let frame = self.function_frame();
        self.body.callbacks.push(Given {
            declared,
            frame,
            argument,
        });
        Callable::Callback(self.body.callbacks.len() - 1)
    }

    fn call_callback(
        &mut self,
        given: Given<'a>,
        args: Arguments<'_, 'a>,
        span: Span,
    ) -> Result<Slot> {
        let (declared, name) = (given.declared, self.files.text(given.declared.name));
        let mut values = Vec::new();
        for (param, &(arg, span)) in declared.params.iter().zip(args) {
            let (what, slot) = (
                format!("an argument of `{name}`"),
                self.as_value(arg, span)?,
            );
            values.push(self.annotate(what, slot, (param, given.frame), span)?);
        }
        let Some((callable, span)) = given.argument else {
            let ty = self.types.import(&declared.result.ty);
            return self.step(Action::Placeholder, &[], Vec::new(), ty, span);
        };
        let args: Vec<_> = values
            .into_iter()
            .map(|slot| (Item::Value(slot), span))
            .collect();
        let (result, what) = (
            self.call(callable, &args, span)?,
            format!("the result of `{name}`"),
        );
        self.annotate(what, result, (&declared.result, given.frame), span)
    }

    fn call_function(&mut self, item: usize, args: Arguments<'_, 'a>, span: Span) -> Result<Slot> {
        let function = &self.tree.items[item];
        let signature = &function.signature;
        let (mut values, mut callbacks) = (Vec::new(), Vec::new());
        for (param, &(arg, span)) in function.params.iter().zip(args) {
            if param.callback.is_some() {
                callbacks.push((self.as_callable(arg, span)?, span));
                continue;
            }
            let (name, declared) = &signature.params[values.len()];
            let (slot, expected) = (self.as_value(arg, span)?, self.types.import(&declared.ty));
            let what = format!("the parameter `{name}` of `{}`", signature.name);
            self.expect(Site::phrase(&what, span), expected, self.ty(slot))?;
            values.push(slot);
        }
        let (callee, ty) = (&self.checked[item], self.types.import(&signature.result.ty));
        self.body.call_depth = self.body.call_depth.max(callee.call_depth + 1);
        if self.body.call_depth > limits::NESTING {
            return Err(self.files.past_limit(
                span,
                "calls are nested too deeply",
                limits::NESTING,
            ));
        }
        if callbacks.is_empty() {
            let (size, asserts) = (callee.inlined_size, callee.asserts);
            self.grow(size, span)?;
            if asserts {
                self.assert();
            }
            return self.step(Action::Call(item), &values, Vec::new(), ty, span);
        }
        let inputs = self.inputs(signature)?;
        let body = self.block(inputs.clone(), span, |c| {
            c.enter_function(function, &inputs, &callbacks)?;
            c.function_body(function)
        })?;
        self.body.frames.pop();
        self.step(Action::Inline(item), &values, vec![body], ty, span)
    }

    /// Notes an `error` that must fail when it is reached, though nothing uses its value.
    fn assert(&mut self) -> Effects {
        self.body.asserts = true;
        self.body.effects += 1;
        Effects::Some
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
                    .files
                    .error(args[0].1, "`error` takes a string, as in `error(\"text\")`"));
            };
            let ty = self.types.unknown();
            let effects = match self.body.statement_depth {
                0 => Effects::None,
                _ => self.assert(),
            };
            let slot = self.step(
                Action::Raise(effects, text.into()),
                &[],
                Vec::new(),
                ty,
                site.span,
            )?;
            return Ok(self.never(slot));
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
            (Callable::Closure(made), _) => made.closure.body.value_span(),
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
