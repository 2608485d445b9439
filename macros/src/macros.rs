//! The standard macros: `vec!`, `matches!`, and those that panic.

use proc_macro2::TokenStream;
use quote::{quote, quote_spanned};
use syn::parse::ParseStream;
use syn::punctuated::Punctuated;
use syn::spanned::Spanned;
use syn::{Block, Expr, ExprLit, Lit, Macro, Pat, Result, Stmt, Token, parse_quote_spanned};

use crate::translator::{Translator, node, refuse, store};

fn name(call: &Macro) -> String {
    call.path
        .segments
        .last()
        .map(|last| last.ident.to_string())
        .unwrap_or_default()
}

fn arguments(call: &Macro) -> Result<Vec<Expr>> {
    Ok(call
        .parse_body_with(Punctuated::<Expr, Token![,]>::parse_terminated)?
        .into_iter()
        .collect())
}

/// A message's template. Its values are not known while tracing.
fn text(argument: Option<&Expr>) -> Option<String> {
    match argument? {
        Expr::Lit(ExprLit {
            lit: Lit::Str(text),
            ..
        }) => Some(text.value()),
        _ => None,
    }
}

/// The message, if the macro always panics.
fn panic_message(call: &Macro) -> Option<String> {
    let name = name(call);
    let panics = matches!(&*name, "panic" | "unreachable" | "unimplemented" | "todo");
    let given = arguments(call).ok().and_then(|all| text(all.first()));
    panics.then(|| given.unwrap_or(format!("reached `{name}!`")))
}

/// The message, if the block does nothing but panic.
pub fn only_panics(block: &Block) -> Option<String> {
    match &block.stmts[..] {
        [Stmt::Macro(call)] => panic_message(&call.mac),
        [Stmt::Expr(Expr::Macro(call), _)] => panic_message(&call.mac),
        _ => None,
    }
}

fn matches_as_match(input: ParseStream) -> Result<TokenStream> {
    let (value, _): (Expr, Token![,]) = (input.parse()?, input.parse()?);
    let pattern = Pat::parse_multi_with_leading_vert(input)?;
    let guard = match input.parse::<Option<Token![if]>>()? {
        Some(word) => input.parse::<Expr>().map(|guard| quote!(#word #guard))?,
        None => quote!(),
    };
    input.parse::<Option<Token![,]>>()?;
    Ok(quote_spanned!(value.span()=> match (#value) { #pattern #guard => true, _ => false }))
}

/// The `if` that an assertion stands for.
fn assertion(call: &Macro, kind: &str) -> Result<TokenStream> {
    let (span, all) = (call.span(), arguments(call)?);
    let (holds, message) = match (kind, &all[..]) {
        ("assert", [holds, message @ ..]) => (quote!(#holds), message),
        ("assert_eq", [a, b, message @ ..]) => (quote_spanned!(span=> (#a) == (#b)), message),
        ("assert_ne", [a, b, message @ ..]) => (quote_spanned!(span=> (#a) != (#b)), message),
        _ => return refuse(call, "use this assertion", "give it a condition"),
    };
    let written = call.tokens.to_string();
    let message = text(message.first()).unwrap_or(format!("assertion failed: {kind}!({written})"));
    Ok(quote_spanned!(span=> if !(#holds) { panic!(#message) }))
}

impl Translator {
    pub fn macro_call(&mut self, e: &mut Expr) -> Result<TokenStream> {
        let Expr::Macro(syn::ExprMacro { mac: call, .. }) = e else {
            unreachable!("the caller has looked");
        };
        let (span, name) = (call.span(), name(call));
        if let Some(message) = panic_message(call) {
            *e = parse_quote_spanned!(span=> ::core::panic!());
            return Ok(node(span, quote!(Panic(#message))));
        }
        let plainer = match &*name {
            "vec" if call.tokens.is_empty() => return Ok(self.empty(e)),
            "vec" => {
                let tokens = &call.tokens;
                let mut list: Expr = syn::parse2(quote_spanned!(span=> [#tokens]))?;
                let translated = self.list(&mut list, true)?;
                *e = parse_quote_spanned!(span=> ::std::vec! #list);
                store(e);
                return Ok(translated);
            }
            "matches" => call.parse_body_with(matches_as_match)?,
            "assert" | "assert_eq" | "assert_ne" => assertion(call, &name)?,
            "debug_assert" | "debug_assert_eq" | "debug_assert_ne" => {
                let check = assertion(call, &name["debug_".len()..])?;
                quote_spanned!(span=> if const { ::core::cfg!(debug_assertions) } { #check })
            }
            "print" | "println" | "eprint" | "eprintln" | "dbg" => {
                return refuse(call, "print", "return the value, and print it outside");
            }
            _ => {
                return refuse(
                    call,
                    &format!("see into `{name}!`"),
                    "write it out, or make it a function",
                );
            }
        };
        *e = syn::parse2(plainer)?;
        self.expr(e)
    }
}
