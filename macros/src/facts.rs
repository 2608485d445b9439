//! What the syntax shows of iterators, closures and changes, where types do not.
//!
//! The facts follow a value through `let`, but not through a call or a tuple. The tracer refuses
//! what is missed here.

use syn::visit::{self, Visit};
use syn::{Expr, ExprClosure, ExprMethodCall, Pat, PatIdent, Result};

use crate::expressions::is_compound_assignment;
use crate::methods::{Kind, changes_receiver, receivers};
use crate::translator::{Translator, bare, refuse};

#[derive(Clone, Copy, Default)]
pub struct Facts {
    /// A variable that is declared with `mut`.
    pub is_mutable: bool,
    /// An iterator or a range.
    pub is_lazy: bool,
    /// An iterator whose items' positions are not known in advance, as after `filter`.
    pub is_streamed: bool,
    /// A closure that changes what it captures, or an iterator that calls one.
    pub has_effects: bool,
    /// An iterator with effects that `take` has cut short, so that `rev` would pass over some.
    pub is_cut: bool,
    /// A `&mut`.
    pub is_exclusive: bool,
}

const STREAMING: &str = "chain filter filter_map flat_map flatten take_while";
/// The other methods that only iterators give.
const LAZY: &str = "chunks chunks_exact chunks_exact_mut chunks_mut enumerate into_iter iter \
                    iter_mut rev skip step_by windows zip";

fn is_among(names: &str, name: &str) -> bool {
    names.split(' ').any(|known| known == name)
}

/// The expression of which a place is a field or an element.
fn root(place: &Expr, follows_pointers: bool) -> &Expr {
    match bare(place) {
        Expr::Field(field) => root(&field.base, follows_pointers),
        Expr::Index(index) => root(&index.expr, follows_pointers),
        Expr::Unary(pointer) if follows_pointers => root(&pointer.expr, true),
        other => other,
    }
}

impl Translator {
    /// Of an expression that has not been translated yet.
    pub fn facts_of(&self, e: &Expr) -> Facts {
        let mut facts = Facts::default();
        match bare(e) {
            Expr::Path(_) => facts = self.variable(e).map_or(facts, |slot| self.facts[slot]),
            Expr::Range(_) => facts.is_lazy = true,
            Expr::Closure(closure) => facts.has_effects = self.has_effects(closure, false),
            Expr::Reference(reference) => {
                facts = self.facts_of(&reference.expr);
                facts.is_exclusive = reference.mutability.is_some();
            }
            Expr::MethodCall(call) => {
                let (name, before) = (call.method.to_string(), self.facts_of(&call.receiver));
                let kinds = receivers(&name, call.args.len());
                let is_streaming = is_among(STREAMING, &name);
                let keeps_kind = is_among("clone cloned copied map take", &name);
                if is_among(LAZY, &name) || is_streaming || keeps_kind {
                    facts = before;
                    facts.is_lazy |= !keeps_kind && (!is_streaming || kinds == [Kind::Iterator]);
                    facts.is_streamed |= is_streaming && facts.is_lazy;
                    facts.has_effects |= call.args.iter().any(|e| match bare(e) {
                        Expr::Closure(closure) => self.has_effects(closure, true),
                        _ => self.facts_of(e).has_effects,
                    });
                    facts.has_effects &= facts.is_lazy || !keeps_kind;
                    facts.is_cut |= name == "take" && facts.has_effects;
                }
                facts.is_exclusive = name == "as_mut_slice";
            }
            _ => {}
        }
        Facts {
            is_mutable: false,
            ..facts
        }
    }

    /// The parameters of a closure that `takes_items` come from outside too, as from `iter_mut`.
    fn has_effects(&self, closure: &ExprClosure, takes_items: bool) -> bool {
        let mut effects = Effects {
            outside: self,
            own: Vec::new(),
            items: 0,
            is_found: false,
        };
        closure.inputs.iter().for_each(|p| effects.visit_pat(p));
        effects.items = if takes_items { effects.own.len() } else { 0 };
        effects.visit_expr(&closure.body);
        effects.is_found
    }

