//! Calls of functions, closures and methods.

use std::rc::Rc;

use super::Tracer;
use super::syntax::{Expr, Function, Kind, Site, Slot};
use super::types::Type;
use super::values::{Binding, Scope, Val};
use crate::builder::statements::Flow;

/// The methods that take `&mut self`.
const CHANGING: [&str; 17] = [
    "as_mut_slice",
    "chunks_exact_mut",
    "chunks_mut",
    "clear",
    "clone_from_slice",
    "copy_from_slice",
    "extend",
    "extend_from_slice",
    "fill",
    "iter_mut",
    "pop",
    "push",
    "resize",
    "reverse",
    "split_at_mut",
    "swap",
    "truncate",
];

/// A call of a method, but for its receiver.
pub struct Method<'a> {
    pub name: &'a str,
    pub arguments: &'a [Val],
    /// The type of the result, where the macro has asked for it.
    pub result: Option<&'a Type>,
    pub site: Site,
}

impl Method<'_> {
    pub fn result(&self) -> &Type {
        self.result.expect("the macro asks for this type")
    }
}

impl Tracer<'_> {
    pub(super) fn closure(
        &self,
        function: &Rc<Function>,
        copied: &[Slot],
        scope: &Scope,
    ) -> Flow<Val> {
        let scope = scope.clone();
        for &slot in copied {
            if let Binding::Variable(place) = scope.get(slot) {
                scope.set(slot, Binding::Value(self.read(&place)?.into()));
            }
        }
        Ok(Val::Closure(function.clone(), Rc::new(scope)))
    }

    pub(super) fn call(&self, function: &Val, arguments: Vec<Val>) -> Flow<Val> {
        let (function, scope) = match function {
            Val::Closure(function, scope) => (function.clone(), Scope::clone(scope)),
            Val::Function(callee, callers) if callers.contains(&callee.id) => {
                return Err(self.unsupported("be recursive, even through others", "use a loop"));
            }
            Val::Function(callee, callers) => {
                let mut functions = self.memory.functions.borrow_mut();
                let function = functions
                    .entry(callee.id)
                    .or_insert_with(|| Rc::new((callee.define)()));
                (
                    function.clone(),
                    Scope::new([callers, &[callee.id][..]].concat().into()),
                )
            }
            Val::Method(name, result, site) => {
                let (receiver, arguments) = arguments.split_first().expect("a receiver");
                let (result, site) = (result.as_ref(), *site);
                return self.method(
                    receiver.clone(),
                    &Method {
                        name,
                        arguments,
                        result,
                        site,
                    },
                );
            }
            _ => return Err(self.no_method("a call")),
        };
        for ((pattern, may_borrow), value) in function.parameters.iter().zip(arguments) {
            let value = if *may_borrow {
                value
            } else {
                self.shared(value)?
            };
            self.bind(pattern, value, &scope)?;
        }
        self.value(&function.body, &scope)
    }

    pub(super) fn method_call(
        &self,
        call: &Expr,
        name: &str,
        arguments: &[Expr],
        result: Option<&Type>,
        scope: &Scope,
    ) -> Flow<Val> {
        let (receiver, arguments) = arguments.split_first().expect("a receiver");
        if let Kind::Local(slot) = *receiver.kind
            && let Binding::Pushed(element) = scope.get(slot)
        {
            element.replace(Some(self.stored(self.value(&arguments[0], scope)?)?));
            return Ok(self.unit());
        }
        let receiver = match CHANGING.contains(&name) || (name == "take" && arguments.is_empty()) {
            true => self.borrow(receiver, scope)?,
            false => self.value(receiver, scope)?,
        };
        let (arguments, site) = (&self.values(arguments, scope)?, Site::of(call));
        self.method(
            receiver,
            &Method {
                name,
                arguments,
                result,
                site,
            },
        )
    }

    fn method(&self, receiver: Val, method: &Method) -> Flow<Val> {
        match (method.name, &receiver, method.arguments) {
            ("Some", ..) => Ok(self.some(&self.stored(receiver)?).into()),
            ("clone" | "to_owned", ..) => self.shared(receiver),
            ("as", ..) if !method.result().is_scalar() => self.shared(receiver),
            ("into_iter", ..) => Ok(Val::Iterator(self.iterate(receiver)?)),
            ("array::from_fn", ..) => self.array_from(method.result(), &receiver),
            ("mem::replace", Val::Reference(place), [new]) => {
                let old = self.read(place)?;
                self.assign(place, &self.stored(new.clone())?)?;
                Ok(old.into())
            }
            ("take", Val::Reference(place), []) => {
                let old = self.read(place)?;
                let Type::Option(_) = old.ty else {
                    return Err(self.no_method("take"));
                };
                self.assign(place, &self.empty(&old.ty))?;
                Ok(old.into())
            }
            ("mem::swap", Val::Reference(_), [other]) => self.swap(&receiver, other),
            ("contains", Val::Range(range), [x]) => {
                Ok(self.range_contains(range, &self.load(x)?)?.into())
            }
            ("is_empty", Val::Range(range), []) => {
                let first = range.from.as_ref().expect("rustc has found the method");
                let has_first = self.range_contains(range, first)?;
                self.scalar_method(
                    &has_first,
                    &Method {
                        name: "!",
                        ..*method
                    },
                )
            }
            (_, Val::Range(_) | Val::Iterator(_), _) => self.adapt(self.iterate(receiver)?, method),
            _ => match self.load(&receiver)? {
                sequence if matches!(sequence.ty, Type::Sequence(..)) => {
                    self.slice_method(receiver, &sequence, method)
                }
                option if matches!(option.ty, Type::Option(_)) => {
                    self.option_method(&option, method)
                }
                other => self.scalar_method(&other, method),
            },
        }
    }
}
