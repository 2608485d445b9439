//! Turns a function's body into code that builds its description, which the library traces.
//!
//! The body is rewritten on the way: sugar is expanded, and probes go round the expressions whose
//! types are needed. What is left is the copy that rustc type-checks to fill the probes in.

use proc_macro2::{Span, TokenStream};
use quote::{ToTokens, format_ident, quote, quote_spanned};
use syn::spanned::Spanned;
use syn::{Error, Expr, Ident, Pat, Result, parse_quote_spanned};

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

impl Translator {
    pub fn new(name: Ident) -> Self {
        Self {
            name,
            variables: Vec::new(),
            targets: Vec::new(),
            uses: Vec::new(),
            jumps: Vec::new(),
            probes: Vec::new(),
            first_uncopied: 0,
        }
    }

    pub fn slot(&mut self) -> Slot {
        self.uses.push(0);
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
    pub fn probe(&mut self, e: &mut Expr) -> Ident {
        let (name, span) = (format_ident!("__probe{}", self.probes.len()), e.span());
        *e = parse_quote_spanned!(span=> __p::probed(#name, #e));
        self.probes.push(name.clone());
        // Errors about the type then point at the expression.
        Ident::new(&name.to_string(), name.span().located_at(span))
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
        let (slot, (parameters, mut body)) = self.within(Target::Function, |this| {
            let parameter = |(pattern, may_borrow): (&mut Pat, bool)| {
                let pattern = this.pattern(pattern, false)?;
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