    /// Refuses a call that needs what its iterators do not have.
    pub fn check_method(&self, call: &ExprMethodCall) -> Result<()> {
        let (name, own) = (call.method.to_string(), self.facts_of(&call.receiver));
        let other = call.args.first().filter(|_| name == "zip");
        let other = other.map(|e| self.facts_of(e)).unwrap_or_default();
        let passes_over = is_among("skip step_by zip", &name);
        let is_positional =
            passes_over || name == "rev" || (name == "take" && call.args.len() == 1);
        let refuse = |what: &str, instead: &str| refuse(&call.method, what, instead);
        if is_positional && (own.is_streamed || other.is_streamed) {
            let what = format!("use `{name}` after `filter`, `chain` or their like");
            return refuse(&what, "`collect` the items first");
        }
        if (passes_over && (own.has_effects || other.has_effects)) || (name == "rev" && own.is_cut)
        {
            let name = if passes_over { &name } else { "take` and `rev" };
            let what = format!("use `{name}` after a closure that changes an outer variable");
            return refuse(&what, "`collect` the items first");
        }
        let is_named = matches!(bare(&call.receiver), Expr::Path(_) | Expr::Field(_));
        if is_named && is_among("all any find position", &name) {
            let instead = format!("call `{name}` where the iterator is made");
            return refuse("advance an iterator that a variable holds", &instead);
        }
        match changes_receiver(&name, call.args.len()) {
            true => self.check_change(&call.receiver),
            false => Ok(()),
        }
    }

    /// Refuses to assign to this place, or to borrow it mutably, if the tracer keeps no variable
    /// for it.
    pub fn check_change(&self, place: &Expr) -> Result<()> {
        let Some(slot) = self.variable(root(place, false)) else {
            return Ok(());
        };
        let facts = self.facts[slot];
        if facts.is_lazy {
            let instead = "make a new one with `let`, or use an index";
            return refuse(place, "change a range or an iterator", instead);
        }
        let is_data = facts.is_mutable && !facts.is_exclusive && !facts.has_effects;
        match is_data && slot < self.first_uncopied {
            true => refuse(place, "change a `move` closure's copy", "leave out `move`"),
            false => Ok(()),
        }
    }
}

/// Seeks a change that a closure makes to a variable that it captures.
struct Effects<'t> {
    outside: &'t Translator,
    /// The names that the closure has declared, and that are in scope.
    own: Vec<PatIdent>,
    /// How many of those, from the first, are parts of an iterator's item.
    items: usize,
    is_found: bool,
}

impl Effects<'_> {
    fn captured(&self, e: &Expr) -> Option<Facts> {
        let slot = self.outside.variable(e).filter(|_| self.own(e).is_none())?;
        Some(self.outside.facts[slot])
    }

    fn own(&self, e: &Expr) -> Option<usize> {
        let Expr::Path(path) = bare(e) else {
            return None;
        };
        (self.own.iter()).rposition(|name| path.path.is_ident(&name.ident))
    }

    fn changes(&self, place: &Expr) -> bool {
        match bare(place) {
            Expr::Tuple(tuple) => tuple.elems.iter().any(|part| self.changes(part)),
            Expr::Array(array) => array.elems.iter().any(|part| self.changes(part)),
            _ => {
                // An item that is not declared `mut` can only be changed through a `&mut`.
                let is_lent = |k: usize| k < self.items && self.own[k].mutability.is_none();
                let name = root(place, true);
                self.captured(name).is_some() || self.own(name).is_some_and(is_lent)
            }
        }
    }
}

impl<'e> Visit<'e> for Effects<'_> {
    fn visit_expr(&mut self, e: &'e Expr) {
        self.is_found |= match e {
            Expr::Assign(assign) => self.changes(&assign.left),
            Expr::Binary(binary) => is_compound_assignment(binary.op) && self.changes(&binary.left),
            Expr::Reference(borrow) => borrow.mutability.is_some() && self.changes(&borrow.expr),
            Expr::MethodCall(call) => {
                changes_receiver(&call.method.to_string(), call.args.len())
                    && self.changes(&call.receiver)
            }
            _ => self.captured(e).is_some_and(|facts| facts.has_effects),
        };
        let outer = self.own.len();
        visit::visit_expr(self, e);
        // The names of `if let` last until the end of the `if`.
        if !matches!(e, Expr::Let(_) | Expr::Binary(_)) {
            self.own.truncate(outer);
        }
    }

    fn visit_local(&mut self, local: &'e syn::Local) {
        local
            .init
            .iter()
            .for_each(|init| self.visit_local_init(init));
        self.visit_pat(&local.pat);
    }

    fn visit_pat(&mut self, pattern: &'e Pat) {
        if let Pat::Ident(named) = pattern {
            self.own.push(named.clone());
        }
        visit::visit_pat(self, pattern);
    }
}
