//! Turns a function's body into code that builds its description, which the library traces.
//!
//! The body is rewritten on the way: sugar is expanded, and probes go round the expressions whose
//! types are needed. What is left is the copy that rustc type-checks to fill the probes in.

use proc_macro2::{Span, TokenStream};
use quote::{ToTokens, format_ident, quote, quote_spanned};
use syn::spanned::Spanned;
use syn::{Block, Error, Expr, Ident, Pat, Result, Stmt, parse_quote_spanned};

use crate::facts::Facts;

/// A number for a variable or a label. Later ones are larger.
pub type Slot = usize;

/// Where a jump can go.
#[derive(PartialEq)]
pub enum Target {
    Function,
    Loop(Option<Ident>),
    Block(Ident),
}

pub struct Translator {
    /// The function's own name.
    pub name: Ident,
    /// The variables in scope, outermost first.
    pub variables: Vec<(Ident, Slot)>,
    pub targets: Vec<(Target, Slot)>,
    /// How often each slot has been used so far.
    pub uses: Vec<usize>,
    /// What is known of each slot's value.
    pub facts: Vec<Facts>,
    /// The variables that are assigned to as a whole.
    pub assigned: Vec<Slot>,
    /// The slot of each jump so far.
    pub jumps: Vec<Slot>,
    pub probes: Vec<Ident>,
    /// The innermost `move` closure has its own copies of the variables before this slot.
    pub first_uncopied: Slot,
}

/// The error for code outside the subset.
pub fn refuse<T>(code: impl ToTokens, what: &str, instead: &str) -> Result<T> {
    let message = format!("a `#[differentiable]` function cannot {what}: {instead}");
    Err(Error::new_spanned(code, message))
}

/// An expression of this kind, which reports errors at this line.
pub fn node(span: Span, kind: TokenStream) -> TokenStream {
    quote_spanned!(span=> __p::expr(__p::Kind::#kind))
}

pub fn unit(span: Span) -> TokenStream {
    node(span, quote!(Tuple(::std::vec![])))
}

pub fn optional(value: Option<TokenStream>) -> TokenStream {
    match value {
        Some(value) => quote!(::core::option::Option::Some(#value)),
        None => quote!(::core::option::Option::None),
    }
}

/// The expression without its parentheses.
pub fn bare(e: &Expr) -> &Expr {
    match e {
        Expr::Paren(inner) => bare(&inner.expr),
        Expr::Group(inner) => bare(&inner.expr),
        _ => e,
    }
}

/// Replaces the expression by a call of one of the library's identity functions on it.
pub fn wrap(e: &mut Expr, function: TokenStream) {
    *e = parse_quote_spanned!(e.span()=> __p::#function(#e));
}

/// Has rustc check that the IR can hold the value of a translated expression.
pub fn store(e: &mut Expr) {
    if !is_checked(e) {
        wrap(e, quote!(stored));
    }
}

/// Whether an earlier check shows that already, so that another would only repeat its error.
fn is_checked(e: &Expr) -> bool {
    let ends_checked = |block: &Block| match block.stmts.last() {
        Some(Stmt::Expr(value, None)) => is_checked(value),
        _ => false,
    };
    match bare(e) {
        Expr::Call(call) if let Expr::Path(path) = &*call.func => {
            let names = Vec::from_iter(path.path.segments.iter().map(|s| s.ident.to_string()));
            let checks = ["computed", "number", "probed", "some", "stored"];
            matches!(&names[..], [owner, name] if owner == "__p" && checks.contains(&&**name))
        }
        Expr::Block(block) => ends_checked(&block.block),
        Expr::If(branch) => ends_checked(&branch.then_branch),
        Expr::Match(choice) => choice.arms.iter().any(|arm| is_checked(&arm.body)),
        _ => false,
    }
}

impl Translator {
    pub fn new(name: Ident) -> Self {
        Self {
            name,
            variables: Vec::new(),
            targets: Vec::new(),
            uses: Vec::new(),
            facts: Vec::new(),
            assigned: Vec::new(),
            jumps: Vec::new(),
            probes: Vec::new(),
            first_uncopied: 0,
        }
    }

    pub fn slot(&mut self) -> Slot {
        self.uses.push(0);
        self.facts.push(Facts::default());
        self.uses.len() - 1
    }

    /// The variable that the expression names, if it names one.
    pub fn variable(&self, e: &Expr) -> Option<Slot> {
        let Expr::Path(path) = bare(e) else {
            return None;
        };
        let name = path.path.get_ident()?;
        let found = self.variables.iter().rev().find(|(known, _)| known == name);
        found.map(|&(_, slot)| slot)
    }

    /// Code that has rustc confirm that a name means its latest variable. It may not where
    /// `macro_rules!` wrote the function, and a macro cannot tell such names apart.
    pub fn check_hygiene(&self, e: &Expr) -> Option<TokenStream> {
        let Expr::Path(path) = bare(e) else {
            return None;
        };
        let name = path.path.get_ident()?;
        let declared = self.variables.iter().map(|(known, _)| known);
        let namesakes: Vec<_> = declared.filter(|known| *known == name).collect();
        let (latest, earlier @ [_, ..]) = namesakes.split_last()? else {
            return None;
        };
        let message = format!(
            "a `#[differentiable]` function cannot tell a macro's `{name}` from its caller's: \
             rename one"
        );
        Some(quote_spanned!(name.span()=> const _: () = {
            #(let #earlier = false;)*
            let #latest = true;
            ::core::assert!(#name, #message)
        };))
    }

    /// Runs `translate`, and forgets the variables that it declares.
    pub fn scoped<T>(&mut self, translate: impl FnOnce(&mut Self) -> Result<T>) -> Result<T> {
        let outer = self.variables.len();
        let translated = translate(self)?;
        self.variables.truncate(outer);
        Ok(translated)
    }

    /// Runs `translate` inside a new target of jumps.
    pub fn within<T>(
        &mut self,
        target: Target,
        translate: impl FnOnce(&mut Self) -> Result<T>,
    ) -> Result<(Slot, T)> {
        let slot = self.slot();
        self.targets.push((target, slot));
        let translated = self.scoped(translate)?;
        self.targets.pop();
        Ok((slot, translated))
    }

    /// Wraps the expression in a new probe, which takes its type.
    pub fn probe(&mut self, e: &mut Expr) -> TokenStream {
        let (name, span) = (format_ident!("__probe{}", self.probes.len()), e.span());
        *e = parse_quote_spanned!(span=> __p::probed(#name, #e));
        self.probes.push(name.clone());
        // An error about the type points at the outermost call, and so at the expression.
        quote_spanned!(span=> ::core::convert::identity(#name))
    }

    /// Code for the type of the expression.
    pub fn type_of(&mut self, e: &mut Expr) -> TokenStream {
        let (span, probe) = (e.span(), self.probe(e));
        quote_spanned!(span=> __p::type_of(#probe))
    }

    /// A function or a closure. Each parameter comes with whether it may hold `&mut`.
    pub fn function(
        &mut self,
        parameters: Vec<(&mut Pat, bool)>,
        body: &mut Expr,
    ) -> Result<TokenStream> {
        let (span, earlier_jumps) = (body.span(), self.jumps.len());
        let is_closure = !self.targets.is_empty();
        let (slot, (parameters, mut body)) = self.within(Target::Function, |this| {
            let parameter = |(pattern, may_borrow): (&mut Pat, bool)| {
                let (first, pattern) = (this.facts.len(), this.pattern(pattern, false)?);
                for facts in &mut this.facts[first..] {
                    facts.is_exclusive = may_borrow && !is_closure;
                }
                Ok(quote!((#pattern, #may_borrow)))
            };
            let parameters = parameters.into_iter().map(parameter);
            Ok((parameters.collect::<Result<Vec<_>>>()?, this.expr(body)?))
        })?;
        if self.jumps[earlier_jumps..].contains(&slot) {
            body = node(span, quote!(Labelled(#slot, #body)));
        }
        Ok(quote!(__p::Function { parameters: ::std::vec![#(#parameters),*], body: #body }))
    }
}
